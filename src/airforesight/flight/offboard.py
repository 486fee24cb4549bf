"""The only writer to PX4. Decides who has the vehicle, and speaks only while that is us."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from airforesight.flight.autopilot import (
    HEARTBEAT_TIMEOUT_S,
    SILENCE,
    Ack,
    Action,
    Battery,
    Mode,
    Status,
    Telemetry,
    Uplink,
)
from airforesight.flight.commands import Request
from airforesight.flight.engagement import Engagement
from airforesight.flight.guidance import Guidance
from airforesight.flight.inbox import Inbox
from airforesight.flight.observer import Observer
from airforesight.flight.offboard_settings import OffboardSettings
from airforesight.flight.pace import Pace
from airforesight.flight.return_watchdog import ReturnWatchdog
from airforesight.flight.signals import HOMEWARD, FlightState, FuelState, Health, Order, Phase, Report
from airforesight.geometry.frames import Array, Odometry
from airforesight.planning.trajectory import Trajectory

_STARTING = (Phase.PREFLIGHT, Phase.TAKEOFF)
_DESCENDING = (*HOMEWARD, Phase.BRAKE, Phase.LAND)
_MODE_ACTIONS = {Mode.HOLD: Action.HOLD, Mode.RETURN: Action.RETURN, Mode.LAND: Action.LAND}
_NO_MULTICOPTER = "PX4's MAV_TYPE is not a multicopter's, and the stack flies no other airframe: check that parameter."
_OPEN_SKY_REMEDY = "take off under open sky, clear of people and walls."
_LONGEST_SILENCE_S = 0.8 * HEARTBEAT_TIMEOUT_S


@dataclass
class _Standby:
    in_own_hold: bool = False
    """PX4 holds because we asked it to, so the vehicle is not the pilot's."""


@dataclass
class _Engaging:
    engagement: Engagement
    in_own_hold: bool


@dataclass
class _Flying:
    guidance: Guidance
    fault_since_s: float = math.inf
    idle_since_s: float = math.inf


@dataclass
class _Releasing:
    """Asking for Hold, Return or Land. If `previous_mode` is Offboard, we fly on until PX4 switches."""

    mode: Mode
    previous_mode: Mode
    request: Request
    guidance: Guidance | None
    outcome: Report[FlightState] | None


@dataclass
class _Landing:
    """PX4 brings the vehicle down in the `mode` that we requested: Return or Land."""

    mode: Mode
    outcome: Report[FlightState] | None


@dataclass
class _LockedOut:
    """Silent until the vehicle is disarmed."""

    detail: str


_Stage = _Standby | _Engaging | _Flying | _Releasing | _Landing | _LockedOut


