"""Turns a rasterised survey into complete terrain: holes filled, ground classified, and the edge blended away."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from airforesight.geometry.frames import Array

_MIN_SPACING_M, _MAX_CELL_COUNT = 0.2, 2048
_RAMP_M = (20.0, 300.0)
"""The least and the greatest width over which the ground outside the survey levels off."""
_COLOR_FADE_M = 3.0
_BRIDGED_GAP_M = 1.0
_MIN_ISLAND_FRACTION = 0.01
_OPENING_RADII_M = (1, 2, 4, 8, 16, 32)
_MAX_GROUND_SLOPE = 0.6
_OBSTACLE_HEIGHT_M = 0.3


@dataclass(frozen=True, eq=False)
class SurveyRaster:
    """A survey on a north-up grid of square texels, centred on `origin_deg`. The first row is the northern one."""

    rgb: Array
    has_color: Array
    altitudes_m: Array
    """NaN where nothing was measured."""
    texel_m: float
    origin_deg: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Surface:
    """A site's terrain, centred on `origin_deg`. Grids are indexed by north, then east, and `texels` is an image."""

    texels: Array
    """RGB, and 1 where an obstacle stands."""
    texel_m: float
    background_rgb: Array
    heights_m: Array
    spacing_m: float
    is_obstacle: Array
    is_measured: Array
    """False in filled holes and outside the survey."""
    origin_deg: tuple[float, float]
    origin_altitude_m: float
    """The altitude of z = 0, in the survey's own vertical datum."""


def build_surface(raster: SurveyRaster) -> Surface:
    """`raster` must have an altitude in at least one texel."""
    relief_m = float(np.diff(np.percentile(raster.altitudes_m[np.isfinite(raster.altitudes_m)], (2, 90)))[0])
    ramp_m = min(_RAMP_M[0] + 2 * relief_m, _RAMP_M[1])
    side_m = max(raster.has_color.shape) * raster.texel_m + 2 * ramp_m
    spacing_m = max(_MIN_SPACING_M, raster.texel_m, side_m / (_MAX_CELL_COUNT - 8))
    size = 2 ** math.ceil(math.log2(side_m / spacing_m + 7.5)) + 1

    kernel = np.ones((round(spacing_m / raster.texel_m),) * 2, np.uint8)
    tops_m = cv2.dilate(np.nan_to_num(raster.altitudes_m, nan=-1e9), kernel)
    tops_m = _resample(tops_m, spacing_m / raster.texel_m, (size, size), cv2.INTER_NEAREST, -1e9)
    has_top = tops_m > -1e8
    footprint = _find_footprint(has_top, spacing_m)
    has_top &= footprint
    tops_m = _fill_heights(tops_m, has_top, spacing_m)
    is_measured = _close(has_top, 2)

    is_ground = _classify_ground(tops_m, is_measured, spacing_m)
    ground_m = fill_holes(tops_m, is_ground)
    outside_m = cv2.distanceTransform((~footprint).astype(np.uint8), cv2.DIST_L2, 5) * spacing_m
    base_m = float(np.median(ground_m[~footprint & (outside_m < 2 * spacing_m)]))
    ramp = np.clip(1 - outside_m / ramp_m, 0, 1)
    heights_m = np.where(footprint, tops_m - base_m, (ground_m - base_m) * ramp**2 * (3 - 2 * ramp))
    heights_m[[0, -1]] = heights_m[:, [0, -1]] = 0
    is_obstacle = footprint & (tops_m - ground_m > _OBSTACLE_HEIGHT_M)

    texels, background_rgb = _build_texels(raster, outside_m, is_obstacle, spacing_m)
    return Surface(
        texels=texels,
        texel_m=raster.texel_m,
        background_rgb=background_rgb,
        heights_m=np.ascontiguousarray(heights_m[::-1], np.float32),
        spacing_m=spacing_m,
        is_obstacle=is_obstacle[::-1],
        is_measured=is_measured[::-1],
        origin_deg=raster.origin_deg,
        origin_altitude_m=base_m,
    )


