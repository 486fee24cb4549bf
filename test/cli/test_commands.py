import json
import math
import os
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from airforesight.cli.main import main
from airforesight.engine.agent import Agent
from airforesight.engine.manifest import ModelFolder
from airforesight.evaluation.scores import Score
from airforesight.geometry.cameras import VIEWS, Pinhole
from airforesight.geometry.frames import Pose
from airforesight.sim.suites import target_episode

SEED = 1_000_028


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fly", ""], "no words"),
        (["fly", "van " * 5000], "20,000 characters"),
        (["fly", "a, " * 300], "words and marks"),
        (["fly", "--model", "nowhere"], "no model at"),
        (["fly", "--seed", "-1"], "seed cannot be -1"),
        (["fly", "--params-file", "nowhere.yaml"], "cannot be read"),
        (["fly", "--namespace", "/"], "a real PX4 may listen"),
        (["fly", "--namespace", "my drone"], "not a ROS namespace"),
        (["fly", "the van and the bus", "--model", "grounded"], "name one object"),
        (["fly", "the van", "--site", "missing.laz"], "missing.laz"),
        (["fly", "the van", "--site", "missing.laz", "--vehicle", "gazebo"], "only the embedded simulator"),
        (["evaluate", "--suite", "photo", "--seeds", "0:1"], "--photos DIR"),
        (["episodes", "--suite", "search", "--seeds", "0:1", "--unseen-class"], "for the target suite"),
        (["evaluate", "--suite", "fuel", "--seeds", "0:1", "--model", "grounded"], "reads frames"),
        (["predict", "the van", "--images", ".", "--model", "grounded"], "only flies"),
        (["fly", "--vehicle", "px4", "--model", "nano"], "needs an instruction"),
        (["fly", "--out", "/dev/null/x"], "cannot be used"),
        (["episodes", "--suite", "target", "--seeds", "5:5"], "A below B"),
        (["episodes", "--suite", "target", "--seeds", "0:999999999"], "more than 100,000"),
        (["evaluate", "--suite", "target"], "which episodes"),
        (["evaluate", "--suite", "fuel", "--seeds", "1:2", "--control", "blind"], "not for the fuel suite"),
        (["predict", "--images", "nowhere", "the van"], "not a folder"),
        (["evaluate", "--data", ".", "--suite", "target", "--seeds", "1:2"], "which episodes"),
        (["evaluate", "--data", "."], "no episode in"),
        (["train", "--out", "m", "--preset", "onboard"], "give --data"),
        (["train", "--out", "m", "--set", "batch"], "not KEY=VALUE"),
        (["train", "--out", "m", "--data", "nowhere"], "not a folder"),
        (["annotate", "--data", ".", "--endpoint", "localhost"], "go together"),
        (["convert", "bag", "--out", "d", "--instruction", "7", "--target", "van"], "no words"),
        (["hover"], "invalid choice"),
    ],
    ids=lambda value: " ".join(value)[:40] if isinstance(value, list) else "",
)
def test_bad_input_gets_one_sentence_and_starts_nothing(capfd, monkeypatch, tmp_path, arguments, cause):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 2
    out, error = capfd.readouterr()
    assert (out, error.count("\n"), list(tmp_path.iterdir())) == ("", 1, [])
    assert cause in error


def test_help_imports_nothing_heavy():
    code = "import sys; from airforesight.cli.main import build_parser; build_parser(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "argparse" in modules
    assert not {"numpy", "rclpy", "torch"} & set(modules)


def test_an_episode_file_flies_as_its_seed_does_and_its_target_serves_only_to_score(ask, tmp_path):
    seeds = ("--suite", "target", "--seeds", f"{SEED}:{SEED + 1}")
    line = ask("episodes", *seeds)
    moved = line | {"id": "moved", "target_position": [0, 0, 900]}
    (file := tmp_path / "episodes.jsonl").write_text(f"{json.dumps(line)}\n{json.dumps(moved)}\n")
    assert main(["evaluate", "--episodes", str(file), "--out", str(tmp_path)]) == 2

    assert ask("evaluate", *seeds, "--out", tmp_path / "a")["success_rate"] == 1
    assert ask("evaluate", "--episodes", file, "--workers", 2, "--out", tmp_path / "b")["success_rate"] == 0.5
    scores = [
        json.loads(each) for name in "ab" for each in (tmp_path / name / "episodes.jsonl").read_text().splitlines()
    ]
    assert scores[0]["final_position"] == scores[1]["final_position"] == scores[2]["final_position"]
    assert math.dist(scores[0]["final_position"], line["target_position"]) < 20


@pytest.mark.parametrize("control", ["blind", "absent"])
def test_without_sight_of_the_target_it_does_not_claim_to_arrive(ask, control):
    summary = ask("evaluate", "--suite", "target", "--seeds", f"{SEED}:{SEED + 1}", "--control", control)
    assert (summary["success_rate"], summary["false_arrival_rate"], summary["collision_rate"]) == (0, 0, 0)


def test_on_too_small_a_battery_only_the_monitor_brings_it_home(ask):
    seeds = ("--suite", "fuel", "--seeds", "1000019:1000020")
    line = ask("episodes", *seeds)
    assert (line["id"], line["battery_share"] < 0.6, math.hypot(*line["wind_m_s"]) <= 6) == ("fuel-1000019", True, True)
    ours, without = ask("evaluate", *seeds), ask("evaluate", *seeds, "--control", "no-fuel-monitor")
    assert (ours["stranded_rate"], ours["violation_rate"], ours["tight"]["episodes"]) == (0, 1, 1)
    assert (without["stranded_rate"], without["round_trip_rate"]) == (1, 0)


