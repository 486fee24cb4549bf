"""Draws the `grounded` preset's training states: single viewpoints, each with several situations that a teacher labels.

The teacher reads the town's true heights, but knows of objects only through the tracks that the policy gets.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from airforesight.datatypes.tracks import Track, TrackStatus
from airforesight.engine.design import Design
from airforesight.engine.grounded_inputs import (
    DEPTH_PX,
    TRACK_COUNT,
    build_grounded_inputs,
    compute_goal_m,
    select_tracks,
)
from airforesight.geometry.cameras import MOUNTS, Pinhole
from airforesight.geometry.course import Course
from airforesight.geometry.frames import Array, Pose, rotation
from airforesight.geometry.maps import TARGET, UNKNOWN, Labelled
from airforesight.learning import viewpoints
from airforesight.learning.expert import CRUISE_HEIGHT_M, Expert, map_classes_of
from airforesight.learning.routes import labels_of
from airforesight.perception.pipeline import APPROACH_PRIORITY
from airforesight.sim.scene import View
from airforesight.sim.town import HALF_WIDTH_M
from airforesight.training.synthetic_perception import CYCLE_S, SyntheticPerception

INSPECTION_HEIGHT_M = 8.0
"""Above a track. Its verification needs a view from this close."""
STOP_RADIUS_M = 5.0
"""Measured level, from a confirmed track."""

_STOP_SOFTNESS_M = 0.5
_RENDER_PX = 2 * DEPTH_PX
_TILT_DEVIATION_RAD = math.radians(7)
_MAX_OBJECT_BASE_M = 4.0
_CRUISE_SPEED_M_S, _MAX_CYCLE_COUNT = 6.0, 8
_RIGS = {tuple(MOUNTS): 0.55, ("front", "down"): 0.3, ("front", "left", "right"): 0.05, ("front",): 0.05, (): 0.05}
"""The views that have depth, and how often."""


class GroundedTeacher:
    def __init__(self, design: Design, seed: int) -> None:
        self._design = design
        self._world, self._rng = viewpoints.training_world(seed)
        self._expert = Expert(self._world, design.spacing_m, design.horizon_points, INSPECTION_HEIGHT_M)
        self._walls_m = np.argwhere(self._world.heights_m > CRUISE_HEIGHT_M) - HALF_WIDTH_M
        self._camera = Pinhole.square(_RENDER_PX, design.field_of_view_deg)
        self._map_classes = map_classes_of(self._world, [])

    def draw_situations(self, count: int) -> Iterator[dict[str, Array]]:
        """Yields the inputs and labels of `count` situations at one random viewpoint."""
        pose, faces_wall = self._draw_pose()
        views = self._world.scene.render_rig(self._camera, pose)
        current_map = self._draw_map(views, pose, pose)
        for _ in range(count):
            course, tracks = self._draw_course(pose, faces_wall), self._draw_tracks(pose)
            inputs = build_grounded_inputs(self._design, course, self._degrade_depth(views.depth_m), tracks, pose)
            yield inputs | self._compute_labels(pose, course, select_tracks(tracks, pose.position_m), current_map)

    def _draw_from_ranges(self, probabilities: dict[tuple[float, float], float]) -> float:
        low, high = list(probabilities)[self._rng.choice(len(probabilities), p=list(probabilities.values()))]
        return self._rng.uniform(low, high)

    def _draw_pose(self) -> tuple[Pose, bool]:
        """Returns a collision-free pose, and whether it was drawn facing a wall."""
        rng = self._rng
        while True:
            yaw_rad, faces_wall = rng.uniform(0, math.tau), len(self._walls_m) > 0 and rng.random() < 0.3
            position_m = rng.uniform(-HALF_WIDTH_M, HALF_WIDTH_M, 2)
            if faces_wall:
                position_m = rng.choice(self._walls_m) - rng.uniform(6, 50) * rotation(yaw_rad)[:2, 0]
            height_m = self._draw_from_ranges({(18, 22): 0.4, (6, 20): 0.5, (4, 45): 0.1})
            if self._world.height_m(position_m[0], position_m[1], radius_m=2.0) < height_m - 2:
                tilt_rad = rng.normal(0, _TILT_DEVIATION_RAD, 2)
                return Pose(np.append(position_m, height_m), rotation(yaw_rad, *tilt_rad)), faces_wall

    def _draw_course(self, pose: Pose, faces_wall: bool) -> Course:
        """Usually the vehicle is near its line and heads along it, but not after a detour or at a turn."""
        rng = self._rng
        axes = rotation(pose.yaw_rad + rng.normal(0, 0.3 if rng.random() < (0.75 if faces_wall else 0.5) else 2.0))
        origin_m = pose.position_m + rng.normal(0, 5 if rng.random() < 0.6 else 35) * axes[:, 1]
        return Course(Pose(origin_m * (1, 1, 0), axes))

    def _draw_tracks(self, pose: Pose) -> Sequence[Track]:
        """Runs synthetic perception along a straight approach that ends one cycle's delay before `pose`."""
        rng = self._rng
        match_count = rng.choice(3, p=(0.45, 0.45, 0.1))
        matches_m = [position_m for _ in range(match_count) if (position_m := self._draw_match(pose)) is not None]
        farthest_m = max((math.dist(position_m, pose.position_m) for position_m in matches_m), default=0.0)
        size_m = max(math.exp(rng.uniform(math.log(1.5), math.log(11))), farthest_m / 14)
        perception = SyntheticPerception(self._world, np.reshape(matches_m, (-1, 3)), size_m, rng)
        step_m = CYCLE_S * rng.uniform(0.3, 1) * _CRUISE_SPEED_M_S * rotation(pose.yaw_rad, rng.uniform(0, 0.6))[:, 0]
        for age in np.arange(rng.integers(_MAX_CYCLE_COUNT), -1, -1) + rng.uniform(0.3, 1.3):
            perception.run_cycle(pose.position_m - age * step_m, -age * CYCLE_S)
        return perception.get_tracks()

    def _draw_match(self, pose: Pose) -> Array | None:
        rng = self._rng
        distance_m = self._draw_from_ranges({(0, 10): 0.5, (10, 45): 0.35, (45, 130): 0.15})
        azimuth_rad = pose.yaw_rad + rng.normal(0, 0.3 if rng.random() < 0.4 else 2.0)
        x_m, y_m = pose.position_m[:2] + distance_m * rotation(azimuth_rad)[:2, 0]
        height_m = self._world.height_m(x_m, y_m)
        # Real ground is not level, so a distant object may lie above or below the ground under the vehicle.
        relief_m = rng.normal(0, 0.04 * distance_m) + rng.uniform(0, 1.5)
        return np.array([x_m, y_m, height_m + relief_m]) if height_m < _MAX_OBJECT_BASE_M else None

    def _degrade_depth(self, rendered_m: Array) -> dict[str, Array]:
        """Returns the depth of a random rig, which may have fewer views, a short range, a narrow lens and holes."""
        rng, depth_m = self._rng, rendered_m[:, ::2, ::2].copy()
        depth_m *= 1 + rng.normal(0, rng.uniform(0, 0.03), depth_m.shape).astype(np.float32)
        if rng.random() < 0.15:
            depth_m[depth_m > rng.uniform(10, 60)] = np.nan
        if rng.random() < 0.15:
            row_count, column_count = rng.integers(1, DEPTH_PX // 4, 2)
            depth_m[:, :row_count] = depth_m[:, -row_count:] = np.nan
            depth_m[:, :, : column_count // 2] = depth_m[:, :, DEPTH_PX - column_count // 2 :] = np.nan
        if rng.random() < 0.15:
            depth_m[rng.random(depth_m.shape) < rng.uniform(0, 0.3)] = np.nan
        rig = list(_RIGS)[rng.choice(len(_RIGS), p=list(_RIGS.values()))]
        return {view: image_m for view, image_m in zip(MOUNTS, depth_m, strict=True) if view in rig}

    def _compute_labels(
        self, pose: Pose, course: Course, tracks: Sequence[Track], current_map: Array
    ) -> dict[str, Array]:
        """The teacher flies to the first track that is worth a close view, and otherwise follows the course."""
        index = next((index for index, track in enumerate(tracks) if track.priority >= APPROACH_PRIORITY), None)
        track = None if index is None else tracks[index]
        path_m = self._expert.path(pose.position_m, course, compute_goal_m(track, pose.position_m) if track else None)
        stop_probability = 0.0
        if track and track.status is TrackStatus.CONFIRMED:
            excess_m = math.dist(track.position_m[:2], pose.position_m[:2]) - STOP_RADIUS_M
            stop_probability = (1 - math.tanh(excess_m / _STOP_SOFTNESS_M / 2)) / 2
        east_m, north_m, _ = path_m[-1] - path_m[-2]
        future_pose = Pose(path_m[-1], rotation(math.atan2(north_m, east_m)))
        future_map = self._draw_map(self._world.scene.render_rig(self._camera, future_pose), future_pose, pose)
        is_target = np.zeros(current_map.shape, bool)
        if track:
            offsets_m = self._design.grid.centres_m() - pose.levelled().to_body(track.position_m)[:2]
            is_target = np.linalg.norm(offsets_m, axis=-1) <= max(track.size_m / 2, self._design.map_cell_m)
        return labels_of(self._design, pose, path_m) | {
            "stop": np.array(stop_probability, np.float32),
            "target_patches": (np.arange(TRACK_COUNT) == index)[None],
            "current_map": np.where(is_target, np.uint8(TARGET), current_map),
            "future_map": np.where(is_target, np.uint8(TARGET), future_map),
        }

    def _draw_map(self, views: View, camera_pose: Pose, map_pose: Pose) -> Array:
        labelled = (
            Labelled(self._map_classes[instances], depth_m, self._camera, camera_pose @ mount)
            for instances, depth_m, mount in zip(views.instances, views.depth_m, MOUNTS.values(), strict=True)
        )
        return self._design.grid.draw(labelled, map_pose, UNKNOWN)
