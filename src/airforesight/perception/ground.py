"""Estimates the terrain under the vehicle as a plane through the lowest points around it."""

import math
from dataclasses import dataclass

import numpy as np

from airforesight.geometry.frames import Array

RADIUS_M = 70.0

_CELL_M = 3.0
_POINT_LIFETIME_S = 20.0
_MIN_CELL_COUNT = 6
_MIN_DEPRESSION_M = 1.0
"""Only points this far below the vehicle can be terrain."""
_QUANTILE = 0.3
"""Roofs and trees may cover the rest of the cells."""
_ITERATION_COUNT, _RESIDUAL_FLOOR_M = 8, 0.1
_MIN_WEIGHT_RADIUS_M, _WEIGHT_RADIUS_PER_HEIGHT = 8.0, 2.0
_GRADIENT_STIFFNESS_M = 10.0
"""Holds the gradient where the points lie along a line, and do not determine it."""
_MAX_GRADE, _MAX_DRIFT_M_S = 0.6, 0.5


@dataclass(frozen=True, eq=False)
class GroundPlane:
    origin_m: Array
    gradient: Array
    """The rise for each meter east and north."""

    def compute_height_m(self, points_m: Array) -> Array:
        """Returns the plane's z under each (x, y) or (x, y, z)."""
        return np.asarray(self.origin_m[2] + (points_m[..., :2] - self.origin_m[:2]) @ self.gradient)


class GroundEstimator:
    def __init__(self) -> None:
        self.plane: GroundPlane | None = None
        """Its origin is under the vehicle. It is None until terrain has been seen."""
        self._points_m, self._seen_s = np.empty((0, 3)), np.empty(0)
        self._updated_s = -math.inf

    def update(self, points_m: Array, position_m: Array, now_s: float) -> None:
        """`points_m` are any surface points of the newest frames."""
        self._remember(points_m[points_m[:, 2] < position_m[2] - _MIN_DEPRESSION_M], position_m, now_s)
        previous, elapsed_s, self._updated_s = self.plane, now_s - self._updated_s, now_s
        if len(self._points_m) < _MIN_CELL_COUNT:
            return
        if previous is None:
            previous = GroundPlane(np.append(position_m[:2], np.quantile(self._points_m[:, 2], _QUANTILE)), np.zeros(2))
        height_m, gradient = self._fit(previous, position_m)
        # A roof that briefly fills the view must not lift the estimate at once.
        max_change_m = _MAX_GRADE * math.dist(position_m[:2], previous.origin_m[:2]) + _MAX_DRIFT_M_S * elapsed_s
        height_m = np.clip(height_m, previous.origin_m[2] - max_change_m, previous.origin_m[2] + max_change_m)
        self.plane = GroundPlane(np.append(position_m[:2], height_m), gradient.clip(-_MAX_GRADE, _MAX_GRADE))

    def _remember(self, points_m: Array, position_m: Array, now_s: float) -> None:
        """Keeps one point for each cell: the lowest of the newest frame that saw it."""
        seen_s = np.concatenate([np.full(len(points_m), now_s), self._seen_s])
        points_m = np.vstack([points_m[points_m[:, 2].argsort()], self._points_m])
        is_near = np.hypot(*(points_m[:, :2] - position_m[:2]).T) < RADIUS_M
        indices = np.flatnonzero(is_near & (now_s - seen_s < _POINT_LIFETIME_S))
        keys = (points_m[indices, :2] // _CELL_M).astype(np.int64) @ (1, 2**32)
        indices = indices[np.unique(keys, return_index=True)[1]]
        self._points_m, self._seen_s = points_m[indices], seen_s[indices]

    def _fit(self, previous: GroundPlane, position_m: Array) -> tuple[float, Array]:
        """Quantile regression by reweighted least squares. The lower the vehicle, the more local the fit."""
        offsets_m, heights_m = self._points_m[:, :2] - position_m[:2], self._points_m[:, 2]
        design = np.column_stack([np.ones(len(offsets_m)), offsets_m])
        coefficients = prior = np.array([previous.compute_height_m(position_m), *previous.gradient])
        radius_m = max(_WEIGHT_RADIUS_PER_HEIGHT * (position_m[2] - prior[0]), _MIN_WEIGHT_RADIUS_M)
        proximity = (1 + (offsets_m**2).sum(axis=1) / radius_m**2) ** -2
        stiffness = np.diag([0, _GRADIENT_STIFFNESS_M**2, _GRADIENT_STIFFNESS_M**2])
        for _ in range(_ITERATION_COUNT):
            residuals_m = heights_m - design @ coefficients
            weights = proximity * np.where(residuals_m > 0, _QUANTILE, 1 - _QUANTILE)
            weighted = design.T * (weights / np.maximum(np.abs(residuals_m), _RESIDUAL_FLOOR_M))
            coefficients = np.linalg.solve(weighted @ design + stiffness, weighted @ heights_m + stiffness @ prior)
        return float(coefficients[0]), coefficients[1:]
