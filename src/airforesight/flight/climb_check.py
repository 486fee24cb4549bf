"""Checks the column above the vehicle for a take-off.

No camera points up. A level camera sees a ceiling only from a horizontal distance of about the gap to it, so the check
uses the points around the column, and limits the speed to one that can be shed within that gap.
"""

import numpy as np

from airforesight.flight.vector import Vector
from airforesight.geometry.frames import Array

MAX_CLIMB_M_S = 2.0
CAUTIOUS_CLIMB_M_S = 0.7
"""The speed limit while something overhead is near the column, or the obstacle points are stale."""
_STOP_MARGIN_M, _CAUTION_MARGIN_M = 1.0, 2.5
"""Added to `stop_distance_m`, these give the radii of the column that stops the climb and of the one that slows it."""
_GROUND_CLUTTER_M = 0.8
"""Points below this height above the take-off point are grass or sloping ground."""
_MIN_GAP_M = 0.3


class ClimbColumn:
    """The obstacle points between the vehicle and the top of its climb. A `stop_distance_m` of 0 selects none."""

    def __init__(
        self, points_m: Array, vehicle_m: Vector, ground_z_m: float, top_z_m: float, stop_distance_m: float
    ) -> None:
        self._ground_z_m, self._top_z_m, self._stop_distance_m = ground_z_m, top_z_m, stop_distance_m
        is_overhead = points_m[:, 2] > max(ground_z_m + _GROUND_CLUTTER_M, vehicle_m.z + _MIN_GAP_M)
        overhead_m = points_m[is_overhead & (stop_distance_m > 0)]
        self._z_m = overhead_m[:, 2]
        self._distances_m = np.hypot(overhead_m[:, 0] - vehicle_m.x, overhead_m[:, 1] - vehicle_m.y)

    @property
    def is_obstacle_near(self) -> bool:
        reach_m = self._stop_distance_m + _CAUTION_MARGIN_M
        return bool(((self._distances_m < reach_m) & (self._z_m < self._top_z_m + reach_m)).any())

    def describe_obstruction(self) -> str:
        """Returns where the lowest point that obstructs the climb is, or an empty string if none does."""
        radius_m = self._stop_distance_m + _STOP_MARGIN_M
        z_m = self._z_m[(self._distances_m < radius_m) & (self._z_m < self._top_z_m + self._stop_distance_m)]
        if not z_m.size:
            return ""
        return (
            f"An obstacle {z_m.min() - self._ground_z_m:.1f} m above the ground is within {radius_m:g} m of the climb"
        )
