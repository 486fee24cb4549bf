"""Reads one episode. Its poses are held, and its images are read when they are asked for."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np
from pydantic import TypeAdapter

from airforesight.engine.design import Design
from airforesight.engine.images import read_image, resized
from airforesight.errors import InputError
from airforesight.geometry.cameras import VIEWS, Pinhole
from airforesight.geometry.course import Course
from airforesight.geometry.frames import Array, Pose
from airforesight.geometry.maps import MAP_CLASSES, UNKNOWN, Labelled
from airforesight.json_input import read_json
from airforesight.language.instruction import Bearing, read_bearing
from airforesight.learning.data import layout
from airforesight.learning.data.layout import ANNOTATIONS, DESCRIPTIONS, LOG, MARK, NOTES, TRUTH, LogEntry, Mark, Notes
from airforesight.learning.data.rollouts import find_source_mark

FEWEST_FRAMES = 5
MAX_STATES = 100_000
_SUCCESS_RADIUS_M = 20.0
"""OpenUAV's."""

_LOG_ENTRY, _MARK, _NOTES = TypeAdapter(LogEntry), TypeAdapter(Mark), TypeAdapter(Notes)
_STRINGS = TypeAdapter(list[str])
camera_of = lru_cache(maxsize=8)(Pinhole.square)


def indices_in(episode: Path, folder: str) -> set[int]:
    suffix = layout.numbered(episode, folder, 0).suffix
    return {int(path.stem) for path in (episode / folder).glob("[0-9]" * 6 + suffix)}


def _recover_mark(directory: Path, end_m: layout.Point) -> Mark:
    """Returns the source episode's mark, or else an unnamed target at `end_m`, the last position in NED."""
    if path := find_source_mark(directory):
        return read_json(path, _MARK)
    return Mark(object_name="", target=layout.Place(position=end_m))


