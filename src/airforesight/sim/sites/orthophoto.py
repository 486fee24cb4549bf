"""Reads an orthophoto and its surface model from GeoTIFF files, and resamples both to one local grid."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import rasterio
from pyproj import CRS
from rasterio.enums import ColorInterp, Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from airforesight.errors import InputError
from airforesight.geometry.frames import Array
from airforesight.sim.sites import georeference
from airforesight.sim.sites.surface import SurveyRaster

MAX_PIXEL_COUNT = 2_000_000_000
_MAX_SIDE_PX, _MIN_TEXEL_M = 6144, 0.02
_GDAL_CACHE_MB = 128
_MIN_VALID_AREA_M2 = 25
_UNIT_M_BY_NAME = {
    **dict.fromkeys(("m", "metre", "meter", "metres", "meters"), 1.0),
    **dict.fromkeys(("ft", "foot", "feet"), 0.3048),
    "us survey foot": 1200 / 3937,
}


@dataclass(frozen=True)
class _Grid:
    origin_deg: tuple[float, float]
    texel_m: float
    width: int
    height: int


def read_orthophoto(orthophoto_path: Path, surface_path: Path) -> SurveyRaster:
    """Raises InputError if either file is damaged, too large or not georeferenced, or the first has no color."""
    with _open_raster(orthophoto_path) as orthophoto:
        grid = _plan_grid(orthophoto_path, orthophoto)
        with _open_raster(surface_path) as surface:
            altitudes_m = _read_altitudes_m(surface_path, surface, grid)
        rgb, has_color = _read_colors(orthophoto_path, orthophoto, grid)
    altitudes_m[~has_color] = np.nan
    if np.isfinite(altitudes_m).sum() * grid.texel_m**2 < _MIN_VALID_AREA_M2:
        raise InputError(
            f"{orthophoto_path} and {surface_path} have under {_MIN_VALID_AREA_M2} m² of valid pixels in common: "
            "give the two files of one survey."
        )
    return SurveyRaster(rgb, has_color, altitudes_m, grid.texel_m, grid.origin_deg)


@contextmanager
def _open_raster(path: Path) -> Iterator[rasterio.DatasetReader]:
    try:
        with warnings.catch_warnings(), rasterio.Env(GDAL_CACHEMAX=_GDAL_CACHE_MB << 20):
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            # Other drivers, such as VRT, would follow references to other files and hosts.
            with rasterio.open(path, driver="GTiff") as dataset:
                if not dataset.crs or dataset.transform.is_identity or dataset.transform.is_degenerate:
                    raise georeference.make_missing_crs_error(path)
                if dataset.width * dataset.height > MAX_PIXEL_COUNT:
                    raise InputError(
                        f"{path} has {dataset.width:,} x {dataset.height:,} pixels, and the limit is "
                        f"{MAX_PIXEL_COUNT:,}: crop it, or export it at a coarser resolution."
                    )
                yield dataset
    except RasterioError:
        raise InputError(f"{path} is damaged, or is not a GeoTIFF: copy or export it again.") from None


def _get_crs(dataset: rasterio.DatasetReader) -> CRS:
    return CRS(dataset.crs.to_wkt())


def _get_transform(dataset: rasterio.DatasetReader) -> Array:
    """Returns the 3 x 3 matrix from (column, row, 1), counted from the raster's corner, to its (x, y, 1)."""
    return np.reshape(tuple(dataset.transform), (3, 3))


def _plan_grid(path: Path, dataset: rasterio.DatasetReader) -> _Grid:
    corners_px = np.array([(column, row, 1) for column in (0, dataset.width) for row in (0, dataset.height)])
    origin_deg, extent_m = georeference.measure_bounds(
        path, _get_crs(dataset), corners_px @ _get_transform(dataset)[:2].T
    )
    georeference.check_extent(path, extent_m)
    native_m = 1 / np.linalg.norm(_map_metres_to_pixels(path, dataset, origin_deg)[:2, :2], axis=1).max()
    texel_m = float(max(native_m, extent_m.max() / _MAX_SIDE_PX, _MIN_TEXEL_M))
    return _Grid(origin_deg, texel_m, math.ceil(extent_m[0] / texel_m), math.ceil(extent_m[1] / texel_m))


