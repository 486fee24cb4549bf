import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airforesight.geometry.cameras import VIEWS, Pinhole
from airforesight.geometry.frames import Pose, rotation
from airforesight.geometry.maps import unproject
from airforesight.sim.meshes import BOX, TILE
from airforesight.sim.scene import Instance, Scene, random_light

CAMERA = Pinhole.square(33)
PLACES_M = {"east": (20, 0), "north": (0, 30), "west": (-40, 0), "south": (0, -50)}
GROUND = len(PLACES_M)


@pytest.fixture(scope="module")
def scene():
    towers = [Instance(BOX, "object", (200, 0, 0), (*place, 0), (10, 10, 20)) for place in PLACES_M.values()]
    ground = Instance(TILE, "ground", (0, 120, 0), (0, 0, 0), (4000, 4000, 1))
    return Scene([*towers, ground], random_light(np.random.default_rng(0)))


def test_facing_north_each_camera_sees_its_own_tower_at_the_right_depth(scene):
    views = scene.render_rig(CAMERA, Pose(np.array([0.0, 0, 7]), rotation(math.pi / 2)))
    seen = dict(zip(VIEWS, [[*PLACES_M, "ground"][index] for index in views.instances[:, 16, 16]], strict=True))
    assert seen == {"front": "north", "left": "west", "right": "east", "rear": "south", "down": "ground"}
    np.testing.assert_allclose(views.depth_m[:, 16, 16], [25, 35, 15, 45, 7], rtol=1e-5)
    np.testing.assert_allclose(views.depth_m[4], 7, rtol=1e-5)
    assert views.rgb[[0, 4], 16, 16].argmax(axis=1).tolist() == [0, 1]
    assert (views.instances[0, 0, 0], views.depth_m[0, 0, 0]) == (-1, np.inf)


@given(st.floats(-3, 3), st.floats(0.2, 1.5), st.floats(-0.5, 0.5), st.floats(0.2, 80))
def test_ground_that_reaches_behind_the_camera_has_no_holes_and_is_at_height_zero(scene, yaw, pitch, roll, height_m):
    pose = Pose(np.array([3.0, 4, height_m]), rotation(yaw, pitch, roll))
    view = scene.render(CAMERA, pose)
    points_m, valid = unproject(view.depth_m, CAMERA, pose)
    assert valid[(CAMERA.rays @ pose.rotation.T)[..., 2] < -0.1].all()
    np.testing.assert_allclose(points_m[view.instances[valid] == GROUND, 2], 0, atol=0.01)


def test_a_window_is_that_part_of_the_whole_image(scene):
    pose = Pose(np.array([0.0, 1, 12]), rotation(0.3, 0.2))
    np.testing.assert_allclose(
        scene.render(CAMERA.window(14, 9, 12), pose).rgb, scene.render(CAMERA, pose).rgb[9:21, 14:26], atol=1
    )
