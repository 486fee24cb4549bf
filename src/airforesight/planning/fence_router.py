"""Redirects moves so that they follow the sides of a polygonal fence instead of crossing them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy.sparse.csgraph import dijkstra

from airforesight.geometry.frames import Array
from airforesight.geometry.polygons import corners_to_polygon, inset_polygon

_ROUTE_INSETS_M = (6.0, 3.0, 1.6)
"""Distances between a route's vertices and the fence. The first one that connects start and goal is used."""
_DIRECT_CLEARANCE_M = 3.0
"""A move that keeps this distance from the fence is not redirected."""
_FINAL_MOVE_M = 8.0
"""A shorter move ends at its destination, which may be nearer to the fence than `_DIRECT_CLEARANCE_M`."""
_NOTCH_PROBE_FACTOR = 2.5
"""A move is shortened when a notch is within this multiple of its length."""
_LOOKAHEAD_M = 6.0
"""On a detour, the vehicle steers to be back on the inset fence within this distance."""
_HEAD_ON_COSINE = math.cos(math.radians(25))
"""A move within this angle of a side's outward normal does not slide along that side."""
_TOLERANCE_M = 0.01


class _VisibilityGraph:
    """The reflex vertices of one connected part of the inset fence, and the straight segments between them."""

    def __init__(self, region: shapely.Polygon, inset_m: float) -> None:
        self.region, self.inset_m = region, inset_m
        self._padded_region = region.buffer(_TOLERANCE_M, join_style="mitre")
        shapely.prepare(self._padded_region)
        corners_m = shapely.get_coordinates(shapely.geometry.polygon.orient(region).exterior)[:-1]
        incoming_m, outgoing_m = corners_m - np.roll(corners_m, 1, axis=0), np.roll(corners_m, -1, axis=0) - corners_m
        is_reflex = _compute_cross_products(incoming_m, outgoing_m) < 0
        self._vertices_m, self._sides_m = corners_m[is_reflex], (incoming_m[is_reflex], outgoing_m[is_reflex])

    def plan_route(self, goal_m: Array) -> "_Route":
        """Returns the shortest distances to `goal_m`, which must lie in `region`."""
        nodes_m = np.vstack([self._vertices_m, goal_m])
        lengths_m = np.pad(self._edge_lengths_m, (0, 1))
        lengths_m[-1, :-1] = self._measure_segments(goal_m, self._vertices_m)
        return _Route(nodes_m, dijkstra(lengths_m, directed=False, indices=len(nodes_m) - 1), self)

    @cached_property
    def _edge_lengths_m(self) -> Array:
        # A shortest path uses only segments that are tangent to the boundary at both ends.
        offsets_m = self._vertices_m - self._vertices_m[:, None]
        incoming, outgoing = (_compute_cross_products(offsets_m, side_m[:, None]) for side_m in self._sides_m)
        is_tangent = (incoming * outgoing <= 0) | (np.minimum(abs(incoming), abs(outgoing)) < _TOLERANCE_M)
        rows, columns = np.nonzero(np.triu(is_tangent & is_tangent.T, 1))
        lengths_m = np.zeros(is_tangent.shape)
        lengths_m[rows, columns] = self._measure_segments(self._vertices_m[rows], self._vertices_m[columns])
        return lengths_m

    def _measure_segments(self, starts_m: Array, ends_m: Array) -> Array:
        """Returns each segment's length, or 0, which csgraph reads as no edge, if it leaves the region."""
        is_inside = shapely.covers(self._padded_region, _build_segments(starts_m, ends_m))
        return np.asarray(is_inside * np.maximum(np.linalg.norm(ends_m - starts_m, axis=1), _TOLERANCE_M))


@dataclass(frozen=True)
class _Route:
    """Graph nodes, of which the last is the goal, and each node's shortest distance to the goal."""

    nodes_m: Array
    remaining_m: Array
    graph: _VisibilityGraph


