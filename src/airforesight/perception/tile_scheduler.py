"""Chooses the image tiles for the next detector pass: those that show the most unscanned ground at a usable scale."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from airforesight.geometry.frames import Array
from airforesight.perception.rgbd_frame import RgbdFrame

MOSAIC_PX = 768
"""The side of the detector's input. It holds one square tile, or two tiles of half its height."""
MAX_RANGE_M = 120.0

_CELL_M = 2.5
_CELL_KEY_WEIGHTS = np.array([1, 2**32])
# An object needs this many pixels in the camera image, and between these in the detector's input.
_MIN_IMAGE_PX, _INPUT_PX_RANGE = 20.0, (28.0, 400.0)
_PREFERRED_INPUT_PX = 96.0
_ZOOMS = (1, 2, 3)
# A tile is due once this fraction of its ground is new. Objects on the ground show best from above, and a second
# view makes up for a miss, so nadir tiles overlap more.
_NADIR_NEW_FRACTION, _OBLIQUE_NEW_FRACTION = 0.42, 0.55
_MIN_NEW_CELL_COUNT = 8
_BACKGROUND = 128


@dataclass(frozen=True, eq=False)
class Tile:
    frame: RgbdFrame
    window_xyxy_px: Array
    scanned_m: Array
    """One point in each ground cell that the tile shows at a usable scale."""

    @property
    def pixels(self) -> Array:
        left, top, right, bottom = self.window_xyxy_px.tolist()
        return self.frame.rgb[top:bottom, left:right]


@dataclass(frozen=True, eq=False)
class _GroundCells:
    """The cells that one frame shows, with one sample point each."""

    frame: RgbdFrame
    keys: Array
    points_m: Array
    pixels: Array
    object_px: Array


class TileScheduler:
    def __init__(self, object_size_m: float, min_px_per_m: float, is_in_area: Callable[[Array], Array]) -> None:
        """Ground counts as scanned where it has `min_px_per_m`, and an object of `object_size_m` could be detected."""
        self._object_size_m, self._is_in_area = object_size_m, is_in_area
        self._min_px_per_m = max(min_px_per_m, _MIN_IMAGE_PX / object_size_m)
        self._nadir_keys: Array = np.empty(0, np.int64)
        self._scanned_keys: Array = np.empty(0, np.int64)

    def select_tiles(self, frames: Sequence[RgbdFrame]) -> list[Tile]:
        """Returns the tiles of one pass, which then count as scanned, or none if too little ground is new."""
        if tile := self._select_best([self._find_cells(frame) for frame in frames if frame.is_nadir]):
            return [tile]
        oblique_cells = [self._find_cells(frame) for frame in frames if not frame.is_nadir]
        return [tile for _ in range(2) if (tile := self._select_best(oblique_cells))]

    def _find_cells(self, frame: RgbdFrame) -> _GroundCells:
        depth = frame.depth
        max_range_m = min(frame.camera.fx / self._min_px_per_m, MAX_RANGE_M)
        is_near = depth.depth_m < max_range_m
        points_m = depth.pose.to_parent(depth.camera.rays[is_near] * depth.depth_m[is_near][:, None])
        points_m = points_m[points_m[:, 2] < frame.viewpoint_m[2] - 1]
        keys, indices = np.unique(_compute_cell_keys(points_m), return_index=True)
        points_m = points_m[indices]
        px_per_m = frame.compute_px_per_m(points_m)
        usable = (px_per_m >= frame.camera.fx / max_range_m) & self._is_in_area(points_m)
        object_px = self._object_size_m * frame.camera.fx / depth.pose.to_body(points_m[usable])[:, 0]
        return _GroundCells(frame, keys[usable], points_m[usable], frame.project(points_m[usable]), object_px)

    def _select_best(self, frames_cells: Sequence[_GroundCells]) -> Tile | None:
        best_count, best = _MIN_NEW_CELL_COUNT - 1, None
        for cells in frames_cells:
            is_nadir = cells.frame.is_nadir
            is_new = ~np.isin(cells.keys, self._nadir_keys if is_nadir else self._scanned_keys)
            min_fraction = _NADIR_NEW_FRACTION if is_nadir else _OBLIQUE_NEW_FRACTION
            for window_px, is_useful in _generate_windows(cells, is_new):
                is_covered = _find_covered_cells(cells, window_px)
                new_count = int(np.count_nonzero(is_covered & is_useful))
                if new_count > best_count and new_count >= min_fraction * np.count_nonzero(is_covered):
                    best_count, best = new_count, (cells, window_px, is_covered)
        if best is None:
            return None
        cells, window_px, is_covered = best
        self._scanned_keys = np.union1d(self._scanned_keys, cells.keys[is_covered])
        if cells.frame.is_nadir:
            self._nadir_keys = np.union1d(self._nadir_keys, cells.keys[is_covered])
        return Tile(cells.frame, window_px, cells.points_m[is_covered])


