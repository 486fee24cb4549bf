"""The shipped model on real PX4 SITL in Gazebo."""

import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from pymavlink import mavutil

from airforesight.action import Navigate
from airforesight.errors import InputError
from airforesight.flight.autopilot import Mode
from airforesight.nodes import topics
from airforesight.sim.gazebo import programs
from airforesight.sim.simulator import PLACE_DEG
from airforesight.sim.suites import FIRST_TEST_SEED, target_episode
from live_stack import SEED, live

pytestmark = [pytest.mark.px4, pytest.mark.timeout(900)]

RESULT = Navigate.Result
GROUND_STATION_PORT = 18570
"""That of PX4's instance 0."""


@pytest.fixture(autouse=True)
def _installed():
    try:
        programs.require_all()
    except InputError as error:
        pytest.skip(str(error))


def child(operator, name):
    return next(each for each in operator.process("gazebo").children() if name in Path(each.cmdline()[0]).name.lower())


def console(operator, command):
    """PX4's own console stands in for the pilot."""
    px4, _, _, instance, *_ = child(operator, "px4").cmdline()
    module, *arguments = command.split()
    subprocess.run([f"{px4}-{module}", "--instance", instance, *arguments], check=True, timeout=30)


def assert_left_alone(operator, mode):
    operator.watch(1)
    assert (operator.watch(5), operator.status.mode) == ({}, mode)


@pytest.mark.timeout(7200)
def test_it_flies_ten_towns_from_instruction_to_landing_and_arrives_in_seven(tmp_path, capfd):
    arrivals = 0
    for seed in range(FIRST_TEST_SEED, FIRST_TEST_SEED + 10):
        with live(tmp_path, vehicle="gazebo", seed=seed) as operator:
            goal = operator.send()
            operator.wait(lambda goal=goal: goal.result or goal.feedback.phase == "find_landing", 1500)
            error_m, code = operator.error_m, operator.finish(goal, 600)
            operator.watch(1)
            arrivals += code == RESULT.ARRIVED and error_m < 20 and not operator.status.armed
            with capfd.disabled():
                print(f"\nTown {seed}: stopped {error_m:.1f} m from the target. {goal.result.message}", end=" ")
    assert arrivals >= 7


def test_the_pilot_takes_over_and_no_later_goal_takes_it_back(tmp_path):
    with live(tmp_path, vehicle="gazebo") as operator:
        goal = operator.cruise()
        console(operator, "commander mode auto:loiter")
        assert (operator.finish(goal), "pilot" in goal.result.message) == (RESULT.TAKEN_OVER, True)
        assert operator.finish(operator.send()) == RESULT.TAKEN_OVER
        assert_left_alone(operator, Mode.HOLD)


def test_the_sticks_take_over_once_px4_is_told_to_let_them(tmp_path, monkeypatch):
    monkeypatch.setenv("PX4_PARAM_COM_RC_OVERRIDE", "3")
    with live(tmp_path, {"gazebo": {"ground_station": True}}, vehicle="gazebo") as operator:
        operator.wait(lambda: operator.status)
        system_id, pitch = operator.status.system_id, [0]
        with closing(mavutil.mavlink_connection(f"udpout:127.0.0.1:{GROUND_STATION_PORT + system_id - 1}")) as link:
            operator.every(0.05, lambda: link.mav.manual_control_send(system_id, pitch[0], 0, 500, 0, 0))
            operator.wait(lambda: operator.status.mode is Mode.POSITION)
            goal = operator.cruise()
            pitch[0] = -700
            assert (operator.finish(goal), "pilot" in goal.result.message) == (RESULT.TAKEN_OVER, True)
            pitch[0] = 0
            assert_left_alone(operator, Mode.POSITION)


@pytest.mark.parametrize("frozen", ["offboard", "agent"])
def test_after_the_stream_is_lost_px4_stays_in_its_failsafe_when_it_could_come_back(tmp_path, frozen):
    with live(tmp_path, vehicle="gazebo") as operator:
        goal = operator.cruise()
        process = child(operator, "xrce") if frozen == "agent" else operator.process(frozen)
        process.suspend()
        operator.watch(2.5)
        process.resume()
        assert operator.finish(goal) in (RESULT.FAULT, RESULT.TAKEN_OVER)
        operator.wait(lambda: operator.status.failsafe and operator.speed_m_s < 0.5)
        assert_left_alone(operator, Mode.HOLD)


def test_a_draining_battery_brings_it_home_before_px4_acts_despite_a_cancel(tmp_path):
    with live(tmp_path, {"simulator": {"seed": SEED, "battery_ah": 0.45}}, vehicle="gazebo") as operator:
        goal = operator.cruise()
        operator.watch(4)
        operator.call("pause")
        operator.wait(lambda: goal.feedback.phase == "return", 400)
        response = goal.handle.cancel_goal_async()
        operator.wait(response.done)
        assert not response.result().goals_canceling
        assert (operator.finish(goal, 400), "at home" in goal.result.message) == (RESULT.LOW_BATTERY, True)
        assert np.linalg.norm(operator.truth.pose.position_m - operator.episode.start.position_m) < 3


def test_with_the_budget_off_a_low_battery_ends_the_goal_and_px4_lands_undisturbed(tmp_path):
    values = {"simulator": {"seed": SEED, "battery_ah": 0.25}, "fuel_monitor": {"enforce_budget": False}}
    with live(tmp_path, values, vehicle="gazebo") as operator:
        goal = operator.cruise()
        operator.call("pause")
        assert (operator.finish(goal, 300), "failsafe" in goal.result.message) == (RESULT.TAKEN_OVER, True)
        operator.watch(1)
        operator.heard.clear()
        operator.wait(lambda: not operator.status.armed, 400)
        assert operator.heard == {}


def test_lost_gnss_stops_the_vehicle_and_its_return_does_not_resume_the_flight(tmp_path):
    with live(tmp_path, vehicle="gazebo") as operator:
        goal = operator.cruise()
        console(operator, "param set SIM_GPS_USED 0")
        assert operator.finish(goal) in (RESULT.FAULT, RESULT.TAKEN_OVER)
        operator.wait(lambda: operator.status.failsafe)
        console(operator, "param set SIM_GPS_USED 10")
        operator.watch(1)
        assert (operator.watch(12), operator.status.mode is Mode.OFFBOARD) == ({}, False)


def test_it_stays_inside_a_geographic_fence(tmp_path):
    start_m = target_episode(SEED).start.position_m
    # A rectangle that ends 30 m north of the start. A degree is 111,195 m northward there, and 75,265 m eastward.
    corners_m = start_m[:2] + np.array([(-60, -20), (90, -20), (90, 30), (-60, 30)])
    corners_deg = PLACE_DEG + corners_m[:, ::-1] / (111_195, 75_265)
    with live(tmp_path, {"offboard": {"fence_lat_lon_deg": corners_deg.tolist()}}, vehicle="gazebo") as operator:
        norths_m = []
        operator.subscribe(topics.TRUTH, lambda message: norths_m.append(message.pose.pose.position.y - start_m[1]))
        goal = operator.send()
        assert (operator.finish(goal, 400), "fence_lat_lon_deg" in goal.result.message) == (RESULT.FAULT, True)
        assert 26 < max(norths_m) < 30
