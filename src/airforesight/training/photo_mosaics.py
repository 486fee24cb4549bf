"""Builds augmented OWL-ViT inputs from labelled photographs, as mosaics of crops at random scales."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from airforesight.common.yolo import LabeledImage
from airforesight.geometry.frames import Array
from airforesight.perception.boxes import compute_areas, compute_centers, compute_lengths
from airforesight.perception.encoders import OWL_PX

_OBJECT_SIZE_RANGE_PX = (20.0, 130.0)
_MAX_MAGNIFICATION, _MAX_STRETCH = 4.0, 1.8
_MIN_VISIBLE_FRACTION = 0.6


class Cell(NamedTuple):
    noun: str
    """The one class that is labelled in this cell. Objects of other classes may be present."""
    rgb: Array
    origin_px: Array
    """The cell's top left corner in the mosaic."""
    boxes: Array
    """In the cell's pixels."""
    is_truncated: Array


def build_mosaic(photos_by_noun: Mapping[str, Sequence[LabeledImage]], seed: int) -> tuple[Array, list[Cell]]:
    """Returns an `OWL_PX` square image and its cells. The same arguments give the same mosaic."""
    rng = np.random.default_rng(seed)
    grid_size = int(rng.choice([1, 2, 3], p=[0.15, 0.55, 0.3]))
    cell_px, nouns = OWL_PX // grid_size, sorted(photos_by_noun)
    # People are the smaller and the more varied class, and a photograph shows fewer of them.
    weights = np.array([2.0 if noun == "person" else 1.0 for noun in nouns])
    mosaic, cells = np.zeros((OWL_PX, OWL_PX, 3), np.uint8), []
    for row, column in np.ndindex(grid_size, grid_size):
        noun = nouns[rng.choice(len(nouns), p=weights / weights.sum())]
        photo = photos_by_noun[noun][int(rng.integers(len(photos_by_noun[noun])))]
        rgb, boxes, is_truncated = _sample_crop(photo, cell_px, rng)
        mosaic[row * cell_px : (row + 1) * cell_px, column * cell_px : (column + 1) * cell_px] = rgb
        cells.append(Cell(noun, rgb, cell_px * np.array([column, row]), boxes, is_truncated))
    return mosaic, cells


def _sample_crop(photo: LabeledImage, side_px: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    rgb = np.asarray(cv2.imread(str(photo.path)))[..., ::-1]
    size_px = np.array(rgb.shape[1::-1])
    boxes = photo.boxes_xyxy * np.tile(size_px, 2)
    # Data sets squeeze wide frames into squares, so the augmentation undoes a random part of that.
    stretch = np.array([rng.uniform(1, _MAX_STRETCH) if rng.random() < 0.6 else 1.0, 1.0])
    center_px, scale = rng.uniform(0, size_px), rng.uniform(1, 2.5)
    if len(boxes):
        anchor = boxes[rng.integers(len(boxes))]
        scale = np.exp(rng.uniform(*np.log(_OBJECT_SIZE_RANGE_PX))) / max(float(compute_lengths(anchor)), 1.0)
        if rng.random() < 0.85:
            center_px = compute_centers(anchor) + rng.uniform(-0.4, 0.4, 2) * side_px / (scale * stretch)
    scales = stretch * np.clip(scale, side_px / size_px.min(), max(_MAX_MAGNIFICATION, side_px / size_px.min()))
    window_px = np.minimum(np.round(side_px / scales).astype(int), size_px)
    left, top = np.clip(center_px - window_px / 2, 0, size_px - window_px).astype(int)
    interpolation = cv2.INTER_AREA if scales.max() < 1 else int(rng.choice([cv2.INTER_CUBIC, cv2.INTER_LINEAR]))
    window = rgb[top : top + window_px[1], left : left + window_px[0]]
    crop = cv2.resize(window, (side_px, side_px), interpolation=interpolation)
    boxes = (boxes - (left, top, left, top)) * np.tile(side_px / window_px, 2)
    if rng.random() < 0.5:
        crop, boxes = crop[:, ::-1], boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (side_px, 0, side_px, 0)
    for _ in range(rng.choice(4, p=[0.55, 0.15, 0.15, 0.15])):
        crop, boxes = np.rot90(crop), boxes[:, [1, 2, 3, 0]] * (1, -1, 1, -1) + (0, side_px, 0, side_px)
    clipped = boxes.clip(0, side_px)
    visible_fractions = compute_areas(clipped) / np.maximum(compute_areas(boxes), 1e-9)
    is_visible = visible_fractions > 0
    return _jitter_color(crop, rng), clipped[is_visible], visible_fractions[is_visible] < _MIN_VISIBLE_FRACTION


def _jitter_color(rgb: Array, rng: np.random.Generator) -> Array:
    values: Array = rgb.astype(np.float32)
    gray = values.mean(axis=2, keepdims=True)
    values = gray + rng.uniform(0.6, 1.2) * (values - gray)
    values = values * rng.uniform(0.7, 1.15) * rng.uniform(0.95, 1.05, 3) + rng.uniform(-10, 20)
    return np.asarray(values.clip(0, 255).astype(np.uint8))
