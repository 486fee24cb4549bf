"""A top-down map of the ground around the vehicle, from depth and color, and the hazards to a landing in it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np

from airforesight.geometry.frames import Array
from airforesight.geometry.maps import shift_grid, unproject
from airforesight.perception.depth import DepthView
from airforesight.perception.ground import GroundPlane
from airforesight.perception.motion_stereo import ColorView

CELL_M = 0.5

_CELL_COUNT, _RECENTER_CELLS = 128, 8
_SHAPE = (_CELL_COUNT, _CELL_COUNT)
_MAX_DEPTH_M, _MIN_RAY_SLOPE = 45.0, 0.4
_HISTORY_WEIGHT = 0.5
"""What a cell keeps of its earlier readings in each frame that sees it."""
_MIN_OBJECT_HEIGHT_M, _MAX_OBJECT_HEIGHT_M = 0.14, 2.5
_NOISE_FACTOR = 7.5
"""Times the local median absolute residual, which is 5 standard deviations of Gaussian noise."""
_SPARSE_NOISE_FACTOR = 1.5
"""Averaging over frames makes the typical cell less noisy than its weight says, but not a cell seen once."""
_HEIGHT_STEP_M, _NOISE_STEP_M = 0.025, 0.004
_BASELINE_CELLS, _NOISE_CELLS = 9, 11
_MAX_LEVEL_OFFSET_M = 1.0
"""Further than this from the terrain's plane, a flat surface is a roof, a crop or a river."""
_LEVEL_QUANTILE, _MAX_LEVEL_ERROR_M, _HOME_LEVEL_RADIUS_M = 0.15, 1.3, 10.0
_SLOPE_CELLS, _MIN_SLOPE_SAMPLE_COUNT = 8, 300
_MAX_GRADE = math.tan(math.radians(15))
_HOLE_RANGE_FRACTION = 0.6
_BLOB_WINDOW_M, _BLOB_BLUR_M, _MIN_BLOB_CONTRAST = 2.5, 0.08, 0.25
_MAX_BLOB_WINDOW_PX = 61
_MAX_VIEW_SLOPE = 1.3
"""Further out than this times the height, objects hide too much ground, and the scale is wrong."""
_MAX_PAVED_SATURATION, _MIN_WATER_BLUE_TO_RED = 0.25, 1.3


class Surface(IntEnum):
    UNSEEN = 0
    UNPAVED = 1
    PAVED = 2
    WATER = 3


@dataclass(frozen=True, eq=False)
class Hazards:
    """Masks over the map's cells."""

    objects: Array
    """Of the height of a person, standing or lying, or of a vehicle."""
    structures: Array
    """Walls, trees, roofs, drops, steep slopes, and ground that gives no depth although it is in range."""
    blobs: Array
    """Small regions that differ in color from their surroundings."""
    has_precise_depth: Array
    """Where a lying person would stand out from the noise."""


