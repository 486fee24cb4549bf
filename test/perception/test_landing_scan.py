"""The perception core during `FIND_LANDING`, over level ground with red discs that the fake detector reports."""

import math

import numpy as np
import pytest

from airforesight.datatypes.tracks import TrackStatus
from airforesight.flight import perception
from airforesight.flight.perception import Models, Perception, PerceptionNodeSettings
from airforesight.flight.search import Search, SearchSettings
from airforesight.flight.signals import Method, Order, PerceptionState, Phase
from airforesight.geometry.cameras import MOUNTS, Lens, Pinhole
from airforesight.geometry.frames import Odometry, Pose
from airforesight.perception.detector import Detection
from airforesight.perception.landing_scan import LANDING_QUERIES, MAX_ABSENCE_COUNT
from support.camera_scenes import feed_frame
from support.color_detector import ColorDetector

CAMERA, GOAL_ID, PERSON_M = Pinhole.square(256), 7, (3.0, 2.0)


class Bench:
    def __init__(self, cameras=("front", "down"), instruction=""):
        self.detector, self.now_s, self._instruction = ColorDetector(), 10.0, instruction
        settings = PerceptionNodeSettings(cameras=cameras, use_depth=False, serves_navigator=bool(instruction))
        self.core = Perception(settings, Models(self.detector))
        self.set_phase(Phase.FIND_LANDING)

    def set_phase(self, phase):
        self.core.on_order(Order(GOAL_ID, phase, self._instruction, Pose(np.zeros(3), np.eye(3))))

    def start_job(self, people_m, height_m=10.0):
        self.now_s += 1.5
        pose = Pose(np.array([0, 0, height_m]), np.eye(3))
        self.core.on_odometry(Odometry(self.now_s, pose, np.zeros(3)))
        for view in self.core.captures.color.views:
            rgb = render_ground(pose @ MOUNTS[view], people_m)
            feed_frame(self.core.captures.color, view, Lens(CAMERA), rgb, pose, self.now_s)
        return self.core.step(self.now_s)

    def run_cycle(self, people_m, height_m=10.0):
        return self.core.on_result(self.start_job(people_m, height_m)(), self.now_s)


def render_ground(pose, people_m):
    directions = CAMERA.rays @ pose.rotation.T
    points_m = pose.position_m + directions * pose.position_m[2] / np.maximum(-directions[..., 2:], 1e-6)
    rgb = np.repeat(90 + 40 * np.sin(points_m[..., :1] + pose.position_m[2]), 3, axis=-1).astype(np.uint8)
    for person_m in people_m:
        rgb[np.linalg.norm(points_m[..., :2] - person_m, axis=-1) < 0.6] = 255, 0, 0
    return rgb


def assert_only_candidate(update, expected_m):
    (track,) = update.tracks
    assert (update.goal_id, track.query, track.status) == (GOAL_ID, "person", TrackStatus.CANDIDATE)
    assert math.dist(track.position_m[:2], expected_m) < 0.5
    assert not len(update.scanned_m)


@pytest.mark.parametrize(
    ("cameras", "height_m", "expected_m"), [(("front", "down"), 4.0, (3.0, 2.0)), (("front",), 4.0, (8.0, -1.0))]
)
def test_goal_without_instruction_scans_down_or_else_front(cameras, height_m, expected_m):
    assert_only_candidate(Bench(cameras).run_cycle([(3.0, 2.0), (8.0, -1.0)], height_m), expected_m)


def test_person_who_enters_scanned_ground_stays_a_candidate_until_they_leave():
    bench = Bench()
    assert bench.run_cycle([]).tracks == ()
    for _ in range(10):
        assert_only_candidate(bench.run_cycle([PERSON_M]), PERSON_M)
    track_counts = [len(bench.run_cycle([]).tracks) for _ in range(MAX_ABSENCE_COUNT)]
    assert track_counts == [1] * (MAX_ABSENCE_COUNT - 1) + [0]


def test_track_is_kept_when_the_descent_takes_it_out_of_view():
    bench = Bench()
    bench.run_cycle([(4.5, 0)])
    for _ in range(MAX_ABSENCE_COUNT + 1):
        assert_only_candidate(bench.run_cycle([(4.5, 0)], height_m=3.0), (4.5, 0))


def test_tracks_and_results_do_not_cross_the_start_or_the_end_of_a_landing():
    bench = Bench(instruction="the red bicycle")
    bench.set_phase(Phase.NAVIGATE)
    assert bench.run_cycle([]) is None
    assert [track.query for track in bench.run_cycle([PERSON_M]).tracks] == ["red bicycle"]
    for next_phase in (Phase.FIND_LANDING, Phase.LAND):
        job = bench.start_job([PERSON_M])
        bench.set_phase(next_phase)
        assert bench.core.on_result(job(), bench.now_s) is None
        if next_phase is Phase.FIND_LANDING:
            assert bench.run_cycle([]).tracks == ()
    assert bench.start_job([PERSON_M]) is None


def test_detector_fault_is_only_a_diagnostic_and_the_next_cycle_runs(monkeypatch):
    bench = Bench()
    with monkeypatch.context() as patch:
        patch.setattr(bench.detector, "screen", lambda *_: [Detection("person", math.nan, np.zeros(4))])
        assert bench.run_cycle([PERSON_M]) is None
    assert bench.core.report(bench.now_s).state is PerceptionState.READY
    assert "score for 'person' is nan" in next(bench.core.health(bench.now_s)).fault
    assert_only_candidate(bench.run_cycle([PERSON_M]), PERSON_M)


def test_landing_queries_are_prepared_when_the_models_load(monkeypatch):
    monkeypatch.setattr(perception, "Detector", lambda *_: ColorDetector())
    assert perception.load_models(PerceptionNodeSettings()).detector.prepared_queries == list(LANDING_QUERIES)


@pytest.mark.parametrize(("phase", "expected_count"), [(Phase.NAVIGATE, 1), (Phase.FIND_LANDING, 0), (Phase.LAND, 0)])
def test_search_ignores_updates_during_a_landing(phase, expected_count):
    search, start = Search(SearchSettings()), Pose(np.zeros(3), np.eye(3))
    search.on_odometry(Odometry(0.0, start, np.zeros(3)))
    for order_phase in (Phase.NAVIGATE, phase):
        search.on_order(Order(GOAL_ID, order_phase, "a person", start, Method.SEARCH))
    search.on_track_update(Bench().run_cycle([PERSON_M]))
    assert (len(search.hunt.tracks.all), len(search.hunt.viewpoints_m)) == (expected_count, expected_count)
