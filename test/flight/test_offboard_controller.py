"""The controller flown against the PX4 stand-in, in lockstep."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airforesight.errors import InputError
from airforesight.flight.autopilot import SILENCE, Ack, Action, Answer, Mode, Status, Telemetry, Uplink
from airforesight.flight.guidance import Guidance
from airforesight.flight.observer import LISTEN_S
from airforesight.flight.offboard import OffboardController
from airforesight.flight.offboard_settings import OffboardSettings
from airforesight.flight.signals import FlightState, Order, Phase
from airforesight.geometry.frames import Array, Pose, rotation, wrap_angle
from airforesight.planning.trajectory import Trajectory
from airforesight.sim.px4 import Px4StandIn

DT_S = 0.02
SPAWN = Pose(np.array([30.0, -20.0, 7.0]), rotation(0.5))


def dash(start_m: Array, start_s: float, length_m: float, yaw_rad: float = 0.5) -> Trajectory:
    """From rest to rest along `yaw_rad`, at 6 m/s and 3 m/s2."""
    times_s = np.arange(0.0, length_m / 6 + 2.05, 0.1)
    speeds_m_s = np.clip(3 * np.minimum(times_s, times_s[-1] - times_s), 0, 6)
    distances_m = np.concatenate([[0], np.cumsum(speeds_m_s[1:] + speeds_m_s[:-1]) * 0.05])
    rates_m_s2 = np.append(np.diff(speeds_m_s) / 0.1, 0)
    along = rotation(yaw_rad)[:, 0]
    offsets_m, velocities_m_s, accelerations_m_s2 = (np.outer(x, along) for x in (distances_m, speeds_m_s, rates_m_s2))
    yaws_rad = np.full(len(times_s), yaw_rad)
    return Trajectory(start_s + times_s, start_m + offsets_m, velocities_m_s, accelerations_m_s2, yaws_rad)


class Flight:
    """Repeats the order at 10 Hz and the trajectory at 6 Hz, over a link that a test can tamper with."""

    status: Status

    def __init__(self, wind_m_s: Array | None = None, listen_s: float = LISTEN_S, **overrides: object) -> None:
        self.px4 = Px4StandIn(SPAWN, lambda x, y: 7.0, wind_m_s=wind_m_s, origin_deg=(47.4, 8.5))
        self.controller = OffboardController(OffboardSettings.parse({"auto_arm": True, **overrides}, "offboard"))
        self.goal_id = 1
        self.phase: Phase | None = Phase.IDLE
        self.trajectory: Trajectory | None = None
        self.downlink: Callable[[Telemetry], Telemetry] = lambda telemetry: telemetry
        self.uplink: Callable[[Uplink], Uplink] = lambda uplink: uplink
        self.sent: list[Uplink] = []
        self.obstacles_m: Array | None = np.empty((0, 3))
        self.now_s = 1000.0
        self.run(listen_s)

    def tick(self) -> None:
        self.now_s += DT_S
        telemetry = self.px4.step(self.now_s, DT_S)
        self.status = telemetry.status or self.status
        if self.phase is not None and len(self.sent) % 5 == 0:
            self.controller.on_order(Order(self.goal_id, self.phase, "fly", SPAWN), self.now_s)
        if self.trajectory is not None and len(self.sent) % 8 == 0:
            self.controller.on_trajectory(self.trajectory, self.now_s)
        if self.obstacles_m is not None and len(self.sent) % 8 == 0:
            self.controller.on_obstacles(self.obstacles_m, self.now_s)
        self.sent.append(self.controller.step(self.downlink(telemetry), self.now_s))
        self.px4.receive(self.uplink(self.sent[-1]), self.now_s)

    def run(self, seconds: float) -> list[Uplink]:
        ticks = round(seconds / DT_S)
        for _ in range(ticks):
            self.tick()
        return self.sent[-ticks:]

    def until(self, state: FlightState, within_s: float = 40.0) -> float:
        start_s = self.now_s
        while self.state is not state or self.controller.report.goal_id != self.goal_id:
            assert self.now_s - start_s < within_s, self.controller.report
            self.tick()
        return self.now_s - start_s

    def take_off(self) -> "Flight":
        self.phase = Phase.TAKEOFF
        self.until(FlightState.FLYING)
        return self

    def cruise(self, length_m: float = 200.0, yaw_rad: float = 0.5) -> "Flight":
        odometry = self.controller.odometry
        assert odometry is not None
        self.phase, self.trajectory = Phase.NAVIGATE, dash(odometry.pose.position_m, self.now_s, length_m, yaw_rad)
        self.run(4)
        return self

    def next_goal(self, phase: Phase) -> None:
        self.goal_id, self.phase, self.trajectory = self.goal_id + 1, phase, None

    @property
    def state(self) -> FlightState:
        return self.controller.report.state

    @property
    def detail(self) -> str:
        return self.controller.report.detail

    @property
    def actions(self) -> list[Action]:
        return [command.action for uplink in self.sent for command in uplink.commands]

    @property
    def offset_m(self) -> Array:
        return np.asarray(self.px4.truth.pose.position_m - SPAWN.position_m)

    @property
    def speed_m_s(self) -> float:
        return float(np.linalg.norm(self.px4.truth.velocity_m_s))


def silent(uplinks: list[Uplink]) -> bool:
    return all(uplink == SILENCE for uplink in uplinks)


def without(action: Action) -> Callable[[Uplink], Uplink]:
    return lambda uplink: replace(uplink, commands=tuple(c for c in uplink.commands if c.action is not action))


def test_a_whole_flight_takes_off_arrives_and_lands_in_wind() -> None:
    flight = Flight(np.array([0.0, 6.0, 0.0])).take_off()
    assert flight.offset_m == pytest.approx([0, 0, 10], abs=0.5)
    flight.cruise(60).run(10)
    flight.phase = Phase.LAND
    flight.until(FlightState.LANDED)
    assert flight.offset_m == pytest.approx(60 * rotation(0.5)[:, 0], abs=0.7)
    assert flight.actions == [Action.OFFBOARD, Action.ARM, Action.LAND]
    assert not flight.status.armed


def test_a_trajectory_within_limits_reaches_px4_unchanged_and_is_tracked() -> None:
    flight = Flight().take_off().cruise(60)
    assert flight.trajectory is not None
    for _ in range(500):
        flight.tick()
        sent, wanted, odometry = (
            flight.sent[-1].setpoint,
            flight.trajectory.at(flight.now_s),
            flight.controller.odometry,
        )
        assert sent is not None
        assert odometry is not None
        assert np.array_equal(sent.position_m, wanted.position_m)
        assert np.array_equal(sent.velocity_m_s, wanted.velocity_m_s)
        assert np.array_equal(sent.acceleration_m_s2, wanted.acceleration_m_s2)
        assert np.linalg.norm(odometry.pose.position_m - wanted.position_m) < 0.6


@pytest.mark.parametrize("phase", [phase for phase in Phase if phase is not Phase.TAKEOFF])
def test_only_a_takeoff_order_engages(phase: Phase) -> None:
    flight = Flight()
    flight.phase = phase
    assert silent(flight.run(2))


@pytest.mark.parametrize("topic", ["status", "estimate", "attitude", "landed"])
def test_a_silent_topic_is_named_and_keeps_the_vehicle_on_the_ground(topic: str) -> None:
    flight = Flight(listen_s=0)
    flight.phase, flight.downlink = Phase.TAKEOFF, lambda telemetry: replace(telemetry, **{topic: None})  # type: ignore[arg-type]
    assert silent(flight.run(3))
    assert flight.state is FlightState.NOT_READY
    assert "fmu/out/vehicle_" in flight.detail


def test_without_auto_arm_only_the_heartbeat_goes_out_until_the_pilot_hands_over() -> None:
    flight = Flight(auto_arm=False)
    flight.phase = Phase.TAKEOFF
    flight.run(1)
    flight.px4.pilot_selects(Mode.POSITION)
    flight.px4.pilot_arms()
    flight.run(2)
    assert set(flight.sent[-140:]) == {Uplink(heartbeat=True)}
    assert flight.state is FlightState.ENGAGING
    flight.px4.pilot_selects(Mode.OFFBOARD)
    flight.until(FlightState.FLYING)
    assert not flight.actions


def test_a_pilot_who_never_hands_over_ends_the_goal() -> None:
    flight = Flight(auto_arm=False, engage_timeout_s=5)
    flight.phase = Phase.TAKEOFF
    assert flight.until(FlightState.REFUSED) == pytest.approx(5, abs=0.1)
    assert silent(flight.run(1))


def test_a_refusal_to_arm_is_retried_a_bounded_number_of_times() -> None:
    flight = Flight()
    flight.phase, flight.px4.battery.remaining = Phase.TAKEOFF, 0.06
    flight.until(FlightState.REFUSED)
    assert flight.actions == [Action.OFFBOARD] + 5 * [Action.ARM]
    assert "refused the Arm command" in flight.detail
    assert silent(flight.run(2))
    flight.px4.battery.remaining = 1.0
    flight.next_goal(Phase.TAKEOFF)
    flight.until(FlightState.FLYING)


def test_a_vehicle_that_is_no_multicopter_is_refused_without_a_command() -> None:
    flight = Flight()
    flight.downlink = lambda telemetry: replace(telemetry, status=replace(flight.status, is_multicopter=False))
    flight.run(1)
    flight.phase = Phase.TAKEOFF
    flight.until(FlightState.REFUSED)
    assert "MAV_TYPE" in flight.detail
    assert silent(flight.sent)


def test_abort_reaches_hold_without_a_failsafe_when_setpoints_cannot_be_computed(monkeypatch) -> None:
    flight = Flight().take_off().cruise()
    monkeypatch.setattr(Guidance, "step", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        flight.tick()
    flight.controller.abort()
    flight.run(2)
    assert flight.controller.is_released
    assert flight.status == Status(1, True, Mode.HOLD, Mode.HOLD, False)


def test_commands_go_to_the_system_in_the_status() -> None:
    flight = Flight()
    flight.phase = Phase.TAKEOFF
    flight.downlink = lambda telemetry: replace(telemetry, status=replace(flight.status, system_id=7))
    flight.until(FlightState.REFUSED)
    assert {command.system_id for uplink in flight.sent for command in uplink.commands} == {7}
    assert "did not answer" in flight.detail


def test_an_accepted_offboard_command_is_never_repeated() -> None:
    flight = Flight()
    flight.phase, flight.uplink = Phase.TAKEOFF, without(Action.OFFBOARD)
    flight.downlink = lambda telemetry: replace(telemetry, acks=(Ack(Action.OFFBOARD.code, Answer.ACCEPTED, 1),))
    flight.until(FlightState.REFUSED)
    assert flight.actions == [Action.OFFBOARD]


def test_takeoff_is_relative_to_the_measured_pose_and_does_not_overshoot() -> None:
    flight = Flight(takeoff_height_m=3)
    flight.px4.reset_estimator(np.array([5.0, 5.0, -40.0]))
    flight.take_off()
    for _ in range(200):
        flight.tick()
        assert flight.offset_m == pytest.approx([0, 0, 3], abs=0.3)


def test_a_goal_cancelled_while_arming_stays_on_the_ground_without_a_failsafe() -> None:
    flight = Flight()
    flight.phase = Phase.TAKEOFF
    while Action.ARM not in flight.actions:
        flight.tick()
    flight.phase = Phase.IDLE
    flight.controller.on_order(Order(1, Phase.IDLE, "", SPAWN), flight.now_s)
    for _ in range(600):
        flight.tick()
        assert flight.offset_m[2] == 0
        assert not flight.status.failsafe
    assert flight.state is FlightState.STANDBY


def test_brake_ignores_trajectories() -> None:
    flight = Flight().take_off().cruise()
    start_m, flight.phase = flight.offset_m, Phase.BRAKE
    flight.run(15)
    assert flight.speed_m_s < 0.05
    assert np.linalg.norm(flight.offset_m - start_m) < 7
    assert (flight.state, flight.detail) == (FlightState.FLYING, "")


def lose_trajectory(flight: Flight) -> None:
    flight.trajectory = None


def poison_trajectory(flight: Flight) -> None:
    assert flight.trajectory is not None
    flight.trajectory.positions_m[-1, 0] = math.nan


def truncate_trajectory(flight: Flight) -> None:
    assert flight.trajectory is not None
    flight.trajectory = replace(flight.trajectory, yaws_rad=np.zeros(0))


def lose_order(flight: Flight) -> None:
    flight.phase = None


def lose_obstacles(flight: Flight) -> None:
    flight.obstacles_m = None


def lose_estimate(flight: Flight) -> None:
    flight.downlink = lambda telemetry: replace(telemetry, estimate=None)


def invalidate_estimate(flight: Flight) -> None:
    flight.downlink = lambda t: replace(t, estimate=t.estimate and replace(t.estimate, valid=False))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lose_trajectory, "No trajectory"),
        (poison_trajectory, "not finite"),
        (truncate_trajectory, "malformed"),
        (lose_order, "No order"),
        (lose_obstacles, "No obstacles"),
        (lose_estimate, "no position"),
        (invalidate_estimate, "no valid position"),
    ],
)
def test_bad_input_brakes_and_if_it_lasts_hands_over_to_hold(fault: Callable[[Flight], None], cause: str) -> None:
    flight = Flight().take_off().cruise()
    fault(flight)
    flight.run(6)
    assert flight.speed_m_s < 0.3
    assert flight.state is FlightState.FLYING
    assert cause in flight.detail
    assert 4 <= flight.until(FlightState.GAVE_UP) <= 5.7
    assert cause in flight.detail
    assert silent(flight.run(3))
    assert flight.status == Status(1, True, Mode.HOLD, Mode.HOLD, False)


def test_flight_resumes_within_limits_after_a_short_gap() -> None:
    flight = Flight().take_off().cruise(60)
    trajectory, flight.trajectory = flight.trajectory, None
    flight.run(3)
    flight.trajectory = trajectory
    for _ in range(750):
        flight.tick()
        assert flight.speed_m_s < 1.1 * OffboardSettings().max_speed_m_s
    assert flight.offset_m[:2] == pytest.approx(60 * rotation(0.5)[:2, 0], abs=0.3)


def test_a_reset_while_the_estimate_is_lost_does_not_move_the_vehicle() -> None:
    flight = Flight().take_off()
    lose_estimate(flight)
    flight.run(1)
    flight.px4.reset_estimator(np.array([17.0, 0.0, 0.0]))
    flight.run(3)
    flight.downlink = lambda telemetry: telemetry
    flight.run(3)
    assert flight.offset_m == pytest.approx([0, 0, 10], abs=0.4)


def test_an_unknown_mode_means_silence_and_no_command() -> None:
    flight = Flight().take_off().cruise()
    flight.downlink = lambda _: Telemetry()
    assert flight.until(FlightState.GAVE_UP) < 3.1
    flight.downlink = lambda telemetry: telemetry
    assert silent(flight.run(3))
    assert flight.actions == [Action.OFFBOARD, Action.ARM]


def test_idle_hands_over_to_hold_and_a_later_goal_engages_from_it_without_climbing() -> None:
    flight = Flight().take_off()
    flight.phase = Phase.IDLE
    assert flight.until(FlightState.STANDBY) == pytest.approx(5.3, abs=0.4)
    assert (flight.status.mode, flight.detail) == (Mode.HOLD, "")
    flight.next_goal(Phase.TAKEOFF)
    assert flight.until(FlightState.FLYING) < 1
    flight.run(3)
    assert flight.offset_m[2] == pytest.approx(10, abs=0.3)


def test_a_pilot_may_hand_over_again_from_our_hold_by_way_of_another_mode() -> None:
    flight = Flight(auto_arm=False)
    flight.phase = Phase.TAKEOFF
    flight.run(0.5)
    flight.px4.pilot_arms()
    flight.px4.pilot_selects(Mode.OFFBOARD)
    flight.take_off().phase = Phase.IDLE
    flight.until(FlightState.STANDBY)
    flight.next_goal(Phase.TAKEOFF)
    for mode in (Mode.POSITION, Mode.OFFBOARD):
        flight.run(1)
        flight.px4.pilot_selects(mode)
    flight.until(FlightState.FLYING, within_s=1)
    assert flight.actions == [Action.HOLD]


def test_a_land_command_that_is_lost_falls_back_to_hold() -> None:
    flight = Flight().take_off()
    flight.phase, flight.uplink = Phase.LAND, without(Action.LAND)
    flight.until(FlightState.GAVE_UP)
    assert flight.status.mode is Mode.HOLD
    assert "Land" in flight.detail


def test_a_hold_command_that_is_lost_leaves_the_vehicle_to_px4s_failsafe() -> None:
    flight = Flight().take_off()
    flight.phase, flight.uplink = None, without(Action.HOLD)
    flight.until(FlightState.GAVE_UP)
    assert silent(flight.run(2))
    assert flight.status.failsafe


def test_landed_belongs_to_its_goal_and_the_next_one_flies_again() -> None:
    flight = Flight().take_off()
    flight.phase = Phase.LAND
    flight.run(0.7)
    assert silent(flight.run(5))
    assert flight.state is FlightState.LANDING
    flight.until(FlightState.LANDED)
    flight.phase = Phase.TAKEOFF
    assert silent(flight.run(1))
    assert flight.state is FlightState.LANDED
    flight.next_goal(Phase.PREFLIGHT)
    flight.until(FlightState.STANDBY, within_s=0.2)
    assert flight.take_off().offset_m[2] == pytest.approx(10, abs=0.5)


@pytest.mark.parametrize("phase", [Phase.NAVIGATE, Phase.LAND])
def test_pilot_takeover_ends_the_goal_and_is_never_overridden(phase: Phase) -> None:
    flight = Flight().take_off().cruise()
    flight.phase = phase
    flight.run(1)
    flight.px4.pilot_selects(Mode.HOLD)
    assert silent(flight.run(1))
    assert flight.state is FlightState.TAKEN_OVER
    assert "pilot" in flight.detail
    flight.next_goal(Phase.TAKEOFF)
    assert silent(flight.run(3))
    assert flight.state is FlightState.TAKEN_OVER
    flight.px4.pilot_selects(Mode.LAND)
    assert silent(flight.run(20))
    assert not flight.status.armed
    flight.next_goal(Phase.TAKEOFF)
    flight.until(FlightState.FLYING)


def test_a_battery_failsafe_ends_the_goal() -> None:
    flight = Flight().take_off().cruise()
    flight.px4.battery.remaining = 0.06
    assert silent(flight.run(2))
    assert flight.state is FlightState.TAKEN_OVER
    assert "failsafe" in flight.detail


def test_a_stalled_loop_does_not_undo_the_failsafe_that_it_caused() -> None:
    flight = Flight().take_off()
    for _ in range(60):
        flight.now_s += DT_S
        flight.px4.step(flight.now_s, DT_S)
    assert silent(flight.run(1))
    assert flight.state is FlightState.TAKEN_OVER
    assert flight.status.failsafe


@pytest.mark.parametrize("pilot", [False, True])
def test_a_restarted_controller_does_not_take_a_flying_vehicle(pilot: bool) -> None:
    flight = Flight().take_off()
    flight.controller, flight.phase = OffboardController(OffboardSettings(auto_arm=True)), None
    if pilot:
        flight.px4.pilot_selects(Mode.POSITION)
    flight.run(2)
    flight.next_goal(Phase.TAKEOFF)
    assert not any(uplink.commands or uplink.setpoint for uplink in flight.run(3))
    assert flight.status.mode is Mode.POSITION


def test_the_vehicle_stops_inside_the_fence_and_then_gives_up() -> None:
    flight = Flight(fence_radius_m=40).take_off().cruise()
    farthest_m = 0.0
    while flight.state is FlightState.FLYING and flight.now_s < 1060:
        flight.tick()
        farthest_m = max(farthest_m, math.hypot(*flight.offset_m[:2]))
    assert 38 < farthest_m < 40
    assert flight.state is FlightState.GAVE_UP
    assert "fence" in flight.detail


def test_a_position_reset_moves_neither_the_odometry_nor_the_vehicle() -> None:
    calm, jolted = (Flight().take_off().cruise() for _ in range(2))
    jolted.px4.reset_estimator(np.array([16.8, -1.4, 3.0]))
    for _ in range(100):
        calm.tick()
        jolted.tick()
        expected, odometry = calm.controller.odometry, jolted.controller.odometry
        assert expected is not None
        assert odometry is not None
        assert odometry.pose.position_m == pytest.approx(expected.pose.position_m, abs=1e-6)
    assert jolted.offset_m == pytest.approx(calm.offset_m, abs=1e-6)


def test_a_heading_reset_leaves_the_nose_where_it_is_and_the_axes_east_and_north() -> None:
    flight = Flight(listen_s=0)
    flight.px4.reset_estimator(np.zeros(3), -0.4)
    flight.take_off().px4.reset_estimator(np.zeros(3), 0.4)
    flight.run(3)
    assert flight.controller.heading_correction_rad == pytest.approx(0.4)
    assert wrap_angle(flight.px4.truth.pose.yaw_rad - 0.5) == pytest.approx(0, abs=0.01)
    flight.cruise(30, yaw_rad=0.0).run(6)
    assert flight.offset_m[:2] == pytest.approx([30, 0], abs=0.3)


@pytest.mark.parametrize(("shift_m", "turn_rad"), [((0, 0, 0), 0.4), ((30, -20, 5), 0.0)])
def test_the_fence_stays_over_the_same_ground_when_the_estimate_resets_far_from_home(shift_m, turn_rad) -> None:
    flight = Flight(fence_radius_m=50).take_off().cruise(40)
    flight.run(6)
    flight.px4.reset_estimator(np.array(shift_m, float), turn_rad)
    flight.cruise(100, yaw_rad=1.5).run(10)
    assert math.hypot(*flight.offset_m[:2]) == pytest.approx(49, abs=0.5)


def test_a_geographic_fence_stays_on_the_globe_when_the_estimate_is_corrected() -> None:
    # 0.0004 degrees of latitude are 44.5 m.
    flight = Flight(fence_lat_lon_deg="47.3996 8.499, 47.3996 8.501, 47.4004 8.501, 47.4004 8.499").take_off()
    flight.px4.reset_estimator(np.array([0.0, 10.0, 0.0]))
    flight.cruise(100, yaw_rad=math.pi / 2).run(10)
    assert flight.offset_m[1] == pytest.approx(44.5 - 10 - 1, abs=0.5)
    assert "fence_lat_lon_deg" in flight.detail


@pytest.mark.parametrize(
    ("fence", "cause"),
    [
        ({"fence_east_north_m": (10, -5, 30, -5, 30, 5, 10, 5)}, "10 m outside the fence"),
        ({"fence_east_north_m": (-0.5, -5, 30, -5, 30, 5, -0.5, 5)}, "on the edge of the fence"),
        ({"fence_lat_lon_deg": (8.49, 47.39, 8.49, 47.41, 8.51, 47.41, 8.51, 47.39)}, "correct fence_lat_lon_deg"),
    ],
)
def test_a_vehicle_outside_its_fence_is_not_armed(fence, cause) -> None:
    flight = Flight(**fence)
    flight.phase = Phase.TAKEOFF
    assert silent(flight.run(1))
    assert (flight.state, cause in flight.detail) == (FlightState.REFUSED, True)


def test_a_geographic_fence_needs_a_global_position() -> None:
    flight = Flight(listen_s=0, fence_lat_lon_deg=(47.39, 8.49, 47.41, 8.49, 47.41, 8.51, 47.39, 8.51))
    flight.phase, flight.downlink = Phase.TAKEOFF, lambda t: replace(t, estimate=replace(t.estimate, origin_deg=None))
    assert silent(flight.run(3))
    assert (flight.state, "no global position" in flight.detail) == (FlightState.REFUSED, True)


def test_it_stops_for_a_pole_that_the_trajectory_goes_through_and_can_back_away() -> None:
    flight = Flight().take_off()
    flight.obstacles_m = np.array([[40.0, 0.5, height_m] for height_m in np.arange(0, 20, 0.5)])
    flight.cruise(100, yaw_rad=0.0).run(8)
    assert 37 < flight.offset_m[0] < 39
    assert "obstacle" in flight.detail
    flight.cruise(20, yaw_rad=math.pi).run(4)
    assert (flight.offset_m[0] < 20, flight.detail) == (True, "")
    flight.cruise(100, yaw_rad=0.0).until(FlightState.BLOCKED)
    assert flight.status.mode is Mode.HOLD


def test_a_command_is_not_sent_while_a_takeover_could_be_unseen() -> None:
    flight = Flight().take_off()
    flight.downlink = lambda telemetry: replace(telemetry, status=None)
    flight.px4.pilot_selects(Mode.POSITION)
    flight.phase = Phase.LAND
    flight.run(5)
    assert (flight.actions, flight.status.mode) == ([Action.OFFBOARD, Action.ARM], Mode.POSITION)


def test_a_link_that_stutters_is_not_flown_on_until_it_has_been_steady() -> None:
    flight = Flight(listen_s=0)
    flight.phase, flight.downlink = (
        Phase.TAKEOFF,
        lambda telemetry: telemetry if flight.now_s % 2 < 1.3 else Telemetry(),
    )
    assert silent(flight.run(11))
    assert "gaps of 0.7 s" in flight.detail
    flight.downlink = lambda telemetry: telemetry
    flight.until(FlightState.FLYING)


def test_a_takeoff_through_the_ceiling_is_refused() -> None:
    with pytest.raises(InputError, match="below ceiling_m"):
        OffboardSettings.parse({"takeoff_height_m": 30, "ceiling_m": 20}, "offboard")


PILOT_MODES = st.sampled_from([Mode.POSITION, Mode.HOLD, Mode.RETURN, Mode.LAND, Mode.OFFBOARD])
EVENTS = st.tuples(st.sampled_from(Phase), st.booleans(), st.none() | PILOT_MODES, st.floats(0.1, 1.5))


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.floats(0.3, 7), st.sampled_from([Mode.POSITION, Mode.HOLD, Mode.RETURN, None]), st.lists(EVENTS, max_size=6))
def test_control_is_never_taken_back(
    after_s: float, takeover: Mode | None, events: list[tuple[Phase, bool, Mode | None, float]]
) -> None:
    flight = Flight()
    flight.phase = Phase.TAKEOFF
    flight.run(after_s)
    if takeover is None:
        flight.uplink = lambda _: SILENCE
    else:
        flight.px4.pilot_selects(takeover)
    flight.until(FlightState.TAKEN_OVER, within_s=1.1)
    flight.uplink = lambda uplink: uplink
    for phase, new_goal, mode, seconds in events:
        flight.goal_id, flight.phase = flight.goal_id + new_goal, phase
        flight.trajectory = dash(np.zeros(3), flight.now_s, 20)
        if mode is not None:
            flight.px4.pilot_selects(mode)
        for _ in range(round(seconds / DT_S)):
            flight.tick()
            if not flight.status.armed:
                return
            assert flight.sent[-1] == SILENCE
