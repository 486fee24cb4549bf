"""Every interface that takes a goal applies the instruction guard."""

import json

import numpy as np
import pytest

from airforesight.cli.main import main
from airforesight.engine.agent import Agent
from airforesight.errors import InputError
from airforesight.flight.goal import Outcome
from airforesight.flight.mission import REPORTERS, Mission
from airforesight.flight.mission_settings import MissionNodeSettings
from airforesight.flight.signals import FlightState, Phase, Report
from airforesight.geometry.frames import Odometry, Pose

ORIGIN = Pose(np.zeros(3), np.eye(3))


def step_with_healthy_nodes(mission, now_s):
    for node, state_type in REPORTERS.items():
        state = FlightState.FLYING if node == "offboard" else state_type["READY"]
        mission.on_report(node, Report(mission.goal.id, state, ""), now_s)
    mission.step(now_s)


@pytest.mark.parametrize("search", ["never", "always"])
def test_mission_refuses_an_unsupported_clause_before_take_off(search):
    mission = Mission(MissionNodeSettings(search=search))
    goal = mission.begin("find a red car, avoid the people", 0.0)
    assert (goal.outcome, mission.phase) == (Outcome.REFUSED, Phase.IDLE)
    assert "'avoid the people'" in goal.message


def test_come_home_in_flight_is_refused_and_the_running_goal_continues():
    mission = Mission(MissionNodeSettings())
    mission.on_odometry(Odometry(0.0, ORIGIN, np.zeros(3)))
    mission.on_landed(True)
    mission.on_landed(False)
    running_goal = mission.begin("the red van", 0.0)
    for now_s in (0.1, 0.2, 0.3):
        step_with_healthy_nodes(mission, now_s)
    assert mission.phase is Phase.NAVIGATE

    refused_goal = mission.begin("come home", 0.3)
    step_with_healthy_nodes(mission, 0.4)
    assert (refused_goal.outcome, "'come home'" in refused_goal.message) == (Outcome.REFUSED, True)
    assert (mission.phase, running_goal.outcome, mission.order.instruction) == (Phase.NAVIGATE, None, "the red van")


def test_agent_checks_a_goal_but_not_a_dataset_route():
    agent, route = Agent("nano", "onnxruntime"), "fly to the red car, then turn left"
    with pytest.raises(InputError, match="'then turn left'"):
        agent.begin(route, ORIGIN)
    assert agent.begin(route, ORIGIN, with_bearing=False)


@pytest.mark.parametrize("command", [["fly"], ["predict", "--images", "."]])
def test_command_exits_with_2_and_quotes_the_words(capfd, command):
    assert main([*command, "Find the red car. Do not go north."]) == 2
    assert "'do not go north'" in " ".join(capfd.readouterr().err.split())


@pytest.mark.parametrize("suite", ["target", "fuel"])
def test_evaluate_scores_an_unsupported_instruction_as_refused(tmp_path, suite):
    episode = {"suite": suite, "seed": 11, "instruction": "count the people", "target_position": [0, 0, 0]}
    (episodes_path := tmp_path / "input.jsonl").write_text(json.dumps(episode))
    output_directory = tmp_path / "scores"
    assert main(["evaluate", "--episodes", str(episodes_path), "--out", str(output_directory), "--workers", "1"]) == 0
    score = json.loads((output_directory / "episodes.jsonl").read_text())
    assert (score["result"], score["path_length_m"]) == ("refused", 0)
