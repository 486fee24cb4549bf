"""Renders labelled views of simulated objects and of their background, for class-agnostic calibration."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Array, Pose, rotation
from airforesight.sim.catalogue import COLOURS, KINDS, UNTRAINED_KINDS, Description, length_of
from airforesight.sim.scene import random_light
from airforesight.sim.town import HALF_WIDTH_M, Town
from airforesight.sim.world import World

_OBJECTS_PER_CLASS, _BACKGROUND_VIEWS_PER_WORLD, _BACKGROUND_CANDIDATE_COUNT = 3, 14, 5
_SIZE_RANGE_PX, _VIEW_TO_OBJECT_RATIO = (25.0, 200.0), 3.5
_MIN_OBJECT_FILL = 0.03
"""Of the square on the object's expected length. A view with fewer of its pixels is occluded, and is dropped."""


class SimulatorView(NamedTuple):
    rgb: Array
    box: Array
    description: Description | None
    """None for a box on the background."""


def render_views(seed: int) -> Iterator[SimulatorView]:
    """Yields views of one town, from oblique to nadir. Each box has a random offset and scale, as a track's has."""
    rng = np.random.default_rng(seed)
    town = Town(rng)
    first_index = len(town.things)
    for name in (*KINDS, *UNTRAINED_KINDS) * _OBJECTS_PER_CLASS:
        description = Description(name, str(rng.choice(KINDS[name].colours if name in KINDS else list(COLOURS))))
        for _ in range(30):
            site_m = town.likely_site(name) if name in KINDS else rng.uniform(-HALF_WIDTH_M, HALF_WIDTH_M, 2)
            if town.place(description, site_m):
                break
    world = World(town, random_light(rng))
    for index, scene_object in enumerate(world.things[first_index:], first_index):
        length_m = length_of(scene_object.description.kind)
        rgb, instances, size_px = _render_view(world, np.array(scene_object.position_m), length_m, rng)
        rows, columns = np.nonzero(instances == index)
        if len(rows) > _MIN_OBJECT_FILL * size_px**2:
            box = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], float)
            yield SimulatorView(rgb, jitter_box(box, rng), scene_object.description)
    for _ in range(_BACKGROUND_VIEWS_PER_WORLD):
        # Uniform grass is no challenge, so the candidate with the most contrast in its box is kept.
        candidates = [view for _ in range(_BACKGROUND_CANDIDATE_COUNT) if (view := _render_background(world, rng))]
        yield from sorted(candidates, key=_compute_box_contrast)[-1:]


def _render_background(world: World, rng: np.random.Generator) -> SimulatorView | None:
    x_m, y_m = rng.uniform(-HALF_WIDTH_M, HALF_WIDTH_M, 2)
    position_m = np.array([x_m, y_m, rng.uniform(0, np.clip(world.height_m(x_m, y_m, radius_m=3), 0, 8))])
    rgb, instances, size_px = _render_view(world, position_m, rng.uniform(2, 10), rng)
    if ((instances >= 0) & (instances < len(world.things))).any():
        return None
    return SimulatorView(rgb, len(rgb) / 2 + size_px / 2 * np.array([-1, -1, 1, 1]), None)


def _compute_box_contrast(view: SimulatorView) -> float:
    left, top, right, bottom = view.box.astype(int)
    return float(view.rgb[top:bottom, left:right].std(axis=(0, 1)).sum())


def jitter_box(box: Array, rng: np.random.Generator) -> Array:
    size_px = box[2:] - box[:2]
    center_px = (box[:2] + box[2:]) / 2 + rng.normal(0, 0.07, 2) * size_px.max()
    size_px = size_px * np.exp(rng.normal(0, 0.22))
    return np.concatenate([center_px - size_px / 2, center_px + size_px / 2])


def _render_view(
    world: World, position_m: Array, length_m: float, rng: np.random.Generator
) -> tuple[Array, Array, float]:
    """Returns the image, its instance indices, and the pixels that `length_m` spans at `position_m`."""
    size_px = float(np.exp(rng.uniform(*np.log(_SIZE_RANGE_PX))))
    pitch_rad = math.radians(rng.uniform(20, 90))
    orientation = rotation(rng.uniform(0, math.tau), pitch_rad)
    distance_m = rng.uniform(6, 20) / math.sin(pitch_rad)
    pose = Pose(position_m + np.array([0, 0, 0.5]) - distance_m * orientation[:, 0], orientation)
    field_of_view_deg = math.degrees(2 * math.atan(_VIEW_TO_OBJECT_RATIO * length_m / 2 / distance_m))
    camera = Pinhole.square(round(_VIEW_TO_OBJECT_RATIO * size_px), field_of_view_deg)
    view = world.scene.render(camera, pose, random_light(rng))
    return view.rgb, view.instances, size_px
