"""TravelUAV saves its DAgger and evaluation rollouts without `mark.json`."""

import json
import shutil

import pytest

from airforesight.learning.data.dataset import Skipped
from airforesight.learning.data.recording import Recording
from airforesight.learning.recorded import Recorded


@pytest.fixture
def source(collected, tmp_path):
    """Only the source episode's mark is read."""
    (directory := tmp_path / "openuav/NewYorkCity/uuid").mkdir(parents=True)
    shutil.copy(collected / "target/284/mark.json", directory)
    return directory


@pytest.fixture
def rollout(collected, tmp_path):
    ignored = shutil.ignore_patterns("mark.json", "airforesight.json", "truth", "*_depth")
    return shutil.copytree(collected / "target/284", tmp_path / "rollouts/uuid", ignore=ignored)


def get_last_stop_label(rollout, model):
    examples = Recorded([rollout], model, Skipped())
    (example,), _ = examples[[len(examples) - 1]]
    return example["stop"]


@pytest.mark.parametrize(
    ("name", "info"),
    [
        ("dagger_info.json", {"map_name": "NewYorkCity", "seq_name": "uuid", "teacher_after_collision_steps": []}),
        ("ori_info.json", {"ori_traj_dir": "/another/computer/NewYorkCity/uuid"}),
    ],
)
def test_rollout_takes_the_mark_of_its_source_episode(collected, rollout, source, name, info):
    (rollout / name).write_text(json.dumps(info))
    assert Recording.open(rollout).mark == Recording.open(collected / "target/284").mark


def test_without_its_source_the_target_is_the_last_position(nano, rollout):
    recording = Recording.open(rollout)
    assert recording.target_m == pytest.approx(recording.route_from(0)[-1])
    assert get_last_stop_label(rollout, nano) == 1


def test_failed_rollout_teaches_no_stop(nano, rollout, source):
    (rollout / "ori_info.json").write_text(json.dumps({"ori_traj_dir": str(source)}))
    (source / "mark.json").write_text(json.dumps({"object_name": "cow", "target": {"position": [5000, 0, 0]}}))
    assert get_last_stop_label(rollout, nano) == 0
