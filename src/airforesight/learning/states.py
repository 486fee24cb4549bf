"""Training states for the policy: single viewpoints, each with several tasks that the expert labels.

They are drawn off the expert's path, since a policy that has seen only perfect flights cannot recover.
The image encoder is frozen by now, so a state holds what it saw, and not the frames.
"""

import math

import numpy as np
import torch
from torch.utils.data import default_collate

from airforesight.engine.design import Design
from airforesight.geometry.cameras import MOUNTS, Pinhole
from airforesight.geometry.course import Course
from airforesight.geometry.frames import Array, Pose, rotation
from airforesight.geometry.maps import Labelled
from airforesight.learning import viewpoints
from airforesight.learning.camera_faults import degraded
from airforesight.learning.devices import cpu_autocast
from airforesight.learning.expert import CRUISE_HEIGHT_M, Expert, map_classes_of, stop_radius_m
from airforesight.learning.pretrain_images import patch_instances
from airforesight.learning.routes import fuel_labels_of, labels_of
from airforesight.learning.wording import acceptance
from airforesight.model.trunk import Tensors
from airforesight.model.vision import ImageEncoder, Sight
from airforesight.sim.catalogue import DESCRIPTIONS, Description
from airforesight.sim.raster import NOTHING
from airforesight.sim.scene import random_light
from airforesight.sim.town import HALF_WIDTH_M

STATES_A_TOWN, TASKS_A_STATE = 40, 4

_RECOGNISED_BELIEF, _MIRAGE_SHARE = 0.3, 0.6
_MOST_EXTRA_HEIGHT_M = 40.0
_MAP_VIEW_PX = 72
_STOP_SOFTNESS_M = 0.7
_MOUNTING_ERROR_RAD = math.radians(1)
_PASSED_M, _PASSED_SHARE = 8.0, 0.15


def states_of_town(encoder: ImageEncoder, design: Design, seed: int) -> Tensors:
    """The fields of a Sight are (states, ...), and all else is (states, tasks, ...)."""
    teacher = _Teacher(encoder, design, seed)
    states: Tensors = default_collate([teacher.state() for _ in range(STATES_A_TOWN)])
    return states