def test_an_evaluation_resumes_and_is_stamped_and_never_mixes_with_another(ask, capfd, monkeypatch, nano, tmp_path):
    def evaluate(end, *more):
        return [
            "evaluate",
            "--suite",
            "target",
            "--seeds",
            f"{SEED}:{end}",
            "--out",
            str(tmp_path),
            "--workers=1",
            *more,
        ]

    def fly(model, conditions, assignment, search, options):
        flown.append(assignment.seed)
        return Score.of("a", "arrived", False, np.zeros((1, 3)), np.array([assignment.seed - SEED, 0, 19.99]))

    flown = []
    monkeypatch.setattr("airforesight.cli.evaluate.fly_and_score", fly)
    ask(*evaluate(SEED + 1))
    summary = ask(*evaluate(SEED + 2))
    assert flown == [SEED, SEED + 1]
    assert (summary["success_rate"], summary["seeds"], summary["assistance"]) == (0.5, f"{SEED}:{SEED + 2}", None)
    assert nano.manifest.sha256["weights.safetensors"].startswith(summary["weights"])
    assert main(evaluate(SEED + 2, "--assist", "l1")) == 2
    assert "other options" in capfd.readouterr().err
    assert json.loads((tmp_path / "summary.json").read_text()) == summary


def test_the_baselines_fail_alone_and_the_fixed_one_follows_the_assistant(ask):
    seeds = ("evaluate", "--suite", "target", "--seeds", f"{SEED}:{SEED + 1}", "--baseline")
    assert [ask(*seeds, name)["success_rate"] for name in ("random", "fixed")] == [0, 0]
    assisted = ask(*seeds, "fixed", "--assist", "l1")
    assert (assisted["navigation_error_m"] < 25, assisted["assistance"]) == (True, "l1")


@pytest.mark.parametrize("rows", [slice(None), slice(10, -10)], ids=["square", "wide"])
def test_predict_turns_toward_a_target_on_the_left(ask, tmp_path, rows):
    episode = target_episode(SEED)
    pose = Pose(episode.target_m + np.array([0, -22, 20]), np.eye(3))
    for view, rgb in zip(VIEWS, episode.world.scene.render_rig(Pinhole.square(256), pose).rgb, strict=True):
        cv2.imwrite(str(tmp_path / f"{view}.png"), rgb[rows, :, ::-1])
    answer = ask("predict", "--images", tmp_path, f"Find the {episode.description}, straight ahead.")
    forward_m, left_m, _ = answer["waypoint"]
    assert left_m > 2 * abs(forward_m)
    assert answer["stop_probability"] < 0.5


def test_a_wide_frame_is_framed_in_grey_as_in_flight_and_not_stretched():
    (agent := Agent()).begin("the red car", pose := Pose(np.zeros(3), np.eye(3)))
    framed = np.random.default_rng(0).integers(256, size=(192, 192, 3), dtype=np.uint8)
    framed[:42] = framed[-42:] = 128
    wide, square = (agent.decide({"front": each}, pose).waypoint_m for each in (framed[42:-42], framed))
    assert wide == pytest.approx(square)


def test_a_small_file_of_a_huge_image_is_refused_before_it_is_unpacked(tmp_path):
    cv2.imwrite(str(tmp_path / "front.png"), np.zeros((8200, 8200), np.uint8))
    command = [sys.executable, "-m", "airforesight", "predict", "--images", tmp_path, "a car"]
    environment = {name: each for name, each in os.environ.items() if not name.startswith("OPENCV")}
    assert (
        "64 megapixels" in subprocess.run(command, capture_output=True, text=True, env=environment, check=False).stderr
    )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [('"seed": 7, "seed": 8', "'seed' is given twice"), (f'"seed": 7, "instruction": "{"a, " * 400}"', "shorten it")],
    ids=["repeated", "long"],
)
def test_an_episode_that_would_be_misread_or_refused_is_not_scored(capfd, tmp_path, fields, cause):
    (file := tmp_path / "one.jsonl").write_text(f'{{"suite": "target", "target_position": [0, 0, 0], {fields}}}')
    assert (main(["evaluate", "--episodes", str(file)]), cause in capfd.readouterr().err) == (2, True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["--model", "~models/nano"], "no model at"), (["--search", "a cat, a dog, a cow, a hen, a pig"], "at most 4")],
)
def test_a_slip_is_refused_before_anything_is_downloaded(capfd, monkeypatch, words, cause):
    monkeypatch.setattr("airforesight.nodes.bringup.prepare_search", pytest.fail)
    assert (main(["fly", *words]), cause in capfd.readouterr().err) == (2, True)


def test_compile_builds_and_caches_a_plan_of_the_shipped_model(ask, tmp_path):
    answer = ask("compile", "--out", tmp_path / "nano.plan")
    assert answer["built"]
    assert answer["backend"].startswith("tensorrt")
    plan = (tmp_path / "nano.plan").read_bytes()
    assert len(plan) > 500_000
    assert b"stop_probability" in plan
    assert not ask("compile", "--out", tmp_path / "nano.plan")["built"]


def test_export_restores_a_damaged_graph(ask, capfd, nano, tmp_path):
    folder = shutil.copytree(nano.path, tmp_path / "model")
    (folder / "policy.onnx").write_bytes(b"")
    assert main(["fly", "--model", str(folder)]) == 2
    assert "airforesight export" in capfd.readouterr().err
    assert "policy.onnx" in ask("export", folder)["graphs"]
    ModelFolder.open(str(folder)).verify()
