"""Pinhole cameras, and the five-view rig."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from airforesight.geometry.frames import Array, Pose, rotation

_MOUNT_YAW_PITCH_DEG = {"front": (0, 0), "left": (90, 0), "right": (-90, 0), "rear": (180, 0), "down": (0, 90)}
VIEWS = tuple(_MOUNT_YAW_PITCH_DEG)
"""The order in which a model takes its views. The top of `down` is toward the nose."""


@dataclass(frozen=True)
class Pinhole:
    """Intrinsics as in CameraInfo, where pixel centres are whole numbers. The camera's own frame is FLU."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def square(cls, size_px: int, field_of_view_deg: float = 90.0) -> "Pinhole":
        focal_px = size_px / 2 / math.tan(math.radians(field_of_view_deg) / 2)
        return cls(size_px, size_px, focal_px, focal_px, (size_px - 1) / 2, (size_px - 1) / 2)

    @property
    def field_of_view_deg(self) -> tuple[float, float]:
        """Horizontal, then vertical."""
        return (
            math.degrees(2 * math.atan(self.width / 2 / self.fx)),
            math.degrees(2 * math.atan(self.height / 2 / self.fy)),
        )

    @property
    def matrix(self) -> Array:
        """CameraInfo's K."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    @property
    def rays(self) -> Array:
        """(height, width, 3): the point that each pixel sees at a planar depth of 1."""
        return _rays_of(self)

    def is_close(self, other: "Pinhole") -> bool:
        """Returns whether the intrinsics agree to a small fraction of a pixel."""
        return all(abs(value - getattr(other, name)) < 0.05 for name, value in vars(self).items())

    def project(self, points_m: Array) -> Array:
        """(column, row) of points in front of the camera."""
        return np.asarray((self.cx, self.cy) - (self.fx, self.fy) * (points_m[..., 1:] / points_m[..., :1]))

    def binned(self, stride: float) -> "Pinhole":
        """The camera whose pixels are blocks of this one's, `stride` a side."""
        cx, cy = ((centre - (stride - 1) / 2) / stride for centre in (self.cx, self.cy))
        width, height = math.ceil(self.width / stride), math.ceil(self.height / stride)
        return Pinhole(width, height, self.fx / stride, self.fy / stride, cx, cy)

    def resized(self, width: int, height: int) -> "Pinhole":
        """The camera that sees the same with this many pixels."""
        across, down = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return Pinhole(width, height, self.fx * across, self.fy * down, cx, cy)

    def window(self, column: int, row: int, size_px: int) -> "Pinhole":
        """The camera that sees only the square with this top left pixel."""
        return replace(self, width=size_px, height=size_px, cx=self.cx - column, cy=self.cy - row)


@dataclass(frozen=True)
class Lens:
    """A real camera's calibration, with one of CameraInfo's distortion models."""

    pinhole: Pinhole
    model: str = "plumb_bob"
    distortion: tuple[float, ...] = ()
    projection: Pinhole | None = None
    """CameraInfo's P: the intrinsics of the rectified image."""
    frame_id: str = ""

    @property
    def is_calibrated(self) -> bool:
        """A driver without a calibration publishes zeros."""
        camera = self.pinhole
        finite = math.isfinite(sum(vars(camera).values()) + sum(self.distortion))
        return finite and min(camera.width, camera.height, camera.fx, camera.fy) > 0

    @property
    def distorts(self) -> bool:
        """A fisheye does even when its coefficients are all 0."""
        return any(self.distortion) or (self.model == "equidistant" and bool(self.distortion))

    def resized(self, width: int, height: int) -> "Lens":
        same = (width, height) == (self.pinhole.width, self.pinhole.height)
        return self if same else replace(self, pinhole=self.pinhole.resized(width, height), projection=None)

    def to_rectified(self) -> "Lens":
        """Returns the calibration of this camera's rectified topic. Some drivers fill in only K."""
        return Lens(self.projection or self.pinhole, frame_id=self.frame_id)


@lru_cache(maxsize=32)
def _rays_of(camera: Pinhole) -> Array:
    """Equal cameras are made anew for each frame, and share these."""
    columns, rows = np.meshgrid(np.arange(camera.width), np.arange(camera.height))
    rays = [np.ones(rows.shape), (camera.cx - columns) / camera.fx, (camera.cy - rows) / camera.fy]
    return np.stack(rays, axis=-1).astype(np.float32)


def _mount(yaw_deg: float, pitch_deg: float) -> Pose:
    return Pose(np.zeros(3), rotation(math.radians(yaw_deg), math.radians(pitch_deg)))


MOUNTS = {view: _mount(*angles) for view, angles in _MOUNT_YAW_PITCH_DEG.items()}
"""Each view's nominal pose on the body, which the models are trained for."""

OPTICAL = Pose(np.zeros(3), np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]]))
"""A camera's optical frame in its FLU frame: right, down and forward, as in REP 103."""


def get_optical_frame(view: str) -> str:
    """Returns the name of the TF frame at a view's nominal pose."""
    return f"camera_{view}_optical"


def turn_upright(view: str, camera: Pinhole, mount: Pose) -> tuple[Pinhole, Pose]:
    """Returns the camera and the mount after the quarter turns about the optical axis that best undo its roll."""
    if mount is MOUNTS[view]:
        return camera, mount
    relative = MOUNTS[view].rotation.T @ mount.rotation
    roll_rad = math.atan2(relative[2, 1] - relative[1, 2], relative[1, 1] + relative[2, 2])
    turn_count = round(roll_rad / (math.pi / 2)) % 4
    for _ in range(turn_count):
        camera = Pinhole(camera.height, camera.width, camera.fy, camera.fx, camera.height - 1 - camera.cy, camera.cx)
        mount = mount @ Pose(np.zeros(3), rotation(0, 0, -math.pi / 2))
    return camera, mount