def fill_holes(values: Array, is_valid: Array) -> Array:
    """Interpolates an image smoothly wherever `is_valid` is false, from a pyramid of its valid pixels."""
    if is_valid.all() or not is_valid.any():
        return values
    height, width = is_valid.shape
    half_size = (width + 1) // 2, (height + 1) // 2
    weights = cv2.resize(is_valid.astype(np.float32), half_size, interpolation=cv2.INTER_AREA)
    sums = cv2.resize(np.where(is_valid, values, 0).astype(np.float32), half_size, interpolation=cv2.INTER_AREA)
    coarse = fill_holes(sums / np.maximum(weights, 1e-6), weights > 1e-3)
    return np.where(is_valid, values, cv2.resize(cv2.blur(coarse, (3, 3)), (width, height))).astype(np.float32)


def _resample(image: Array, scale: float, shape: tuple[int, ...], interpolation: int, border_value: float) -> Array:
    """Resamples about the centre. `scale` is the new pixel's side over the old one's."""
    row, column = ((old - 1 - scale * (new - 1)) / 2 for old, new in zip(image.shape, shape, strict=True))
    matrix, flags = np.array([[scale, 0, column], [0, scale, row]]), interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, shape[::-1], flags=flags, borderValue=(border_value,))


def _make_square(radius: float) -> Array:
    return np.ones((2 * max(round(radius), 1) + 1,) * 2, np.uint8)


def _close(mask: Array, radius: float) -> Array:
    return np.asarray(cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_CLOSE, _make_square(radius)) > 0)


def _find_footprint(has_top: Array, spacing_m: float) -> Array:
    """Returns the surveyed area with the holes that it encloses, and without small detached fragments."""
    components, _ = ndimage.label(ndimage.binary_fill_holes(_close(has_top, max(_BRIDGED_GAP_M / spacing_m, 2))))
    areas = np.bincount(components.ravel())
    areas[0] = 0
    return np.asarray((areas > _MIN_ISLAND_FRACTION * areas.max())[components])


def _fill_heights(tops_m: Array, has_top: Array, spacing_m: float) -> Array:
    """A narrow gap takes its nearest height, which keeps the sides of cars and roofs vertical."""
    distances, nearest = ndimage.distance_transform_edt(~has_top, return_indices=True)
    tops_m = fill_holes(tops_m[tuple(nearest)], distances * spacing_m <= _BRIDGED_GAP_M / 2)
    return cv2.medianBlur(tops_m, 3)


def _classify_ground(tops_m: Array, is_measured: Array, spacing_m: float) -> Array:
    """A progressive morphological filter. The hilltops that it removes are restored by their gentle slopes."""
    is_raised, previous_m = np.zeros(tops_m.shape, bool), tops_m
    for radius_m in _OPENING_RADII_M:
        opened_m = cv2.morphologyEx(previous_m, cv2.MORPH_OPEN, _make_square(radius_m / spacing_m))
        is_raised |= previous_m - opened_m > min(_OBSTACLE_HEIGHT_M + 0.1 * radius_m, 2.0)
        previous_m = opened_m
    step_m = cv2.morphologyEx(tops_m, cv2.MORPH_GRADIENT, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    patches, _ = ndimage.label(is_measured & (step_m < 2 * _MAX_GROUND_SLOPE * min(spacing_m, 1.0)))
    is_ground = np.bincount(patches.ravel(), is_raised.ravel()) < 0.5 * np.bincount(patches.ravel())
    is_ground[0] = False
    return np.asarray(is_ground[patches] if is_ground.any() else is_measured)


def _build_texels(raster: SurveyRaster, outside_m: Array, is_obstacle: Array, spacing_m: float) -> tuple[Array, Array]:
    """Returns the texture, which fades outside the footprint, and the color that it fades to."""
    colors = raster.rgb[raster.has_color]
    background_rgb = colors[:: len(colors) // 100_000 + 1].mean(axis=0).astype(np.uint8)
    margin_px = math.ceil(_COLOR_FADE_M / raster.texel_m)
    has_color, scale = np.pad(raster.has_color, margin_px), raster.texel_m / spacing_m
    fade = _resample(np.clip(outside_m / _COLOR_FADE_M, 0, 1), scale, has_color.shape, cv2.INTER_LINEAR, 1)
    texels = np.empty((*has_color.shape, 4), np.uint8)
    for channel in range(3):
        filled = fill_holes(np.pad(raster.rgb[..., channel], margin_px), has_color)
        texels[..., channel] = filled + fade * (float(background_rgb[channel]) - filled) + 0.49
    texels[..., 3] = _resample(is_obstacle.astype(np.uint8), scale, has_color.shape, cv2.INTER_NEAREST, 0)
    return texels, background_rgb
