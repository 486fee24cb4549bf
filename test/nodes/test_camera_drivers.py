"""Each shipped rig file against an emulator of its driver's default topics, frames and encodings, over DDS."""

import time
from typing import NamedTuple

import numpy as np
import pytest
import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from airforesight.engine.images import RawImage
from airforesight.flight.depth_captures import depth_views
from airforesight.flight.rgbd_captures import RgbdCaptures
from airforesight.geometry.cameras import MOUNTS, OPTICAL, Pinhole
from airforesight.geometry.frames import Odometry, Pose, rotation
from airforesight.installation import share_directory
from airforesight.nodes import diagnostics, messages, topics, transforms
from airforesight.nodes.cameras import subscribe_to_cameras
from airforesight.nodes.runtime import StackNode
from airforesight.parameter_file import read_file
from airforesight.parameters import Parameters
from support.camera_scenes import (
    BODY_POSE,
    MARKER_M,
    compute_surface_errors_m,
    locate_marker_px,
    render_color,
    render_depth,
)

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
FRONT_MOUNT = Pose(np.array([0.15, 0, -0.05]), rotation(0, np.radians(10)))


class Sensor(NamedTuple):
    """`{}` stands for the device's name. The cameras have a quarter of the drivers' width and height."""

    topic: str
    info_topic: str
    frame_id: str
    encoding: str
    camera: Pinhole
    left_m: float = 0.0


class Driver(NamedTuple):
    default_name: str
    root_frame: str
    color: Sensor
    depth: Sensor


NARROW, WIDE = Pinhole(320, 180, 228, 228, 161, 90), Pinhole(320, 180, 132, 132, 158, 88)
DRIVERS = {
    "realsense": Driver(
        "camera",
        "{}_link",
        Sensor(
            "/camera/{}/color/image_raw",
            "/camera/{}/color/camera_info",
            "{}_color_optical_frame",
            "rgb8",
            NARROW,
            0.015,
        ),
        Sensor(
            "/camera/{}/depth/image_rect_raw",
            "/camera/{}/depth/camera_info",
            "{}_depth_optical_frame",
            "16UC1",
            Pinhole(212, 120, 107, 107, 106, 59),
        ),
    ),
    "oak-d": Driver(
        "oak",
        "{}",
        Sensor("/{}/rgb/image_raw", "/{}/rgb/camera_info", "{}_rgb_camera_optical_frame", "bgr8", NARROW),
        Sensor("/{}/stereo/image_raw", "/{}/stereo/camera_info", "{}_rgb_camera_optical_frame", "16UC1", NARROW),
    ),
    "zed": Driver(
        "zed",
        "{}_camera_link",
        Sensor(
            "/{}/zed_node/rgb/color/rect/image",
            "/{}/zed_node/rgb/color/rect/camera_info",
            "{}_left_camera_frame_optical",
            "bgra8",
            WIDE,
            0.06,
        ),
        Sensor(
            "/{}/zed_node/depth/depth_registered",
            "/{}/zed_node/depth/camera_info",
            "{}_left_camera_frame_optical",
            "32FC1",
            WIDE,
            0.06,
        ),
    ),
}


def render_image(sensor, pose):
    if sensor.encoding in ("16UC1", "32FC1"):
        depth_m = render_depth(sensor.camera, pose)
        pixels = depth_m if sensor.encoding == "32FC1" else (1000 * depth_m).round().astype("<u2")
    else:
        channels = {"rgb8": [0, 1, 2], "bgr8": [2, 1, 0], "bgra8": [2, 1, 0, 1]}[sensor.encoding]
        pixels = np.ascontiguousarray(render_color(sensor.camera, pose)[..., channels])
    return RawImage(*pixels.shape[1::-1], pixels.strides[0], sensor.encoding, False, pixels.data.cast("B"))


def publish_transform(node, pose, parent_frame, child_frame):
    message = TFMessage(transforms=[transforms.build_transform(pose, parent_frame, child_frame, 0.0)])
    node.publisher(topics.Topic("/tf_static", TFMessage, LATCHED)).publish(message)


def start_sensor(node, sensor, name, root_frame, mount, *, latches_info):
    """Publishes the sensor's transform, and returns a function that publishes one frame."""
    frame_id, offset = sensor.frame_id.format(name), Pose(np.array([0, sensor.left_m, 0]), np.eye(3))
    publish_transform(node, offset @ OPTICAL, root_frame, frame_id)
    image = render_image(sensor, BODY_POSE @ mount @ offset)
    info = messages.camera_to_message(sensor.camera, messages.header(0.0, frame_id))
    info_qos = LATCHED if latches_info else QoSProfile(depth=1)
    info_publisher = node.publisher(topics.Topic(sensor.info_topic.format(name), CameraInfo, info_qos))
    image_publisher = node.publisher(topics.Topic(sensor.topic.format(name), Image))
    info_publisher.publish(info)

    def publish_frame(stamp_s):
        if not latches_info:
            info_publisher.publish(info)
        image_publisher.publish(messages.image_to_message(image, messages.header(stamp_s, frame_id)))

    return publish_frame


@pytest.fixture
def node():
    rclpy.init(context=(context := rclpy.Context()))
    node = StackNode("rig", namespace="/driver_test", context=context, use_global_arguments=False)
    with node.wiring:
        yield node
    node.destroy_node()
    context.shutdown()


@pytest.mark.parametrize(("file_name", "latches_info"), [*((name, False) for name in DRIVERS), ("realsense", True)])
def test_rig_file_reads_its_drivers_default_output(node, file_name, latches_info):
    driver, frame_publishers = DRIVERS[file_name], []
    for name, mount in ((driver.default_name, FRONT_MOUNT), ("down", MOUNTS["down"])):
        root_frame = driver.root_frame.format(name)
        frame_publishers += [
            start_sensor(node, sensor, name, root_frame, mount, latches_info=latches_info)
            for sensor in (driver.color, driver.depth)
        ]
    publish_transform(node, FRONT_MOUNT, "base_link", driver.root_frame.format(driver.default_name))

    parameters = Parameters.of(read_file(share_directory() / f"config/{file_name}.yaml", "/"))
    captures, results = RgbdCaptures(parameters.perception), []
    for stream in (captures.color, captures.depth):
        subscribe_to_cameras(node, stream, lambda: None)

    def step():
        now_s = node.now_s()
        depth = captures.take_depth(now_s)
        if depth and (taken := captures.take_frames(0.0, now_s)):
            results.append((depth, taken[0]))
        captures.on_odometry(Odometry(now_s, BODY_POSE, np.zeros(3)))
        for publish_frame in frame_publishers:
            publish_frame(now_s + node.epoch_s())

    def has_converged():
        """The latched transforms arrive in any order, and may follow the first frames."""
        if not results:
            return False
        depth, (front, _) = results.pop()
        points_m = np.concatenate([view.points_m(30, view.camera.width) for view in depth_views(depth).values()])
        marker_m = front.unproject(locate_marker_px(front.rgb)[None])[0]
        return compute_surface_errors_m(points_m).max() < 0.002 and np.abs(marker_m - MARKER_M).max() < 0.04

    node.every(0.1, step)
    deadline_s = time.monotonic() + 30
    node.spin_until(lambda: has_converged() or time.monotonic() > deadline_s)
    assert time.monotonic() < deadline_s, captures.depth.fault(node.now_s()) or captures.color.fault(node.now_s())
    assert [status.message for status in diagnostics.of(node, []).status] == ["OK"]
