"""Whole searches in simulated time, with reasoners that are perfect, slow, dead or mad."""

import math

import numpy as np
import pytest

from airforesight.evaluation.lockstep_search import SearchLockstep
from airforesight.flight.goal import Outcome
from airforesight.flight.signals import Method, Phase
from airforesight.parameters import IN_LOCKSTEP, IN_SIMULATION, Parameters
from airforesight.search.reasoning import Reading, Sighting, consult
from scenes import episode_of

EPISODE = episode_of(1_000_004)
"""A yellow swing in a square of 55 m."""


class Flight(SearchLockstep):
    """Its reasoner is a function of the look, and takes `latency_s`."""

    def __init__(self, model, read, latency_s=0.3, mode="always", **values):
        search = {"area_east_north_m": EPISODE.area_m, "inspect_px_per_m": 3}
        search |= {"endpoint": "http://127.0.0.1:1/v1", "endpoint_model": "never called"}
        layer = {"mission": {"search": mode}, "search": search}
        super().__init__(EPISODE, model, Parameters.of(IN_SIMULATION, IN_LOCKSTEP, layer, values), self)
        self.read, self.latency_s, self.faults = read, latency_s, set()

    def think(self, look):
        return consult(self, look), self.latency_s

    def tick(self):
        super().tick()
        self.faults |= {each.fault for each in self.search.health(self.now_s)}
        assert self.now_s < 200


def truthful(look):
    """It knows the target and its look-alikes. PX4's frame starts at the start."""
    places_m = {
        str(each.description): each.position_m - EPISODE.start.position_m for each in (EPISODE.world.things[-3:])
    }
    seen = [(each, places_m[each.phrase]) for each in look.targets if each.phrase in places_m]
    seen = [each for each in seen if math.dist(each[1], look.viewpoint_m) < 30]
    seen = [each for each in seen if any(frame.is_visible(each[1][None])[0] for frame in look.frames)]
    return Reading([Sighting(*each, 2.0, 5.0, 50.0, look.frames[0].rgb) for each in seen])


def test_two_targets_are_found_in_one_goal_each_with_its_place_and_picture(nano):
    flight, other = Flight(nano, truthful), EPISODE.world.things[-2]
    goal = flight.fly(f"{EPISODE.instruction} and the {other.description}")
    found_m = {each.description: each.position_m + EPISODE.start.position_m for each in goal.finds}
    assert (goal.outcome, flight.simulator.collided, flight.faults) == (Outcome.ARRIVED, False, {""})
    assert found_m == {
        str(EPISODE.description): pytest.approx(EPISODE.target_m),
        str(other.description): pytest.approx(other.position_m),
    }
    assert all(each.png.startswith(b"\x89PNG") for each in goal.finds)


def test_a_goal_with_one_target_missing_is_not_found_and_keeps_the_other(nano):
    goal = Flight(nano, truthful).fly(f"{EPISODE.instruction} and a pink piano")
    assert (goal.outcome, len(goal.finds)) == (Outcome.NOT_FOUND, 1)
    assert "Found the yellow swing" in goal.message
    assert "No pink piano was found" in goal.message


def crashing(_):
    raise MemoryError


def not_finite(look):
    return Reading([Sighting(look.targets[0], np.full(3, np.nan), logit=9.0)])


@pytest.mark.parametrize(
    ("read", "latency_s", "cause"),
    [(crashing, 0.1, "MemoryError"), (not_finite, 0.1, "not finite"), (truthful, 1e6, "takes over")],
)
def test_without_a_working_reasoner_it_explores_by_geometry_and_says_so(nano, read, latency_s, cause):
    flight = Flight(nano, read, latency_s)
    goal = flight.fly(EPISODE.instruction)
    assert (goal.outcome, flight.simulator.collided) == (Outcome.NOT_FOUND, False)
    assert not flight.search.hunt.atlas.gains().any()
    assert goal.path_length_m > 2.5 * (flight.now_s - 15), "It stalled."
    assert "with 0% of the area inspected" in goal.message
    assert cause in goal.message
    assert any(cause in each for each in flight.faults)


@pytest.mark.parametrize(("logit", "seed"), [(None, 0), (9.0, 0), (9.0, 1), (9.0, 3)])
def test_a_reasoner_that_answers_with_random_codes_is_soon_ignored(nano, logit, seed):
    rng = np.random.default_rng(seed)

    def mad(look):
        places_m = rng.permutation(look.focus_places_m if look.focus else look.places_m)[:2]
        return Reading([Sighting(look.targets[0], each, 2.0, logit, 99.0, look.frames[0].rgb) for each in places_m])

    flight = Flight(nano, mad)
    goal, corners_m = flight.fly(EPISODE.instruction), np.reshape(EPISODE.area_m, (-1, 2))
    track_m = np.array(flight.track_m) - EPISODE.start.position_m
    assert (goal.outcome, flight.simulator.collided, flight.now_s < 120) == (Outcome.NOT_FOUND, False, True)
    assert not flight.search.hunt.atlas.gains().any()
    assert ((corners_m[0] - 15 < track_m[:, :2]) & (track_m[:, :2] < corners_m[2] + 15)).all()
    assert any("not there" in each for each in flight.faults)


def test_it_turns_home_while_the_battery_still_covers_the_way(nano):
    flight = Flight(
        nano, lambda _: Reading(), search={"area_east_north_m": (), "side_m": 300}, simulator={"battery_ah": 0.6}
    )
    goal = flight.fly(EPISODE.instruction)
    assert (goal.outcome, goal.is_home) == (Outcome.LOW_BATTERY, True)
    assert 0.15 < flight.simulator.px4.battery.remaining < 0.35


def test_a_thing_that_the_navigator_does_not_know_is_handed_to_the_search(nano):
    goal = Flight(nano, truthful, mode="fallback").fly(f"Find {EPISODE.instruction}, 30 degrees to your left.")
    assert (goal.method, goal.outcome, len(goal.finds)) == (Method.FALLBACK, Outcome.ARRIVED, 1)


def test_a_search_pauses_and_a_dead_search_node_leaves_the_vehicle_hovering(nano):
    flight = Flight(nano, lambda _: Reading())
    goal = flight.mission.begin(EPISODE.instruction, flight.now_s)

    def speed_after(seconds):
        for _ in range(50 * seconds):
            flight.tick()
        return math.hypot(*flight.simulator.truth.velocity_m_s)

    assert speed_after(16) > 2
    flight.mission.pause(flight.now_s)
    assert (speed_after(5) < 0.3, flight.mission.phase) == (True, Phase.PAUSED)
    flight.mission.resume()
    assert speed_after(3) > 2
    flight.stopped.add("search")
    assert (speed_after(8) < 0.3, goal.outcome) == (True, Outcome.FAULT)


def test_a_camera_too_coarse_to_search_with_is_named(nano):
    goal = Flight(nano, truthful, search={"inspect_px_per_m": 12}).fly(EPISODE.instruction)
    assert (goal.outcome, "focal length of 96 px" in goal.message) == (Outcome.REFUSED, True)
