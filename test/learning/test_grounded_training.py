"""The `grounded` preset's inputs, its teacher, and a whole training run."""

import numpy as np
import pytest

from airforesight.datatypes.tracks import Track, TrackStatus
from airforesight.engine import grounded_inputs as layout
from airforesight.engine.design import WAYPOINT_INDEX
from airforesight.engine.manifest import ModelFolder
from airforesight.engine.policy import Policy
from airforesight.errors import InputError
from airforesight.geometry.course import HEIGHT, Course
from airforesight.geometry.frames import Pose, rotation
from airforesight.learning.presets import configure
from airforesight.training.grounded_states import STOP_RADIUS_M, GroundedTeacher

DESIGN, _ = configure("grounded", {}, recorded=False)
COURSE = Course(Pose(np.zeros(3), np.eye(3)))
FACING_NORTH = Pose(np.array([0, 0, 30.0]), rotation(np.pi / 2))


def build_track(north_m, status, priority):
    return Track(1, "car", status, np.array([0, north_m, 10.0]), 4.5, np.nan, priority, 0.0, np.zeros(3))


def test_inputs_hold_the_confirmed_track_first_in_the_body_frame_and_no_rejected_one():
    tracks = [
        build_track(5, TrackStatus.REJECTED, 0),
        build_track(10, TrackStatus.CANDIDATE, 0.9),
        build_track(60, TrackStatus.CONFIRMED, 1),
    ]
    rows = layout.build_grounded_inputs(DESIGN, COURSE, {}, tracks, FACING_NORTH)["tracks"]
    assert rows[0, layout.TRACK_OFFSET] == pytest.approx([60, 0, -20], abs=1e-4)
    assert rows[1, layout.TRACK_OFFSET] == pytest.approx([5.01, -2.54, -20], abs=0.01)
    assert rows[:, layout.TRACK_IS_PRESENT].tolist() == [1, 1, 0, 0, 0, 0]


def test_pursuit_of_an_unconfirmed_tracks_goal_settles_into_an_orbit():
    track, positions_m = build_track(0, TrackStatus.CANDIDATE, 0.9), [np.array([40.0, 3, 10])]
    for _ in range(600):
        way_m = layout.compute_goal_m(track, positions_m[-1]) - positions_m[-1]
        positions_m.append(positions_m[-1] + 0.2 * way_m / np.linalg.norm(way_m))
    east_m, north_m, _ = np.array(positions_m[400:]).T
    assert np.hypot(east_m, north_m) == pytest.approx(5, abs=0.3)
    assert np.ptp(np.unwrap(np.arctan2(north_m, east_m))) > 2 * np.pi


@pytest.mark.parametrize(("reading_rows", "expected_m"), [(32, 12), (4, 30)])
def test_height_is_above_the_ground_unless_depth_sees_too_little_of_it(reading_rows, expected_m):
    depth_m = np.full((layout.DEPTH_PX,) * 2, np.nan, np.float32)
    depth_m[:reading_rows] = 12
    inputs = layout.build_grounded_inputs(DESIGN, COURSE, {"down": depth_m}, (), FACING_NORTH)
    assert inputs["progress"][HEIGHT] == pytest.approx(expected_m)


def test_teacher_stops_only_over_a_confirmed_track_and_flies_toward_the_track_that_it_attends_to(monkeypatch):
    # At the measured scores, too few of 200 situations hold a confirmed track.
    monkeypatch.setattr("airforesight.training.synthetic_perception._TRUE_LOGIT_MEAN", (5.0,) * 6)
    teacher = GroundedTeacher(DESIGN, seed=0)
    situations = [situation for _ in range(50) for situation in teacher.draw_situations(4)]
    stops, cosines = [], []
    for situation in situations:
        for track in situation["tracks"][situation["target_patches"][0]]:
            offset_m, waypoint_m = track[:2], situation["path_m"][WAYPOINT_INDEX, :2]
            cosines.append(offset_m @ waypoint_m / np.linalg.norm(offset_m) / np.linalg.norm(waypoint_m))
        if situation["stop"] > 0.5:
            (track,) = situation["tracks"][situation["target_patches"][0]]
            stops.append(bool(track[layout.TRACK_IS_CONFIRMED]) and track[layout.TRACK_DISTANCE] < STOP_RADIUS_M)
    assert set(stops) == {True}
    assert np.median(cosines) > 0.999


@pytest.mark.parametrize(
    ("changes", "recorded"), [({}, True), ({"fuel": "energy"}, False), ({"dagger_rounds": 1}, False)]
)
def test_options_that_need_frames_are_refused(changes, recorded):
    with pytest.raises(InputError, match="synthetic tracks alone"):
        configure("grounded", changes, recorded=recorded)


@pytest.mark.slow
def test_training_needs_no_detector_and_exports_a_policy_that_runs(ask, tmp_path, monkeypatch):
    monkeypatch.delattr("airforesight.perception.detector.prepare_models")
    result = ask("train", "--preset", "grounded", "--out", tmp_path / "model", "--set", "budget=0.004", "--workers", 0)
    assert {"current_map", "future_map", "cpcl", "path"} < result["provenance"]["stage_2"]["final_losses"].keys()
    policy = Policy(ModelFolder.open(result["model"]))
    inputs = layout.build_grounded_inputs(DESIGN, COURSE, {}, (), FACING_NORTH)
    assert policy.imagine(policy.infer(policy.brief("a car"), inputs, FACING_NORTH)).current_map.shape == (64, 64)
