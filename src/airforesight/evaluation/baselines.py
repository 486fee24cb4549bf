"""The paper's two baselines that learn nothing, and the blind control. They fly in the policy's place."""

import math
from collections.abc import Iterable

import numpy as np

from airforesight.engine.hints import Hint
from airforesight.engine.manifest import ModelFolder
from airforesight.engine.policy import Brief, Decision, Policy
from airforesight.geometry.course import Course
from airforesight.geometry.frames import Array, Pose, rotation

_DECISIONS_AN_ACTION, _STOP_SHARE = 10, 0.025
_STEEPEST_RAD, _TURN_RAD = math.radians(20), math.radians(30)
_CRUISE_HEIGHT_M = 20.0


class Blindfolded(Policy):
    """The frames turn black only here, since the navigator refuses a camera that sends such."""

    def decide(
        self,
        brief: Brief,
        course: Course,
        frames: Iterable[Array],
        pose: Pose,
        hint: Hint | None = None,
        fuel: float = 1.0,
    ) -> Decision:
        return super().decide(brief, course, [np.zeros_like(frame) for frame in frames], pose, hint, fuel)


class Baseline(Policy):
    def __init__(self, model: ModelFolder, seed: int) -> None:
        super().__init__(model, "onnxruntime")
        self._rng, self._features = np.random.default_rng(seed), np.zeros(0)
        self._decisions, self._direction, self._stop = 0, np.zeros(3), False

    def decide(
        self,
        brief: Brief,
        course: Course,
        frames: Iterable[Array],
        pose: Pose,
        hint: Hint | None = None,
        fuel: float = 1.0,
    ) -> Decision:
        if not len(self._features):
            # The path decoder wants features of this shape. Zeros tell it nothing of the view.
            self._features = np.zeros_like(super().decide(brief, course, frames, pose).front_features)
        self._act(course, pose, hint)
        self._decisions += 1
        return Decision(pose.position_m + self.design.step_m * self._direction, float(self._stop), self._features)

    def _act(self, course: Course, pose: Pose, hint: Hint | None) -> None:
        raise NotImplementedError


class RandomAction(Baseline):
    """Draws a new direction about once a step, and stops at one draw in forty."""

    def _act(self, course: Course, pose: Pose, hint: Hint | None) -> None:
        if self._decisions % _DECISIONS_AN_ACTION == 0:
            yaw_rad, pitch_rad = self._rng.uniform(0, math.tau), self._rng.uniform(-_STEEPEST_RAD, _STEEPEST_RAD)
            self._direction, self._stop = rotation(yaw_rad, pitch_rad)[:, 0], self._rng.random() < _STOP_SHARE


class FixedAction(Baseline):
    """Maps words to set moves. Alone it flies the bearing at cruise height, and never stops. Assisted, it obeys."""

    def _act(self, course: Course, pose: Pose, hint: Hint | None) -> None:
        turn_rad = {Hint.LEFT: _TURN_RAD, Hint.RIGHT: -_TURN_RAD}.get(hint or Hint.CRUISE, 0.0)
        rise = (_CRUISE_HEIGHT_M - course.line.to_body(pose.position_m)[2]) / self.design.step_m
        pitch_rad = {Hint.TAKE_OFF: -_STEEPEST_RAD, Hint.LANDING: _STEEPEST_RAD, None: -0.3 * rise}.get(hint, 0.0)
        yaw_rad = course.line.yaw_rad if hint is None else pose.yaw_rad + turn_rad
        self._direction = rotation(yaw_rad, float(np.clip(pitch_rad, -_STEEPEST_RAD, _STEEPEST_RAD)))[:, 0]
        self._stop = hint is Hint.LANDING


BASELINES = {"random": RandomAction, "fixed": FixedAction}
