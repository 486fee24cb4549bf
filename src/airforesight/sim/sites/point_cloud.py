"""Reads a colored LAS or LAZ point cloud, and rasterises its top surface."""

import math
import struct
from pathlib import Path

import laspy
import numpy as np
from lazrs import LazrsError
from numba import njit
from pyproj import CRS
from pyproj.exceptions import CRSError

from airforesight.errors import InputError
from airforesight.geometry.earth import east_north_to_lat_lon_deg
from airforesight.geometry.frames import Array
from airforesight.sim.sites import georeference
from airforesight.sim.sites.surface import SurveyRaster

MAX_POINT_COUNT = 100_000_000
_MAX_KEPT_COUNT, _MIN_POINT_COUNT, _CHUNK_POINT_COUNT = 16_000_000, 1000, 1_000_000
_MAX_SIDE_PX, _MIN_TEXEL_M = 4096, 0.02
_HEADER_BYTES, _MAX_RECORD_COUNT = 375, 10_000
_NOISE_CLASSES = (7, 18)
_VERTICAL_UNITS_KEY = 4099
_UNIT_M_BY_EPSG_CODE = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}
_MIN_POINTS_PER_VOXEL = 3
_SURFACE_THICKNESS_M = 0.3


def read_point_cloud(path: Path) -> SurveyRaster:
    """Raises InputError if the file is damaged, empty, too large, colorless or not georeferenced."""
    try:
        _check_record_counts(path)
        with laspy.open(path) as reader, np.errstate(over="raise", invalid="raise"):
            crs = _check_header(path, reader.header)
            vertical_unit_m = _get_vertical_unit_m(reader.header, crs)
            reference, points, colors = _read_points(reader)
    except (
        laspy.LaspyException,
        LazrsError,
        CRSError,
        ValueError,
        EOFError,
        ArithmeticError,
        MemoryError,
        struct.error,
    ):
        raise InputError(f"{path} is damaged, or is not a LAS or LAZ file: copy or export it again.") from None
    _check_point_count(path, len(points))
    if not colors.any():
        raise _make_colorless_error(path)
    # The format asks for 16 bits, and many writers store 8.
    colors = (colors >> 8 if np.percentile(colors[:: len(colors) // 100_000 + 1], 99.9) > 255 else colors).clip(0, 255)
    colors = colors.astype(np.uint8)

    low, high = np.percentile(points[:: len(points) // 200_000 + 1], (1, 99), axis=0)
    _check_altitudes(path, (reference[2] + np.array([low[2], high[2]])) * vertical_unit_m)
    margin = (high - low) / 2
    margin[2] += 100 / abs(vertical_unit_m)
    points, colors = _select(points, colors, ((points >= low - margin) & (points <= high + margin)).all(axis=1))
    corners = reference[:2] + np.array([low[:2], high[:2], (low[0], high[1]), (high[0], low[1])])
    origin_deg, extent_m = georeference.measure_bounds(path, crs, corners)
    georeference.check_extent(path, extent_m)
    frame = georeference.fit_local_frame(path, crs, origin_deg)
    points[:, :2] -= frame[:, 2] - reference[:2]
    points[:, :2] = points[:, :2] @ np.linalg.inv(frame[:, :2]).T.astype(np.float32)
    points[:, 2] = (points[:, 2] + reference[2]) * vertical_unit_m

    spacing_m = _estimate_spacing_m(points)
    points, colors = _select(points, colors, _find_supported_points(points, max(1.0, 6 * spacing_m)))
    _check_point_count(path, len(points))
    low_m, high_m = (np.array([reduce(points[:, 0]), reduce(points[:, 1])], float) for reduce in (np.min, np.max))
    georeference.check_extent(path, high_m - low_m)
    texel_m = float(max(spacing_m, (high_m - low_m).max() / _MAX_SIDE_PX, _MIN_TEXEL_M))
    width, height = (math.ceil(side_m / texel_m) + 3 for side_m in high_m - low_m)
    centre_m = (low_m + high_m) / 2
    points[:, :2] -= centre_m
    latitude, longitude = east_north_to_lat_lon_deg(centre_m[None], origin_deg)[0].tolist()
    return SurveyRaster(*_splat_points(points, colors, texel_m, height, width), texel_m, (latitude, longitude))


def _check_record_counts(path: Path) -> None:
    """laspy reads as many variable-length records as a damaged header states, which can take hours."""
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    minor_version, (record_count,) = header[25:26], struct.unpack_from("<I", header, 100)
    if minor_version >= b"\x04":
        record_count += struct.unpack_from("<I", header, 243)[0]
    if record_count > _MAX_RECORD_COUNT:
        raise ValueError(f"the header states {record_count} variable-length records")


def _check_header(path: Path, header: laspy.LasHeader) -> CRS:
    _check_point_count(path, header.point_count)
    if (crs := header.parse_crs()) is None:
        raise georeference.make_missing_crs_error(path)
    if "red" not in header.point_format.dimension_names:
        raise _make_colorless_error(path)
    return CRS(crs)


def _check_point_count(path: Path, point_count: int) -> None:
    if not _MIN_POINT_COUNT <= point_count <= MAX_POINT_COUNT:
        remedy = "crop or thin it" if point_count > MAX_POINT_COUNT else "export the dense point cloud"
        raise InputError(
            f"{path} has {point_count:,} usable points, and a site needs {_MIN_POINT_COUNT:,} to "
            f"{MAX_POINT_COUNT:,}: {remedy}."
        )


def _check_altitudes(path: Path, altitudes_m: Array) -> None:
    min_m, max_m = georeference.ALTITUDE_RANGE_M
    if not min_m <= altitudes_m.min() <= altitudes_m.max() <= max_m:
        raise InputError(
            f"{path} has altitudes of {altitudes_m.min():.5g} to {altitudes_m.max():.5g} m, outside "
            f"{min_m:g} to {max_m:g} m: check its vertical unit, and export it again."
        )


def _make_colorless_error(path: Path) -> InputError:
    return InputError(f"the points in {path} have no RGB values: export it with colour, or give an orthophoto.")


def _get_vertical_unit_m(header: laspy.LasHeader, crs: CRS) -> float:
    """laspy leaves the GeoTIFF key for the vertical unit out of the coordinate system."""
    for directory in header.vlrs.get("GeoKeyDirectoryVlr"):
        for key in directory.geo_keys:
            if key.id == _VERTICAL_UNITS_KEY and key.value_offset in _UNIT_M_BY_EPSG_CODE:
                return _UNIT_M_BY_EPSG_CODE[key.value_offset]
    return georeference.get_vertical_unit_m(crs)


def _read_points(reader: laspy.LasReader) -> tuple[Array, Array, Array]:
    """Returns a reference point, float32 offsets from it and colors, thinned to `_MAX_KEPT_COUNT` and without noise."""
    keep_fraction, rng = _MAX_KEPT_COUNT / reader.header.point_count, np.random.default_rng(0)
    reference, offsets, colors, read_count = np.zeros(3), [], [], 0
    for chunk in reader.chunk_iterator(_CHUNK_POINT_COUNT):
        points = np.column_stack([chunk.x, chunk.y, chunk.z])
        if not read_count and len(points):
            reference = np.median(points, axis=0)
        read_count += len(points)
        is_kept = ~np.isin(chunk.classification, _NOISE_CLASSES) & (np.asarray(chunk.withheld) == 0)
        is_kept &= np.isfinite(points).all(axis=1) & (rng.random(len(points)) < keep_fraction)
        offsets.append((points[is_kept] - reference).astype(np.float32))
        colors.append(np.column_stack([chunk.red, chunk.green, chunk.blue])[is_kept])
    if read_count < reader.header.point_count:
        raise EOFError(f"read {read_count} of {reader.header.point_count} points")
    return reference, np.concatenate(offsets), np.concatenate(colors)


def _select(points: Array, colors: Array, is_kept: Array) -> tuple[Array, Array]:
    return points.compress(is_kept, axis=0), colors.compress(is_kept, axis=0)


def _compute_cell_keys(points_m: Array, cell_m: float) -> Array:
    keys = np.zeros(len(points_m), np.int64)
    for coordinates_m in points_m.T:
        keys = keys << 20 | ((coordinates_m - coordinates_m.min()) / cell_m).astype(np.int64)
    return keys


def _estimate_spacing_m(points_m: Array) -> float:
    """Returns the mean horizontal distance between points, over the area that has any."""
    cell_m = 3 * math.sqrt(float(np.ptp(points_m[:, 0]) * np.ptp(points_m[:, 1])) / len(points_m)) + _MIN_TEXEL_M
    keys = np.sort(_compute_cell_keys(points_m[:, :2], cell_m))
    return cell_m * math.sqrt((np.count_nonzero(np.diff(keys)) + 1) / len(points_m))


def _find_supported_points(points_m: Array, voxel_m: float) -> Array:
    """Marks the points that share their voxel with others. The rest are strays, such as birds and mismatches."""
    keys = _compute_cell_keys(points_m, voxel_m)
    unique_keys, counts = np.unique(keys, return_counts=True)
    return np.asarray(counts[np.searchsorted(unique_keys, keys)] >= _MIN_POINTS_PER_VOXEL)


@njit(cache=True)
def _splat_points(
    points_m: Array, colors: Array, texel_m: float, height: int, width: int
) -> tuple[Array, Array, Array]:
    """Returns the color, its validity and the altitude of each texel's top surface."""
    altitudes_m = np.full((height, width), np.nan, np.float32)
    for x_m, y_m, z_m in points_m:
        row, column = int(height / 2 - y_m / texel_m), int(width / 2 + x_m / texel_m)
        if not altitudes_m[row, column] >= z_m:
            altitudes_m[row, column] = z_m

    sums = np.zeros((height, width, 4), np.float32)
    for index in range(len(points_m)):
        x_m, y_m, z_m = points_m[index]
        v, u = (height - 1) / 2 - y_m / texel_m, (width - 1) / 2 + x_m / texel_m
        for row in (int(v), int(v) + 1):
            for column in (int(u), int(u) + 1):
                if not altitudes_m[row, column] > z_m + _SURFACE_THICKNESS_M + texel_m:
                    # Squaring the bilinear weight favours the nearest point, which keeps edges sharp.
                    weight = ((1 - abs(v - row)) * (1 - abs(u - column))) ** 2 + 1e-6
                    for channel in range(3):
                        sums[row, column, channel] += weight * colors[index, channel]
                    sums[row, column, 3] += weight

    rgb, has_color = np.zeros((height, width, 3), np.uint8), sums[:, :, 3] > 0
    for row, column in np.ndindex(height, width):
        if has_color[row, column]:
            for channel in range(3):
                rgb[row, column, channel] = sums[row, column, channel] / sums[row, column, 3] + 0.49
    return rgb, has_color, altitudes_m
