"""Scenes of boxes on a plane, and what cameras with a limited depth range measure in them."""

import numpy as np

from airforesight.geometry.cameras import MOUNTS, VIEWS, Pinhole
from airforesight.geometry.frames import Pose, rotation
from airforesight.perception.depth import DepthView
from airforesight.perception.motion_stereo import ColorView
from airforesight.sim.meshes import BOX, TILE
from airforesight.sim.scene import Instance, Scene, random_light

CAMERA = Pinhole.square(192)
LAWN, ASPHALT, PAVING, WATER = (100, 128, 74), (84, 84, 88), (160, 156, 148), (62, 104, 128)


def create_box(x_m, y_m, size_m, surface="object", color=(200, 40, 40)):
    return Instance(BOX, surface, color, (x_m, y_m, 0.0), size_m)


def create_patch(x_m, y_m, size_m, color, z_m=0.02):
    return Instance(TILE, "ground", color, (x_m, y_m, z_m), (*size_m, 1.0))


def create_scene(*instances, ground_color=LAWN):
    ground = create_patch(0, 0, (4000, 4000), ground_color, z_m=0.0)
    return Scene([*instances, ground], random_light(np.random.default_rng(0))._replace(grain=0.08))


class Rig:
    """Renders depth and color. The scene's first `glass_count` instances give no depth."""

    def __init__(self, scene, views=VIEWS, range_m=np.inf, noise_fraction=0.0, glass_count=0):
        self.scene, self.views, self.colors = scene, views, {}
        self._range_m, self._noise_fraction, self._glass_count = range_m, noise_fraction, glass_count
        self._rng = np.random.default_rng(0)

    def capture(self, position_m, now_s=0.0, yaw_rad=0.0, world_pose=None):
        """`world_pose` places the scene in the world, for example on a slope."""
        body, depths = Pose(np.asarray(position_m, float), rotation(yaw_rad)), {}
        for view in dict.fromkeys((*self.views, "front", "down")):
            pose = body @ MOUNTS[view]
            rendered = self.scene.render(CAMERA, world_pose.inverse() @ pose if world_pose else pose)
            self.colors[view] = ColorView(now_s, rendered.rgb, CAMERA, pose)
            is_glass = (rendered.instances >= 0) & (rendered.instances < self._glass_count)
            depth_m = np.where(is_glass | (rendered.depth_m > self._range_m), np.nan, rendered.depth_m)
            depth_m *= 1 + self._noise_fraction * self._rng.standard_normal(depth_m.shape)
            depths[view] = DepthView(depth_m.astype(np.float32), CAMERA, pose)
        return {view: depths[view] for view in self.views}

    def get_color(self, view, _now_s):
        return self.colors.get(view)
