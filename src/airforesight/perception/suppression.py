"""Non-maximum suppression for boxes from overlapping tiles at several scales."""

import numpy as np

from airforesight.geometry.frames import Array
from airforesight.perception.boxes import compute_areas, compute_intersections

_MAX_IOU, _MAX_CONTAINMENT = 0.4, 0.7


def cluster_boxes(boxes: Array, scores: Array) -> list[Array]:
    """Groups the boxes that show one object. Returns each group's indices, best first, for the best group first.

    A box joins a better one if they overlap, or if either lies mostly inside the other. The second rule removes parts,
    boxes that a tile's edge cut, and boxes around several objects.
    """
    remaining, areas, clusters = np.argsort(-scores, kind="stable"), np.maximum(compute_areas(boxes), 1e-9), []
    while len(remaining):
        best = remaining[0]
        intersections = compute_intersections(boxes[best][None], boxes[remaining])[0]
        is_duplicate = intersections > _MAX_IOU * (areas[best] + areas[remaining] - intersections)
        is_duplicate |= intersections > _MAX_CONTAINMENT * np.minimum(areas[best], areas[remaining])
        is_duplicate[0] = True
        clusters.append(remaining[is_duplicate])
        remaining = remaining[~is_duplicate]
    return clusters
