"""A world of textured terrain, for the simulator to fly in."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Array, Pose
from airforesight.sim.raster import Light
from airforesight.sim.scene import SURFACES, Renderer, View
from airforesight.sim.terrain.height_field import HeightField
from airforesight.sim.terrain.texture import Texture
from airforesight.sim.town import Thing
from airforesight.sim.world import BaseWorld

_MAX_GROUND_SLOPE = 1.0
_DAYLIGHT = Light(
    toward_sun=np.array([0.0, 0.0, 1.0]),
    sunlight=np.zeros(3),
    ambient=np.ones(3),
    horizon=np.array([196.0, 210.0, 220.0]),
    zenith=np.array([84.0, 136.0, 214.0]),
    haze_m=1e12,
    grain=0.0,
)


class TerrainScene(Renderer):
    """Shows the texture as it was photographed: a light sets only the color of the sky."""

    def __init__(self, texture: Texture, height_field: HeightField | None, surface_names: Sequence[str]) -> None:
        self.light = _DAYLIGHT
        self.texture, self._height_field, self._surface_names = texture, height_field, surface_names

    @cached_property
    def surfaces(self) -> Array:
        return np.array([SURFACES.index(name) for name in (*self._surface_names, "sky")], np.uint8)

    def render(self, camera: Pinhole, pose: Pose, light: Light | None = None) -> View:
        if self._height_field is None:
            inverse_depth, half_width_m = np.zeros((camera.height, camera.width), np.float32), 0.0
        else:
            inverse_depth, half_width_m = self._height_field.rasterize(camera, pose), self._height_field.half_width_m
        return self.texture.shade(inverse_depth, half_width_m, camera, pose, light or self.light)


class FlatWorld(BaseWorld):
    """A texture on the plane z = 0. Its instance indices are those of `things`, then one for the ground."""

    def __init__(self, texture: Texture, things: Sequence[Thing] = ()) -> None:
        self.things = tuple(things)
        self.scene = TerrainScene(texture, None, ["object"] * len(things) + ["ground"])

    def height_m(self, x_m: float, y_m: float, radius_m: float = 0.0) -> float:
        return 0.0

    def is_bare_ground(self, x_m: float, y_m: float, radius_m: float) -> bool:
        return True


class TerrainWorld(BaseWorld):
    """A texture on a height field. Instance 0 is the ground, and instance 1 is whatever stands on it."""

    def __init__(self, texture: Texture, height_field: HeightField, is_obstacle: Array) -> None:
        """`is_obstacle` marks the vertices of `height_field` that are not ground: trees, roofs and cars."""
        self.things = ()
        self.scene = TerrainScene(texture, height_field, ("ground", "building"))
        self._height_field, self._is_obstacle = height_field, is_obstacle

    def height_m(self, x_m: float, y_m: float, radius_m: float = 0.0) -> float:
        field = self._height_field
        height_m = field.interpolate_height_m(x_m, y_m)
        if not radius_m:
            return height_m
        return float(field.heights_m[field.select_square(x_m, y_m, radius_m)].max(initial=height_m))

    def is_bare_ground(self, x_m: float, y_m: float, radius_m: float) -> bool:
        field = self._height_field
        rise_m = self.height_m(x_m, y_m, radius_m) - self.height_m(x_m, y_m)
        is_steep = rise_m > _MAX_GROUND_SLOPE * (radius_m + field.spacing_m)
        return not (is_steep or self._is_obstacle[field.select_square(x_m, y_m, radius_m)].any())
