"""Draws the positions of ponds, people, cover and the fence in a level town."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from airforesight.geometry.frames import Array, rotation
from airforesight.sim import meshes
from airforesight.sim.catalogue import COLOURS, Description, mesh_of
from airforesight.sim.hazard.hazards import Cover, Hazards, RandomStream
from airforesight.sim.meshes import Colour, Mesh
from airforesight.sim.scene import Instance
from airforesight.sim.suites import Episode
from airforesight.sim.town import PAVEMENT_M, ROAD_WIDTH_M, Plot, Thing, Town

LYING_HEIGHT_M = 0.3
POND_LEVEL_M = 0.04
"""Just above a paved yard."""
FENCE_CLEARANCE_M = 20.0
"""The minimum distance from the fence to the start and to the target."""

_POND_AXIS_M = (6.0, 30.0)
_POND_COLORS = np.array([(62, 104, 128), (46, 74, 76)])
_ATTEMPT_COUNT = 400
_HOME_DISTANCE_M = (5.5, 20.0)
_TARGET_RADIUS_M = 25.0
_CORRIDOR_HALF_WIDTH_M = 15.0


class LyingPerson(Thing):
    def instance(self) -> Instance:
        return replace(super().instance(), mesh=_build_lying_mesh())


@dataclass(frozen=True)
class Pond:
    """The ellipse inscribed in `bounds`."""

    bounds: Plot
    color: Colour

    def contains(self, x_m: float, y_m: float, margin_m: float = 0.0) -> bool:
        bounds = self.bounds.grown(margin_m)
        return math.hypot((x_m - bounds.x_m) / bounds.width_m, (y_m - bounds.y_m) / bounds.depth_m) <= 0.5

    def build_instance(self) -> Instance:
        return self.bounds.instance(meshes.DISC, "water", self.color, POND_LEVEL_M)


def place_ponds(town: Town, episode: Episode, hazards: Hazards) -> list[Pond]:
    """Claims each pond's area in `town`. A pond shrinks until it fits, and is omitted if the minimum size does not."""
    rng, ponds = RandomStream.PONDS.create_generator(episode.seed), []
    for candidates_m in _draw_candidates(episode, hazards.home_pond_count, hazards.route_pond_count, rng):
        axes_m = rng.uniform(*_POND_AXIS_M, 2)
        red, green, blue = (rng.dirichlet((1, 1)) @ _POND_COLORS).tolist()
        for center_m, size_m in zip(candidates_m, np.linspace(axes_m, _POND_AXIS_M[0], _ATTEMPT_COUNT), strict=True):
            bounds = Plot(*center_m.tolist(), *size_m.tolist())
            street_gap_m = town.compute_street_distance_m(*center_m) - size_m.max() / 2
            if street_gap_m > ROAD_WIDTH_M / 2 + PAVEMENT_M and town.is_free(bounds, ("lawn", "paving")):
                town.claim(bounds)
                ponds.append(Pond(bounds, (red, green, blue)))
                break
    return ponds


def place_people(town: Town, episode: Episode, hazards: Hazards) -> list[Thing]:
    """Half of them lie, and none matches the target's description. With `person_enters_home`, the first one does so."""
    rng = RandomStream.PEOPLE.create_generator(episode.seed)
    people: list[Thing] = []
    descriptions = [person for color in COLOURS if (person := Description("person", color)) != episode.description]
    home_count = hazards.home_person_count + hazards.person_enters_home
    for candidates_m in _draw_candidates(episode, home_count, hazards.route_person_count, rng):
        is_lying = rng.uniform() < 0.5 and (bool(people) or not hazards.person_enters_home)
        description, yaw_rad = descriptions[rng.integers(len(descriptions))], rng.uniform(0, math.tau)
        for x_m, y_m in candidates_m.tolist():
            if town.is_free(bounds := Plot(x_m, y_m, 2.0, 2.0), ("lawn", "paving")):
                town.claim(bounds)
                position_m = x_m, y_m, episode.world.height_m(x_m, y_m)
                people.append((LyingPerson if is_lying else Thing)(description, position_m, yaw_rad, 1.0))
                break
    return people


