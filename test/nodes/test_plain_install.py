"""Flights through the ROS nodes from a `pip install ".[ros]"` with no other extra, which `make test-install` provides.

Such an install has no PyTorch, and gets newer libraries than the `train` extra allows.
"""

import json
import os
import subprocess

import cv2
import pytest

from airforesight.installation import outside_the_wheels

pytestmark = [
    pytest.mark.install,
    pytest.mark.timeout(900),
    pytest.mark.skipif("PLAIN_PYTHON" not in os.environ, reason="run `make test-install`, which sets PLAIN_PYTHON"),
]


def run_python(directory, *arguments):
    command, environment = [os.environ["PLAIN_PYTHON"], *map(str, arguments)], outside_the_wheels(os.environ)
    return subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True, check=False)


def fly(directory, *arguments):
    # On a busy host, rendering the detector's frames stalls the simulator for longer than the wall-clock timeouts.
    (params_file := directory / "hover.yaml").write_text("{mission: {after_goal: hover}, stack: {use_sim_time: true}}")
    options = "--params-file", params_file, "--out", directory, "--json"
    process = run_python(directory, "-m", "airforesight", "fly", *arguments, *options)
    assert process.returncode == 0, process.stdout + process.stderr
    assert "Traceback" not in (directory / "nodes.log").read_text()
    return json.loads(process.stdout)


def test_install_has_no_training_library(tmp_path):
    assert "No module named 'torch'" in run_python(tmp_path, "-c", "import torch").stderr


def test_search_finds_an_object_that_nano_never_saw_and_saves_its_image(tmp_path):
    result = fly(tmp_path, "--search", "a red wheelbarrow", "--seed", 1000003)
    assert (result["result"], result["collided"], result["navigation_error_m"] < 3) == ("arrived", False, True)
    (find,) = result["finds"]
    blue, green, red = cv2.split(cv2.imread(find["picture"]).astype(int))
    assert (red > green + blue).mean() > 0.01
    assert cv2.imread(result["belief"]).std() > 10


def test_grounded_flies_to_its_target_on_the_perception_nodes_tracks(tmp_path):
    result = fly(tmp_path, "--model", "grounded", "--seed", 1000028)
    assert (result["result"], result["collided"], result["navigation_error_m"] < 20) == ("arrived", False, True)
    assert "The detector runs on" in (tmp_path / "nodes.log").read_text()
