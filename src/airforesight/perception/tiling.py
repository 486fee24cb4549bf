"""Chooses the overlapping square tiles on which the detector runs."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from airforesight.geometry.frames import Array
from airforesight.perception.boxes import resize_image
from airforesight.perception.encoders import OWL_PX

MAX_TILES_PER_LEVEL = 20
_MIN_TILE_PX, _MIN_OVERLAP_FRACTION = 300, 0.13
_LEVEL_RATIO = 1.87
"""The largest at which two tiles of one level still cover a tile of the level above with `_MIN_OVERLAP_FRACTION`."""
MIN_OBJECT_INPUT_PX = 56.0
"""The size at OWL-ViT's input above which further magnification adds little recall."""
_PADDING_VALUE = 114


class Tile(NamedTuple):
    """A square of the image. The whole-frame tile extends past the shorter side, and is padded there."""

    left: int
    top: int
    side_px: int


def cover_image(width: int, height: int, side_px: int) -> list[Tile]:
    """Returns the fewest evenly spaced tiles of `side_px` that cover the image and overlap their neighbors."""

    def compute_offsets(length: int) -> list[int]:
        step_count = math.ceil(max(length - side_px, 0) / (side_px * (1 - _MIN_OVERLAP_FRACTION)))
        return [round(offset) for offset in np.linspace(0, max(length - side_px, 0), step_count + 1)]

    return [Tile(left, top, side_px) for top in compute_offsets(height) for left in compute_offsets(width)]


def plan_levels(width: int, height: int, object_sizes_px: Iterable[float] | None = None) -> list[list[Tile]]:
    """Returns the tiles of each pyramid level, starting with the whole frame.

    The pyramid ends at the level that magnifies the smallest of `object_sizes_px` enough, at `_MIN_TILE_PX`, or at
    `MAX_TILES_PER_LEVEL`. With no size, only the last two limits apply.
    """
    min_object_px = 0.0 if object_sizes_px is None else min(object_sizes_px)
    levels, side_px = [[Tile(0, 0, max(width, height))]], min(width, height)
    if side_px * 1.25 > max(width, height):
        side_px = math.ceil(max(width, height) / _LEVEL_RATIO)
    while min_object_px * OWL_PX / levels[-1][0].side_px < MIN_OBJECT_INPUT_PX:
        # A strip is cut into tiles that are longer than its shorter side.
        while len(tiles := cover_image(width, height, max(side_px, _MIN_TILE_PX))) > MAX_TILES_PER_LEVEL:
            side_px = math.ceil(side_px * 1.05)
        if tiles[0].side_px * 1.25 > levels[-1][0].side_px:
            break
        levels.append(tiles)
        side_px = math.ceil(tiles[0].side_px / _LEVEL_RATIO)
    return levels


def extract_tile(rgb: Array, tile: Tile) -> Array:
    """Returns the tile at OWL-ViT's input size."""
    window = rgb[tile.top : tile.top + tile.side_px, tile.left : tile.left + tile.side_px]
    height, width = (max(round(length * OWL_PX / tile.side_px), 1) for length in window.shape[:2])
    image = np.full((OWL_PX, OWL_PX, 3), _PADDING_VALUE, np.uint8)
    image[:height, :width] = resize_image(window, width, height)
    return image
