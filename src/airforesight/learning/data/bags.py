"""Turns a ROS 2 bag of one flight into an episode. It needs no ROS, and holds one set of frames at a time."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.interfaces import Connection

from airforesight.bag_files import open_bag
from airforesight.errors import InputError
from airforesight.flight import sensor_messages
from airforesight.flight.captures import Capture, Captures, CaptureSettings
from airforesight.flight.colour_captures import ColourCaptures
from airforesight.flight.depth_captures import DepthCaptures, DepthSettings
from airforesight.flight.signals import Phase
from airforesight.geometry.cameras import VIEWS, Pinhole
from airforesight.geometry.frames import Array, Odometry
from airforesight.learning.data import layout
from airforesight.learning.data.writer import EpisodeWriter, writing
from airforesight.recording import about

_ROS_ODOMETRY, _PX4_ODOMETRY = "nav_msgs/msg/Odometry", "px4_msgs/msg/VehicleOdometry"
_CAMERA = Pinhole.square(layout.IMAGE_PX)
_PX4_NED = 1
_AFTER_THE_STOP = (Phase.RETURN.value, Phase.FIND_LANDING.value, Phase.LAND.value)


class Conversion(NamedTuple):
    frame_count: int
    dropped_set_count: int
    warnings: tuple[str, ...]


def convert(
    bag: Path, folder: Path, instruction: str, target: str, odometry_topic: str | None, rig: CaptureSettings
) -> Conversion:
    """The target is taken to be where the flight ends."""
    if not bag.exists():
        raise InputError("there is no such bag: give the directory that `ros2 bag record` made.")
    with writing(folder) as writer, open_bag(bag) as opened_bag:
        episode = _Episode(writer, rig)
        for part, view, message, received_s in _read_messages(opened_bag.reader, episode, odometry_topic):
            episode.add(part, view, message, received_s)
        if episode.odometry is None or not writer.frames:
            raise InputError(episode.fault())
        writer.add_state(episode.odometry.pose)
        notes = layout.Notes(instruction=instruction, camera_offset_m=0)
        writer.describe(target, episode.odometry.pose.position_m, notes)
    warnings = opened_bag.warnings
    if warnings and not episode.has_reached_stop:
        warnings += (f"{folder / layout.MARK} has the last intact pose as the target: correct it if that is wrong.",)
    return Conversion(writer.frames, episode.unusable, warnings)


def _read_messages(
    reader: AnyReader, episode: "_Episode", odometry_topic: str | None
) -> Iterator[tuple[str, str, Any, float]]:
    roles = _roles(reader.connections, episode.views, odometry_topic)
    episode.has_depth = any(part == "depth" for part, _ in roles.values())
    connections = [connection for connection in reader.connections if connection.topic in roles]
    for connection, received_ns, raw in reader.messages(connections):
        part, view = roles[connection.topic]
        if part == "order":
            order: Any = reader.deserialize(raw, connection.msgtype)
            if order.phase in _AFTER_THE_STOP:
                episode.has_reached_stop = True
                return
        elif part in ("odometry", "camera_info") or episode.wants_frames:
            yield part, view, reader.deserialize(raw, connection.msgtype), received_ns / 1e9


def _roles(
    connections: list[Connection], views: Sequence[str], odometry_topic: str | None
) -> dict[str, tuple[str, str]]:
    """Each topic to read, with its part and its view. Any namespace will do."""
    topics = sorted({each.topic for each in connections if each.msgcount})

    def named(*endings: str) -> list[str]:
        found = next(filter(None, ([each for each in topics if each.endswith(ending)] for ending in endings)), [])
        if len(found) > 1:
            raise InputError(f"it has both {found[0]} and {found[1]}: keep one vehicle's topics in a bag.")
        return found

    roles: dict[str, tuple[str, str]] = {}
    # Our recorder keeps the views as the model saw them.
    if is_ours := named(about.TOPIC):
        roles |= dict.fromkeys(named("mission/state"), ("order", ""))
    for view in views:
        camera = f"camera/{view}" if named(f"camera/{view}/camera_info") or not is_ours else f"navigator/views/{view}"
        images, infos = named(f"{camera}/image_raw", f"{camera}/image_raw/compressed"), named(f"{camera}/camera_info")
        if not (images and infos):
            missing = "camera_info" if images else "image_raw"
            raise InputError(f"it has no {camera}/{missing}: record that topic too, or leave it out of --cameras.")
        roles |= {images[0]: ("image_raw", view), infos[0]: ("camera_info", view)}
    if all(depths := [named(f"camera/{view}/depth") for view in views]):
        roles |= {topic: ("depth", view) for view, (topic,) in zip(views, depths, strict=True)}

    poses = sorted({each.topic for each in connections if each.msgtype in (_ROS_ODOMETRY, _PX4_ODOMETRY)})
    chosen = [each for each in poses if each.endswith(odometry_topic or "offboard/odometry")]
    if len(chosen := chosen if chosen or odometry_topic else poses) != 1:
        remedy = f"give --odometry with one of {', '.join(poses)}" if poses else "record one"
        raise InputError(f"it is unclear which topic has the vehicle's pose: {remedy}.")
    return roles | {chosen[0]: ("odometry", "")}


class _Episode:
    """Pairs frames with poses as the flying nodes do, and thins both to OpenUAV's spacing."""

    def __init__(self, writer: EpisodeWriter, rig: CaptureSettings) -> None:
        self._writer, self._settings = writer, rig
        self.views, self._colours = rig.cameras, ColourCaptures(rig, _CAMERA)
        depths = DepthCaptures(DepthSettings(cameras=rig.cameras, least_depth_share=0), _CAMERA)
        self._captures: dict[str, Captures] = {"image_raw": self._colours, "depth": depths}
        self._taken: dict[str, Capture] = {}
        self._state_m = self._frame_m = np.full(3, np.inf)
        self._now_s = 0.0
        self.odometry: Odometry | None = None
        self.has_depth = self.has_reached_stop = False

    @property
    def wants_frames(self) -> bool:
        return bool(self.odometry and math.dist(self.odometry.pose.position_m, self._frame_m) >= layout.FRAME_SPACING_M)

    @property
    def unusable(self) -> int:
        return sum(each.unusable for each in self._captures.values())

    def add(self, part: str, view: str, message: Any, received_s: float) -> None:
        if part == "odometry":
            self._add_odometry(message, received_s)
        elif part == "camera_info":
            for captures in self._captures.values():
                captures.on_camera_info(view, sensor_messages.lens_from_message(message))
        else:
            self._now_s = sensor_messages.seconds(message.header.stamp)
            self._captures[part].on_image(view, sensor_messages.image_from_message(message), self._now_s, self._now_s)
            if capture := self._captures[part].take(self._now_s):
                self._taken[part] = capture
                self._write_frame()

    def fault(self) -> str:
        faults = (self._captures[part].fault(self._now_s) for part in self._parts)
        apart = "colour and depth are not stamped together: check the cameras' clocks."
        return next(filter(None, faults), apart) if self.odometry else "it has no valid pose: check the estimator."

    @property
    def _parts(self) -> tuple[str, ...]:
        return ("image_raw", "depth") if self.has_depth else ("image_raw",)

    def _add_odometry(self, message: Any, received_s: float) -> None:
        odometry = _odometry_of(message, received_s)
        if odometry is None or not np.isfinite([odometry.pose.position_m, *odometry.pose.rotation]).all():
            return
        self.odometry = odometry
        for captures in self._captures.values():
            captures.on_odometry(odometry)
        # The frames that are awaited may be older than this pose, and the log must stay in order.
        moved = math.dist(odometry.pose.position_m, self._state_m) >= layout.STATE_SPACING_M
        overdue = math.dist(odometry.pose.position_m, self._frame_m) > 2 * layout.FRAME_SPACING_M
        if moved and (overdue or not self.wants_frames):
            self._writer.add_state(odometry.pose)
            self._state_m = odometry.pose.position_m

    def _write_frame(self) -> None:
        times_s = [capture.time_s for capture in self._taken.values()]
        if len(times_s) == len(self._parts) and max(times_s) - min(times_s) <= self._settings.max_skew_s:
            colour, depth = self._taken.pop("image_raw"), self._taken.pop("depth", None)
            self._writer.add_state(colour.pose)
            self._writer.add_frame(self._colours.images_of(colour, VIEWS), _depths_of(depth) if depth else ())
            self._state_m = self._frame_m = colour.pose.position_m


def _depths_of(capture: Capture) -> list[Array]:
    unseen = np.full((_CAMERA.height, _CAMERA.width), np.nan, np.float32)
    return [capture.frames[view].pixels if view in capture.frames else unseen for view in VIEWS]


def _odometry_of(message: Any, received_s: float) -> Odometry | None:
    if message.__msgtype__ == _ROS_ODOMETRY:
        return sensor_messages.odometry_from_message(message)
    if message.pose_frame != _PX4_NED or not np.isfinite([*message.position, *message.q, *message.velocity]).all():
        return None
    # PX4's own stamps may count from its boot.
    state = layout.State(position=message.position.tolist(), orientation=np.roll(message.q, -1).tolist())
    return Odometry(received_s, state.pose, layout.swap_frame(message.velocity))
