"""Reads standard ROS messages by their fields, so that they may come from rclpy or from a bag."""

from typing import Any

import numpy as np

from airforesight.engine.images import CompressedImage, RawImage
from airforesight.geometry.cameras import Lens, Pinhole
from airforesight.geometry.frames import Array, Odometry, Pose


def seconds(time: Any) -> float:
    return float(time.sec + time.nanosec / 1e9)


def vector(message: Any) -> Array:
    return np.array([message.x, message.y, message.z])


def pose_from_message(message: Any) -> Pose:
    return Pose.from_quaternion(vector(message.position), np.append(message.orientation.w, vector(message.orientation)))


def pose_from_transform(message: Any) -> Pose:
    return Pose.from_quaternion(vector(message.translation), np.append(message.rotation.w, vector(message.rotation)))


def odometry_from_message(message: Any, epoch_s: float = 0.0) -> Odometry:
    pose = pose_from_message(message.pose.pose)
    return Odometry(seconds(message.header.stamp) - epoch_s, pose, pose.rotation @ vector(message.twist.twist.linear))


def image_from_message(message: Any) -> RawImage | CompressedImage:
    if hasattr(message, "format"):
        return CompressedImage(message.format, memoryview(message.data), message.header.frame_id)
    fields = message.width, message.height, message.step, message.encoding
    return RawImage(*fields, bool(message.is_bigendian), memoryview(message.data), message.header.frame_id)


def lens_from_message(message: Any) -> Lens:
    fx, _, cx, _, fy, cy, *_ = message.k.tolist()
    camera = _build_pinhole(message, fx, fy, cx, cy)
    fx, _, cx, _, _, fy, cy, *_ = message.p.tolist()
    projection = _build_pinhole(message, fx, fy, cx, cy) if fx > 0 else None
    return Lens(camera, message.distortion_model, tuple(message.d.tolist()), projection, message.header.frame_id)


def _build_pinhole(message: Any, fx: float, fy: float, cx: float, cy: float) -> Pinhole:
    """CameraInfo describes the whole sensor, of which a driver may send a region, and may bin that."""
    region, across, down = message.roi, max(message.binning_x, 1), max(message.binning_y, 1)
    return Pinhole(
        (region.width or message.width) // across,
        (region.height or message.height) // down,
        fx / across,
        fy / down,
        (cx - region.x_offset + 0.5) / across - 0.5,
        (cy - region.y_offset + 0.5) / down - 0.5,
    )
