"""The search's map of its area: how high each cell stands, and which have been looked at. Arrays index x, then y."""

from collections.abc import Iterable

import cv2
import numpy as np
from scipy import ndimage

from airforesight.geometry.frames import Array
from airforesight.geometry.maps import unproject
from airforesight.perception.depth import DepthView
from airforesight.planning.fence_router import FenceRouter

CELL_M, REGION_CELLS = 2.5, 4
_MARGIN_M, _REACH_M, _COLUMNS = 10.0, 80.0, 96
_LEAST_OPEN_CELLS = 2
_FENCE_CLEARANCES_M = (5.0, 2.0)
"""How far inside the fence viewpoints stay: the first of these that leaves any cell."""
_NEIGHBOURHOOD, _OWN_WEIGHT = 5, 0.3


class Atlas:
    """A region is a square of cells."""

    def __init__(self, corners_m: Array, start_m: Array, vehicle_m: Array) -> None:
        places_m = np.vstack([corners_m, vehicle_m[:2]])
        self.origin_m, self.ground_m = places_m.min(axis=0) - _MARGIN_M, float(start_m[2])
        regions = np.ceil((np.ptp(places_m, axis=0) + 2 * _MARGIN_M) / (CELL_M * REGION_CELLS)).astype(int)
        shape = tuple((regions * REGION_CELLS).tolist())
        self.centres_m = self.origin_m + (np.moveaxis(np.indices(shape), 0, -1) + 0.5) * CELL_M
        outline = self.cell_of(corners_m)[:, ::-1].astype(np.int32)
        self.inside = cv2.fillPoly(np.zeros(shape, np.uint8), [outline], (1,)).astype(bool)
        self.tops_m = np.full(shape, -np.inf)
        """Minus infinity where nothing has been seen."""
        self.open = self.inside.copy()
        """Neither looked at, nor given up."""
        self.inspected = np.zeros(shape, bool)
        """Looked at, with an answer from the reasoner."""
        self.regions_m = by_region(self.centres_m)
        self.flyable = np.ones(shape, bool)
        """The cells that are far enough inside the fence to be viewpoints."""

    def clip_to_fence(self, fence: FenceRouter) -> None:
        """Removes the cells outside `fence` from the area, and those near its sides from `flyable`."""
        self.inside &= fence.contains(self.centres_m)
        self.open &= self.inside
        masks = (fence.contains(self.centres_m, clearance_m) for clearance_m in _FENCE_CLEARANCES_M)
        self.flyable = next((mask for mask in masks if mask.any()), self.flyable)

    def clamp_to_flyable(self, point_m: Array) -> Array:
        """Returns `point_m` if its cell is flyable, or else the nearest flyable cell's center at the same height."""
        if self.flyable[self.index_of(point_m)]:
            return point_m
        centers_m = self.centres_m[self.flyable]
        return np.append(centers_m[np.linalg.norm(centers_m - point_m[:2], axis=1).argmin()], point_m[2:])

    def cell_of(self, points_m: Array) -> Array:
        """The nearest cell, for a point off the map."""
        cells = np.floor((points_m[..., :2] - self.origin_m) / CELL_M).astype(int)
        return np.asarray(cells.clip(0, np.array(self.centres_m.shape[:2]) - 1))

    def index_of(self, points_m: Array) -> tuple[Array, ...]:
        return tuple(np.moveaxis(self.cell_of(points_m), -1, 0))

    def contains(self, point_m: Array) -> bool:
        return bool(self.inside[self.index_of(point_m)])

    def on_surface(self, places_m: Array) -> Array:
        """What has not been seen is taken to be as high as the start."""
        tops_m = self.tops_m[self.index_of(places_m)]
        return np.concatenate([places_m[..., :2], np.where(tops_m > -np.inf, tops_m, self.ground_m)[..., None]], -1)

    def cells_near(self, point_m: Array, reach_m: float) -> Array:
        """The centres of those in the area, on their surfaces."""
        low, high = self.cell_of(point_m[:2] + np.array([[-reach_m], [reach_m]]))
        window = slice(low[0], high[0] + 1), slice(low[1], high[1] + 1)
        centres_m = self.centres_m[window][self.inside[window]]
        return self.on_surface(centres_m[np.linalg.norm(centres_m - point_m[:2], axis=1) <= reach_m])

    def add_depth(self, views: Iterable[DepthView]) -> None:
        for view in views:
            thin = view.thinned(_COLUMNS)
            points_m = unproject(np.where(thin.depth_m < _REACH_M, thin.depth_m, np.inf), thin.camera, thin.pose)[0]
            # What lies off the map falls into its rim, which is outside the area.
            np.maximum.at(self.tops_m, self.index_of(points_m), points_m[:, 2])

    def close_region(self, region: tuple[int, ...]) -> None:
        self.open[_cells_of(region)] = False

    def open_centre_m(self, region: tuple[int, ...]) -> Array:
        cells = _cells_of(region)
        return np.asarray(self.centres_m[cells][self.open[cells]].mean(axis=0))

    def gains(self) -> Array:
        """Each region's geometric gain, 0 to 1: its open share, weighted by that of the regions around it."""
        shares = by_region(self.open)
        shares[shares < _LEAST_OPEN_CELLS / REGION_CELLS**2] = 0
        around = ndimage.uniform_filter(shares, _NEIGHBOURHOOD, mode="constant")
        return np.asarray(np.sqrt(shares) * (_OWN_WEIGHT + (1 - _OWN_WEIGHT) * around))

    @property
    def inspected_share(self) -> float:
        return float(self.inspected[self.inside].sum() / max(self.inside.sum(), 1))


def by_region(cells: Array) -> Array:
    """The mean of each region's cells."""
    blocks = cells.reshape(len(cells) // REGION_CELLS, REGION_CELLS, -1, REGION_CELLS, *cells.shape[2:])
    return np.asarray(blocks.mean(axis=(1, 3)))


def _cells_of(region: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(slice(each * REGION_CELLS, (each + 1) * REGION_CELLS) for each in region)
