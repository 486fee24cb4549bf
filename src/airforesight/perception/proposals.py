"""Turns detector boxes and color blobs into position measurements."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from airforesight.geometry.frames import Array
from airforesight.language.targets import Target
from airforesight.perception.color_cues import ACHROMATIC_COLORS, ColorBlob, ColorBlobFinder
from airforesight.perception.detector import FLIGHT_PROPOSAL_THRESHOLD, Detection, Detector
from airforesight.perception.object_sizes import get_expected_size_m, get_size_range_m
from airforesight.perception.rgbd_frame import RgbdFrame
from airforesight.perception.tile_scheduler import MAX_RANGE_M, Mosaic, Tile
from airforesight.perception.track_state import Measurement

MAX_UNVERIFIED_PRIORITY = 0.45
"""Under 0.5, so that the navigator waits for a verification, while a search is drawn toward the cue."""

_MIN_EXPECTED_PX = 16.0
"""Where its noun would be smaller than this, a box is taken to be false."""
_MIN_CUE_RANGE_M, _CUE_RANGE_PER_SIZE = 85.0, 20.0
_MIN_PART_RATIO, _MERGE_DISTANCE_RATIO, _MERGED_SIZE_RATIO = 0.1, 0.7, 1.25
_MAX_OVERSIZED_RANGE_M, _PART_DISTANCE_M = 50.0, 1.5


class Proposal(NamedTuple):
    measurement: Measurement
    frame: RgbdFrame
    box_xyxy_px: Array
    is_detection: bool
    """If false, it is a color blob or a raised region."""


def propose_from_tiles(
    detector: Detector, tiles: Sequence[Tile], queries: Sequence[str], time_s: float
) -> Iterator[Proposal]:
    """Runs one detector pass. Yields the boxes whose metric size is plausible for their noun, best first."""
    mosaic = Mosaic(tiles)
    counts: Counter[str] = Counter()
    for detection in sorted(detector.propose(mosaic.rgb, queries), key=lambda item: -item.score):
        # A rare noun scores low even on its own object, so each query's best box is kept at any score.
        is_weak = detection.score < FLIGHT_PROPOSAL_THRESHOLD and counts[detection.query] > 0
        if not is_weak and (proposal := locate_detection(detection, mosaic, time_s)):
            counts[detection.query] += 1
            yield proposal


def locate_detection(detection: Detection, mosaic: Mosaic, time_s: float) -> Proposal | None:
    """Returns None if the box is outside the mosaic's tiles, or its metric size is implausible for its noun."""
    if (mapped := mosaic.map_box(detection.box_xyxy_px)) is None:
        return None
    frame, box_px = mapped
    position_m, has_depth = frame.locate_box(box_px)
    size_m = frame.compute_box_size_m(box_px, position_m)
    expected_px = get_expected_size_m(detection.query) * frame.compute_px_per_m(position_m)
    if not (_is_plausible_size(detection.query, size_m) and expected_px >= _MIN_EXPECTED_PX):
        return None
    # The score is for the noun alone, so it cannot make the navigator approach before a verification.
    prior = MAX_UNVERIFIED_PRIORITY * detection.score**0.5
    measurement = Measurement(detection.query, position_m, size_m, frame.viewpoint_m, time_s, has_depth, prior)
    return Proposal(measurement, frame, box_px, is_detection=True)


@dataclass
class ColorCues:
    proposals: list[Proposal] = field(default_factory=list)
    oversized_m: dict[str, list[Array]] = field(default_factory=lambda: defaultdict(list))
    """By query, surface points of the objects that have its color and are far too long for its noun."""

    def is_part_of_larger_object(self, query: str, position_m: Array) -> bool:
        """A crop of one wheel of an orange bus can pass for an orange forklift."""
        return any(
            np.linalg.norm(points_m[:, :2] - position_m[:2], axis=1).min() < _PART_DISTANCE_M
            for points_m in self.oversized_m[query]
        )


def find_color_cues(frames: Sequence[RgbdFrame], targets: Sequence[Target], time_s: float) -> ColorCues:
    """Finds the blobs of each target's color, for the targets that name one."""
    cues, colors = ColorCues(), {target.phrase: target.colour for target in targets if target.colour}
    max_size_m = max(map(get_expected_size_m, colors), default=0.0)
    max_range_m = min(max(_CUE_RANGE_PER_SIZE * max_size_m, _MIN_CUE_RANGE_M), MAX_RANGE_M)
    for frame in frames if colors else ():
        finder = ColorBlobFinder(frame, max_range_m)
        for query, color in colors.items():
            prior = 0.0 if color in ACHROMATIC_COLORS else MAX_UNVERIFIED_PRIORITY
            min_size_m, max_size_m = _MIN_PART_RATIO * get_expected_size_m(query), get_size_range_m(query)[1]
            for blob in _merge_blobs(frame, finder.find_blobs(color), get_expected_size_m(query)):
                position_m, viewpoint_m = blob.position_m, frame.viewpoint_m
                if min_size_m <= blob.size_m <= max_size_m:
                    measurement = Measurement(
                        query, position_m, blob.size_m, viewpoint_m, time_s, blob.has_depth, prior
                    )
                    cues.proposals.append(Proposal(measurement, frame, blob.box_xyxy_px, is_detection=False))
                # From afar, neighboring objects merge into one blob.
                elif math.dist(position_m, viewpoint_m) < _MAX_OVERSIZED_RANGE_M and _is_oversized(blob, max_size_m):
                    cues.oversized_m[query].append(blob.raised_points_m)
    return cues


def _is_oversized(blob: ColorBlob, max_size_m: float) -> bool:
    """Only the raised part counts, since the ground around a target may have its color."""
    points_m = blob.raised_points_m
    raised_size_m = float(np.linalg.norm(np.ptp(points_m[:, :2], axis=0))) if len(points_m) else 0.0
    return min(raised_size_m, blob.size_m) > max_size_m


def _merge_blobs(frame: RgbdFrame, blobs: Sequence[ColorBlob], object_size_m: float) -> list[ColorBlob]:
    """Joins the blobs that fit on one object, such as a car's roof and its hood."""
    merged: list[ColorBlob] = []
    for blob in sorted(blobs, key=lambda item: -item.size_m):
        for index, other in enumerate(merged):
            if math.dist(blob.position_m, other.position_m) > _MERGE_DISTANCE_RATIO * object_size_m:
                continue
            corners_px = np.vstack([blob.box_xyxy_px, other.box_xyxy_px]).reshape(-1, 2)
            box_px = np.concatenate([corners_px.min(axis=0), corners_px.max(axis=0)])
            position_m = np.average([blob.position_m, other.position_m], 0, [blob.size_m, other.size_m])
            if (size_m := frame.compute_box_size_m(box_px, position_m)) <= _MERGED_SIZE_RATIO * object_size_m:
                merged[index] = other._replace(box_xyxy_px=box_px, position_m=position_m, size_m=size_m)
                break
        else:
            merged.append(blob)
    return merged


def _is_plausible_size(query: str, size_m: float) -> bool:
    min_size_m, max_size_m = get_size_range_m(query)
    return min_size_m <= size_m <= max_size_m
