"""Geometry of axis-aligned image boxes. A box is a row of left, top, right and bottom in pixels."""

import math

import cv2
import numpy as np

from airforesight.geometry.frames import Array

_CROP_SCALE, _CROP_MARGIN_PX, _MIN_CROP_PX = 1.6, 8.0, 32.0


def center_size_to_xyxy(boxes: Array) -> Array:
    return np.concatenate([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], axis=-1)


def compute_centers(boxes: Array) -> Array:
    return np.asarray((boxes[..., :2] + boxes[..., 2:]) / 2)


def compute_lengths(boxes: Array) -> Array:
    """Returns each box's longer side."""
    return np.asarray((boxes[..., 2:] - boxes[..., :2]).max(axis=-1))


def compute_areas(boxes: Array) -> Array:
    return np.asarray((boxes[..., 2:] - boxes[..., :2]).clip(0).prod(axis=-1))


def compute_intersections(first: Array, second: Array) -> Array:
    """Returns the common area of each pair, with a row for each box of `first`."""
    width = np.minimum(first[:, None, 2], second[:, 2]) - np.maximum(first[:, None, 0], second[:, 0])
    height = np.minimum(first[:, None, 3], second[:, 3]) - np.maximum(first[:, None, 1], second[:, 1])
    return np.asarray(width.clip(0) * height.clip(0))


def compute_ious(first: Array, second: Array) -> Array:
    """Returns the intersection over union of each pair, with a row for each box of `first`."""
    intersections = compute_intersections(first, second)
    unions = compute_areas(first)[:, None] + compute_areas(second) - intersections
    return np.asarray(intersections / np.maximum(unions, 1e-9))


def compute_center_containment(boxes: Array, containers: Array) -> Array:
    """Returns whether each box's center lies in each container, with a row for each of `boxes`."""
    centers = compute_centers(boxes)[:, None]
    return np.asarray(((centers >= containers[:, :2]) & (centers <= containers[:, 2:])).all(axis=-1))


def resize_image(rgb: Array, width_px: int, height_px: int) -> Array:
    is_reduction = width_px * height_px < rgb.shape[0] * rgb.shape[1]
    return cv2.resize(rgb, (width_px, height_px), interpolation=cv2.INTER_AREA if is_reduction else cv2.INTER_CUBIC)


def crop_around_box(rgb: Array, box: Array, output_px: int, roll_rad: float = 0.0) -> Array:
    """Returns a square crop with context around `box`, rotated counterclockwise by `roll_rad`.

    Beyond the image's border it has the crop's mean color.
    """
    side_px = max(_CROP_SCALE * min(float(compute_lengths(box)), max(rgb.shape[:2])) + _CROP_MARGIN_PX, _MIN_CROP_PX)
    center_px = compute_centers(box).clip(0, np.array(rgb.shape[1::-1]) - 1)
    if not roll_rad:
        return _extract_square(rgb, center_px, round(side_px), output_px)
    # A larger square supplies the corners of the rotated one.
    margin_px = math.ceil(output_px * (math.sqrt(2) - 1) / 2) + 1
    padded_px = output_px + 2 * margin_px
    padded = _extract_square(rgb, center_px, round(side_px * padded_px / output_px), padded_px)
    transform = cv2.getRotationMatrix2D(((padded_px - 1) / 2,) * 2, math.degrees(roll_rad), 1.0)
    transform[:, 2] -= margin_px
    return cv2.warpAffine(padded, transform, (output_px, output_px), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)


def _extract_square(rgb: Array, center_px: Array, side_px: int, output_px: int) -> Array:
    left, top = np.round(center_px - side_px / 2).astype(int)
    visible = rgb[max(top, 0) : top + side_px, max(left, 0) : left + side_px]
    crop = np.full((side_px, side_px, 3), visible.mean(axis=(0, 1)), np.uint8)
    crop[max(-top, 0) :, max(-left, 0) :][: visible.shape[0], : visible.shape[1]] = visible
    return resize_image(crop, output_px, output_px)