class LandingMap:
    """Arrays are indexed by east, then north."""

    def __init__(self) -> None:
        self._origin = np.zeros(2, int)
        self._height_sums_m, self._weights = np.zeros(_SHAPE), np.zeros(_SHAPE)
        self._is_hole, self._is_blob = np.zeros(_SHAPE, bool), np.zeros(_SHAPE, bool)
        self.surfaces = np.zeros(_SHAPE, np.uint8)
        self.centers_m = self._compute_centers_m()

    @property
    def has_depth(self) -> Array:
        """Gaps between the sparse points of a distant surface count as measured."""
        return _apply_morphology(self._weights > 0, cv2.MORPH_CLOSE, 3)

    def recenter(self, position_m: Array) -> None:
        offset = np.floor(position_m[:2] / CELL_M).astype(int) - _CELL_COUNT // 2 - self._origin
        if np.abs(offset).max() < _RECENTER_CELLS:
            return
        layers = self._height_sums_m, self._weights, self._is_hole, self._is_blob, self.surfaces
        shifted = (shift_grid(layer, offset, 0) for layer in layers)
        self._height_sums_m, self._weights, self._is_hole, self._is_blob, self.surfaces = shifted
        self._origin = self._origin + offset
        self.centers_m = self._compute_centers_m()

    def compute_distances_m(self, point_m: Array) -> Array:
        """Returns each cell's horizontal distance from a point."""
        return np.asarray(np.hypot(self.centers_m[:, :1, 0] - point_m[0], self.centers_m[:1, :, 1] - point_m[1]))

    def rasterize(self, points_m: Array) -> Array:
        """Returns the mask of the cells that hold any of the points."""
        return np.bincount(self._locate(points_m)[1], minlength=_CELL_COUNT**2).reshape(_SHAPE) > 0

    def add_depth(self, views: Iterable[DepthView], ground: GroundPlane) -> None:
        sums_m, weights = np.zeros(_CELL_COUNT**2), np.zeros(_CELL_COUNT**2)
        for view in views:
            depth_m = np.where(view.depth_m < _MAX_DEPTH_M, view.depth_m, np.nan)
            points_m, is_valid = unproject(depth_m, view.camera, view.pose)
            is_inside, cells = self._locate(points_m)
            points_m, depths_m = points_m[is_inside], depth_m[is_valid][is_inside].astype(float)
            # A stereo camera's error grows with the square of the depth, and the ray's slope converts it to height.
            slopes = np.maximum(np.abs(view.pose.position_m[2] - points_m[:, 2]) / depths_m, _MIN_RAY_SLOPE)
            point_weights = (slopes * depths_m**2) ** -2
            # A point is moved along the slope to its cell's center, or its position in the cell would look like noise.
            heights_m = points_m[:, 2] + (self.centers_m.reshape(-1, 2)[cells] - points_m[:, :2]) @ ground.gradient
            sums_m += np.bincount(cells, point_weights * heights_m, len(sums_m))
            weights += np.bincount(cells, point_weights, len(weights))
        retained = np.where(weights > 0, _HISTORY_WEIGHT, 1).reshape(_SHAPE)
        self._height_sums_m = retained * self._height_sums_m + sums_m.reshape(_SHAPE)
        self._weights = retained * self._weights + weights.reshape(_SHAPE)

    def add_holes(self, view: DepthView, sensor_range_m: float, ground: GroundPlane) -> None:
        """Marks ground that is well within range of a binned downward `view`, and has no reading."""
        indices, rows, columns, depths_m = view.locate(self._get_ground_points_m(ground).reshape(-1, 3))
        is_in_range = depths_m < _HOLE_RANGE_FRACTION * sensor_range_m
        self._is_hole.flat[indices[is_in_range]] = np.isnan(view.depth_m[rows, columns])[is_in_range]

    def add_color(self, view: ColorView, ground: GroundPlane) -> None:
        height_m = max(view.pose.position_m[2] - float(ground.compute_height_m(view.pose.position_m)), 1.0)
        px_per_m = view.camera.fx / height_m
        window_px = max(min(round(_BLOB_WINDOW_M * px_per_m), _MAX_BLOB_WINDOW_PX), 3) | 1
        background = cv2.medianBlur(view.rgb, window_px)
        blurred = cv2.GaussianBlur(view.rgb, (0, 0), _BLOB_BLUR_M * px_per_m)
        # At a border between two surfaces, any mixture of their colors is expected.
        kernel = np.ones((max(round(4 * _BLOB_BLUR_M * px_per_m), 3) | 1,) * 2, np.uint8)
        deviation = cv2.absdiff(blurred, blurred.clip(cv2.erode(background, kernel), cv2.dilate(background, kernel)))
        is_blob = _get_max_channel(deviation) > _MIN_BLOB_CONTRAST * _get_max_channel(background)
        is_blob = _apply_morphology(is_blob, cv2.MORPH_DILATE, round(CELL_M * px_per_m) | 1)

        columns, rows = np.rint(view.project(self._get_ground_points_m(ground))).astype(int).transpose(2, 0, 1)
        border_px = np.minimum.reduce([columns, rows, view.camera.width - 1 - columns, view.camera.height - 1 - rows])
        is_seen = (border_px >= 0) & (self.compute_distances_m(view.pose.position_m) < _MAX_VIEW_SLOPE * height_m)
        self.surfaces[is_seen] = _classify_surfaces(background[rows[is_seen], columns[is_seen]])
        # Near the image's border the median's window is incomplete, and a straight edge would look like a blob.
        is_seen &= border_px >= window_px // 3
        self._is_blob[is_seen] = is_blob[rows[is_seen], columns[is_seen]]

    def find_hazards(self, ground: GroundPlane, home_m: Array | None) -> Hazards:
        is_measured = self._weights > 0
        heights_m = self._height_sums_m / np.where(is_measured, self._weights, 1)
        level = self._fit_level(heights_m, ground)
        offsets_m = np.where(is_measured, self._compute_offsets_m(heights_m, level, home_m), 0)
        is_terrain = is_measured & (np.abs(offsets_m) < _MAX_LEVEL_OFFSET_M)
        baseline_m = _filter_median(_fill_from_nearest(offsets_m, is_terrain), _BASELINE_CELLS, _HEIGHT_STEP_M)
        residuals_m = offsets_m - baseline_m
        noise_m = _filter_median(_fill_from_nearest(np.abs(residuals_m), is_terrain), _NOISE_CELLS, _NOISE_STEP_M)
        # A cell with few or distant readings is noisier than its neighbors. The weights are inverse variances.
        precisions = np.sqrt(np.where(is_measured, self._weights, 1))
        noise_scale = np.median((np.abs(residuals_m) * precisions)[is_terrain]) if is_terrain.any() else 0.0
        noise_m = np.maximum(noise_m, _SPARSE_NOISE_FACTOR * noise_scale / precisions)
        tolerances_m = np.maximum(_NOISE_FACTOR * noise_m, _MIN_OBJECT_HEIGHT_M)
        has_precise_depth = is_measured & (tolerances_m < 1.5 * _MIN_OBJECT_HEIGHT_M)

        is_raised = is_measured & (residuals_m > tolerances_m)
        is_tall = is_raised & (residuals_m > _MAX_OBJECT_HEIGHT_M)
        is_sunken = is_measured & (residuals_m < -2 * tolerances_m)
        gradients = np.gradient(cv2.blur(baseline_m, (_BASELINE_CELLS,) * 2), CELL_M)
        is_steep = np.hypot(*(np.stack(gradients) + level.gradient[:, None, None])) > _MAX_GRADE
        is_hole = _apply_morphology(self._is_hole, cv2.MORPH_OPEN, 3)
        return Hazards(
            # The foot of a wall and the rim of a crown have an object's height.
            objects=is_raised & ~_apply_morphology(is_tall, cv2.MORPH_DILATE, 5),
            structures=is_raised | is_sunken | (is_steep & has_precise_depth) | is_hole,
            blobs=self._is_blob,
            has_precise_depth=has_precise_depth,
        )

    def measure_height_m(self, site_m: Array) -> float | None:
        """Returns the ground's z from the depth within 1 m of a site, or None if there is none."""
        is_near = self.compute_distances_m(site_m) < 1
        weight = self._weights[is_near].sum()
        return float(self._height_sums_m[is_near].sum() / weight) if weight else None

    def _fit_level(self, heights_m: Array, ground: GroundPlane) -> GroundPlane:
        """Returns the plane of the lowest extensive dry surface. Medians make it ignore steps, which tilt `ground`."""
        is_usable = (self._weights > 0) & (self.surfaces != Surface.WATER)
        if not is_usable.any():
            return ground
        usable_m = np.where(
            is_usable & (self._weights >= np.quantile(self._weights[is_usable], 0.3)), heights_m, np.nan
        )
        rises_m = (
            usable_m[_SLOPE_CELLS:] - usable_m[:-_SLOPE_CELLS],
            usable_m[:, _SLOPE_CELLS:] - usable_m[:, :-_SLOPE_CELLS],
        )
        gradient = ground.gradient
        if all(np.isfinite(rise_m).sum() > _MIN_SLOPE_SAMPLE_COUNT for rise_m in rises_m):
            gradient = np.array([np.nanmedian(rise_m) for rise_m in rises_m]) / (_SLOPE_CELLS * CELL_M)
        offsets_m = usable_m - GroundPlane(ground.origin_m, gradient).compute_height_m(self.centers_m)
        level_m = np.clip(np.nanquantile(offsets_m, _LEVEL_QUANTILE), -_MAX_LEVEL_ERROR_M, _MAX_LEVEL_ERROR_M)
        return GroundPlane(ground.origin_m + np.array([0, 0, level_m]), gradient)

    def _compute_offsets_m(self, heights_m: Array, level: GroundPlane, home_m: Array | None) -> Array:
        """Returns each cell's height above the terrain. The take-off point counts as terrain, even on a roof."""
        offsets_m = heights_m - level.compute_height_m(self.centers_m)
        if home_m is not None:
            home_offset_m = home_m[2] - level.compute_height_m(home_m)
            if abs(home_offset_m) > _MAX_LEVEL_OFFSET_M / 2:
                offsets_m -= home_offset_m * (self.compute_distances_m(home_m) < _HOME_LEVEL_RADIUS_M)
        return np.asarray(offsets_m)

    def _compute_centers_m(self) -> Array:
        return np.asarray((np.indices(_SHAPE).transpose(1, 2, 0) + self._origin + 0.5) * CELL_M, order="C")

    def _get_ground_points_m(self, ground: GroundPlane) -> Array:
        return np.dstack([self.centers_m, ground.compute_height_m(self.centers_m)])

    def _locate(self, points_m: Array) -> tuple[Array, Array]:
        """Returns which points are on the map, and the flat indices of their cells."""
        east, north = (np.floor(points_m[:, axis] / CELL_M).astype(int) - self._origin[axis] for axis in (0, 1))
        is_inside = (east >= 0) & (east < _CELL_COUNT) & (north >= 0) & (north < _CELL_COUNT)
        return is_inside, (east * _CELL_COUNT + north)[is_inside]


