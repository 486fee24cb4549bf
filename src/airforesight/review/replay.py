"""Gives a recording's frames to today's navigator, and sets its decisions beside the recorded ones."""

import math
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from airforesight.engine.manifest import ModelFolder
from airforesight.flight import own_messages, sensor_messages
from airforesight.flight.navigator import Navigator, NavigatorSettings
from airforesight.flight.signals import Order, Waypoint
from airforesight.geometry.cameras import Lens
from airforesight.geometry.frames import Odometry
from airforesight.recording.reader import Recording

_VIEW = re.compile(r"navigator/views/(\w+)/image_raw")
_OTHERS = ("mission/state", "navigator/waypoint", "fuel_monitor/budget")
_AWAITED = 50
"""Decisions whose frames may still come."""


@dataclass(frozen=True)
class Comparison:
    time_s: float
    position: list[float]
    shift_m: float | None
    """From the recorded waypoint to today's. None if today's navigator gives none, and `refusal` then says why."""
    recorded_stop_probability: float
    stop_probability: float | None
    refusal: str = ""

    def differs(self, tolerance_m: float, stop_above: float) -> bool:
        if self.shift_m is None or self.stop_probability is None:
            return True
        flips = (self.stop_probability > stop_above) != (self.recorded_stop_probability > stop_above)
        return flips or self.shift_m > tolerance_m


@dataclass(frozen=True, eq=False)
class _Decided:
    time_s: float
    waypoint: Waypoint
    order: Order
    fuel_fraction: float
    frames: dict[str, Any]


def replay(recording: Recording, model: ModelFolder, engine: dict[str, str]) -> Iterator[Comparison]:
    """Each decision starts from the recorded pose, so a difference does not carry on into the next."""
    model.design.require_pixel_input()
    about = recording.about
    views = [each for each in about.parameters["navigator"]["cameras"] if each in about.design.views]
    navigator = Navigator(model, NavigatorSettings.parse({"cameras": views, **engine}, "the navigator"))
    ground_heights_m = {
        sensor_messages.seconds(message.header.stamp): message.point.z
        for _, message, _ in recording.messages(lambda name: name == "navigator/ground")
    }
    for decided in _decisions(recording, len(views)):
        then = decided.waypoint
        navigator.ground_height_m = ground_heights_m.get(then.captured_s, navigator.ground_height_m)
        navigator.fuel_fraction, captures = decided.fuel_fraction, navigator.captures
        navigator.on_order(decided.order)
        captures.on_odometry(Odometry(then.captured_s, then.capture_pose, np.zeros(3)))
        for view in captures.views:
            captures.on_camera_info(view, Lens(about.design.camera))
            image = sensor_messages.image_from_message(decided.frames[view])
            captures.on_image(view, image, then.captured_s, then.captured_s)
        now, _ = navigator.step(then.captured_s) or (None, None)
        yield Comparison(
            round(decided.time_s, 2),
            then.capture_pose.position_m.round(2).tolist(),
            round(math.dist(now.position_m, then.position_m), 3) if now else None,
            round(then.stop_probability, 3),
            round(now.stop_probability, 3) if now else None,
            "" if now else navigator.report(then.captured_s + 1).detail,
        )


def _decisions(recording: Recording, views: int) -> Iterator[_Decided]:
    """Those whose frames were all recorded."""
    order, fuel_fraction, awaited = None, 1.0, deque[_Decided](maxlen=_AWAITED)
    for topic, message, time_s in recording.messages(lambda name: name in _OTHERS or _VIEW.fullmatch(name)):
        if topic == "mission/state":
            # The navigator may not have heard yet of the phase that follows.
            newest = own_messages.order_from_message(message)
            order = newest if newest.phase.value == "navigate" else order
        elif topic == "fuel_monitor/budget":
            fuel_fraction = message.fuel_fraction
        elif topic == "navigator/waypoint" and order:
            awaited.append(_Decided(time_s, own_messages.waypoint_from_message(message, 0.0), order, fuel_fraction, {}))
        elif view := _VIEW.fullmatch(topic):
            stamp_s = sensor_messages.seconds(message.header.stamp)
            for decided in (each for each in awaited if each.waypoint.captured_s == stamp_s):
                decided.frames[view[1]] = message
                if len(decided.frames) == views:
                    yield decided
