"""The terrain renderer, against the geometry that it should show."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from airforesight.flight.frame_checks import FreezeWatch, sample_of
from airforesight.geometry.cameras import MOUNTS, Pinhole
from airforesight.geometry.frames import Pose, rotation
from airforesight.sim.terrain.height_field import HeightField
from airforesight.sim.terrain.texture import Texture
from airforesight.sim.terrain.world import FlatWorld, TerrainWorld

BACKGROUND = (10, 20, 30, 0)
CAMERA = Pinhole.square(64)


def make_texture(rgb, texel_m):
    texture = Texture(rgb.shape[:2], texel_m, np.array(BACKGROUND))
    texture.texels[..., :3] = rgb
    texture.update_mip_levels()
    return texture


@pytest.fixture(scope="module")
def hills():
    """Hills, and hollows below the surrounding plane."""
    heights_m = np.pad(ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 15, (127, 127)), 4), 1)
    texture = make_texture(np.zeros((64, 64, 3)), 1.0)
    return TerrainWorld(texture, HeightField(heights_m, 0.5), np.zeros(heights_m.shape, bool))


@given(st.floats(-60, 60), st.floats(-60, 60), st.floats(1, 30), *[st.floats(-3.2, 3.2)] * 3)
def test_depth_lies_on_the_surface_with_no_cracks_from_any_pose(hills, x_m, y_m, height_m, yaw, pitch, roll):
    pose = Pose(np.array([x_m, y_m, hills.height_m(x_m, y_m, 1.0) + height_m]), rotation(yaw, pitch, roll))
    view = hills.scene.render(CAMERA, pose)
    is_sky = np.isinf(view.depth_m)
    assert not is_sky[(CAMERA.rays @ pose.rotation[2] < -1e-3) & (pose.position_m[2] > 0)].any()
    assert np.array_equal(is_sky, view.instances == -1)
    offsets_m = (CAMERA.rays[~is_sky] * view.depth_m[~is_sky, None])[::7]
    errors_m = np.array([z - hills.height_m(x, y) for x, y, z in pose.to_parent(offsets_m)])
    # The noise ends in a step at the border, where triangles and bilinear interpolation differ most.
    is_smooth = np.abs(np.abs(pose.to_parent(offsets_m)[:, :2]).max(axis=1) - 32) > 0.5
    assert (np.abs(errors_m) < 0.06 + 0.02 * np.linalg.norm(offsets_m, axis=1))[is_smooth].all()


def test_down_view_at_one_texel_per_pixel_reproduces_the_texture():
    rgb = np.random.default_rng(0).integers(256, size=(64, 64, 3))
    pose = Pose(np.array([0, 0, 3.2]), rotation(np.pi / 2)) @ MOUNTS["down"]
    view = FlatWorld(make_texture(rgb, 0.1)).scene.render(CAMERA, pose)
    assert np.abs(view.rgb - rgb).max() <= 2
    assert view.depth_m == pytest.approx(3.2)


def test_tilted_horizon_outside_the_texture_is_not_reported_as_a_frozen_camera():
    scene, monitor = FlatWorld(make_texture(np.zeros((64, 64, 3)), 0.1)).scene, FreezeWatch()
    poses = [Pose(np.array([east_m, 0, 20.0]), rotation(0, 0, 0.2)) for east_m in (100, 110)]
    images = [scene.render(Pinhole.square(192), pose).rgb for pose in poses]
    assert np.array_equal(*images)
    for image, pose in zip(images, poses, strict=True):
        monitor.check(sample_of(image), pose.position_m)


def test_distant_checkerboard_is_filtered_and_surrounded_by_the_background():
    checkerboard = np.indices((256, 256)).sum(axis=0)[..., None] % 2 * 200
    rgb = FlatWorld(make_texture(checkerboard, 0.1)).survey(np.zeros(2), 51.2, 50).rgb
    assert (rgb[15:35, 15:35] == 100).all()
    assert (rgb[:8] == BACKGROUND[:3]).all()
