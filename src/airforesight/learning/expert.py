"""The teacher. It reads the true heights of the town, and never flies a scored episode.

When it labels training states, it is told of the target only while the policy can recognise it,
so it never teaches what the policy cannot know.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numba import njit

from airforesight.engine.grounded_inputs import CRUISE_HEIGHT_M as CRUISE_HEIGHT_M
from airforesight.geometry.course import LEAD_M, Course
from airforesight.geometry.frames import Array
from airforesight.geometry.maps import MAP_CLASSES, TARGET, UNKNOWN
from airforesight.sim.scene import SURFACES
from airforesight.sim.suites import Episode
from airforesight.sim.town import HALF_WIDTH_M
from airforesight.sim.world import BaseWorld

HOVER_HEIGHT_M = 11.0
STOP_RADIUS_M = 16.0

_SPARING_HEIGHT_M, _SPARING_STOP_RADIUS_M = 14.0, 18.5
"""With no fuel to spare, it climbs less, and stops as soon as that counts."""
_MARGIN_M, _CLEARANCE_M = 5, 4.0
_WALL_SIGHT_M, _ROOF_SIGHT_M = 36.0, 16.0
_GLIDE_SLOPE, _STEEPEST_SLOPE = 0.3, 0.7


def stop_radius_m(fuel: float) -> float:
    return _SPARING_STOP_RADIUS_M + fuel * (STOP_RADIUS_M - _SPARING_STOP_RADIUS_M)


def cruise_height_m(fuel: float) -> float:
    return _SPARING_HEIGHT_M + fuel * (CRUISE_HEIGHT_M - _SPARING_HEIGHT_M)


def map_classes_of(world: BaseWorld, targets: Sequence[int]) -> Array:
    """Index it with a view's `instances` to get indices into MAP_CLASSES. The sky is unknown."""
    classes = np.array([UNKNOWN, *map(MAP_CLASSES.index, SURFACES[1:])], np.uint8)[world.scene.surfaces]
    classes[list(targets)] = TARGET
    return classes


class Expert:
    def __init__(self, world: BaseWorld, spacing_m: float, points: int, hover_height_m: float = HOVER_HEIGHT_M) -> None:
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _MARGIN_M + 1,) * 2)
        self._heights_m = cv2.dilate(world.heights_m, disc)
        self._spacing_m, self._points, self._hover_height_m = spacing_m, points, hover_height_m

    def path(self, position_m: Array, course: Course, target_m: Array | None, fuel: float = 1.0) -> Array:
        """Points in the world, evenly spaced: to above the target if there is one, else along the course."""
        origin_m, along = course.line.position_m, course.line.rotation[:, 0].copy()
        goal_m = np.full(3, np.nan) if target_m is None else target_m + np.array([0, 0, self._hover_height_m])
        line, steps = (origin_m, along), (self._spacing_m, self._points)
        return np.asarray(_roll_out(self._heights_m, position_m, line, goal_m, cruise_height_m(fuel), steps))


def reference_route(episode: Episode) -> Array:
    """The way of a teacher that knows where the target is, a point a metre. The L1 assistant reads it."""
    start_m = episode.start.position_m + np.array([0, 0, HOVER_HEIGHT_M])
    return Expert(episode.world, 1.0, 1000).path(start_m, Course(episode.start), episode.target_m)


@njit(cache=True)
def _highest_m(heights_m: Array, x_m: float, y_m: float, heading_rad: float, length_m: float) -> float:
    highest_m = 0.0
    for ahead_m in np.arange(min(3.0, length_m), length_m + 0.1, 1.5):
        i = int(x_m + ahead_m * math.cos(heading_rad) + HALF_WIDTH_M)
        j = int(y_m + ahead_m * math.sin(heading_rad) + HALF_WIDTH_M)
        if 0 <= i < len(heights_m) and 0 <= j < len(heights_m):
            highest_m = max(highest_m, heights_m[i, j])
    return highest_m


@njit(cache=True)
def _roll_out(
    heights_m: Array,
    start_m: Array,
    line: tuple[Array, Array],
    goal_m: Array,
    cruise_m: float,
    steps: tuple[float, int],
) -> Array:
    """Goes round what reaches cruise height, and over the rest."""
    (origin_m, along), (spacing_m, points) = line, steps
    path_m, here_m, side = np.empty((points, 3)), start_m.copy(), 1.0
    for index in range(points):
        if np.isnan(goal_m[0]):
            aim_m, left_m = origin_m + (((here_m - origin_m) * along).sum() + LEAD_M) * along, math.inf
        else:
            aim_m, left_m = goal_m, math.hypot(goal_m[0] - here_m[0], goal_m[1] - here_m[1])
        heading_rad = straight_rad = math.atan2(aim_m[1] - here_m[1], aim_m[0] - here_m[0])
        wall_m, sight_m = max(here_m[2], cruise_m) - 1.0, min(_WALL_SIGHT_M, left_m - 2 * _MARGIN_M)
        for attempt in range(1, 36 if sight_m > 0 else 0):
            turn_rad = (attempt // 2) * math.radians(7) * (side if attempt % 2 == 0 else -side)
            if _highest_m(heights_m, here_m[0], here_m[1], straight_rad + turn_rad, sight_m) < wall_m:
                heading_rad, side = straight_rad + turn_rad, math.copysign(1.0, turn_rad)
                break

        level_m = min(spacing_m, left_m)
        wanted_m = cruise_m if math.isinf(left_m) else min(cruise_m, goal_m[2] + _GLIDE_SLOPE * left_m)
        below_m = _highest_m(heights_m, here_m[0], here_m[1], heading_rad, min(_ROOF_SIGHT_M, left_m))
        if below_m < wall_m:
            wanted_m = max(wanted_m, below_m + _CLEARANCE_M)
        rise_m = min(max(0.3 * (wanted_m - here_m[2]), -_STEEPEST_SLOPE * spacing_m), _STEEPEST_SLOPE * spacing_m)
        move_m = np.array([level_m * math.cos(heading_rad), level_m * math.sin(heading_rad), rise_m])
        here_m += move_m * min(spacing_m / max(math.hypot(level_m, rise_m), 1e-9), 1.0)
        path_m[index] = here_m
    return path_m
