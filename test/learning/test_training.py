import math
import os
import re
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from airforesight.engine.manifest import WEIGHTS, ModelFolder
from airforesight.engine.words import split_words
from airforesight.errors import InputError
from airforesight.geometry.course import Course
from airforesight.geometry.frames import Pose
from airforesight.learning import loop, wording
from airforesight.learning.checkpoint import store
from airforesight.learning.expert import CRUISE_HEIGHT_M, HOVER_HEIGHT_M, Expert
from airforesight.learning.loop import OutOfTimeError, Run
from airforesight.learning.presets import configure
from airforesight.learning.pretrain_images import patch_instances
from airforesight.learning.train import Plan, Training
from airforesight.learning.viewpoints import training_world
from airforesight.sim.phrases import UNSEEN_FORMS
from airforesight.sim.town import Plot

EASTWARD = Course(Pose(np.zeros(3), np.eye(3)))
TINY = {"text_steps": 1, "image_steps": 1, "towns": 1, "stage_1_steps": 2, "stage_2_steps": 2}


def expert(tower=None):
    heights_m = np.zeros((960, 960), np.float32)
    if tower:
        heights_m[tower.cells] = 50
    return Expert(SimpleNamespace(heights_m=heights_m), spacing_m=2.0, points=60)


def test_without_a_target_the_expert_rejoins_the_course_at_cruise_height():
    path_m = expert().path(np.array([0.0, 15, 10]), EASTWARD, None)
    assert path_m[-1] == pytest.approx([116, 0, CRUISE_HEIGHT_M], abs=2)


def test_the_expert_goes_round_a_tower_and_ends_above_the_target():
    path_m = expert(Plot(40, 0, 20, 20)).path(np.array([0.0, 0, 20]), EASTWARD, np.array([80.0, 0, 0]))
    assert np.abs(path_m[:, :2] - (40, 0)).max(axis=1).min() > 13
    assert path_m[-1] == pytest.approx([80, 0, HOVER_HEIGHT_M], abs=0.1)


def test_a_patch_goes_to_the_thing_with_most_pixels_unless_that_is_only_one():
    instances = np.full((8, 16), 50)
    instances[0, :2], instances[1, :3], instances[0, 8] = 1, 2, 3
    assert patch_instances(instances, things=10).tolist() == [[2, 50]]


def test_training_never_sees_a_validation_or_test_town():
    with pytest.raises(ValueError, match="validation"):
        training_world(1_000_000)


def trained(folder, settings, *, episodes=(), parent=None, minutes=math.inf):
    design, recipe = configure(parent.design if parent else "nano", settings, recorded=bool(episodes))
    return Training(folder, Plan(design, recipe, episodes, parent), Run(folder, 0, 0, minutes)).run()


def test_nano_trains_from_nothing_across_deadlines(tmp_path):
    stops = 0
    with pytest.raises(OutOfTimeError):
        trained(tmp_path, TINY, minutes=0)
    while "stage_2" not in (provenance := ModelFolder.open(str(tmp_path)).manifest.provenance):
        assert (stops := stops + 1) < 5
        with suppress(OutOfTimeError):
            trained(tmp_path, TINY, minutes=math.inf if "image_encoder" in provenance else 0)
    stage_1, stage_2 = (provenance[stage]["final_losses"].keys() for stage in ("stage_1", "stage_2"))
    assert stage_2 - stage_1 == {"current_map", "future_map", "trajectory", "cpcl"}
    assert not (tmp_path / "work").exists()
    with pytest.raises(InputError, match="other options"):
        trained(tmp_path, TINY | {"seed": 1})


@pytest.mark.parametrize("how", ["deadline", "kill"])
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(collected, monkeypatch, nano, tmp_path, how):
    def die_at_the_third_step(self, stage, step, *rest):
        if step == 2:
            raise KeyboardInterrupt
        return step_once(self, stage, step, *rest)

    settings = {"stage_1_steps": 3, "stage_2_steps": 2, "batch": 2, "hint_share": 0.5}
    train, step_once = partial(trained, settings=settings, episodes=(collected / "target/25",), parent=nano), Run._step
    with monkeypatch.context() as patch, pytest.raises((OutOfTimeError, KeyboardInterrupt)):  # noqa: PT012
        patch.setattr(loop, "CHECKPOINT_PERIOD_S", 0)
        patch.setattr(Run, "_step", die_at_the_third_step)
        train(tmp_path / "broken", minutes=0 if how == "deadline" else math.inf)
    assert (tmp_path / "broken/work/stage_1.checkpoint").exists()
    resumed, unbroken = (train(tmp_path / name).manifest.fingerprint for name in ("broken", "unbroken"))
    assert resumed == unbroken != nano.manifest.fingerprint


@pytest.mark.parametrize("renames", [0, 1, 2])
def test_a_kill_while_saving_leaves_the_old_weights_or_the_new(monkeypatch, nano, tmp_path, renames):
    def rename(path, target):
        if next(allowed) == renames:
            raise KeyboardInterrupt
        os.rename(path, target)  # noqa: PTH104

    manifest, allowed = store(tmp_path, nano.manifest, {WEIGHTS: b"old"}).manifest, count()
    monkeypatch.setattr(Path, "replace", rename)
    with pytest.raises(KeyboardInterrupt):
        store(tmp_path, manifest, {WEIGHTS: b"new"})
    assert ModelFolder.open(str(tmp_path)).read(WEIGHTS) == (b"new" if renames == 2 else b"old")


def test_the_learning_rate_warms_up_for_3_percent_and_falls_as_a_cosine():
    stage = loop.Stage("", None, None, None, steps=1000, learning_rate=5e-4)
    assert [stage.rate_at(step) for step in (14, 29, 500, 999)] == pytest.approx([2.5e-4, 5e-4, 2.5e-4, 0], abs=2e-6)


def test_training_refuses_episodes_of_a_test_town(dataset, nano, tmp_path):
    notes = dataset / "target/25/airforesight.json"
    notes.write_text(notes.read_text().replace('"seed":25', '"seed":2000000'))
    with pytest.raises(InputError, match="kept for validation or testing"):
        trained(tmp_path / "model", {}, episodes=(notes.parent,), parent=nano)
    assert not (tmp_path / "model").exists()


def test_training_does_not_write_among_other_files(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="not empty"):
        trained(tmp_path, TINY)


def test_the_unseen_sentence_forms_are_not_in_training(nano):
    def word_runs(sentence):
        words = split_words(sentence)
        return {tuple(words[start : start + 4]) for start in range(len(words) - 3)}

    rng = np.random.default_rng(0)
    seen = set().union(*(word_runs(wording.example(nano.design, rng)[0]) for _ in range(5000)))
    assert word_runs("Fly there and stop") <= seen
    assert [form for form in UNSEEN_FORMS if word_runs(re.sub(r"\{\w+\}", "§", form)) & seen] == []
