"""Cuts square tiles of one ground size out of labelled photographs: with no labelled object, or with exactly one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from airforesight.common.yolo import LabeledImage
from airforesight.engine.images import read_image
from airforesight.geometry.frames import Array

MIN_TARGET_PX = 16
_MIN_TILE_M, _TILE_OBJECT_LENGTHS = 8.0, 2.0
_MIN_TEXEL_M, _TEXELS_PER_OBJECT = 0.05, 80
_LABEL_MARGIN_LENGTHS = 0.1
"""Labels are tight, so this much around each box counts as the object too."""
_BORDER_PX = 2
_LETTERBOX_LEVEL, _LETTERBOX_FRACTION, _LETTERBOX_RINGING_PX = 12, 0.97, 4
_EMPTY_WINDOW_STEPS, _TARGET_WINDOW_STEPS = 40, 9


@dataclass(frozen=True)
class TileFormat:
    """What all tiles of one world share."""

    object_size_m: float

    @property
    def texel_m(self) -> float:
        return max(_MIN_TEXEL_M, self.object_size_m / _TEXELS_PER_OBJECT)

    @property
    def side_px(self) -> int:
        return round(max(_MIN_TILE_M, _TILE_OBJECT_LENGTHS * self.object_size_m) / self.texel_m)


class PhotoLayout:
    """Where tiles can be cut from one photograph. A window is the (column, row) of a tile's top left pixel."""

    def __init__(self, labels: LabeledImage, class_id: int, bgr: Array, tile_format: TileFormat) -> None:
        self.boxes_px = labels.boxes_xyxy * np.tile(bgr.shape[1::-1], 2)
        self._lengths_px = (self.boxes_px[:, 2:] - self.boxes_px[:, :2]).max(axis=1)
        object_px = max(float(np.median(self._lengths_px[labels.class_ids == class_id])), 1.0)
        tile_m = tile_format.side_px * tile_format.texel_m
        self.side_px = round(tile_m * object_px / tile_format.object_size_m)
        self._content_px = _find_content_px(bgr)
        margins_px = np.maximum(_LABEL_MARGIN_LENGTHS * self._lengths_px, _BORDER_PX)
        self._padded_boxes_px = self.boxes_px + np.outer(margins_px, (-1, -1, 1, 1))

    @cached_property
    def empty_windows(self) -> Array:
        low, high = self._content_px[:2], self._content_px[2:] - self.side_px
        return self._find_windows(low, high, _EMPTY_WINDOW_STEPS, self._padded_boxes_px)

    def find_target_windows(self, index: int) -> Array:
        """Returns the windows that hold all of box `index` and no other. A cut or tiny object has none."""
        box, content = self.boxes_px[index], self._content_px
        is_whole = min(*(box[:2] - content[:2]), *(content[2:] - box[2:])) >= _BORDER_PX
        if not is_whole or self._lengths_px[index] < MIN_TARGET_PX - 1e-3:
            return np.empty((0, 2), int)
        padded = self._padded_boxes_px[index]
        low = np.maximum(np.ceil(np.minimum(padded[2:], content[2:])) - self.side_px, content[:2])
        high = np.minimum(np.floor(np.maximum(padded[:2], content[:2])), content[2:] - self.side_px)
        return self._find_windows(low, high, _TARGET_WINDOW_STEPS, np.delete(self._padded_boxes_px, index, axis=0))

    def _find_windows(self, low: Array, high: Array, step_count: int, excluded_boxes_px: Array) -> Array:
        if (low > high).any():
            return np.empty((0, 2), int)
        steps = np.linspace(low, high, step_count).round().astype(int)
        overlaps = (steps[:, None] < excluded_boxes_px[:, 2:]) & (
            steps[:, None] + self.side_px > excluded_boxes_px[:, :2]
        )
        columns, rows = np.nonzero(~(overlaps[..., 0] @ overlaps[..., 1].T))
        return np.column_stack([steps[columns, 0], steps[rows, 1]])


class TileSource:
    """A photograph's pixels, reduced to the tiles' resolution if they are finer."""

    def __init__(self, layout: PhotoLayout, bgr: Array, tile_format: TileFormat) -> None:
        self.layout, self._tile_px = layout, tile_format.side_px
        self._scale = min(self._tile_px / layout.side_px, 1.0)
        reduced = cv2.resize(bgr, None, fx=self._scale, fy=self._scale, interpolation=cv2.INTER_AREA)
        self._rgba = cv2.cvtColor(reduced, cv2.COLOR_BGR2RGBA)

    def cut_tile(self, window: Array) -> Array:
        """Returns RGB and a spare fourth channel."""
        side_px = round(self.layout.side_px * self._scale)
        column, row = (window * self._scale).astype(int)
        crop = self._rgba[row : row + side_px, column : column + side_px]
        return cv2.resize(crop, (self._tile_px, self._tile_px), interpolation=cv2.INTER_CUBIC)


def draw_targets(
    images: tuple[LabeledImage, ...], class_id: int, tile_format: TileFormat, rng: np.random.Generator
) -> Iterator[tuple[TileSource, int]]:
    """Yields each object that can be a target, in uniformly random order, as its photograph and its box's index.

    Its photograph must also have an empty window, or the target's tile would be the only one of its look.
    """
    objects = [(image, index) for image in images for index in np.flatnonzero(image.class_ids == class_id).tolist()]
    layouts: dict[LabeledImage, PhotoLayout] = {}
    sources: dict[LabeledImage, TileSource] = {}
    for object_index in rng.permutation(len(objects)):
        (image, box_index), bgr = objects[object_index], None
        if image not in layouts:
            bgr = read_image(image.path, cv2.IMREAD_COLOR)
            layouts[image] = PhotoLayout(image, class_id, bgr, tile_format)
        layout = layouts[image]
        if len(layout.find_target_windows(box_index)) and len(layout.empty_windows):
            if image not in sources:
                bgr = read_image(image.path, cv2.IMREAD_COLOR) if bgr is None else bgr
                sources[image] = TileSource(layout, bgr, tile_format)
            yield sources[image], box_index


def _find_content_px(bgr: Array) -> Array:
    """Returns the left, top, right and bottom of the image inside any black letterbox bars."""
    is_black = cv2.inRange(bgr, np.zeros(3, np.uint8), np.full(3, _LETTERBOX_LEVEL, np.uint8))
    bounds = []
    for axis in (0, 1):
        black_fractions = cv2.reduce(is_black, axis, cv2.REDUCE_AVG, dtype=cv2.CV_32F).ravel() / 255
        content = np.flatnonzero(black_fractions < _LETTERBOX_FRACTION)
        first, end = (content[0], content[-1] + 1) if len(content) else (0, 0)
        bounds.append(
            (first + _LETTERBOX_RINGING_PX * (first > 0), end - _LETTERBOX_RINGING_PX * (end < len(black_fractions)))
        )
    return np.array(bounds).T.ravel()
