"""The detector with its real weights, on simulator renders."""

import numpy as np
import pytest
from scipy import special

from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Pose, rotation
from airforesight.perception import model_store
from airforesight.perception.boxes import compute_center_containment
from airforesight.perception.detector import FLIGHT_PROPOSAL_THRESHOLD, Detector
from airforesight.sim.catalogue import Description
from airforesight.sim.scene import random_light
from airforesight.sim.town import Town
from airforesight.sim.world import World

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def detector():
    model_store.prepare_models("onnxruntime")
    with pytest.MonkeyPatch.context() as patch:
        # Prepared models must need no network.
        patch.delattr(model_store, "hf_hub_download")
        return Detector("onnxruntime")


def render_object(noun, color, distance_m):
    """Returns an oblique view of a town's only object, and that object's box."""
    rng = np.random.default_rng(1_000_000)
    town = Town(rng)
    town.things.clear()
    while not (scene_object := town.place(Description(noun, color), town.likely_site("car"))):
        pass
    orientation = rotation(scene_object.yaw_rad + 2.6, np.radians(40))
    pose = Pose(np.array(scene_object.position_m) - distance_m * orientation[:, 0], orientation)
    view = World(town, random_light(rng)).scene.render(Pinhole.square(512, 60), pose)
    rows, columns = np.nonzero(view.instances == 0)
    return view.rgb, np.array([columns.min(), rows.min(), columns.max(), rows.max()], float)


def is_on_object(detection, box):
    return compute_center_containment(detection.box_xyxy_px[None], box[None]).item()


@pytest.mark.parametrize(
    ("noun", "color", "distance_m", "true_queries", "false_queries"),
    [
        ("car", "red", 16, ["red car", "automobile", "vehicle"], ["blue car", "red van", "red boat", "person"]),
        ("person", "purple", 8, ["person in purple", "people"], ["person in yellow", "purple car", "dog"]),
        ("bicycle", "yellow", 8, ["yellow bicycle", "bike"], ["red bicycle", "yellow bench", "person"]),
    ],
)
def test_object_is_proposed_and_verified_for_its_phrases_only(
    detector, noun, color, distance_m, true_queries, false_queries
):
    rgb, box = render_object(noun, color, distance_m)
    best = detector.propose(rgb, [true_queries[0]])[0]
    assert is_on_object(best, box)
    assert best.score > FLIGHT_PROPOSAL_THRESHOLD
    queries = true_queries + false_queries
    log_odds = special.logit(detector.verify(rgb, box, queries))
    assert [query for query, value in zip(queries, log_odds, strict=True) if value > 0.5] == true_queries


def test_detect_returns_one_box_for_the_right_color_and_none_for_others(detector):
    rgb, box = render_object("car", "red", 25)
    detections = detector.detect(rgb, ["red car", "blue car", "yellow bus"])
    assert [detection.query for detection in detections] == ["red car"]
    assert is_on_object(detections[0], box)


@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 200, 3)])
def test_blank_tiny_image_has_no_detection(detector, shape):
    assert detector.detect(np.zeros(shape, np.uint8), ["red car", "person"]) == []
