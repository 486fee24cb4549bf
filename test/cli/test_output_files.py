"""No command replaces a file that it did not write, or an earlier flight's."""

import json
import os
import shutil

import cv2
import numpy as np
import pytest

from airforesight.cli.main import main
from airforesight.common.outputs import add_png_marker, is_replaceable, match_header
from airforesight.engine.images import png_of
from airforesight.errors import InputError
from airforesight.evaluation import code_fingerprint
from airforesight.evaluation.episodes import Assignment
from airforesight.evaluation.journal import Journal
from airforesight.evaluation.scores import Score

EVALUATE = ["evaluate", "--suite", "target", "--seeds", "1000028:1000029", "--workers", "1", "--out", "out"]
USER_CONTENT = '{"id": "my own", "world": "Earth"}\n'
SCORE = Score.of("a", "arrived", False, np.zeros((1, 3)), np.ones(3))


@pytest.fixture(autouse=True)
def flown_seeds(monkeypatch, tmp_path):
    """Replaces the flight with a fixed score, and works in a directory that has an empty `out`."""

    def fly(model, conditions, assignment, **options):
        seeds.append(assignment.seed)
        return SCORE

    seeds = []
    monkeypatch.setattr("airforesight.cli.evaluate.fly_and_score", fly)
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path)
    return seeds


def read_tree(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        *[(EVALUATE, name) for name in ("episodes.jsonl", "summary.json", "stamp.json")],
        *[
            (["fly", "--out", "out"], name)
            for name in ("result.json", "nodes.log", "flight.png", "belief.png", "find-12.png")
        ],
        (["report", "out/flight.mcap"], "flight.html"),
        (["report", "out"], "report.html"),
        (["report", "out", "--out", "out/index.html"], "index.html"),
        (["compile", "--out", "out/mine.plan"], "mine.plan"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_existing_file_is_refused_before_any_work(capfd, flown_seeds, tmp_path, arguments, name):
    (path := tmp_path / "out" / name).write_text(USER_CONTENT)
    assert main(arguments) == 2
    assert f"out/{name} exists" in capfd.readouterr().err
    assert (read_tree(tmp_path / "out"), flown_seeds) == ({path: USER_CONTENT.encode()}, [])


@pytest.mark.parametrize("name", ["episodes.jsonl", "summary.json"])
def test_user_file_in_an_evaluation_directory_is_kept(ask, tmp_path, name):
    ask(*EVALUATE)
    (tmp_path / "out" / name).write_text(USER_CONTENT)
    assert main(EVALUATE) == 2
    assert (tmp_path / "out" / name).read_text() == USER_CONTENT


def test_report_replaces_its_own_page(ask):
    ask(*EVALUATE)
    assert ask("report", "out") == ask("report", "out")


def test_only_an_absent_empty_or_recognized_regular_file_is_replaceable(tmp_path):
    pixels = np.arange(12, dtype=np.uint8).reshape(3, 4)
    (tmp_path / "marked").write_bytes(add_png_marker(png_of(pixels), "our marker"))
    (tmp_path / "unmarked").write_bytes(png_of(pixels))
    (tmp_path / "empty").touch()
    (tmp_path / "link").symlink_to("marked")
    (tmp_path / "dangling").symlink_to("absent")
    os.mkfifo(tmp_path / "pipe")
    paths = [*tmp_path.iterdir(), tmp_path / "absent"]
    replaceable = {path.name for path in paths if is_replaceable(path, match_header("our marker"))}
    assert replaceable == {"absent", "empty", "marked"}
    assert cv2.imread(str(tmp_path / "marked"), cv2.IMREAD_GRAYSCALE).tolist() == pixels.tolist()


def test_changed_code_flies_again_and_keeps_the_earlier_results(ask, flown_seeds, monkeypatch, tmp_path):
    (source := tmp_path / "package/flight/mission.py").parent.mkdir(parents=True)
    source.write_text("SPEED_M_S = 4")
    monkeypatch.setattr(code_fingerprint, "_PACKAGE_DIRECTORY", tmp_path / "package")
    before = ask(*EVALUATE)
    monkeypatch.setattr(code_fingerprint, "_PACKAGE_DIRECTORY", shutil.copytree("package", tmp_path / "reinstalled"))
    assert (ask(*EVALUATE), len(flown_seeds)) == (before, 1)

    source.write_text("SPEED_M_S = 5")
    monkeypatch.setattr(code_fingerprint, "_PACKAGE_DIRECTORY", shutil.copytree("package", tmp_path / "edited"))
    assert (ask(*EVALUATE)["code"] != before["code"], len(flown_seeds)) == (True, 2)
    assert json.loads((tmp_path / "out/flown" / before["code"] / "summary.json").read_text()) == before


def test_reexported_graph_changes_the_fingerprint(nano):
    reexported = nano.manifest.model_copy(update={"sha256": nano.manifest.sha256 | {"policy.onnx": "0" * 64}})
    assert len(set(map(code_fingerprint.compute_code_fingerprint, (nano.manifest, reexported)))) == 2


def test_evaluation_without_a_fingerprint_opens_in_report_and_is_flown_again(ask, flown_seeds, tmp_path):
    summary, cache = ask(*EVALUATE), tmp_path / "out/flown"
    (score_path,) = (cache / summary.pop("code")).iterdir()
    score_path.rename(cache / score_path.name)
    (tmp_path / "out/summary.json").write_text(json.dumps(summary))
    assert ask("report", "out")["bytes"] > 1000
    ask(*EVALUATE)
    assert (len(flown_seeds), json.loads((cache / "summary.json").read_text())) == (2, summary)


def test_waiting_for_a_process_with_other_code_is_an_error(tmp_path):
    journal, assignment = Journal(tmp_path, "a" * 16), Assignment(suite="target", seed=7)
    Journal(tmp_path, "b" * 16).add(assignment, SCORE)
    with pytest.raises(InputError, match="seed 7 with different code"):
        journal.wait_for([assignment])
