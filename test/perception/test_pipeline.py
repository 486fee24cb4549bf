"""Tile scheduling and whole perception cycles, over a synthetic park with one red car."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airforesight.datatypes.tracks import TrackStatus
from airforesight.language.targets import Target
from airforesight.perception import model_store
from airforesight.perception.detector import Detector
from airforesight.perception.pipeline import Pipeline
from airforesight.perception.proposals import propose_from_tiles
from airforesight.perception.settings import TrackerSettings
from airforesight.perception.shape_cues import find_shape_cues
from airforesight.perception.tile_scheduler import MOSAIC_PX, Mosaic, Tile, TileScheduler
from airforesight.perception.tracker import Tracker
from airforesight.sim.search_suite import search_episode
from airforesight.sim.sites.episode import site_episode
from support.color_detector import ColorDetector
from support.rgbd_frames import render_frames
from support.surveys import CAR_M, write_point_cloud

APPROACH_M = np.array([[-30, 0, 20], [-22, 0, 18], [-15, 0, 14], [-7, 0, 12], [-4, 0, 10], [-1, 0, 9]])


@pytest.fixture(scope="module")
def park(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(directory := tmp_path_factory.mktemp("park")))
        return site_episode(str(write_point_cloud(directory / "park.las")), 0).world


def is_anywhere(points_m):
    return np.ones(len(points_m), bool)


def approach(world, target_m, detector, queries, is_in_area=is_anywhere, size_px=768, **options):
    pipeline = Pipeline(detector, [Target(query) for query in queries], Tracker(TrackerSettings()), is_in_area)
    for index, offset_m in enumerate(APPROACH_M):
        frames = render_frames(world, target_m + offset_m, size_px, ("front", "down"), **options)
        update, workload = pipeline.process_frames(7, frames, 1.5 * index)
        assert workload <= (1, 3)
    return [track for track in update.tracks if track.status is TrackStatus.CONFIRMED]


@pytest.mark.parametrize(
    ("query", "has_depth", "is_found"),
    [("car", True, True), ("red car", True, True), ("car", False, True), ("blue car", True, False)],
)
def test_approach_confirms_only_the_matching_object_at_its_position(park, query, has_depth, is_found):
    car_m = np.append(CAR_M, park.height_m(*CAR_M) - 1.5)
    confirmed = approach(park, car_m, ColorDetector(), [query], has_depth=has_depth, ground_m=car_m[2] - 2)
    assert [math.dist(track.position_m[:2], CAR_M) < 1.5 for track in confirmed] == [True] * is_found


def test_track_that_scored_low_at_a_grazing_angle_is_verified_again_from_above(park):
    car_m = np.append(CAR_M, park.height_m(*CAR_M) - 1.5)
    detector, tracker = ColorDetector(), Tracker(TrackerSettings())
    pipeline = Pipeline(detector, [Target("red car")], tracker, is_anywhere)
    for time_s, offset_m, probability in ((0, (-30, 0, 14), 1e-4), (5, (-6, 0, 20), 0.9)):
        detector.verify = lambda *_, probability=probability: [probability]
        pipeline.process_frames(7, render_frames(park, car_m + offset_m, 768, ("front", "down")), time_s)
        track = min(tracker.get_tracks(), key=lambda track: math.dist(track.position_m, car_m))
        assert (track.status is TrackStatus.CANDIDATE) is (probability > 0.5)


@pytest.mark.parametrize(
    ("query", "has_depth", "expected_count"), [("car", True, 1), ("bus", True, 0), ("car", False, 0)]
)
def test_raised_region_is_a_cue_only_for_a_noun_of_its_size(park, query, has_depth, expected_count):
    viewpoint_m = np.append(CAR_M, park.height_m(*CAR_M)) + np.array([3, -2, 16])
    frames = render_frames(park, viewpoint_m, 512, ("front", "down"), has_depth=has_depth)
    positions_m = [cue.measurement.position_m for cue in find_shape_cues(frames, [query], 0.0)]
    assert sum(math.dist(position_m[:2], CAR_M) < 1 for position_m in positions_m) == expected_count


def test_box_of_an_implausible_size_for_its_noun_is_dropped(park):
    (frame,) = render_frames(park, (10, 12, 10), 768, ("down",))
    tile = Tile(frame, np.array([0, 0, 768, 768]), np.empty((0, 3)))
    proposals = propose_from_tiles(ColorDetector(), [tile], ["car", "backpack", "contraption"], 0.0)
    car_sized = [proposal.measurement.query for proposal in proposals if proposal.measurement.size_m > 4]
    assert car_sized == ["car", "contraption"]


@pytest.mark.parametrize(("max_east_m", "expected_count"), [(99, 1), (5, 0)])
def test_box_outside_the_area_starts_no_track(park, max_east_m, expected_count):
    detector, tracker = ColorDetector(), Tracker(TrackerSettings())
    pipeline = Pipeline(detector, [Target("car")], tracker, lambda points_m: points_m[:, 0] < max_east_m)
    update, _ = pipeline.process_frames(7, render_frames(park, (10, 12, 10), 1024, ("down",)), 0.0)
    assert (detector.pass_count, len(update.tracks)) == (1, expected_count)


def test_featureless_ground_costs_no_detector_pass(park):
    detector = ColorDetector()
    approach(park, np.array([400.0, 0, 0]), detector, ["car"])
    assert detector.pass_count == 0


@settings(max_examples=6)
@given(st.sampled_from([0.7, 1.7, 4.5, 11]), st.floats(12, 25))
def test_tiles_show_objects_at_a_usable_size_and_ground_is_not_scanned_twice(park, size_m, height_m):
    frames = render_frames(park, (0, 0, height_m), 1024, ("front", "down"))
    scheduler, passes = TileScheduler(size_m, 0, is_anywhere), []
    while tiles := scheduler.select_tiles(frames):
        passes.append(tiles)
        assert len(passes) < 15
    for tiles in passes:
        assert Mosaic(tiles).rgb.shape == (MOSAIC_PX, MOSAIC_PX, 3)
        for tile in tiles:
            depths_m = tile.frame.depth.pose.to_body(tile.scanned_m)[:, 0]
            assert (size_m * 512 / depths_m * MOSAIC_PX / tile.pixels.shape[1]).min() >= 28
    assert passes or size_m * 512 / height_m < 22


def test_mosaic_box_maps_back_to_its_tile(park):
    frames = render_frames(park, (0, 0, 20), 1024, ("front", "left"))
    first, second = tiles = TileScheduler(4.5, 0, is_anywhere).select_tiles(frames)
    for tile, top_px in ((first, 0), (second, MOSAIC_PX / 2)):
        frame, box_px = Mosaic(tiles).map_box(np.array([0, top_px, MOSAIC_PX, top_px + MOSAIC_PX / 2]))
        assert (frame, box_px.tolist()) == (tile.frame, tile.window_xyxy_px.tolist())
    assert Mosaic([first]).map_box(np.array([0, 500, 50, 550.0])) is None


@pytest.mark.slow
def test_real_detector_confirms_an_object_offline_with_or_without_its_color(monkeypatch):
    model_store.prepare_models("onnxruntime")
    monkeypatch.delattr(model_store, "hf_hub_download")
    episode, detector = search_episode(1_000_018), Detector("onnxruntime")
    found = {
        query
        for query in ("purple bench", "bench", "blue bench", "purple boat")
        for track in approach(episode.world, episode.target_m, detector, [query], size_px=1024)
        if math.dist(track.position_m, episode.target_m) < 2
    }
    assert found == {"purple bench", "bench"}
