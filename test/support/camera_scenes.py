"""Analytic images of level ground and a wall, for cameras at any pose."""

import numpy as np

from airforesight.engine.images import RawImage
from airforesight.geometry.frames import Odometry, Pose

WALL_EAST_M = 9.0
BODY_POSE = Pose(np.array([0.0, 0.0, 4.0]), np.eye(3))
MARKER_M = np.array([WALL_EAST_M, 1.5, 3.0])
"""The center of a red disc on the wall."""


def render_depth(camera, pose):
    directions = camera.rays @ pose.rotation.T
    wall_m = (WALL_EAST_M - pose.position_m[0]) / np.maximum(directions[..., 0], 1e-9)
    ground_m = pose.position_m[2] / np.maximum(-directions[..., 2], 1e-9)
    return np.minimum(wall_m, ground_m).astype(np.float32)


def render_color(camera, pose):
    points_m = pose.to_parent(camera.rays * render_depth(camera, pose)[..., None])
    rgb = np.full((camera.height, camera.width, 3), 60, np.uint8)
    rgb[np.linalg.norm(points_m - MARKER_M, axis=-1) < 0.5, 0] = 255
    return rgb


def locate_marker_px(rgb):
    rows, columns = np.nonzero(rgb[..., 0].astype(int) - rgb[..., 1] > 97)
    return np.array([columns.mean(), rows.mean()])


def compute_surface_errors_m(points_m):
    return np.minimum(np.abs(points_m[:, 0] - WALL_EAST_M), np.abs(points_m[:, 2]))


def feed_frame(captures, view, lens, image, pose=BODY_POSE, time_s=10.0):
    captures.on_odometry(Odometry(time_s, pose, np.zeros(3)))
    captures.on_camera_info(view, lens)
    captures.on_image(view, RawImage.of(image) if isinstance(image, np.ndarray) else image, time_s, time_s)
