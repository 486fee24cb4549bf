import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airforesight.errors import InputError
from airforesight.geometry.cameras import MOUNTS, OPTICAL
from airforesight.geometry.frames import Pose, rotation
from airforesight.perception.camera_mounts import CameraMounts
from airforesight.perception.rig_settings import RigSettings


def build_pose(position_m=(0, 0, 0), yaw_deg=0, pitch_deg=0, roll_deg=0):
    return Pose(np.array(position_m, float), rotation(*np.radians([yaw_deg, pitch_deg, roll_deg])))


HOUSING, SENSOR = build_pose((0.2, 0, -0.1), pitch_deg=20), build_pose((0, 0.05, 0))
HOUSING_PARAMETERS = {"front_position_m": (0.2, 0, -0.1), "front_rpy_deg": (0, 20, 0)}
DRIVER_TREE = [("housing", "sensor", SENSOR), ("sensor", "optical", OPTICAL)]
POSES = st.builds(build_pose, st.tuples(*[st.floats(-1, 1)] * 3), *[st.floats(-180, 180)] * 3)


def build_mounts(transforms, **parameters):
    mounts = CameraMounts(RigSettings(**parameters))
    for transform in transforms:
        mounts.set_transform(*transform)
    return mounts


@pytest.mark.parametrize(
    ("transforms", "parameters", "expected"),
    [
        ([], HOUSING_PARAMETERS, HOUSING),
        (DRIVER_TREE, {}, SENSOR),
        (DRIVER_TREE, HOUSING_PARAMETERS, HOUSING @ SENSOR),
        ([*DRIVER_TREE, ("/base_link", "housing", HOUSING)], {}, HOUSING @ SENSOR),
        ([*DRIVER_TREE, ("uav/body", "housing", HOUSING)], {"base_frame": "uav/body"}, HOUSING @ SENSOR),
        ([*DRIVER_TREE, ("base_link", "housing", build_pose(pitch_deg=5))], HOUSING_PARAMETERS, HOUSING),
        ([*DRIVER_TREE, ("uav/body", "housing", HOUSING)], HOUSING_PARAMETERS, HOUSING),
        ([*DRIVER_TREE, ("base_link", "housing", build_pose((np.nan, 0, 0)))], {}, SENSOR),
        ([*DRIVER_TREE, ("optical", "housing", HOUSING)], {}, SENSOR),
    ],
)
def test_mount_is_resolved_from_parameters_and_transforms(transforms, parameters, expected):
    assert build_mounts(transforms, **parameters).get_mount("front", "optical").is_close(expected)


@given(POSES, POSES)
def test_mount_does_not_depend_on_the_root_or_on_intermediate_frames(base_pose, bracket_pose):
    transforms = [
        ("footprint", "base_link", base_pose),
        ("footprint", "bracket", bracket_pose),
        ("bracket", "housing", bracket_pose.inverse() @ base_pose @ HOUSING),
        *DRIVER_TREE,
    ]
    assert build_mounts(transforms).get_mount("front", "optical").is_close(HOUSING @ SENSOR)


def test_late_transform_replaces_the_nominal_mount():
    mounts = build_mounts([])
    assert mounts.get_mount("front", "optical") is MOUNTS["front"]
    mounts.set_transform("base_link", "optical", HOUSING @ OPTICAL)
    assert mounts.get_mount("front", "optical").is_close(HOUSING)


@pytest.mark.parametrize("base_frame", ["base_link", "uav/body"])
def test_navigators_own_transform_gives_the_exact_nominal_mount(base_frame):
    received = Pose.from_quaternion(np.zeros(3), (MOUNTS["down"] @ OPTICAL).quaternion_wxyz)
    mounts = build_mounts([("base_link", "camera_down_optical", received)], base_frame=base_frame)
    assert mounts.get_mount("down", "camera_down_optical") is MOUNTS["down"]


@pytest.mark.parametrize(
    ("transforms", "parameters", "cause"),
    [
        ([("base_link", "optical", SENSOR)], {}, "90 degrees from the view's direction"),
        ([], {"front_rpy_deg": (0, 0, 180)}, "180 degrees .* `front_rpy_deg`"),
        ([("base_link", "optical", build_pose((200, 0, 0)) @ OPTICAL)], {}, "200.0 m from the body's origin"),
        ([*DRIVER_TREE, ("uav/body", "housing", HOUSING)], {}, "root 'uav/body' .* `base_frame`"),
    ],
)
def test_implausible_or_ambiguous_mount_is_refused(transforms, parameters, cause):
    with pytest.raises(InputError, match=cause):
        build_mounts(transforms, **parameters).get_mount("front", "optical")
