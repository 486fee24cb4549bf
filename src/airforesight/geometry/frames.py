"""Poses and angles. The world is east-north-up (ENU) and a body is forward-left-up (FLU)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from transforms3d.euler import euler2mat
from transforms3d.quaternions import mat2quat, quat2mat

Array = NDArray[Any]


def wrap_angle(angle_rad: float) -> float:
    """The same angle, from -pi to pi."""
    return math.remainder(angle_rad, math.tau)


def rotation(yaw_rad: float, pitch_rad: float = 0.0, roll_rad: float = 0.0) -> Array:
    """Parent-from-body rotation. Positive yaw turns the nose left, and positive pitch lowers it."""
    return np.asarray(euler2mat(roll_rad, pitch_rad, yaw_rad))


def compute_rotation_angle_rad(matrix: Array) -> float:
    """Returns the angle, from 0 to pi, by which a rotation matrix turns about its axis."""
    return math.acos(np.clip((np.trace(matrix) - 1) / 2, -1, 1))


@dataclass(frozen=True, eq=False)
class Pose:
    """Where a body is in its parent frame. The columns of `rotation` are the body's axes."""

    position_m: Array
    rotation: Array

    @classmethod
    def from_quaternion(cls, position_m: Array, wxyz: Array) -> "Pose":
        return cls(position_m, quat2mat(wxyz))

    @property
    def quaternion_wxyz(self) -> Array:
        return np.asarray(mat2quat(self.rotation))

    @property
    def yaw_rad(self) -> float:
        """Counter-clockwise from east."""
        return math.atan2(self.rotation[1, 0], self.rotation[0, 0])

    def levelled(self) -> "Pose":
        """The same position and yaw, without pitch and roll."""
        return Pose(self.position_m, rotation(self.yaw_rad))

    def inverse(self) -> "Pose":
        return Pose(self.to_body(np.zeros(3)), self.rotation.T)

    def is_close(self, other: "Pose") -> bool:
        """Returns whether the poses differ only by rounding errors."""
        errors = [self.position_m - other.position_m, *(self.rotation - other.rotation)]
        return bool(np.abs(errors).max() < 1e-6)

    def to_parent(self, points_m: Array) -> Array:
        return np.asarray(points_m @ self.rotation.T + self.position_m)

    def to_body(self, points_m: Array) -> Array:
        return np.asarray((points_m - self.position_m) @ self.rotation)

    def __matmul__(self, child: "Pose") -> "Pose":
        return Pose(self.to_parent(child.position_m), self.rotation @ child.rotation)


@dataclass(frozen=True, eq=False)
class Odometry:
    """The vehicle's pose and velocity in the world at one time."""

    time_s: float
    pose: Pose
    velocity_m_s: Array
