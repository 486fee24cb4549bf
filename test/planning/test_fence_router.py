"""FenceRouter, flown by a point mass whose policy steers toward a straight course line."""

import math

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from airforesight.geometry.frames import rotation
from airforesight.planning.fence_router import FenceRouter

STEP_S, SPEED_M_S, ACCELERATION_M_S2 = 1 / 6, 6.0, 3.0
MOVE_M, LEAD_M = 13.0, 40.0
FIELD = shapely.box(-40, -100, 240, 100)
GOAL_M = np.array([200.0, 0.0])
PROPERTY_SETTINGS = settings(max_examples=6, deadline=None, derandomize=True, database=None)


def build_router(polygon):
    router = FenceRouter()
    router.set_polygon(shapely.get_coordinates(polygon.exterior)[:-1])
    return router


def cut_notch(east_m, width_m, depth_m, skew=0.0, side=1, field=FIELD):
    """Returns `field` without a slot that enters from one side, and ends `depth_m` beyond the course line."""
    corners_m = [(0, -101), (width_m, -101), (width_m, depth_m), (0, depth_m)]
    slot = shapely.Polygon([(east_m + x + skew * y, side * y) for x, y in corners_m])
    return min(shapely.get_parts(field - slot), key=shapely.Point(0, 0).distance)


def fly_course(polygon, goal_m=GOAL_M, timeout_s=120.0):
    """Returns the track from the origin, which ends at `goal_m` or at the timeout."""
    router, along = build_router(polygon), goal_m / np.linalg.norm(goal_m)
    track_m, velocity_m_s = [np.zeros(2)], np.zeros(2)
    while math.dist(position_m := track_m[-1], goal_m) > 3 and len(track_m) * STEP_S < timeout_s:
        offset_m = along * min(position_m @ along + LEAD_M, goal_m @ along) - position_m
        move_m = np.append(offset_m / max(np.linalg.norm(offset_m) / MOVE_M, 1), 0.5)
        routed_m = router.route_move(np.append(position_m, 10), move_m)
        assert abs(math.hypot(*routed_m[:2]) / routed_m[2] - math.hypot(*move_m[:2]) / move_m[2]) < 1e-9
        assert 0 < routed_m[2] <= move_m[2]
        change_m_s = routed_m[:2] * SPEED_M_S / MOVE_M - velocity_m_s
        velocity_m_s = velocity_m_s + change_m_s / max(np.linalg.norm(change_m_s) / (ACCELERATION_M_S2 * STEP_S), 1)
        track_m.append(position_m + velocity_m_s * STEP_S)
    return np.array(track_m)


def assert_arrives_inside(polygon, max_length_m, goal_m=GOAL_M):
    track_m = fly_course(polygon, goal_m)
    assert math.dist(track_m[-1], goal_m) <= 3
    assert polygon.buffer(-1).contains(shapely.LineString(track_m))
    assert shapely.LineString(track_m).length < max_length_m


@PROPERTY_SETTINGS
@given(st.floats(60, 100), st.floats(0.5, 40), st.floats(-5, 70), st.floats(-0.6, 0.6), st.sampled_from([-1, 1]))
def test_follower_passes_a_notch_without_oscillating(east_m, width_m, depth_m, skew, side):
    assert_arrives_inside(cut_notch(east_m, width_m, depth_m, skew, side), 240 + 2.5 * max(depth_m, 0))


@PROPERTY_SETTINGS
@given(st.floats(5, 60), st.floats(5, 60), st.floats(25, 70))
def test_follower_passes_notches_from_both_sides(first_depth_m, second_depth_m, gap_m):
    polygon = cut_notch(65 + gap_m, 15, second_depth_m, side=-1, field=cut_notch(50, 15, first_depth_m))
    assert_arrives_inside(polygon, 260 + 2.5 * (first_depth_m + second_depth_m))


def test_follower_leaves_a_dead_end():
    walls = shapely.LineString([(40, 25), (100, 25), (100, -25), (40, -25), (40, -101)]).buffer(3, join_style="mitre")
    assert_arrives_inside(FIELD - walls, 420)