def _map_metres_to_pixels(path: Path, dataset: rasterio.DatasetReader, origin_deg: tuple[float, float]) -> Array:
    frame = np.vstack([georeference.fit_local_frame(path, _get_crs(dataset), origin_deg), (0, 0, 1)])
    return np.asarray(np.linalg.inv(_get_transform(dataset)) @ frame)


def _plan_read(path: Path, dataset: rasterio.DatasetReader, grid: _Grid) -> tuple[tuple[int, int], Array]:
    """Returns the shape at which to read the raster, and the affine map from the grid's texels to that image."""
    texel_m = grid.texel_m
    to_metres = [
        [texel_m, 0, texel_m * (1 - grid.width) / 2],
        [0, -texel_m, texel_m * (grid.height - 1) / 2],
        [0, 0, 1],
    ]
    matrix = (_map_metres_to_pixels(path, dataset, grid.origin_deg) @ np.array(to_metres))[:2]
    size = np.array([dataset.width, dataset.height])
    read_size = np.clip(size / np.linalg.norm(matrix[:, :2], axis=1).clip(min=1), 1, _MAX_SIDE_PX).round()
    matrix *= (read_size / size)[:, None]
    matrix[:, 2] -= 0.5
    return (int(read_size[1]), int(read_size[0])), matrix


def _warp(image: Array, matrix: Array, grid: _Grid, interpolation: int, border_value: float = 0.0) -> Array:
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, (grid.width, grid.height), flags=flags, borderValue=(border_value,) * 4)


def _read_colors(path: Path, dataset: rasterio.DatasetReader, grid: _Grid) -> tuple[Array, Array]:
    if dataset.count < 3 or dataset.dtypes[0] not in ("uint8", "uint16"):
        raise InputError(
            f"{path} has {dataset.count} band(s) of {dataset.dtypes[0]}, and an orthophoto needs 8-bit or 16-bit RGB: "
            "give odm_orthophoto.tif."
        )
    shape, matrix = _plan_read(path, dataset, grid)
    channels = ColorInterp.red, ColorInterp.green, ColorInterp.blue
    is_tagged = set(channels) <= set(dataset.colorinterp)
    bands = [dataset.colorinterp.index(channel) + 1 for channel in channels] if is_tagged else [1, 2, 3]
    rgb = cv2.merge(list(dataset.read(bands, out_shape=(3, *shape), resampling=Resampling.average)))
    if rgb.dtype == np.uint16:
        # Sensors fill 8 to 16 of the bits.
        rgb = cv2.convertScaleAbs(rgb, alpha=255 / (2 ** max(int(rgb.max()).bit_length(), 8) - 1))
    # With a nodata value, a pixel is missing only if all three bands are.
    mask = dataset.read_masks(bands, out_shape=(3, *shape)).max(axis=0)
    if ColorInterp.alpha in dataset.colorinterp:
        mask[dataset.read(dataset.colorinterp.index(ColorInterp.alpha) + 1, out_shape=shape) == 0] = 0
    # Erosion removes the texels that the interpolation mixed with missing ones.
    has_color = cv2.erode(_warp(mask, matrix, grid, cv2.INTER_NEAREST), np.ones((5, 5), np.uint8)) > 0
    return _warp(rgb, matrix, grid, cv2.INTER_CUBIC), has_color


def _read_altitudes_m(path: Path, dataset: rasterio.DatasetReader, grid: _Grid) -> Array:
    shape, matrix = _plan_read(path, dataset, grid)
    unit_m = _UNIT_M_BY_NAME.get((dataset.units[0] or "").lower()) or georeference.get_vertical_unit_m(
        _get_crs(dataset)
    )
    altitudes_m = dataset.read(1, out_shape=shape, out_dtype=np.float32, masked=True).filled(np.nan)
    altitudes_m *= dataset.scales[0] * unit_m
    altitudes_m += dataset.offsets[0] * unit_m
    # An impossible altitude is a nodata value that the file does not declare.
    min_m, max_m = georeference.ALTITUDE_RANGE_M
    altitudes_m[(altitudes_m < min_m) | (altitudes_m > max_m)] = np.nan
    return _warp(altitudes_m, matrix, grid, cv2.INTER_LINEAR, math.nan)
