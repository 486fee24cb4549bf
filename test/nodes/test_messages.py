"""Each conversion goes through real serialisation, where rclpy's unchecked fields would show."""

import math
import re

import numpy as np
import pytest
import yaml
from rclpy.serialization import deserialize_message, serialize_message

from airforesight.action import Navigate
from airforesight.engine.policy import Forecast
from airforesight.flight import sensor_messages
from airforesight.flight.goal import Outcome
from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Odometry, Pose, rotation
from airforesight.installation import share_directory
from airforesight.nodes import messages, topics, transforms
from airforesight.planning.trajectory import Trajectory

NORTHWARD = Pose(np.array([1, 2, 3], np.float32), rotation(math.pi / 2))


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


def test_odometry_gives_its_velocity_in_the_body_frame():
    message = sent(messages.odometry_to_message(Odometry(12.5, NORTHWARD, np.array([0, 4, 1])), 100.0))
    assert sensor_messages.vector(message.twist.twist.linear) == pytest.approx([4, 0, 1])
    assert (message.pose.pose.orientation.z, message.pose.pose.position.y) == pytest.approx((0.5**0.5, 2))
    assert sensor_messages.odometry_from_message(message).velocity_m_s == pytest.approx([0, 4, 1])


def test_a_trajectory_survives_the_wire():
    rows = np.arange(27, dtype=np.float32).reshape(3, 3, 3)
    original = Trajectory(50 + np.array([0, 0.15, 0.3]), *rows, np.array([3.0, 3.1, 3.3]), captured_s=49.9)
    message = sent(messages.trajectory_to_message(original, 1.8e9))
    copy = messages.trajectory_from_message(message, 1.8e9)
    for field, values in vars(original).items():
        np.testing.assert_allclose(getattr(copy, field), values, rtol=0, atol=1e-6)
    assert sent(messages.path_of(message)).poses[2].pose.position.z == 8
    message.points[1].velocities = []
    assert messages.trajectory_from_message(message, 0.0) is None


def test_a_forecast_is_row_major_with_probability_in_bytes(nano):
    forecast = Forecast(np.array([[1, 2], [3, 4]]), np.zeros((2, 2)), np.array([[0, 0.2], [1, 0]]))
    message = sent(messages.forecast_to_message(forecast, messages.header(2.0), NORTHWARD, nano.design))
    assert (list(message.current_map), list(message.trajectory)) == ([1, 2, 3, 4], [0, 51, 255, 0])


def test_points_survive_the_wire_and_another_layout_is_not_taken_for_ours():
    message = sent(messages.points_to_message(np.array([[1.5, -2, 3], [4, 5, 6]]), 1.0))
    assert messages.points_from_message(message).tolist() == [[1.5, -2, 3], [4, 5, 6]]
    message.fields[2].name = "intensity"
    assert messages.points_from_message(message) is None


def test_polygon_round_trips_through_serialization():
    corners_m = np.array([[-20.5, 0.0], [600.0, 0.25], [0.0, 80.0]])
    message = messages.polygon_to_message(corners_m, 1.0)
    received = deserialize_message(serialize_message(message), type(message))
    assert np.array_equal(messages.polygon_from_message(received), corners_m)
    assert messages.polygon_from_message(type(message)()).shape == (0, 2)


def test_a_cameras_frame_is_right_down_and_forward():
    left, down = sent(transforms.of_rig(["left", "down"], 1.0)).transforms
    for message, axes in ((left, [[1, 0, 0], [0, 0, -1], [0, 1, 0]]), (down, [[0, -1, 0], [-1, 0, 0], [0, 0, -1]])):
        turn = message.transform.rotation
        pose = Pose.from_quaternion(np.zeros(3), np.array([turn.w, turn.x, turn.y, turn.z]))
        assert pytest.approx(np.array(axes), abs=1e-9) == pose.rotation.T


def test_a_calibration_is_that_of_the_region_and_the_binning_that_are_sent():
    message = messages.camera_to_message(Pinhole(1280, 720, 600, 600, 639.5, 359.5), messages.header(1.0))
    message.binning_x = message.binning_y = 2
    message.roi.x_offset, message.roi.width, message.roi.height = 280, 720, 720
    assert sensor_messages.lens_from_message(sent(message)).pinhole == Pinhole(360, 360, 300, 300, 179.5, 179.5)


def test_each_outcome_has_its_own_result_code():
    assert len({getattr(Navigate.Result, outcome.name) for outcome in Outcome}) == len(Outcome)


def test_the_layouts_show_only_topics_that_exist():
    known = {each.name for each in (*topics.RECORDED, topics.OBSTACLES)}
    rviz = yaml.safe_load((share_directory() / "config/flight.rviz").read_text())
    in_rviz = {each["Topic"]["Value"] for each in rviz["Visualization Manager"]["Displays"] if "Topic" in each}
    in_foxglove = set(re.findall(r"/sim/([\w/]+)", (share_directory() / "config/foxglove.json").read_text()))
    assert {"path_decoder/path"} < in_rviz <= known
    assert {"path_decoder/path"} < in_foxglove <= known


def test_the_manual_lists_each_topic():
    manual = (share_directory() / "docs/interfaces.md").read_text()
    names = {each.name for each in vars(topics).values() if isinstance(each, topics.Topic)}
    assert {name for name in names if f"`{name}`" not in manual} == set()