class FenceRouter:
    """Routes in the horizontal plane. It keeps the detour in progress, so call `reset` when the destination changes."""

    def __init__(self) -> None:
        self._corners_m: Array = np.empty((0, 2))
        self._polygon = self._boundary = shapely.Polygon()
        self._insets: dict[float, shapely.Geometry] = {}
        self._graphs: dict[float, list[_VisibilityGraph]] = {}
        self._detour: _Route | None = None

    def set_polygon(self, corners_m: Array) -> bool:
        """Sets the fence to the (n, 2) `corners_m`, and returns whether it changed. Under three corners is no fence."""
        if corners_m is self._corners_m or np.array_equal(corners_m, self._corners_m):
            return False
        self._corners_m, self._polygon = corners_m, corners_to_polygon(corners_m)
        self._boundary = self._polygon.boundary
        shapely.prepare([self._polygon, self._boundary])
        self._insets, self._graphs, self._detour = {}, {}, None
        return True

    def reset(self) -> None:
        """Discards the detour in progress."""
        self._detour = None

    def contains(self, points_m: Array, margin_m: float = 0.0) -> Array:
        """Returns which of the (..., 2) or (..., 3) points are at least `margin_m` inside. With no fence, all are."""
        east_m, north_m = points_m[..., 0], points_m[..., 1]
        if self._polygon.is_empty or not east_m.size:
            return np.ones(east_m.shape, bool)
        if margin_m not in self._insets:
            if len(self._insets) > 16:
                self._insets.clear()
            self._insets[margin_m] = self._polygon.buffer(-margin_m)
            shapely.prepare(self._insets[margin_m])
        region, bounds_m = self._insets[margin_m], (east_m.min(), north_m.min(), east_m.max(), north_m.max())
        if np.isfinite(bounds_m).all() and region.contains(shapely.box(*bounds_m)):
            return np.ones(east_m.shape, bool)
        return np.asarray(shapely.intersects_xy(region, east_m, north_m))

    def route_move(self, position_m: Array, move_m: Array) -> Array:
        """Returns `move_m` turned about the vertical so that it stays inside the fence.

        A move across a notch follows the shortest route to where its ray re-enters the fence, and one that ends
        just before a notch is shortened. An oblique move slides along the side. `move_m` itself is returned if it is
        clear of the fence, or points straight out of it.
        """
        start_m, length_m = position_m[:2], math.hypot(move_m[0], move_m[1])
        if not (_TOLERANCE_M < length_m < math.inf and shapely.contains_xy(self._polygon, *start_m)):
            return move_m
        direction = move_m[:2] / length_m
        target_m = self._follow_detour(start_m, direction, length_m)
        if target_m is None:
            target_m = self._choose_target(start_m, direction, length_m)
        if target_m is None:
            return self._shorten_before_notch(start_m, move_m, length_m)
        if (distance_m := math.dist(target_m, start_m)) < _TOLERANCE_M:
            return move_m
        offset_m = target_m - start_m
        if self._detour and distance_m > _LOOKAHEAD_M:
            # A turn may overshoot toward a side. Aiming at a distant node would leave the vehicle there.
            graph = self._detour.graph
            lookahead_m = _project_point(start_m + offset_m * (_LOOKAHEAD_M / distance_m), graph.region)
            if (lookahead_m - start_m) @ offset_m > 0 and self._is_visible(start_m, lookahead_m, graph.inset_m):
                offset_m = lookahead_m - start_m
        return np.append(offset_m * (length_m / np.linalg.norm(offset_m)), move_m[2:])

    def _shorten_before_notch(self, start_m: Array, move_m: Array, length_m: float) -> Array:
        """Scales down a move toward a notch, which slows the vehicle before `offboard` has to brake for the fence.

        It is too early to turn: the destination may lie in front of the notch.
        """
        probe = _build_segments(start_m, start_m + move_m[:2] * _NOTCH_PROBE_FACTOR)
        if length_m < _FINAL_MOVE_M or not self._boundary.intersects(probe):
            return move_m
        crossings_m = self._find_crossings(start_m, move_m[:2] / length_m)
        if len(crossings_m) < 3:
            return move_m
        distance_m = math.dist(_find_nearest(crossings_m, start_m), start_m)
        return move_m * (distance_m / (_NOTCH_PROBE_FACTOR * length_m)) if distance_m > length_m else move_m

    def _find_crossings(self, start_m: Array, direction: Array) -> Array:
        return np.asarray(shapely.get_coordinates(self._boundary.intersection(self._build_ray(start_m, direction))))

    def _build_ray(self, start_m: Array, direction: Array) -> shapely.Geometry:
        return _build_segments(start_m, start_m + direction * self._boundary.length)

    def _follow_detour(self, start_m: Array, direction: Array, length_m: float) -> Array | None:
        """Returns the detour's next node, or None if there is no detour or it has just ended."""
        if (detour := self._detour) is None:
            return None
        target_m, goal_m = self._find_next_node(detour, start_m), detour.nodes_m[-1]
        if target_m is not None and np.array_equal(target_m, goal_m):
            # A move that is clear for only its own length may still lead back across the notch.
            distance_m = math.dist(start_m, goal_m)
            ray = _build_segments(start_m, start_m + direction * max(length_m, distance_m))
            if distance_m < _ROUTE_INSETS_M[0] or not self._is_near_fence(ray, detour.graph.inset_m / 2):
                target_m = None
        if target_m is None:
            self._detour = None
        return target_m

    def _choose_target(self, start_m: Array, direction: Array, length_m: float) -> Array | None:
        """Returns the point to steer at, or None to leave the move unchanged. Starts a detour at a notch."""
        end_m = start_m + direction * length_m
        segment = _build_segments(start_m, end_m)
        if not self._is_near_fence(segment, _DIRECT_CLEARANCE_M):
            return None
        if self._boundary.intersects(segment):
            if (target_m := self._start_detour(start_m, direction)) is not None:
                return target_m
        elif length_m < _FINAL_MOVE_M:
            return None
        return self._slide_along_side(start_m, end_m, direction)

    def _start_detour(self, start_m: Array, direction: Array) -> Array | None:
        """Commits to the point where the ray re-enters the inset fence, if any, and returns the first node."""
        outside_ray = self._build_ray(_find_nearest(self._find_crossings(start_m, direction), start_m), direction)
        for inset_m in _ROUTE_INSETS_M:
            entries = [
                (_find_nearest(entries_m, start_m), graph)
                for graph in self._get_graphs(inset_m)
                if len(entries_m := shapely.get_coordinates(graph.region.intersection(outside_ray)))
            ]
            if not entries:
                continue
            goal_m, graph = min(entries, key=lambda entry: math.dist(entry[0], start_m))
            if graph is not self._find_graph(inset_m, start_m):
                continue
            route = graph.plan_route(goal_m)
            if (target_m := self._find_next_node(route, start_m)) is not None:
                self._detour = route
                return target_m
        return None

    def _slide_along_side(self, start_m: Array, end_m: Array, direction: Array) -> Array | None:
        """Returns the first node toward the projection of `end_m` on the inset fence, or None for a head-on move."""
        for inset_m in _ROUTE_INSETS_M:
            graph = self._find_graph(inset_m, start_m)
            if graph is None or graph.region.distance(shapely.Point(start_m)) > 2 * inset_m:
                continue
            goal_m = _project_point(end_m, graph.region)
            outward_m = end_m - goal_m
            if outward_m @ direction > _HEAD_ON_COSINE * np.linalg.norm(outward_m) + _TOLERANCE_M:
                return None
            if (goal_m - start_m) @ direction <= 0:
                return None
            if self._is_visible(start_m, goal_m, inset_m):
                return goal_m
            return self._find_next_node(graph.plan_route(goal_m), start_m)
        return None

    def _find_next_node(self, route: _Route, start_m: Array) -> Array | None:
        """Returns the visible node on the shortest route from `start_m`, or None if the goal is unreachable."""
        distances_m = np.linalg.norm(route.nodes_m - start_m, axis=1)
        # The weight breaks ties between collinear nodes in favor of the one nearer to the goal.
        costs_m = np.where(
            self._is_visible(start_m, route.nodes_m, route.graph.inset_m),
            distances_m + 1.001 * route.remaining_m,
            np.inf,
        )
        return route.nodes_m[costs_m.argmin()] if np.isfinite(costs_m).any() else None

    def _is_visible(self, start_m: Array, ends_m: Array, inset_m: float) -> Array:
        """Returns which segments keep half of `inset_m` from the fence, or about the clearance of `start_m` if less."""
        clearance_m = min(inset_m / 2, 0.9 * self._boundary.distance(shapely.Point(start_m)))
        return np.logical_not(self._is_near_fence(_build_segments(start_m, ends_m), clearance_m))

    def _is_near_fence(self, segments: Array, clearance_m: float) -> Array:
        return np.asarray(shapely.dwithin(self._boundary, segments, clearance_m))

    def _find_graph(self, inset_m: float, point_m: Array) -> _VisibilityGraph | None:
        """Returns the graph of the nearest part of the inset fence that `point_m` can reach in a straight line."""
        projections = [(_project_point(point_m, graph.region), graph) for graph in self._get_graphs(inset_m)]
        projections.sort(key=lambda projection: math.dist(projection[0], point_m))
        return next((graph for end_m, graph in projections if self._is_visible(point_m, end_m, inset_m)), None)

    def _get_graphs(self, inset_m: float) -> list[_VisibilityGraph]:
        if inset_m not in self._graphs:
            self._graphs[inset_m] = [_VisibilityGraph(part, inset_m) for part in inset_polygon(self._polygon, inset_m)]
        return self._graphs[inset_m]


def _build_segments(starts_m: Array, ends_m: Array) -> shapely.Geometry:
    return shapely.linestrings(np.stack(np.broadcast_arrays(starts_m, ends_m), axis=-2))


def _compute_cross_products(first: Array, second: Array) -> Array:
    return np.asarray(first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0])


def _find_nearest(points_m: Array, reference_m: Array) -> Array:
    return np.asarray(points_m[np.linalg.norm(points_m - reference_m, axis=1).argmin()])


def _project_point(point_m: Array, region: shapely.Polygon) -> Array:
    return np.asarray(shapely.get_coordinates(shapely.shortest_line(region, shapely.Point(point_m)))[0])
