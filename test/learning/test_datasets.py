import json
import math
import os
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airforesight.engine.design import Design
from airforesight.engine.hints import Hint
from airforesight.errors import InputError
from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Pose, rotation
from airforesight.geometry.maps import TARGET, UNKNOWN
from airforesight.geometry.routes import resampled
from airforesight.language.instruction import read_bearing
from airforesight.learning.data import layout
from airforesight.learning.data.collect import collect
from airforesight.learning.data.dataset import Skipped, find_episodes, open_all
from airforesight.learning.data.recording import Recording
from airforesight.learning.recorded import Recorded
from airforesight.learning.routes import hint_along
from airforesight.parallel import Shard
from airforesight.sim.suites import target_episode

PAPER = Design(preset="paper")
ORIGIN = Pose(np.zeros(3), np.eye(3))
angles = st.floats(-1.5, 1.5)


def test_a_logged_state_is_ned_with_w_last():
    half = math.sqrt(0.5)
    heading_east = layout.State(position=(1, 2, -3), orientation=(0, 0, half, half)).pose
    assert heading_east.position_m.tolist() == [2, 1, 3]
    assert heading_east.rotation == pytest.approx(np.eye(3))
    nose_up = layout.State(position=(0, 0, 0), orientation=(0, math.sin(0.1), 0, math.cos(0.1))).pose
    assert nose_up.rotation[:, 0] == pytest.approx([0, math.cos(0.2), math.sin(0.2)])


@given(st.tuples(*[st.floats(-500, 500)] * 3), st.floats(-3, 3), angles, angles)
def test_a_pose_survives_the_log(position_m, yaw_rad, pitch_rad, roll_rad):
    pose = Pose(np.array(position_m), rotation(yaw_rad, pitch_rad, roll_rad))
    back = layout.State.model_validate_json(layout.State.of(pose).model_dump_json()).pose
    assert np.vstack([back.position_m, back.rotation]) == pytest.approx(
        np.vstack([pose.position_m, pose.rotation]), abs=1e-6
    )


def test_depth_is_stored_as_range_up_to_100_m():
    camera = Pinhole.square(256)
    levels = layout.encode_depth(np.full((256, 256), 40.0), camera)
    assert (levels[128, 128], levels[0, 0]) == (102, 176)
    assert layout.decode_depth(levels, camera) == pytest.approx(40, abs=0.2)
    for nothing in (np.nan, np.inf, 101.0):
        assert np.isinf(layout.decode_depth(layout.encode_depth(np.full((256, 256), nothing), camera), camera)).all()


def test_openuavs_side_cameras_are_a_metre_from_the_centre():
    mounts = [layout.Notes().mount(view).position_m for view in ("front", "left", "rear", "down")]
    assert np.array(mounts) == pytest.approx(np.array([[1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, 0, 0]]))


@given(st.lists(st.tuples(*[st.floats(-50, 50)] * 3), min_size=1, max_size=8), st.floats(0.5, 5))
def test_a_resampled_route_never_jumps_and_rests_at_its_end(corners_m, spacing_m):
    route_m = np.array(corners_m)
    path_m = resampled(route_m, spacing_m, 2500)
    assert np.linalg.norm(np.diff([route_m[0], *path_m], axis=0), axis=1).max() <= spacing_m + 1e-6
    assert path_m[-1] == pytest.approx(route_m[-1])


@pytest.mark.parametrize(
    ("end_m", "hint"),
    [
        ((50, 5, 0), Hint.CRUISE),
        ((50, 30, 0), Hint.LEFT),
        ((-50, -5, 0), Hint.RIGHT),
        ((0, 0, 20), Hint.TAKE_OFF),
        ((8, 0, -3), Hint.LANDING),
    ],
)
def test_the_assistants_hints(end_m, hint):
    assert hint_along(np.linspace((0, 0, 0), end_m, 50), ORIGIN) is hint


def test_a_collected_episode_climbs_and_ends_above_its_target(collected):
    recording, episode = Recording.open(collected / "target/284"), target_episode(284)
    assert recording.instructions == [episode.instruction]
    assert recording.target_m == pytest.approx(episode.target_m)
    assert recording.frames == list(range(0, len(recording.poses), 5))
    assert recording.route_from(0)[10] - episode.start.position_m == pytest.approx([0, 0, 10], abs=0.3)
    assert math.dist(recording.route_from(0)[-1], episode.target_m) < 16


def test_both_maps_are_around_the_vehicle_now_and_show_the_target_where_it_is(collected):
    recording = Recording.open(collected / "target/284")
    frame = recording.frames[-7]
    where = PAPER.grid.locate(recording.poses[frame].levelled().to_body(recording.target_m))
    current, future = recording.maps(frame, PAPER)
    for cells in (current, future):
        assert np.argwhere(cells == TARGET).mean(0) == pytest.approx(where, abs=2)
    assert np.argwhere(future != UNKNOWN)[:, 0].max() < np.argwhere(current != UNKNOWN)[:, 0].max() - 15


def test_an_episode_as_downloaded_gets_the_bearing_of_its_end_and_each_description(as_downloaded):
    recording = Recording.open(as_downloaded / "target/284")
    start_m, *_, end_m = recording.route_from(0)
    assert len(recording.instructions) == 2
    for instruction in recording.instructions:
        course = read_bearing(instruction).course_from(recording.poses[0])
        assert course.line.rotation == pytest.approx(recording.course.line.rotation)
    assert recording.course.line.to_body(end_m)[:2] == pytest.approx([math.dist(start_m[:2], end_m[:2]), 0], abs=1)