def _classify_surfaces(rgb: Array) -> Array:
    """Ratios between channels do not depend on the exposure."""
    red, green, blue = rgb.T.astype(float)
    is_water = (blue > _MIN_WATER_BLUE_TO_RED * red) & (blue > 0.9 * green)
    is_paved = np.ptp(rgb, axis=1) <= _MAX_PAVED_SATURATION * rgb.max(axis=1)
    return np.select([is_water, is_paved], [Surface.WATER, Surface.PAVED], Surface.UNPAVED)


def _get_max_channel(rgb: Array) -> Array:
    return np.asarray(np.maximum(np.maximum(rgb[..., 0], rgb[..., 1]), rgb[..., 2]))


def _apply_morphology(mask: Array, operation: int, size: int) -> Array:
    return np.asarray(cv2.morphologyEx(mask.astype(np.uint8), operation, np.ones((size, size), np.uint8)) > 0)


def _fill_from_nearest(values: Array, is_known: Array) -> Array:
    if not is_known.any():
        return np.zeros_like(values)
    # OpenCV numbers the zero pixels from 1, in row-major order.
    _, labels = cv2.distanceTransformWithLabels(
        (~is_known).astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.asarray(values[is_known][labels.astype(int) - 1])


def _filter_median(values_m: Array, size: int, step_m: float) -> Array:
    """OpenCV's constant-time median takes 8 bits, so values are quantized to `step_m` and saturate at 127 steps."""
    quantized = (np.rint(values_m / step_m).clip(-127, 127) + 127).astype(np.uint8)
    return np.asarray((cv2.medianBlur(quantized, size) - 127.0) * step_m)
