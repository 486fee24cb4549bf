"""The `search` suite: a square of a town, a start inside it, and one thing to find there with no bearing."""

import math

import numpy as np
from scipy import ndimage

from airforesight.geometry.frames import Array, Pose, rotation
from airforesight.sim.catalogue import COLOURS, Description
from airforesight.sim.phrases import with_article
from airforesight.sim.scene import random_light
from airforesight.sim.suites import LAUNCH_PAD_M, Episode, compute_town_origin_deg
from airforesight.sim.town import HALF_WIDTH_M, Plot, Thing, Town
from airforesight.sim.world import World

DEMO_SEED = 2_000_010
"""The first test seed with a yellow bicycle in a usual place."""
SIDE_M = (50, 200)
NEAREST_M = 25.0
"""From the start to the target."""
USUAL_PLACES = {
    "car": "road",
    "bicycle": "pavement",
    "shipping container": "pavement",
    "wheelbarrow": "garden",
    "swing": "garden",
    "lawn mower": "garden",
    "person": "garden",
    "boat": "river",
    "tent": "bank",
    "bench": "bank",
}
"""The first three make road scenes, the next four building scenes, and the last three river scenes."""

_GARDEN_M, _BANK_M, _FAR_FROM_USUAL_M, _LOOKALIKE_GAP_M, _EDGE_M = 8, 12, 10, 10.0, 4
_OUTSKIRTS_M, _ATTEMPTS = 60, 200


def is_unlikely(seed: int) -> bool:
    """Whether the target lies well away from where such things usually do."""
    return seed % 5 == 4


def search_episode(seed: int, *, absent: bool = False) -> Episode:
    """`absent` takes the target out, and changes nothing else."""
    rng = np.random.default_rng([seed, 1])
    # Any 10 seeds in a row have each kind once, and the unlikely places go round the kinds.
    kind = list(USUAL_PLACES)[(seed + seed // 10) % len(USUAL_PLACES)]
    description, side_m = Description(kind, str(rng.choice(list(COLOURS)))), int(rng.integers(*SIDE_M, endpoint=True))
    while True:
        town = Town(rng)
        town.things = [thing for thing in town.things if thing.description != description]
        area = _Area(town, side_m, USUAL_PLACES[kind], rng)
        if laid := area.lay_out(description, unlikely=is_unlikely(seed)):
            break
    start_m, target = laid
    if absent:
        town.things.remove(target)
    world = World(town, random_light(rng))
    start = Pose(np.append(start_m, world.height_m(*start_m)), rotation(rng.uniform(-math.pi, math.pi)))
    corners_m = area.corner_m - start_m + side_m * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    instruction = with_article(str(description))
    target_m = np.array(target.position_m)
    return Episode(
        suite="search",
        seed=seed,
        start=start,
        world=world,
        area_m=tuple(corners_m.ravel().tolist()),
        origin_deg=compute_town_origin_deg(start),
        instruction=instruction,
        description=description,
        bearing_deg=None,
        target_m=target_m,
    )


class _Area:
    """A square that has some of the usual place in it."""

    def __init__(self, town: Town, side_m: int, usual: str, rng: np.random.Generator) -> None:
        self._town, self._rng, self._places = town, rng, _places_of(town)
        self._usual = self._places[usual]
        first = np.clip(
            rng.choice(np.argwhere(self._usual)) - rng.integers(side_m, size=2),
            _OUTSKIRTS_M,
            2 * HALF_WIDTH_M - _OUTSKIRTS_M - side_m,
        )
        self.corner_m = first - HALF_WIDTH_M
        self._inside = np.zeros_like(self._usual)
        self._inside[tuple(slice(each + _EDGE_M, each + side_m - _EDGE_M) for each in first)] = True

    def lay_out(self, description: Description, *, unlikely: bool) -> tuple[Array, Thing] | None:
        """The start and the target, if there is room for them, for one thing of its kind and for one of its colour."""
        town, rng, land = self._town, self._rng, self._town.covered_by("lawn", "road", "paving")
        pads = (Plot(x_m, y_m, LAUNCH_PAD_M, LAUNCH_PAD_M) for x_m, y_m in self._sites_m(land).tolist())
        if (pad := next(filter(town.is_free, pads), None)) is None:
            return None
        town.claim(pad)
        start_m = np.array([pad.x_m, pad.y_m])
        where = land & ~_near(self._usual, _FAR_FROM_USUAL_M) if unlikely else self._usual
        if (target := self._place(description, where, start_m, NEAREST_M)) is None:
            return None
        kind = str(rng.choice([each for each in USUAL_PLACES if each not in (description.kind, "boat")]))
        colour = str(rng.choice([each for each in COLOURS if each != description.colour]))
        alike = (Description(description.kind, colour), self._usual), (Description(kind, description.colour), land)
        placed = all(self._place(*each, np.array(target.position_m[:2]), _LOOKALIKE_GAP_M) for each in alike)
        return (start_m, target) if placed else None

    def _place(self, description: Description, where: Array, other_m: Array, gap_m: float) -> Thing | None:
        sites_m = (site_m for site_m in self._sites_m(where) if math.dist(site_m, other_m) > gap_m)
        return next(filter(None, (self._town.place(description, site_m) for site_m in sites_m)), None)

    def _sites_m(self, where: Array) -> Array:
        return np.asarray(self._rng.permutation(np.argwhere(where & self._inside))[:_ATTEMPTS] - HALF_WIDTH_M + 0.5)


def _places_of(town: Town) -> dict[str, Array]:
    lawn, water = town.covered_by("lawn"), town.covered_by("water")
    built = np.zeros_like(lawn)
    for building in town.buildings:
        built[building.plot.cells] = True
    return {
        "road": town.covered_by("road"),
        "pavement": town.covered_by("paving"),
        "garden": lawn & _near(built, _GARDEN_M),
        "river": water,
        "bank": lawn & _near(water, _BANK_M),
    }


def _near(cells: Array, reach_m: int) -> Array:
    return np.asarray(ndimage.maximum_filter(cells, 2 * reach_m + 1))
