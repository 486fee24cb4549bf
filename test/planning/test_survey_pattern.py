import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from airforesight.geometry.polygons import is_inside_polygon
from airforesight.planning.survey_pattern import SurveyPattern

SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


@settings(max_examples=25)
@given(st.floats(20, 200), st.floats(20, 200), st.floats(0, 1), st.floats(0, 1))
def test_pattern_ends_and_passes_near_every_point_of_the_area(width_m, height_m, start_x, start_y):
    extent_m = np.array([width_m, height_m])
    track_m = [np.append(extent_m * (start_x, start_y), 0)]
    pattern = SurveyPattern(SQUARE * extent_m, track_m[0], 40)
    while course := pattern.update_course(track_m[-1]):
        track_m.append(track_m[-1] + course.line.rotation[:, 0])
        assert len(track_m) < 200 + width_m * height_m / 12
    samples_m = np.random.default_rng(0).random((200, 1, 2)) * extent_m
    assert np.abs(samples_m - np.array(track_m)[:, :2]).max(axis=2).min(axis=1).max() <= 20


def test_node_that_is_passed_at_a_distance_does_not_stall_the_pattern():
    pattern = SurveyPattern(SQUARE * 30, np.array([-20.0, 15, 0]), 40)
    assert pattern.update_course(np.array([-20.0, 15, 20])) is not None
    assert pattern.update_course(np.array([16.0, 35, 20])) is None


@given(st.floats(-2, 6), st.floats(-2, 6))
def test_containment_in_a_concave_polygon(x_m, y_m):
    corners_m = np.array([[0, 0], [4, 0], [4, 2], [2, 2], [2, 4], [0, 4]], float)
    gaps_m = [np.hypot(max(-x_m, 0, x_m - right), max(-y_m, 0, y_m - top)) for right, top in ((4, 2), (2, 4))]
    if abs(min(gaps_m) - 0.5) > 1e-9:
        assert is_inside_polygon(np.array([[x_m, y_m]]), corners_m[::-1], 0.5)[0] == (min(gaps_m) < 0.5)
