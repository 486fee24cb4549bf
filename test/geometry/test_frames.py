import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airforesight.geometry.cameras import MOUNTS, Pinhole
from airforesight.geometry.frames import Pose, rotation, wrap_angle
from airforesight.geometry.maps import Grid, unproject

angles = st.floats(-3.1, 3.1)
tilts = st.floats(-1.2, 1.2)
points = st.tuples(*[st.floats(-500, 500)] * 3).map(np.array)
poses = st.builds(Pose, points, st.builds(rotation, angles, tilts, tilts))


@pytest.mark.parametrize(
    ("yaw_deg", "ahead", "left"),
    [(0, (1, 0), (0, 1)), (90, (0, 1), (-1, 0)), (180, (-1, 0), (0, -1)), (-90, (0, -1), (1, 0))],
    ids=["east", "north", "west", "south"],
)
def test_body_axes_at_known_headings(yaw_deg, ahead, left):
    pose = Pose(np.zeros(3), rotation(math.radians(yaw_deg)))
    np.testing.assert_allclose(pose.to_parent(np.eye(3)[:2]), [[*ahead, 0], [*left, 0]], atol=1e-12)


def test_facing_north_is_a_quarter_turn_about_up():
    np.testing.assert_allclose(
        Pose(np.zeros(3), rotation(math.pi / 2)).quaternion_wxyz, [0.70711, 0, 0, 0.70711], atol=1e-5
    )


@pytest.mark.parametrize(
    ("view", "axis", "top"),
    [
        ("front", (1, 0, 0), (0, 0, 1)),
        ("left", (0, 1, 0), (0, 0, 1)),
        ("right", (0, -1, 0), (0, 0, 1)),
        ("rear", (-1, 0, 0), (0, 0, 1)),
        ("down", (0, 0, -1), (1, 0, 0)),
    ],
)
def test_each_camera_looks_where_its_name_says(view, axis, top):
    np.testing.assert_allclose(MOUNTS[view].rotation.T[[0, 2]], [axis, top], atol=1e-12)


def test_a_point_up_and_to_the_left_is_at_the_top_left_of_the_image():
    np.testing.assert_allclose(Pinhole.square(256).project(np.array([2.0, 2.0, 1.0])), [-0.5, 63.5], atol=1e-9)


@given(poses, poses, points)
def test_composed_poses_transform_as_one_after_the_other(parent, child, point):
    np.testing.assert_allclose((parent @ child).to_parent(point), parent.to_parent(child.to_parent(point)), atol=1e-9)
    np.testing.assert_allclose(parent.to_body(parent.to_parent(point)), point, atol=1e-9)


@given(angles, tilts, tilts)
def test_levelling_keeps_only_the_yaw(yaw, pitch, roll):
    np.testing.assert_allclose(
        Pose(np.zeros(3), rotation(yaw, pitch, roll)).levelled().rotation, rotation(yaw), atol=1e-9
    )


@given(st.floats(-100, 100))
def test_a_wrapped_angle_points_the_same_way(angle):
    assert abs(wrap_angle(angle)) <= math.pi
    assert np.exp(1j * wrap_angle(angle)) == pytest.approx(np.exp(1j * angle))


@given(poses, st.floats(30, 120))
def test_unprojected_points_project_back_to_their_pixels(pose, field_of_view_deg):
    camera = Pinhole.square(4, field_of_view_deg)
    points_m, _ = unproject(np.arange(1.0, 17).reshape(4, 4), camera, pose)
    np.testing.assert_allclose(
        camera.project(pose.to_body(points_m)), [(c, r) for r in range(4) for c in range(4)], atol=1e-4
    )


def test_a_binned_pixel_looks_through_the_middle_of_its_block():
    camera = Pinhole(12, 8, 10, 11, 5.2, 3.9)
    np.testing.assert_allclose(camera.binned(4).rays, camera.rays.reshape(2, 4, 3, 4, 3).mean(axis=(1, 3)), atol=1e-6)


def test_the_highest_point_labels_its_cell_with_forward_up():
    points_m = np.array([[3, 3, 9.0], [3.5, 2.5, 1], [-1, -3, 0], [50, 0, 0]])
    expected = np.full((4, 4), -1)
    expected[0, 0], expected[2, 3] = 7, 9
    np.testing.assert_array_equal(Grid(4, 2.0).highest(points_m, np.array([7, 8, 9, 10]), unseen=-1), expected)


def test_a_path_to_the_left_is_traced_toward_column_zero():
    rows, columns = np.nonzero(Grid(32, 1.0).trace(np.array([[0, 10.0, 0]])))
    assert set(rows) == {15, 16, 17}
    assert (columns.min(), columns.max()) == (5, 17)
