"""Depth images to points, and points to top-down maps.

A map is level and centred on the vehicle. Row 0 is furthest ahead, and column 0 is furthest to the left.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Array, Pose

MAP_CLASSES = ("unknown", "ground", "road", "water", "building", "tree", "object", "target")
UNKNOWN, GROUND, OBJECT, TARGET = (MAP_CLASSES.index(name) for name in ("unknown", "ground", "object", "target"))

_TRAJECTORY_WIDTH_CELLS = 2


def unproject(depth_m: Array, camera: Pinhole, pose: Pose) -> tuple[Array, Array]:
    """The points of a planar depth image in the pose's parent frame, and which pixels had one."""
    valid = np.isfinite(depth_m) & (depth_m > 0)
    return pose.to_parent(camera.rays[valid] * depth_m[valid][:, None]), valid


class Labelled(NamedTuple):
    """One camera's view, with a label and a planar depth for each pixel."""

    labels: Array
    depth_m: Array
    camera: Pinhole
    pose: Pose


@dataclass(frozen=True)
class Grid:
    cells: int
    cell_m: float

    def locate(self, points_m: Array) -> Array:
        """(row, column) of points in the levelled body frame. They may be off the map."""
        return np.asarray(np.floor(self.cells / 2 - points_m[..., :2] / self.cell_m), int)

    def centres_m(self) -> Array:
        """(cells, cells, 2): forward and left."""
        axis_m = ((self.cells - 1) / 2 - np.arange(self.cells)) * self.cell_m
        return np.stack(np.meshgrid(axis_m, axis_m, indexing="ij"), axis=-1)

    def highest(self, points_m: Array, values: Array, unseen: float) -> Array:
        """The value of the highest point in each cell."""
        rows, columns = self.locate(points_m).T
        inside = (rows >= 0) & (rows < self.cells) & (columns >= 0) & (columns < self.cells)
        cell, height_m = (rows * self.cells + columns)[inside], points_m[inside, 2]
        top_m, result = np.full(self.cells**2, -np.inf), np.full(self.cells**2, unseen, values.dtype)
        np.maximum.at(top_m, cell, height_m)
        highest = height_m == top_m[cell]
        result[cell[highest]] = values[inside][highest]
        return result.reshape(self.cells, self.cells)

    def draw(self, views: Iterable[Labelled], centre: Pose, unseen: float) -> Array:
        """The labels of several views from above, on the map around `centre`."""
        level, points_m, labels = centre.levelled(), [], []
        for view in views:
            seen_m, valid = unproject(view.depth_m, view.camera, level.inverse() @ view.pose)
            points_m.append(seen_m)
            labels.append(view.labels[valid])
        return self.highest(np.concatenate(points_m), np.concatenate(labels), unseen)

    def trace(self, path_m: Array) -> Array:
        """The cells under a path that starts at the vehicle, about three wide."""
        mask = np.zeros((self.cells, self.cells), np.uint8)
        corners = self.locate(np.vstack([np.zeros(3), path_m]))[:, ::-1]
        cv2.polylines(mask, [np.ascontiguousarray(corners, np.int32)], False, (1,), _TRAJECTORY_WIDTH_CELLS)
        return mask.astype(bool)


def shift_grid(grid: Array, offset: Array, fill: float) -> Array:
    """Returns `grid` with its origin moved by `offset` cells. The cells that enter it hold `fill`."""
    if not offset.any():
        return grid
    shifted = np.full_like(grid, fill)
    if (np.abs(offset) < grid.shape).all():
        source, target = (
            tuple(slice(max(step, 0), size + min(step, 0)) for step, size in zip(steps, grid.shape, strict=True))
            for steps in (offset, -offset)
        )
        shifted[target] = grid[source]
    return shifted
