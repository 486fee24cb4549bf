"""The interface of a simulated world, and its implementation for a town."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Array, Pose, rotation
from airforesight.sim.catalogue import KINDS, UNTRAINED_KINDS
from airforesight.sim.raster import Light
from airforesight.sim.scene import SURFACES, Renderer, Scene, View
from airforesight.sim.town import HALF_WIDTH_M, Thing, Town

LABELS = (*SURFACES[:-1], *KINDS, *UNTRAINED_KINDS)
"""What a pixel can show. Each kind takes the place of the surface `object`."""

# From this high, a pinhole camera is as good as orthographic.
_SURVEY_HEIGHT_M = 200_000.0
_KERB_M = 0.2


class BaseWorld(ABC):
    """What can be seen and what can be hit. The index of an object in `things` is also its instance index."""

    things: tuple[Thing, ...]
    scene: Renderer

    @cached_property
    def labels(self) -> Array:
        """Index it with a view's `instances` to get indices into LABELS."""
        labels = self.scene.surfaces.copy()
        for index, scene_object in enumerate(self.things):
            object_class = scene_object.description.kind
            labels[index] = LABELS.index(object_class if object_class in LABELS else "ground")
        return labels

    def survey(self, centre_m: Array, width_m: float, size_px: int) -> View:
        """A square from straight above, north up, without haze."""
        camera = Pinhole.square(size_px, math.degrees(2 * math.atan(width_m / 2 / _SURVEY_HEIGHT_M)))
        pose = Pose(np.array([centre_m[0], centre_m[1], _SURVEY_HEIGHT_M]), rotation(math.pi / 2, math.pi / 2))
        return self.scene.render(camera, pose, self.scene.light._replace(haze_m=1e12))

    @cached_property
    def heights_m(self) -> Array:
        """The top of whatever stands on each square metre, indexed by x, then y, from the south-west corner."""
        depth_m = self.survey(np.zeros(2), 2 * HALF_WIDTH_M, 2 * HALF_WIDTH_M).depth_m
        return np.ascontiguousarray((_SURVEY_HEIGHT_M - depth_m)[::-1].T)

    @abstractmethod
    def height_m(self, x_m: float, y_m: float, radius_m: float = 0.0) -> float:
        """Returns the height of the highest point within `radius_m` of the position on both axes."""

    @abstractmethod
    def is_bare_ground(self, x_m: float, y_m: float, radius_m: float) -> bool:
        """Whether a gentle touchdown in that square is harmless."""

    def intersects_solid(self, position_m: Array, radius_m: float) -> bool:
        """Whether a sphere touches a solid that `height_m` does not include, such as an overhang."""
        return False


class World(BaseWorld):
    """A finished town."""

    scene: Scene

    def __init__(self, town: Town, light: Light) -> None:
        self.things = tuple(town.things)
        self.scene = Scene(town.instances(), light)

    def is_bare_ground(self, x_m: float, y_m: float, radius_m: float) -> bool:
        return abs(self.height_m(x_m, y_m, radius_m)) <= _KERB_M

    def height_m(self, x_m: float, y_m: float, radius_m: float = 0.0) -> float:
        """The highest point in the square around a place. Outside the town it is 0."""
        west, south = (max(math.floor(each - radius_m + HALF_WIDTH_M), 0) for each in (x_m, y_m))
        east, north = (max(math.floor(each + radius_m + HALF_WIDTH_M) + 1, 0) for each in (x_m, y_m))
        cells = self.heights_m[west:east, south:north]
        return float(cells.max()) if cells.size else 0.0
