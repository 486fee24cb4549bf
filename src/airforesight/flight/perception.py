"""The core of the `perception` node: decides when a perception cycle is due, and reports its health.

A cycle takes about a second on a CPU, so the owner runs each job on another thread, and returns its result later.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from pydantic import Field

from airforesight.datatypes.tracks import TrackStatus, TrackUpdate
from airforesight.errors import InputError
from airforesight.flight.rgbd_captures import RgbdCaptures, RgbdSettings
from airforesight.flight.signals import AIRBORNE, Health, Order, PerceptionState, Phase, Report
from airforesight.geometry.frames import Array, Odometry
from airforesight.geometry.polygons import is_inside_polygon
from airforesight.language.instruction import has_direction
from airforesight.language.targets import Target, read_targets
from airforesight.perception.detector import Detector
from airforesight.perception.landing_scan import LANDING_QUERIES, LandingScanner
from airforesight.perception.pipeline import APPROACH_PRIORITY, Pipeline, Workload
from airforesight.perception.scenery import SceneClassifier, SceneLabeler, build_scene_classifier
from airforesight.perception.settings import DetectorSettings, TrackerSettings
from airforesight.perception.track_state import MIN_BASELINE_M
from airforesight.perception.tracker import INSPECTION_RANGE_M, Tracker

MIN_FOCAL_LENGTH_PX = 240.0
"""A person then spans 20 px from the cruise height."""

_CYCLE_DISTANCE_M, _CYCLE_PERIOD_S = 6.0, 1.3
_STARVATION_TIMEOUT_S, _CYCLE_TIMEOUT_S = 5.0, 20.0
_AREA_MARGIN_M = 2.5


class PerceptionSettings(TrackerSettings, DetectorSettings, RgbdSettings):
    pass


class PerceptionNodeSettings(PerceptionSettings):
    """With what the node is told of the other nodes' parameters."""

    serves_navigator: bool = Field(default=True, description="Whether the navigator's model reads tracks.")
    serves_search: bool = Field(default=True, description="Whether the search does. With an endpoint it does not.")
    color_only_cameras: tuple[str, ...] = Field(default=(), description="Views to read besides `cameras`.")
    area_east_north_m: tuple[float, ...] = Field(default=(), description="The search's.")
    inspect_px_per_m: float = Field(default=0.0, description="The search's.")
    map_scores: bool = Field(default=False, description="The search's.")


class Models(NamedTuple):
    detector: Detector
    classify_scene: SceneClassifier | None = None


def load_models(settings: PerceptionNodeSettings) -> Models:
    """Builds every engine and prepares the landing queries, so that neither is done in flight."""
    detector = Detector(settings.backend, settings.threads)
    _prepare_queries(detector, LANDING_QUERIES)
    return Models(detector, build_scene_classifier(detector.siglip) if settings.map_scores else None)


@dataclass(frozen=True)
class JobResult:
    update: TrackUpdate | None = None
    workload: Workload = Workload()  # noqa: RUF009 - it is immutable.
    fault: str = ""


Job = Callable[[], JobResult]


