"""An episode on a real site: a start on open ground, and no known target."""

import math
from pathlib import Path

import cv2
import numpy as np

from airforesight.errors import InputError
from airforesight.geometry.frames import Array, Pose, rotation
from airforesight.sim.sites.loader import load_site
from airforesight.sim.sites.surface import Surface
from airforesight.sim.suites import SiteEpisode

MAX_AREA_RADIUS_M = 500.0
_CLEARANCES_M = (5.0, 2.5)
"""From the start to any obstacle or unmeasured ground. The second is used where no position has the first."""
_PAD_RADIUS_M, _MAX_PAD_RELIEF_M = 1.0, 0.25
_MAX_CORNER_COUNT = 12


def site_episode(path: Path | str, seed: int) -> SiteEpisode:
    """`seed` chooses the start and the heading.

    Raises:
        InputError: If the site cannot be loaded, or has no open, level ground.
    """
    site, rng = load_site(path), np.random.default_rng([seed, 2])
    starts_m = _find_starts_m(site.surface)
    if not len(starts_m):
        raise InputError(
            f"{path} has no level, surveyed ground that is {_CLEARANCES_M[-1]:g} m from every obstacle and hole: "
            "give a survey that includes a take-off area."
        )
    start_m = starts_m[rng.integers(len(starts_m))]
    return SiteEpisode(
        suite="site",
        seed=seed,
        start=Pose(np.append(start_m, site.world.height_m(*start_m)), rotation(rng.uniform(-math.pi, math.pi))),
        world=site.world,
        area_m=tuple(_compute_area_corners_m(site.surface, start_m).ravel().tolist()),
        origin_deg=site.surface.origin_deg,
        origin_altitude_m=site.surface.origin_altitude_m,
    )


def _locate_vertices_m(surface: Surface, mask: Array) -> Array:
    return np.asarray((np.argwhere(mask)[:, ::-1] - (len(mask) - 1) / 2) * surface.spacing_m)


def _find_starts_m(surface: Surface) -> Array:
    is_open = (surface.is_measured & ~surface.is_obstacle).astype(np.uint8)
    clearances_m = cv2.distanceTransform(is_open, cv2.DIST_L2, 5) * surface.spacing_m
    pad = np.ones((2 * max(round(_PAD_RADIUS_M / surface.spacing_m), 1) + 1,) * 2, np.uint8)
    clearances_m[cv2.morphologyEx(surface.heights_m, cv2.MORPH_GRADIENT, pad) > _MAX_PAD_RELIEF_M] = 0
    required_m = _CLEARANCES_M[0] if clearances_m.max() >= _CLEARANCES_M[0] else _CLEARANCES_M[1]
    return _locate_vertices_m(surface, clearances_m >= required_m)


def _compute_area_corners_m(surface: Surface, start_m: Array) -> Array:
    """Returns the simplified convex hull of the survey within `MAX_AREA_RADIUS_M`, relative to the start."""
    points_m = (_locate_vertices_m(surface, surface.is_measured) - start_m).astype(np.float32)
    hull_m = corners_m = cv2.convexHull(points_m[np.hypot(*points_m.T) < MAX_AREA_RADIUS_M - 0.1])
    tolerance_m = 0.25
    while corners_m is hull_m or len(corners_m) >= _MAX_CORNER_COUNT:
        corners_m, tolerance_m = cv2.approxPolyDP(hull_m, tolerance_m, True), tolerance_m * 1.3
    # Simplifying cuts corners off, and must not cut off the start.
    with_start_m = np.vstack([corners_m.reshape(-1, 2), np.zeros((1, 2), np.float32)])
    return np.asarray(cv2.convexHull(with_start_m).reshape(-1, 2).astype(float).round(2))
