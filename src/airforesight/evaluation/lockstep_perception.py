"""Lockstep flight with the perception node, whose cycles take a stated time and not the wall clock's."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from airforesight.datatypes.tracks import TrackUpdate
from airforesight.engine.manifest import ModelFolder
from airforesight.evaluation.lockstep import Lockstep, Shot
from airforesight.flight.grounded_navigator import GroundedNavigator
from airforesight.flight.perception import JobResult, Models, Perception, PerceptionNodeSettings, load_models
from airforesight.flight.rgbd_captures import RgbdCaptures
from airforesight.geometry.cameras import Lens
from airforesight.parameters import Parameters
from airforesight.perception.rgbd_frame import RgbdFrame
from airforesight.sim.suites import BaseEpisode

CYCLE_OVERHEAD_S, DETECTOR_PASS_S, CROP_S = 0.1, 0.8, 0.2
"""The simulated time that a cycle is charged: about what one AVX2 core takes."""


class _BlindCaptures(RgbdCaptures):
    """The frames turn black only after the checks, since those refuse a camera that sends black."""

    def take_frames(self, ground_m: float, now_s: float) -> tuple[list[RgbdFrame], float] | None:
        if (taken := super().take_frames(ground_m, now_s)) is None:
            return None
        frames, time_s = taken
        return [replace(frame, rgb=0 * frame.rgb) for frame in frames], time_s


@cache
def _load_shared_models(backend: str, threads: int) -> Models:
    """The episodes of one process share them."""
    return load_models(PerceptionNodeSettings.parse({"backend": backend, "threads": threads, "map_scores": True}, ""))


class PerceptionLockstep(Lockstep):
    """The perception node runs if the model or the search reads tracks."""

    def __init__(
        self,
        episode: BaseEpisode,
        model: ModelFolder,
        parameters: Parameters,
        models: Models | None = None,
        *,
        blind: bool = False,
    ) -> None:
        """`models` replaces the pretrained ones. With `blind`, perception gets black frames."""
        super().__init__(episode, model, parameters)
        self.perception: Perception | None = None
        self._pending_result: tuple[float, JobResult] | None = None
        if settings := parameters.derive_perception_settings(model.design):
            self.perception = Perception(settings, models or _load_shared_models(settings.backend, settings.threads))
            if blind:
                self.perception.captures = _BlindCaptures(settings, settings.color_only_cameras)

    def on_track_update(self, update: TrackUpdate) -> None:
        if isinstance(self.navigator, GroundedNavigator) and self._runs("navigator"):
            self.navigator.on_track_update(update)
        if self._runs("path_decoder"):
            self.path_decoder.on_track_update(update)

    def _show(self, shot: Shot) -> None:
        super()._show(shot)
        if self.perception and self._runs("perception"):
            self._feed_depth(self.perception.captures, shot)

    def _feed_depth(self, captures: RgbdCaptures, shot: Shot) -> None:
        self._feed(captures.depth, shot, shot.depth)
        if shot.view in captures.color.views:
            captures.color.on_camera_info(shot.view, Lens(self.simulator.colour_camera))

    def _feed_color(self, captures: RgbdCaptures) -> None:
        """Full-resolution color is rendered only when it will be used."""
        for shot in self._render_color(captures.color.views):
            self._feed(captures.color, shot, shot.colour)

    def _render_color(self, views: tuple[str, ...]) -> Iterator[Shot]:
        camera = self.simulator.colour_camera
        for view, rendered in self.simulator.capture(camera):
            if view in views:
                yield Shot.of(view, self.now_s, camera, rendered)

    def _decide(self) -> None:
        super()._decide()
        perception, now_s = self.perception, self.now_s
        if not (perception and self._runs("perception")):
            return
        if odometry := self.offboard.odometry:
            perception.on_odometry(odometry)
        if self._pending_result and now_s >= self._pending_result[0]:
            (_, result), self._pending_result = self._pending_result, None
            if update := perception.on_result(result, now_s):
                self.on_track_update(update)
        if not self.simulator.capture_is_due:
            return
        if self.simulator.colour_is_due and perception.is_cycle_due(now_s):
            self._feed_color(perception.captures)
        if job := perception.step(now_s):
            result = job()
            pass_count, crop_count = result.workload
            self._pending_result = now_s + CYCLE_OVERHEAD_S + pass_count * DETECTOR_PASS_S + crop_count * CROP_S, result

    def _exchange_reports(self) -> None:
        perception = self.perception if self._runs("perception") else None
        if perception:
            self.mission.on_report("perception", perception.report(self.now_s), self.now_s)
        super()._exchange_reports()
        if perception and self._runs("mission"):
            perception.on_order(self.mission.order)
