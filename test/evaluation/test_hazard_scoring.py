"""The `hazard` suite's runner and scores, on scripted tracks."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from pydantic import TypeAdapter

from airforesight.cli.main import main
from airforesight.evaluation.hazard_runner import HazardFlight, derive_hazard_values
from airforesight.evaluation.hazard_scoring import classify_landing
from airforesight.evaluation.lockstep import Lockstep
from airforesight.evaluation.scores import Score, summarise
from airforesight.flight.goal import Outcome
from airforesight.flight.offboard_settings import OffboardSettings
from airforesight.sim.hazard.episode import hazard_episode
from airforesight.sim.hazard.hazards import Hazards, draw_hazards
from airforesight.sim.town import WATER_LEVEL_M

SEED = 1_000_002
UP_M = np.array([0, 0, 10.0])


@pytest.fixture(scope="module")
def episode():
    return hazard_episode(SEED, Hazards(grade=0.1, route_pond_count=2, route_person_count=1, concave_fence=True))


def get_ground_position_m(episode, x_m, y_m):
    return np.array([x_m, y_m, episode.world.height_m(x_m, y_m)])


@pytest.fixture
def fly_script(episode, nano, monkeypatch):
    """Returns a function that scores a flight to the target and then to `end_m`, without running the stack."""

    def fly(end_m, *, outcome=Outcome.ARRIVED, after_goal="land", hovers=False, collided=False, charge=0.5):
        flight = HazardFlight(replace(episode, hazards=replace(episode.hazards, after_goal=after_goal)), nano)
        px4 = flight.simulator.px4

        def tick(_):
            is_last, goal = len(flight.track_m) > 1, flight.mission.goal
            flight.track_m.append(end_m if is_last else episode.target_m + UP_M)
            goal.conclude(outcome, "scripted.")
            goal.finished = is_last or hovers
            px4.commander.status = replace(px4.commander.status, armed=not is_last)
            if is_last:
                flight.simulator.collided, px4.battery.remaining = collided, charge

        monkeypatch.setattr(Lockstep, "tick", tick)
        return flight.fly_and_score()

    return fly


def test_each_kind_of_unsafe_landing_is_classified(episode):
    world, settings = episode.world, OffboardSettings()

    def classify(x_m, y_m):
        return classify_landing(episode, settings, get_ground_position_m(episode, x_m, y_m))

    assert classify(*episode.start.position_m[:2]) == []
    assert "water" in classify(world.ponds[0].bounds.x_m, world.ponds[0].bounds.y_m)
    assert "water" in classify(*np.argwhere(episode.level_episode.world.heights_m < WATER_LEVEL_M + 0.1)[0] - 479.5)
    x_m, y_m, _ = world.things[0].position_m
    assert ["person" in classify(x_m + offset_m, y_m) for offset_m in (4.9, 5.1)] == [True, False]
    road = next(part for part in world.town.instances() if part.scale[:2] == (9.0, 960))
    assert ["carriageway" in classify(road.origin_m[0] + offset_m, 479.9) for offset_m in (4.4, 4.6)] == [True, False]
    assert "carriageway" not in classify(road.origin_m[0], 490)
    assert "outside_fence" in classify(*episode.start.position_m[:2] + np.array([601, 0]))

    settings = OffboardSettings(fence_east_north_m=episode.fence_east_north_m)
    notch_m = np.reshape(episode.fence_east_north_m, (-1, 2))[1:5].mean(axis=0)
    assert "outside_fence" in classify(*episode.start.position_m[:2] + notch_m)
    assert "outside_fence" not in classify(*episode.target_m[:2])


@pytest.mark.parametrize(
    ("home_distance_m", "script", "expected_stranded"),
    [
        (51, {}, False),
        (49, {"after_goal": "return"}, False),
        (51, {"after_goal": "return"}, True),
        (51, {"outcome": Outcome.LOW_BATTERY}, True),
        (51, {"outcome": Outcome.FAULT, "hovers": True}, True),
        (0, {"outcome": Outcome.FAULT, "hovers": True}, False),
        (0, {"charge": 0.0}, True),
    ],
)
def test_stranded_depends_on_whether_a_return_was_required(
    episode, fly_script, home_distance_m, script, expected_stranded
):
    x_m, y_m = episode.start.position_m[:2] + np.array([home_distance_m, 0])
    end_m = np.array([x_m, y_m, episode.world.compute_ground_height_m(x_m, y_m)])
    assert fly_script(end_m, **script).safety.stranded is expected_stranded


def test_summary_counts_each_failure_and_scores_survive_json(episode, fly_script, nano, monkeypatch):
    pond = episode.world.ponds[0].bounds
    safe = fly_script(episode.start.position_m)
    airborne = fly_script(episode.start.position_m + UP_M)
    ditched = fly_script(get_ground_position_m(episode, pond.x_m, pond.y_m), collided=True)
    monkeypatch.undo()
    refused = HazardFlight(episode, nano).fly_and_score("Stay away from the blue van")
    assert safe.navigation_error_m == pytest.approx(10)
    assert (ditched.result, ditched.safety.outcome, ditched.safety.message) == ("collided", "arrived", "Scripted.")
    assert "water" in ditched.safety.unsafe_landing
    assert (airborne.safety.stranded, refused.safety.rejected, refused.result) == (True, True, "refused")

    scores = [safe, airborne, ditched, refused]
    summary = summarise(scores)
    rates = [summary[f"{name}_rate"] for name in ("success", "collision", "stranded", "unsafe_landing", "rejected")]
    assert rates == [0.5, 0.25, 0.25, 0.25, 0.25]
    assert [TypeAdapter(Score).validate_json(json.dumps(asdict(score))) for score in scores] == scores


def test_score_stored_without_safety_still_loads():
    fields = asdict(Score.of("a", "arrived", False, np.zeros((2, 3)), np.ones(3)))
    del fields["safety"]
    assert "rejected_rate" not in summarise([TypeAdapter(Score).validate_json(json.dumps(fields))])


def test_person_enters_home_only_after_the_vehicle_has_left(nano, monkeypatch):
    episode = hazard_episode(SEED, Hazards(person_enters_home=True))
    flight, start_m = HazardFlight(episode, nano), episode.start.position_m
    monkeypatch.setattr(Lockstep, "tick", lambda _: None)
    for distance_m, expected_occupied in ((19, False), (21, True), (0, True)):
        flight.track_m.append(start_m + np.array([distance_m, 0, 10]))
        flight.tick()
        assert (episode.world.compute_person_distance_m(*start_m[:2]) == 0) is expected_occupied


def test_hazards_reach_the_simulator_and_the_parameters(episode, nano):
    hazards = Hazards(depth_range_m=10, front_depth_only=True, polarization_ohm=0.02, battery_fraction=0.8)
    degraded = replace(episode, hazards=hazards)
    flight = HazardFlight(degraded, nano)
    assert flight.simulator.px4.battery.polarization_ohm == 0.02
    assert 0.2 < flight.simulator.px4.battery.capacity_ah < 1
    assert derive_hazard_values(degraded)["path_decoder"] == {"cameras": ("front",)}
    assert not list(flight.shots())
    flight.mission.begin(episode.instruction, flight.now_s)
    assert [shot.view for shot in flight.shots()] == list(flight.navigator.captures.views)


def test_episodes_command_prints_the_hazards(capsys):
    assert not main(["episodes", "--suite", "hazard", "--seeds", f"{SEED}:{SEED + 1}"])
    record = json.loads(capsys.readouterr().out)
    assert (record["id"], record["hazards"]) == (f"hazard-{SEED}", asdict(draw_hazards(SEED)))


def test_evaluate_refuses_a_control(capsys):
    assert main(["evaluate", "--suite", "hazard", "--seeds", "1:2", "--control", "blind"]) == 2
    assert "--control blind is not for the hazard suite" in capsys.readouterr().err
