"""A tilted, rolled or offset camera must give the same geometry as one at the nominal pose."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airforesight.engine.rectify import UNSEEN
from airforesight.flight.colour_captures import ColourCaptures
from airforesight.flight.depth_captures import DepthCaptures, depth_views
from airforesight.flight.rgbd_captures import RgbdCaptures, RgbdSettings
from airforesight.geometry.cameras import MOUNTS, OPTICAL, VIEWS, Lens, Pinhole
from airforesight.geometry.frames import Pose, rotation
from airforesight.perception.depth import DepthView
from airforesight.planning.sight import Sight
from support.camera_scenes import (
    BODY_POSE,
    MARKER_M,
    compute_surface_errors_m,
    feed_frame,
    locate_marker_px,
    render_color,
    render_depth,
)

CAMERA, MODEL_CAMERA = Pinhole(160, 120, 90, 92, 81.0, 58.0), Pinhole.square(64)


def build_settings(**parameters):
    return RgbdSettings(**{"cameras": ("front",)} | parameters)


RIGS = st.builds(
    lambda position_m, turn_deg, errors_deg: build_settings(
        front_position_m=position_m, front_rpy_deg=(turn_deg + errors_deg[0], *errors_deg[1:])
    ),
    st.tuples(*[st.floats(-0.4, 0.4)] * 3),
    st.sampled_from([0, 90, 180, -90]),
    st.tuples(*[st.floats(-12, 12)] * 3),
)


def take_frame(captures, rig, render):
    feed_frame(captures, "front", Lens(CAMERA), render(CAMERA, BODY_POSE @ rig.get_mount("front")))
    return captures.take(10.0)


@settings(max_examples=25)
@given(RIGS)
def test_obstacle_points_lie_on_the_true_surfaces(rig):
    view = depth_views(take_frame(DepthCaptures(rig), rig, render_depth))["front"]
    points_m = view.points_m(30, view.camera.width)
    assert len(points_m) == CAMERA.width * CAMERA.height
    assert compute_surface_errors_m(points_m).max() < 1e-3
    assert view.pose.rotation[2, 2] > 0.9, "the image is not upright"


@settings(max_examples=25)
@given(RIGS)
def test_policy_gets_color_and_depth_at_the_nominal_orientation(rig):
    nominal_pose = BODY_POSE @ Pose(rig.get_mount("front").position_m, np.eye(3))
    rgb = take_frame(ColourCaptures(rig, MODEL_CAMERA), rig, render_color).frames["front"].pixels
    assert locate_marker_px(rgb) == pytest.approx(MODEL_CAMERA.project(nominal_pose.to_body(MARKER_M)), abs=0.6)
    depth_m = take_frame(DepthCaptures(rig, MODEL_CAMERA), rig, render_depth).frames["front"].pixels
    assert np.nanmax(np.abs(depth_m / render_depth(MODEL_CAMERA, nominal_pose) - 1)) < 0.02


def test_policy_gets_no_mirrored_pixels_from_behind_a_steeply_tilted_camera():
    rig = build_settings(front_rpy_deg=(0, 60, 0))
    rgb = take_frame(ColourCaptures(rig, MODEL_CAMERA), rig, render_color).frames["front"].pixels
    assert (np.unique(rgb[:45]).tolist(), rgb[-1, 32, 1]) == ([UNSEEN], 60)


@settings(max_examples=15)
@given(RIGS)
def test_perception_locates_an_object_with_unregistered_depth(rig):
    captures, depth_camera = RgbdCaptures(rig), Pinhole(106, 60, 40, 40, 52.5, 29.5)
    baseline = Pose(np.array([0.02, 0.3, 0]), rotation(0.1))
    captures.depth.mounts.set_transform("housing", "depth_optical", baseline @ OPTICAL)
    pose = BODY_POSE @ rig.get_mount("front")
    feed_frame(captures.color, "front", Lens(CAMERA), render_color(CAMERA, pose))
    depth_lens = Lens(depth_camera, frame_id="depth_optical")
    feed_frame(captures.depth, "front", depth_lens, render_depth(depth_camera, pose @ baseline))
    captures.take_depth(10.0)
    (frame,), _ = captures.take_frames(0.0, 10.0)
    assert frame.unproject(locate_marker_px(frame.rgb)[None])[0] == pytest.approx(MARKER_M, abs=0.1)
    expected_m = render_depth(frame.depth.camera, frame.depth.pose)
    assert np.abs(frame.depth.depth_m / expected_m - 1)[frame.has_depth].max() < 0.07


def test_color_only_view_is_located_on_the_ground_plane():
    captures = RgbdCaptures(build_settings(down_rpy_deg=(0, 70, 0)), color_only_views=("down",))
    for view in ("front", "down"):
        feed_frame(captures.color, view, Lens(CAMERA), render_color(CAMERA, BODY_POSE))
    feed_frame(captures.depth, "front", Lens(CAMERA), render_depth(CAMERA, BODY_POSE))
    captures.take_depth(10.0)
    (front, down), _ = captures.take_frames(0.0, 10.0)
    assert (front.has_depth.all(), down.has_depth.any()) == (True, False)
    center_m = down.unproject(np.array([[CAMERA.cx, CAMERA.cy]]))[0]
    assert center_m == pytest.approx([4 * np.tan(np.radians(20)), 0, 0], abs=0.02)


def build_sight(**parameters):
    rig, camera = build_settings(**parameters), Pinhole.square(4)
    mounts = {view: rig.get_mount(view) for view in VIEWS}
    return Sight.of({view: DepthView(np.ones((4, 4)), camera, mount, mount) for view, mount in mounts.items()})


def test_tilt_reduces_the_climb_angle_and_yaw_opens_a_blind_sector():
    assert np.degrees(build_sight(front_rpy_deg=(0, 20, 0)).steepest_rad) == pytest.approx(33 - 20)
    sight = build_sight(left_rpy_deg=(0, 0, 110))
    assert (build_sight().is_all_round, sight.is_all_round, sight.covers(np.radians(55))) == (True, False, False)


def test_depth_that_cannot_see_level_flight_is_refused():
    rig = build_settings(front_rpy_deg=(0, 40, 0))
    assert take_frame(captures := DepthCaptures(rig), rig, render_depth) is None
    assert "rotate the camera at least 16 degrees" in captures.fault(10.0)


def test_health_reports_the_orientation_in_use():
    rig = build_settings(front_rpy_deg=(2, 15, -3))
    (health,) = DepthCaptures(rig).health(10.0)
    assert [health.values[f"{axis}_deg"] for axis in ("roll", "pitch", "yaw")] == pytest.approx([2, 15, -3])


def test_nominal_rig_passes_frames_through_without_resampling():
    rig = build_settings(front_position_m=(0, 0, 0), front_rpy_deg=(0, 0, 0))
    captures, rgb = ColourCaptures(rig, MODEL_CAMERA), render_color(MODEL_CAMERA, BODY_POSE)
    feed_frame(captures, "front", Lens(MODEL_CAMERA), rgb)
    assert np.shares_memory(captures.take(10.0).frames["front"].pixels, rgb)
    assert take_frame(DepthCaptures(rig), rig, render_depth).frames["front"].mount is MOUNTS["front"]


@pytest.mark.parametrize(
    "parameters", [{"front_depth_topic": "depth_registered/image_rect"}, {"front_rectified": "depth"}]
)
def test_rectified_topic_is_read_with_the_projection_and_is_not_undistorted(parameters):
    captures = DepthCaptures(build_settings(**parameters))
    lens = Lens(replace(CAMERA, fx=120, fy=120), "plumb_bob", (-0.3, 0.1, 0, 0, 0), projection=CAMERA)
    feed_frame(captures, "front", lens, render_depth(CAMERA, BODY_POSE))
    assert compute_surface_errors_m(depth_views(captures.take(10.0))["front"].points_m(30, 160)).max() < 1e-3
