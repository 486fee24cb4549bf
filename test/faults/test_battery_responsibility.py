"""While the stack has the vehicle it brings it down in time, whatever the goal, the client or the other nodes do."""

import math
from dataclasses import replace

import pytest

import spoilers
from airforesight.flight.autopilot import SILENCE, Mode
from airforesight.flight.goal import Outcome
from airforesight.flight.signals import FlightState, FuelState, Phase
from airforesight.parameters import Parameters
from airforesight.sim.suites import target_episode
from faulty_flight import FaultyFlight

# The hardware defaults, with a low take-off and small frames for speed.
PARAMETERS = {
    "offboard": {"takeoff_height_m": 6},
    "navigator": {"backend": "onnxruntime"},
    "simulator": {"battery_ah": 2, "image_px": 48},
}
LOW_CHARGE = 0.19
"""Below the reserve plus the return, and far above PX4's own failsafe at 7%."""


@pytest.fixture(scope="module")
def outbound_template(nano):
    episode = target_episode(1_000_001)
    flight = FaultyFlight(episode, nano, Parameters.of(PARAMETERS))
    goal = flight.mission.begin(episode.instruction, flight.now_s)
    flight.run(until=lambda: flight.offboard.report.state is FlightState.ENGAGING)
    flight.run(0.5)
    flight.px4.commander.select(Mode.OFFBOARD, flight.now_s)
    flight.px4.commander.arm(flight.now_s)
    flight.run(until=lambda: goal.range_m > 12)
    return flight


@pytest.fixture
def flight(outbound_template):
    return outbound_template.clone()


def cancel_goal(flight):
    flight.mission.cancel(flight.mission.goal, flight.now_s)


def enter_hold(flight):
    cancel_goal(flight)
    flight.run(until=lambda: flight.status.mode is Mode.HOLD and not flight.offboard.has_control)


def drain_battery(flight, charge=LOW_CHARGE):
    flight.px4.battery.remaining = charge


def start_return(flight):
    drain_battery(flight)
    flight.run(until=lambda: flight.mission.phase is Phase.RETURN, within_s=10)


def disable_depth(flight):
    flight.spoilers["front"] = spoilers.depth_filled(0)


def assert_stack_flies_home(flight):
    flight.run(until=lambda: flight.status.mode in (Mode.LAND, Mode.RETURN), within_s=30)
    assert (flight.status.mode, flight.status.failsafe) == (Mode.LAND, False)
    assert math.hypot(*flight.offset_m[:2]) < 2


def assert_px4_returns(flight, within_s=15):
    flight.run(until=lambda: flight.status.mode is Mode.RETURN, within_s=within_s)
    flight.run(1)
    assert (flight.status.mode, flight.status.failsafe, flight.uplink) == (Mode.RETURN, False, SILENCE)


def test_vehicle_in_hold_between_goals_flies_home_and_lands(flight):
    enter_hold(flight)
    drain_battery(flight)
    assert_stack_flies_home(flight)
    flight.run(until=lambda: flight.mission.goal.finished)
    assert (flight.mission.goal.outcome, flight.status.armed) == (Outcome.LOW_BATTERY, False)
    assert flight.mission.goal.message.endswith("Landed at home.")


def test_cancel_does_not_end_a_low_battery_return(flight):
    start_return(flight)
    goal = flight.mission.goal
    cancel_goal(flight)
    assert_stack_flies_home(flight)
    assert (flight.mission.goal, goal.outcome) == (goal, Outcome.LOW_BATTERY)


def test_recovering_reading_does_not_end_a_low_battery_return(flight):
    start_return(flight)
    drain_battery(flight, 0.9)
    flight.run(3)
    assert flight.fuel_monitor.report(flight.now_s).state is FuelState.TURN_HOME


def test_goal_that_is_paused_before_it_starts_does_not_delay_the_return(flight):
    goal = flight.mission.begin(flight.episode.instruction, flight.now_s)
    flight.mission.pause(flight.now_s)
    flight.run(until=lambda: flight.mission.phase is Phase.PREFLIGHT)
    drain_battery(flight)
    assert_stack_flies_home(flight)
    assert goal.outcome is Outcome.LOW_BATTERY


def test_goal_that_waits_for_the_pilot_does_not_delay_the_return(flight):
    enter_hold(flight)
    goal = flight.mission.begin(flight.episode.instruction, flight.now_s)
    flight.run(until=lambda: flight.offboard.report.state is FlightState.ENGAGING)
    drain_battery(flight)
    assert_stack_flies_home(flight)
    assert goal.outcome is Outcome.LOW_BATTERY


def test_goals_sent_faster_than_the_reports_do_not_prevent_the_return(flight):
    drain_battery(flight)
    for _ in range(40):
        goal = flight.mission.begin(flight.episode.instruction, flight.now_s)
        flight.run(0.2)
    assert goal.outcome is Outcome.REFUSED
    assert_stack_flies_home(flight)


@pytest.mark.parametrize(
    "inject_fault",
    [
        disable_depth,
        lambda flight: flight.freeze("mission"),
        lambda flight: flight.offboard.hand_back(),
        lambda flight: flight.offboard.abort(),
    ],
    ids=["depth fails", "mission dies", "shutdown", "exception"],
)
def test_return_that_the_stack_cannot_fly_is_left_to_px4(flight, inject_fault):
    start_return(flight)
    inject_fault(flight)
    assert_px4_returns(flight)


@pytest.mark.parametrize("inject_fault", [disable_depth, lambda flight: flight.freeze("mission")])
def test_vehicle_in_hold_after_a_fault_is_returned_by_px4(flight, inject_fault):
    inject_fault(flight)
    flight.run(until=lambda: flight.status.mode is Mode.HOLD)
    drain_battery(flight)
    assert_px4_returns(flight)


def test_vehicle_without_a_budget_is_returned_by_px4(flight):
    flight.freeze("fuel_monitor")
    flight.run(until=lambda: flight.status.mode is Mode.HOLD)
    flight.shots = lambda: iter(())
    assert_px4_returns(flight, within_s=30)


def test_px4_return_becomes_a_landing_when_the_charge_covers_nothing_more(flight):
    start_return(flight)
    flight.freeze("mission")
    assert_px4_returns(flight)
    flight.from_px4 = lambda telemetry: replace(telemetry, battery=replace(telemetry.battery, remaining=0.05))
    flight.run(until=lambda: flight.status.mode is Mode.LAND, within_s=6)
    assert not flight.status.failsafe


@pytest.mark.parametrize("prepare", [start_return, enter_hold])
def test_pilot_keeps_the_vehicle_on_a_low_battery(flight, prepare):
    """`FaultyFlight.tick` asserts that no command follows the takeover."""
    prepare(flight)
    flight.pilot_takes_over()
    drain_battery(flight)
    flight.shots = lambda: iter(())
    flight.run(15)
    assert (flight.status.mode, flight.uplink) == (Mode.POSITION, SILENCE)