def build_tile_around(frame: RgbdFrame, box_xyxy_px: Array) -> Tile:
    """Returns a square tile in which the box has the size that the detector works best on."""
    image_size_px = np.array(frame.rgb.shape[1::-1])
    object_px = (box_xyxy_px[2:] - box_xyxy_px[:2]).max()
    side_px = int(min(object_px * MOSAIC_PX / _PREFERRED_INPUT_PX, image_size_px.min()))
    corner_px = np.clip((box_xyxy_px[:2] + box_xyxy_px[2:] - side_px) / 2, 0, image_size_px - side_px).astype(int)
    return Tile(frame, np.concatenate([corner_px, corner_px + side_px]), np.empty((0, 3)))


class Mosaic:
    """Tiles stacked into one detector input."""

    def __init__(self, tiles: Sequence[Tile]) -> None:
        self.rgb = np.full((MOSAIC_PX, MOSAIC_PX, 3), _BACKGROUND, np.uint8)
        self._placements: list[tuple[Tile, int, int]] = []
        top_px = 0
        for tile in tiles:
            height, width = tile.pixels.shape[:2]
            height_px = min(round(MOSAIC_PX * height / width), MOSAIC_PX - top_px)
            interpolation = cv2.INTER_AREA if width > MOSAIC_PX else cv2.INTER_CUBIC
            resized = cv2.resize(tile.pixels, (MOSAIC_PX, height_px), interpolation=interpolation)
            self.rgb[top_px : top_px + height_px] = resized
            self._placements.append((tile, top_px, height_px))
            top_px += height_px

    def map_box(self, box_xyxy_px: Array) -> tuple[RgbdFrame, Array] | None:
        """Returns the frame that a box of the mosaic lies in, and the box in that frame's pixels."""
        center_row = box_xyxy_px[1::2].mean()
        for tile, top_px, height_px in self._placements:
            if top_px <= center_row < top_px + height_px:
                fractions = (box_xyxy_px.reshape(2, 2) - (0, top_px)) / (MOSAIC_PX, height_px)
                corner_px, end_px = tile.window_xyxy_px.reshape(2, 2)
                return tile.frame, (corner_px + fractions.clip(0, 1) * (end_px - corner_px)).ravel()
        return None


def _compute_cell_keys(points_m: Array) -> Array:
    return np.asarray(np.floor(points_m[:, :2] / _CELL_M).astype(np.int64) @ _CELL_KEY_WEIGHTS)


def _generate_windows(cells: _GroundCells, is_new: Array) -> Iterator[tuple[Array, Array]]:
    """Yields half-overlapping windows at each zoom, each with the new cells that no lower zoom can scan."""
    image_height, image_width = cells.frame.rgb.shape[:2]
    is_useful = is_new
    for zoom in _ZOOMS:
        if not is_useful.any():
            return
        width = image_width // zoom
        height = min(width if cells.frame.is_nadir else width // 2, image_height)
        first_row = max(int((cells.pixels[:, 1] - cells.object_px)[is_useful].min()), 0)
        lefts = np.linspace(0, image_width - width, 2 * zoom - 1).astype(int)
        tops = np.unique(np.arange(first_row, image_height, height // 2).clip(max=image_height - height))
        for left, top in product(lefts, tops):
            yield np.array([left, top, left + width, top + height]), is_useful
        is_useful = is_useful & (cells.object_px * MOSAIC_PX / width < _INPUT_PX_RANGE[0])


def _find_covered_cells(cells: _GroundCells, window_xyxy_px: Array) -> Array:
    input_px = cells.object_px * MOSAIC_PX / (window_xyxy_px[2] - window_xyxy_px[0])
    is_inside = ((cells.pixels >= window_xyxy_px[:2] - 1) & (cells.pixels <= window_xyxy_px[2:])).all(axis=1)
    return np.asarray(is_inside & (input_px >= _INPUT_PX_RANGE[0]) & (input_px <= _INPUT_PX_RANGE[1]))
