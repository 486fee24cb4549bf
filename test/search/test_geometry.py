import math
from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Pose, rotation
from airforesight.language.instruction import Bearing
from airforesight.perception.depth import DepthView
from airforesight.perception.rgbd_frame import RgbdFrame
from airforesight.search.area import corners_of
from airforesight.search.atlas import Atlas
from airforesight.search.codes import code_of, draw_codes
from airforesight.search.roadmap import Roadmap
from airforesight.search.settings import HuntSettings

SQUARE = corners_of(HuntSettings())
ORIGIN_M = np.array([-100.0, -100.0, -1.0])


def over_level_ground(yaw_rad=0.0, pitch_rad=0.5, wall_m=math.nan):
    """From 15 m up, with no depth but a wall's on the left."""
    pose, depth_m = Pose(np.array([3.0, -2.0, 15.0]), rotation(yaw_rad, pitch_rad)), np.full((90, 160), np.nan, "f4")
    depth_m[:, :80] = wall_m
    camera = Pinhole(640, 360, 320, 320, 319.5, 179.5)
    return RgbdFrame.from_depth(
        np.zeros((360, 640, 3), np.uint8), camera, DepthView(depth_m, camera.resized(160, 90), pose), 0.0
    )


@given(st.floats(-3, 3), st.floats(0.8, 1.5), st.integers(0, 639), st.integers(0, 359), st.floats(10, 900))
def test_a_pixel_leads_to_the_ground_and_back_at_any_zoom(yaw_rad, pitch_rad, column, row, width_px):
    frame = over_level_ground(yaw_rad, pitch_rad).crop(np.array([column, row]), width_px, 224)
    point_m = frame.unproject(np.array([[100.0, 60.0]]))
    assert point_m[0, 2] == pytest.approx(0, abs=0.5)
    assert (frame.project(point_m)[0], frame.is_visible(point_m)[0]) == (pytest.approx([100, 60]), True)


@settings(max_examples=15)
@given(st.floats(-3, 3), st.integers(0, 99))
def test_codes_are_whole_apart_and_name_their_places(yaw_rad, seed):
    frame, places_m = over_level_ground(yaw_rad), np.random.default_rng(seed).uniform(-60, 60, (600, 3)) * (1, 1, 0)
    picture, drawn = draw_codes(frame, places_m, ORIGIN_M)
    assert len(drawn) > 10
    assert all(code_of(place_m, ORIGIN_M) == code for code, place_m in drawn.items())
    pixels = frame.project(np.array(list(drawn.values()))).round().astype(int)
    assert (picture[pixels[:, 1], pixels[:, 0]] == 255).all()
    assert all((np.abs(first - second) > (25, 15)).any() for first, second in combinations(pixels, 2))
    assert not cv2.countNonZero(frame.rgb[..., 0])


def test_no_code_is_drawn_behind_a_wall_or_behind_the_camera():
    left_m, right_m, behind_m = np.array([[30, 10, 0], [30, -15, 0], [-30, 0, 0]], float)
    _, drawn = draw_codes(over_level_ground(wall_m=8), np.array([left_m, right_m, behind_m]), ORIGIN_M)
    assert list(drawn) == [code_of(right_m, ORIGIN_M)]


def test_gain_is_for_open_ground_inside_the_polygon():
    atlas = Atlas(np.array([[0, 0], [100, 0], [0, 100]]), np.zeros(3), np.zeros(3))
    atlas.close_region((2, 2))
    gains = atlas.gains()
    assert (gains[2, 2], gains[9, 9], gains[0, 5]) == (0, 0, 0)
    assert 1 >= gains[4, 4] > gains[1, 1] > 0


@given(st.floats(-45, 45), st.floats(-45, 45))
def test_with_nothing_in_the_way_the_route_is_straight(x_m, y_m):
    roadmap, goal_m = Roadmap(Atlas(SQUARE, np.zeros(3), np.zeros(3)), np.zeros(3), 18), np.array([x_m, y_m])
    assert roadmap.toward(goal_m) == pytest.approx(goal_m)


def test_the_route_goes_round_a_tower_and_over_a_house():
    atlas, here_m, goal_m = Atlas(SQUARE, np.zeros(3), np.zeros(3)), np.array([-40.0, 0, 18]), np.array([40.0, 0])
    block = (np.abs(atlas.centres_m) < (10, 25)).all(axis=-1)
    atlas.tops_m[block] = 8
    assert Roadmap(atlas, here_m, 18).lengths_m[atlas.index_of(goal_m)] == pytest.approx(80)
    atlas.tops_m[block] = 40
    for _ in range(120):
        way_m = Roadmap(atlas, here_m, 18).toward(goal_m) - here_m[:2]
        here_m[:2] += way_m / max(np.hypot(*way_m), 1)
        assert (np.abs(here_m[:2]) > (12, 27)).any()
    assert here_m[:2] == pytest.approx(goal_m)


def test_a_hand_over_searches_a_strip_along_the_bearing_unless_an_area_is_set():
    north = Bearing(0.0, from_north=True).course_from(Pose(np.zeros(3), np.eye(3)))
    strip_m = corners_of(HuntSettings(), north)
    assert [*strip_m.min(axis=0), *strip_m.max(axis=0)] == pytest.approx([-50, -50, 50, 420])
    assert corners_of(HuntSettings(area_east_north_m=(0, 0, 9, 0, 0, 9)), north).tolist() == [[0, 0], [9, 0], [0, 9]]
