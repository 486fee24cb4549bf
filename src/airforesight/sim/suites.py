"""The `target` suite: a town, a start, and one thing to find from a description and a rough bearing."""

import math
from dataclasses import dataclass, replace

import numpy as np

from airforesight.geometry.earth import east_north_to_lat_lon_deg
from airforesight.geometry.frames import Array, Pose, rotation, wrap_angle
from airforesight.sim import phrases
from airforesight.sim.catalogue import DESCRIPTIONS, KINDS, UNTRAINED_DESCRIPTIONS, Description, length_of
from airforesight.sim.scene import random_light
from airforesight.sim.town import HALF_WIDTH_M, MAX_BUILDING_HEIGHT_M, Plot, Town
from airforesight.sim.world import BaseWorld, World

FIRST_VALIDATION_SEED, FIRST_TEST_SEED = 1_000_000, 2_000_000
PLACE_DEG = (47.4, 8.5)
"""Where a generated world is on Earth: the start in this simulator, and the centre of the town in Gazebo."""

DISTANCE_M = (50.0, 400.0)
MAX_BEARING_ERROR_DEG = 15.0
MAX_MISS_LENGTHS = 10.0
LOOKALIKES = 4
CORRIDOR_HALF_WIDTH_M = 25.0
MIN_BLOCKER_HEIGHT_M = 35.0

# Stopping at a look-alike must not count as reaching the target.
_LOOKALIKE_GAP_M = 30.0
_BLOCKER_GAP_M = 12.0
LAUNCH_PAD_M = 8.0
_OUTSKIRTS_M = 60.0
_ATTEMPTS = 2000


@dataclass(frozen=True, eq=False, kw_only=True)
class BaseEpisode:
    """A world, its position on Earth, and a start in it."""

    suite: str
    seed: int
    start: Pose
    world: BaseWorld
    area_m: tuple[float, ...] = ()
    """The corners of a search's area, east and north of the start."""
    origin_deg: tuple[float, float] = PLACE_DEG
    """The latitude and longitude of the world frame's origin."""
    origin_altitude_m: float = 0.0
    """The altitude of the world frame's z = 0."""

    @property
    def id(self) -> str:
        return f"{self.suite}-{self.seed}"

    def to_lat_lon_deg(self, position_m: Array) -> tuple[float, float]:
        """Returns the latitude and longitude of a position in the world frame."""
        latitude, longitude = east_north_to_lat_lon_deg(np.asarray(position_m)[None, :2], self.origin_deg)[0].tolist()
        return latitude, longitude


@dataclass(frozen=True, eq=False, kw_only=True)
class Episode(BaseEpisode):
    """An episode with a known target."""

    instruction: str
    description: Description
    bearing_deg: int | None
    """As told, error included, clockwise from the start heading. A search is told none."""
    target_m: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class SiteEpisode(BaseEpisode):
    """An episode on a real site, where the user gives the instruction and the simulator knows no target."""

    instruction: None = None
    description: None = None
    bearing_deg: None = None
    target_m: None = None


AnyEpisode = Episode | SiteEpisode


def compute_town_origin_deg(start: Pose) -> tuple[float, float]:
    """Returns the origin of a town whose start is at `PLACE_DEG`."""
    latitude, longitude = east_north_to_lat_lon_deg(-start.position_m[None, :2], PLACE_DEG)[0].tolist()
    return latitude, longitude


def target_episode(seed: int, *, absent: bool = False, unseen_class: bool = False) -> Episode:
    """`absent` takes the target out, and changes nothing else. With an even seed, a tower is in the way.

    With `unseen_class`, the target is one of `UNTRAINED_KINDS`.
    """
    return generate_target_town(seed, absent=absent, unseen_class=unseen_class)[0]


