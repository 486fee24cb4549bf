"""Selects a landing site on the map, and checks it again in each frame."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from airforesight.geometry.frames import Array
from airforesight.perception.ground import GroundPlane
from airforesight.planning.landing_map import CELL_M, LandingMap, Surface

OBJECT_CLEARANCE_M = 5.5
"""From anything that may be a person or a vehicle: 5 m, and the error of the map and of the touchdown."""
STRUCTURE_CLEARANCE_M = 2.75
HOME_RADIUS_M = 4.5
"""The operator chose the take-off point, so within this radius its surface may be paved."""

_SELECTION_MARGIN_M = 0.75
"""A new site has this much more clearance than a site needs, so that noise does not reject it again."""
_ROAD_CLEARANCE_M = 1.75
_MIN_PAVED_RADIUS_M = 10.5
"""No disc of this radius fits on a two-lane road with its sidewalks, or on a crossing of two."""
_PAD_RADIUS_M = 2.0
_MIN_OBSTACLE_HEIGHT_M, _MAX_STRAY_CELLS = 4.0, 5
_AMPLE_MARGIN_M = 4.0
_BLOB_PENALTY_M, _CROWDING_PENALTY_M = 15.0, 10.0
"""The detour that is worth avoiding a site which a closer view may reject."""


@dataclass(frozen=True, eq=False)
class SiteContext:
    """What is known besides the map. Points are in the world."""

    ground: GroundPlane
    obstacles_m: Array
    detections_m: Array
    """People and vehicles that perception has found."""
    rejected_sites_m: Array
    home_m: Array | None
    has_downward_depth: bool
    """If so, the descent will measure the site, and a spot of color alone does not reject it."""
    has_color: bool


class SiteAssessment:
    """Each cell's clearance from each kind of hazard, for one frame."""

    def __init__(self, landing_map: LandingMap, context: SiteContext) -> None:
        self._map = landing_map
        hazards, surfaces = landing_map.find_hazards(context.ground, context.home_m), landing_map.surfaces
        home_distances_m = np.full(surfaces.shape, np.inf)
        if context.home_m is not None:
            home_distances_m = self._map.compute_distances_m(context.home_m)
        self._is_home = home_distances_m < HOME_RADIUS_M

        blobs = hazards.blobs & ~hazards.has_precise_depth
        objects = hazards.objects | landing_map.rasterize(context.detections_m)
        if not context.has_downward_depth:
            objects |= blobs
        levels_m = context.ground.compute_height_m(context.obstacles_m)
        if context.home_m is not None:
            is_near_home = np.hypot(*(context.obstacles_m - context.home_m)[:, :2].T) < 2 * HOME_RADIUS_M
            levels_m = np.where(is_near_home, context.home_m[2], levels_m)
        obstacle_heights_m = context.obstacles_m[:, 2] - levels_m
        is_obstacle = landing_map.rasterize(context.obstacles_m[obstacle_heights_m > _MIN_OBSTACLE_HEIGHT_M])
        structures = (
            hazards.structures
            | (
                is_obstacle
                & (cv2.boxFilter(is_obstacle.astype(np.uint8), -1, (5, 5), normalize=False) > _MAX_STRAY_CELLS)
            )
            | landing_map.rasterize(context.rejected_sites_m)
            # A take-off pad may be blue.
            | ((surfaces == Surface.WATER) & (home_distances_m > _PAD_RADIUS_M))
        )
        is_seen = surfaces != Surface.UNSEEN if context.has_color else landing_map.has_depth
        surface_margins_m = np.maximum(
            _compute_clearances_m(surfaces == Surface.PAVED) - _ROAD_CLEARANCE_M,
            # Lane markings are blobs, so a road between two paved yards does not count as part of them.
            _compute_clearances_m((surfaces != Surface.PAVED) | hazards.blobs) - _MIN_PAVED_RADIUS_M,
        )
        self._margins_m = np.minimum.reduce(
            [
                _compute_clearances_m(objects) - OBJECT_CLEARANCE_M,
                _compute_clearances_m(structures) - STRUCTURE_CLEARANCE_M,
                np.where(self._is_home, np.inf, surface_margins_m),
            ]
        )
        self._unseen_margins_m = _compute_clearances_m(~is_seen) - STRUCTURE_CLEARANCE_M
        self._is_near_blob = _compute_clearances_m(blobs) < OBJECT_CLEARANCE_M + _SELECTION_MARGIN_M

    def is_clear(self, site_m: Array) -> bool:
        return bool(self._margins_m.flat[self._map.compute_distances_m(site_m).argmin()] >= 0)

    def select_site(self, position_m: Array, is_allowed: Callable[[Array], Array]) -> Array | None:
        """Returns (x, y) of the best clear site for a vehicle at `position_m`, or None if the map has none.

        Args:
            is_allowed: Maps (n, 2) points to a mask of those at which the vehicle may land.
        """
        margins_m = np.minimum(self._margins_m, self._unseen_margins_m)
        is_site = margins_m >= _SELECTION_MARGIN_M
        is_site[is_site] = is_allowed(self._map.centers_m[is_site])
        if not is_site.any():
            return None
        crowding = (1 - margins_m / _AMPLE_MARGIN_M).clip(0, 1)
        penalties_m = _BLOB_PENALTY_M * self._is_near_blob + _CROWDING_PENALTY_M * crowding
        costs_m = self._map.compute_distances_m(position_m) + np.where(self._is_home, 0, penalties_m)
        return np.array(self._map.centers_m[is_site][costs_m[is_site].argmin()])


def _compute_clearances_m(is_hazard: Array) -> Array:
    """Returns each cell's distance from the nearest hazard. Beyond the map's edge there is none."""
    return np.asarray(CELL_M * cv2.distanceTransform((~is_hazard).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE))
