"""Geotags of synthetic JPEG files, and the projection of their pixels onto the ground."""

import io
import math

import cv2
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational
from scipy.spatial.transform import Rotation

from airforesight.geometry.earth import east_north_m, east_north_to_lat_lon_deg
from airforesight.perception.geotag import OBJECT_CENTER_HEIGHT_M, Geotag, read_geotag
from airforesight.perception.pose_alignment import align_geotags, extract_keypoints

CAMERA_DEG = (46.5, -91.25)
GPS_TAGS = {
    GPS.GPSLatitudeRef: "N",
    GPS.GPSLatitude: (46.0, 30.0, 0.0),
    GPS.GPSLongitudeRef: "W",
    GPS.GPSLongitude: (91.0, 14.0, 60.0),
}
# 400 px at 40 m above the objects: 10 px/m at nadir.
DJI_TAGS = {
    "RelativeAltitude": f"+{40 + OBJECT_CENTER_HEIGHT_M}",
    "GimbalYawDegree": "+0.00",
    "GimbalPitchDegree": "-90.00",
    "GimbalRollDegree": "+0.00",
    "CalibratedFocalLength": "400",
}
SIZE_PX = (400, 300)


def create_image(*, size_px=SIZE_PX, gps=None, exif=None, dji=None, orientation=1, elements=False):
    """The dictionaries override the default tags, and None removes one."""
    tags = Image.Exif()
    tags[Base.Orientation] = orientation
    tags[IFD.GPSInfo] = {tag: value for tag, value in (GPS_TAGS | (gps or {})).items() if value is not None}
    tags[IFD.Exif] = exif or {Base.ExposureProgram: 2}
    properties = [(f"drone-dji:{name}", value) for name, value in (DJI_TAGS | (dji or {})).items() if value is not None]
    if elements:
        xmp = "<rdf:Description>" + "".join(f"<{name}>{value}</{name}>" for name, value in properties)
    else:
        xmp = "<rdf:Description " + " ".join(f'{name}="{value}"' for name, value in properties) + ">"
    buffer = io.BytesIO()
    Image.new("L", size_px).save(buffer, "JPEG", exif=tags, xmp=f"{xmp}</rdf:Description>".encode())
    return Image.open(buffer)


def locate_pixel_m(image, column, row, size_px=SIZE_PX):
    location = read_geotag(image).locate_box((column - 3, row - 2, column + 3, row + 2), size_px)
    assert location.source == "projected"
    return east_north_m(np.array([location.lat_lon_deg]), CAMERA_DEG)[0]


@pytest.mark.parametrize(
    ("latitude_ref", "longitude_ref", "expected_deg"),
    [("N", "E", (46.5, 91.25)), ("N", "W", (46.5, -91.25)), ("S", "E", (-46.5, 91.25)), ("s", "w", (-46.5, -91.25))],
)
def test_hemisphere_sets_the_sign(latitude_ref, longitude_ref, expected_deg):
    image = create_image(gps={GPS.GPSLatitudeRef: latitude_ref, GPS.GPSLongitudeRef: longitude_ref})
    assert read_geotag(image).camera_lat_lon_deg == pytest.approx(expected_deg)


@pytest.mark.parametrize(
    "gps",
    [
        dict.fromkeys(GPS_TAGS) | {GPS.GPSAltitude: 5.0},
        {GPS.GPSLongitude: None},
        {GPS.GPSLatitudeRef: None},
        {GPS.GPSStatus: "V"},
        {GPS.GPSLatitude: (0.0, 0.0, 0.0), GPS.GPSLongitude: (0.0, 0.0, 0.0)},
        {GPS.GPSLatitude: (91.0, 0.0, 0.0)},
        {GPS.GPSLatitude: (IFDRational(1, 0), 0.0, 0.0)},
    ],
)
def test_invalid_gps_fix_gives_no_geotag(gps):
    assert read_geotag(create_image(gps=gps)) is None


