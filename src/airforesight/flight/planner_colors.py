"""The color frames that the path decoder reads, to resolve holes in depth and to classify the ground."""

from airforesight.flight.colour_captures import ColourCaptures, ColourSettings
from airforesight.geometry.frames import Odometry
from airforesight.perception.motion_stereo import ColorView


class PlannerColors:
    """Each view is synchronized on its own, and a frame is decoded only when it is asked for."""

    def __init__(self, settings: ColourSettings) -> None:
        self.captures = {
            view: ColourCaptures(settings.model_copy(update={"cameras": (view,)})) for view in settings.cameras
        }
        self._timeout_s = settings.camera_timeout_s
        self._newest: dict[str, ColorView] = {}

    def on_odometry(self, odometry: Odometry) -> None:
        for captures in self.captures.values():
            captures.on_odometry(odometry)

    def get_view(self, view: str, now_s: float) -> ColorView | None:
        """Returns the newest frame of `view`, or None if the rig lacks it or it has timed out."""
        if view in self.captures and (capture := self.captures[view].take(now_s)):
            frame = capture.frames[view]
            pose = frame.pose @ frame.mount
            self._newest[view] = ColorView.from_frame(capture.time_s, frame.pixels, frame.camera, pose)
        newest = self._newest.get(view)
        return newest if newest and now_s - newest.time_s <= self._timeout_s else None
