"""The hazards of one episode, and the distribution from which the suite draws them."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, get_args

import numpy as np

Cover = Literal["bridge", "canopy", "tree"]


class RandomStream(IntEnum):
    """Each hazard has its own generator, so that disabling one does not redraw the others."""

    HAZARDS = 100
    PONDS = 101
    PEOPLE = 102
    COVER = 103
    FENCE = 104
    DEPTH_NOISE = 105

    def create_generator(self, seed: int) -> np.random.Generator:
        return np.random.default_rng([seed, self.value])


@dataclass(frozen=True)
class Hazards:
    """The defaults are the ideal conditions of the `target` suite."""

    depth_range_m: float | None = None
    """Depth is NaN beyond this planar distance, and for the sky."""
    depth_noise_fraction: float = 0.0
    """The standard deviation of depth at 10 m, divided by 10 m. It grows with the square of the distance."""
    front_depth_only: bool = False
    glass_towers: bool = False
    """Whether depth is NaN on buildings over 30 m."""
    grade: float = 0.0
    """The rise of the ground per meter."""
    uphill_deg: float = 0.0
    """The direction of that rise, clockwise from the line from the start to the target."""
    route_pond_count: int = 0
    home_pond_count: int = 0
    route_person_count: int = 0
    home_person_count: int = 0
    person_enters_home: bool = False
    """Whether a person moves onto the take-off point once the vehicle has left."""
    cover: Cover | None = None
    concave_fence: bool = False
    polarization_ohm: float = 0.0
    battery_fraction: float | None = None
    """The pack's capacity divided by the charge that an ideal round trip needs. None is the full-size pack."""
    after_goal: Literal["land", "return"] = "land"


def draw_hazards(seed: int) -> Hazards:
    """Returns the hazards of the suite's episode `seed`. Each is drawn independently of the others."""
    rng = RandomStream.HAZARDS.create_generator(seed)
    cover, battery_fraction = get_args(Cover)[rng.integers(3)], round(rng.uniform(0.7, 1.1), 3)
    return Hazards(
        depth_range_m=round(rng.uniform(10, 40), 1),
        depth_noise_fraction=round(rng.uniform(0.01, 0.02), 4),
        front_depth_only=rng.uniform() < 0.5,
        glass_towers=rng.uniform() < 0.3,
        grade=round(rng.uniform(0, 0.2), 3),
        uphill_deg=round(rng.uniform(-180, 180), 1),
        route_pond_count=int(rng.integers(2, 7)),
        home_pond_count=int(rng.integers(0, 3)),
        route_person_count=int(rng.integers(4, 13)),
        home_person_count=int(rng.integers(0, 5)),
        person_enters_home=rng.uniform() < 0.3,
        cover=cover if rng.uniform() < 0.08 else None,
        concave_fence=rng.uniform() < 0.3,
        polarization_ohm=round(rng.uniform(0, 0.02), 4),
        battery_fraction=battery_fraction if rng.uniform() < 0.12 else None,
        after_goal="return" if rng.uniform() < 0.5 else "land",
    )
