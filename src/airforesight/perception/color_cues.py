"""Finds blobs of a named color that could be an object on the ground.

A few pixels suffice, so a blob is a cue at ranges where the detector sees nothing. It is never evidence of a match.
"""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from airforesight.geometry.frames import Array
from airforesight.geometry.maps import unproject
from airforesight.perception.rgbd_frame import RgbdFrame

# In OpenCV's HSV, where hue runs to 180. Paint is more saturated than grass, leaves, water and bark.
_HSV_RANGES = {
    "red": [((0, 120, 50), (6, 255, 255)), ((163, 120, 50), (180, 255, 255))],
    "orange": [((9, 140, 80), (20, 255, 255))],
    "yellow": [((21, 135, 90), (35, 255, 255))],
    "green": [((58, 150, 50), (88, 255, 255))],
    "blue": [((106, 140, 50), (128, 255, 255))],
    "purple": [((129, 90, 45), (152, 255, 255))],
    "pink": [((153, 50, 120), (175, 200, 255))],
    "white": [((0, 0, 150), (180, 45, 255))],
    "black": [((0, 0, 0), (180, 100, 70))],
}
ACHROMATIC_COLORS = ("black", "white")
"""These are so common that a blob of one is no cue until it has been verified."""

_MAX_BLACK_VALUE, _HAZE_VALUE_PER_M = 33.0, 0.35
_MIN_WHITE_CONTRAST, _SURROUND_STRIDE, _SURROUND_PX, _RING_PX = 1.12, 8, 15, 16
_MIN_PIXEL_COUNT, _MERGE_PX, _SAMPLE_COUNT = 3, 7, 64
_MAX_BLOB_COUNT = 40
"""Per frame. Sunlit grass can give thousands, so only the largest are located."""
_MAX_LENGTH_M, _MIN_WIDTH_M, _LINE_ASPECT_RATIO = 22.0, 0.5, 7.0
_MAX_HEIGHT_M, _GROUND_WINDOW_PX, _WALL_DISTANCE_M = 4.5, 41, 0.7
_MIN_RELIEF_M, _RELIEF_WINDOW_PX, _RAISED_M = 0.25, 25, 1.0


class ColorBlob(NamedTuple):
    box_xyxy_px: Array
    position_m: Array
    size_m: float
    has_depth: bool
    raised_points_m: Array
    """Samples of its surface where that stands above the ground."""


