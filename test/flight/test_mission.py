import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airforesight.flight.goal import Outcome
from airforesight.flight.mission import REPORTERS, Mission
from airforesight.flight.mission_settings import MissionNodeSettings
from airforesight.flight.mission_states import Event, advance
from airforesight.flight.signals import (
    FlightState,
    FuelState,
    Method,
    NavigatorState,
    Phase,
    Pilot,
    PlannerState,
    ProximityState,
    Report,
    SearchState,
    Waypoint,
)
from airforesight.geometry.frames import Odometry, Pose

WELL = {
    "offboard": FlightState.FLYING,
    "navigator": NavigatorState.READY,
    "path_decoder": PlannerState.READY,
    "proximity": ProximityState.READY,
    "fuel_monitor": FuelState.READY,
}


class Bench:
    """A mission whose vehicle and nodes say what the test wants."""

    def __init__(self, *, landed=True, **settings):
        self.mission, self.now_s = Mission(MissionNodeSettings(**settings)), 0.0
        self.move_to(0, 0, -3)
        self.mission.on_landed(landed)
        self.mission.on_landed(False)
        self.mission.begin("the red van", self.now_s)

    def move_to(self, *position_m):
        self.pose = Pose(np.array(position_m, float), np.eye(3))
        self.mission.on_odometry(Odometry(self.now_s, self.pose, np.zeros(3)))

    def run(self, seconds, **states):
        for _ in range(round(seconds * 10)):
            self.now_s += 0.1
            for node, state in (WELL | states).items():
                if state:
                    report = Report(self.mission.goal.id, state, "" if state is WELL.get(node) else f"{node} says why.")
                    self.mission.on_report(node, report, self.now_s)
            self.mission.step(self.now_s)
        return self.mission.phase, self.mission.goal.outcome

    def vote(self, *probabilities):
        for each in probabilities:
            self.mission.on_waypoint(
                Waypoint(self.mission.goal.id, self.now_s, self.pose, np.zeros(3), each, np.zeros(1))
            )


def flying(**settings):
    bench = Bench(**settings)
    assert bench.run(0.2) == (Phase.NAVIGATE, None)
    return bench


@given(st.lists(st.sampled_from(Event), max_size=30))
def test_no_order_of_events_flies_without_checks_or_lands_without_a_site(events):
    phase = Phase.IDLE
    for event in events:
        before, phase = phase, advance(phase, event)
        if phase is not before and phase in (Phase.TAKEOFF, Phase.NAVIGATE, Phase.LAND):
            airborne = Event.RESUME if before is Phase.PAUSED else Event.AIRBORNE
            allowed = {Phase.TAKEOFF: Event.CHECKS_PASSED, Phase.NAVIGATE: airborne, Phase.LAND: Event.OVER_SITE}
            assert event is allowed[phase] or (before, event) == (Phase.FIND_LANDING, Event.EMPTY)
            assert before is not Phase.IDLE


@given(st.lists(st.fixed_dictionaries({node: st.sampled_from([None, *states]) for node, states in REPORTERS.items()})))
def test_whatever_the_nodes_report_a_goal_ends_with_one_outcome_and_it_is_not_arrived(reports):
    bench = Bench(after_goal="land")
    goal, outcomes = bench.mission.goal, []
    for duration_s, states in [*((1, states) for states in reports), (70, {"offboard": None})]:
        bench.run(duration_s, **states)
        outcomes.append(goal.outcome)
    assert bench.mission.phase is Phase.IDLE
    assert len(set(outcomes) - {None}) == 1
    assert outcomes[-1] is not Outcome.ARRIVED


def test_arrival_takes_three_votes_in_a_row():
    bench = flying()
    bench.vote(0.9, 0.9, 0.2, 0.9, 0.9)
    assert bench.run(0.1) == (Phase.NAVIGATE, None)
    bench.vote(0.9)
    assert bench.run(0.1) == (Phase.BRAKE, Outcome.ARRIVED)


def test_a_waypoint_of_an_earlier_goal_is_not_flown():
    bench = flying()
    assert not bench.mission.on_waypoint(
        Waypoint(bench.mission.goal.id - 1, 0, bench.pose, np.zeros(3), 1, np.zeros(1))
    )


@pytest.mark.parametrize(("after_goal", "phase"), [("land", Phase.FIND_LANDING), ("hover", Phase.IDLE)])
def test_beyond_its_range_the_target_is_not_found(after_goal, phase):
    bench = flying(after_goal=after_goal)
    bench.move_to(451, 0, 20)
    assert bench.run(0.3) == (phase, Outcome.NOT_FOUND)


@pytest.mark.parametrize(
    ("planner", "outcome"), [(PlannerState.BLOCKED, Outcome.BLOCKED), (PlannerState.READY, Outcome.NOT_FOUND)]
)
def test_a_vehicle_that_gets_nowhere_ends_the_goal(planner, outcome):
    assert flying().run(16, path_decoder=planner) == (Phase.IDLE, outcome)