def generate_target_town(seed: int, *, absent: bool = False, unseen_class: bool = False) -> tuple[Episode, Town]:
    """Returns `target_episode`'s result, and the town from which its world was built."""
    rng = np.random.default_rng(seed)
    descriptions = UNTRAINED_DESCRIPTIONS if unseen_class else DESCRIPTIONS
    description, distance_m = (
        descriptions[rng.integers(len(descriptions))],
        rng.uniform(DISTANCE_M[0], DISTANCE_M[1] - 0.1),
    )
    # Where a town has no room, the town is drawn again and not the task, so hard tasks stay as common as easy ones.
    while True:
        town = Town(rng)
        town.things = [thing for thing in town.things if thing.description != description]
        start_m = _place_start_and_target(town, description, distance_m, rng, blocked=seed % 2 == 0)
        target = town.things[-1]
        target_m = np.array(target.position_m)
        if start_m is not None and _place_lookalikes(town, description, start_m, target_m[:2], rng):
            break
    if absent:
        town.things.remove(target)

    start = Pose(np.append(start_m, 0.0), rotation(rng.uniform(-math.pi, math.pi)))
    bearing_deg = draw_bearing_deg(start.to_body(target_m), length_of(description.kind), rng)
    instruction = phrases.instruction(description, bearing_deg, rng)
    world = World(town, random_light(rng))
    start.position_m[2] = world.height_m(*start_m)
    episode = Episode(
        suite="target",
        seed=seed,
        start=start,
        world=world,
        origin_deg=compute_town_origin_deg(start),
        instruction=instruction,
        description=description,
        bearing_deg=bearing_deg,
        target_m=target_m,
    )
    return episode, town


def _place_start_and_target(
    town: Town, description: Description, distance_m: float, rng: np.random.Generator, *, blocked: bool
) -> Array | None:
    """Adds the target to the town's things, and returns the start's (x, y)."""
    centres_m = np.array([(each.plot.x_m, each.plot.y_m) for each in town.buildings])
    halves_m = np.array([(each.plot.width_m, each.plot.depth_m) for each in town.buildings]) / 2
    # An untrained class has no habitat of its own, and stands where people do: on lawn or paving.
    habitat_class = description.kind if description.kind in KINDS else "person"
    for _ in range(_ATTEMPTS):
        site_m, angle_rad = town.likely_site(habitat_class), rng.uniform(0, math.tau)
        start_m: Array = site_m + distance_m * np.array([math.cos(angle_rad), math.sin(angle_rad)])
        pad = Plot(start_m[0], start_m[1], LAUNCH_PAD_M, LAUNCH_PAD_M)
        if np.abs([site_m, start_m]).max() > HALF_WIDTH_M - _OUTSKIRTS_M or not town.is_free(pad):
            continue
        # Per building and point of the line: how far outside the footprint that point is.
        gaps_m = (np.abs(np.linspace(start_m, site_m, 200) - centres_m[:, None]) - halves_m[:, None]).max(axis=2)
        blockers = np.flatnonzero((gaps_m.min(axis=1) < -1) & (gaps_m[:, [0, -1]].min(axis=1) > _BLOCKER_GAP_M))
        if (len(blockers) or not blocked) and town.place(description, site_m):
            town.claim(pad)
            if blocked:
                index, height_m = rng.choice(blockers), rng.uniform(MIN_BLOCKER_HEIGHT_M, MAX_BUILDING_HEIGHT_M)
                town.buildings[index] = replace(town.buildings[index], height_m=height_m)
            return start_m
    return None


def _place_lookalikes(
    town: Town, target: Description, start_m: Array, target_m: Array, rng: np.random.Generator
) -> bool:
    """Half of them share the target's kind, and half its colour. Returns whether all had room."""
    along_m, placed = target_m - start_m, 0
    across = np.array([-along_m[1], along_m[0]]) / np.linalg.norm(along_m)
    descriptions = DESCRIPTIONS if target.kind in KINDS else DESCRIPTIONS + UNTRAINED_DESCRIPTIONS
    alike = [description for description in descriptions if description.resembles(target)]
    groups = [each for each in alike if each.kind == target.kind], [each for each in alike if each.kind != target.kind]
    for _ in range(_ATTEMPTS):
        site_m = start_m + rng.uniform() * along_m + rng.uniform(-1, 1) * CORRIDOR_HALF_WIDTH_M * across
        group = groups[placed % 2]
        if math.dist(site_m, target_m) > _LOOKALIKE_GAP_M and town.place(group[rng.integers(len(group))], site_m):
            placed += 1
        if placed == LOOKALIKES:
            return True
    return False


def draw_bearing_deg(target_in_body_m: Array, target_length_m: float, rng: np.random.Generator) -> int:
    """Returns the bearing that the instruction gives, with its error, clockwise from the heading."""
    forward_m, left_m, _ = target_in_body_m
    true_deg = -math.degrees(math.atan2(left_m, forward_m))
    widest_miss = min(MAX_MISS_LENGTHS * target_length_m / math.hypot(forward_m, left_m), 1.0)
    limit_deg = min(MAX_BEARING_ERROR_DEG, math.degrees(math.asin(widest_miss)))
    told_deg = rng.integers(math.ceil(true_deg - limit_deg), math.floor(true_deg + limit_deg), endpoint=True)
    return round(math.degrees(wrap_angle(math.radians(told_deg))))
