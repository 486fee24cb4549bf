"""The commands one after another, as users run them."""

import json
import os
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
import safetensors.numpy
import torch

from airforesight.engine.manifest import ModelFolder
from airforesight.engine.policy import Policy, observe
from airforesight.engine.words import Words
from airforesight.errors import InputError
from airforesight.evaluation.lockstep import Lockstep
from airforesight.flight.mission import Outcome
from airforesight.geometry.course import Course
from airforesight.geometry.frames import Pose
from airforesight.learning.checkpoint import load_network
from airforesight.parameters import IN_SIMULATION, Parameters
from airforesight.sim.suites import target_episode

FEW_STEPS = {"stage_1_steps": 2, "stage_2_steps": 2}


def options(settings):
    return ["--workers", "0", *(f"--set={key}={value}" for key, value in settings.items())]


def launched(*arguments):
    """In two processes, which talk on loopback."""
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    command = [*launcher, "--nproc-per-node=2", "-m", "airforesight", *map(str, arguments), "--json"]
    done = subprocess.run(command, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def check_that_it_flies_as_it_was_trained(folder, ticks_per_capture):
    model, episode = ModelFolder.open(str(folder)), target_episode(1_000_028)
    short = {"mission": {"max_path_m": 14, "stall_timeout_s": 3, "after_goal": "hover"}}
    parameters = Parameters.of(
        IN_SIMULATION,
        {"navigator": {"precision": "fp32"}},
        short | {"simulator": {"ticks_per_capture": ticks_per_capture}},
    )
    flight = Lockstep(episode, model, parameters)
    goal = flight.fly(episode.instruction)
    assert goal.outcome in (Outcome.NOT_FOUND, Outcome.ARRIVED), goal.message
    assert goal.stop_probability > 0

    policy, pose = flight.navigator.policy, Pose(episode.target_m + np.array([-20, 5, 18]), np.eye(3))
    frames = episode.world.scene.render_rig(model.design.camera, pose).rgb
    inputs = observe(model.design, Course(episode.start), frames, pose, None)
    inputs["word_ids"] = Words(model).encode(episode.instruction)
    with torch.no_grad():
        expected = load_network(model)({name: torch.tensor(each[None]) for name, each in inputs.items()})
    decision = policy.decide(policy.brief(episode.instruction), Course(episode.start), frames, pose)
    assert decision.waypoint_m - pose.position_m == pytest.approx(expected.waypoint_m[0].numpy(), abs=0.01)
    assert policy.imagine(decision).future_map.shape == (model.design.map_cells,) * 2


def test_collect_annotate_train_export_evaluate(ask, monkeypatch, tiny, tiny_labellers, tmp_path):
    data, model = tmp_path / "data", tmp_path / "model"
    assert ask("collect", "--seeds", "284:285", "--out", data)["episodes"] == 1
    (data / "target/broken").mkdir()
    (data / "target/broken/mark.json").touch()

    annotated = ask("annotate", "--data", data, *tiny_labellers, "--picture", tmp_path / "labels.png")
    assert annotated["new_frames"] == annotated["frames"] == len(list(data.glob("target/284/annotations/*.png")))
    assert list(annotated["skipped"]) == [str(data / "target/broken")]
    assert cv2.imread(str(tmp_path / "labels.png")).std() > 20

    dagger = {"dagger_rounds": 1, "dagger_episodes": 1, "dagger_steps": 2}
    trained = ask(
        "train", "--preset", "paper", "--data", data, "--out", model, *options(tiny["paper"] | FEW_STEPS | dagger)
    )
    assert trained["provenance"]["dagger_1"]["steps"] == 2
    assert list(trained["skipped"]) == [str(data / "target/broken")]
    assert list(model.glob("tensorboard/events.*"))

    (model / "path.onnx").unlink()
    # As for the real one, the weights are to be too large for the graphs to hold.
    monkeypatch.setattr("airforesight.learning.export._MOST_BYTES", 1)
    assert len(ask("export", model)["graphs"]) == len(list(model.glob("*.data"))) == 4
    scores = ask("evaluate", "--model", model, "--data", data, "--out", tmp_path / "open", "--workers", 1)
    assert (scores["frames"], scores["assistance"]) == (annotated["frames"], None)
    assert -1 <= scores["cpcl_alignment"] <= 1
    assert cv2.imread(str(tmp_path / "open/maps.png")).std() > 20
    check_that_it_flies_as_it_was_trained(model, ticks_per_capture=8)
    assert ask("compile", "--model", model)["precision"] == "fp16"
    next(model.glob("policy.*.data")).write_bytes(b"")
    with pytest.raises(InputError, match="data is damaged"):
        ModelFolder.open(str(model)).verify()


@pytest.mark.slow
def test_openuav_as_downloaded_trains_the_traveluav_baseline(ask, as_downloaded, tiny, tmp_path):
    off = dict.fromkeys(("current_map", "future_trajectory", "future_map"), "false")
    ask(
        "train",
        "--preset",
        "onboard",
        "--data",
        as_downloaded,
        "--out",
        tmp_path / "m",
        *options(tiny["onboard"] | off),
    )
    policy = Policy(ModelFolder.open(str(tmp_path / "m")))
    pose, brief = Pose(np.zeros(3), np.eye(3)), policy.brief("an elephant")
    decision = policy.decide(brief, Course(pose), np.zeros((5, 64, 64, 3), np.uint8), pose)
    assert brief.understood
    assert policy.imagine(decision).current_map.size == 0


@pytest.mark.slow
def test_two_processes_train_what_one_does_with_twice_the_batch(ask, collected, tmp_path):
    settings = {"stage_1_steps": 0, "stage_2_steps": 2, "hint_share": 0, "cpcl_weight": 0, "stage_2_rate": 1e-3}
    train = ("train", "--from", "nano", "--data", collected)
    launched(*train, "--out", tmp_path / "two", *options(settings | {"batch": 2}))
    ask(*train, "--out", tmp_path / "one", *options(settings | {"batch": 4}))
    start, one, two = (
        np.concatenate(
            [each.ravel() for _, each in sorted(safetensors.numpy.load(model.read("weights.safetensors")).items())]
        )
        for model in map(ModelFolder.open, ("nano", str(tmp_path / "one"), str(tmp_path / "two")))
    )
    assert np.linalg.norm(one - two) < 0.25 * np.linalg.norm(one - start)


@pytest.mark.slow
def test_annotate_and_evaluate_share_their_episodes_between_processes(dataset, tiny_labellers, tmp_path):
    annotated = launched("annotate", "--data", dataset, *tiny_labellers)
    assert (annotated["episodes"], annotated["new_frames"]) == (2, len(list(dataset.glob("*/*/truth/*.png"))))
    assert launched("evaluate", "--data", dataset)["frames"] == annotated["frames"]
    flown = launched("evaluate", "--suite", "target", "--seeds", "1000028:1000030", "--out", tmp_path / "scores")
    assert flown["episodes"] == len((tmp_path / "scores/episodes.jsonl").read_text().splitlines()) == 2


@pytest.mark.weights
@pytest.mark.timeout(900)
def test_onboard_with_its_real_weights_is_fine_tuned_exported_and_flown(ask, collected, tmp_path):
    settings = FEW_STEPS | {"batch": 1}
    ask("train", "--preset", "onboard", "--data", collected, "--out", tmp_path / "model", *options(settings))
    assert len(ModelFolder.open(str(tmp_path / "model")).design.base_revision) == 40
    check_that_it_flies_as_it_was_trained(tmp_path / "model", ticks_per_capture=20)
    shutil.rmtree(tmp_path / "model")


@pytest.mark.weights
@pytest.mark.timeout(900)
def test_the_real_detector_and_sam_find_the_target_and_beat_a_guess(ask, dataset):
    shutil.rmtree(dataset / "target/25")
    for frame in sorted(dataset.glob("target/284/frontcamera/*.png"))[:-5]:
        frame.unlink()
    scores = ask("annotate", "--data", dataset)["against_simulator"]
    assert scores["accuracy"] > scores["commonest_class_accuracy"]
    assert scores["iou"]["target"] > 0.3
