"""Which ways the depth cameras look, and so which ways the vehicle may fly."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from airforesight.geometry.cameras import MOUNTS, VIEWS, Pinhole
from airforesight.geometry.frames import Pose, wrap_angle
from airforesight.perception.depth import DepthView

_SEAM_RAD = math.radians(3)
"""Lenses fall a little short of their nominal field, and a seam twice this wide hides nothing that matters."""
_PITCH_SHARE = 33 / 45
"""Of half the vertical field. The rest allows for the nose dipping in forward flight."""


@dataclass(frozen=True)
class Sight:
    sectors_rad: tuple[tuple[float, float], ...]
    """Each level camera's heading, and half its field."""
    steepest_rad: float
    """No camera looks up, so a climb stays inside the level ones' view. Without `down`, so does a descent."""
    looks_down: bool
    max_yaw_error_rad: float = 0.0
    """Of the level cameras' mounts, from their nominal headings."""

    @classmethod
    def of(cls, views: Mapping[str, DepthView]) -> "Sight":
        if not views:
            return UNLIMITED
        level = {view: depth for view, depth in views.items() if view != "down"}
        sectors_rad = tuple(_sector_rad(depth.pose, depth.camera) for depth in level.values())
        steepest_rad = min(
            UNLIMITED.steepest_rad,
            *(compute_field_margins_rad(view, depth.camera, depth.mount)[1] for view, depth in level.items()),
        )
        max_yaw_error_rad = max(_compute_axis_errors_rad(view, depth.mount)[0] for view, depth in level.items())
        return cls(sectors_rad, steepest_rad, "down" in views, max_yaw_error_rad)

    @property
    def is_all_round(self) -> bool:
        min_half_rad = min(half for _, half in self.sectors_rad)
        return len(self.sectors_rad) == len(VIEWS) - 1 and min_half_rad - self.max_yaw_error_rad >= math.pi / 4

    def covers(self, heading_rad: float) -> bool:
        return self.is_all_round or any(abs(wrap_angle(heading_rad - mid)) <= half for mid, half in self.sectors_rad)


def compute_field_margins_rad(view: str, camera: Pinhole, mount: Pose | None) -> tuple[float, float]:
    """Returns how far the usable field of view extends past the view's nominal direction: horizontally, vertically."""
    horizontal_rad, vertical_rad = (_PITCH_SHARE * math.radians(angle) / 2 for angle in camera.field_of_view_deg)
    yaw_error_rad, pitch_error_rad = _compute_axis_errors_rad(view, mount)
    return horizontal_rad - yaw_error_rad, vertical_rad - pitch_error_rad


def _compute_axis_errors_rad(view: str, mount: Pose | None) -> tuple[float, float]:
    """Returns the unsigned horizontal and vertical angles from the optical axis to the view's nominal direction."""
    if mount is None or mount is MOUNTS[view]:
        return 0.0, 0.0
    forward, left, up = MOUNTS[view].rotation[:, 0] @ mount.rotation
    return math.atan2(abs(left), forward), math.atan2(abs(up), forward)


def _sector_rad(pose: Pose, camera: Pinhole) -> tuple[float, float]:
    return pose.yaw_rad, math.radians(camera.field_of_view_deg[0]) / 2 + _SEAM_RAD


UNLIMITED = Sight(((0.0, math.pi),), _PITCH_SHARE * math.pi / 4, looks_down=True)
"""For flight without depth, where nothing is checked."""
