"""A grid of 1 m cells around the vehicle, each free, occupied or unknown."""

from collections.abc import Iterable
from enum import IntEnum

import numpy as np
from numba import njit

from airforesight.geometry.frames import Array
from airforesight.geometry.maps import shift_grid
from airforesight.perception.depth import DepthView

_SHAPE = np.array([38, 38, 34])
_FREE_LIFETIME_S = 10.0
_CELL_RADIUS_M = 0.87
"""A cell counts as in view if any part of it can be."""


class CellState(IntEnum):
    UNKNOWN = 0
    FREE = 1
    OCCUPIED = 2


class OccupancyMap:
    def __init__(self) -> None:
        self._origin_m = np.zeros(3, int)
        """The lowest corner of cell (0, 0, 0)."""
        self._seen_free_s = np.full(_SHAPE, -np.inf)
        self._is_occupied = np.zeros(_SHAPE, bool)
        self._now_s = 0.0
        # The first call compiles, or loads what was compiled, and must not come in flight.
        _mark_free(np.zeros((0, 0, 0)), np.zeros((1, 1), np.float32), np.ones(4), np.zeros(3), np.eye(3), 0.0)

    def update(self, position_m: Array, free_views: Iterable[DepthView], obstacles_m: Array, now_s: float) -> None:
        """Centers the grid on `position_m`, and replaces its occupied cells with those that hold `obstacles_m`.

        Args:
            free_views: Each pixel is the planar depth up to which its ray is free.
        """
        origin_m = np.floor(position_m).astype(int) - _SHAPE // 2
        self._seen_free_s = shift_grid(self._seen_free_s, origin_m - self._origin_m, -np.inf)
        self._origin_m, self._now_s = origin_m, now_s
        for view in free_views:
            camera, rotation = view.camera, np.ascontiguousarray(view.pose.rotation, float)
            lens, corner_m = np.array([camera.fx, camera.fy, camera.cx, camera.cy]), origin_m - view.pose.position_m
            _mark_free(
                self._seen_free_s, np.ascontiguousarray(view.depth_m, np.float32), lens, corner_m, rotation, now_s
            )
        self._is_occupied[:] = False
        self._is_occupied[self._locate(obstacles_m)[1]] = True

    def get_states(self, points_m: Array) -> Array:
        """Returns the `CellState` at each of the (n, 3) points."""
        is_inside, cells = self._locate(points_m)
        is_free = self._now_s - self._seen_free_s[cells] < _FREE_LIFETIME_S
        states = np.full(len(points_m), CellState.UNKNOWN)
        states[is_inside] = np.select([self._is_occupied[cells], is_free], [CellState.OCCUPIED, CellState.FREE])
        return states

    def _locate(self, points_m: Array) -> tuple[Array, tuple[Array, ...]]:
        indices = np.floor(points_m - self._origin_m).astype(int)
        is_inside = ((indices >= 0) & (indices < _SHAPE)).all(axis=1)
        return is_inside, tuple(indices[is_inside].T)


@njit(cache=True, fastmath={"contract", "reassoc", "arcp"})
def _mark_free(seen_free_s: Array, free_m: Array, lens: Array, corner_m: Array, axes: Array, now_s: float) -> None:
    """`corner_m` is the grid's origin from the camera, and the columns of `axes` are forward, left and up."""
    fx, fy, cx, cy = lens
    row_count, column_count = free_m.shape
    for i in range(seen_free_s.shape[0]):
        for j in range(seen_free_s.shape[1]):
            for k in range(seen_free_s.shape[2]):
                x, y, z = corner_m[0] + i + 0.5, corner_m[1] + j + 0.5, corner_m[2] + k + 0.5
                depth_m = x * axes[0, 0] + y * axes[1, 0] + z * axes[2, 0]
                if depth_m < 0.1:
                    continue
                column = cx - fx * (x * axes[0, 1] + y * axes[1, 1] + z * axes[2, 1]) / depth_m
                nearest_column = min(max(column, 0.0), column_count - 1.0)
                if abs(column - nearest_column) * depth_m > _CELL_RADIUS_M * fx:
                    continue
                row = cy - fy * (x * axes[0, 2] + y * axes[1, 2] + z * axes[2, 2]) / depth_m
                nearest_row = min(max(row, 0.0), row_count - 1.0)
                if abs(row - nearest_row) * depth_m > _CELL_RADIUS_M * fy:
                    continue
                if depth_m < free_m[int(nearest_row + 0.5), int(nearest_column + 0.5)]:
                    seen_free_s[i, j, k] = now_s
