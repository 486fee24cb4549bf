"""Triangle meshes, and the shapes that buildings, trees and terrain are made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import ConvexHull

from airforesight.geometry.frames import Array

Colour = tuple[float, float, float]
_WHITE, _BARK = (255, 255, 255), (92, 70, 52)


@dataclass(frozen=True, eq=False)
class Triangles:
    corners: Array
    """(count, 3, 3), in metres."""
    colours: Array
    """(count, 3), 0 to 255."""
    painted: Array
    """Whether an instance's tint multiplies the triangle's colour."""

    @classmethod
    def of(cls, corners: Array, colour: Colour | None = None) -> "Triangles":
        """Triangles of one colour, or else of their instance's tint."""
        count = len(corners)
        return cls(
            corners.astype(np.float32), np.full((count, 3), colour or _WHITE, np.uint8), np.full(count, not colour)
        )

    @classmethod
    def join(cls, parts: Sequence["Triangles"]) -> "Triangles":
        return cls(
            np.concatenate([part.corners for part in parts]),
            np.concatenate([part.colours for part in parts]),
            np.concatenate([part.painted for part in parts]),
        )


@dataclass(frozen=True, eq=False)
class Mesh:
    """One shape at three levels of detail, finest first. It faces +x and stands on z = 0."""

    levels: tuple[Triangles, Triangles, Triangles]

    @classmethod
    def of(cls, triangles: Triangles) -> "Mesh":
        return cls((triangles, triangles, triangles))

    @cached_property
    def bounds_m(self) -> Array:
        """The lowest and the highest corner."""
        corners = self.levels[0].corners.reshape(-1, 3)
        return np.array([corners.min(axis=0), corners.max(axis=0)], float)

    @cached_property
    def size_m(self) -> Array:
        return np.asarray(self.bounds_m[1] - self.bounds_m[0])


def ribbon(left_m: Array, right_m: Array) -> Array:
    """Corners of the triangles between two polylines."""
    first = np.stack([left_m[:-1], right_m[:-1], right_m[1:]], axis=1)
    return np.concatenate([first, np.stack([left_m[:-1], right_m[1:], left_m[1:]], axis=1)])


def _solid(points: Array) -> Array:
    """Corners of the convex hull, without the underside, which nobody sees."""
    corners = points[ConvexHull(points).simplices]
    return np.asarray(corners[corners[..., 2].max(axis=1) > 0])


def _ring(count: int, radius: float, z: float, phase: float = 0.0) -> Array:
    angles = (np.arange(count) + phase) * 2 * np.pi / count
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles), np.full(count, z)])


def _tree(profile: Sequence[tuple[float, float]]) -> Mesh:
    """A trunk under a crown that has these radii at these heights."""
    trunk = Triangles.of(_solid(np.vstack([_ring(3, 0.05, 0.0), [0, 0, 0.7]])), _BARK)

    def level(sides: int, stride: int) -> Triangles:
        rings = [_ring(sides, radius, z, index / 2) for index, (radius, z) in enumerate(profile[::stride])]
        return Triangles.join([Triangles.of(_solid(np.vstack([*rings, [0, 0, 1]]))), trunk])

    return Mesh((level(10, 1), level(6, 1), level(4, 2)))


_SQUARE = _ring(4, 0.5**0.5, 0.0, phase=0.5)

# Each of these fills the unit cube that stands on the origin, so an instance's scale is its size.
TILE = Mesh.of(Triangles.of(_SQUARE[[[0, 1, 2], [0, 2, 3]]]))
BOX = Mesh.of(Triangles.of(_solid(np.vstack([_SQUARE, _SQUARE + np.array([0, 0, 1])]))))
CLOSED_BOX = Mesh.of(Triangles.join([BOX.levels[0], TILE.levels[0]]))
DISC = Mesh.of(Triangles.of(ribbon(_ring(32, 0.5, 0.0)[:17], _ring(32, 0.5, 0.0)[-np.arange(17)])))
GABLE = Mesh.of(Triangles.of(_solid(np.vstack([_SQUARE, [[-0.45, 0, 1], [0.45, 0, 1]]]))))
BROADLEAF = _tree([(0.36, 0.3), (0.5, 0.5), (0.46, 0.74), (0.28, 0.92)])
CONIFER = _tree([(0.5, 0.18), (0.36, 0.42)])
