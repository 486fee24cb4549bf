"""Geolocates boxes in photographs: reads camera poses from EXIF and XMP, and projects onto the ground."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from airforesight.geometry.earth import east_north_to_lat_lon_deg
from airforesight.geometry.frames import Array, rotation

MIN_RAY_DEPRESSION_DEG = 1.0
"""Closer to the horizon, an attitude error of 0.5 degrees changes the range by more than a third."""
OBJECT_CENTER_HEIGHT_M = 0.75
"""About half the height of a car or a person. The ray through a box's center meets the object there, not the ground."""

_MIN_DEPRESSION_FOR_SCALE_DEG = 45.0
_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)
_MAX_SENSOR_ASPECT_RATIO = 1.6
_MM_BY_RESOLUTION_UNIT = {2: 25.4, 3: 10.0, 4: 1.0, 5: 0.001}
_DJI_PROPERTY = re.compile(rb"""drone-dji:(\w{1,64})\s*(?:=\s*["']|>)([^"'<]{1,64})""")
_SENSOR_FROM_UPRIGHT_BY_ORIENTATION = {
    1: ((1, 0), (0, 1)),
    2: ((-1, 0), (0, 1)),
    3: ((-1, 0), (0, -1)),
    4: ((1, 0), (0, -1)),
    5: ((0, 1), (1, 0)),
    6: ((0, 1), (-1, 0)),
    7: ((0, -1), (-1, 0)),
    8: ((0, -1), (1, 0)),
}
"""For each EXIF orientation, the matrix that maps a (right, down) offset from the image center to the stored image."""


@dataclass(frozen=True)
class Location:
    lat_lon_deg: tuple[float, float]
    source: Literal["projected", "camera"]
    """`projected` is the object's position on the ground. `camera` is only where the photograph was taken."""


@dataclass(frozen=True, eq=False)
class GroundProjection:
    """A pinhole camera above level ground, with its principal point at the image center."""

    height_m: float
    """Above the objects' centers."""
    focal_length_px: float
    enu_from_sensor: Array
    """The rotation from the sensor's forward-left-up frame."""
    exif_orientation: int

    def compute_sensor_rays(self, points_px: Array, image_size_px: tuple[int, int]) -> Array:
        """Maps rows of (x, y) in the upright image of (width, height) to rows of (1, left, up)."""
        sensor_from_upright = np.array(_SENSOR_FROM_UPRIGHT_BY_ORIENTATION[self.exif_orientation])
        offsets_px = (points_px - np.divide(image_size_px, 2)) @ sensor_from_upright.T
        return np.column_stack([np.ones(len(offsets_px)), -offsets_px / self.focal_length_px])

    def intersect_ground_m(self, sensor_rays: Array) -> Array:
        """Returns rows of (east, north) from the camera, with NaN for a ray above `MIN_RAY_DEPRESSION_DEG`."""
        rays = sensor_rays @ self.enu_from_sensor.T
        min_descent = np.linalg.norm(rays, axis=1, keepdims=True) * math.sin(math.radians(MIN_RAY_DEPRESSION_DEG))
        return np.asarray(rays[:, :2] * self.height_m / np.where(-rays[:, 2:] >= min_descent, -rays[:, 2:], np.nan))


@dataclass(frozen=True)
class Geotag:
    camera_lat_lon_deg: tuple[float, float]
    projection: GroundProjection | None
    """None if the height, a gimbal angle or the focal length is missing."""
    is_aligned: bool = False
    """Whether `align_geotags` corrected the pose."""

    @property
    def px_per_m(self) -> float | None:
        """The scale at the image center. None if unknown, or if the view is too oblique to have a single scale."""
        if self.projection is None:
            return None
        depression_sine = -float(self.projection.enu_from_sensor[2, 0])
        if depression_sine < math.sin(math.radians(_MIN_DEPRESSION_FOR_SCALE_DEG)):
            return None
        return self.projection.focal_length_px * depression_sine / self.projection.height_m

    def locate_box(self, box_xyxy_px: Sequence[float], image_size_px: tuple[int, int]) -> Location | None:
        """Locates the center of a box in the upright image of (width, height). Returns None above the horizon."""
        if self.projection is None:
            return Location(self.camera_lat_lon_deg, "camera")
        center_px = np.reshape(box_xyxy_px, (1, 2, 2)).mean(axis=1)
        offset_m = self.projection.intersect_ground_m(self.projection.compute_sensor_rays(center_px, image_size_px))
        if np.isnan(offset_m).any():
            return None
        latitude_deg, longitude_deg = east_north_to_lat_lon_deg(offset_m, self.camera_lat_lon_deg)[0].tolist()
        return Location((latitude_deg, longitude_deg), "projected")


def read_geotag(image: Image.Image) -> Geotag | None:
    """Returns None without a valid GPS fix. Call it before `image.load`, which drops a TIFF's orientation tag."""
    try:
        lat_lon_deg = _read_lat_lon_deg(image.getexif().get_ifd(IFD.GPSInfo))
        return None if lat_lon_deg is None else Geotag(lat_lon_deg, _read_projection(image))
    except LookupError:
        # Pillow raises it for some malformed tags.
        return None