@dataclass(frozen=True, eq=False)
class Recording:
    folder: Path
    poses: dict[int, Pose]
    """By log index, in order."""
    frames: list[int]
    """The log indices that have images."""
    mark: Mark
    descriptions: list[str]
    notes: Notes
    ends_at_target: bool
    """False for a failed rollout, whose last frames must not teach a stop."""

    @classmethod
    def open(cls, folder: Path) -> "Recording":
        """Raises InputError if it is damaged."""
        states, frames = indices_in(folder, LOG), indices_in(folder, layout.colour_folder("front"))
        if len(states) > MAX_STATES:
            raise InputError(f"{folder} has over {MAX_STATES:,} states: split it into several episodes.")
        if len(frames) < FEWEST_FRAMES:
            raise InputError(f"{folder} has {len(frames)} frames: an episode needs {FEWEST_FRAMES}.")
        for part in (LOG, *map(layout.colour_folder, VIEWS)):
            if missing := frames - indices_in(folder, part):
                raise InputError(f"{layout.numbered(folder, part, min(missing))} is missing: restore it from a copy.")
        descriptions = [each for each in read_json(folder / DESCRIPTIONS, _STRINGS) if each.strip()]
        if not descriptions:
            raise InputError(f"{folder / DESCRIPTIONS} is empty: describe the target in it.")
        entries = {index: read_json(layout.numbered(folder, LOG, index), _LOG_ENTRY) for index in sorted(states)}
        end_m = entries[max(states)].sensors.state.position
        # Our own episodes always have a mark, so one that lacks it is damaged.
        if (folder / MARK).exists() or (folder / NOTES).exists():
            mark, ends_at_target = read_json(folder / MARK, _MARK), True
        else:
            mark = _recover_mark(folder, end_m)
            ends_at_target = math.dist(end_m, mark.target.position) <= _SUCCESS_RADIUS_M
        return cls(
            folder,
            {index: entry.sensors.state.pose for index, entry in entries.items()},
            sorted(frames),
            mark,
            descriptions,
            read_json(folder / NOTES, _NOTES) if (folder / NOTES).exists() else Notes(),
            ends_at_target,
        )

    @property
    def target_m(self) -> Array:
        return layout.swap_frame(self.mark.target.position)

    @cached_property
    def instructions(self) -> list[str]:
        """OpenUAV stores none, so each is made as it makes them: the bearing of the path's end, then a description."""
        if self.notes.instruction:
            return [self.notes.instruction]
        axes = "With your front as the x-axis and your right as the y-axis"
        bearing = f"{axes}, the target is {self._bearing.clockwise_deg:.1f} degrees from you."
        return [f"{bearing} {each}" for each in self.descriptions]

    @property
    def course(self) -> Course:
        return self._bearing.course_from(next(iter(self.poses.values())))

    @cached_property
    def _bearing(self) -> Bearing:
        if self.notes.instruction:
            return read_bearing(self.notes.instruction)
        first, *_, last = self.poses.values()
        forward_m, left_m, _ = first.levelled().to_body(last.position_m)
        return Bearing(round(-math.degrees(math.atan2(left_m, forward_m))))

    def route_from(self, frame: int) -> Array:
        """What should be flown from a frame on, starting with its own position."""
        if frame in self.notes.corrections:
            return np.vstack([self.poses[frame].position_m, layout.swap_frame(self.notes.corrections[frame])])
        return np.array([pose.position_m for index, pose in self.poses.items() if index >= frame])

    def frame_after(self, frame: int, distance_m: float) -> int | None:
        """The frame nearest to that much further on. A corrected flight has none on the route that it teaches."""
        if frame in self.notes.corrections:
            return None
        flown_m = np.cumsum([0, *np.linalg.norm(np.diff(self.route_from(frame), axis=0), axis=1)])
        error_m = dict(zip((index for index in self.poses if index >= frame), abs(flown_m - distance_m), strict=True))
        return min((index for index in self.frames if index >= frame), key=error_m.__getitem__)

    def colours(self, frame: int) -> list[Array]:
        paths = [layout.numbered(self.folder, layout.colour_folder(view), frame) for view in VIEWS]
        return [read_image(path, cv2.IMREAD_COLOR)[..., ::-1].copy() for path in paths]

    def depths(self, frame: int) -> list[Array]:
        """Planar metres."""
        paths = [layout.numbered(self.folder, layout.depth_folder(view), frame) for view in VIEWS]
        levels = [read_image(path, cv2.IMREAD_GRAYSCALE) for path in paths]
        return [layout.decode_depth(resized(each, len(each)), camera_of(len(each))) for each in levels]

    def views(self, frame: int, labels: list[Array]) -> list[Labelled]:
        return [
            Labelled(
                cv2.resize(each, depth_m.shape, interpolation=cv2.INTER_NEAREST),
                depth_m,
                camera_of(len(depth_m)),
                self.poses[frame] @ self.notes.mount(view),
            )
            for view, each, depth_m in zip(VIEWS, labels, self.depths(frame), strict=True)
        ]

    def labels(self, frame: int, source: str) -> list[Array] | None:
        path = layout.numbered(self.folder, source, frame)
        if not path.exists():
            return None
        strip = read_image(path, cv2.IMREAD_GRAYSCALE)
        if strip.shape[1] % len(VIEWS) or strip.max() >= len(MAP_CLASSES):
            raise InputError(f"{path} does not hold five views' labels: delete it, and annotate again.")
        return np.hsplit(strip, len(VIEWS))

    def maps(self, frame: int, design: Design, source: str = "") -> tuple[Array | None, Array | None]:
        """The current and the future map, both around the vehicle at `frame`, where there are labels for them.

        Annotations come before the simulator's truth, unless `source` names one of the two.
        """
        source = source or (ANNOTATIONS if (self.folder / ANNOTATIONS).is_dir() else TRUTH)

        def drawn(seen_at: int | None) -> Array | None:
            if seen_at is None or (labels := self.labels(seen_at, source)) is None:
                return None
            return design.grid.draw(self.views(seen_at, labels), self.poses[frame], UNKNOWN)

        future = self.frame_after(frame, design.horizon_steps * design.step_m)
        return drawn(frame if design.current_map else None), drawn(future if design.future_map else None)