@pytest.mark.parametrize(
    "overrides",
    [
        *({"dji": {name: None}} for name in DJI_TAGS),
        *({"dji": {"RelativeAltitude": value}} for value in ("-3.0", "+0.00", "nan", "inf", "high")),
        {"exif": {Base.DigitalZoomRatio: 2.0}},
    ],
)
def test_incomplete_camera_model_gives_the_camera_position(overrides):
    geotag = read_geotag(create_image(**overrides))
    location = geotag.locate_box((0, 0, 10, 10), SIZE_PX)
    assert (location.lat_lon_deg, location.source, geotag.px_per_m) == (pytest.approx(CAMERA_DEG), "camera", None)


@pytest.mark.parametrize("elements", [False, True])
@pytest.mark.parametrize(
    ("yaw_deg", "roll_deg", "expected_m"),
    [(0, 0, (10, 5)), (90, 0, (5, -10)), (-90, 0, (-5, 10)), (180, 180, (10, 5)), (-90, 180, (5, -10))],
)
def test_nadir_image_top_points_along_yaw_plus_roll(elements, yaw_deg, roll_deg, expected_m):
    image = create_image(dji={"GimbalYawDegree": yaw_deg, "GimbalRollDegree": roll_deg}, elements=elements)
    assert locate_pixel_m(image, 300, 100) == pytest.approx(expected_m, abs=1e-3)


def test_ray_above_the_horizon_has_no_location():
    image = create_image(dji={"GimbalPitchDegree": 0})
    assert read_geotag(image).locate_box((190, 90, 210, 110), SIZE_PX) is None
    assert read_geotag(image).locate_box((190, 141, 210, 161), SIZE_PX) is None
    assert locate_pixel_m(image, 200, 250) == pytest.approx((0, 160), abs=1e-3)


@pytest.mark.parametrize(("pitch_deg", "expected"), [(-90, 10), (-60, 8.66), (-30, None), (60, None)])
def test_scale_is_known_only_for_steep_views(pitch_deg, expected):
    assert read_geotag(create_image(dji={"GimbalPitchDegree": pitch_deg})).px_per_m == pytest.approx(expected, abs=0.01)


FOCAL_PLANE_TAGS = {Base.FocalLength: 4.5, Base.FocalPlaneXResolution: 2540.0}
UNCALIBRATED = {"CalibratedFocalLength": None}


@pytest.mark.parametrize(
    ("size_px", "exif", "dji", "expected_px"),
    [
        ((360, 240), {Base.FocalLengthIn35mmFilm: 24}, UNCALIBRATED, 240),
        ((400, 300), {Base.FocalLengthIn35mmFilm: 20}, UNCALIBRATED, 231.1),
        ((400, 225), {Base.FocalLengthIn35mmFilm: 20}, UNCALIBRATED, 231.1),
        ((225, 400), {Base.FocalLengthIn35mmFilm: 20}, UNCALIBRATED, 231.1),
        ((400, 300), FOCAL_PLANE_TAGS | {Base.FocalLengthIn35mmFilm: 0}, UNCALIBRATED, 450),
        ((400, 300), FOCAL_PLANE_TAGS | {Base.FocalPlaneResolutionUnit: 3}, UNCALIBRATED, 1143),
        ((400, 300), FOCAL_PLANE_TAGS | {Base.ExifImageWidth: 800, Base.ExifImageHeight: 600}, UNCALIBRATED, 225),
        ((400, 300), {Base.FocalLengthIn35mmFilm: 20}, {}, 400),
        ((400, 300), {Base.ExifImageWidth: 400}, {"CalibratedOpticalCenterX": 800}, 100),
    ],
)
def test_focal_length_accounts_for_crop_unit_and_resize(size_px, exif, dji, expected_px):
    geotag = read_geotag(create_image(size_px=size_px, exif=exif, dji=dji))
    assert geotag.projection.focal_length_px == pytest.approx(expected_px, abs=0.1)


@pytest.mark.parametrize("orientation", range(10))
def test_exif_orientation_does_not_move_the_location(orientation):
    image = create_image(orientation=orientation)
    marked = image.copy()
    marked.paste(255, (299, 99, 301, 101))
    upright = ImageOps.exif_transpose(marked)
    column, row = np.reshape(upright.getbbox(), (2, 2)).mean(axis=0)
    assert locate_pixel_m(image, column, row, upright.size) == pytest.approx((10, 5), abs=1e-3)