def _read_lat_lon_deg(gps_tags: Mapping[int, Any]) -> tuple[float, float] | None:
    latitude_deg = _parse_coordinate_deg(gps_tags.get(GPS.GPSLatitude), gps_tags.get(GPS.GPSLatitudeRef), "N", "S")
    longitude_deg = _parse_coordinate_deg(gps_tags.get(GPS.GPSLongitude), gps_tags.get(GPS.GPSLongitudeRef), "E", "W")
    # Without a fix, cameras write the status V (void), or zeros.
    has_fix = gps_tags.get(GPS.GPSStatus) != "V" and (latitude_deg, longitude_deg) != (0, 0)
    return (latitude_deg, longitude_deg) if has_fix and abs(latitude_deg) <= 90 and abs(longitude_deg) <= 180 else None


def _parse_coordinate_deg(sexagesimal: object, hemisphere: object, positive: str, negative: str) -> float:
    """Returns NaN unless both the (degrees, minutes, seconds) and the hemisphere are valid."""
    parts = sexagesimal if isinstance(sexagesimal, tuple) else (sexagesimal,)
    sign = {positive: 1, negative: -1}.get(str(hemisphere).strip("\0 ").upper(), math.nan)
    return sign * math.fsum(_parse_number(part) / 60**index for index, part in enumerate(parts[:3]))


def _read_projection(image: Image.Image) -> GroundProjection | None:
    exif = image.getexif()
    dji_tags = {name.decode(): value for name, value in _DJI_PROPERTY.findall(image.info.get("xmp") or b"")}
    height_m = _parse_number(dji_tags.get("RelativeAltitude")) - OBJECT_CENTER_HEIGHT_M
    yaw_rad, pitch_rad, roll_rad = (
        math.radians(_parse_number(dji_tags.get(f"Gimbal{axis}Degree"))) for axis in ("Yaw", "Pitch", "Roll")
    )
    focal_length_px = _compute_focal_length_px(exif.get_ifd(IFD.Exif), dji_tags, image.size)
    if not height_m > 0 or math.isnan(yaw_rad + pitch_rad + roll_rad + focal_length_px):
        return None
    # DJI's angles are ZYX Euler angles in north-east-down. At nadir, yaw and roll share an axis, and some aircraft
    # write a roll of 180 degrees with the opposite yaw: ignoring the roll would turn the image by 180 degrees.
    enu_from_sensor = rotation(math.pi / 2 - yaw_rad, -pitch_rad, roll_rad)
    orientation = exif.get(Base.Orientation, 1)
    return GroundProjection(
        height_m,
        focal_length_px,
        enu_from_sensor,
        orientation if orientation in _SENSOR_FROM_UPRIGHT_BY_ORIENTATION else 1,
    )


def _compute_focal_length_px(
    exif_tags: Mapping[int, Any], dji_tags: Mapping[str, bytes], image_size_px: tuple[int, int]
) -> float:
    """Returns the focal length in pixels of the file, which may have been resized since capture, or NaN."""
    # Manufacturers disagree on whether the focal length tags include digital zoom.
    if _parse_number(exif_tags.get(Base.DigitalZoomRatio)) > 1:
        return math.nan
    short_side_px, long_side_px = sorted(image_size_px)

    calibrated_width_px = 2 * _parse_positive(dji_tags.get("CalibratedOpticalCenterX"))
    recorded_size_px = [_parse_positive(exif_tags.get(tag)) for tag in (Base.ExifImageWidth, Base.ExifImageHeight)]
    capture_width_px = _select_first_known(calibrated_width_px, max(recorded_size_px), long_side_px)
    resize_factor = long_side_px / capture_width_px

    # The 35 mm equivalent refers to the whole sensor's diagonal. A 16:9 photograph has its width but not its height.
    is_cropped = long_side_px / short_side_px > _MAX_SENSOR_ASPECT_RATIO
    sensor_diagonal_px = math.hypot(long_side_px, long_side_px * 3 / 4 if is_cropped else short_side_px)

    unit_mm = _MM_BY_RESOLUTION_UNIT.get(exif_tags.get(Base.FocalPlaneResolutionUnit, 2), math.nan)
    sensor_px_per_mm = _parse_positive(exif_tags.get(Base.FocalPlaneXResolution)) / unit_mm
    return _select_first_known(
        _parse_positive(dji_tags.get("CalibratedFocalLength")) * resize_factor,
        _parse_positive(exif_tags.get(Base.FocalLengthIn35mmFilm)) * sensor_diagonal_px / _FULL_FRAME_DIAGONAL_MM,
        _parse_positive(exif_tags.get(Base.FocalLength)) * sensor_px_per_mm * resize_factor,
    )


def _select_first_known(*values: float) -> float:
    return next((value for value in values if math.isfinite(value)), math.nan)


def _parse_positive(value: object) -> float:
    """Returns NaN for zero too, which cameras write for an unknown value."""
    number = _parse_number(value)
    return number if number > 0 else math.nan


def _parse_number(value: Any) -> float:
    """Returns NaN for a tag value that is missing, malformed or infinite."""
    try:
        return _select_first_known(float(value))
    except (TypeError, ValueError, ZeroDivisionError):
        return math.nan
