"""The obstacle points around the vehicle: those in view, and those that no depth camera can measure now."""

from collections.abc import Mapping

import numpy as np

from airforesight.geometry.frames import Array
from airforesight.perception.depth import DepthView
from airforesight.planning.sight import Sight

_LIFETIME_S = 20.0
_CELL_M = 0.5
_CELL_KEYS = np.array([1, 2**20, 2**40])


class Surroundings:
    def __init__(self, reach_m: float, columns: int) -> None:
        self._reach_m, self._columns = reach_m, columns
        self._points_m, self._seen_s = np.empty((0, 3)), np.empty(0)

    def update(self, views: Mapping[str, DepthView], now_s: float, triangulated_m: Array | None = None) -> Array:
        """Returns the points within reach. An earlier one is kept until a depth reading in its direction replaces it.

        Args:
            triangulated_m: Points that were measured without the depth cameras.
        """
        if not views:
            return np.empty((0, 3))
        binned = [view.bin_nearest(self._columns) for view in views.values()]
        measured_m = np.concatenate([view.points_m(self._reach_m, self._columns) for view in binned])
        self._forget(binned, now_s)
        new_m = [] if triangulated_m is None else [triangulated_m]
        is_all_round = Sight.of(views).is_all_round
        if not is_all_round:
            new_m.append(measured_m)
        self._points_m = np.concatenate([*new_m, self._points_m])
        self._seen_s = np.concatenate([np.full(sum(map(len, new_m)), now_s), self._seen_s])
        return np.concatenate([measured_m, self._points_m]) if is_all_round else self._points_m

    def _forget(self, views: list[DepthView], now_s: float) -> None:
        distances_m = np.linalg.norm(self._points_m - views[0].pose.position_m, axis=1)
        is_kept = (now_s - self._seen_s < _LIFETIME_S) & (distances_m < self._reach_m)
        for view in views if is_kept.any() else ():
            indices, rows, columns, _ = view.locate(self._points_m)
            is_kept[indices] &= np.isnan(view.depth_m[rows, columns])
        kept = np.flatnonzero(is_kept)
        kept = kept[np.unique((self._points_m[kept] // _CELL_M).astype(np.int64) @ _CELL_KEYS, return_index=True)[1]]
        self._points_m, self._seen_s = self._points_m[kept], self._seen_s[kept]
