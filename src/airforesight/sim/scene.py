"""A scene: placed copies of meshes, under one light."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from airforesight.geometry.cameras import MOUNTS, Pinhole
from airforesight.geometry.frames import Array, Pose
from airforesight.sim import raster
from airforesight.sim.meshes import Colour, Mesh, Triangles

SURFACES = ("sky", "ground", "road", "water", "building", "tree", "object")
_FINISHES = {"building": raster.WINDOWED, "object": raster.PLAIN}


@dataclass(frozen=True)
class Instance:
    mesh: Mesh
    surface: str
    tint: Colour
    origin_m: tuple[float, float, float]
    scale: tuple[float, float, float] = (1.0, 1.0, 1.0)
    yaw_rad: float = 0.0


@dataclass(frozen=True, eq=False)
class View:
    rgb: Array
    depth_m: Array
    """Planar, and infinite where there is sky."""
    instances: Array
    """Indices into the scene's instances, and -1 where there is sky."""


class Renderer(ABC):
    """Draws camera views of a world."""

    light: raster.Light

    @cached_property
    @abstractmethod
    def surfaces(self) -> Array:
        """Index it with a view's `instances` to get indices into SURFACES."""

    @abstractmethod
    def render(self, camera: Pinhole, pose: Pose, light: raster.Light | None = None) -> View:
        """Returns the view from `pose`, under `light` if it is given."""

    def render_rig(self, camera: Pinhole, body: Pose, light: raster.Light | None = None) -> View:
        """The five views, stacked."""
        views = [self.render(camera, body @ mount, light) for mount in MOUNTS.values()]
        return View(
            np.stack([view.rgb for view in views]),
            np.stack([view.depth_m for view in views]),
            np.stack([view.instances for view in views]),
        )


class Scene(Renderer):
    def __init__(self, instances: Sequence[Instance], light: raster.Light) -> None:
        self.instances = instances
        self.light = light
        self.geometry = _flatten(instances)

    @cached_property
    def surfaces(self) -> Array:
        return np.array([*(SURFACES.index(each.surface) for each in self.instances), SURFACES.index("sky")], np.uint8)

    def apply_shear(self, gradient: Array, pivot_m: Array) -> None:
        """Raises each rendered point by `gradient` times its (x, y) offset from `pivot_m`. `instances` stay level."""
        shear, geometry = np.eye(3), self.geometry
        shear[2, :2] = gradient
        offset_m = np.array([0, 0, gradient @ pivot_m])
        self.geometry = geometry._replace(
            transform=shear @ geometry.transform,
            origin_m=geometry.origin_m @ shear.T - offset_m,
            centre_m=geometry.centre_m @ shear.T - offset_m,
            radius_m=geometry.radius_m * np.linalg.norm(shear, 2),
        )

    def render(self, camera: Pinhole, pose: Pose, light: raster.Light | None = None) -> View:
        lens = (float(camera.fx), float(camera.fy), float(camera.cx), float(camera.cy))
        eye = (np.ascontiguousarray(pose.position_m, float), np.ascontiguousarray(pose.rotation, float), lens)
        nearness, seen = raster.rasterise(self.geometry, *eye, camera.height, camera.width)
        return View(*raster.shade(self.geometry, light or self.light, *eye, nearness, seen))


def random_light(rng: np.random.Generator) -> raster.Light:
    """From a low warm sun to an overcast noon, in clear air or haze."""
    azimuth, elevation = rng.uniform(0, 2 * np.pi), np.radians(rng.uniform(20, 80))
    overcast, exposure = rng.uniform() ** 2, rng.uniform(0.8, 1.15)
    warmth = 1 + rng.uniform(-0.04, 0.1) * np.array([1.0, 0.0, -1.0])
    grey = np.array([200.0, 203.0, 208.0])
    return raster.Light(
        toward_sun=np.array([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]) * np.cos(elevation),
        sunlight=exposure * (0.6 - 0.4 * overcast) * warmth,
        ambient=exposure * (0.55 + 0.25 * overcast) * np.array([0.97, 1.0, 1.04]),
        horizon=exposure * ((1 - overcast) * np.array([196.0, 210.0, 220.0]) + overcast * grey),
        zenith=exposure * ((1 - overcast) * np.array([84.0, 136.0, 214.0]) + overcast * grey * 0.85),
        haze_m=float(np.exp(rng.uniform(np.log(350), np.log(3000)))),
        grain=rng.uniform(0, 0.1),
    )


def _flatten(instances: Sequence[Instance]) -> raster.Geometry:
    meshes = {mesh: index for index, mesh in enumerate(dict.fromkeys(each.mesh for each in instances))}
    levels = [level for mesh in meshes for level in mesh.levels]
    counts = np.array([len(level.corners) for level in levels])
    ends = np.cumsum(counts)
    triangles = Triangles.join(levels)

    mesh = np.array([meshes[each.mesh] for each in instances])
    origin_m = np.array([each.origin_m for each in instances], float)
    scale = np.array([each.scale for each in instances], float)
    yaw_rad = np.array([each.yaw_rad for each in instances], float)
    cos, sin, zero = np.cos(yaw_rad), np.sin(yaw_rad), np.zeros(len(instances))
    transform = (
        np.column_stack([cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1]).reshape(-1, 3, 3) * scale[:, None]
    )
    low_m, high_m = np.array([each.bounds_m for each in meshes])[mesh].transpose(1, 0, 2)
    return raster.Geometry(
        corners=triangles.corners,
        colours=triangles.colours,
        painted=triangles.painted,
        detail_ranges=np.column_stack([ends - counts, ends]).reshape(-1, 3, 2),
        mesh=mesh,
        transform=transform,
        origin_m=origin_m,
        centre_m=origin_m + np.einsum("nij,nj->ni", transform, (low_m + high_m) / 2),
        radius_m=np.linalg.norm(scale * (high_m - low_m) / 2, axis=1),
        tint=np.array([each.tint for each in instances], float),
        finish=np.array([_FINISHES.get(each.surface, raster.MOTTLED) for each in instances]),
    )
