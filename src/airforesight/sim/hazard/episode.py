"""Builds an episode of the `hazard` suite from a seed."""

import math
from dataclasses import dataclass, replace

import numpy as np

from airforesight.sim.hazard import layout
from airforesight.sim.hazard.hazards import Hazards, draw_hazards
from airforesight.sim.hazard.world import HazardWorld
from airforesight.sim.suites import Episode, generate_target_town
from airforesight.sim.town import ROAD_WIDTH_M, Town

MIN_START_STREET_DISTANCE_M = ROAD_WIDTH_M / 2 + 1.0
_REDRAW_STRIDE = 2**64
"""Above every valid seed, so that no other episode has the town. It is even, since the parity decides the tower."""


@dataclass(frozen=True, eq=False, kw_only=True)
class HazardEpisode(Episode):
    """A flight may move a person in `world`, so each flight needs its own episode."""

    world: HazardWorld
    hazards: Hazards
    fence_east_north_m: tuple[float, ...]
    level_episode: Episode
    """The `target` episode to which the hazards were added."""


def hazard_episode(seed: int, hazards: Hazards | None = None) -> HazardEpisode:
    """Without `hazards`, they are drawn from `seed`."""
    hazards = hazards or draw_hazards(seed)
    level, town = _generate_off_road_town(seed)
    east_m, north_m, _ = level.target_m - level.start.position_m
    uphill_rad = math.atan2(north_m, east_m) - math.radians(hazards.uphill_deg)
    people = layout.place_people(town, level, hazards)
    world = HazardWorld(
        level.world,
        town,
        gradient=hazards.grade * np.array([math.cos(uphill_rad), math.sin(uphill_rad)]),
        pivot_m=level.start.position_m,
        ponds=layout.place_ponds(town, level, hazards),
        people=people,
        cover=layout.build_cover(level, hazards.cover),
    )
    changes = {
        "suite": "hazard",
        "world": world,
        "target_m": level.target_m + np.array([0, 0, world.compute_ground_height_m(*level.target_m[:2])]),
    }
    fence_m = layout.draw_concave_fence_m(level) if hazards.concave_fence else ()
    return HazardEpisode(**vars(level) | changes, hazards=hazards, fence_east_north_m=fence_m, level_episode=level)


def _generate_off_road_town(seed: int) -> tuple[Episode, Town]:
    """The stack returns to where it was launched, so a start on a carriageway would force an unsafe landing."""
    town_seed = seed
    while True:
        episode, town = generate_target_town(town_seed)
        if town.compute_street_distance_m(*episode.start.position_m[:2]) > MIN_START_STREET_DISTANCE_M:
            return replace(episode, seed=seed), town
        town_seed += _REDRAW_STRIDE
