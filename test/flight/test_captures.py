from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airforesight.engine.images import RawImage
from airforesight.flight.captures import CaptureSettings
from airforesight.flight.colour_captures import ColourCaptures
from airforesight.flight.depth_captures import DepthCaptures, DepthSettings
from airforesight.geometry.cameras import VIEWS, Lens, Pinhole
from airforesight.geometry.frames import Odometry, Pose

CAMERA = Pinhole.square(4)
IMAGE = RawImage.of(np.full((4, 4, 3), 90, np.uint8))


def eastward(time_s):
    return Odometry(time_s, Pose(np.array([5 * time_s, 0, 0]), np.eye(3)), np.array([5.0, 0, 0]))


def prepared(captures):
    for view in captures.views:
        captures.on_camera_info(view, Lens(CAMERA))
    for time_s in np.arange(9, 10.3, 0.04):
        captures.on_odometry(eastward(time_s))
    return captures


@pytest.fixture
def captures():
    return prepared(ColourCaptures(CaptureSettings(cameras=("front", "rear")), CAMERA))


def show(captures, now_s, image=IMAGE, **stamps_s):
    for view, stamp_s in stamps_s.items():
        captures.on_image(view, image, stamp_s, now_s)
    return captures.take(now_s)


def test_a_set_and_each_of_its_frames_have_the_pose_at_capture_and_are_used_once(captures):
    assert show(captures, 10.3, front=10.0) is None
    capture = show(captures, 10.3, rear=10.02)
    places_m = [pose.position_m[0] for pose in (capture.pose, *(frame.pose for frame in capture.frames.values()))]
    assert places_m == pytest.approx([5 * 10.01, 5 * 10.0, 5 * 10.02])
    assert captures.take(10.3) is None
    assert captures.fault(10.3) == ""


def test_a_view_that_the_rig_lacks_is_grey(captures):
    images = captures.images_of(show(captures, 10, front=10, rear=10), VIEWS)
    assert [image.mean() for image in images] == [90, 128, 128, 90, 128]


def test_a_lost_frame_costs_one_set_and_no_more(captures):
    show(captures, 10.0, front=10.0)
    assert show(captures, 10.16, rear=10.16) is None
    assert show(captures, 10.16, front=10.16).time_s == 10.16


DRIVERS = st.tuples(st.sampled_from([15, 20, 30]), st.floats(0, 0.06), st.floats(0, 0.2))


@given(st.lists(DRIVERS, min_size=5, max_size=5))
def test_drivers_with_their_own_rates_phases_and_delays_give_a_steady_stream_of_sets(drivers):
    captures = prepared(ColourCaptures(CaptureSettings(), CAMERA))
    arrivals = sorted(
        (stamp_s + delay_s, view, stamp_s)
        for view, (rate_hz, phase_s, delay_s) in zip(VIEWS, drivers, strict=True)
        for stamp_s in np.arange(10 + phase_s, 13, 1 / rate_hz).tolist()
    )
    times_s = []
    for now_s, view, stamp_s in arrivals:
        if view == "front":
            captures.on_odometry(eastward(now_s))
        if capture := show(captures, now_s, **{view: stamp_s}):
            times_s.append(capture.time_s)
            assert np.ptp([frame.pose.position_m[0] for frame in capture.frames.values()]) <= 5 * 0.1 + 1e-6
    assert 0 < np.diff(times_s).min() <= np.diff([10, *times_s, 13]).max() < 0.2


@pytest.mark.parametrize(
    ("stamps_s", "cause"),
    [
        ({"front": 10}, "'rear' is silent, with no image on camera/rear/image_raw"),
        ({"front": 10, "rear": 9.7}, "'rear' is 0.30 s behind"),
        ({"front": 3, "rear": 3}, "stamped 7.0 s ago"),
        ({"front": 10.5, "rear": 10.5}, "no pose"),
    ],
)
def test_each_fault_is_named(captures, stamps_s, cause):
    assert show(captures, 10, **stamps_s) is None
    assert cause in captures.fault(10)


def test_health_gives_each_cameras_rate_age_and_skew(captures):
    for now_s in (10.0, 10.1, 10.2):
        show(captures, now_s, front=now_s - 0.02, rear=now_s - 0.05)
    front, rear = captures.health(10.2)
    assert (front.name, front.fault) == ("camera/front/image_raw", "")
    assert rear.values == pytest.approx({"rate_hz": 10, "age_s": 0.05, "skew_s": -0.03})


@pytest.mark.parametrize("camera", [Pinhole.square(8), replace(CAMERA, fx=0.0), replace(CAMERA, cx=np.nan)])
def test_a_calibration_that_is_empty_or_for_another_size_is_not_used(captures, camera):
    captures.on_camera_info("rear", Lens(camera))
    assert show(captures, 10, front=10, rear=10) is None
    assert "'rear' cannot be used, as it has no calibration for 4 x 4" in captures.fault(10)


def test_depth_may_be_smaller_than_the_colour_that_it_is_registered_to():
    captures = prepared(DepthCaptures(DepthSettings(cameras=("front",))))
    camera = show(captures, 10, RawImage.of(np.ones((2, 2), np.float32)), front=10).frames["front"].camera
    assert (camera.width, *camera.field_of_view_deg) == pytest.approx((2, 90, 90))


@pytest.mark.parametrize("airborne", [False, True])
def test_down_depth_may_be_empty_both_on_the_ground_and_above_its_range(airborne):
    captures = prepared(DepthCaptures(DepthSettings(cameras=("front", "down"))))
    captures.airborne = airborne
    show(captures, 10, RawImage.of(np.ones((4, 4), np.float32)), front=10)
    assert show(captures, 10, RawImage.of(np.zeros((4, 4), np.float32)), down=10) is not None
