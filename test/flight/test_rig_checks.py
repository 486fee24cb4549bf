"""Rigs and depth sensors that must be refused, and similar ones that must not."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

from airforesight.engine.images import RawImage
from airforesight.errors import InputError
from airforesight.evaluation.lockstep import Lockstep
from airforesight.flight.depth_captures import DepthCaptures, DepthSettings
from airforesight.flight.frame_checks import DropoutWatch
from airforesight.flight.goal import Outcome
from airforesight.flight.navigator import get_rig_error
from airforesight.geometry.cameras import Lens, Pinhole
from airforesight.geometry.frames import Odometry, Pose
from airforesight.parameters import IN_SIMULATION, Parameters
from airforesight.sim.suites import target_episode
from support.camera_scenes import feed_frame

LENS = Lens(Pinhole.square(16))
SATURATED = replace(RawImage.of(np.full((16, 16), 65535, "<u2")), encoding="16UC1")


def get_depth_fault(image, height_m, view="front", **parameters):
    captures = DepthCaptures(DepthSettings(**parameters).model_copy(update={"cameras": (view,)}))
    captures.on_odometry(Odometry(0.0, Pose(np.array([0, 0, 7.0]), np.eye(3)), np.zeros(3)))
    captures.airborne = height_m > 0
    image = image if isinstance(image, RawImage) else np.full((16, 16), image, np.float32)
    feed_frame(captures, view, LENS, image, Pose(np.array([0, 0, 7.0 + height_m]), np.eye(3)))
    captures.take(10.0)
    return captures.fault(10.0)


@pytest.mark.parametrize("least_depth_share", [0.1, 0])
@pytest.mark.parametrize("image", [SATURATED, 0, np.nan, np.inf, 65.535, 10])
def test_dead_depth_is_refused_on_the_ground(image, least_depth_share):
    assert "check the sensor" in get_depth_fault(image, 0, least_depth_share=least_depth_share)


@pytest.mark.parametrize("view", ["front", "down"])
def test_constant_far_depth_is_refused_in_flight(view):
    assert "a constant 65.5 m" in get_depth_fault(65.535, 20, view)


@pytest.mark.parametrize(("last_depth_m", "is_fault"), [(4.0, True), (9.8, False)], ids=["near", "at the range limit"])
def test_readings_that_vanish_in_flight_are_a_fault_only_if_they_were_near(last_depth_m, is_fault):
    watch, position_m = DropoutWatch(), np.zeros(3)
    for depth_m in (10.0, last_depth_m):
        watch.check(np.full((16, 16), depth_m), position_m)
    for distance_m in (0.5, 30.0):
        with pytest.raises(InputError, match="no readings") if is_fault else nullcontext():
            watch.check(np.full((16, 16), np.nan), position_m + distance_m)
    watch.check(np.full((16, 16), 9.8), position_m)


@pytest.mark.parametrize(
    ("view", "depth_m", "height_m"), [("front", np.inf, 20), ("down", 80, 80), ("front", 100, 120), ("front", 1, 20)]
)
def test_sky_flat_ground_clamped_range_and_a_near_wall_are_accepted(view, depth_m, height_m):
    assert get_depth_fault(depth_m, height_m, view) == ""


@pytest.mark.parametrize(("frame_id", "is_refused"), [("depth_optical", True), ("color_optical", False), ("", False)])
def test_depth_shares_the_color_calibration_only_in_the_same_frame(frame_id, is_refused):
    captures = DepthCaptures(DepthSettings(cameras=("front",)))
    image = replace(RawImage.of(np.ones((16, 16), np.float32)), frame_id=frame_id)
    feed_frame(captures, "front", replace(LENS, frame_id="color_optical"), image)
    captures.take(10.0)
    assert ("set `front_depth_info_topic`" in captures.fault(10.0)) == is_refused


def test_nano_without_the_down_camera_is_refused_before_takeoff(nano):
    episode, rig = target_episode(11), {"cameras": "front"}
    flight = Lockstep(episode, nano, Parameters.of(IN_SIMULATION, {"navigator": rig, "path_decoder": rig}))
    goal = flight.fly(episode.instruction)
    assert (goal.outcome, flight.simulator.px4.commander.status.armed) == (Outcome.REFUSED, False)
    assert "without the `down` camera" in goal.message


@pytest.mark.parametrize(
    ("preset", "domain", "cameras", "is_refused"),
    [
        ("nano", "simulation", ("front", "down"), False),
        ("nano", "recorded", ("front",), False),
        ("grounded", "simulation", ("front", "down"), False),
        ("grounded", "simulation", ("front", "left", "right"), True),
    ],
)
def test_only_models_that_stop_by_the_down_camera_require_it(nano, preset, domain, cameras, is_refused):
    design = nano.design.model_copy(update={"preset": preset})
    assert (
        bool(get_rig_error(nano.manifest.model_copy(update={"design": design, "domain": domain}), cameras))
        == is_refused
    )
