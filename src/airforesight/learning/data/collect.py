"""Records episodes of the `target` suite. The vehicle has no dynamics here: it moves a metre at a time."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from airforesight.errors import InputError
from airforesight.geometry.course import Course
from airforesight.geometry.frames import Array, Pose, rotation
from airforesight.geometry.routes import resampled
from airforesight.language.instruction import read_bearing
from airforesight.learning.data import layout
from airforesight.learning.data.recording import camera_of
from airforesight.learning.data.writer import EpisodeWriter, writing
from airforesight.learning.expert import Expert, map_classes_of
from airforesight.sim.suites import Episode, target_episode

Pilot = Callable[[str, Course, Sequence[Array], Pose], Array]
"""From the instruction, its course, the frames and the pose, to a waypoint in the world."""

TEACHER_SHARE = 0.4
"""How often the teacher flies a step of a DAgger episode, as in TravelUAV."""

_STATES_A_FRAME = round(layout.FRAME_SPACING_M / layout.STATE_SPACING_M)
_MOST_FRAMES, _CORRECTION_POINTS = 200, 100
_TAKE_OFF_M, _VISIBLE_PX, _CLEARANCE_M, _ARRIVED_M = 10.0, 12, 1.0, 0.3
_TILT_SPREAD_RAD = math.radians(4)


def collect(dataset: Path, seed: int, pilot: Pilot | None = None) -> str:
    """Adds the seed's episode, unless it is there already. Returns why it could not, if so.

    With a pilot, that flies most of the way, and the teacher only says what it would have done.
    """
    folder = dataset / "target" / str(seed)
    try:
        if not folder.exists():
            with writing(folder) as writer:
                _Flight(target_episode(seed), writer, pilot).record()
    except InputError as error:
        return str(error)
    return ""


class _Flight:
    def __init__(self, episode: Episode, writer: EpisodeWriter, pilot: Pilot | None) -> None:
        self._episode, self._writer, self._pilot, world = episode, writer, pilot, episode.world
        self._rng = np.random.default_rng(episode.seed)
        self._expert = Expert(world, layout.STATE_SPACING_M, _CORRECTION_POINTS)
        self._course = read_bearing(episode.instruction).course_from(episode.start)
        self._target = next(i for i, thing in enumerate(world.things) if thing.description == episode.description)
        self._classes = map_classes_of(world, [self._target])
        self._target_is_known = False
        self._pose = Pose(episode.start.position_m + np.array([0, 0, 0.2]), episode.start.rotation)

    def record(self) -> None:
        episode, writer, corrections = self._episode, self._writer, {}
        writer.add_state(self._pose)
        for _ in range(_MOST_FRAMES):
            views = episode.world.scene.render_rig(camera_of(layout.IMAGE_PX), self._pose)
            writer.add_frame(list(views.rgb), list(views.depth_m), list(self._classes[views.instances]))
            climbing = writer.index * layout.STATE_SPACING_M < _TAKE_OFF_M
            path_m = self._climb() if climbing else self._teach(views.instances)
            if self._pilot and not climbing:
                corrections[writer.index] = layout.swap_frame(path_m).round(2).tolist()
            if math.dist(path_m[-1], self._pose.position_m) < _ARRIVED_M:
                break
            if self._pilot and not climbing and self._rng.random() > TEACHER_SHARE:
                path_m = self._ask(self._pilot, list(views.rgb), otherwise_m=path_m)
            if not climbing and self._collides(path_m):
                raise InputError("the teacher flew into something.")
            for position_m in path_m[:_STATES_A_FRAME]:
                self._move_to(position_m)
        else:
            if not self._pilot:
                raise InputError("the teacher did not reach the target.")
        notes = layout.Notes(
            instruction=episode.instruction, camera_offset_m=0, seed=episode.seed, corrections=corrections
        )
        writer.describe(str(episode.description), episode.target_m, notes)

    def _climb(self) -> Array:
        rises_m = np.outer(np.arange(1, _STATES_A_FRAME + 1), (0, 0, layout.STATE_SPACING_M))
        return np.asarray(self._pose.position_m + rises_m)

    def _teach(self, instances: Array) -> Array:
        """Like a pilot, it follows the bearing until it sees the target. If it draws level first, it is told."""
        ahead_m = (self._episode.target_m - self._pose.position_m) @ self._course.line.rotation[:, 0]
        self._target_is_known |= bool(ahead_m < 0 or (instances == self._target).sum() >= _VISIBLE_PX)
        target_m = self._episode.target_m if self._target_is_known else None
        return self._expert.path(self._pose.position_m, self._course, target_m)

    def _ask(self, pilot: Pilot, frames: Sequence[Array], otherwise_m: Array) -> Array:
        """The teacher takes over from a pilot that would crash."""
        waypoint_m = pilot(self._episode.instruction, self._course, frames, self._pose)
        path_m = resampled(np.array([self._pose.position_m, waypoint_m]), layout.STATE_SPACING_M, _STATES_A_FRAME)
        return path_m if np.isfinite(path_m).all() and not self._collides(path_m, _CLEARANCE_M) else otherwise_m

    def _collides(self, path_m: Array, margin_m: float = 0.0) -> bool:
        height_m = self._episode.world.height_m
        return any(z < height_m(x, y, margin_m) + margin_m for x, y, z in path_m[:_STATES_A_FRAME].tolist())

    def _move_to(self, position_m: Array) -> None:
        east_m, north_m, _ = position_m - self._pose.position_m
        yaw_rad = math.atan2(north_m, east_m) if math.hypot(east_m, north_m) > _ARRIVED_M else self._pose.yaw_rad
        self._pose = Pose(position_m, rotation(yaw_rad, *self._rng.normal(0, _TILT_SPREAD_RAD, 2)))
        self._writer.add_state(self._pose)
