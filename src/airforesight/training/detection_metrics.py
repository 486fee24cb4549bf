"""Scores detections against labelled boxes: matching, average precision and calibration error."""

from typing import NamedTuple

import numpy as np

from airforesight.geometry.frames import Array
from airforesight.perception.boxes import compute_center_containment, compute_ious, compute_lengths

MIN_OBJECT_PX, _MAX_LENGTH_RATIO = 16, 3.0
IGNORED, FALSE_POSITIVE = -2, -1
_CALIBRATION_BIN_COUNT = 10


class GroundTruth(NamedTuple):
    boxes: Array
    """The objects to find."""
    ignored_boxes: Array
    """Objects and regions that count neither way."""

    @classmethod
    def from_boxes(cls, boxes: Array, ignored_boxes: Array | None = None) -> "GroundTruth":
        """Objects shorter than `MIN_OBJECT_PX` become ignored."""
        is_small = compute_lengths(boxes) < MIN_OBJECT_PX
        return cls(boxes[~is_small], np.vstack([boxes[is_small], *([] if ignored_boxes is None else [ignored_boxes])]))


def compute_matches(boxes: Array, true_boxes: Array) -> Array:
    """A box matches a true box that contains its center, if it is at most three times as long."""
    is_short_enough = compute_lengths(boxes)[:, None] <= _MAX_LENGTH_RATIO * compute_lengths(true_boxes)
    return np.asarray(compute_center_containment(boxes, true_boxes) & is_short_enough)


def match_detections(boxes: Array, truth: GroundTruth) -> Array:
    """Returns, for boxes in descending score order, the index of the object found, `FALSE_POSITIVE` or `IGNORED`."""
    matches, ious = compute_matches(boxes, truth.boxes), compute_ious(boxes, truth.boxes)
    is_ignored = compute_matches(boxes, truth.ignored_boxes).any(axis=1)
    results, is_found = np.full(len(boxes), FALSE_POSITIVE), np.zeros(len(truth.boxes), bool)
    for index, is_match in enumerate(matches):
        if (candidates := np.flatnonzero(is_match & ~is_found)).size:
            results[index] = candidates[ious[index, candidates].argmax()]
            is_found[results[index]] = True
        elif is_ignored[index] and not is_match.any():
            results[index] = IGNORED
    return results


def compute_average_precision(scores: Array, is_correct: Array, object_count: int) -> float:
    """Returns the mean, over all objects, of the precision at the rank that finds each. It is not interpolated."""
    is_correct = is_correct[np.argsort(-scores, kind="stable")]
    precisions = np.cumsum(is_correct) / np.arange(1, len(is_correct) + 1)
    return float(precisions[is_correct].sum() / max(object_count, 1))


def compute_calibration_error(scores: Array, is_correct: Array) -> float:
    """Returns the expected calibration error: the weighted mean gap between score and precision in ten bins."""
    bins = np.minimum(scores * _CALIBRATION_BIN_COUNT, _CALIBRATION_BIN_COUNT - 1).astype(int)
    return float(np.abs(np.bincount(bins, scores - is_correct)).sum() / max(len(scores), 1))