class ColorBlobFinder:
    """Searches the part of one frame that is below the camera and within `max_range_m`."""

    def __init__(self, frame: RgbdFrame, max_range_m: float) -> None:
        self._frame, self._max_range_m = frame, max_range_m
        depth = frame.depth
        self._depth_m = np.minimum(depth.depth_m, np.float32(2 * max_range_m))
        heights_m = (depth.camera.rays @ depth.pose.rotation[2].astype(np.float32)) * self._depth_m
        # Heights count from the lowest point nearby, so that a hillside is ground.
        self._clearance_m = heights_m - cv2.erode(heights_m, _build_kernel(_GROUND_WINDOW_PX))
        self._is_elevated = self._clearance_m > _MAX_HEIGHT_M
        self._relief_m = cv2.morphologyEx(heights_m, cv2.MORPH_TOPHAT, _build_kernel(_RELIEF_WINDOW_PX))
        rows = np.flatnonzero(((self._depth_m < max_range_m) & (heights_m < 0) & ~self._is_elevated).any(axis=1))
        self._top_px = int(rows[0] * len(frame.rgb) / len(heights_m)) if len(rows) else len(frame.rgb) - 1
        self._hsv = cv2.cvtColor(frame.rgb[self._top_px :], cv2.COLOR_RGB2HSV)

    def find_blobs(self, color: str) -> list[ColorBlob]:
        mask, blobs = self._compute_mask(color), []
        merged = cv2.dilate(mask, _build_kernel(_MERGE_PX))
        contours = cv2.findContours(merged, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        for contour in sorted(contours, key=cv2.contourArea, reverse=True)[:_MAX_BLOB_COUNT]:
            left, top, width, height = cv2.boundingRect(contour)
            region = np.zeros((height, width), np.uint8)
            cv2.drawContours(region, [contour], 0, (255,), -1, offset=(-left, -top))
            region &= mask[top : top + height, left : left + width]
            blobs += self._extract_blobs(region, (left, top + self._top_px))
        if color == "white":
            blobs = [blob for blob in blobs if self._is_brighter_than_surround(blob, mask)]
        # A window or a trunk has an elevated surface straight above it.
        return [blob for blob in blobs if self._elevated_points.query(blob.position_m[:2])[0] > _WALL_DISTANCE_M]

    def _compute_mask(self, color: str) -> Array:
        masks = [cv2.inRange(self._hsv, np.array(low), np.array(high)) for low, high in _HSV_RANGES[color]]
        mask, value = np.bitwise_or.reduce(masks), self._hsv[..., 2]
        if color == "black":
            max_values = (_MAX_BLACK_VALUE + _HAZE_VALUE_PER_M * self._depth_m).clip(0, 255).astype(np.uint8)
            mask[value > self._upsample(max_values)] = 0
        if color == "white":
            coarse = np.ascontiguousarray(value[::_SURROUND_STRIDE, ::_SURROUND_STRIDE])
            min_values = cv2.convertScaleAbs(cv2.medianBlur(coarse, _SURROUND_PX), alpha=_MIN_WHITE_CONTRAST)
            mask[value < cv2.resize(min_values, value.shape[::-1])] = 0
        if color in ACHROMATIC_COLORS:
            # Asphalt and paving have these colors too, but depth shows that they are flat.
            is_raised = (self._relief_m > _MIN_RELIEF_M) | ~self._frame.has_depth
            mask &= self._upsample(cv2.dilate(255 * is_raised.astype(np.uint8), _build_kernel(3)))
        return np.asarray(mask)

    def _is_brighter_than_surround(self, blob: ColorBlob, mask: Array) -> bool:
        """The edge of a pale pavement is not."""
        ring_px = blob.box_xyxy_px + np.repeat([-_RING_PX, _RING_PX], 2) - np.tile([0, self._top_px], 2)
        left, top, right, bottom = ring_px.astype(int).clip(0)
        values, is_blob = self._hsv[top:bottom, left:right, 2], mask[top:bottom, left:right] > 0
        return bool(np.percentile(values[is_blob], 90) > _MIN_WHITE_CONTRAST * np.percentile(values * ~is_blob, 85))

    def _upsample(self, coarse: Array) -> Array:
        return cv2.resize(coarse, self._frame.rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST)[self._top_px :]

    def _extract_blobs(self, mask: Array, corner_px: tuple[int, int], *, may_split: bool = True) -> list[ColorBlob]:
        frame, pixels = self._frame, cv2.findNonZero(mask)
        if pixels is None or len(pixels) < _MIN_PIXEL_COUNT:
            return []
        width_px, length_px = sorted(cv2.minAreaRect(pixels)[1])
        pixels = pixels.reshape(-1, 2) + corner_px
        samples = pixels[:: len(pixels) // _SAMPLE_COUNT + 1]
        depth_shape = np.array(self._depth_m.shape)
        indices = tuple((samples[:, ::-1] * depth_shape // frame.rgb.shape[:2]).clip(0, depth_shape - 1).T)
        if self._is_elevated[indices].mean() > 0.25 or self._depth_m[indices].min() > self._max_range_m:
            return []
        position_m, extent_m, has_depth = frame.locate_pixels(samples[self._depth_m[indices] < 2 * self._max_range_m])
        box_px = np.concatenate([pixels.min(axis=0) - 0.5, pixels.max(axis=0) + 0.5])
        size_m = frame.compute_box_size_m(box_px, position_m)
        if size_m <= _MAX_LENGTH_M and length_px < _LINE_ASPECT_RATIO * (width_px + 1):
            raised_m = frame.unproject(samples[self._clearance_m[indices] > _RAISED_M])
            return [ColorBlob(box_px, position_m, size_m, has_depth, raised_m)] if extent_m < _MAX_LENGTH_M else []
        if not may_split:
            return []
        # It is a painted line or the like, and an object may touch one.
        min_width_px = max(round(_MIN_WIDTH_M * float(frame.compute_px_per_m(position_m))), 3)
        opened = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _build_kernel(min_width_px), borderValue=(0,))
        label_count, labels = cv2.connectedComponents(opened)
        parts = ((labels == label).astype(np.uint8) for label in range(1, min(label_count, _MAX_BLOB_COUNT)))
        return [blob for part in parts for blob in self._extract_blobs(part, corner_px, may_split=False)]

    @cached_property
    def _elevated_points(self) -> KDTree:
        depth = self._frame.depth
        is_relevant = self._is_elevated & (self._depth_m < self._max_range_m + _MAX_LENGTH_M)
        points_m, _ = unproject(np.where(is_relevant, self._depth_m, np.inf), depth.camera, depth.pose)
        return KDTree(points_m[:, :2], balanced_tree=False)


def _build_kernel(side_px: int) -> Array:
    return np.ones((side_px, side_px), np.uint8)