class Perception:
    def __init__(self, settings: PerceptionNodeSettings, models: Models) -> None:
        self.captures = RgbdCaptures(settings, settings.color_only_cameras)
        self._settings, self._models = settings, models
        self._order: Order | None = None
        self._odometry: Odometry | None = None
        self._targets: list[Target] = []
        self._unprepared_queries: list[str] = []
        self._pipeline: Pipeline | LandingScanner | None = None
        self._last_update: TrackUpdate | None = None
        self._job_started_s: float | None = None
        self._is_job_obsolete = False
        self._cycle_s, self._due_since_s = math.nan, math.inf
        self._fault = ""

    def on_odometry(self, odometry: Odometry) -> None:
        self._odometry = odometry
        self.captures.on_odometry(odometry)

    def on_order(self, order: Order) -> None:
        is_new_task = self._order is None or (order.goal_id, order.method) != (self._order.goal_id, self._order.method)
        if is_new_task or self._is_landing != (order.phase is Phase.FIND_LANDING):
            self._pipeline, self._last_update, self._fault = None, None, ""
            self._is_job_obsolete, self._due_since_s = self._job_started_s is not None, math.inf
        if is_new_task:
            is_served = self._settings.serves_search if order.method.searches else self._settings.serves_navigator
            self._targets = _read_targets_or_none(order.instruction) if is_served else []
            self._unprepared_queries = [target.phrase for target in self._targets]
        self._order = order
        self.captures.set_airborne(order.phase in AIRBORNE)

    def is_cycle_due(self, now_s: float) -> bool:
        """Whether the next color frames would be used. A cycle is due after some distance or some time."""
        order, update = self._order, self._last_update
        if not (order and self._odometry) or self._job_started_s is not None:
            return False
        if not (self._is_landing or (self._targets and order.phase is Phase.NAVIGATE)):
            return False
        if update is None or now_s - update.captured_s >= _CYCLE_PERIOD_S:
            return True
        position_m = self._odometry.pose.position_m
        is_inspecting = any(
            track.priority >= APPROACH_PRIORITY
            and track.status is not TrackStatus.CONFIRMED
            and math.dist(track.position_m, position_m) <= INSPECTION_RANGE_M + track.size_m
            for track in update.tracks
        )
        return math.dist(position_m, update.viewpoint_m) >= (MIN_BASELINE_M if is_inspecting else _CYCLE_DISTANCE_M)

    def step(self, now_s: float) -> Job | None:
        """Call it after each frame. Run the job that it returns, and pass the result to `on_result`."""
        self.captures.take_depth(now_s)
        if self._unprepared_queries and self._job_started_s is None:
            queries, self._unprepared_queries, self._job_started_s = self._unprepared_queries, [], now_s
            return partial(_run_guarded, partial(_prepare_queries, self._models.detector, queries))
        order = self._order
        if not (order and self.is_cycle_due(now_s)):
            return None
        if (taken := self.captures.take_frames(order.start.position_m[2], now_s)) is None:
            return None
        pipeline = self._pipeline = self._pipeline or self._build_pipeline(order)
        self._job_started_s, self._due_since_s = now_s, math.inf
        return partial(_run_guarded, lambda: JobResult(*pipeline.process_frames(order.goal_id, *taken)))

    def on_result(self, result: JobResult, now_s: float) -> TrackUpdate | None:
        """Returns the update to publish, unless the goal or the method has changed, or a landing has begun or ended."""
        self._cycle_s, self._job_started_s = now_s - (self._job_started_s or now_s), None
        if self._is_job_obsolete:
            self._is_job_obsolete = False
            return None
        self._fault, self._last_update = result.fault, result.update or self._last_update
        return result.update

    def report(self, now_s: float) -> Report[PerceptionState]:
        self._due_since_s = min(self._due_since_s, now_s) if self.is_cycle_due(now_s) else math.inf
        # A landing continues on depth alone, so its faults appear only in the diagnostics.
        fault = "" if self._is_landing else self._get_fault(now_s)
        goal_id = self._order.goal_id if self._order else 0
        return Report(goal_id, PerceptionState.NOT_READY if fault else PerceptionState.READY, fault)

    def health(self, now_s: float) -> Iterator[Health]:
        values: dict[str, float | str] = {
            "backend": self._models.detector.backend_name,
            "cycle_s": self._cycle_s,
            "track_count": len(self._last_update.tracks) if self._last_update else 0,
        }
        yield Health("detector", self._get_fault(now_s), values)

    @property
    def _is_landing(self) -> bool:
        return self._order is not None and self._order.phase is Phase.FIND_LANDING

    def _get_fault(self, now_s: float) -> str:
        if now_s - self._due_since_s > _STARVATION_TIMEOUT_S:
            return self.captures.describe_starvation(now_s)
        if self._job_started_s is not None and now_s - self._job_started_s > _CYCLE_TIMEOUT_S:
            return f"a perception cycle takes over {_CYCLE_TIMEOUT_S:g} s: use TensorRT, or more `threads`."
        for view in self.captures.color.views if self._settings.serves_navigator else ():
            lens = self.captures.color.lens_of(view)
            if view in ("front", "down") and lens and lens.is_calibrated and lens.pinhole.fx < MIN_FOCAL_LENGTH_PX:
                return (
                    f"camera {view!r} has a focal length of {lens.pinhole.fx:.0f} px, and the detector needs "
                    f"{MIN_FOCAL_LENGTH_PX:.0f}: send larger images."
                )
        return self._fault

    def _build_pipeline(self, order: Order) -> Pipeline | LandingScanner:
        if self._is_landing:
            views = self.captures.color.views
            return LandingScanner(self._models.detector, views.index("down" if "down" in views else "front"))
        settings, searches, classify = self._settings, order.method.searches, self._models.classify_scene
        # A flight along a bearing has no area, and the ground beside it has already passed through the front view.
        covers_area = searches or not has_direction(order.instruction)
        is_confined = covers_area and bool(settings.area_east_north_m)
        corners_m = np.reshape(settings.area_east_north_m, (-1, 2)) + order.start.position_m[:2]

        def is_in_area(points_m: Array) -> Array:
            return (
                is_inside_polygon(points_m, corners_m, _AREA_MARGIN_M) if is_confined else np.ones(len(points_m), bool)
            )

        labeler = SceneLabeler(classify, is_in_area) if searches and classify else None
        min_px_per_m = settings.inspect_px_per_m if searches else 0.0
        detector, tracker = self._models.detector, Tracker(settings)
        return Pipeline(detector, self._targets, tracker, is_in_area, min_px_per_m, labeler, scans_sides=covers_area)


def _read_targets_or_none(instruction: str) -> list[Target]:
    """The navigator or the search refuses an instruction that names no object, with the reason."""
    try:
        return read_targets(instruction)
    except InputError:
        return []


def _prepare_queries(detector: Detector, queries: Sequence[str]) -> JobResult:
    for query in queries:
        detector.prepare_query(query)
    return JobResult()


def _run_guarded(job: Job) -> JobResult:
    try:
        return job()
    except Exception as error:  # noqa: BLE001 - a failure in a model's runtime must not end the node in flight.
        cause = f"{type(error).__name__}: {error}"[:200]
        return JobResult(fault=f"the detector failed ({cause}): try it on the ground with `airforesight detect`.")
