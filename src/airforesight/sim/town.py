"""Lays out a seeded town: a river, a grid of roads with bridges, blocks, trees and parked things."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from airforesight.geometry.frames import Array
from airforesight.sim import meshes
from airforesight.sim.catalogue import COLOURS, KINDS, Description, length_of, mesh_of
from airforesight.sim.meshes import Colour, Mesh, Triangles, ribbon
from airforesight.sim.scene import Instance

HALF_WIDTH_M = 480
MAX_BUILDING_HEIGHT_M = 60.0
WATER_LEVEL_M = -2.5
ROAD_WIDTH_M, PAVEMENT_M = 9.0, 2.5
HABITATS = ("taken", "lawn", "road", "paving", "water")

_HORIZON_M = 4000.0
_BLOCK_SHARES = {"houses": 0.42, "park": 0.2, "yard": 0.14, "flats": 0.16, "towers": 0.08}
_THINGS = 700
_WALLS = ((214, 204, 184), (176, 120, 98), (196, 198, 200), (150, 146, 140), (222, 214, 170), (132, 146, 160))
_ROOFS = ((150, 78, 58), (88, 86, 90), (112, 84, 66), (128, 130, 134), (70, 84, 100))


@dataclass(frozen=True)
class Plot:
    """An upright rectangle on the ground, by its centre and size."""

    x_m: float
    y_m: float
    width_m: float
    depth_m: float

    def grown(self, margin_m: float) -> "Plot":
        return replace(self, width_m=self.width_m + 2 * margin_m, depth_m=self.depth_m + 2 * margin_m)

    def split(self, pitch_m: float) -> list["Plot"]:
        columns, rows = max(int(self.width_m / pitch_m), 1), max(int(self.depth_m / pitch_m), 1)
        width_m, depth_m = self.width_m / columns, self.depth_m / rows
        return [
            Plot(
                self.x_m + (i - (columns - 1) / 2) * width_m,
                self.y_m + (j - (rows - 1) / 2) * depth_m,
                width_m,
                depth_m,
            )
            for i in range(columns)
            for j in range(rows)
        ]

    def instance(self, mesh: Mesh, surface: str, tint: Colour, z_m: float, height_m: float = 1.0) -> Instance:
        return Instance(mesh, surface, tint, (self.x_m, self.y_m, z_m), (self.width_m, self.depth_m, height_m))

    @property
    def cells(self) -> tuple[slice, slice]:
        """The cells that it touches, in a grid of square metres indexed by x, then y."""
        x, y = (
            slice(max(int(centre - size / 2 + HALF_WIDTH_M), 0), max(math.ceil(centre + size / 2 + HALF_WIDTH_M), 0))
            for centre, size in ((self.x_m, self.width_m), (self.y_m, self.depth_m))
        )
        return x, y


@dataclass(frozen=True)
class Building:
    plot: Plot
    height_m: float
    walls: Colour
    roof: Colour

    def instances(self) -> list[Instance]:
        roof, roof_m = (meshes.GABLE, 2.8) if self.height_m < 12 else (meshes.BOX, 0.4)
        eaves_m = self.height_m - roof_m
        return [
            self.plot.instance(meshes.BOX, "building", self.walls, 0.0, eaves_m),
            self.plot.grown(0.3).instance(roof, "building", self.roof, eaves_m, roof_m),
        ]


@dataclass(frozen=True)
class Thing:
    description: Description
    position_m: tuple[float, float, float]
    yaw_rad: float
    fade: float
    """Multiplies the paint, so that no two reds are quite alike."""

    def instance(self) -> Instance:
        red, green, blue = (self.fade * channel for channel in COLOURS[self.description.colour])
        return Instance(
            mesh_of(self.description.kind), "object", (red, green, blue), self.position_m, yaw_rad=self.yaw_rad
        )


class Town:
    """Its centre is the origin, and the land is at z = 0. A suite may go on to change `buildings` and `things`."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._habitat = np.full((2 * HALF_WIDTH_M, 2 * HALF_WIDTH_M), HABITATS.index("lawn"), np.uint8)
        self._scenery: list[Instance] = []
        self.buildings: list[Building] = []
        self.things: list[Thing] = []

        self._dig_river()
        self._streets_m = self._street_lines(), self._street_lines()
        self._lay_roads()
        for west_m, east_m in pairwise(self._streets_m[0]):
            for south_m, north_m in pairwise(self._streets_m[1]):
                block = Plot((west_m + east_m) / 2, (south_m + north_m) / 2, east_m - west_m, north_m - south_m)
                self._fill_block(block.grown(-ROAD_WIDTH_M / 2 - PAVEMENT_M - 1))
        self._sites = {kind: np.flatnonzero(self.covered_by(*KINDS[kind].habitats)) for kind in KINDS}
        for kind in rng.choice(list(KINDS), _THINGS).tolist():
            colours = KINDS[kind].colours
            self.place(Description(kind, colours[rng.integers(len(colours))]), self.likely_site(kind))

    def instances(self) -> list[Instance]:
        """Things come first, so that a thing's index is also its instance's."""
        buildings = [instance for building in self.buildings for instance in building.instances()]
        return [thing.instance() for thing in self.things] + buildings + self._scenery

    def likely_site(self, kind: str) -> Array:
        """A random (x, y) where such a thing is usually found. It may be taken."""
        sites = self._sites[kind]
        cell = divmod(sites[self._rng.integers(len(sites))], 2 * HALF_WIDTH_M)
        return np.array([index - HALF_WIDTH_M + 0.5 for index in cell])

    def is_free(self, plot: Plot, habitats: tuple[str, ...] = ("lawn", "road", "paving")) -> bool:
        inside = max(abs(plot.x_m) + plot.width_m, abs(plot.y_m) + plot.depth_m) < HALF_WIDTH_M
        return inside and bool(np.array([name in habitats for name in HABITATS])[self._habitat[plot.cells]].all())

    def compute_street_distance_m(self, x_m: float, y_m: float) -> float:
        """Returns the distance to the nearest street's center line. Streets end at the edge of the town."""
        x_gap_m, y_gap_m = np.abs(self._streets_m[0] - x_m).min(), np.abs(self._streets_m[1] - y_m).min()
        x_excess_m, y_excess_m = max(abs(x_m) - HALF_WIDTH_M, 0), max(abs(y_m) - HALF_WIDTH_M, 0)
        return min(math.hypot(x_gap_m, y_excess_m), math.hypot(y_gap_m, x_excess_m))

    def claim(self, plot: Plot, habitat: str = "taken") -> None:
        self._habitat[plot.cells] = HABITATS.index(habitat)

    def place(self, description: Description, site_m: Array) -> Thing | None:
        """Adds a thing, if there is room."""
        x_m, y_m = site_m.tolist()
        plot = Plot(x_m, y_m, 1.0, 1.0).grown(length_of(description.kind) / 2)
        floats = description.kind in KINDS and "water" in KINDS[description.kind].habitats
        afloat = floats and self.is_free(plot, ("water",))
        if not (afloat or self.is_free(plot)):
            return None
        yaw_rad = self._rng.uniform(0, math.tau)
        if self.is_free(Plot(x_m, y_m, 1.0, 1.0), ("road",)):
            runs_north = np.abs(self._streets_m[0] - x_m).min() < np.abs(self._streets_m[1] - y_m).min()
            yaw_rad = math.pi * (self._rng.integers(2) + runs_north / 2)
        self.claim(plot)
        self.things.append(
            Thing(description, (x_m, y_m, WATER_LEVEL_M if afloat else 0.1), yaw_rad, self._rng.uniform(0.85, 1.05))
        )
        return self.things[-1]

    def covered_by(self, *habitats: str) -> Array:
        """Which square metres are, indexed as a plot's `cells`."""
        return np.asarray(np.array([name in habitats for name in HABITATS])[self._habitat])

    def _vary(self, colour: Colour, spread: float) -> Colour:
        factors = self._rng.uniform(1 - spread, 1 + spread) * self._rng.uniform(1 - spread / 3, 1 + spread / 3, 3)
        red, green, blue = (factors * colour).tolist()
        return red, green, blue

    def _dig_river(self) -> None:
        rng = self._rng
        x_m = np.concatenate([[-_HORIZON_M], np.arange(-HALF_WIDTH_M, HALF_WIDTH_M + 1, 30), [_HORIZON_M]])
        middle_m = rng.uniform(-200, 200) + rng.uniform(20, 70) * np.sin(x_m / rng.uniform(90, 200) + rng.uniform(0, 7))
        half_width_m = rng.uniform(11, 19)

        def line(offset_m: float, z_m: float) -> Array:
            return np.column_stack([x_m, middle_m + offset_m, np.full(len(x_m), z_m)])

        land = [ribbon(line(side * half_width_m, 0), line(side * _HORIZON_M, 0)) for side in (-1, 1)]
        banks = [ribbon(line(side * half_width_m, 0), line(side * half_width_m, WATER_LEVEL_M)) for side in (-1, 1)]
        water = ribbon(line(-half_width_m, WATER_LEVEL_M), line(half_width_m, WATER_LEVEL_M))
        dryness = rng.uniform(0, 45)
        for corners, surface, colour in (
            (np.concatenate(land), "ground", (92 + dryness, 124 + dryness / 3, 72 + dryness / 3)),
            (np.concatenate(banks), "ground", (128, 116, 96)),
            (water, "water", (62, 104, 128)),
        ):
            self._scenery.append(Instance(Mesh.of(Triangles.of(corners)), surface, self._vary(colour, 0.12), (0, 0, 0)))
        cells_m = np.arange(-HALF_WIDTH_M, HALF_WIDTH_M) + 0.5
        off_middle_m = np.abs(cells_m - np.interp(cells_m, x_m, middle_m)[:, None])
        self._habitat[off_middle_m < half_width_m + 1] = HABITATS.index("taken")
        self._habitat[off_middle_m < half_width_m - 1] = HABITATS.index("water")

    def _street_lines(self) -> Array:
        lines_m = np.cumsum(self._rng.uniform(70, 115, 15)) - HALF_WIDTH_M - 65
        return np.asarray(lines_m[lines_m < HALF_WIDTH_M])

    def _lay_roads(self) -> None:
        """Every road has a deck under it, which shows as a bridge where the land falls away."""
        asphalt, self._paving = self._vary((84, 84, 88), 0.2), self._vary((160, 156, 148), 0.12)

        def roads(width_m: float) -> list[Plot]:
            northward = [Plot(x_m, 0, width_m, 2 * HALF_WIDTH_M) for x_m in self._streets_m[0]]
            return northward + [Plot(0, y_m, 2 * HALF_WIDTH_M, width_m) for y_m in self._streets_m[1]]

        for deck in roads(ROAD_WIDTH_M + 2 * PAVEMENT_M):
            self._scenery.append(deck.instance(meshes.BOX, "road", self._paving, -0.77, 0.8))
            self.claim(deck, "paving")
        for road, line in zip(roads(ROAD_WIDTH_M), roads(0.2), strict=True):
            self._scenery.append(road.instance(meshes.TILE, "road", asphalt, 0.06))
            self._scenery.append(line.instance(meshes.TILE, "road", (205, 205, 195), 0.08))
            self.claim(road, "road")

    def _fill_block(self, block: Plot) -> None:
        use = self._rng.choice(list(_BLOCK_SHARES), p=list(_BLOCK_SHARES.values()))
        if use == "houses":
            self._build(block.split(21), size_m=(9, 15), height_m=(6, 10))
        elif use == "flats":
            self._build(block.split(32), size_m=(14, 24), height_m=(12, 28))
        elif use == "towers":
            self._build(block.split(36), size_m=(16, 26), height_m=(30, MAX_BUILDING_HEIGHT_M))
        elif use == "yard":
            for plot in block.split(30):
                if self.is_free(plot, ("lawn", "paving")):
                    self._scenery.append(plot.instance(meshes.TILE, "road", self._paving, 0.03))
                    self.claim(plot, "paving")
        for _ in range(36 if use == "park" else 18):
            self._plant_tree(block)

    def _build(self, plots: list[Plot], size_m: tuple[float, float], height_m: tuple[float, float]) -> None:
        rng = self._rng
        for plot in plots:
            footprint = Plot(
                plot.x_m + rng.uniform(-3, 3), plot.y_m + rng.uniform(-3, 3), *rng.uniform(*size_m, 2).tolist()
            )
            if rng.uniform() < 0.85 and self.is_free(footprint.grown(1), ("lawn",)):
                walls, roof = (self._vary(each[rng.integers(len(each))], 0.12) for each in (_WALLS, _ROOFS))
                self.buildings.append(Building(footprint, rng.uniform(*height_m), walls, roof))
                self.claim(footprint.grown(1))

    def _plant_tree(self, block: Plot) -> None:
        east, north, size, slimness, species = self._rng.uniform(size=5).tolist()
        height_m = 5 + 8 * size
        width_m = height_m * (0.7 - 0.25 * slimness)
        crown = Plot(
            block.x_m + (east - 0.5) * block.width_m, block.y_m + (north - 0.5) * block.depth_m, width_m, width_m
        )
        if self.is_free(crown, ("lawn",)):
            mesh, leaves = (meshes.CONIFER, (44, 84, 56)) if species < 0.3 else (meshes.BROADLEAF, (68, 112, 50))
            self._scenery.append(crown.instance(mesh, "tree", self._vary(leaves, 0.2), 0.0, height_m))
            self.claim(crown)
