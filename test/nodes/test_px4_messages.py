"""The conversions against known values. A round trip would hide a mistake that is made both ways."""

import math
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from px4_msgs import msg

from airforesight.flight.autopilot import (
    Ack,
    Action,
    Answer,
    Attitude,
    Battery,
    BatteryWarning,
    Command,
    Estimate,
    Mode,
    Resets,
    Status,
)
from airforesight.flight.vector import Vector
from airforesight.geometry.frames import rotation, wrap_angle
from airforesight.nodes import px4_messages as wire
from airforesight.planning.trajectory import Setpoint

LAYOUTS = Path(__file__).parents[2] / "px4"
ESTIMATE = Estimate(
    Vector(1.0, 2.0, 3.0), Vector(4.0, 5.0, 6.0), 0.0, True, Resets(3, 2, 1, Vector(7.0, 8.0, 9.0), 0.25)
)
COS_15, SIN_15, HALF = math.cos(math.radians(15)), math.sin(math.radians(15)), math.sqrt(0.5)


@pytest.mark.parametrize(("heading_deg", "yaw_deg"), [(0, 90), (90, 0), (180, -90), (-90, 180), (30, 60)])
def test_a_compass_heading_is_a_yaw_from_east(heading_deg, yaw_deg):
    heading_rad, yaw_rad = math.radians(heading_deg), math.radians(yaw_deg)
    read_rad = wire.estimate_from_px4(msg.VehicleLocalPosition(heading=heading_rad)).yaw_rad
    sent_rad = wire.setpoint_to_px4(Setpoint(*np.zeros((3, 3)), yaw_rad)).yaw
    assert wrap_angle(read_rad - yaw_rad) == pytest.approx(0, abs=1e-6)
    assert wrap_angle(sent_rad - heading_rad) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("wxyz", "forward", "left"),
    [
        pytest.param([1.0, 0.0, 0.0, 0.0], [0, 1, 0], [-1, 0, 0], id="north"),
        pytest.param([HALF, 0.0, 0.0, HALF], [1, 0, 0], [0, 1, 0], id="east"),
        pytest.param([COS_15, 0.0, SIN_15, 0.0], [0, 0.866, 0.5], [-1, 0, 0], id="north, nose up"),
        pytest.param([COS_15, SIN_15, 0.0, 0.0], [0, 1, 0], [-0.866, 0, 0.5], id="north, right side down"),
    ],
)
def test_an_attitude_points_the_body_axes_the_right_way(wxyz, forward, left):
    attitude = wire.attitude_from_px4(msg.VehicleAttitude(q=wxyz))
    axes = rotation(attitude.yaw_rad, attitude.pitch_rad, attitude.roll_rad).T
    assert axes[:2] == pytest.approx(np.array([forward, left]), abs=1e-3)
    assert wire.attitude_to_px4(attitude).q == pytest.approx(wxyz, abs=1e-6)


def test_an_estimate_and_its_resets_are_north_east_down_on_the_wire():
    message = wire.estimate_to_px4(ESTIMATE)
    assert (message.x, message.y, message.z, message.vx, message.vy, message.vz) == (2, 1, -3, 5, 4, -6)
    assert (*message.delta_xy, message.delta_z, message.delta_heading) == (8, 7, -9, -0.25)
    assert (message.xy_reset_counter, message.z_reset_counter, message.heading_reset_counter) == (3, 2, 1)
    assert wire.estimate_from_px4(message) == ESTIMATE


@pytest.mark.parametrize("flag", ["xy_valid", "z_valid", "v_xy_valid", "v_z_valid", "dead_reckoning"])
def test_any_invalid_part_makes_the_estimate_invalid(flag):
    message = wire.estimate_to_px4(ESTIMATE)
    setattr(message, flag, not getattr(message, flag))
    assert not wire.estimate_from_px4(message).valid


