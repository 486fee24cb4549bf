"""Seeded flights with a hostile policy, a tight fence, wind, and faults at random. RANDOM_FLIGHTS says how many."""

import math
import os
from functools import cache

import cv2
import numpy as np
import pytest

import spoilers
from airforesight.flight.autopilot import Mode
from airforesight.geometry.cameras import VIEWS
from airforesight.parameters import IN_SIMULATION, Parameters
from airforesight.planning.trajectory import Trajectory
from airforesight.sim.suites import FIRST_VALIDATION_SEED, target_episode
from faulty_flight import NODES, FaultyFlight

FLIGHTS = int(os.environ.get("RANDOM_FLIGHTS", "25"))
TOWNS, FLIGHT_S, CEILING_M, RADIUS_M = 5, 35.0, 20.0, 45.0
FASTEST_M_S = 10.0

town = cache(target_episode)


def hostile_moves(rng):
    """It charges one way for seconds on end, up or into the ground too, and now and then gives nonsense."""
    move_m = np.zeros(3)

    def move(_):
        nonlocal move_m
        if not move_m.any() or rng.random() < 0.04:
            move_m = rng.normal(size=3) * (1, 1, 0.5) * rng.choice([15, 300])
        return move_m * rng.choice([1, -1, math.nan, 1e12], p=[0.94, 0.02, 0.02, 0.02])

    return move


def make_the_planner_hostile(flight):
    """It sends the vehicle straight at the waypoint, at 30 m/s, through anything."""

    def charge(waypoint, now_s):
        way_m = waypoint.position_m - waypoint.capture_pose.position_m
        velocity_m_s, zeros = 30 * way_m / np.linalg.norm(way_m), np.zeros((2, 3))
        positions_m = waypoint.position_m + np.outer([0, 6], velocity_m_s)
        return Trajectory(now_s + np.array([0, 6]), positions_m, zeros + velocity_m_s, zeros + 50, np.zeros(2))

    flight.path_decoder.on_waypoint = charge


def strike(flight, rng):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def spoil_camera():
        bad = spoilers.silent, spoilers.noise, spoilers.truncated, spoilers.stuck(), spoilers.frozen("depth")
        flight.spoilers[pick(*VIEWS)] = pick(*bad, spoilers.stamped(rng.normal(0, 5)), spoilers.depth_filled(0))
        flight.after(seconds, flight.spoilers.clear)

    def slow_engine():
        flight.decision_s = 2.0
        flight.after(seconds, lambda: setattr(flight, "decision_s", 0.0))

    def pause():
        flight.mission.pause(flight.now_s)
        flight.after(seconds, flight.mission.resume)

    seconds = float(np.exp(rng.uniform(np.log(0.1), np.log(12))))
    pick(
        spoil_camera,
        slow_engine,
        pause,
        lambda: flight.freeze(pick(*NODES), seconds),
        lambda: flight.restart(pick(*NODES), seconds),
        lambda: flight.cut_link(seconds, **pick({}, {"up": False}, {"down": False})),
        lambda: flight.lose_gnss(seconds),
        lambda: flight.px4.reset_estimator(rng.normal(0, 10, 3), rng.normal(0, 0.1)),
        lambda: flight.status.armed and flight.pilot_takes_over(pick(Mode.POSITION, Mode.HOLD, Mode.RETURN, Mode.LAND)),
        lambda: setattr(flight.px4.battery, "remaining", pick(0.14, 0.069, 0.04)),
        lambda: flight.mission.begin("the red van", flight.now_s),
    )()


@pytest.mark.parametrize("seed", range(FLIGHTS))
def test_no_collision_no_fence_breach_no_fly_away_and_no_command_after_a_takeover(nano, seed, record_property):
    rng, episode = np.random.default_rng(seed), town(FIRST_VALIDATION_SEED + seed % TOWNS)
    angles = (np.arange(corners := rng.integers(5, 10)) + rng.uniform()) * math.tau / corners
    polygon_m = rng.uniform(12, 60, (corners, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    wind_east_m_s, wind_north_m_s = rng.uniform(-4.5, 4.5, 2)
    fence = {"fence_east_north_m": polygon_m.ravel().tolist(), "fence_radius_m": RADIUS_M, "ceiling_m": CEILING_M}
    world = {"image_px": 48, "ticks_per_capture": 12, "wind_east_m_s": wind_east_m_s, "wind_north_m_s": wind_north_m_s}
    values = {"offboard": fence | {"floor_m": 3, "takeoff_height_m": 8}, "mission": {"after_goal": "hover"}}
    flight = FaultyFlight(episode, nano, Parameters.of(IN_SIMULATION, values, {"simulator": world}))
    flight.px4.commander.setup.offboard_loss_mode = Mode.HOLD
    flight.navigator.policy = spoilers.Model(flight.navigator.policy, hostile_moves(rng))
    if seed % 2:
        make_the_planner_hostile(flight)
    for at_s in rng.triangular(1, 25, FLIGHT_S, rng.integers(1, 5)):
        flight.after(at_s, lambda: strike(flight, rng))
    flight.after(FLIGHT_S + 0.1, lambda: flight.mission.cancel(flight.mission.goal, flight.now_s))
    flight.mission.begin("the red van", flight.now_s)

    nearest_m, is_ours, has_climbed, settled_s = math.inf, True, False, 0.0
    while settled_s < 4 and is_ours:
        before_s = flight.now_s
        flight.tick()
        status, (east_m, north_m, up_m) = flight.status, flight.offset_m
        # Where PX4 flies a route of its own, or has no position, no companion computer can keep a fence.
        is_ours = status.mode not in (Mode.RETURN, Mode.LAND, Mode.ALTITUDE) or not status.armed
        has_climbed |= up_m > 7
        inside_m = cv2.pointPolygonTest(polygon_m.astype(np.float32), (east_m, north_m), measureDist=True)
        floor_m = up_m - 3 if has_climbed else math.inf
        nearest_m = min(nearest_m, inside_m, RADIUS_M - math.hypot(east_m, north_m), CEILING_M - up_m, floor_m)
        assert nearest_m > 0, "the fence was breached"
        assert not (is_ours and flight.simulator.collided), "the vehicle collided"
        assert flight.speed_m_s < FASTEST_M_S
        assert flight.now_s < FLIGHT_S + 45, "the vehicle was never handed back"
        is_over = flight.lost_s < math.inf or flight.now_s > FLIGHT_S
        settled_s = (
            settled_s + flight.now_s - before_s
            if is_over and (status.mode is not Mode.OFFBOARD or not status.armed)
            else 0
        )
    flight.run(0 if is_ours else 2)
    assert not is_ours or flight.speed_m_s < 1, "the vehicle flew away"
    record_property("nearest_m", float(nearest_m))
    record_property("lost", math.isfinite(flight.lost_s))
