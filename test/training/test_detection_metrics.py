"""The detection score's matching rules, and its summary statistics."""

import numpy as np
import pytest

from airforesight.benchmarks.detection import build_visdrone_truth, select_evenly
from airforesight.training.detection_metrics import (
    FALSE_POSITIVE,
    IGNORED,
    GroundTruth,
    compute_average_precision,
    compute_calibration_error,
    match_detections,
)


def test_duplicate_and_oversized_boxes_are_false_and_small_objects_are_ignored():
    truth = GroundTruth.from_boxes(np.array([[100, 100, 120, 120], [0, 0, 15, 15]]))
    oversized, exact, small = [79, 79, 141, 141], [100, 100, 120, 120], [0, 0, 15, 15]
    matches = match_detections(np.array([oversized, exact, exact, small]), truth)
    assert matches.tolist() == [FALSE_POSITIVE, 0, FALSE_POSITIVE, IGNORED]


def test_average_precision_counts_missed_objects():
    scores, is_correct = np.array([0.7, 0.9, 0.8]), np.array([True, True, False])
    assert compute_average_precision(scores, is_correct, object_count=4) == pytest.approx((1 + 2 / 3) / 4)


def test_calibration_error_is_the_gap_between_score_and_precision():
    is_correct = np.array([True, True, True, False])
    assert compute_calibration_error(np.full(4, 0.75), is_correct) == pytest.approx(0)
    assert compute_calibration_error(np.full(4, 1.0), is_correct) == pytest.approx(0.25)


def test_visdrone_ignores_vans_regions_and_heavy_occlusion_for_car():
    category_and_occlusion = [(4, 0), (4, 2), (5, 0), (0, 0), (6, 0)]
    rows = np.array([[50 * i, 0, 30, 20, 1, row[0], 0, row[1]] for i, row in enumerate(category_and_occlusion)])
    truth = build_visdrone_truth(rows, "car")
    assert truth.boxes.tolist() == [[0, 0, 30, 20]]
    assert truth.ignored_boxes[:, 0].tolist() == [50, 100, 150]


def test_even_selection_includes_both_ends_and_no_repeat():
    assert select_evenly(range(9), 3) == [0, 4, 8]
    assert select_evenly(range(2), 60) == [0, 1]
