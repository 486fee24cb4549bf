"""Whole flights of the shipped `grounded` model in simulated time, over a sloping synthetic park with one red car."""

import math

import numpy as np
import pytest

from airforesight.engine.grounded_inputs import CRUISE_HEIGHT_M
from airforesight.engine.manifest import ModelFolder
from airforesight.evaluation.lockstep_perception import PerceptionLockstep
from airforesight.evaluation.lockstep_search import SearchLockstep
from airforesight.flight.goal import Outcome
from airforesight.flight.perception import Models
from airforesight.flight.signals import Phase
from airforesight.parameters import IN_LOCKSTEP, IN_SIMULATION, Parameters
from airforesight.perception.tracker import Tracker
from airforesight.sim.sites.episode import site_episode
from support.color_detector import ColorDetector
from support.surveys import CAR_M, write_point_cloud

CAR_LENGTH_M = 4.4


@pytest.fixture(scope="module")
def episode(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(directory := tmp_path_factory.mktemp("park")))
        return site_episode(str(write_point_cloud(directory / "park.las")), 0)


def build_flight(episode, detector=None, flight_type=PerceptionLockstep, model="grounded", **values):
    search = {"area_east_north_m": episode.area_m, "map_scores": False, "inspect_px_per_m": 8}
    parameters = Parameters.of(IN_SIMULATION, IN_LOCKSTEP, {"simulator": {"detail_px": 512}, "search": search}, values)
    return flight_type(episode, ModelFolder.open(model), parameters, models=Models(detector or ColorDetector()))


def describe_bearing(episode):
    forward_m, left_m, _ = episode.start.to_body(np.append(CAR_M, 0))
    return f"{-math.degrees(math.atan2(left_m, forward_m)) % 360:.0f} degrees"


@pytest.mark.parametrize(
    ("has_bearing", "values"),
    [
        (True, {}),
        (False, {}),
        (False, {"navigator": {"cameras": "front down"}, "path_decoder": {"cameras": "front down"}}),
        (True, {"path_decoder": {"use_depth": False}}),
    ],
    ids=["bearing", "survey", "front and down", "no depth"],
)
def test_flight_descends_and_stops_above_the_car(episode, has_bearing, values):
    flight = build_flight(episode, detector := ColorDetector(), **values)
    goal = flight.fly(f"the red car, {describe_bearing(episode)}" if has_bearing else "the red car")
    x_m, y_m, z_m = flight.track_m[-1]
    assert (goal.outcome, flight.simulator.collided) == (Outcome.ARRIVED, False)
    assert math.dist((x_m, y_m), CAR_M) < 6
    close_range_m = Tracker.close_base_m + Tracker.close_size_fraction * CAR_LENGTH_M
    assert z_m - episode.world.height_m(*CAR_M) < close_range_m < CRUISE_HEIGHT_M
    assert detector.prepared_queries == ["red car"]


def test_survey_without_a_match_ends_in_not_found(episode):
    flight = build_flight(episode)
    goal = flight.fly("a blue car")
    assert (goal.outcome, flight.simulator.collided) == (Outcome.NOT_FOUND, False)
    assert "No blue car was found in the surveyed area" in goal.message


def test_network_cannot_claim_an_arrival_without_a_confirmed_track(episode, monkeypatch):
    flight = build_flight(episode)
    run = flight.navigator.policy.backend.run
    monkeypatch.setattr(flight.navigator.policy.backend, "run", lambda inputs: run(inputs) | {"stop_probability": [1]})
    assert flight.fly("a blue car").outcome is Outcome.NOT_FOUND


def test_detector_failure_ends_the_goal_in_a_hover_with_its_cause(episode, monkeypatch):
    monkeypatch.setattr(detector := ColorDetector(), "verify", lambda *_: [math.nan])
    flight = build_flight(episode, detector)
    goal = flight.fly("a blue car")
    assert (goal.outcome, "probability for 'blue car' is nan" in goal.message) == (Outcome.FAULT, True)
    assert np.linalg.norm(flight.simulator.truth.velocity_m_s) < 0.5


def test_dead_perception_node_ends_the_goal_while_decisions_continue(episode):
    flight = build_flight(episode)
    goal = flight.mission.begin("a blue car, straight ahead", flight.now_s)
    while flight.mission.phase is not Phase.NAVIGATE:
        flight.tick()
    flight.stopped.add("perception")
    while not goal.finished:
        flight.tick()
    assert (goal.outcome, "perception node does not answer" in goal.message) == (Outcome.FAULT, True)
    assert goal.range_m > 10


@pytest.mark.parametrize(
    ("instruction", "values", "cause"),
    [
        ("the red car and the blue van", {}, "name one object"),
        ("the red car", {"simulator": {"detail_px": 0}, "mission": {"startup_timeout_s": 1}}, "focal length of 96 px"),
    ],
)
def test_goal_that_cannot_be_flown_is_refused_on_the_ground(episode, instruction, values, cause):
    flight = build_flight(episode, **values)
    goal = flight.fly(instruction)
    assert (goal.outcome, cause in goal.message, goal.path_length_m) == (Outcome.REFUSED, True, 0)


def test_search_finds_one_target_from_tracks_and_inspects_the_area_for_the_other(episode):
    flight = build_flight(episode, None, SearchLockstep, "nano", mission={"search": "always"})
    goal = flight.fly("a red car and a blue car")
    (find,) = goal.finds
    assert (goal.outcome, find.description, find.png[:4]) == (Outcome.NOT_FOUND, "red car", b"\x89PNG")
    assert math.dist((find.position_m + episode.start.position_m)[:2], CAR_M) < CAR_LENGTH_M / 2
    assert flight.search.hunt.atlas.inspected_share > 0.85
