"""Carries one goal from the checks to the landing, by turning what it hears into the state machine's events."""

import math
from dataclasses import replace
from enum import Enum
from typing import Any

import numpy as np

from airforesight.errors import InputError
from airforesight.flight import endings
from airforesight.flight.goal import NOWHERE, Goal, Outcome
from airforesight.flight.mission_settings import MissionNodeSettings
from airforesight.flight.mission_states import Event, advance
from airforesight.flight.signals import (
    AIRBORNE,
    HOME_UNREACHABLE_STATES,
    HOMEWARD,
    LOW_BATTERY_STATES,
    FlightState,
    FuelState,
    Method,
    NavigatorState,
    Order,
    PerceptionState,
    Phase,
    Pilot,
    PlannerState,
    ProximityState,
    Report,
    SearchState,
    Waypoint,
)
from airforesight.geometry.frames import Array, Odometry, Pose, rotation
from airforesight.language.guard import check_instruction
from airforesight.language.targets import read_single_target, read_targets
from airforesight.search.find import Find
from airforesight.search.settings import FURTHEST_M

REPORTERS: dict[str, type[Enum]] = {
    "offboard": FlightState,
    "navigator": NavigatorState,
    "path_decoder": PlannerState,
    "proximity": ProximityState,
    "fuel_monitor": FuelState,
}
"""Every goal needs these."""
STATES = REPORTERS | {"search": SearchState, "perception": PerceptionState}

_REPORT_TIMEOUT_S = 1.0
_DISCOVERY_S = 15.0
"""DDS repeats a lost announcement only after seconds, and until then a node that is up hears no camera."""
_STOPPED_M_S, _BRAKE_TIMEOUT_S = 0.3, 10.0
_PROGRESS_M = 5.0
_ODOMETER_STEP_M = 0.25
_HOME_RADIUS_M = 5.0
_LANDING_TIMEOUT_S = 240.0
_PAUSABLE = (Phase.PREFLIGHT, Phase.TAKEOFF, Phase.NAVIGATE, Phase.PAUSED)
_LANDS_AFTER = (Outcome.ARRIVED, Outcome.NOT_FOUND, Outcome.BLOCKED)
_TOO_LOW_FOR_GOAL = "the battery is too low for another goal: charge it once the vehicle has landed."
_ENDS_GOAL: dict[Enum, Outcome] = {
    NavigatorState.REFUSED: Outcome.REFUSED,
    NavigatorState.UNKNOWN_TARGET: Outcome.NOT_FOUND,
    SearchState.REFUSED: Outcome.REFUSED,
    FlightState.REFUSED: Outcome.REFUSED,
    FlightState.GAVE_UP: Outcome.FAULT,
    FlightState.BLOCKED: Outcome.BLOCKED,
    FlightState.TAKEN_OVER: Outcome.TAKEN_OVER,
}