def test_a_passing_fault_is_survived_and_a_lasting_one_is_named():
    bench = flying()
    bench.run(3, navigator=NavigatorState.NOT_READY)
    assert bench.run(1) == (Phase.NAVIGATE, None)
    assert bench.run(7, navigator=None) == (Phase.IDLE, Outcome.FAULT)
    assert "navigator node does not answer" in bench.mission.goal.message


def test_a_fault_while_waiting_for_the_pilot_withdraws_the_take_off():
    bench = Bench()
    assert bench.run(1, offboard=FlightState.ENGAGING) == (Phase.TAKEOFF, None)
    assert bench.run(0.1, offboard=FlightState.ENGAGING, navigator=NavigatorState.NOT_READY) == (Phase.PREFLIGHT, None)
    assert bench.run(0.1, offboard=FlightState.STANDBY) == (Phase.TAKEOFF, None)


def test_it_never_navigates_from_the_ground():
    bench = Bench()
    bench.mission.on_landed(True)
    assert bench.run(1) == (Phase.TAKEOFF, None)


def test_a_cancelled_goal_hovers_and_does_not_land():
    bench = flying(after_goal="land")
    bench.mission.cancel(bench.mission.goal, bench.now_s)
    assert bench.run(0.2) == (Phase.IDLE, Outcome.CANCELLED)


def test_an_arrival_stays_one_when_there_is_nowhere_to_land():
    bench = flying(after_goal="land")
    bench.vote(1, 1, 1)
    assert bench.run(31) == (Phase.IDLE, Outcome.ARRIVED)
    assert "land it by hand" in bench.mission.goal.message


@pytest.mark.parametrize("paused", [False, True])
def test_a_low_battery_turns_it_home_and_no_new_goal_takes_it_off_that_way(paused):
    bench, short = flying(), {"fuel_monitor": FuelState.TURN_HOME}
    if paused:
        bench.mission.pause(bench.now_s)
    bench.run(1)
    assert bench.run(0.3, **short) == (Phase.RETURN, Outcome.LOW_BATTERY)
    assert bench.mission.begin("a bus", bench.now_s).outcome is Outcome.REFUSED
    assert bench.run(8, navigator=None)[0] is Phase.RETURN
    assert bench.run(1, fuel_monitor=FuelState.HOME)[0] is Phase.FIND_LANDING
    assert bench.run(0.1, fuel_monitor=FuelState.HOME, path_decoder=PlannerState.OVER_SITE)[0] is Phase.LAND
    assert bench.run(0.1, offboard=FlightState.LANDED, fuel_monitor=FuelState.REFUSED)[0] is Phase.IDLE
    assert bench.mission.goal.message == "Fuel_monitor says why. Landed at home."


def test_with_home_out_of_reach_it_looks_for_a_site_until_only_the_landing_is_covered():
    bench = flying()
    bench.run(0.3, fuel_monitor=FuelState.TURN_HOME)
    assert bench.run(5, fuel_monitor=FuelState.OUT_OF_REACH)[0] is Phase.FIND_LANDING
    assert bench.run(0.1, fuel_monitor=FuelState.EMPTY) == (Phase.LAND, Outcome.LOW_BATTERY)


def test_a_battery_that_sags_as_the_motors_start_does_not_end_the_climb():
    bench = Bench()
    bench.run(0.2, offboard=FlightState.ENGAGING)
    assert bench.run(2, offboard=FlightState.CLIMBING, fuel_monitor=FuelState.REFUSED) == (Phase.TAKEOFF, None)


def test_a_goal_given_in_the_air_measures_height_from_the_ground():
    bench = Bench()
    bench.move_to(5, 6, 20)
    bench.run(0.1)
    assert bench.mission.order.start.position_m.tolist() == [5, 6, -3]


def test_a_stack_started_in_the_air_refuses_to_guess_the_ground():
    bench = Bench(landed=False)
    assert bench.run(21) == (Phase.IDLE, Outcome.REFUSED)
    assert "before take-off" in bench.mission.goal.message


def test_a_huge_instruction_is_refused_and_never_broadcast_and_the_goal_in_flight_goes_on():
    bench = flying()
    goal = bench.mission.begin("van " * 1000, bench.now_s)
    assert (goal.outcome, goal.finished) == (Outcome.REFUSED, True)
    assert (bench.run(0.2), bench.mission.order.instruction) == ((Phase.NAVIGATE, None), "the red van")


