"""Flies a path as asked where it is clear, and else the least turn or climb from it that is."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from airforesight.geometry.frames import Array, rotation
from airforesight.perception.occupancy import CellState, OccupancyMap
from airforesight.planning.limits import Limits
from airforesight.planning.obstacles import Obstacles
from airforesight.planning.point_mass import ARRIVAL_S
from airforesight.planning.sight import UNLIMITED, Sight
from airforesight.planning.timing import Motions, follow
from airforesight.planning.trajectory import Setpoint, Trajectory

_TURNS_RAD = np.radians([0, *(side * turn for turn in (10, 20, 35, 50, 65, 80, 95, 115, 140) for side in (1, -1)), 180])
_TURN_MATRICES = np.stack([rotation(turn_rad) for turn_rad in _TURNS_RAD])
_CLIMB_COST_RAD = 0.6
_CROWDING_COST_RAD = 3.0
# Below 1, so that the asked path wins once it is clear. Until then it keeps a detour to one side of a wall.
_COMMITMENT = 0.8
_DEPTH_NOISE_M = 0.1
_SHORTEST_WITH_HEADING_M = 0.5
_BODY_RADIUS_M = 1.5
"""No camera sees the cells this near to the vehicle. A path also ends this far before a cell that is not free."""
_CELL_ROUNDING_M = 0.5


@dataclass(frozen=True)
class Airspace:
    """What a path has to respect."""

    obstacles: Obstacles
    sight: Sight = UNLIMITED
    lowest_m: float = -math.inf
    highest_m: float = math.inf
    occupancy: OccupancyMap | None = None
    """With one, a path ends within the space that it holds to be free."""
    is_inside_fence: Callable[[Array], Array] | None = None


def compute_speed_limit_m_s(free_range_m: float) -> float:
    """Returns the speed at which `Avoider` flies if it sees free space up to `free_range_m` ahead."""
    return (free_range_m - _BODY_RADIUS_M - _CELL_ROUNDING_M) / ARRIVAL_S


class Avoider:
    def __init__(self, limits: Limits, clearance_m: float, least_clearance_m: float) -> None:
        self._limits, self._clearance_m, self._least_clearance_m = limits, clearance_m, least_clearance_m
        self._detour_rad: float | None = None
        # The first call compiles, or loads what was compiled, and must not come in flight.
        follow(Setpoint(np.zeros(3), np.zeros(3), np.zeros(3), 0.0), np.zeros((1, 1, 3)), limits)

    def plan(self, start: Setpoint, path_m: Array, airspace: Airspace, now_s: float) -> tuple[Trajectory, bool]:
        """`path_m` holds offsets from the start. Also returns whether it brakes because nothing is clear."""
        detours_m = _detours_m(path_m, start.position_m[2], airspace)
        motions = follow(start, np.concatenate([detours_m, np.zeros_like(detours_m[:1])]), self._limits)
        headings_rad = math.atan2(path_m[-1, 1], path_m[-1, 0]) + np.tile(_TURNS_RAD, 2)
        best = self._choose(motions, headings_rad, airspace)
        if best is None:
            return motions.trajectory(-1, now_s, start.yaw_rad), True
        has_heading = math.hypot(*path_m[-1, :2]) > _SHORTEST_WITH_HEADING_M
        if has_heading and not airspace.sight.covers(headings_rad[best]):
            # No camera looks that way, so the vehicle stops and turns to look first.
            return motions.trajectory(-1, now_s, start.yaw_rad, headings_rad[best]), False
        free_m = _measure_free_length_m(motions.positions_m[:, best], airspace.occupancy)
        if free_m >= (length_m := float(np.linalg.norm(detours_m[best, -1]))):
            return motions.trajectory(best, now_s, start.yaw_rad), False
        # A shorter path is a slower one. The nose turns to it, since only `front` can resolve a hole in depth.
        shortened = follow(start, free_m / length_m * detours_m[best : best + 1], self._limits)
        facing_rad = headings_rad[best] if has_heading else None
        if self._get_clearance_m(shortened, 0, airspace) < self._get_clearance_m(motions, best, airspace):
            # The vehicle is too fast to stop, and the full path turns away from an obstacle.
            return motions.trajectory(best, now_s, start.yaw_rad, facing_rad), False
        return shortened.trajectory(0, now_s, start.yaw_rad, facing_rad), free_m < _CELL_ROUNDING_M

    def _get_clearance_m(self, motions: Motions, index: int, airspace: Airspace) -> float:
        return float(airspace.obstacles.clearance_m(motions.positions_m[:, index], self._least_clearance_m).min())

    def _choose(self, motions: Motions, headings_rad: Array, airspace: Airspace) -> int | None:
        obstacles = airspace.obstacles
        clearances_m = obstacles.clearance_m(motions.positions_m[:, 0], self._clearance_m)
        if clearances_m.min() >= self._clearance_m:
            self._detour_rad = None
            return 0

        # A vehicle that is too near already may move, but no nearer.
        least_m = min(self._least_clearance_m, clearances_m[0] - _DEPTH_NOISE_M)
        clearances_m = obstacles.clearance_m(motions.positions_m[1:, :-1], self._clearance_m)
        crowding = 1 - clearances_m / self._clearance_m
        costs = np.abs(np.tile(_TURNS_RAD, 2)) + np.repeat([0, _CLIMB_COST_RAD], len(_TURNS_RAD))
        costs += _CROWDING_COST_RAD * (crowding.max(axis=0) + crowding.mean(axis=0))
        if self._detour_rad is not None:
            costs += _COMMITMENT * np.arccos(np.cos(headings_rad - self._detour_rad))
        costs[clearances_m.min(axis=0) < least_m] = np.inf
        if airspace.is_inside_fence:
            # Whether the requested path may leave the fence is for offboard to decide.
            costs[1:][~airspace.is_inside_fence(motions.positions_m[-1, 1:-1])] = np.inf
        if np.isinf(costs).all():
            return None
        best = int(costs.argmin())
        self._detour_rad = headings_rad[best]
        return best


def _measure_free_length_m(positions_m: Array, occupancy: OccupancyMap | None) -> float:
    """Returns how far from the first of `positions_m` a path along them may end, or infinity if all are free."""
    if occupancy is None:
        return math.inf
    distances_m = np.linalg.norm(positions_m - positions_m[0], axis=1)
    is_blocked = (occupancy.get_states(positions_m) != CellState.FREE) & (distances_m > _BODY_RADIUS_M)
    return max(distances_m[is_blocked.argmax() - 1] - _BODY_RADIUS_M, 0.0) if is_blocked.any() else math.inf


def _detours_m(path_m: Array, height_m: float, airspace: Airspace) -> Array:
    """The path at each turn, and then the same as the steepest climb."""
    sight, slope = airspace.sight, math.tan(airspace.sight.steepest_rad)
    steepest_m = slope * np.hypot(path_m[:, 0], path_m[:, 1])
    asked_m = np.column_stack(
        [path_m[:, :2], np.clip(path_m[:, 2], -np.inf if sight.looks_down else -steepest_m, steepest_m)]
    )
    paths_m = np.stack([asked_m, np.column_stack([path_m[:, :2], steepest_m]) / math.hypot(1, slope)])
    # Flattened as a whole, a path nears the ceiling or the floor ever more slowly, as the fence demands.
    rises_m = paths_m[..., 2]
    rooms_m = np.where(rises_m > 0, airspace.highest_m - height_m, height_m - airspace.lowest_m).clip(0)
    rises_m *= (rooms_m / np.maximum(np.abs(rises_m), 1e-9)).min(axis=1, keepdims=True).clip(max=1)
    return np.asarray((paths_m[:, None] @ _TURN_MATRICES.transpose(0, 2, 1)).reshape(-1, *path_m.shape))
