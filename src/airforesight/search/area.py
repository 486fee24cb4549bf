"""The polygon that a goal is searched for in."""

import numpy as np

from airforesight.geometry.course import Course
from airforesight.geometry.frames import Array
from airforesight.search.settings import HuntSettings

STRIP_M = 420.0
"""How far along its bearing a target that the navigator has handed over is searched for."""
_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


def corners_of(settings: HuntSettings, course: Course | None = None) -> Array:
    """East and north of the start. With a course and no polygon, the square is drawn out along it."""
    if settings.area_east_north_m:
        return np.reshape(settings.area_east_north_m, (-1, 2))
    corners_m = settings.side_m * _SQUARE
    if course is None:
        return np.asarray(corners_m)
    corners_m[1:3, 0] = max(STRIP_M, settings.side_m / 2)
    return np.asarray(corners_m @ course.line.rotation[:2, :2].T)
