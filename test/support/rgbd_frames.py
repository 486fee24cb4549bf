"""Renders RGB-D frames of a simulated world."""

from dataclasses import replace

import numpy as np

from airforesight.geometry.cameras import MOUNTS, VIEWS, Pinhole
from airforesight.geometry.frames import Pose
from airforesight.perception.depth import DepthView
from airforesight.perception.rgbd_frame import RgbdFrame


def render_frames(world, position_m, size_px=512, views=VIEWS, *, has_depth=True, ground_m=0.0):
    frames, depth_camera, color_camera = [], Pinhole.square(192), Pinhole.square(size_px)
    for view in views:
        pose = Pose(np.asarray(position_m, float), np.eye(3)) @ MOUNTS[view]
        depth = DepthView(world.scene.render(depth_camera, pose).depth_m, depth_camera, pose)
        if not has_depth:
            depth = replace(depth, depth_m=np.full_like(depth.depth_m, np.nan))
        frames.append(RgbdFrame.from_depth(world.scene.render(color_camera, pose).rgb, color_camera, depth, ground_m))
    return frames
