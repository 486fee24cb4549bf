"""Runs the policy on each new set of frames."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from pydantic import Field

from airforesight.engine.choice import PolicyBackendChoice, PrecisionChoice
from airforesight.engine.hints import Hint
from airforesight.engine.manifest import Manifest, ModelFolder
from airforesight.engine.policy import Brief, Decision, Policy
from airforesight.errors import InputError
from airforesight.flight.captures import Capture
from airforesight.flight.colour_captures import ColourCaptures, ColourSettings
from airforesight.flight.signals import AIRBORNE, Health, NavigatorState, Order, Phase, Report, Waypoint
from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Array, Odometry

_LONGEST_STEP_M = 1000.0
_NOT_RUN = "the model has not run yet: wait for the next frames."


class NavigatorSettings(ColourSettings):
    max_decision_s: float = Field(
        default=0.5, gt=0, le=5, description="A model that takes longer than this to decide is too slow to fly."
    )
    backend: PolicyBackendChoice = Field(
        default="auto", description="`tensorrt`, `pytorch`, `onnxruntime`, or `auto`: the first that has a GPU."
    )
    precision: PrecisionChoice = Field(
        default="auto", description="`fp32`, `fp16`, `int8`, or `auto`: fp16 on a GPU and int8 on a CPU, if they pass."
    )
    threads: int = Field(default=1, ge=1, le=64, description="CPU threads for ONNX Runtime.")


def get_rig_error(manifest: Manifest, cameras: tuple[str, ...]) -> str:
    """Returns why the model cannot fly with color from `cameras`, or an empty string if it can."""
    design = manifest.design
    # Both stop only above a target in `down`. A model trained on a user's own flights has learned that user's rig.
    needs_down = design.reads_tracks or (design.preset == "nano" and manifest.domain == "simulation")
    if not needs_down or "down" in cameras or "down" not in design.views:
        return ""
    return (
        f"the {design.preset} model cannot stop at a target without the `down` camera, and `cameras` is "
        f"[{', '.join(cameras)}]: add `down`, or train a model on this rig's flights."
    )


class Navigator:
    def __init__(self, model: ModelFolder, settings: NavigatorSettings, rig_error: str = "") -> None:
        """With a `rig_error`, every goal that the policy would fly is refused with it."""
        self._rig_error = rig_error
        self.policy = Policy(model, settings.backend, settings.threads, settings.precision)
        design, self._views, self._max_decision_s = model.design, model.design.views, settings.max_decision_s
        used = tuple(view for view in settings.cameras if view in design.views)
        self.captures = ColourCaptures(
            settings.model_copy(update={"cameras": used}), Pinhole.square(design.image_px, design.field_of_view_deg)
        )
        self.hint: Hint | None = None
        """Set only by an assisted evaluation."""
        self.fuel_fraction = 1.0
        """The fuel monitor's."""
        self.ground_height_m = math.nan
        """The path decoder's estimate of the terrain's z. Without one, the take-off point's is used."""
        self._flown_m, self._position_m = 0.0, np.full(3, np.nan)
        self._order: Order | None = None
        self._brief: Brief | None = None
        self._refusal = self._fault = ""
        self._decision_s = math.nan
        self._newest: tuple[Capture, Decision | None] | None = None

    def on_odometry(self, odometry: Odometry) -> None:
        self.captures.on_odometry(odometry)

    def on_order(self, order: Order) -> None:
        if order.method.searches:
            # It then only watches the cameras.
            self._brief, self._refusal, self._fault, self._decision_s = None, "", "", math.nan
        elif not self._order or (order.goal_id, order.instruction) != (self._order.goal_id, self._order.instruction):
            self._fault = _NOT_RUN if order.goal_id else ""
            self._flown_m, self._position_m = 0.0, np.full(3, np.nan)
            try:
                self._brief, self._refusal = self._encode_goal(order.instruction), ""
            except InputError as error:
                self._brief, self._refusal = None, str(error)
        self._order, self.captures.airborne = order, order.phase in AIRBORNE

    def step(self, now_s: float) -> tuple[Waypoint, Decision] | None:
        """Call it after each frame. It also runs the model before take-off, so that a bad one never flies."""
        if (capture := self.captures.take(now_s)) is None:
            return None
        decided = self._decide_on(capture)
        self._newest = capture, decided[1] if decided else None
        return decided

    def _encode_goal(self, instruction: str) -> Brief:
        if self._rig_error:
            raise InputError(self._rig_error)
        return self.policy.brief(instruction)

    def _run_policy(self, capture: Capture, order: Order, brief: Brief) -> Decision:
        course, images = brief.bearing.course_from(order.start), self.captures.images_of(capture, self._views)
        return self.policy.decide(brief, course, images, capture.pose, self.hint, self._fuel(capture.pose.position_m))

    def _decide_on(self, capture: Capture) -> tuple[Waypoint, Decision] | None:
        order, brief = self._order, self._brief
        if not (order and brief) or order.phase not in (Phase.PREFLIGHT, Phase.NAVIGATE):
            return None
        if math.isfinite(self.ground_height_m):
            # The policy holds a height above its course line, so the line is moved to the terrain.
            start_m = np.append(order.start.position_m[:2], self.ground_height_m)
            order = replace(order, start=replace(order.start, position_m=start_m))
        decision = self._run_policy(capture, order, brief)
        self._fault = self._flaw_of(decision, capture.pose.position_m)
        waypoint = Waypoint(
            order.goal_id,
            capture.time_s,
            capture.pose,
            decision.waypoint_m,
            decision.stop_probability,
            decision.front_features,
        )
        return None if self._fault else (waypoint, decision)

    def accept(self, took_s: float) -> bool:
        """Call it with how long `step` took to decide. Returns whether the decision is to be flown."""
        self._decision_s = took_s
        return not self._slowness and self._order is not None and self._order.phase is Phase.NAVIGATE

    def take_newest(self) -> tuple[Capture, Decision | None] | None:
        """The last set of frames, and what was decided on it if anything was. Each is given once."""
        newest, self._newest = self._newest, None
        return newest

    def health(self, now_s: float) -> Iterator[Health]:
        engine = self.policy.backend
        values: dict[str, float | str] = {
            "backend": engine.name,
            "precision": engine.precision,
            "decision_s": self._decision_s,
        }
        # A goal may end before the model's first run, which is no fault of the model's.
        yield Health("policy", self._slowness or ("" if self._fault == _NOT_RUN else self._fault), values)
        yield from self.captures.health(now_s)

    def report(self, now_s: float) -> Report[NavigatorState]:
        goal_id = self._order.goal_id if self._order else 0
        if goal_id and self._refusal:
            return Report(goal_id, NavigatorState.REFUSED, self._refusal)
        if self._brief and not self._brief.understood:
            design = self.policy.design
            detail = (
                f"the model was not trained to find that: ask for one of {', '.join(design.kinds)}, "
                f"in one of {', '.join(design.colours)}."
            )
            return Report(goal_id, NavigatorState.UNKNOWN_TARGET, detail)
        # While the model runs no frame is taken, so a slow one makes the cameras seem silent.
        fault = self._slowness or self.captures.fault(now_s) or self._fault
        return Report(goal_id, NavigatorState.NOT_READY if fault else NavigatorState.READY, fault)

    def _fuel(self, position_m: Array) -> float:
        design = self.policy.design
        if design.fuel != "steps":
            return self.fuel_fraction
        self._flown_m += np.nan_to_num(math.dist(position_m, self._position_m))
        self._position_m = position_m
        return design.steps_left(self._flown_m / design.step_m)

    @property
    def _slowness(self) -> str:
        if not self._decision_s > self._max_decision_s:
            return ""
        return (
            f"a decision took {self._decision_s:.2f} s on {self.policy.backend.name}, which is over max_decision_s: "
            "use TensorRT, more `threads` or a smaller model."
        )

    def _flaw_of(self, decision: Decision, position_m: Array) -> str:
        if not np.isfinite([*decision.waypoint_m, decision.stop_probability, *decision.front_features]).all():
            flaw = "not finite"
        elif math.dist(decision.waypoint_m, position_m) > _LONGEST_STEP_M or not 0 <= decision.stop_probability <= 1:
            flaw = "absurd"
        else:
            return ""
        return f"the model's output on {self.policy.backend.name} is {flaw}: export or train it again."