@pytest.mark.parametrize(
    ("part", "content", "cause"),
    [
        ("mark.json", None, "mark.json cannot be read"),
        ("leftcamera/000010.png", None, "000010.png is missing"),
        ("log/000003.json", '{"sensors": {"sta', "000003.json is damaged"),
        ("log/000003.json", '{"sensors":{"state":{"position":[0,0,NaN],"orientation":[0,0,0,1]}}}', "position"),
        ("log/000003.json", '{"sensors":{"state":{"position":[0,0,0],"orientation":[0,0,0,0]}}}', "unit quaternion"),
        ("object_description.json", "[]", "is empty"),
        ("airforesight.json", '{"format_version": 2}', "upgrade"),
    ],
)
def test_a_damaged_episode_is_named_and_the_rest_are_read(dataset, capfd, part, content, cause):
    path, skipped = dataset / "target/25" / part, Skipped()
    path.unlink() if content is None else path.write_text(content)
    assert [each.folder.name for each in open_all(find_episodes([dataset]), skipped, "")] == ["284"]
    assert cause in skipped.reasons[str(dataset / "target/25")]
    assert "target/25" in capfd.readouterr().err


def test_an_image_that_turns_out_damaged_is_named_and_the_other_frames_are_used(dataset, nano):
    path, skipped = dataset / "target/25/rearcamera/000005.png", Skipped()
    path.write_bytes(path.read_bytes()[:200])
    recorded = Recorded(find_episodes([dataset]), nano, skipped)
    assert sum(len(batch["stop"]) for batch in recorded.in_order(8, Shard(), 0)) == len(recorded) - 1
    assert "rearcamera/000005.png is not a readable image" in skipped.reasons[str(dataset / "target/25")]


def test_examples_go_a_step_along_the_route_and_stop_only_near_the_target(collected, nano):
    recorded = Recorded([collected / "target/284"], nano, Skipped())
    (first, middle, last), _ = recorded[[0, 4, len(recorded) - 1]]
    assert first["path_m"][4] == pytest.approx([0, 0, 10], abs=0.1)
    assert np.linalg.norm(middle["path_m"][4]) == pytest.approx(10, abs=0.5)
    assert [each["stop"] for each in (first, middle, last)] == [0, 0, 1]
    assert not last["path_m"].any()


def test_processes_share_an_epoch_between_them(collected, nano):
    recorded = Recorded([collected / "target/25"], nano, Skipped())
    seen = [next(recorded.shuffled(len(recorded) // 2, 0, 1, Shard(rank, 2), 0))["tilt"] for rank in (0, 1)]
    assert len({tuple(tilt.flatten().tolist()) for half in seen for tilt in half}) == len(recorded) // 2 * 2


def test_memory_does_not_grow_with_the_dataset(collected, nano):
    def held_bytes(copies):
        tracemalloc.start()
        recorded = Recorded([collected / "target/25"] * copies, nano, Skipped())
        assert recorded.episodes == copies
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return held

    held_bytes(2)
    # One episode's poses alone are over 30 kB.
    assert held_bytes(22) - held_bytes(2) < 20 * 5000


def test_a_split_picks_episodes_and_cannot_point_outside_the_dataset(dataset, tmp_path):
    paths = ["target/25/merged_data.json"] * 2 + ["target\\9\\merged_data.json"]
    (split := tmp_path / "split.json").write_text(json.dumps([{"json": path, "frame": 1} for path in paths]))
    assert find_episodes([dataset], split) == [dataset / "target/25", dataset / "target/9"]
    with pytest.raises(InputError, match="lists no episode"):
        find_episodes([tmp_path], split)
    for outside in ("../x/merged_data.json", "/data/x.json", "C:/data/x.json"):
        split.write_text(json.dumps([{"json": outside}]))
        with pytest.raises(InputError, match="from the dataset's folder"):
            find_episodes([dataset], split)


def test_links_that_lead_in_a_circle_are_walked_once(dataset):
    before = find_episodes([dataset])
    for name in "ab":
        (dataset / name).symlink_to(dataset)
    assert find_episodes([dataset]) == before


def test_openuavs_own_split_file_is_read(collected, tmp_path):
    if not (metadata := os.environ.get("OPENUAV_METADATA")):
        pytest.skip("OPENUAV_METADATA does not name a folder with OpenUAV's split files")
    split = next(Path(metadata).rglob("seen_valset*.json"))
    listed = {Path(row["json"]).parent for row in json.loads(split.read_text())}
    shutil.copytree(collected / "target/25", tmp_path / min(listed))
    skipped = Skipped()
    assert len(list(open_all(find_episodes([tmp_path], split), skipped, ""))) == 1
    assert len(skipped.reasons) == len(listed) - 1


def test_a_dagger_flight_follows_its_pilot_and_teaches_the_way_back(tmp_path):
    def veer_left(instruction, course, frames, pose):
        return pose.position_m + 3 * course.line.rotation[:, 1]

    assert collect(tmp_path, 284, veer_left) == ""
    recording = Recording.open(tmp_path / "target/284")
    frame = max(
        recording.notes.corrections, key=lambda each: recording.course.line.to_body(recording.poses[each].position_m)[1]
    )
    off_m = recording.course.line.to_body(recording.route_from(frame))[:, 1]
    assert off_m[0] > 5
    assert off_m[15] < off_m[0] - 2
    assert recording.maps(frame, PAPER)[1] is None
