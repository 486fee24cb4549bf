"""Writes an episode's town, with our quadrotor at its start, as a world for Gazebo."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from airforesight.engine.images import png_of
from airforesight.errors import InputError
from airforesight.geometry.frames import Array
from airforesight.sim.gazebo import scenery
from airforesight.sim.gazebo.glb import glb_of
from airforesight.sim.gazebo.quadrotor import quadrotor
from airforesight.sim.gazebo.sdf import element, named, system
from airforesight.sim.meshes import BOX
from airforesight.sim.raster import Light
from airforesight.sim.scene import Scene
from airforesight.sim.simulator import SimulatorSettings
from airforesight.sim.suites import PLACE_DEG, Episode

_SYSTEMS = ("physics", "user-commands", "scene-broadcaster", "imu", "air-pressure", "magnetometer", "navsat")
_STEP_S = 0.004
_GAMMA = 2.2
_ROUGH_SURFACE_RETURN = 2 / 3
"""The share of the light that Ogre has a fully rough surface give back."""


def write_world(episode: Episode, settings: SimulatorSettings, visibility_m: float, folder: Path) -> Path:
    """Its meshes and textures go beside it."""
    scene, light = episode.world.scene, episode.world.scene.light
    if not isinstance(scene, Scene):
        raise InputError(f"Gazebo cannot show a world of suite {episode.suite!r}: fly it in the built-in simulator.")
    for name, pixels in scenery.textures(scene).items():
        (folder / f"{name}.png").write_bytes(png_of(pixels))
    parts = [*_visuals(scene, folder), *_collisions(scene)]
    world = named(
        "world",
        "town",
        *map(system, _SYSTEMS),
        system("sensors", render_engine="ogre2"),
        element("physics", {"type": "dart"}, max_step_size=_STEP_S, real_time_factor=1),
        _sun(light),
        named("model", "town", named("link", "all", *parts), static=True),
        quadrotor(episode.start, settings, visibility_m),
        scene={
            "ambient": (0, 0, 0, 1),
            "background": _rgba((light.horizon / 255) ** _GAMMA),
            "shadows": False,
            "grid": False,
        },
        wind={"linear_velocity": (settings.wind_east_m_s, settings.wind_north_m_s, 0)},
        spherical_coordinates={
            "surface_model": "EARTH_WGS84",
            "world_frame_orientation": "ENU",
            "latitude_deg": PLACE_DEG[0],
            "longitude_deg": PLACE_DEG[1],
            "elevation": 0,
        },
    )
    ElementTree.indent(root := element("sdf", {"version": "1.9"}, world))
    ElementTree.ElementTree(root).write(path := folder / "town.sdf", encoding="utf-8")
    return path


def _visuals(scene: Scene, folder: Path) -> Iterator[Element]:
    for number, batch in enumerate(scenery.batches(scene)):
        (mesh := folder / f"{number}.glb").write_bytes(glb_of(batch.corners_m, batch.texture_places))
        texture, colour = f"{batch.texture}.png", np.array(batch.colour) / 255
        material = {
            "diffuse": _rgba(colour**_GAMMA),
            # Gazebo's own ambient light cannot be as bright as an overcast sky's.
            "emissive": _rgba((colour * scene.light.ambient) ** _GAMMA),
            "specular": (0, 0, 0, 1),
            "double_sided": True,
            "pbr": {"metal": {"albedo_map": texture, "emissive_map": texture, "metalness": 0, "roughness": 1}},
        }
        yield named("visual", mesh.stem, geometry={"mesh": {"uri": mesh.name}}, material=material, cast_shadows=False)


def _collisions(scene: Scene) -> Iterator[Element]:
    """The ground and the walls are solid. Whether anything at all was hit is judged as in the embedded simulator."""
    yield named("collision", "ground", geometry={"plane": {"normal": (0, 0, 1), "size": (8000, 8000)}})
    for number, each in enumerate(scene.instances):
        if each.surface == "building" and each.mesh is BOX and each.origin_m[2] == 0:
            pose = (*each.origin_m[:2], each.scale[2] / 2, 0, 0, 0)
            yield named("collision", f"building_{number}", pose=pose, geometry={"box": {"size": each.scale}})


def _sun(light: Light) -> Element:
    """Gazebo adds light linearly, where the embedded renderer adds it to display values."""
    sunlit = (light.ambient + light.sunlight) ** _GAMMA - light.ambient**_GAMMA
    return element(
        "light",
        {"name": "sun", "type": "directional"},
        direction=-light.toward_sun,
        diffuse=_rgba(sunlit / sunlit.max()),
        intensity=sunlit.max() / _ROUGH_SURFACE_RETURN,
        specular=(0, 0, 0, 1),
        cast_shadows=False,
    )


def _rgba(rgb: Array) -> tuple[float, ...]:
    return (*rgb.clip(0, 1), 1)