def test_follower_passes_a_fence_of_200_corners():
    east_m = np.linspace(240, -40, 194)
    sawtooth = shapely.Polygon([(-40, -100), (240, -100), *zip(east_m, 70 + 4 * (np.arange(194) % 2), strict=True)])
    assert_arrives_inside(cut_notch(80, 20, 40, field=sawtooth), 330)


def test_detour_uses_a_gap_narrower_than_the_widest_inset():
    router = build_router(cut_notch(80, 20, 92))
    routed_m = router.route_move(np.array([70.0, 0, 10]), np.array([MOVE_M, 0, 0]))
    assert routed_m[1] > 0.95 * MOVE_M


@pytest.mark.parametrize("half_width_m", [0.5, 2.0, 4.0, 7.0])
def test_follower_flies_along_a_narrow_fence(half_width_m):
    track_m = fly_course(shapely.box(-10, -half_width_m, 220, half_width_m))
    assert track_m[-1] == pytest.approx(GOAL_M, abs=3)
    assert np.abs(track_m[:, 1]).max() < 0.1


def test_move_toward_a_notch_is_shortened_before_it_is_turned():
    move_m = np.array([10.0, 0, 1])
    assert build_router(cut_notch(80, 20, 40)).route_move(np.array([65.0, 0, 10]), move_m) == pytest.approx(
        0.6 * move_m
    )


def test_follower_reaches_a_destination_in_front_of_a_notch_directly():
    assert_arrives_inside(cut_notch(80, 20, 40), 78, goal_m=np.array([78.0, 0.0]))


def test_oblique_move_slides_along_a_side():
    routed_m = build_router(FIELD).route_move(np.array([0.0, 94, 10]), np.array([12.0, 5, 1]))
    assert routed_m == pytest.approx([13, 0, 1])


@pytest.mark.parametrize(
    ("position_m", "move_m"),
    [
        pytest.param((0, 0, 10), (13, 0, 1), id="clear of the fence"),
        pytest.param((0, 92, 10), (2, 13, 0), id="straight out"),
        pytest.param((234, 94, 10), (9, 9, 0), id="into a corner"),
        pytest.param((72, 0, 10), (6, 0, 0), id="destination in front of a notch"),
        pytest.param((0, 120, 10), (13, 0, 0), id="outside"),
        pytest.param((0, 99, 10), (0, 0, 3), id="vertical"),
        pytest.param((0, 99, 10), (math.nan, 0, 0), id="non-finite move"),
        pytest.param((math.nan, 0, 10), (13, 0, 0), id="non-finite position"),
    ],
)
def test_move_is_returned_unchanged(position_m, move_m):
    move_m = np.array(move_m, float)
    assert build_router(cut_notch(80, 20, 40)).route_move(np.array(position_m, float), move_m) is move_m


def test_detour_survives_an_equal_polygon_and_ends_on_reset():
    polygon, move_m = cut_notch(80, 20, 40), np.array([MOVE_M, 0, 0])
    router = build_router(polygon)
    router.route_move(np.array([70.0, 0, 10]), move_m)
    assert not router.set_polygon(shapely.get_coordinates(polygon.exterior)[:-1])
    assert router.route_move(np.array([40.0, 0, 10]), move_m)[1] > 5
    router.reset()
    assert router.route_move(np.array([40.0, 0, 10]), move_m) is move_m


@PROPERTY_SETTINGS
@given(st.floats(0, 8), st.floats(-math.pi, math.pi), st.floats(1, 150))
def test_contains_matches_the_distance_to_the_boundary(margin_m, yaw_rad, spread_m):
    polygon = cut_notch(20, 20, 40)
    points_m = np.random.default_rng(0).uniform(-spread_m, spread_m, (20, 10, 3)) @ rotation(yaw_rad)
    points = shapely.points(points_m[..., :2])
    clearances_m = np.where(polygon.contains(points), 1, -1) * polygon.boundary.distance(points)
    is_decided = np.abs(clearances_m - margin_m) > 0.05
    assert (build_router(polygon).contains(points_m, margin_m) == (clearances_m > margin_m))[is_decided].all()


def test_router_without_a_polygon_changes_nothing():
    router, move_m = FenceRouter(), np.array([MOVE_M, 0, 0])
    assert router.contains(np.full((4, 3), 1e4), 2.0).all()
    assert router.route_move(np.zeros(3), move_m) is move_m
