"""Maps a survey's coordinate system to east-north-up metres, as PX4 projects them."""

import math
from pathlib import Path

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from airforesight.errors import InputError
from airforesight.geometry.earth import east_north_m, east_north_to_lat_lon_deg
from airforesight.geometry.frames import Array

MIN_SIDE_M, MAX_SIDE_M = 10.0, 2000.0
ALTITUDE_RANGE_M = (-500.0, 9000.0)
_FIT_RADIUS_M = 50.0


def to_lat_lon_deg(path: Path, crs: CRS, points: Array) -> Array:
    """Converts rows of the survey's (x, y) to WGS 84 (latitude, longitude).

    Raises:
        InputError: If `crs` is not tied to the Earth, or the points lie outside it.
    """
    try:
        longitude, latitude = Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform(*points.T)
    except ProjError:
        latitude = longitude = np.full(len(points), np.nan)
    if not (crs.is_projected or crs.is_geographic) or not (np.abs([latitude * 2, longitude]) <= 180).all():
        raise InputError(
            f"the coordinates in {path} cannot be converted from {crs.name!r} to latitude and longitude: "
            "export it in a projected coordinate system, such as UTM."
        )
    return np.column_stack([latitude, longitude])


def fit_local_frame(path: Path, crs: CRS, origin_deg: tuple[float, float]) -> Array:
    """Returns the 2 x 3 matrix that takes (east_m, north_m, 1) around `origin_deg` to the survey's (x, y).

    It holds the unit, the grid convergence and the scale factor. The curvature that it omits is under 0.2 m at 1 km.
    """
    local_m = _FIT_RADIUS_M * np.array([[1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0]])
    latitude, longitude = east_north_to_lat_lon_deg(local_m, origin_deg).T
    points = np.column_stack(Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform(longitude, latitude))
    if not np.isfinite(points).all():
        raise InputError(f"{path} lies outside its coordinate system {crs.name!r}: export it with the right one.")
    return np.asarray(np.linalg.lstsq(np.column_stack([local_m, np.ones(4)]), points, rcond=None)[0].T)


def measure_bounds(path: Path, crs: CRS, corners: Array) -> tuple[tuple[float, float], Array]:
    """Returns the latitude and longitude of the centre of `corners`, and their extent east and north in metres."""
    centre_deg, *corners_deg = to_lat_lon_deg(path, crs, np.vstack([corners.mean(axis=0), corners]))
    origin_deg = float(centre_deg[0]), float(centre_deg[1])
    return origin_deg, 2 * np.abs(east_north_m(np.array(corners_deg), origin_deg)).max(axis=0)


def check_extent(path: Path, extent_m: Array) -> None:
    if not MIN_SIDE_M <= extent_m.min() <= extent_m.max() <= MAX_SIDE_M:
        remedy = "give a larger survey" if extent_m.max() <= MAX_SIDE_M else "crop it to the area of the flight"
        raise InputError(
            f"{path} covers {extent_m[0]:,.0f} x {extent_m[1]:,.0f} m, and each side of a site must be "
            f"{MIN_SIDE_M:.0f} to {MAX_SIDE_M:,.0f} m: {remedy}."
        )


def get_vertical_unit_m(crs: CRS) -> float:
    """Returns the unit of the vertical axis. Without one, heights share a projection's unit, or are metres."""
    for axis in crs.axis_info:
        if axis.direction in ("up", "down"):
            return math.copysign(axis.unit_conversion_factor, 1 if axis.direction == "up" else -1)
    return float(crs.axis_info[0].unit_conversion_factor) if crs.is_projected else 1.0


def make_missing_crs_error(path: Path) -> InputError:
    return InputError(f"{path} has no coordinate system: export it georeferenced, for example in UTM.")