def test_a_setpoint_goes_out_as_floats_with_no_stamp_and_keeps_its_nans():
    setpoint = Setpoint(np.array([1, 2, 3]), np.array([4, 5, 6], np.float32), np.full(3, math.nan), np.float32(0))
    message = wire.setpoint_to_px4(setpoint)
    assert (*message.position, *message.velocity, message.timestamp) == (2, 1, -3, 5, 4, -6, 0)
    assert type(message.yaw) is float
    assert np.isnan([*message.acceleration, *message.jerk, message.yawspeed]).all()


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        (Action.ARM, (400, 1, 0, 0, 0)),
        (Action.DISARM, (400, 0, 0, 0, 0)),
        (Action.OFFBOARD, (176, 1, 6, 0, 0)),
        (Action.HOLD, (176, 1, 4, 3, 0)),
        (Action.RETURN, (20, *4 * [math.nan])),
        (Action.LAND, (21, *4 * [math.nan])),
    ],
)
def test_commands_have_px4s_numbers(action, expected):
    message = wire.command_to_px4(Command(action, 3))
    sent = (message.command, message.param1, message.param2, message.param3, message.param5)
    assert sent == pytest.approx(expected, nan_ok=True)
    assert (message.target_system, message.from_external, message.timestamp) == (3, True, 0)
    assert wire.command_from_px4(message) == Command(action, 3)


def test_acks_for_a_ground_station_are_not_ours():
    ours, theirs = (
        msg.VehicleCommandAck(command=400, result=1, target_system=system, target_component=component)
        for system, component in [(1, 191), (255, 190)]
    )
    assert wire.ack_from_px4(ours) == Ack(400, Answer.TEMPORARILY_REJECTED, 1)
    assert wire.ack_from_px4(theirs) is None


def test_a_mode_without_a_name_is_still_a_status():
    message = msg.VehicleStatus(system_id=2, arming_state=2, nav_state=23, nav_state_user_intention=14, failsafe=True)
    assert wire.status_from_px4(message) == Status(2, True, Mode.OTHER, Mode.OFFBOARD, True, is_multicopter=False)


@pytest.mark.parametrize(("mav_type", "expected"), [(2, True), (13, True), (1, False), (10, False), (22, False)])
def test_only_a_multicopters_mav_type_counts_as_one(mav_type, expected):
    assert wire.status_from_px4(msg.VehicleStatus(system_type=mav_type, vehicle_type=1)).is_multicopter is expected


def test_unknown_battery_values_are_nan():
    battery = wire.battery_from_px4(msg.BatteryStatus(connected=True, voltage_v=16.0, current_a=-1.0, remaining=0.5))
    assert (battery.voltage_v, battery.remaining) == (16, 0.5)
    assert math.isnan(battery.current_a)
    assert math.isnan(battery.capacity_ah)
    assert math.isnan(wire.battery_from_px4(msg.BatteryStatus(connected=False)).remaining)


@pytest.mark.parametrize(("version", "suffix"), [(0, ""), (1, "_v1"), (4, "_v4")])
def test_a_topic_carries_its_message_version(monkeypatch, version, suffix):
    monkeypatch.setattr(type(msg.VehicleStatus), "MESSAGE_VERSION", property(lambda _: version))
    assert wire.topic(msg.VehicleStatus) == f"fmu/out/vehicle_status{suffix}"
    assert wire.topic(msg.OffboardControlMode) == "fmu/in/offboard_control_mode"


@pytest.mark.parametrize("release", ["1.16", "1.17", "1.18"])
def test_only_fields_that_the_release_has_are_used(monkeypatch, release):
    definitions = runpy.run_path(str(LAYOUTS / "generate.py"))["definitions"]
    layouts = definitions((LAYOUTS / "layouts.txt").read_text(encoding="utf-8"), release)
    for name, kind, value in [
        ("OffboardControlMode", "heartbeat", True),
        ("TrajectorySetpoint", "setpoint", Setpoint(*np.zeros((3, 3)), 0.0)),
        ("VehicleCommand", "command", Command(Action.HOLD, 1)),
        ("VehicleCommandAck", "ack", Ack(400, Answer.ACCEPTED, 1)),
        ("VehicleStatus", "status", Status(1, True, Mode.HOLD, Mode.HOLD, False)),
        ("VehicleLocalPosition", "estimate", ESTIMATE),
        ("VehicleAttitude", "attitude", Attitude(0.0, 0.0, 0.0)),
        ("VehicleLandDetected", "landed", True),
        ("BatteryStatus", "battery", Battery(16.0, 10.0, 0.5, BatteryWarning.NONE, 5.0, 4)),
    ]:
        blank = {line.split()[1]: 0 for line in layouts[name] if "=" not in line}
        monkeypatch.setattr(wire, name, lambda blank=blank, **given: SimpleNamespace(**blank | given))
        message = getattr(wire, f"{kind}_to_px4")(value)
        assert vars(message).keys() == blank.keys()
        assert getattr(wire, f"{kind}_from_px4")(message)
