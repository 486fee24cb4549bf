"""The photo suite's promises, measured on worlds of synthetic photographs."""

import math

import cv2
import numpy as np
import pytest

from airforesight.common.yolo import read_yolo_split
from airforesight.errors import InputError
from airforesight.language.instruction import read_bearing
from airforesight.sim.episodes import build_episode
from airforesight.sim.photo_suite import photo_episode
from airforesight.sim.photo_tiles import TileFormat, draw_targets
from airforesight.sim.simulator import SimulatorSettings
from airforesight.sim.world import LABELS
from support.yolo_splits import write_yolo_split

BUS_M = 11.0


@pytest.mark.parametrize("seed", range(4))
def test_world_shows_one_object_of_true_size_at_the_target_and_no_letterbox(seed, tmp_path):
    episode = photo_episode(write_yolo_split(tmp_path), seed)
    view = episode.world.survey(np.zeros(2), 300, 1200)
    count, _, boxes, centres_px = cv2.connectedComponentsWithStats((view.rgb[..., 0] > 150).astype(np.uint8))
    assert count == 2
    assert (centres_px[1] - 599.5) * (0.25, -0.25) == pytest.approx(episode.target_m[:2], abs=0.4)
    assert boxes[1, 2:4].max() * 0.25 == pytest.approx(BUS_M, abs=0.6)
    assert view.rgb.max(axis=2).min() > 60
    assert LABELS[episode.world.labels[episode.world.survey(episode.target_m, 1, 1).instances.item()]] == "bus"

    forward_m, left_m, _ = episode.start.to_body(episode.target_m)
    assert 30 <= math.hypot(forward_m, left_m) <= 120
    assert abs(math.remainder(episode.bearing_deg + math.degrees(math.atan2(left_m, forward_m)), 360)) <= 15
    assert str(episode.description) == "bus"
    assert " bus" in episode.instruction
    assert read_bearing(episode.instruction) is not None


def test_absent_replaces_only_the_target_tile(tmp_path):
    settings = SimulatorSettings(suite="photo", photos=str(write_yolo_split(tmp_path)), seed=5)
    present, absent = build_episode(settings), build_episode(settings, absent=True)
    present_rgb, absent_rgb = (episode.world.scene.texture.texels[..., :3] for episode in (present, absent))
    changed_px = np.argwhere((present_rgb != absent_rgb).any(axis=2))
    assert (np.ptp(changed_px, axis=0) + 1 == TileFormat(BUS_M).side_px).all()
    assert absent_rgb[..., 0].max() < 150
    assert (absent.instruction, absent.world.things) == (present.instruction, ())
    assert set(absent.world.labels[absent.world.survey(absent.target_m, 40, 40).instances].flat) == {1}


def test_every_whole_object_can_be_the_target_and_no_cut_one(tmp_path):
    images = read_yolo_split(write_yolo_split(tmp_path)).images
    targets = draw_targets(images, 0, TileFormat(BUS_M), np.random.default_rng(0))
    assert sorted(box_index for _, box_index in targets) == [0, 0, 0, 1, 1, 1]


def test_split_may_have_polygons_windows_text_and_upper_case_extensions(tmp_path):
    directory = write_yolo_split(tmp_path, "{0: no}", image_count=1, suffix=".JPG")
    (directory / "labels/0.txt").write_bytes(b"\xef\xbb\xbf0 .5 .5 .2 .4\r\n\r\n0.0\t.4 .3 .6 .3 .5 .7 \r\n")
    split = read_yolo_split(directory)
    assert split.class_names == {0: "no"}
    assert split.images[0].boxes_xyxy == pytest.approx(np.array([[0.4, 0.3, 0.6, 0.7]] * 2))


def test_photo_class_names_a_single_class_and_selects_among_several(tmp_path):
    assert str(photo_episode(write_yolo_split(tmp_path / "a", "['0']"), 0, photo_class="Tram").description) == "tram"
    directory = write_yolo_split(tmp_path / "b", "[bus, tram]")
    (directory / "labels/0.txt").write_text((directory / "labels/0.txt").read_text().replace("0 ", "1 ", 1))
    assert str(photo_episode(directory, 0, photo_class="tram").description) == "tram"
    with pytest.raises(InputError, match="use one of bus, tram"):
        photo_episode(directory, 0, photo_class="car")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("data.yaml", "names: ['0']", "name the class in data.yaml, or give --photo-class"),
        ("data.yaml", "names: [", "list of class names"),
        ("data.yaml", None, "no data.yaml"),
        ("valid/labels/0.txt", "\n", "no image .* has a labelled object"),
        ("valid/labels/0.txt", "\n0 .5 .5 .1", "line 2 of .* is not a YOLO label"),
        ("valid/labels/0.txt", "0 160 160 20 20", "in fractions of the image"),
        ("valid/labels/0.txt", "0 nan .5 .1 .1", "is not a YOLO label"),
        ("valid/labels/0.txt", "3 .5 .5 .1 .1", "has class 3"),
        ("valid/labels/0.txt", "0 .5 .5 .04 .04", "at least 16 px"),
        ("valid/labels/0.txt", "0 .5 .5 .1 .1\n0 .52 .5 .1 .1", "apart from the others"),
        ("valid/images/0.png", "text", "not a readable image"),
    ],
)
def test_unusable_split_is_refused(name, content, expected, tmp_path):
    directory = write_yolo_split(tmp_path, image_count=1)
    if content is None:
        (tmp_path / name).unlink()
    else:
        (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=expected):
        photo_episode(directory, 0)


@pytest.mark.parametrize(("photos", "expected"), [("", "give --photos"), ("missing", "give a YOLO split")])
def test_missing_directory_is_refused(photos, expected):
    with pytest.raises(InputError, match=expected):
        build_episode(SimulatorSettings(suite="photo", photos=photos))
