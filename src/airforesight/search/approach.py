"""Chooses the spots from which to have a close look at a track, and how high to fly on the way."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from airforesight.datatypes.tracks import Track
from airforesight.geometry.frames import Array
from airforesight.search.atlas import CELL_M, Atlas
from airforesight.search.roadmap import CLEARANCE_M

_STAND_OFF_M, _ABOVE_M = 7.0, 5.0
_AROUND = np.exp(2j * np.pi * np.arange(16) / 16).view(float).reshape(-1, 2)
_RINGS = np.vstack([_AROUND, 1.6 * _AROUND])
_HEIGHT_COST, _HIDDEN_COST_M, _USED_COST_M, _USED_WITHIN_M = 3.0, 30.0, 60.0, 7.0
_DISTANCE_COST, _GLIDE_SLOPE = 2.0, 0.3


def next_spot(atlas: Atlas, track: Track, vehicle_m: Array, used_m: Sequence[Array], highest_m: float) -> Array:
    """Low, to its side, clear of obstacles, with a line of sight, and at a new angle."""
    track_m = track.position_m
    rings_m = track_m[:2] + (_STAND_OFF_M + track.size_m) * _RINGS
    spots_m = np.array([atlas.clamp_to_flyable(point_m) for point_m in rings_m])
    heights_m = np.maximum(_safe_heights_m(atlas, spots_m), track_m[2] + _ABOVE_M)
    sight_m = np.linspace(np.column_stack([spots_m, heights_m]), track_m, 6)[1:-2]
    costs_m = np.hypot(*(spots_m - vehicle_m[:2]).T) + _HEIGHT_COST * heights_m
    costs_m += _HIDDEN_COST_M * (atlas.tops_m[atlas.index_of(sight_m)] > sight_m[..., 2] + 1).any(axis=0)
    costs_m += _DISTANCE_COST * np.hypot(*(spots_m - track_m[:2]).T)
    for earlier_m in used_m:
        costs_m += _USED_COST_M * (np.hypot(*(spots_m - earlier_m[:2]).T) < _USED_WITHIN_M)
    best = costs_m.argmin()
    return np.append(spots_m[best], min(heights_m[best], highest_m))


def height_toward(atlas: Atlas, vehicle_m: Array, ahead_m: Array, goal_m: Array, highest_m: float) -> float:
    """For the point `ahead_m`: on a slope down to the goal, and above what stands on the way."""
    gliding_m = goal_m[2] + _GLIDE_SLOPE * math.dist(ahead_m, goal_m[:2])
    safe_m = _safe_heights_m(atlas, np.linspace(vehicle_m[:2], ahead_m, 8)[1:]).max()
    # It does not climb back only to come down again.
    return float(min(max(min(gliding_m, max(vehicle_m[2], goal_m[2])), safe_m), highest_m))


def _safe_heights_m(atlas: Atlas, places_m: Array) -> Array:
    around_m = ndimage.maximum_filter(atlas.tops_m, 2 * int(CLEARANCE_M / CELL_M) + 1)
    return np.asarray(around_m[atlas.index_of(places_m)] + CLEARANCE_M)
