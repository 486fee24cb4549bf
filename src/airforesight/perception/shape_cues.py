"""Proposes the objects that stand out of the ground in a nadir depth image, whatever they are.

The detector gives a rare noun, such as "gazebo", a score that is no higher than the clutter's.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from airforesight.geometry.frames import Array
from airforesight.perception.object_sizes import get_expected_size_m, get_size_range_m
from airforesight.perception.proposals import Proposal
from airforesight.perception.rgbd_frame import RgbdFrame
from airforesight.perception.track_state import Measurement

_MIN_HEIGHT_M, _MIN_HEIGHT_RATIO, _MIN_SIZE_RATIO = 0.35, 0.2, 0.5
"""The ratios are to the noun's typical size."""
_MIN_PIXEL_COUNT, _MIN_DEPTH_FRACTION = 6, 0.8


def find_shape_cues(frames: Sequence[RgbdFrame], queries: Sequence[str], time_s: float) -> Iterator[Proposal]:
    """Yields, for each query, the raised regions whose size fits its noun. Only a verification can promote them."""
    for frame in frames:
        if not (queries and frame.is_nadir and frame.has_depth.mean() >= _MIN_DEPTH_FRACTION):
            continue
        depth = frame.depth
        points_m = depth.pose.to_parent(depth.camera.rays * depth.depth_m[..., None])
        px_per_m = depth.camera.fx / float(np.median(depth.depth_m))
        for query in queries:
            expected_m, max_size_m = get_expected_size_m(query), get_size_range_m(query)[1]
            min_height_m = max(_MIN_HEIGHT_M, _MIN_HEIGHT_RATIO * expected_m)
            for mask in _find_raised_regions(points_m[..., 2], round(max_size_m * px_per_m), min_height_m):
                pixels = frame.project(points_m[mask])
                box_px = np.concatenate([pixels.min(axis=0), pixels.max(axis=0)])
                position_m, _, has_depth = frame.locate_pixels(pixels)
                size_m = frame.compute_box_size_m(box_px, position_m)
                if has_depth and _MIN_SIZE_RATIO * expected_m <= size_m <= max_size_m:
                    measurement = Measurement(query, position_m, size_m, frame.viewpoint_m, time_s, prior=0.0)
                    yield Proposal(measurement, frame, box_px, is_detection=False)


def _find_raised_regions(heights_m: Array, max_width_px: int, min_height_m: float) -> Iterator[Array]:
    """Yields the mask of each region of the top-hat transform that does not touch the image's border."""
    kernel = np.ones((min(max_width_px, len(heights_m)) | 1,) * 2, np.uint8)
    is_raised = cv2.morphologyEx(heights_m.astype(np.float32), cv2.MORPH_TOPHAT, kernel) > min_height_m
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(is_raised.astype(np.uint8), connectivity=4)
    for label, (left, top, width, height, pixel_count) in enumerate(statistics.tolist()):
        is_whole = min(left, top) > 0 and left + width < labels.shape[1] and top + height < labels.shape[0]
        if label and is_whole and pixel_count >= _MIN_PIXEL_COUNT:
            yield labels == label
