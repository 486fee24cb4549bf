"""The commands that need PyTorch replace no file that they did not write."""

import pytest

from airforesight.cli.main import main
from airforesight.engine.manifest import WEIGHTS
from airforesight.errors import InputError
from airforesight.learning.checkpoint import store


def test_annotate_keeps_a_user_picture(capfd, tmp_path):
    (path := tmp_path / "labels.png").write_text("mine")
    assert main(["annotate", "--data", str(tmp_path), "--picture", str(path)]) == 2
    assert ("labels.png exists" in capfd.readouterr().err, path.read_text()) == (True, "mine")


def test_open_loop_evaluation_keeps_a_user_picture(capfd, tmp_path):
    (tmp_path / "data/episode/frontcamera").mkdir(parents=True)
    (path := tmp_path / "maps.png").write_text("mine")
    assert main(["evaluate", "--data", str(tmp_path / "data"), "--out", str(tmp_path)]) == 2
    assert ("maps.png exists" in capfd.readouterr().err, path.read_text()) == (True, "mine")


def test_model_store_keeps_a_file_that_the_manifest_does_not_list(nano, tmp_path):
    (path := tmp_path / "policy.int8.onnx").write_text("mine")
    with pytest.raises(InputError, match=r"policy\.int8\.onnx exists"):
        store(tmp_path, nano.manifest.model_copy(update={"sha256": {}}), {WEIGHTS: b"new", path.name: b"new"})
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "mine")
