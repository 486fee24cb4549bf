"""The navigator for the `grounded` preset, which decides on depth and on perception's tracks."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from pydantic import Field

from airforesight.datatypes.tracks import Track, TrackStatus, TrackUpdate
from airforesight.engine.grounded_inputs import CRUISE_HEIGHT_M, build_grounded_inputs, get_depth_camera
from airforesight.engine.manifest import ModelFolder
from airforesight.engine.policy import Brief, Decision
from airforesight.flight.captures import Capture, CaptureSettings
from airforesight.flight.depth_captures import DepthCaptures, DepthSettings
from airforesight.flight.navigator import Navigator, NavigatorSettings, get_rig_error
from airforesight.flight.signals import AIRBORNE, Health, NavigatorState, Order, Phase, Report, Waypoint
from airforesight.geometry.course import Course
from airforesight.geometry.frames import Array, Odometry
from airforesight.language.instruction import has_direction
from airforesight.language.targets import read_single_target
from airforesight.perception.pipeline import APPROACH_PRIORITY
from airforesight.planning.survey_pattern import SurveyPattern

MAX_ARRIVAL_DISTANCE_M = 8.0
"""Whatever the network outputs, an arrival needs a confirmed track within this level distance."""
_LAST_CYCLE_TIMEOUT_S = 10.0
_SWATH_RANGE_M = (12.0, 40.0)


class NavigatorNodeSettings(NavigatorSettings):
    """With what the node is told of the other nodes' parameters."""

    depth_cameras: tuple[str, ...] = Field(default=(), description="The path decoder's `cameras`, if it uses depth.")
    survey_east_north_m: tuple[float, ...] = Field(
        default=(-50.0, -50.0, 50.0, -50.0, 50.0, 50.0, -50.0, 50.0), description="The corners of the search's area."
    )
    highest_m: float = Field(default=998.0, description="The path decoder's.")


class GroundedNavigator(Navigator):
    """Color frames are only checked and recorded here. Without depth, they also set the rate of decisions."""

    def __init__(self, model: ModelFolder, settings: NavigatorNodeSettings, rig_error: str = "") -> None:
        super().__init__(model, settings, rig_error)
        self.depth_captures: DepthCaptures | None = None
        if settings.depth_cameras:
            shared = settings.model_dump(include=set(CaptureSettings.model_fields) - {"cameras"})
            # The path decoder judges whether depth is usable. For the policy, any reading helps.
            depth_settings = DepthSettings(cameras=settings.depth_cameras, least_depth_share=0.0, **shared)
            self.depth_captures = DepthCaptures(depth_settings, get_depth_camera(model.design))
        self._survey_corners_m = np.reshape(settings.survey_east_north_m, (-1, 2))
        self._survey_height_m = min(CRUISE_HEIGHT_M, settings.highest_m)
        self._query, self._has_direction = "", True
        self._update: TrackUpdate | None = None
        self._survey: SurveyPattern | None = None
        self._survey_ended_s: float | None = None
        self._is_exhausted = False

    def on_odometry(self, odometry: Odometry) -> None:
        super().on_odometry(odometry)
        if self.depth_captures:
            self.depth_captures.on_odometry(odometry)

    def on_order(self, order: Order) -> None:
        super().on_order(order)
        if self.depth_captures:
            self.depth_captures.airborne = order.phase in AIRBORNE

    def on_track_update(self, update: TrackUpdate) -> None:
        if self._order and update.goal_id == self._order.goal_id:
            self._update = update

    def step(self, now_s: float) -> tuple[Waypoint, Decision] | None:
        color = self.captures.take(now_s)
        capture = self.depth_captures.take(now_s) if self.depth_captures else color
        decided = self._decide_on(capture) if capture else None
        if latest_color := color or (self._newest and self._newest[0]):
            self._newest = latest_color, decided[1] if decided else self._newest and self._newest[1]
        return decided

    def report(self, now_s: float) -> Report[NavigatorState]:
        if self._is_exhausted and self._order and not self._order.method.searches:
            detail = f"no {self._query} was found in the surveyed area: give a bearing, or enlarge the search's area."
            return Report(self._order.goal_id, NavigatorState.EXHAUSTED, detail)
        report = super().report(now_s)
        fault = self.depth_captures.fault(now_s) if self.depth_captures else ""
        is_ready = report.state is NavigatorState.READY
        return Report(report.goal_id, NavigatorState.NOT_READY, fault) if fault and is_ready else report

    def health(self, now_s: float) -> Iterator[Health]:
        yield from super().health(now_s)
        if self.depth_captures:
            yield from self.depth_captures.health(now_s)

    def _encode_goal(self, instruction: str) -> Brief:
        self._update, self._survey, self._survey_ended_s, self._is_exhausted = None, None, None, False
        self._query, self._has_direction = read_single_target(instruction).phrase, has_direction(instruction)
        return super()._encode_goal(instruction)

    def _run_policy(self, capture: Capture, order: Order, brief: Brief) -> Decision:
        # A track just under the threshold can attract the network at one range and not at another, which is a loop.
        tracks = [track for track in self._update.tracks if track.priority >= APPROACH_PRIORITY] if self._update else []
        position_m = capture.pose.position_m
        course = self._update_course(capture, order, brief)
        depth_m = {view: frame.pixels for view, frame in capture.frames.items()} if self.depth_captures else {}
        line = course or Course(capture.pose.levelled())
        inputs = build_grounded_inputs(self.policy.design, line, depth_m, tracks, capture.pose, self.hint)
        decision = self.policy.infer(brief, inputs, capture.pose)
        if course is None and not tracks:
            self._check_exhausted(capture.time_s)
            decision = replace(decision, waypoint_m=position_m)
        if not any(_allows_arrival(track, position_m) for track in tracks):
            # A product, so that a NaN still reaches the check of the model's output.
            decision = replace(decision, stop_probability=0.0 * decision.stop_probability)
        return decision

    def _update_course(self, capture: Capture, order: Order, brief: Brief) -> Course | None:
        """Returns None once the survey is complete."""
        if self._has_direction or order.phase is not Phase.NAVIGATE:
            return brief.bearing.course_from(order.start)
        start_m = order.start.position_m
        self._survey = self._survey or SurveyPattern(start_m[:2] + self._survey_corners_m, start_m, self._get_swath_m())
        return self._survey.update_course(capture.pose.position_m)

    def _get_swath_m(self) -> float:
        camera = self.captures.get_upright_camera("down" if "down" in self.captures.views else "front")
        width_per_height = camera.width / camera.fx if camera else 2.0
        return float(np.clip(width_per_height * self._survey_height_m, *_SWATH_RANGE_M))

    def _check_exhausted(self, now_s: float) -> None:
        """The vehicle hovers until perception has reported on the survey's last viewpoint."""
        ended_s = self._survey_ended_s = self._survey_ended_s or now_s
        has_last_cycle = self._update is not None and self._update.captured_s >= ended_s
        self._is_exhausted = has_last_cycle or now_s - ended_s > _LAST_CYCLE_TIMEOUT_S


def _allows_arrival(track: Track, position_m: Array) -> bool:
    is_near = math.dist(track.position_m[:2], position_m[:2]) <= MAX_ARRIVAL_DISTANCE_M
    return is_near and track.status is TrackStatus.CONFIRMED


def build_navigator(model: ModelFolder, settings: NavigatorNodeSettings) -> Navigator:
    """Returns the navigator for a flight. It refuses goals if the model cannot fly with the rig."""
    navigator_class = GroundedNavigator if model.design.reads_tracks else Navigator
    return navigator_class(model, settings, get_rig_error(model.manifest, settings.cameras))