def test_a_newer_goal_replaces_both_the_one_in_flight_and_the_one_that_waits_and_neither_lands():
    bench = flying(after_goal="land")
    first, second, third = bench.mission.goal, *(bench.mission.begin(each, bench.now_s) for each in ("a bus", "a car"))
    assert bench.mission.phase is Phase.BRAKE
    assert bench.run(0.3) == (Phase.NAVIGATE, None)
    assert [(each.outcome, each.finished) for each in (first, second)] == [(Outcome.REPLACED, True)] * 2
    assert (bench.mission.goal, third.id > second.id > first.id) == (third, True)


def test_a_pause_outlasts_the_stall_timeout_forgets_the_votes_and_can_be_resumed():
    bench = flying()
    bench.vote(0.9, 0.9)
    assert (bench.mission.resume(), bench.mission.pause(bench.now_s)) == (False, True)
    assert bench.run(60) == (Phase.PAUSED, None)
    assert (bench.mission.resume(), bench.run(0.1)) == (True, (Phase.NAVIGATE, None))
    bench.vote(0.9)
    assert bench.run(1) == (Phase.NAVIGATE, None)


def test_a_goal_paused_on_the_ground_stays_there_and_is_cancelled_in_the_end():
    bench = Bench(pause_timeout_s=20)
    bench.mission.pause(bench.now_s)
    assert bench.run(19, offboard=FlightState.STANDBY) == (Phase.PREFLIGHT, None)
    assert bench.run(2, offboard=FlightState.STANDBY) == (Phase.IDLE, Outcome.CANCELLED)
    assert not bench.mission.pause(bench.now_s)


def test_the_heading_reset_of_the_first_climb_turns_the_bearing_and_a_later_one_does_not():
    bench = Bench()
    bench.run(0.5, offboard=FlightState.CLIMBING)
    bench.mission.on_heading_correction(0.3)
    bench.run(0.2)
    bench.mission.on_heading_correction(0.5)
    assert bench.mission.order.start.yaw_rad == pytest.approx(0.3)


@given(
    st.lists(st.tuples(st.sampled_from(["begin", "cancel", "pause", "resume", "run"]), st.integers(0, 9)), max_size=25)
)
def test_whatever_clients_ask_every_goal_ends_with_an_outcome(requests):
    bench = flying(pause_timeout_s=5, stall_timeout_s=2)
    mission, goals = bench.mission, [bench.mission.goal]
    for request, number in requests:
        match request:
            case "begin":
                goals.append(mission.begin("the red van", bench.now_s))
            case "cancel":
                mission.cancel(goals[number % len(goals)], bench.now_s)
            case "pause":
                mission.pause(bench.now_s)
            case "resume":
                mission.resume()
            case _:
                bench.run(number / 10)
    bench.run(10)
    assert all(goal.finished and goal.outcome and goal.message for goal in goals)


def test_a_camera_that_dds_takes_seconds_to_discover_does_not_refuse_the_goal():
    bench = Bench(fault_timeout_s=2)
    assert bench.run(10, offboard=FlightState.STANDBY, proximity=ProximityState.NOT_READY) == (Phase.PREFLIGHT, None)
    assert bench.run(0.3) == (Phase.NAVIGATE, None)


def test_nodes_that_are_still_discovering_raise_no_alarm_until_that_has_taken_too_long():
    bench, states = Bench(), {"offboard": FlightState.NOT_READY, "proximity": ProximityState.NOT_READY}
    bench.run(5, **states)
    assert bench.mission.detail(bench.now_s) == "Waiting for offboard, proximity."
    bench.run(11, **states)
    assert bench.mission.detail(bench.now_s) == "offboard says why."


def test_the_search_takes_over_what_the_navigator_does_not_find_and_only_its_waypoints_are_flown():
    bench, search = flying(search="fallback"), {"search": SearchState.READY}
    bench.move_to(460, 0, 10)
    assert (bench.run(0.2, **search), bench.mission.order.method) == ((Phase.NAVIGATE, None), Method.FALLBACK)
    waypoint = Waypoint(bench.mission.goal.id, bench.now_s, bench.pose, np.zeros(3), 1.0, np.zeros(0))
    assert (bench.mission.on_waypoint(waypoint), bench.mission.on_waypoint(waypoint, Pilot.SEARCH)) == (False, True)
    assert bench.run(0.5, search=SearchState.EXHAUSTED) == (Phase.IDLE, Outcome.NOT_FOUND)


def test_a_search_node_that_dies_ends_only_a_goal_that_needs_it():
    assert flying(search="fallback").run(10) == (Phase.NAVIGATE, None)
    bench = Bench(search="always")
    assert bench.run(0.3, search=SearchState.READY) == (Phase.NAVIGATE, None)
    assert (bench.run(10), "search node" in bench.mission.goal.message) == ((Phase.IDLE, Outcome.FAULT), True)


def test_a_search_is_refused_by_a_stack_without_the_node():
    goal = Bench().mission.begin("a yellow bicycle", 0.0, search=True)
    assert (goal.outcome, "search:=fallback" in goal.message) == (Outcome.REFUSED, True)
