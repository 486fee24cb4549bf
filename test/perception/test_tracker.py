"""Association, triangulation, and when a track is confirmed or rejected."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airforesight.datatypes.tracks import TrackStatus
from airforesight.perception.settings import TrackerSettings
from airforesight.perception.track_state import Measurement, Verification
from airforesight.perception.tracker import Tracker

CROP = np.zeros((4, 4, 3), np.uint8)


def measure(position_m, viewpoint_m=(0, 0, 20), time_s=0.0, size_m=4.5, query="car", **options):
    return Measurement(query, np.array(position_m, float), size_m, np.array(viewpoint_m, float), time_s, **options)


def track_views(*views):
    """Each view is its viewpoint's distance west of a 2 m object, its height, its logit and its resolution."""
    tracker = Tracker(TrackerSettings())
    for index, (distance_m, height_m, logit, resolution_px) in enumerate(views):
        viewpoint_m, time_s = np.array([-distance_m, 0, height_m], float), 1.5 * index
        state = tracker.add_measurement(measure((0, 0, 0), viewpoint_m, time_s, size_m=2))
        if state.is_open:
            tracker.add_verification(state, Verification(logit, resolution_px, viewpoint_m, time_s, CROP))
    (track,) = tracker.get_tracks()
    return track


@pytest.mark.parametrize(
    ("views", "expected"),
    [
        ([(20, 14, 3, 50), (14, 11, 3, 60), (8, 9, 3, 80)], TrackStatus.CONFIRMED),
        ([(20, 14, 3, 50), (17, 12, -9, 55), (14, 11, 3, 60), (8, 9, 3, 80)], TrackStatus.CONFIRMED),
        ([(12, 10, 9, 70), (8, 9, 9, 80)], TrackStatus.CANDIDATE),
        ([(8, 9, 9, 80)] * 5, TrackStatus.CANDIDATE),
        ([(30, 20, 9, 50), (20, 20, 9, 60), (10, 20, 9, 70)], TrackStatus.CANDIDATE),
        ([(20, 14, 9, 50), (14, 11, 9, 60), (8, 9, -2, 80)], TrackStatus.CANDIDATE),
        ([(12, 10, 9, 20), (9, 9, 9, 25), (6, 8, 9, 30)], TrackStatus.CANDIDATE),
        ([(20, 14, -2, 50), (14, 11, -2, 60), (8, 9, 4, 80)], TrackStatus.CANDIDATE),
        ([(8, 9, -2, 80), (4, 8, -2, 90), (0, 8, -2, 99)], TrackStatus.REJECTED),
        ([(0, 8, 9, 99)] * 7, TrackStatus.REJECTED),
        ([(20, 14, 3, 50), (14, 14, 3, 60), (8, 14, 3, 70), (8, 14, 3, 70)], TrackStatus.CONFIRMED),
        ([(20 + 3 * (index % 2), 9, 3, 30) for index in range(18)], TrackStatus.REJECTED),
        ([(60, 20, -4, 18)], TrackStatus.CUE),
        ([(20, 14, -6, 70)], TrackStatus.DOUBTFUL),
    ],
    ids=[
        "three views",
        "one occluded",
        "two views",
        "one viewpoint",
        "no descent",
        "close view disagrees",
        "blurred",
        "one outlier",
        "poor from close",
        "hover without a decision",
        "cannot get closer",
        "never close",
        "poor but blurred",
        "poor from one side",
    ],
)
def test_confirmation_needs_three_clear_viewpoints_and_a_close_one(views, expected):
    track = track_views(*views)
    assert track.status is expected
    assert track.png.startswith(b"\x89PNG") == (expected is TrackStatus.CONFIRMED)


@given(st.lists(st.tuples(st.floats(0, 60), st.floats(5, 25), st.floats(-12, 0.49), st.floats(14, 200)), min_size=1))
def test_views_below_find_logit_never_confirm(views):
    track = track_views(*views)
    assert track.status is not TrackStatus.CONFIRMED
    assert 0 <= track.priority <= 1


def test_adjacent_parked_cars_and_different_queries_keep_separate_tracks():
    tracker = Tracker(TrackerSettings())
    for time_s in range(3):
        for measurement in (measure((0, 0, 0)), measure((0, 2.6, 0)), measure((0, 0, 0), query="van")):
            tracker.add_measurement(
                measure(measurement.position_m + 0.1 * time_s, time_s=time_s, query=measurement.query)
            )
    assert [(track.query, round(track.position_m[1])) for track in tracker.get_tracks()] == [
        ("car", 0),
        ("car", 3),
        ("van", 0),
    ]


@given(st.floats(-3, 3), st.floats(-3.5, 3.5))
def test_rays_without_depth_triangulate_an_object_off_the_assumed_ground(azimuth_rad, height_m):
    tracker, object_m = Tracker(TrackerSettings()), np.array([0, 0, height_m])
    for index, along_m in enumerate((-30, -22, -14, -6, 2)):
        viewpoint_m = np.array([along_m * math.cos(azimuth_rad), along_m * math.sin(azimuth_rad), 20])
        on_plane_m = viewpoint_m + (object_m - viewpoint_m) * 20 / (20 - height_m)
        tracker.add_measurement(measure(on_plane_m, viewpoint_m, index, has_depth=False))
    (track,) = tracker.get_tracks()
    assert track.position_m == pytest.approx(object_m, abs=0.3)


def test_track_count_is_bounded_and_an_inspected_track_outlasts_newer_cues():
    tracker = Tracker(TrackerSettings())
    inspected = tracker.add_measurement(measure((0, 0, 0)))
    tracker.add_verification(inspected, Verification(-9, 99, np.array([0, 0, 8.0]), 0))
    for index in range(1, 260):
        tracker.add_measurement(measure((10 * index, 0, 0), (10 * index, 0, 20), index, prior=0.2))
    assert (len(tracker.states), tracker.states[0]) == (200, inspected)