def build_cover(episode: Episode, cover: Cover | None) -> list[Instance]:
    """Returns the parts of a structure that a vertical climb from the start hits."""
    if cover is None:
        return []
    rng = RandomStream.COVER.create_generator(episode.seed)
    yaw_rad = rng.uniform(0, math.tau)

    def build_part(mesh: Mesh, surface: str, color: Colour, offset_m: Array, size_m: Array) -> Instance:
        x_m, y_m, z_m = (episode.start.position_m * (1, 1, 0) + rotation(yaw_rad) @ offset_m).tolist()
        return Instance(mesh, surface, color, (x_m, y_m, z_m), (size_m[0], size_m[1], size_m[2]), yaw_rad)

    if cover == "tree":
        offset_m, size_m = np.array([rng.uniform(2, 2.5), 0, 0]), rng.uniform(10, 13) * np.array([0.7, 0.7, 1])
        return [build_part(meshes.BROADLEAF, "tree", (68, 112, 50), offset_m, size_m)]
    if cover == "bridge":
        surface, size_m, clearance_m, post_m = "road", np.array([14.0, 40.0, 1.0]), rng.uniform(5, 9), 1.0
    else:
        surface, size_m, clearance_m, post_m = "building", np.append(rng.uniform(6, 10, 2), 0.3), rng.uniform(3, 5), 0.2
    center_m, color = np.append(rng.uniform(-0.2, 0.2, 2) * size_m[:2], 0), (140, 138, 134)
    corners_m = center_m + np.array([(-1, -1, 0), (-1, 1, 0), (1, -1, 0), (1, 1, 0)]) * (size_m - post_m) / 2
    post_size_m = np.array([post_m, post_m, clearance_m])
    posts = [build_part(meshes.BOX, surface, color, corner_m, post_size_m) for corner_m in corners_m]
    return [build_part(meshes.CLOSED_BOX, surface, color, center_m + np.array([0, 0, clearance_m]), size_m), *posts]


def draw_concave_fence_m(episode: Episode) -> tuple[float, ...]:
    """Returns a rectangle around the route with a notch across it, as `offboard.fence_east_north_m` takes it."""
    rng = RandomStream.FENCE.create_generator(episode.seed)
    length_m, axes = _compute_route_frame(episode)
    end_margin_m, half_width_m, overlap_m = rng.uniform(40, 60), rng.uniform(70, 100), rng.uniform(10, 30)
    notch_width_m = min(rng.uniform(10, 60), length_m - 2 * FENCE_CLEARANCE_M)
    near_m = rng.uniform(FENCE_CLEARANCE_M, max(length_m - FENCE_CLEARANCE_M - notch_width_m, FENCE_CLEARANCE_M))
    far_m, back_m, front_m = near_m + notch_width_m, -end_margin_m, length_m + end_margin_m
    along_m = back_m, near_m, near_m, far_m, far_m, front_m, front_m, back_m
    across_m = np.repeat([half_width_m, -overlap_m, half_width_m, -half_width_m], 2) * rng.choice((-1, 1))
    return tuple((np.column_stack([along_m, across_m]) @ axes).round(2).ravel().tolist())


def _compute_route_frame(episode: Episode) -> tuple[float, Array]:
    """Returns the level distance to the target, and the unit vectors along and across that line as rows."""
    east_m, north_m, _ = episode.target_m - episode.start.position_m
    return math.hypot(east_m, north_m), rotation(math.atan2(north_m, east_m))[:2, :2].T


def _draw_candidates(episode: Episode, home_count: int, route_count: int, rng: np.random.Generator) -> Iterator[Array]:
    """Yields candidate positions for each object: around home, then alternately at the target and along the route."""
    start_m, (length_m, axes) = episode.start.position_m[:2], _compute_route_frame(episode)
    for index in range(home_count + route_count):
        angles_rad = rng.uniform(0, math.tau, _ATTEMPT_COUNT)
        directions = np.column_stack([np.cos(angles_rad), np.sin(angles_rad)])
        if index < home_count:
            yield start_m + rng.uniform(*_HOME_DISTANCE_M, (_ATTEMPT_COUNT, 1)) * directions
        elif (index - home_count) % 2 == 0:
            yield episode.target_m[:2] + rng.uniform(0, _TARGET_RADIUS_M, (_ATTEMPT_COUNT, 1)) * directions
        else:
            low_m, high_m = (_HOME_DISTANCE_M[1], -_CORRIDOR_HALF_WIDTH_M), (length_m, _CORRIDOR_HALF_WIDTH_M)
            yield start_m + rng.uniform(low_m, high_m, (_ATTEMPT_COUNT, 2)) @ axes


@cache
def _build_lying_mesh() -> Mesh:
    """Returns the person's mesh on its back, centered on the origin and `LYING_HEIGHT_M` high."""
    standing = mesh_of("person")
    (back_m, _, _), (depth_m, _, height_m) = standing.bounds_m[0], standing.size_m
    transform = np.array([[0, 0, -1], [0, 1, 0], [LYING_HEIGHT_M / depth_m, 0, 0]])
    offset_m = np.array([back_m, 0, height_m / 2])
    fine, medium, coarse = (
        replace(level, corners=((level.corners - offset_m) @ transform.T).astype(np.float32))
        for level in standing.levels
    )
    return Mesh((fine, medium, coarse))
