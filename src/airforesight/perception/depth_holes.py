"""Decides how far the space behind each depth pixel without a reading is free, from color, parallax and geometry."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from airforesight.geometry.frames import Array
from airforesight.geometry.maps import unproject
from airforesight.perception.depth import DepthView
from airforesight.perception.motion_stereo import MAX_RANGE_M, Parallax

UNRESOLVED_RANGE_M = 5.0
"""The free range granted to a hole that may be near or far. It allows the slow flight that produces parallax."""

_MAX_OBSTACLE_RANGE_M = 20.0
_BLANK_WALL_RANGE_M = 7.0
"""A surface without texture has no measurable range. It is placed here, so that paths turn away from it."""
_SURFACE_SPREAD_RAD, _EVIDENCE_SPREAD_RAD = math.radians(6), math.radians(12)
_HORIZON_BAND_SINE = math.sin(math.radians(10))
_MIN_WALL_WIDTH_RAD = math.radians(7)
_MAX_SMOOTH_CONTRAST, _MAX_WALL_CONTRAST = 10, 20
_MIN_SKY_BLUE, _MIN_SKY_BLUE_FRACTION = 110, 0.95


@dataclass(frozen=True, eq=False)
class ResolvedView:
    free: DepthView
    """The planar depth up to which each pixel's ray is free. It is 0 where nothing is known."""
    surface_points_m: Array
    """Triangulated surfaces inside holes."""
    suspected_points_m: Array
    """Placeholders for blank walls. They hold only for this viewpoint."""


def resolve_holes(depth: DepthView, sensor_range_m: float, parallax: Parallax | None) -> ResolvedView:
    """Without `parallax` from a color camera that looks the same way, a hole stays unknown.

    A hole is never free beyond `sensor_range_m`: a thin obstacle further away would have left no reading.
    """
    no_points_m, is_hole = np.empty((0, 3)), np.isnan(depth.depth_m)
    if parallax is None or not is_hole.any():
        return ResolvedView(replace(depth, depth_m=np.where(is_hole, 0, depth.depth_m)), no_points_m, no_points_m)

    directions = depth.camera.rays @ depth.pose.rotation.T
    elevation_sines = directions[..., 2] / np.linalg.norm(directions, axis=2)
    is_smooth, rgb = _sample_appearance(parallax, directions)
    has_sky_color = rgb[..., 2] >= np.maximum(_MIN_SKY_BLUE_FRACTION * rgb.max(axis=2), _MIN_SKY_BLUE)
    is_sky = is_smooth & has_sky_color & (elevation_sines > 0)
    is_ground = is_smooth & (elevation_sines < 0)
    bound_m = _spread(
        _rasterize(depth, parallax.bound_points_m, np.maximum, 0), depth, _EVIDENCE_SPREAD_RAD, cv2.dilate
    )
    free_m = np.where(is_sky | is_ground, sensor_range_m, bound_m).clip(UNRESOLVED_RANGE_M, sensor_range_m)

    nearest_m = _rasterize(depth, parallax.surface_points_m, np.minimum, np.inf)
    nearest_m[~is_hole] = np.inf
    nearest_m = _spread(nearest_m, depth, _SURFACE_SPREAD_RAD, cv2.erode)
    surface_m = np.where(is_hole & (nearest_m < _MAX_OBSTACLE_RANGE_M), nearest_m, np.inf)
    is_wall = _find_blank_walls(depth, is_hole & is_smooth, rgb, elevation_sines)
    free_m = np.minimum(np.where(is_wall, UNRESOLVED_RANGE_M, free_m), surface_m)
    return ResolvedView(
        replace(depth, depth_m=np.where(is_hole, free_m, depth.depth_m).astype(np.float32)),
        unproject(surface_m, depth.camera, depth.pose)[0],
        unproject(np.where(is_wall, _BLANK_WALL_RANGE_M, np.inf), depth.camera, depth.pose)[0],
    )


def _sample_appearance(parallax: Parallax, directions: Array) -> tuple[Array, Array]:
    """Returns, for each direction, whether the color image is smooth there, and its color."""
    view = parallax.view
    contrast = cv2.morphologyEx(view.rgb, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    pixels = view.project(view.pose.position_m + MAX_RANGE_M * directions)
    sampled_contrast = cv2.remap(contrast, pixels, None, cv2.INTER_NEAREST, borderValue=(255, 255, 255))
    rgb = cv2.remap(view.rgb, pixels, None, cv2.INTER_NEAREST)
    return sampled_contrast.max(axis=2) <= _MAX_SMOOTH_CONTRAST, rgb


def _find_blank_walls(depth: DepthView, is_blank: Array, rgb: Array, elevation_sines: Array) -> Array:
    """Sky and ground differ in color. A blank region that keeps its color across the horizon is neither."""
    is_in_band = np.abs(elevation_sines) < _HORIZON_BAND_SINE
    is_wall_column = is_in_band.any(axis=0) & (is_blank | ~is_in_band).all(axis=0)
    if not is_wall_column.any():
        return np.zeros_like(is_blank)
    band = is_in_band[..., None]
    contrast = rgb.max(axis=0, where=band, initial=0) - rgb.min(axis=0, where=band, initial=255)
    is_wall_column &= contrast.max(axis=1) <= _MAX_WALL_CONTRAST
    kernel = np.ones((1, math.ceil(_MIN_WALL_WIDTH_RAD * depth.camera.fx) | 1), np.uint8)
    return np.asarray(is_blank & cv2.morphologyEx(is_wall_column[None].astype(np.uint8), cv2.MORPH_OPEN, kernel) > 0)


def _rasterize(depth: DepthView, points_m: Array, reduce: np.ufunc, empty_m: float) -> Array:
    """Returns an image of the points' planar depths, combined by `reduce` where several share a pixel."""
    image_m = np.full(depth.depth_m.shape, empty_m, np.float32)
    _, rows, columns, depths_m = depth.locate(points_m)
    reduce.at(image_m, (rows, columns), depths_m)
    return image_m


def _spread(image_m: Array, depth: DepthView, radius_rad: float, morphology: Callable[..., Array]) -> Array:
    size = 2 * round(radius_rad * depth.camera.fx) + 1
    return np.asarray(morphology(image_m, np.ones((size, size), np.uint8)))
