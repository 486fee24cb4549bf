"""Flies a point mass along paths, so that each motion is smooth, within limits, and ends at rest."""

import math

import numpy as np
from numba import njit

from airforesight.geometry.frames import Array

STEP_S, STEPS = 0.15, 42
ARRIVAL_S = 2.0
"""The speed is at most the distance to the end of the path, divided by this."""
_VELOCITY_LAG_S, _ACCELERATION_LAG_S = 0.6, 0.25
_SETTLING_S = 1.8
_PURSUIT_M = 4.0


@njit(cache=True, inline="always")
def _length(x: float, y: float, z: float) -> float:
    return math.sqrt(x * x + y * y + z * z)


@njit(cache=True)
def fly(start: Array, paths_m: Array, limits: Array) -> Array:
    """`start` is a velocity and an acceleration. Gives (offset, velocity, acceleration), each (steps, paths, 3)."""
    speed_limit_m_s, climb_m_s, descent_m_s, most_m_s2 = limits
    motions, wanted = np.zeros((3, STEPS, len(paths_m), 3)), np.empty(3)
    for index, path_m in enumerate(paths_m):
        at_m, m_s, m_s2 = motions[0, :, index], motions[1, :, index], motions[2, :, index]
        m_s[0], m_s2[0] = start[0], start[1]
        radii_m, end_m = np.sqrt((path_m * path_m).sum(axis=1)), path_m[-1]
        top_m_s = min(speed_limit_m_s, ARRIVAL_S * most_m_s2) if radii_m[-1] > 0 else 0.0
        for step in range(STEPS - 1):
            x, y, z = at_m[step]
            passed, reach_m = 0, _length(x, y, z) + _PURSUIT_M
            for radius_m in radii_m:
                passed += radius_m < reach_m
            aim_m = path_m[min(passed, len(path_m) - 1)]
            way_m = aim_m[0] - x, aim_m[1] - y, aim_m[2] - z
            braking_m_s = max((STEPS - step) * STEP_S - _SETTLING_S, 0.0) * 0.8 * most_m_s2
            speed_m_s = min(top_m_s, braking_m_s, _length(end_m[0] - x, end_m[1] - y, end_m[2] - z) / ARRIVAL_S)
            per_m = speed_m_s / (_length(way_m[0], way_m[1], way_m[2]) + 1e-9)
            per_m /= max(per_m * way_m[2] / climb_m_s, -per_m * way_m[2] / descent_m_s, 1.0)
            for axis in range(3):
                wanted[axis] = (per_m * way_m[axis] - m_s[step, axis]) / _VELOCITY_LAG_S
            excess = max(_length(wanted[0], wanted[1], wanted[2]) / most_m_s2, 1.0)
            for axis in range(3):
                jerk = (wanted[axis] / excess - m_s2[step, axis]) / _ACCELERATION_LAG_S
                m_s2[step + 1, axis] = m_s2[step, axis] + jerk * STEP_S
                m_s[step + 1, axis] = m_s[step, axis] + (m_s2[step, axis] + m_s2[step + 1, axis]) * STEP_S / 2
                at_m[step + 1, axis] = at_m[step, axis] + (m_s[step, axis] + m_s[step + 1, axis]) * STEP_S / 2
    motions[1:, -1] = 0
    return motions
