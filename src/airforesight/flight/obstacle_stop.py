"""Refuses a step from which braking would end too near something. It knows nothing of the planner."""

import math

import numpy as np

from airforesight.flight.vector import Vector
from airforesight.geometry.frames import Array

REACH_M = 20.0
"""How far out obstacles are reported, and so the longest way to a stop that can be checked."""


class ObstacleStop:
    """The newest points from the proximity node, aged by when they were received."""

    def __init__(self, distance_m: float) -> None:
        self._distance_m = distance_m
        self.points_m: Array = np.empty((0, 3))
        self.received_s = -math.inf

    def on_points(self, points_m: Array, now_s: float) -> None:
        self.points_m, self.received_s = points_m, now_s

    def blocks(self, position_m: Vector, way_m: Vector) -> bool:
        """Whether something lies ahead along `way_m`. What is beside or behind never keeps the vehicle from leaving."""
        length_m = way_m.length
        if not length_m:
            return False
        if length_m + self._distance_m > REACH_M:
            return True
        offsets_m = self.points_m - position_m.to_array()
        ahead_m = offsets_m @ (way_m * (1 / length_m)).to_array()
        along_m = np.minimum(ahead_m, length_m)
        squares_m2 = np.einsum("ij,ij->i", offsets_m, offsets_m) - along_m * (2 * ahead_m - along_m)
        return bool(((ahead_m > 0) & (squares_m2 < self._distance_m**2)).any())
