"""Pairs each set of color frames with the depth frames of the same time."""

from collections import deque

import numpy as np

from airforesight.flight.captures import Capture, Frame
from airforesight.flight.colour_captures import ColourCaptures, ColourSettings
from airforesight.flight.depth_captures import DepthCaptures, DepthSettings, depth_views
from airforesight.geometry.frames import Odometry
from airforesight.perception.depth import DepthView
from airforesight.perception.rgbd_frame import RgbdFrame

_DEPTH_SETS_KEPT = 4
_DEPTH_COLUMNS = 192


class RgbdSettings(ColourSettings, DepthSettings):
    pass


class RgbdCaptures:
    def __init__(self, settings: RgbdSettings, color_only_views: tuple[str, ...] = ()) -> None:
        """`color_only_views` are read in addition to `settings.cameras`, and have no depth."""
        self.color = ColourCaptures(settings.model_copy(update={"cameras": settings.cameras + color_only_views}))
        self.depth = DepthCaptures(settings)
        self._settings = settings
        self._depth_sets: deque[Capture] = deque(maxlen=_DEPTH_SETS_KEPT)

    def on_odometry(self, odometry: Odometry) -> None:
        self.color.on_odometry(odometry)
        self.depth.on_odometry(odometry)

    def set_airborne(self, is_airborne: bool) -> None:
        self.color.airborne = self.depth.airborne = is_airborne

    def take_depth(self, now_s: float) -> Capture | None:
        """Returns a new set of depth frames, if there is one, and keeps it for `take_frames`."""
        if capture := self.depth.take(now_s):
            self._depth_sets.append(capture)
        return capture

    def take_frames(self, ground_m: float, now_s: float) -> tuple[list[RgbdFrame], float] | None:
        """Returns new RGB-D frames and their capture time. Missing depth is filled from a plane at `ground_m`."""
        use_depth = self._settings.use_depth
        if use_depth and not (self._depth_sets and self.color.has_set_by(self._depth_sets[-1].time_s)):
            return None
        if (color := self.color.take(now_s)) is None:
            return None
        views: dict[str, DepthView] = {}
        if use_depth:
            depth = min(self._depth_sets, key=lambda capture: abs(capture.time_s - color.time_s))
            if abs(depth.time_s - color.time_s) > self._settings.max_skew_s:
                return None
            views = depth_views(depth)
        frames = [
            RgbdFrame.from_depth(rgb.pixels, rgb.camera, _register_depth(views.get(view), rgb), ground_m)
            for view, rgb in color.frames.items()
        ]
        return frames, color.time_s

    def describe_starvation(self, now_s: float) -> str:
        """Returns the cause and the remedy, for when `take_frames` has given nothing for some time."""
        return self.color.fault(now_s) or "colour and depth are not stamped together: check the cameras' clocks."


def _register_depth(depth: DepthView | None, color: Frame) -> DepthView:
    """Returns depth with the color camera's pose and field of view. Without `depth`, it has no readings."""
    if depth and _is_registered(depth, color):
        return depth
    row_count = max(round(_DEPTH_COLUMNS * color.camera.height / color.camera.width), 1)
    camera, pose = color.camera.resized(_DEPTH_COLUMNS, row_count), color.pose @ color.mount
    if depth:
        return depth.register_to(camera, pose)
    return DepthView(np.full((row_count, _DEPTH_COLUMNS), np.nan, np.float32), camera, pose)


def _is_registered(depth: DepthView, color: Frame) -> bool:
    mount, camera = depth.mount, color.camera.resized(depth.camera.width, depth.camera.height)
    return mount is not None and mount.is_close(color.mount) and camera.is_close(depth.camera)
