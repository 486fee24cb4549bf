"""Measures the detector's two stages as flight uses them, to parameterize synthetic detections."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import special

from airforesight.common.yolo import LabeledImage
from airforesight.geometry.frames import Array
from airforesight.perception.boxes import compute_center_containment, compute_intersections, compute_lengths
from airforesight.perception.detector import FLIGHT_PROPOSAL_THRESHOLD, Detector
from airforesight.perception.encoders import OWL_PX
from airforesight.training.detection_metrics import FALSE_POSITIVE, GroundTruth, match_detections
from airforesight.training.photo_mosaics import Cell, build_mosaic

_SIZES_PX = np.array([16, 24, 32, 48, 64, 96, 160])
_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5)
_PASS_COUNT, _OBJECT_CROPS_PER_PASS, _FALSE_CROPS_PER_PASS = 30, 4, 3
_CONFIRMATION_LOG_ODDS = 0.5
_ISOLATION_MARGIN = 0.3
"""As a fraction of the box's length. It is the context that a verification crop includes."""


def measure_latency(detector: Detector) -> dict[str, float]:
    """Returns the shortest of three wall times of each stage."""
    rgb = np.random.default_rng(0).integers(0, 256, (OWL_PX, OWL_PX, 3), np.uint8)
    box = np.array([100.0, 100.0, 160.0, 160.0])
    return {
        "propose_s": _time_call(lambda: detector.propose(rgb, ["person"])),
        "verify_s": _time_call(lambda: detector.verify(rgb, box, ["person"])),
    }


def measure_stage_statistics(detector: Detector, noun: str, photos: Sequence[LabeledImage]) -> dict[str, Any]:
    """Runs `propose` on mosaics of `photos`, and `verify` on their objects and on their best isolated false proposals.

    A false proposal is isolated if no labelled object is near it. The others are mostly shadows, parts and groups,
    which lead a flight to a true object.
    """
    rng = np.random.default_rng(0)
    objects, false_scores, isolated_scores, true_crops, false_crops = [], [], [], [], []
    for seed in range(_PASS_COUNT):
        rgb, cells = build_mosaic({noun: photos}, seed)
        all_boxes = np.vstack([cell.boxes + np.tile(cell.origin_px, 2) for cell in cells])
        is_truncated = np.concatenate([cell.is_truncated for cell in cells])
        truth = GroundTruth(all_boxes[~is_truncated], all_boxes[is_truncated])
        proposals = detector.propose(rgb, [noun])
        boxes = np.reshape([proposal.box_xyxy_px for proposal in proposals], (-1, 4))
        scores, matches = np.array([proposal.score for proposal in proposals]), match_detections(boxes, truth)
        object_scores = np.zeros(len(truth.boxes))
        object_scores[matches[matches >= 0]] = scores[matches >= 0]
        objects += list(zip(compute_lengths(truth.boxes), object_scores, strict=True))
        false_scores += list(scores[matches == FALSE_POSITIVE])
        surroundings = boxes + _ISOLATION_MARGIN * compute_lengths(boxes)[:, None] * (-1, -1, 1, 1)
        is_isolated = ~compute_intersections(surroundings, all_boxes).any(axis=1)
        isolated_scores += list(scores[is_isolated])
        sampled_objects = rng.permutation(truth.boxes)[:_OBJECT_CROPS_PER_PASS]
        true_crops += [_verify_in_cell(detector, cells, box, noun) for box in sampled_objects]
        false_crops += [
            _verify_in_cell(detector, cells, box, noun) for box in boxes[is_isolated][:_FALSE_CROPS_PER_PASS]
        ]
    object_scores = np.array([score for _, score in objects])
    return {
        "proposal_threshold": FLIGHT_PROPOSAL_THRESHOLD,
        "recall_by_size_px": _group_by_size(objects, _summarize_recall),
        "by_threshold": {
            str(threshold): {
                "recall": round(float((object_scores >= threshold).mean()), 2),
                "false_positives_per_pass": round(sum(score >= threshold for score in false_scores) / _PASS_COUNT, 2),
                "isolated_per_pass": round(sum(score >= threshold for score in isolated_scores) / _PASS_COUNT, 2),
            }
            for threshold in _THRESHOLDS
        },
        "true_log_odds_by_size_px": _group_by_size(true_crops, _summarize_log_odds),
        "false_log_odds_by_size_px": _group_by_size(false_crops, _summarize_log_odds),
    }


def _time_call(function: Callable[[], object]) -> float:
    durations_s = []
    for _ in range(3):
        start_s = time.perf_counter()
        function()
        durations_s.append(time.perf_counter() - start_s)
    return round(min(durations_s), 3)


def _verify_in_cell(detector: Detector, cells: Sequence[Cell], box: Array, noun: str) -> tuple[float, float]:
    """Returns the box's length and its log-odds, without the neighboring cells in the crop."""
    bounds = np.array([[*cell.origin_px, *(cell.origin_px + len(cell.rgb))] for cell in cells])
    cell = cells[compute_center_containment(box[None], bounds)[0].argmax()]
    (probability,) = detector.verify(cell.rgb, box - np.tile(cell.origin_px, 2), [noun])
    return float(compute_lengths(box)), float(special.logit(probability))


def _group_by_size(
    samples: Sequence[tuple[float, float]], summarize: Callable[[Array], dict[str, float]]
) -> dict[str, dict[str, float]]:
    """Groups (length, value) pairs by the nearest of `_SIZES_PX` in ratio."""
    lengths_px, values = np.reshape(samples, (-1, 2)).T
    groups = np.abs(np.log(np.maximum(lengths_px, 1)[:, None] / _SIZES_PX)).argmin(axis=1)
    summaries = {str(_SIZES_PX[group]): summarize(values[groups == group]) for group in np.unique(groups)}
    return summaries | ({"all": summarize(values)} if len(values) else {})


def _summarize_recall(scores: Array) -> dict[str, float]:
    return {"count": len(scores), "recall": round(float((scores >= FLIGHT_PROPOSAL_THRESHOLD).mean()), 2)}


def _summarize_log_odds(log_odds: Array) -> dict[str, float]:
    return {
        "count": len(log_odds),
        "mean": round(float(log_odds.mean()), 2),
        "deviation": round(float(log_odds.std()), 2),
        "confirmed_fraction": round(float((log_odds >= _CONFIRMATION_LOG_ODDS).mean()), 2),
    }
