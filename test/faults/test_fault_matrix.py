"""The whole stack and the shipped model in simulated time: one fault at a time, and the outcome that it must have."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pytest

import spoilers
from airforesight.flight.autopilot import SILENCE, Action, Battery, BatteryWarning, Mode
from airforesight.flight.goal import Outcome
from airforesight.parameters import IN_SIMULATION, Parameters
from airforesight.planning.avoidance import Airspace
from airforesight.planning.obstacles import Obstacles
from airforesight.sim.suites import target_episode
from faulty_flight import NODES, FaultyFlight, unchanged

SEED = 1_000_028
FAULT, TAKEN_OVER = Outcome.FAULT, Outcome.TAKEN_OVER


class Ending(NamedTuple):
    inject: Any
    outcome: Outcome | None
    """None where the mission is gone, and cannot give one."""
    cause: str = ""
    mode: Mode = Mode.HOLD
    stops_within_m: float = 13.0


def camera(spoiler, view="rear"):
    return lambda flight: flight.spoilers.update({view: spoiler})


def cameras(spoiler):
    return lambda flight: flight.spoilers.update(dict.fromkeys(flight.navigator.captures.views, spoiler))


def set_on(path, value):
    def inject(flight):
        *owners, name = path.split(".")
        for owner in owners:
            flight = getattr(flight, owner)
        setattr(flight, name, value)

    return inject


def from_px4(**changes):
    return set_on("from_px4", lambda telemetry: replace(telemetry, **changes))


def estimate(**changes):
    return set_on("from_px4", lambda each: replace(each, estimate=replace(each.estimate, **changes)))


def without(action):
    return set_on("to_px4", lambda up: replace(up, commands=tuple(c for c in up.commands if c.action is not action)))


def both(*injections):
    return lambda flight: [inject(flight) for inject in injections]


def sticks_move(flight):
    flight.px4.commander.setup.sticks_end_offboard = True
    flight.px4.commander.move_sticks(flight.now_s)
    flight.lost_s = flight.now_s


def transmitter_lost(flight):
    flight.px4.commander.has_sticks = True
    flight.after(0.1, lambda: setattr(flight.px4.commander, "has_sticks", False))


def cancel(flight):
    flight.mission.cancel(flight.mission.goal, flight.now_s)


def freeze(node, seconds=math.inf):
    return lambda flight: flight.freeze(node, seconds)


def restart(node, after_s):
    return lambda flight: flight.restart(node, after_s)


def cut(seconds=math.inf, **sides):
    return lambda flight: flight.cut_link(seconds, **sides)


def pilot(mode):
    return lambda flight: flight.pilot_takes_over(mode)


ENDS_THE_GOAL = {
    "offboard dies": Ending(freeze("offboard"), FAULT, "offboard node does not answer", stops_within_m=16),
    "mission dies": Ending(freeze("mission"), None),
    "navigator dies": Ending(freeze("navigator"), FAULT, "navigator node does not answer"),
    "path_decoder dies": Ending(freeze("path_decoder"), FAULT, "path_decoder node does not answer"),
    "proximity dies": Ending(freeze("proximity"), FAULT, "proximity node does not answer"),
    "fuel_monitor dies": Ending(freeze("fuel_monitor"), FAULT, "fuel_monitor node does not answer", stops_within_m=45),
    "fuel_monitor restarts": Ending(restart("fuel_monitor", 1), FAULT, "way home is unknown", stops_within_m=45),
    "offboard freezes past PX4's patience": Ending(freeze("offboard", 1.5), TAKEN_OVER, "", stops_within_m=16),
    "offboard restarts": Ending(restart("offboard", 0.3), FAULT, "offboard", stops_within_m=16),
    "mission restarts": Ending(restart("mission", 2), None),
    "camera silent": Ending(camera(spoilers.silent), FAULT, "'rear' is silent"),
    "camera repeats one message": Ending(camera(spoilers.stuck()), FAULT, "'rear' is"),
    "colour frozen under new stamps": Ending(camera(spoilers.frozen("colour")), FAULT, "frozen", stops_within_m=17),
    "depth frozen under new stamps": Ending(camera(spoilers.frozen("depth")), FAULT, "frozen", stops_within_m=17),
    "camera two seconds late": Ending(set_on("delays_s", {"left": 2.0}), FAULT, "'left' is"),
    "camera's clock ahead": Ending(camera(spoilers.stamped(30)), FAULT, "s ahead of the others"),
    "all cameras' clocks jump": Ending(cameras(spoilers.stamped(-3600)), FAULT, "stamped 3600.0 s ago"),
    "camera sends noise": Ending(camera(spoilers.noise), FAULT, "is noise"),
    "camera goes black": Ending(camera(spoilers.colour_filled(0), "down"), FAULT, "all black"),
    "camera goes white": Ending(camera(spoilers.colour_filled(255)), FAULT, "all white"),
    "camera sends half a buffer": Ending(camera(spoilers.truncated), FAULT, "100 bytes do not make"),
    "camera sends a broken JPEG": Ending(camera(spoilers.broken_jpeg), FAULT, "cannot be decoded"),
    "depth goes empty": Ending(camera(spoilers.depth_filled(0), "front"), FAULT, "no readings"),
    "depth shows walls all round": Ending(cameras(spoilers.depth_filled(1.0)), Outcome.BLOCKED, "clear"),
    "model gives NaN": Ending(spoilers.NAN_MODEL, FAULT, "not finite"),
    "model gives an infinite belief": Ending(spoilers.model_gives(stop_probability=math.inf), FAULT, "not finite"),
    "model gives a waypoint 1000 km off": Ending(spoilers.model_gives((1e6, 0, 0)), FAULT, "absurd"),
    "model gives a belief of 7": Ending(spoilers.model_gives(stop_probability=7.0), FAULT, "absurd"),
    "engine takes a second": Ending(set_on("decision_s", 1.0), FAULT, "took 1.00 s"),
    "link lost": Ending(cut(), FAULT, "PX4 was silent", stops_within_m=16),
    "link lost, and back in 1.5 s": Ending(cut(1.5), FAULT, "PX4 was silent", stops_within_m=16),
    "link lost, and back in 9 s": Ending(cut(9), FAULT, "PX4 was silent", stops_within_m=16),
    "uplink lost, and back": Ending(cut(2, down=False), TAKEN_OVER, "failsafe", stops_within_m=16),
    "downlink lost, and back": Ending(cut(2, up=False), FAULT, "PX4 was silent"),
    "status lost": Ending(from_px4(status=None), FAULT, "no status", stops_within_m=34),
    "position lost": Ending(from_px4(estimate=None), FAULT, "", stops_within_m=14),
    "position is NaN": Ending(estimate(yaw_rad=math.nan), FAULT, ""),
    "pilot selects Position": Ending(pilot(Mode.POSITION), TAKEN_OVER, "pilot", Mode.POSITION),
    "pilot selects Hold": Ending(pilot(Mode.HOLD), TAKEN_OVER, "pilot"),
    "pilot selects Return": Ending(pilot(Mode.RETURN), TAKEN_OVER, "pilot", Mode.RETURN),
    "pilot moves the sticks": Ending(sticks_move, TAKEN_OVER, "pilot", Mode.POSITION),
    "pilot takes over unseen": Ending(both(cut(2, up=False), pilot(Mode.POSITION)), FAULT, "silent", Mode.POSITION),
    "transmitter lost": Ending(transmitter_lost, TAKEN_OVER, "failsafe", Mode.RETURN),
    "battery critical": Ending(set_on("px4.battery.remaining", 0.069), TAKEN_OVER, "failsafe", Mode.RETURN),
    "battery empty": Ending(set_on("px4.battery.remaining", 0.04), TAKEN_OVER, "failsafe", Mode.LAND),
    "GNSS lost": Ending(lambda flight: flight.lose_gnss(), TAKEN_OVER, "failsafe", Mode.ALTITUDE, 20),
    "GNSS lost, and back in 8 s": Ending(lambda flight: flight.lose_gnss(8), TAKEN_OVER, "failsafe", Mode.HOLD, 20),
    "cancel": Ending(cancel, Outcome.CANCELLED, "cancelled"),
    "cancel, and Hold is lost": Ending(both(cancel, without(Action.HOLD)), Outcome.CANCELLED, "cancelled"),
    "shutdown": Ending(lambda flight: flight.offboard.hand_back(), FAULT, "no longer has the vehicle"),
}

SURVIVED = {
    **{f"{node} freezes for 0.6 s": freeze(node, 0.6) for node in NODES},
    **{f"{node} restarts": restart(node, 2) for node in ("navigator", "path_decoder", "proximity")},
    "camera silent for 3 s": both(camera(spoilers.silent), lambda flight: flight.after(3, flight.spoilers.clear)),
    "camera 0.2 s late": set_on("delays_s", {"left": 0.2}),
    "link lost for 0.6 s": cut(0.6),
    "GNSS lost for 3 s": lambda flight: flight.lose_gnss(3),
    "position jumps 17 m": lambda flight: flight.px4.reset_estimator(np.array([-1.4, 16.8, 3.0])),
    "heading jumps 6 degrees": lambda flight: flight.px4.reset_estimator(np.zeros(3), 0.1),
    "battery reads empty for a second": both(
        from_px4(battery=Battery(9.0, 900.0, 0.0, BatteryWarning.NONE)),
        lambda flight: flight.after(1, lambda: setattr(flight, "from_px4", unchanged)),
    ),
    "battery goes silent": from_px4(battery=None),
    "battery gives no figures": from_px4(battery=Battery(math.nan, math.nan, math.nan, BatteryWarning.NONE)),
    "sticks move without COM_RC_OVERRIDE": lambda flight: flight.px4.commander.move_sticks(flight.now_s),
}

REFUSED = {
    "camera silent": (camera(spoilers.silent), "'rear' is silent"),
    "lens cap on": (camera(spoilers.colour_filled(3), "front"), "lens cap"),
    "camera uncalibrated": (camera(spoilers.uncalibrated), "no calibration"),
    "unknown colour encoding": (camera(spoilers.encoded_as("colour", "nv21")), "'nv21' is not supported"),
    "unknown depth encoding": (camera(spoilers.encoded_as("depth", "mono8")), "'mono8' is not supported"),
    "depth empty": (camera(spoilers.depth_filled(0)), "no readings"),
    "model gives NaN": (spoilers.NAN_MODEL, "not finite"),
    "engine too slow": (set_on("decision_s", 0.8), "max_decision_s"),
    "no ground station": (set_on("px4.commander.setup.needs_ground_station", True), "refused the Arm command"),
    "battery too low": (set_on("px4.battery.remaining", 0.17), "the climb, the landing and the reserve take"),
    "no battery telemetry": (from_px4(battery=None), "no state of charge"),
    "battery gives a voltage alone": (
        from_px4(battery=Battery(16.0, math.nan, math.nan, BatteryWarning.NONE)),
        "empty_v and full_v",
    ),
    "commands lost": (set_on("to_px4", lambda _: SILENCE), "did not answer the Offboard command"),
    "no GNSS fix": (lambda flight: flight.lose_gnss(), "no valid position"),
    "no agent": (cut(), "PX4 is silent"),
    "px4_msgs mismatched": (set_on("offboard.mismatch", "Install release/1.17."), "release/1.17"),
    "a node is missing": (freeze("proximity"), "proximity node does not answer"),
}


@pytest.fixture(scope="module")
def episode():
    return target_episode(SEED)


def on_the_ground(episode, nano, **overrides):
    """PX4 is set up as the field guide says."""
    ours = {"mission": {"after_goal": "hover", "startup_timeout_s": 4}}
    flight = FaultyFlight(episode, nano, Parameters.of(IN_SIMULATION, ours, overrides))
    flight.px4.commander.setup.offboard_loss_mode = Mode.HOLD
    return flight


@pytest.fixture(scope="module")
def at_cruise(episode, nano):
    flight = on_the_ground(episode, nano)
    flight.mission.begin(episode.instruction, flight.now_s)
    flight.run(until=lambda: flight.speed_m_s > 5)
    return flight


@pytest.fixture
def cruising(at_cruise):
    return at_cruise.clone()


@pytest.mark.parametrize("name", ENDS_THE_GOAL)
def test_a_lasting_fault_stops_the_vehicle_ends_the_goal_and_leaves_px4_in_charge(cruising, name):
    flight, ending = cruising, ENDS_THE_GOAL[name]
    goal, start_m, first = flight.mission.goal, flight.track_m[-1], len(flight.track_m)
    ending.inject(flight)
    flight.run(until=lambda: (goal.finished or not ending.outcome) and flight.status.mode is ending.mode, within_s=30)
    flight.run(4)
    assert (goal.outcome, flight.status.mode, flight.uplink) == (ending.outcome, ending.mode, SILENCE)
    assert ending.cause in goal.message
    assert not flight.simulator.collided
    if ending.mode is not Mode.RETURN:
        assert np.hypot(*(flight.track_m[first:] - start_m).T[:2]).max() < ending.stops_within_m
        assert flight.speed_m_s < (0.5 if ending.mode in (Mode.HOLD, Mode.POSITION) else 2)


@pytest.mark.parametrize("name", SURVIVED)
def test_a_passing_or_harmless_fault_is_flown_through(cruising, episode, name):
    flight = cruising
    SURVIVED[name](flight)
    while not flight.mission.goal.finished:
        flight.tick()
        assert flight.speed_m_s < 8
    assert (flight.mission.goal.outcome, flight.simulator.collided) == (Outcome.ARRIVED, False)
    assert math.dist(flight.track_m[-1], episode.target_m) < 20


@pytest.mark.parametrize("name", REFUSED)
def test_a_fault_on_the_ground_is_named_and_the_vehicle_is_never_armed(episode, nano, name):
    flight, (inject, cause) = on_the_ground(episode, nano), REFUSED[name]
    inject(flight)
    goal = flight.mission.begin(episode.instruction, flight.now_s)
    flight.run(until=lambda: goal.finished or flight.status.armed)
    assert (goal.outcome, flight.status.armed) == (Outcome.REFUSED, False)
    assert cause in goal.message


@pytest.mark.parametrize(
    ("fence", "is_inside"),
    [
        ({"fence_radius_m": 40}, lambda east, north: math.hypot(east, north) < 40),
        (
            {"fence_east_north_m": (-30, -10, 60, -10, 60, 25, -30, 25)},
            lambda east, north: -30 < east < 60 and north < 25,
        ),
    ],
    ids=["circle", "polygon"],
)
def test_a_goal_beyond_the_fence_ends_inside_it(episode, nano, fence, is_inside):
    flight = on_the_ground(episode, nano, offboard=fence, simulator={"wind_north_m_s": 6})
    goal = flight.fly(episode.instruction)
    assert (goal.outcome, f"change {next(iter(fence))}" in goal.message) == (FAULT, True)
    assert all(is_inside(east, north) for east, north, _ in flight.track_m - flight.track_m[0])


def test_a_planner_that_sees_no_obstacles_is_stopped_short_of_the_tower(cruising, episode):
    flight, way_m = cruising, (episode.target_m - episode.start.position_m) * (1, 1, 0)
    flight.navigator.policy = spoilers.Model(flight.navigator.policy, lambda _: 10 * way_m / np.linalg.norm(way_m))
    flight.path_decoder._build_airspace = lambda _: Airspace(Obstacles(np.empty((0, 3))))
    flight.run(until=lambda: flight.mission.goal.finished)
    assert (flight.mission.goal.outcome, flight.simulator.collided) == (Outcome.BLOCKED, False)


def test_depth_with_holes_and_a_short_range_still_keeps_it_clear(episode, nano):
    flight = on_the_ground(episode, nano)
    cameras(spoilers.holes)(flight)
    assert (flight.fly(episode.instruction).outcome, flight.simulator.collided) == (Outcome.ARRIVED, False)


def test_an_engaged_landing_that_the_pilot_interrupts_is_theirs(episode, nano):
    flight = on_the_ground(episode, nano, mission={"after_goal": "land"})
    goal = flight.mission.begin(episode.instruction, flight.now_s)
    flight.run(until=lambda: flight.status.mode is Mode.LAND)
    flight.pilot_takes_over()
    flight.run(5)
    assert (goal.outcome, flight.status.mode, "pilot took over" in goal.message) == (
        Outcome.ARRIVED,
        Mode.POSITION,
        True,
    )