@given(
    yaw_deg=st.floats(-180, 180),
    pitch_deg=st.floats(-90, -10),
    roll_deg=st.floats(-180, 180),
    height_m=st.floats(5, 120),
    east_m=st.floats(-100, 100),
    north_m=st.floats(-100, 100),
)
def test_projection_inverts_a_north_east_down_camera(yaw_deg, pitch_deg, roll_deg, height_m, east_m, north_m):
    ned_from_camera = Rotation.from_euler("ZYX", (yaw_deg, pitch_deg, roll_deg), degrees=True)
    forward_m, right_m, down_m = ned_from_camera.inv().apply((north_m, east_m, height_m - OBJECT_CENTER_HEIGHT_M))
    assume(forward_m > 0.2 * math.hypot(right_m, down_m))
    angles = {"GimbalYawDegree": yaw_deg, "GimbalPitchDegree": pitch_deg, "GimbalRollDegree": roll_deg}
    image = create_image(dji=angles | {"RelativeAltitude": height_m})
    actual_m = locate_pixel_m(image, 200 + 400 * right_m / forward_m, 150 + 400 * down_m / forward_m)
    assert actual_m == pytest.approx((east_m, north_m), abs=1e-3)


GROUND_RGB = cv2.resize(np.random.default_rng(0).integers(0, 256, (100, 120, 3), np.uint8), None, fx=6, fy=6)
"""At 10 px/m, with north up and the point below `CAMERA_DEG` at (200, 150)."""


def capture_ground(east_m, south_m, yaw_error_deg=0):
    """Returns a north-facing nadir view of `GROUND_RGB`, and a geotag with the yaw error."""
    lat_lon_deg = tuple(east_north_to_lat_lon_deg(np.array([[east_m, -south_m]]), CAMERA_DEG)[0])
    projection = read_geotag(create_image(dji={"GimbalYawDegree": yaw_error_deg})).projection
    return GROUND_RGB[10 * south_m :, 10 * east_m :][:300, :400], Geotag(lat_lon_deg, projection)


def compute_corner_error_m(geotag, east_m, south_m):
    location = geotag.locate_box((400, 0, 400, 0), SIZE_PX)
    return math.dist(east_north_m(np.array([location.lat_lon_deg]), CAMERA_DEG)[0], (east_m + 20, 15 - south_m))


def test_alignment_corrects_compass_errors():
    cameras = [(0, 0, 5), (0, 12, 4), (0, 24, 6), (16, 24, -3), (16, 12, -5), (16, 0, -4)]
    views = [capture_ground(*camera) for camera in cameras]
    aligned = align_geotags([None, *(extract_keypoints(*view) for view in views)])
    assert list(aligned) == [1, 2, 3, 4, 5, 6]
    for (east_m, south_m, _), (_, tagged), corrected in zip(cameras, views, aligned.values(), strict=True):
        assert compute_corner_error_m(tagged, east_m, south_m) > 1.2
        assert compute_corner_error_m(corrected, east_m, south_m) < 0.3


@pytest.mark.parametrize(
    "create_view",
    [
        pytest.param(lambda: capture_ground(0, 0), id="duplicate"),
        pytest.param(lambda: capture_ground(0, 12, 180), id="rotated_in_an_editor"),
        pytest.param(lambda: (GROUND_RGB[300:, 320:], capture_ground(0, 12)[1]), id="no_overlap"),
        pytest.param(lambda: (np.zeros((300, 400, 3), np.uint8), capture_ground(0, 12)[1]), id="no_texture"),
        pytest.param(lambda: (capture_ground(0, 12)[0], None), id="no_geotag"),
    ],
)
def test_unusable_neighbor_leaves_the_tags_unchanged(create_view):
    assert align_geotags([extract_keypoints(*capture_ground(0, 0)), extract_keypoints(*create_view())]) == {}
