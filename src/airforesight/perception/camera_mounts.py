"""Resolves each camera's pose on the body from parameters and static transforms."""

import math

import numpy as np

from airforesight.errors import InputError
from airforesight.geometry.cameras import MOUNTS, OPTICAL, get_optical_frame
from airforesight.geometry.frames import Pose, compute_rotation_angle_rad
from airforesight.geometry.transform_tree import TransformTree
from airforesight.perception.rig_settings import MAX_OFFSET_M, RigSettings

_MAX_AXIS_ERROR_DEG = 60.0
"""Between a camera's optical axis and its view's nominal direction."""
_MAX_SENSOR_ROTATION_RAD = math.radians(15)
"""Between a sensor and its housing. A tree with more is not a single device's."""


class CameraMounts:
    """Parameters take precedence over TF, and TF over the nominal pose."""

    def __init__(self, settings: RigSettings) -> None:
        self._settings, self._tree = settings, TransformTree()
        self._cache: dict[str, tuple[str, Pose]] = {}

    def set_transform(self, parent_frame: str, child_frame: str, pose: Pose) -> None:
        self._tree.set_transform(parent_frame, child_frame, pose)
        self._cache.clear()

    def get_mount(self, view: str, frame_id: str) -> Pose:
        """Returns the pose on the body of the sensor with optical frame `frame_id`. A nominal one is `MOUNTS[view]`.

        Raises:
            InputError: If the pose is ambiguous, or does not fit the view.
        """
        if view not in self._cache or self._cache[view][0] != frame_id:
            mount = self._resolve_mount(view, frame_id)
            _validate_mount(view, frame_id, mount)
            self._cache[view] = frame_id, MOUNTS[view] if mount.is_close(MOUNTS[view]) else mount
        return self._cache[view][1]

    def _resolve_mount(self, view: str, frame_id: str) -> Pose:
        settings = self._settings
        configured, has_mount = settings.get_mount(view), settings.has_mount(view)
        root, optical_pose = self._tree.find_root(frame_id)
        if root == frame_id.lstrip("/"):
            return configured
        sensor_pose = optical_pose @ OPTICAL.inverse()
        base_root, base_pose = self._tree.find_root(settings.base_frame)
        if root == base_root:
            return configured if has_mount else base_pose.inverse() @ sensor_pose
        # The navigator publishes this frame under `base_link`, whatever `base_frame` is.
        if frame_id == get_optical_frame(view):
            return configured
        # A driver's own tree gives each sensor's pose in the housing.
        if compute_rotation_angle_rad(sensor_pose.rotation) <= _MAX_SENSOR_ROTATION_RAD:
            return configured @ sensor_pose
        if has_mount:
            return configured
        raise InputError(
            f"its frame {frame_id!r} is rotated in a TF tree with the root {root!r} and no {settings.base_frame!r}: "
            f"set `base_frame` to the body's frame, or set `{view}_rpy_deg`."
        )


def _validate_mount(view: str, frame_id: str, mount: Pose) -> None:
    error_deg = math.degrees(math.acos(np.clip(mount.rotation[:, 0] @ MOUNTS[view].rotation[:, 0], -1, 1)))
    if round(error_deg) > _MAX_AXIS_ERROR_DEG:
        raise InputError(
            f"its optical axis is {error_deg:.0f} degrees from the view's direction (max {_MAX_AXIS_ERROR_DEG:g}): "
            f"correct `{view}_rpy_deg`, or the transform to its optical frame {frame_id!r}."
        )
    if (offset_m := math.hypot(*mount.position_m)) > 2 * MAX_OFFSET_M:
        raise InputError(
            f"it is {offset_m:.1f} m from the body's origin (max {2 * MAX_OFFSET_M:g}): "
            f"correct the transform to its optical frame {frame_id!r}."
        )