class Mission:
    def __init__(self, settings: MissionNodeSettings) -> None:
        self._settings = settings
        self.phase, self.goal = Phase.IDLE, Goal(0, "", finished=True)
        self._next: Goal | None = None
        self._last_id = 0
        self._reports: dict[str, tuple[Report[Any], float]] = {}
        self._odometry: Odometry | None = None
        self._home_m: Array | None = None
        """The position on the ground before the take-off."""
        self._landed = False
        self._has_vehicle = False
        """Whether `offboard` has flown since the ground, and has not been taken over."""
        self._has_started_return = False
        """Whether this flight has had its low-battery return. If that one fails, `offboard` leaves it to PX4."""
        self._heading_correction_rad = 0.0
        self._entered_s = self._healthy_s = 0.0
        self._anchor_m, self._anchored_s = np.zeros(3), 0.0

    @property
    def order(self) -> Order:
        return Order(self.goal.id, self.phase, self.goal.instruction, self.goal.start, self.goal.method)

    def begin(self, instruction: str, now_s: float, *, search: bool = False) -> Goal:
        """It replaces any goal that is being flown, and starts once the vehicle has stopped."""
        goal_id = self._allocate_goal_id(now_s)
        method = Method.SEARCH if search or self._settings.search == "always" else Method.NAVIGATE
        try:
            if self.is_battery_low:
                raise InputError(_TOO_LOW_FOR_GOAL)
            if search and self._settings.search == "never":
                raise InputError("the search node is not running: start the stack with search:=fallback.")
            check_instruction(instruction, searches=method.searches, lands=self._settings.after_goal == "land")
            if self._settings.navigator_reads_tracks and not method.searches:
                read_single_target(instruction)
        except InputError as error:
            return _ended(Goal(goal_id, ""), Outcome.REFUSED, str(error))
        for earlier in filter(None, (self._next, self.goal)):
            self._withdraw(earlier, Outcome.REPLACED, "a newer goal replaced it.", now_s)
        self._next = goal = Goal(goal_id, instruction, method)
        self._start_next(now_s)
        return goal

    def cancel(self, goal: Goal, now_s: float) -> None:
        """Does nothing while `is_battery_low`: only the pilot ends that return."""
        if not self.is_battery_low:
            self._withdraw(goal, Outcome.CANCELLED, "the goal was cancelled.", now_s)

    @property
    def is_battery_low(self) -> bool:
        """Whether the vehicle is airborne and has to come down. It is False in the climb, where the reading sags."""
        is_climbing = self.phase is Phase.TAKEOFF and self._state_of("offboard") is not FlightState.ENGAGING
        is_reported = self._get_latest_state("fuel_monitor") in LOW_BATTERY_STATES
        return not self._landed and not is_climbing and (is_reported or self._has_started_return)

    def pause(self, now_s: float) -> bool:
        """Whether there is a goal to pause. A climb goes on to its end, and a goal that has not taken off waits."""
        goal = self._next or (self.goal if self.phase in _PAUSABLE else None)
        if goal and goal.paused_s is None:
            goal.paused_s = now_s
        return goal is not None

    def resume(self) -> bool:
        """Whether a goal was paused."""
        goal = self._next or self.goal
        was_paused, goal.paused_s = goal.paused_s is not None and goal.outcome is None, None
        return was_paused

    def detail(self, now_s: float) -> str:
        """What the goal is waiting for, or held up by."""
        if self.phase is Phase.IDLE:
            return ""
        if self.phase is Phase.PREFLIGHT and (absent := [node for node in self._needed if not self._state_of(node)]):
            return f"Waiting for {', '.join(absent)}."
        if self.phase is Phase.PREFLIGHT and now_s - self._entered_s < _DISCOVERY_S and self.fault(now_s):
            # Until discovery completes, a healthy node reports its inputs as silent.
            pending = [node for node in self._needed if self._reports[node][0].state.name == "NOT_READY"]
            return f"Waiting for {', '.join(pending) or 'the first state estimate'}."
        if self.phase in (Phase.PREFLIGHT, Phase.TAKEOFF):
            return f"{self._reports['fuel_monitor'][0].detail} {self._hindrance(now_s)}".strip()
        searching = self.goal.method.searches and self.phase is Phase.NAVIGATE
        return self._hindrance(now_s) or (self._reports["search"][0].detail if searching else "")

    def on_report(self, node: str, report: Report[Any], now_s: float) -> None:
        self._reports[node] = report, now_s
        if report.state in (FlightState.CLIMBING, FlightState.FLYING, FlightState.TAKEN_OVER):
            self._has_vehicle = report.state is not FlightState.TAKEN_OVER and self._home_m is not None

    def on_landed(self, landed: bool) -> None:
        """From PX4's land detector. Zero is never taken for the ground's height."""
        self._landed = landed
        if landed:
            self._has_vehicle = self._has_started_return = False
        if landed and self._odometry and self.phase in (Phase.IDLE, Phase.PREFLIGHT):
            self._home_m = self._odometry.pose.position_m

    def on_heading_correction(self, total_rad: float) -> None:
        """PX4 corrects its heading on the first climb, and with it the one that the bearing was measured from."""
        turn_rad, self._heading_correction_rad = total_rad - self._heading_correction_rad, total_rad
        start = self.goal.start
        if turn_rad and start is not NOWHERE and self.phase in (Phase.PREFLIGHT, Phase.TAKEOFF):
            self.goal.start = replace(start, rotation=rotation(start.yaw_rad + turn_rad))

    def on_odometry(self, odometry: Odometry) -> None:
        self._odometry, position_m = odometry, odometry.pose.position_m
        if self.phase is Phase.PREFLIGHT:
            self.goal.position_m = position_m
        elif self.phase in (Phase.TAKEOFF, Phase.NAVIGATE, Phase.PAUSED, Phase.BRAKE):
            moved_m = math.dist(position_m, self.goal.position_m)
            # Shorter steps would add up the estimate's noise.
            if moved_m > _ODOMETER_STEP_M:
                self.goal.position_m, self.goal.path_length_m = position_m, self.goal.path_length_m + moved_m

    def on_find(self, goal_id: int, find: Find) -> None:
        if goal_id == self.goal.id and self.goal.outcome is None:
            self.goal.finds.append(find)

    def on_waypoint(self, waypoint: Waypoint, pilot: Pilot = Pilot.NAVIGATOR) -> bool:
        """Whether it is to be flown."""
        if waypoint.goal_id != self.goal.id or pilot is not self._pilot:
            return False
        self.goal.stop_probability = waypoint.stop_probability
        self.goal.stop_votes = (
            self.goal.stop_votes + 1 if waypoint.stop_probability > self._settings.stop_probability else 0
        )
        return True

    def step(self, now_s: float) -> None:
        if self.phase is not Phase.IDLE and (event := self._verdict(now_s) or self._progress(now_s)):
            self._fire(event, now_s)
        if self.is_battery_low:
            self._enforce_return(now_s)
        self._start_next(now_s)

    def _allocate_goal_id(self, now_s: float) -> int:
        # Other nodes remember how a goal ended, so an id must not come again, even after this node restarts.
        self._last_id = max(self._last_id + 1, int(now_s))
        return self._last_id

    def _enforce_return(self, now_s: float) -> None:
        """Ends the goals that wait. With none under way, it starts one of its own, which has no client."""
        if self._next:
            self._withdraw(self._next, Outcome.LOW_BATTERY, _TOO_LOW_FOR_GOAL, now_s)
        if self.phase in (Phase.PREFLIGHT, Phase.TAKEOFF):
            self._fire(self._finish(_TOO_LOW_FOR_GOAL, Outcome.LOW_BATTERY), now_s)
        if self.phase is Phase.IDLE and self._has_vehicle and not self._has_started_return:
            self.goal = Goal(self._allocate_goal_id(now_s), "", start=self._locate_start())
            self._healthy_s = now_s
            self._decide(Outcome.LOW_BATTERY, self._reports["fuel_monitor"][0].detail)
            self._fire(Event.LOW_BATTERY, now_s)
        self._has_started_return |= self.phase in (*HOMEWARD, Phase.LAND)

    def _start_next(self, now_s: float) -> None:
        if self._next and self.phase is Phase.IDLE:
            self.goal, self._next, self._healthy_s = self._next, None, now_s
            self._fire(Event.GOAL, now_s)

    def _withdraw(self, goal: Goal, outcome: Outcome, message: str, now_s: float) -> None:
        if goal is self._next:
            self._next = None
            _ended(goal, outcome, message)
        elif not goal.finished:
            goal.may_land = False
            self._fire(self._decide(outcome, message), now_s)

    def _fire(self, event: Event, now_s: float) -> None:
        if (phase := advance(self.phase, event)) is not self.phase:
            self.phase, self._entered_s = phase, now_s
            self._anchored_s = now_s
            self.goal.finished, self.goal.stop_votes = phase is Phase.IDLE, 0

    def _decide(self, outcome: Outcome, message: str) -> Event:
        self.goal.conclude(outcome, message)
        return Event.DECIDED

    def _finish(self, message: str, outcome: Outcome = Outcome.FAULT) -> Event:
        self._decide(outcome, message)
        return Event.FINISHED

    def _state_of(self, node: str) -> Enum | None:
        report, _ = self._reports.get(node, (None, 0))
        return report.state if report and report.goal_id == self.goal.id else None

    def _get_latest_state(self, node: str) -> Enum | None:
        """Returns the state whichever goal it answered, since goals may change faster than the reports."""
        return self._reports[node][0].state if node in self._reports else None

    @property
    def _pilot(self) -> Pilot | None:
        if self.phase is Phase.NAVIGATE:
            return Pilot.SEARCH if self.goal.method.searches else Pilot.NAVIGATOR
        return Pilot.FUEL_MONITOR if self.phase in HOMEWARD else None

    @property
    def _needed(self) -> list[str]:
        if self.phase in (*HOMEWARD, Phase.LAND):
            return [node for node in REPORTERS if node != "navigator"]
        settings, searches = self._settings, self.goal.method.searches
        reads_tracks = settings.search_reads_tracks if searches else settings.navigator_reads_tracks
        return [*REPORTERS, *["search"] * searches, *["perception"] * reads_tracks]

    def _verdict(self, now_s: float) -> Event | None:
        for node in self._needed:
            state = self._state_of(node)
            if state is NavigatorState.UNKNOWN_TARGET and (self.goal.method.searches or self._hand_over(now_s)):
                continue
            if state is FuelState.REFUSED and self.phase is Phase.PREFLIGHT:
                return self._finish(self._reports[node][0].detail, Outcome.REFUSED)
            if state in _ENDS_GOAL:
                return self._finish(self._reports[node][0].detail, _ENDS_GOAL[state])
        return None

    def _hand_over(self, now_s: float) -> bool:
        """Gives the goal to the search, if that is wanted and the instruction names a thing."""
        is_out_of_reach = self.phase is Phase.NAVIGATE and self.goal.range_m > FURTHEST_M
        if self._settings.search != "fallback" or self.goal.method.searches or is_out_of_reach:
            return False
        try:
            read_targets(self.goal.instruction)
        except InputError:
            return False
        self.goal.method, self._anchored_s = Method.FALLBACK, now_s
        return True

    def fault(self, now_s: float) -> str:
        """Why no goal can be flown now, or an empty string."""
        for node in self._needed:
            if self._state_of(node) is None or now_s - self._reports[node][1] > _REPORT_TIMEOUT_S:
                return f"the {node} node does not answer: see its log, and start it again."
            if self._reports[node][0].state.name == "NOT_READY":
                return self._reports[node][0].detail
        is_resuming = self.phase in HOMEWARD and self._state_of("offboard") is FlightState.ENGAGING
        if self.phase in AIRBORNE and self._state_of("offboard") is not FlightState.FLYING and not is_resuming:
            return "the offboard node no longer has the vehicle: see its log, and land by hand."
        if self._home_m is None:
            return "the ground's height is unknown: start airforesight before take-off."
        return ""

    def _hindrance(self, now_s: float) -> str:
        return self.fault(now_s) or self._reports["offboard"][0].detail

    def _progress(self, now_s: float) -> Event | None:
        fault = self.fault(now_s)
        if not fault or (self.phase is Phase.PREFLIGHT and self._is_starting_up(now_s)):
            self._healthy_s = now_s
        lasting = now_s - self._healthy_s > self._settings.fault_timeout_s
        paused_s, timeout_s = self.goal.paused_s, self._settings.pause_timeout_s
        if self.phase in _PAUSABLE and paused_s is not None and now_s - paused_s > timeout_s:
            return self._decide(Outcome.CANCELLED, f"the goal was paused for over {timeout_s:.0f} s: send it again.")
        if self.phase is Phase.PREFLIGHT:
            return self._decide(Outcome.REFUSED, fault) if lasting else self._check(fault)
        if self.phase in (Phase.BRAKE, Phase.LAND):
            return self._brake(now_s) if self.phase is Phase.BRAKE else self._land(now_s)
        if self.phase in HOMEWARD:
            return self._abandon_return(fault) if lasting else self._head_home(now_s)
        if self.phase is not Phase.TAKEOFF and self.is_battery_low:
            return self._decide(Outcome.LOW_BATTERY, self._reports["fuel_monitor"][0].detail)
        if lasting:
            return self._decide(Outcome.FAULT, fault)
        return self._take_off(fault) if self.phase is Phase.TAKEOFF else self._navigate(now_s)

    def _is_starting_up(self, now_s: float) -> bool:
        absent = any(self._state_of(node) in (None, FlightState.NOT_READY) for node in self._needed)
        return now_s - self._entered_s < min(math.inf if absent else _DISCOVERY_S, self._settings.startup_timeout_s)

    def _check(self, fault: str) -> Event | None:
        if fault or self._odometry is None or self.goal.paused_s is not None:
            return None
        if self.goal.start is NOWHERE:
            self.goal.start = self._locate_start()
        return Event.CHECKS_PASSED

    def _locate_start(self) -> Pose:
        """Returns the vehicle's level pose, at the height of the ground that it took off from."""
        assert self._odometry is not None
        assert self._home_m is not None
        level = self._odometry.pose.levelled()
        return Pose(np.array([*level.position_m[:2], self._home_m[2]]), level.rotation)

    def _take_off(self, fault: str) -> Event | None:
        state = self._state_of("offboard")
        if state not in (FlightState.CLIMBING, FlightState.FLYING):
            # A pilot may take minutes to hand over, and must not do so to a stack that has lost a camera since.
            return Event.CHECKS_LAPSED if fault or self.goal.paused_s is not None else None
        return Event.AIRBORNE if state is FlightState.FLYING and not (fault or self._landed) else None

    def _navigate(self, now_s: float) -> Event | None:
        goal = self.goal
        report, _ = self._reports.get("search" if goal.method.searches else "navigator", (None, 0))
        if goal.paused_s is not None or self.phase is Phase.PAUSED:
            return Event.RESUME if goal.paused_s is None else Event.PAUSE
        if goal.method.searches:
            ending = endings.of_search(goal, report)
        else:
            ending = endings.of_navigation(goal, report, self._settings)
        if not (ending := ending or self._stall(now_s)):
            return None
        return None if ending[0] is Outcome.NOT_FOUND and self._hand_over(now_s) else self._decide(*ending)

    def _has_stalled(self, now_s: float) -> bool:
        if self._odometry and math.dist(self._odometry.pose.position_m, self._anchor_m) > _PROGRESS_M:
            self._anchor_m, self._anchored_s = self._odometry.pose.position_m, now_s
        # A landing approach moves little while it checks neighboring sites.
        return now_s - self._anchored_s >= self._settings.stall_timeout_s * (
            2 if self.phase is Phase.FIND_LANDING else 1
        )

    def _stall(self, now_s: float) -> endings.Ending | None:
        timeout_s = self._settings.stall_timeout_s
        if not self._has_stalled(now_s):
            return None
        if self._state_of("path_decoder") is PlannerState.BLOCKED:
            return Outcome.BLOCKED, "no clear way leads on: fly the vehicle clear, and try again."
        if hindrance := self._hindrance(now_s):
            return Outcome.FAULT, hindrance
        return Outcome.NOT_FOUND, f"the vehicle made no progress for {timeout_s:.0f} s: {endings.REMEDY}"

    def _brake(self, now_s: float) -> Event | None:
        moving = self._odometry is None or np.linalg.norm(self._odometry.velocity_m_s) > _STOPPED_M_S
        if moving and now_s - self._entered_s < _BRAKE_TIMEOUT_S:
            return None
        goal, fuel = self.goal, self._state_of("fuel_monitor")
        if not goal.may_land or goal.outcome not in (*_LANDS_AFTER, Outcome.LOW_BATTERY):
            return Event.FINISHED
        wish = "return" if goal.outcome is Outcome.LOW_BATTERY else self._settings.after_goal
        if wish == "land" or fuel in HOME_UNREACHABLE_STATES:
            return Event.STOPPED_TO_LAND
        return Event.STOPPED_TO_RETURN if wish == "return" or fuel is FuelState.TURN_HOME else Event.FINISHED

    def _head_home(self, now_s: float) -> Event | None:
        fuel, stalled = self._reports["fuel_monitor"][0], self._has_stalled(now_s)
        is_over_home = fuel.state is FuelState.HOME
        self.goal.is_home = is_over_home or self._is_near_home
        is_over_site = self.phase is Phase.FIND_LANDING and self._state_of("path_decoder") is PlannerState.OVER_SITE
        if is_over_site or (is_over_home and not self._settings.checks_landing_site):
            return Event.OVER_SITE
        if is_over_home and self.phase is Phase.RETURN:
            return Event.OVER_HOME
        if self.phase is Phase.RETURN and (stalled or fuel.state in HOME_UNREACHABLE_STATES):
            self._decide(Outcome.FAULT, "the way home is blocked." if stalled else fuel.detail)
            return Event.OUT_OF_REACH
        if fuel.state is FuelState.EMPTY:
            self._decide(Outcome.FAULT, "there was no time to reach a clear site.")
            return Event.EMPTY
        if stalled:
            remedy = "" if self.is_battery_low else ", so the vehicle hovers: land it by hand"
            return self._abandon_return(f"no clear landing site is in reach{remedy}.")
        return None

    @property
    def _is_near_home(self) -> bool:
        if self._odometry is None or self._home_m is None:
            return False
        return math.dist(self._odometry.pose.position_m[:2], self._home_m[:2]) < _HOME_RADIUS_M

    def _abandon_return(self, reason: str) -> Event:
        self._decide(Outcome.FAULT, reason)
        return self._finish("the low-battery return is left to PX4.") if self.is_battery_low else Event.FINISHED

    def _land(self, now_s: float) -> Event | None:
        if self._state_of("offboard") is FlightState.LANDED:
            return self._finish("landed at home." if self.goal.is_home else "landed.")
        if now_s - self._reports["offboard"][1] > self._settings.fault_timeout_s:
            return self._finish("the offboard node stopped answering during the landing: see its log.")
        if now_s - self._entered_s > _LANDING_TIMEOUT_S:
            return self._finish("the landing did not finish in time: land the vehicle by hand.")
        return None


def _ended(goal: Goal, outcome: Outcome, message: str) -> Goal:
    """For one that never began."""
    goal.conclude(outcome, message)
    goal.finished = True
    return goal
