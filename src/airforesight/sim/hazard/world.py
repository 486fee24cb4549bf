"""A town on a slope, with ponds, additional people and overhangs."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import ConvexHull

from airforesight.geometry.frames import Array, rotation
from airforesight.sim.hazard.layout import Pond
from airforesight.sim.scene import Instance, Scene
from airforesight.sim.town import WATER_LEVEL_M, Thing, Town
from airforesight.sim.world import BaseWorld

TOWER_HEIGHT_M = 30.0


class HazardWorld(BaseWorld):
    """The level town is sheared along z, so walls stay vertical, and water slopes with the ground.

    Overhangs do not fit in the height map, and people can fall between its samples. Both collide as convex hulls.
    """

    scene: Scene

    def __init__(
        self,
        level_world: BaseWorld,
        town: Town,
        *,
        gradient: Array,
        pivot_m: Array,
        ponds: Sequence[Pond],
        people: Sequence[Thing],
        cover: Sequence[Instance],
    ) -> None:
        """`level_world` is `town` as built. The ground rises by `gradient` per meter east and north of `pivot_m`."""
        self.town, self.ponds, self.things = town, tuple(ponds), (*people, *town.things)
        self._level_world, self._cover = level_world, cover
        self._gradient: list[float] = gradient.tolist()
        self._pivot_m: list[float] = pivot_m[:2].tolist()
        self._added_person_count = len(people)
        self._build_scene()
        # `Town.instances` lists the things, then the parts of each building.
        is_tower = [building.height_m > TOWER_HEIGHT_M for building in town.buildings for _ in building.instances()]
        self.is_tower = np.zeros(len(self.scene.surfaces), bool)
        """Index it with a view's `instances`."""
        self.is_tower[len(self.things) :][: len(is_tower)] = is_tower

    def compute_ground_height_m(self, x_m: float, y_m: float) -> float:
        """Returns the height of the sloping ground plane."""
        return self._gradient[0] * (x_m - self._pivot_m[0]) + self._gradient[1] * (y_m - self._pivot_m[1])

    def height_m(self, x_m: float, y_m: float, radius_m: float = 0.0) -> float:
        corner_rise_m = radius_m * (abs(self._gradient[0]) + abs(self._gradient[1]))
        return self._level_world.height_m(x_m, y_m, radius_m) + self.compute_ground_height_m(x_m, y_m) + corner_rise_m

    def is_bare_ground(self, x_m: float, y_m: float, radius_m: float) -> bool:
        return self._level_world.is_bare_ground(x_m, y_m, radius_m) and not self.is_water(x_m, y_m, radius_m)

    def is_water(self, x_m: float, y_m: float, radius_m: float = 0.0) -> bool:
        """Whether the position is over the river, or within `radius_m` of a pond."""
        is_river = self._level_world.height_m(x_m, y_m) < WATER_LEVEL_M / 2
        return is_river or any(pond.contains(x_m, y_m, radius_m) for pond in self.ponds)

    def intersects_solid(self, position_m: Array, radius_m: float) -> bool:
        x_m, y_m, z_m = position_m.tolist()
        z_m -= self.compute_ground_height_m(x_m, y_m)
        if z_m > self._hull_top_m + radius_m:
            return False
        level_m = np.array([x_m, y_m, z_m])
        is_near = (self._hull_bounds_m[:, 0] - radius_m < level_m) & (level_m < self._hull_bounds_m[:, 1] + radius_m)
        planes = (self._hulls[index].equations for index in np.flatnonzero(is_near.all(axis=1)))
        return any((equations[:, :3] @ level_m + equations[:, 3]).max() < radius_m for equations in planes)

    def compute_person_distance_m(self, x_m: float, y_m: float) -> float:
        """Returns the level distance to the center of the nearest person, the town's own included."""
        people = (scene_object for scene_object in self.things if scene_object.description.kind == "person")
        return min((math.dist(person.position_m[:2], (x_m, y_m)) for person in people), default=math.inf)

    def move_first_person(self, x_m: float, y_m: float) -> None:
        """Moves the first of the constructor's `people`, for the cameras and for collisions."""
        position_m = x_m, y_m, self._level_world.height_m(x_m, y_m)
        self.things = (replace(self.things[0], position_m=position_m), *self.things[1:])
        self._build_scene()

    def _build_scene(self) -> None:
        people = [person.instance() for person in self.things[: self._added_person_count]]
        instances = [*people, *self.town.instances(), *(pond.build_instance() for pond in self.ponds), *self._cover]
        self.scene = Scene(instances, self._level_world.scene.light)
        self.scene.apply_shear(np.array(self._gradient), np.array(self._pivot_m))
        self._hulls = [hull for instance in (*people, *self._cover) for hull in _compute_hulls(instance)]
        self._hull_bounds_m = np.array([(hull.min_bound, hull.max_bound) for hull in self._hulls]).reshape(-1, 2, 3)
        self._hull_top_m = float(self._hull_bounds_m[:, 1, 2].max(initial=-math.inf))


def _compute_hulls(instance: Instance) -> list[ConvexHull]:
    """Returns the convex hull in the level town. A tree has one for its crown and one for its trunk."""
    triangles = instance.mesh.levels[0]
    corners_m = (triangles.corners * instance.scale) @ rotation(instance.yaw_rad).T + instance.origin_m
    parts = (corners_m[triangles.painted], corners_m[~triangles.painted]) if instance.surface == "tree" else [corners_m]
    return [ConvexHull(part_m.reshape(-1, 3)) for part_m in parts]
