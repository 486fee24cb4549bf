"""A route over an area, outward from the start, for an instruction that gives no direction."""

import math

import numpy as np

from airforesight.geometry.course import Course
from airforesight.geometry.frames import Array, Pose, rotation
from airforesight.geometry.polygons import is_inside_polygon

_LANE_OVERLAP_FRACTION = 0.2
_VISITED_RADIUS_M = 4.0
_START_DISTANCE_WEIGHT = 0.5


class SurveyPattern:
    """Visits the nodes of a grid. The next is the nearest unvisited one, with a preference for those near the start."""

    def __init__(self, corners_m: Array, start_m: Array, swath_m: float) -> None:
        """`corners_m` is the area's polygon, in the frame of `start_m`. `swath_m` is the width that one lane covers."""
        self._spacing_m = (1 - _LANE_OVERLAP_FRACTION) * swath_m
        low_m, extent_m = corners_m.min(axis=0), np.ptp(corners_m, axis=0)
        counts = np.ceil(extent_m / self._spacing_m).astype(int)
        nodes_m = low_m + (np.indices(tuple(counts)).reshape(2, -1).T + 0.5) * extent_m / counts
        self._remaining_m = nodes_m[is_inside_polygon(nodes_m, corners_m, self._spacing_m / 2)]
        self._start_m = start_m
        self._leg: tuple[Course, Array] | None = None

    def update_course(self, position_m: Array) -> Course | None:
        """Returns the line to follow from `position_m`, or None once every node has been visited."""
        is_visited = np.linalg.norm(self._remaining_m - position_m[:2], axis=1) <= _VISITED_RADIUS_M
        if self._leg:
            course, node_m = self._leg
            # A node inside a building is passed and not reached, as is one that a detour has overtaken.
            to_go_m = (node_m - position_m[:2]) @ course.line.rotation[:2, 0]
            if to_go_m <= 0 or math.dist(node_m, position_m[:2]) <= _VISITED_RADIUS_M:
                self._leg = None
                is_overtaken = math.dist(node_m, position_m[:2]) <= self._spacing_m
                is_visited |= (self._remaining_m == node_m).all(axis=1) & is_overtaken
        if is_visited.any():
            self._remaining_m = self._remaining_m[~is_visited]
        if self._leg is None and len(self._remaining_m):
            self._leg = self._plan_leg(position_m)
        return self._leg[0] if self._leg else None

    def _plan_leg(self, position_m: Array) -> tuple[Course, Array]:
        costs_m = np.linalg.norm(self._remaining_m - position_m[:2], axis=1)
        costs_m += _START_DISTANCE_WEIGHT * np.linalg.norm(self._remaining_m - self._start_m[:2], axis=1)
        node_m = self._remaining_m[costs_m.argmin()]
        east_m, north_m = node_m - position_m[:2]
        line = Pose(np.append(position_m[:2], self._start_m[2]), rotation(math.atan2(north_m, east_m)))
        return Course(line), node_m
