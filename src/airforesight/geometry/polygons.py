"""Polygon validation and containment."""

import numpy as np
import shapely

from airforesight.geometry.frames import Array

MOST_CORNERS = 200


def check_polygon(numbers: tuple[float, ...], furthest_m: float) -> None:
    """`numbers` holds east and north of each corner, or nothing. The error is for a parameter's validator."""
    if numbers and (len(numbers) % 2 or len(numbers) < 6):
        raise ValueError("it should have at least three corners of two numbers each")
    corners_m = np.reshape(numbers, (-1, 2))
    if numbers and np.abs(corners_m).max() > furthest_m:
        raise ValueError(f"its corners should be within {furthest_m / 1000:g} km")
    if numbers and np.linalg.matrix_rank(corners_m - corners_m[0], tol=1e-3) < 2:
        raise ValueError("its corners should not all lie on one line, and any decimals take a point")
    if crosses_itself(corners_m):
        raise ValueError("its edges cross, so give its corners in order around it")


def is_inside_polygon(points_m: Array, corners_m: Array, margin_m: float = 0.0) -> Array:
    """Returns which of the (n, 2) or (n, 3) points lie inside the polygon, or within `margin_m` of its boundary."""
    edges_m = np.roll(corners_m, -1, axis=0) - corners_m
    offsets_m = points_m[:, None, :2] - corners_m
    is_below = offsets_m[..., 1] < 0
    spans_y = is_below != np.roll(is_below, -1, axis=1)
    is_left = edges_m[:, 0] * offsets_m[..., 1] > edges_m[:, 1] * offsets_m[..., 0]
    crossing_counts = (spans_y & (is_left == (edges_m[:, 1] > 0))).sum(axis=1)
    fractions = ((offsets_m * edges_m).sum(axis=2) / np.maximum((edges_m**2).sum(axis=1), 1e-12)).clip(0, 1)
    distances_m = np.linalg.norm(offsets_m - fractions[..., None] * edges_m, axis=2).min(axis=1)
    return np.asarray((crossing_counts % 2 == 1) | (distances_m <= margin_m))


def corners_to_polygon(corners_m: Array) -> shapely.Geometry:
    """Returns the valid area inside the (n, 2) corners: empty if they are fewer than three, or not finite."""
    if len(corners_m) < 3 or not np.isfinite(corners_m).all():
        return shapely.Polygon()
    return shapely.Polygon(corners_m).buffer(0)


def inset_polygon(polygon: shapely.Geometry, inset_m: float) -> list[shapely.Polygon]:
    """Returns the connected parts of `polygon` that are at least `inset_m` inside it, with mitred corners."""
    parts = shapely.get_parts(polygon.buffer(-inset_m, join_style="mitre", mitre_limit=1.5))
    return [part for part in parts if not part.is_empty]


def crosses_itself(corners: Array) -> bool:
    edges = np.roll(corners, -1, axis=0) - corners

    def side_of_edges(points: Array) -> Array:
        offsets = points - corners[:, None]
        return np.asarray(edges[:, None, 0] * offsets[..., 1] - edges[:, None, 1] * offsets[..., 0])

    straddles = side_of_edges(corners) * side_of_edges(np.roll(corners, -1, axis=0)) < 0
    return bool((straddles & straddles.T).any())
