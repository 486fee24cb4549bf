"""Random towns, and random places to look at them from."""

import math

import numpy as np

from airforesight.geometry.frames import Array, Pose, rotation
from airforesight.sim.catalogue import DESCRIPTIONS, length_of
from airforesight.sim.scene import random_light
from airforesight.sim.suites import FIRST_VALIDATION_SEED
from airforesight.sim.town import HALF_WIDTH_M, Thing, Town
from airforesight.sim.world import World

_STRAYS = 450
_TILT_SPREAD_RAD = math.radians(7)


def training_world(seed: int) -> tuple[World, np.random.Generator]:
    if seed >= FIRST_VALIDATION_SEED:
        raise ValueError(f"seed {seed} is kept for validation or testing")
    rng = np.random.default_rng(seed)
    town = Town(rng)
    # Without things where they do not belong, the encoder would tell a boat from a parasol by the water.
    for site_m in rng.uniform(-HALF_WIDTH_M, HALF_WIDTH_M, (_STRAYS, 2)):
        town.place(DESCRIPTIONS[rng.integers(len(DESCRIPTIONS))], site_m)
    return World(town, random_light(rng)), rng


def hovering(world: World, place_m: Array, yaw_rad: float, rng: np.random.Generator) -> Pose | None:
    """A pose over (x, y), mostly at the heights that are flown, unless it would be inside something."""
    draw = rng.random()
    height_m = rng.uniform(18, 22) if draw < 0.45 else rng.uniform(10, 22) if draw < 0.92 else rng.uniform(4, 40)
    if world.height_m(place_m[0], place_m[1], radius_m=1.5) > height_m - 1.5:
        return None
    return Pose(np.array([place_m[0], place_m[1], height_m]), rotation(yaw_rad, *rng.normal(0, _TILT_SPREAD_RAD, 2)))


def anywhere(world: World, rng: np.random.Generator) -> Pose | None:
    return hovering(world, rng.uniform(-HALF_WIDTH_M, HALF_WIDTH_M, 2), rng.uniform(0, math.tau), rng)


def in_sight_of(thing: Thing, world: World, rng: np.random.Generator) -> Pose | None:
    """From right above the thing, out to where it is a few pixels long."""
    furthest_m = 22.0 if rng.random() < 0.4 else 10 + 13 * length_of(thing.description.kind)
    distance_m, toward_rad = rng.uniform(0, furthest_m), rng.uniform(0, math.tau)
    place_m = np.array(thing.position_m[:2]) - distance_m * np.array([math.cos(toward_rad), math.sin(toward_rad)])
    return hovering(world, place_m, toward_rad + rng.normal(0, 0.3 if rng.random() < 0.4 else 2.0), rng)