class _Teacher:
    def __init__(self, encoder: ImageEncoder, design: Design, seed: int) -> None:
        self._encoder, self._design = encoder, design
        self._world, self._rng = viewpoints.training_world(seed)
        self._things = self._world.things
        self._positions_m = np.array([thing.position_m for thing in self._things])
        self._kinds = np.array([design.kinds.index(thing.description.kind) for thing in self._things])
        self._colours = np.array([design.colours.index(thing.description.colour) for thing in self._things])
        self._walls_m = np.argwhere(self._world.heights_m > CRUISE_HEIGHT_M) - HALF_WIDTH_M
        self._map_camera = Pinhole.square(_MAP_VIEW_PX, design.field_of_view_deg)
        self._expert = Expert(self._world, design.spacing_m, design.horizon_points)

    def state(self) -> Tensors:
        pose, focus = self._viewpoint()
        askew = Pose(np.zeros(3), rotation(*self._rng.normal(0, _MOUNTING_ERROR_RAD, 3)))
        views = self._world.scene.render_rig(self._design.camera, pose @ askew, random_light(self._rng))
        frames = np.stack([degraded(rgb, self._rng) for rgb in views.rgb])
        with torch.no_grad(), cpu_autocast():
            sight = self._encoder.see(torch.from_numpy(frames)[None])
        shown = patch_instances(views.instances, len(self._things)).reshape(len(views.rgb), -1)
        salient = np.take_along_axis(shown, sight.salient_index[0].numpy(), axis=1)
        recognised, mirage = self._judge(sight, salient)
        current = self._instance_map(pose, pose)
        tasks = [
            self._task(pose, each, recognised, salient, current) for each in self._wishes(focus, recognised, mirage)
        ]
        packed = Sight(*(each[0].half() if each.is_floating_point() else each[0].short() for each in sight))
        return packed._asdict() | dict(default_collate(tasks))

    def _judge(self, sight: Sight, salient: Array) -> tuple[Array, Description]:
        """Which things the encoder recognises, and the absent thing that it is nearest to believing in.

        If the teacher made for every speck that it knows to be the target, the policy would learn to chase specks.
        """
        beliefs = (sight.kind_probability[..., None] * sight.colour_probability[..., None, :])[0].numpy()
        on_thing = (salient >= 0) & (salient < len(self._things))
        things = salient[on_thing]
        true_beliefs = beliefs[on_thing][np.arange(len(things)), self._kinds[things], self._colours[things]]
        recognised = np.isin(np.arange(len(self._things)), things[true_beliefs > _RECOGNISED_BELIEF])
        strongest = beliefs.max(axis=(0, 1))
        strongest[self._kinds[things], self._colours[things]] = 0
        kind, colour = np.unravel_index(strongest.argmax(), strongest.shape)
        return recognised, Description(self._design.kinds[kind], self._design.colours[colour])

    def _viewpoint(self) -> tuple[Pose, Description]:
        """Mostly in sight of one thing, whose description comes too. Otherwise facing a wall, or anywhere."""
        rng = self._rng
        while True:
            thing, draw = self._things[rng.integers(len(self._things))], rng.random()
            if draw < 0.75:
                pose = viewpoints.in_sight_of(thing, self._world, rng)
            elif draw < 0.92 and len(self._walls_m):
                yaw_rad = rng.uniform(0, math.tau)
                place_m = rng.choice(self._walls_m) - rng.uniform(8, 50) * rotation(yaw_rad)[:2, 0]
                pose = viewpoints.hovering(self._world, place_m, yaw_rad, rng)
            else:
                pose = viewpoints.anywhere(self._world, rng)
            if pose:
                pose.position_m[2] += rng.uniform(0, _MOST_EXTRA_HEIGHT_M) * (rng.random() < 0.08)
                return pose, thing.description

    def _wishes(self, focus: Description, recognised: Array, mirage: Description) -> list[Array]:
        """The thing in focus, a look-alike, often the mirage, and then something else in sight or a looser wish."""
        rng = self._rng
        alike = [each for each in DESCRIPTIONS if each.resembles(focus)]
        in_sight = [self._things[index].description for index in np.flatnonzero(recognised)]
        groups = [[focus], alike, [mirage] if rng.random() < _MIRAGE_SHARE else DESCRIPTIONS, in_sight or alike]
        chosen = [group[rng.integers(len(group))] for group in groups]
        wishes = [acceptance(self._design, [each.kind], [each.colour]) for each in chosen]
        draw = rng.random()
        if draw < 0.15:
            wishes[-1] = acceptance(self._design, [focus.kind], self._design.colours)
        elif draw < 0.2:
            wishes[-1] = acceptance(self._design, [], [])
        return wishes

    def _task(self, pose: Pose, wanted: Array, recognised: Array, salient: Array, current: Array) -> dict[str, Array]:
        kinds, colours = np.split(wanted > 0, [len(self._design.kinds)])
        matches = np.flatnonzero(recognised & kinds[self._kinds] & colours[self._colours])
        distances_m = np.linalg.norm(self._positions_m[matches] - pose.position_m, axis=1)
        target_m = self._positions_m[matches[distances_m.argmin()]] if len(matches) else None
        course = self._course(pose)
        # In flight, what lies behind has been looked at already. With few true targets there, the policy learns to
        # turn back only when it is sure, and does not shuttle to and from a look-alike that fools it from afar.
        while target_m is not None and self._is_passed(target_m, pose, course) and self._rng.random() > _PASSED_SHARE:
            course = self._course(pose)
        fuel = 1.0 if self._design.fuel == "off" else self._rng.random()
        path_m = self._expert.path(pose.position_m, course, target_m, fuel)
        east_m, north_m, _ = path_m[-1] - path_m[-2]
        future = self._instance_map(Pose(path_m[-1], rotation(math.atan2(north_m, east_m))), pose)
        classes = map_classes_of(self._world, matches.tolist())
        to_go_m = distances_m.min(initial=np.inf) - stop_radius_m(fuel)
        nearness = -to_go_m / _STOP_SOFTNESS_M
        progress, tilt = course.observe(pose)
        return (
            labels_of(self._design, pose, path_m)
            | fuel_labels_of(self._design, fuel, to_go_m)
            | {
                "wanted": wanted,
                "progress": progress,
                "tilt": tilt,
                "stop": np.array((1 + math.tanh(nearness / 2)) / 2, np.float32),
                "target_patches": np.isin(salient, matches),
                "current_map": classes[current],
                "future_map": classes[future],
            }
        )

    @staticmethod
    def _is_passed(target_m: Array, pose: Pose, course: Course) -> bool:
        return bool((pose.position_m - target_m) @ course.line.rotation[:, 0] > _PASSED_M)

    def _course(self, pose: Pose) -> Course:
        """Usually the vehicle is near its line and heads along it, but not always."""
        rng = self._rng
        axes = rotation(pose.yaw_rad + rng.normal(0, 0.3 if rng.random() < 0.6 else 2.0))
        origin_m = pose.position_m + rng.normal(0, 6 if rng.random() < 0.6 else 35) * axes[:, 1]
        return Course(Pose(np.array([origin_m[0], origin_m[1], 0.0]), axes))

    def _instance_map(self, seen_from: Pose, centred_on: Pose) -> Array:
        views = self._world.scene.render_rig(self._map_camera, seen_from)
        labelled = (
            Labelled(instances, depth_m, self._map_camera, seen_from @ mount)
            for instances, depth_m, mount in zip(views.instances, views.depth_m, MOUNTS.values(), strict=True)
        )
        return self._design.grid.draw(labelled, centred_on, NOTHING)
