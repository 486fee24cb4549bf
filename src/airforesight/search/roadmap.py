"""Shortest ways over the atlas at one height, around what stands higher and inside the area."""

import math
from functools import lru_cache

import numpy as np
from scipy import ndimage
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import dijkstra

from airforesight.geometry.frames import Array
from airforesight.search.atlas import CELL_M, Atlas

CLEARANCE_M = 4.5
_STEPS = [(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y]
# Nothing is impassable, so a vehicle that is pushed near a wall, or starts outside the area, still has a way.
_OUTSIDE_COST, _NEAR_WALL_COST, _WALL_COST = 2.0, 6.0, 60.0
_SHORTCUTS, _SAMPLES = 40, 60


class Roadmap:
    """Its nodes are the atlas's cells, each joined to its eight neighbours."""

    def __init__(self, atlas: Atlas, vehicle_m: Array, height_m: float) -> None:
        self._atlas, self._vehicle_m = atlas, vehicle_m[:2]
        self.walls = atlas.tops_m > height_m - CLEARANCE_M
        self._costs = np.where(atlas.inside, 1.0, _OUTSIDE_COST)
        self._costs[ndimage.maximum_filter(self.walls, 2 * math.ceil(CLEARANCE_M / CELL_M) + 1)] = _NEAR_WALL_COST
        self._costs[self.walls | ~atlas.flyable] = _WALL_COST
        edges = _lattice(self.walls.shape)
        graph = csr_matrix((edges.data * self._costs.ravel()[edges.indices], edges.indices, edges.indptr))
        lengths_m, self._previous = dijkstra(graph, indices=self._node_of(vehicle_m), return_predecessors=True)
        self.lengths_m = lengths_m.reshape(self.walls.shape)

    def toward(self, goal_m: Array) -> Array:
        """(x, y) of the furthest point on the way there that a straight line reaches at no greater cost."""
        nodes = [self._node_of(goal_m)]
        while (node := self._previous[nodes[-1]]) >= 0:
            nodes.append(node)
        tried = np.array(nodes[:-1] or nodes)[:: -(len(nodes) // _SHORTCUTS + 1)][::-1]
        ends_m = np.vstack([goal_m[:2], self._atlas.centres_m.reshape(-1, 2)[tried]])
        lines_m = np.linspace(self._vehicle_m, ends_m, _SAMPLES)
        straight_m = self._costs[self._atlas.index_of(lines_m)].mean(axis=0) * np.hypot(*(ends_m - self._vehicle_m).T)
        direct = straight_m <= self.lengths_m[self._atlas.index_of(ends_m)] + 2 * CELL_M
        direct[-1] = True
        return np.asarray(ends_m[direct.argmax()])

    def _node_of(self, point_m: Array) -> int:
        return int(np.ravel_multi_index(self._atlas.index_of(point_m), self.walls.shape))


@lru_cache(maxsize=1)
def _lattice(shape: tuple[int, int]) -> csr_matrix:
    """Each edge's length."""
    starts = np.argwhere(np.ones(shape, bool))
    ends = starts[:, None] + _STEPS
    nodes, steps = np.nonzero(((ends >= 0) & (ends < shape)).all(axis=2))
    neighbours = np.ravel_multi_index(tuple(ends[nodes, steps].T), shape)
    return csr_matrix((CELL_M * np.hypot(*np.transpose(_STEPS))[steps], (nodes, neighbours)))
