"""Measures the detector on labelled drone photographs: `python -m airforesight.benchmarks.detection --help`."""

import argparse
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np

from airforesight.benchmarks.detection_statistics import measure_latency, measure_stage_statistics
from airforesight.common.entry_point import run_main
from airforesight.common.yolo import read_yolo_split
from airforesight.errors import InputError
from airforesight.geometry.frames import Array
from airforesight.perception.detector import Detector
from airforesight.training.backend_cache import enable_cache
from airforesight.training.detection_metrics import (
    IGNORED,
    GroundTruth,
    compute_average_precision,
    compute_calibration_error,
    match_detections,
)

_MIN_CALIBRATED_SCORE = 0.1
"""The calibration error leaves out lower scores, whose number would hide the error of the rest."""
_VISDRONE_CATEGORIES: dict[str, tuple[tuple[int, ...], tuple[int, ...]]] = {
    # The categories to find, and the near categories that count neither way. A rider is labelled with the vehicle.
    "person": ((1, 2), (3, 7, 8, 10)),
    "car": ((4,), (5,)),
    "bus": ((9,), ()),
    "truck": ((6,), ()),
    "van": ((5,), (4,)),
    "bicycle": ((3,), ()),
    "motorcycle": ((10,), ()),
}
_VISDRONE_IGNORED_REGION, _VISDRONE_HEAVY_OCCLUSION = 0, 2

T = TypeVar("T")


class Frame(NamedTuple):
    rgb: Array
    truth_by_query: Mapping[str, GroundTruth]


def select_evenly(items: Sequence[T], count: int) -> list[T]:
    return [items[index] for index in np.unique(np.linspace(0, len(items) - 1, count).round().astype(int))]


def read_rgb(path: Path) -> Array:
    if (bgr := cv2.imread(str(path))) is None:
        raise InputError(f"{path} is not a readable image.")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def read_yolo_frames(directory: Path, query: str, frame_count: int) -> Iterator[Frame]:
    """Every label of the split is taken to be a `query`."""
    for image in select_evenly(read_yolo_split(directory).images, frame_count):
        rgb = read_rgb(image.path)
        yield Frame(rgb, {query: GroundTruth.from_boxes(image.boxes_xyxy * np.tile(rgb.shape[1::-1], 2))})


def read_visdrone_frames(directory: Path, queries: Sequence[str], frame_count: int) -> Iterator[Frame]:
    if not (paths := sorted((directory / "annotations").glob("*.txt"))):
        raise InputError(f"{directory} has no annotations/*.txt: give a VisDrone2019-DET split.")
    for path in select_evenly(paths, frame_count):
        rows = np.loadtxt(path, int, delimiter=",", usecols=range(8), ndmin=2)
        truth_by_query = {query: build_visdrone_truth(rows, query) for query in queries}
        yield Frame(read_rgb(directory / "images" / f"{path.stem}.jpg"), truth_by_query)


def build_visdrone_truth(rows: Array, query: str) -> GroundTruth:
    """`rows` are left, top, width, height, score, category, truncation and occlusion."""
    categories, near_categories = _VISDRONE_CATEGORIES[query]
    boxes = np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]]).astype(float)
    is_target = np.isin(rows[:, 5], categories) & (rows[:, 7] < _VISDRONE_HEAVY_OCCLUSION)
    is_ignored = np.isin(rows[:, 5], (_VISDRONE_IGNORED_REGION, *categories, *near_categories)) & ~is_target
    return GroundTruth.from_boxes(boxes[is_target], boxes[is_ignored])


def score_frames(detector: Detector, frames: Iterator[Frame]) -> dict[str, dict[str, float]]:
    """Returns the scores of `Detector.detect` for each query of the frames."""
    rows_by_query: dict[str, list[tuple[Array, Array, int]]] = {}
    for frame in frames:
        detections = detector.detect(frame.rgb, list(frame.truth_by_query), min_score=0.0)
        for query, truth in frame.truth_by_query.items():
            own = [detection for detection in detections if detection.query == query]
            matches = match_detections(np.reshape([detection.box_xyxy_px for detection in own], (-1, 4)), truth)
            scores = np.array([detection.score for detection in own])[matches != IGNORED]
            rows_by_query.setdefault(query, []).append((scores, matches[matches != IGNORED] >= 0, len(truth.boxes)))
    return {query: _summarize_matches(rows) for query, rows in rows_by_query.items()}


def _summarize_matches(rows: Sequence[tuple[Array, Array, int]]) -> dict[str, float]:
    scores, is_correct = np.concatenate([row[0] for row in rows]), np.concatenate([row[1] for row in rows])
    object_count, is_calibrated = sum(row[2] for row in rows), scores >= _MIN_CALIBRATED_SCORE
    return {
        "frames": len(rows),
        "objects": object_count,
        "average_precision": round(compute_average_precision(scores, is_correct, object_count), 3),
        "calibration_error": round(compute_calibration_error(scores[is_calibrated], is_correct[is_calibrated]), 3),
    }


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Measure the detector on labelled drone photographs.")
    parser.add_argument("--people", type=Path, help="a YOLO split of people, such as SARD's valid")
    parser.add_argument("--cars", type=Path, help="a YOLO split of cars, for --statistics only")
    parser.add_argument("--visdrone", type=Path, help="a VisDrone2019-DET split")
    parser.add_argument("--queries", nargs="+", choices=_VISDRONE_CATEGORIES, default=["person", "car", "bus"])
    parser.add_argument("--frames", type=int, default=60, help="evenly spaced frames of each split, or 0 for no AP")
    parser.add_argument("--statistics", action="store_true", help="also measure propose and verify on their own")
    parser.add_argument("--cache", type=Path, help="a directory in which to keep the image towers' outputs")
    parser.add_argument("--threads", type=int, default=1)
    return parser.parse_args()


def main() -> None:
    arguments, start_s = _parse_arguments(), time.monotonic()
    detector = Detector(threads=arguments.threads)
    report: dict[str, Any] = {"backend": detector.backend_name, **measure_latency(detector)}
    if arguments.cache:
        enable_cache(detector.owl, detector.siglip, directory=arguments.cache)
    scores = {}
    if arguments.people and arguments.frames > 0:
        scores["people"] = score_frames(detector, read_yolo_frames(arguments.people, "person", arguments.frames))
    if arguments.visdrone and arguments.frames > 0:
        frames = read_visdrone_frames(arguments.visdrone, arguments.queries, arguments.frames)
        scores["visdrone"] = score_frames(detector, frames)
    if values := [row["average_precision"] for rows in scores.values() for row in rows.values()]:
        report |= {**scores, "mean_average_precision": round(float(np.mean(values)), 3)}
    if arguments.statistics:
        report["statistics"] = {
            noun: measure_stage_statistics(detector, noun, read_yolo_split(directory).images)
            for noun, directory in (("person", arguments.people), ("car", arguments.cars))
            if directory
        }
    print(json.dumps(report | {"elapsed_s": round(time.monotonic() - start_s)}, indent=2))


if __name__ == "__main__":
    run_main(main)