class OffboardController:
    """Call `step` at 50 Hz. All times are of one clock, the one that trajectories are timed by."""

    def __init__(self, settings: OffboardSettings) -> None:
        self._settings = settings
        self._inbox = Inbox(settings)
        self._observer = Observer(settings)
        self._watchdog = ReturnWatchdog()
        self._stage: _Stage = _Standby()
        self._outcome: Report[FlightState] | None = None
        self._now_s = 0.0
        self._heartbeat_s = -math.inf
        self._setpoints = Pace()
        self._leaving = False
        self._followed: Trajectory | None = None
        self.latency_s: float | None = None
        """If the last step's setpoint was the first to follow from some frames: how long ago they were taken."""
        self.mismatch = ""
        """Set it to why PX4's topics do not match ours, if the graph shows that."""

    def on_order(self, order: Order, now_s: float) -> None:
        self._inbox.on_order(order, now_s)

    def on_trajectory(self, trajectory: Trajectory, now_s: float) -> None:
        self._inbox.on_trajectory(trajectory, now_s)

    def on_obstacles(self, points_m: Array, now_s: float) -> None:
        self._inbox.obstacles.on_points(points_m, now_s)

    def on_fuel_state(self, state: FuelState, now_s: float) -> None:
        self._watchdog.on_fuel_state(state, now_s)

    def hand_back(self) -> None:
        """For shutdown: requests Hold, or Return on a low battery, and never engages again.

        Go on stepping until `is_released`.
        """
        self._leaving = True

    def abort(self) -> None:
        """After an exception: as `hand_back`, but computes no more setpoints, since that code may be what raised."""
        self.hand_back()
        if isinstance(self._stage, _Flying):
            self._stage = self._hand_over(None)
        if isinstance(self._stage, _Releasing):
            self._stage.guidance = None

    def step(self, telemetry: Telemetry, now_s: float) -> Uplink:
        self._now_s = now_s
        self._observer.update(telemetry, now_s)
        status = self._observer.status
        if status is None:
            return SILENCE
        self._watchdog.update(now_s, is_attended=self._is_return_attended)
        self._stage = self._next_stage(status)
        uplink = self._speak(status, telemetry.acks)
        if uplink.heartbeat:
            self._heartbeat_s = now_s
        if uplink.setpoint:
            self._setpoints.tick(now_s)
        self.latency_s = self._latency_s(uplink)
        return uplink

    @property
    def has_control(self) -> bool:
        return isinstance(self._stage, _Flying | _Releasing)

    @property
    def is_released(self) -> bool:
        """Whether the vehicle can be left to PX4 as it is."""
        return not self.has_control and self._is_return_attended

    @property
    def is_engaged(self) -> bool:
        """Whether it has the vehicle, is about to, or is seeing a landing through."""
        return not isinstance(self._stage, _Standby | _LockedOut)

    @property
    def heading_correction_rad(self) -> float:
        """The sum of the estimator's heading resets so far."""
        return self._observer.frame.heading_correction_rad

    @property
    def landed(self) -> bool:
        return not self._link_fault and bool(self._observer.landed)

    @property
    def battery(self) -> Battery:
        return self._observer.battery

    @property
    def odometry(self) -> Odometry | None:
        """The newest valid estimate, stamped when it was received, in a frame that PX4's resets do not move."""
        return self._observer.odometry

    @property
    def fence_polygon_m(self) -> Array:
        """The (n, 2) corners of the horizontal fence in the frame of `odometry`: the same array until it moves."""
        return self._observer.fence.get_polygon_m()

    @property
    def report(self) -> Report[FlightState]:
        if self._outcome is not None and self._goal_is_over:
            return self._outcome
        match self._stage:
            case _LockedOut(detail):
                return self._report(FlightState.TAKEN_OVER, detail)
            case _Flying(guidance):
                return self._report(FlightState.CLIMBING if guidance.climbing else FlightState.FLYING, guidance.fault)
            case _Releasing(Mode.LAND | Mode.RETURN) | _Landing():
                return self._report(FlightState.LANDING)
            case _Releasing():
                # Not FLYING: a new goal would take that for the end of its take-off.
                return self._report(FlightState.STANDBY if self._inbox.phase in _STARTING else FlightState.FLYING)
            case _Engaging(engagement):
                return self._report(FlightState.ENGAGING, self._link_fault or engagement.detail)
        return self._report(FlightState.NOT_READY if self._link_fault else FlightState.STANDBY, self._link_fault)

    def health(self, now_s: float) -> Iterator[Health]:
        yield from self._observer.health(self._link_fault, now_s)
        if self.has_control:
            pace = self._setpoints
            yield Health("setpoints", "", {"rate_hz": pace.rate_hz(now_s), "longest_gap_s": pace.longest_gap_s()})

    def _latency_s(self, uplink: Uplink) -> float | None:
        trajectory = self._inbox.trajectory
        if not (uplink.setpoint and trajectory and trajectory.captured_s) or trajectory is self._followed:
            return None
        self._followed = trajectory
        return self._now_s - trajectory.captured_s

    def _speak(self, status: Status, acks: tuple[Ack, ...]) -> Uplink:
        # The pilot may have taken over since the last status, and a command would overrule them. So it waits for one.
        may_command = not status.armed or self._observer.status_s == self._now_s
        match self._stage:
            case _Flying(guidance):
                return Uplink(heartbeat=True, setpoint=guidance.step(self._now_s))
            case _Engaging(engagement, in_own_hold) if self._may_engage(in_own_hold=in_own_hold):
                pilot_is_flying = status.armed and not self._observer.landed and not in_own_hold
                return engagement.step(
                    status, acks, self._now_s, pilot_is_flying=pilot_is_flying, may_command=may_command
                )
            case _Releasing(_, previous_mode, request, guidance):
                commands = request.step(acks, status.system_id, self._now_s, may_send=may_command)
                setpoint = None if guidance is None else guidance.step(self._now_s, halt=True)
                return Uplink(previous_mode is Mode.OFFBOARD, setpoint, commands)
        # PX4's land detector reads setpoints in every mode, and a heartbeat would end an Offboard-loss failsafe.
        return SILENCE

    def _next_stage(self, status: Status) -> _Stage:
        stage = self._stage
        if isinstance(stage, _Standby):
            return self._after_standby(stage, status)
        if isinstance(stage, _Engaging):
            return self._after_engaging(stage, status)
        if isinstance(stage, _LockedOut):
            self._end_goal(FlightState.TAKEN_OVER, stage.detail)
            return stage if status.armed else _Standby()
        if not status.armed:
            if isinstance(stage, _Landing) or (isinstance(stage, _Releasing) and stage.mode is Mode.LAND):
                self._conclude(stage.outcome)
            else:
                self._end_goal(FlightState.TAKEN_OVER, "The vehicle was disarmed: read the reason in PX4's log.")
            return _Standby()
        if fault := self._observer.status_fault(self._now_s):
            # The pilot may have the vehicle by now, so even a Hold command could overrule them.
            return self._lock_out(FlightState.GAVE_UP, fault)
        if isinstance(stage, _Landing):
            return self._after_landing(stage, status)
        if isinstance(stage, _Releasing):
            return self._after_releasing(stage, status)
        return self._lost_offboard(status) or self._after_flying(stage)

    def _after_standby(self, stage: _Standby, status: Status) -> _Stage:
        if stage.in_own_hold and not (status.armed and _is_in(Mode.HOLD, status)):
            # A pilot who hands over by switch has to leave Hold on the way back to Offboard.
            taken = status.armed and (status.failsafe or self._settings.auto_arm)
            return self._yield_to(status) if taken else _Standby()
        if self._may_engage(in_own_hold=stage.in_own_hold):
            return self._engage(stage, status)
        if self._observer.status_fault(self._now_s):
            return stage
        if stage.in_own_hold and self._is_ordered(Phase.LAND):
            return self._release(Mode.LAND, self._report(FlightState.LANDED))
        if stage.in_own_hold and self._must_return and (self._leaving or self._watchdog.has_expired(self._now_s)):
            return self._hand_over(None)
        if not status.armed and self._is_ordered(Phase.LAND):
            self._end_goal(FlightState.LANDED)
        return stage

    def _engage(self, stage: _Standby, status: Status) -> _Stage:
        if status.armed and status.failsafe:
            return self._yield_to(status)
        if refusal := self._get_refusal(status):
            self._end_goal(FlightState.REFUSED, refusal)
            return stage
        engagement = Engagement(self._settings, status, self._now_s, is_resuming=self._inbox.phase in HOMEWARD)
        return _Engaging(engagement, stage.in_own_hold)

    def _get_refusal(self, status: Status) -> str:
        """Returns why no flight may start, or an empty string."""
        if not status.is_multicopter:
            return _NO_MULTICOPTER
        position_m = self._observer.motion.position_m
        if (refusal := self._observer.fence.refusal(position_m, landed=self.landed)) or not self.landed:
            return refusal
        obstruction = self._inbox.get_climb_column(position_m, position_m.z).describe_obstruction()
        return obstruction and f"{obstruction}: {_OPEN_SKY_REMEDY}"

    def _after_engaging(self, stage: _Engaging, status: Status) -> _Stage:
        if stage.engagement.overruled(status):
            return self._yield_to(status)
        stage.in_own_hold &= status.mode is Mode.HOLD
        heard = self._now_s - self._heartbeat_s < HEARTBEAT_TIMEOUT_S
        if heard and status.armed and _is_in(Mode.OFFBOARD, status):
            self._setpoints = Pace()
            return _Flying(Guidance(self._settings, self._inbox, self._observer, self._now_s))
        if stage.in_own_hold and self._inbox.phase in HOMEWARD and not stage.engagement.is_resuming:
            # A return replaced a goal that waited for the pilot, and must not wait too.
            return _Standby(in_own_hold=True)
        if failure := stage.engagement.failure(self._now_s):
            self._end_goal(FlightState.REFUSED, failure)
            return _Standby(stage.in_own_hold)
        # After a withdrawn order PX4 may still switch, for as long as it remembers our heartbeat.
        return stage if heard or self._may_engage(in_own_hold=stage.in_own_hold) else _Standby(stage.in_own_hold)

    def _after_flying(self, stage: _Flying) -> _Stage:
        now_s, guidance = self._now_s, stage.guidance
        stage.fault_since_s = min(stage.fault_since_s, now_s) if guidance.fault else math.inf
        stage.idle_since_s = min(stage.idle_since_s, now_s) if self._inbox.phase is Phase.IDLE else math.inf
        if self._inbox.phase is Phase.LAND:
            return self._release(Mode.LAND, self._report(FlightState.LANDED))
        if guidance.climb_obstruction:
            # Not Hold: a later Return, from a failsafe or the pilot, would climb into the obstacle.
            detail = f"{guidance.climb_obstruction}, so PX4 was asked to land: {_OPEN_SKY_REMEDY}"
            return self._release(Mode.LAND, self._report(FlightState.BLOCKED, detail))
        # While a return is due, the watchdog's timeout replaces the idle one: the mission may be about to start it.
        is_idle = now_s - stage.idle_since_s >= self._settings.idle_hold_after_s and not self._must_return
        if self._leaving or is_idle or self._watchdog.has_expired(now_s):
            return self._hand_over(None)
        if now_s - stage.fault_since_s >= self._settings.give_up_after_s:
            state = FlightState.BLOCKED if guidance.blocked else FlightState.GAVE_UP
            return self._hand_over(self._report(state, guidance.fault))
        return stage

    def _after_releasing(self, stage: _Releasing, status: Status) -> _Stage:
        if _is_in(stage.mode, status):
            if stage.mode is not Mode.LAND:
                self._conclude(stage.outcome)
            return _Standby(in_own_hold=True) if stage.mode is Mode.HOLD else _Landing(stage.mode, stage.outcome)
        if stage.previous_mode is not Mode.OFFBOARD:
            if not _is_in(stage.previous_mode, status):
                return self._yield_to(status)
        elif lost := self._lost_offboard(status):
            return lost
        if not (failure := stage.request.failure):
            return stage
        if stage.mode is Mode.HOLD:
            return self._lock_out(FlightState.GAVE_UP, failure)
        # From Hold, the watchdog repeats the request.
        fallback_mode = Mode.RETURN if stage.previous_mode is Mode.RETURN else Mode.HOLD
        return self._release(fallback_mode, self._report(FlightState.GAVE_UP, failure))

    def _after_landing(self, stage: _Landing, status: Status) -> _Stage:
        if status.mode is not stage.mode:
            return self._yield_to(status)
        if _is_in(Mode.RETURN, status) and self._must_return and self._watchdog.fallback_mode is Mode.LAND:
            return self._release(Mode.LAND, stage.outcome)
        return stage

    def _lost_offboard(self, status: Status) -> _LockedOut | None:
        if not _is_in(Mode.OFFBOARD, status):
            return self._yield_to(status)
        if (gap_s := self._now_s - self._heartbeat_s) > HEARTBEAT_TIMEOUT_S:
            # The status that says so may still be queued, and the next heartbeat would undo the failsafe.
            detail = f"Setpoints stalled for {gap_s:.1f} s, which starts PX4's failsafe: lower this computer's load."
            return self._lock_out(FlightState.TAKEN_OVER, detail)
        if self._observer.silence_s(self._now_s) > _LONGEST_SILENCE_S:
            # If PX4 cannot hear us either, its failsafe starts unseen, and a later heartbeat would end it.
            detail = f"PX4 was silent for {_LONGEST_SILENCE_S:g} s: check the link and the XRCE-DDS agent."
            return self._lock_out(FlightState.GAVE_UP, detail)
        return None

    def _hand_over(self, outcome: Report[FlightState] | None) -> _Releasing:
        """Leaves the vehicle to PX4: in Hold, unless the battery requires a descent."""
        if not self._must_return:
            return self._release(Mode.HOLD, outcome)
        mode, reason = self._watchdog.fallback_mode, self._watchdog.get_return_reason(self._now_s)
        detail = f"{outcome.detail if outcome else ''} {reason}, so PX4 was asked for {mode.label}.".strip()
        return self._release(mode, self._report(outcome.state if outcome else FlightState.GAVE_UP, detail))

    def _release(self, mode: Mode, outcome: Report[FlightState] | None) -> _Releasing:
        match self._stage:
            case _Flying(guidance):
                return _Releasing(mode, Mode.OFFBOARD, self._build_request(mode), guidance, outcome)
            case _Releasing(_, previous_mode, _, previous_guidance):
                return _Releasing(mode, previous_mode, self._build_request(mode), previous_guidance, outcome)
        previous_mode = self._stage.mode if isinstance(self._stage, _Landing) else Mode.HOLD
        return _Releasing(mode, previous_mode, self._build_request(mode), None, outcome)

    def _build_request(self, mode: Mode) -> Request:
        return Request(_MODE_ACTIONS[mode], self._settings)

    def _yield_to(self, status: Status) -> _LockedOut:
        by_failsafe = status.failsafe or status.mode is not status.intended_mode
        who = "A PX4 failsafe" if by_failsafe else "The pilot"
        detail = f"{who} took over in {status.mode.label}: land and disarm before the next goal."
        return self._lock_out(FlightState.TAKEN_OVER, detail)

    def _lock_out(self, state: FlightState, detail: str) -> _LockedOut:
        self._end_goal(state, detail)
        return _LockedOut(detail)

    def _end_goal(self, state: FlightState, detail: str = "") -> None:
        self._conclude(self._report(state, detail))

    def _conclude(self, outcome: Report[FlightState] | None) -> None:
        """A goal keeps its first outcome."""
        if not self._goal_is_over:
            self._outcome = outcome

    def _report(self, state: FlightState, detail: str = "") -> Report[FlightState]:
        return Report(self._inbox.goal_id, state, detail)

    def _is_ordered(self, phase: Phase) -> bool:
        return self._inbox.phase is phase and not self._goal_is_over and not self._inbox.order_fault(self._now_s)

    def _may_engage(self, *, in_own_hold: bool) -> bool:
        """A take-off engages. So does a return, but only from the Hold that we set, where the vehicle is still ours."""
        phases = (Phase.TAKEOFF, *HOMEWARD) if in_own_hold else (Phase.TAKEOFF,)
        return any(map(self._is_ordered, phases)) and not self._link_fault and not self._leaving

    @property
    def _must_return(self) -> bool:
        return not self._observer.landed and bool(self._watchdog.get_return_reason(self._now_s))

    @property
    def _is_return_attended(self) -> bool:
        match self._stage:
            case _Flying(guidance):
                is_climbing = guidance.climbing and self._is_ordered(Phase.TAKEOFF)
                return not self._must_return or is_climbing or any(map(self._is_ordered, _DESCENDING))
            case _Standby(in_own_hold=True):
                return not self._must_return
        return True

    @property
    def _goal_is_over(self) -> bool:
        return self._outcome is not None and self._outcome.goal_id == self._inbox.goal_id

    @property
    def _link_fault(self) -> str:
        observer, now_s = self._observer, self._now_s
        fault = self.mismatch or observer.status_fault(now_s) or observer.estimate_fault(now_s)
        return fault or (observer.pace_fault(now_s) if isinstance(self._stage, _Standby | _Engaging) else "")


def _is_in(mode: Mode, status: Status) -> bool:
    return status.mode is mode and status.intended_mode is mode and not status.failsafe
