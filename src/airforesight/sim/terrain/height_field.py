"""A height field, rasterised with view-dependent level of detail.

The grid is triangulated by longest-edge bisection. A vertex's error and bounding sphere enclose those of its
descendants, so neighbouring triangles agree on each split and the mesh has no cracks (Lindstrom and Pascucci's method).
"""

import math

import numpy as np
from numba import njit

from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Array, Pose
from airforesight.sim.raster import Vector

_HEIGHT, _ERROR, _RADIUS = range(3)
_STACK_DEPTH = 64
_TOLERANCE_RAD = 0.008
"""The largest height error that is left unrefined, as an angle at the camera."""
_MAX_TOLERANCE_PX = 3.0
_NEAR_M = 0.01


class HeightField:
    """Heights on a square grid that is centred on the origin. Outside the grid the height is 0."""

    def __init__(self, heights_m: Array, spacing_m: float) -> None:
        """`heights_m` is indexed by north, then east. Its side is a power of two plus one, and its border is 0."""
        self.heights_m, self.spacing_m = heights_m, spacing_m
        self.half_width_m = (len(heights_m) - 1) * spacing_m / 2
        self._vertices = _build_hierarchy(np.ascontiguousarray(heights_m, np.float32), spacing_m)

    def interpolate_height_m(self, x_m: float, y_m: float) -> float:
        if not (abs(x_m) < self.half_width_m - 1e-6 and abs(y_m) < self.half_width_m - 1e-6):
            return 0.0
        column, east = divmod((x_m + self.half_width_m) / self.spacing_m, 1)
        row, north = divmod((y_m + self.half_width_m) / self.spacing_m, 1)
        (a, b), (c, d) = self.heights_m[int(row) : int(row) + 2, int(column) : int(column) + 2].tolist()
        return float((a + (b - a) * east) * (1 - north) + (c + (d - c) * east) * north)

    def select_square(self, x_m: float, y_m: float, radius_m: float) -> tuple[slice, slice]:
        """Returns the rows and columns of the vertices within `radius_m` on both axes, rounded to the grid."""
        rows, columns = (
            slice(
                max(round((centre_m - radius_m + self.half_width_m) / self.spacing_m), 0),
                max(round((centre_m + radius_m + self.half_width_m) / self.spacing_m) + 1, 0),
            )
            for centre_m in (y_m, x_m)
        )
        return rows, columns

    def rasterize(self, camera: Pinhole, pose: Pose) -> Array:
        """Returns 1 / planar depth for each pixel, and 0 where the pixel does not see the grid."""
        forward, left, up = np.asarray(pose.rotation, float).T
        projection = np.array([forward, camera.cx * forward - camera.fx * left, camera.cy * forward - camera.fy * up])
        far_edges = np.outer((camera.width - 1, camera.height - 1), forward) - projection[1:]
        frustum = np.vstack([projection[1:], far_edges])
        frustum /= np.linalg.norm(frustum, axis=1, keepdims=True)
        corner_m = np.array([-self.half_width_m, -self.half_width_m, 0.0]) - pose.position_m
        inverse_depth = np.zeros((camera.height, camera.width), np.float32)
        tolerance_rad = min(_TOLERANCE_RAD, _MAX_TOLERANCE_PX / camera.fx)
        _draw_mesh(self._vertices, self.spacing_m, corner_m, projection, frustum, tolerance_rad, inverse_depth)
        return inverse_depth


@njit(cache=True)
def _enclose(
    vertices: Array, spacing_m: float, row: int, column: int, row_step: int, column_step: int, are_children: bool
) -> None:
    """Grows a vertex's radius to enclose the vertices at this step and its quarter turns, with children's bounds."""
    for _ in range(4):
        row_step, column_step = column_step, -row_step
        if 0 <= row + row_step < len(vertices) and 0 <= column + column_step < len(vertices):
            other_row, other_column = row + row_step, column + column_step
            rise_m = vertices[other_row, other_column, _HEIGHT] - vertices[row, column, _HEIGHT]
            radius_m = math.sqrt((row_step**2 + column_step**2) * spacing_m**2 + rise_m**2)
            if are_children:
                radius_m += vertices[other_row, other_column, _RADIUS]
                error_m = vertices[other_row, other_column, _ERROR]
                vertices[row, column, _ERROR] = max(vertices[row, column, _ERROR], error_m)
            vertices[row, column, _RADIUS] = max(vertices[row, column, _RADIUS], radius_m)


@njit(cache=True)
def _build_hierarchy(heights_m: Array, spacing_m: float) -> Array:
    """Returns the height, nested error and nested bounding radius of each vertex, all in metres."""
    size = len(heights_m)
    vertices = np.zeros((size, size, 3), np.float32)
    vertices[:, :, _HEIGHT] = heights_m
    step = 1
    while step < size - 1:
        for row in range(0, size, step):
            row_step = step * (row // step % 2)
            for column in range(step - row_step, size, 2 * step):
                ends_m = heights_m[row - row_step, column - step + row_step]
                ends_m += heights_m[row + row_step, column + step - row_step]
                vertices[row, column, _ERROR] = abs(heights_m[row, column] - ends_m / 2)
                _enclose(vertices, spacing_m, row, column, step // 2, step // 2, True)
                _enclose(vertices, spacing_m, row, column, 0, step, False)
        for row in range(step, size, 2 * step):
            for column in range(step, size, 2 * step):
                column_step = -step if (row // (2 * step) + column // (2 * step)) % 2 else step
                ends_m = heights_m[row - step, column - column_step] + heights_m[row + step, column + column_step]
                vertices[row, column, _ERROR] = abs(heights_m[row, column] - ends_m / 2)
                _enclose(vertices, spacing_m, row, column, 0, step, True)
        step *= 2
    return vertices


@njit(cache=True, fastmath=True, inline="always")
def _dot(matrix: Array, row: int, point: Vector) -> float:
    product: float = matrix[row, 0] * point[0] + matrix[row, 1] * point[1] + matrix[row, 2] * point[2]
    return product


@njit(cache=True, fastmath=True, inline="always")
def _locate_vertex(vertices: Array, spacing_m: float, corner_m: Array, row: int, column: int) -> Vector:
    height_m = vertices[np.uint32(row), np.uint32(column), _HEIGHT]
    return corner_m[0] + column * spacing_m, corner_m[1] + row * spacing_m, corner_m[2] + height_m


@njit(cache=True, fastmath=True, inline="always")
def _project(projection: Array, point: Vector) -> Vector:
    return _dot(projection, 0, point), _dot(projection, 1, point), _dot(projection, 2, point)


@njit(cache=True, fastmath=True, inline="always")
def _bound_columns(offset: float, slope: float, inverse: float, left: float, right: float) -> tuple[float, float]:
    """Narrows a span to where `offset + slope * column` is not negative. `inverse` is 1 / `slope`."""
    if slope > 0.0:
        return max(left, -offset * inverse), right
    return left, min(right, -offset * inverse)


@njit(cache=True, fastmath=True, error_model="numpy", inline="always")
def _draw_triangle(a: Vector, b: Vector, c: Vector, inverse_depth: Array) -> None:
    """Depth-tests a counter-clockwise triangle with corners (depth, column * depth, row * depth)."""
    height, width = inverse_depth.shape
    edge_a = b[1] * c[2] - b[2] * c[1], b[2] * c[0] - b[0] * c[2], b[0] * c[1] - b[1] * c[0]
    volume = a[0] * edge_a[0] + a[1] * edge_a[1] + a[2] * edge_a[2]
    if volume >= 0.0 or max(a[0], b[0], c[0]) <= _NEAR_M:
        return
    top, bottom = 0, height - 1
    if min(a[0], b[0], c[0]) > _NEAR_M:
        rows = a[2] / a[0], b[2] / b[0], c[2] / c[0]
        top, bottom = max(top, math.ceil(min(rows) - 1e-6)), min(bottom, math.floor(max(rows) + 1e-6))
        if top > bottom:
            return
    edge_b = c[1] * a[2] - c[2] * a[1], c[2] * a[0] - c[0] * a[2], c[0] * a[1] - c[1] * a[0]
    edge_c = a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
    scale = 1.0 / volume
    slope_a, slope_b, slope_c = edge_a[1] * scale, edge_b[1] * scale, edge_c[1] * scale
    # An edge along a row has no slope: a tiny one rejects or accepts the whole row.
    inverse_a = 1.0 / slope_a if slope_a != 0.0 else -1e30
    inverse_b = 1.0 / slope_b if slope_b != 0.0 else -1e30
    inverse_c = 1.0 / slope_c if slope_c != 0.0 else -1e30
    gain = slope_a + slope_b + slope_c
    for row in range(np.uint32(top), np.uint32(bottom + 1)):
        offset_a = (edge_a[0] + edge_a[2] * row) * scale
        offset_b = (edge_b[0] + edge_b[2] * row) * scale
        offset_c = (edge_c[0] + edge_c[2] * row) * scale
        # The slack closes the seam where a shared edge runs exactly through pixel centres.
        slack = 1e-6 * abs(offset_a + offset_b + offset_c)
        left, right = _bound_columns(offset_a + slack, slope_a, inverse_a, 0.0, width - 1.0)
        left, right = _bound_columns(offset_b + slack, slope_b, inverse_b, left, right)
        left, right = _bound_columns(offset_c + slack, slope_c, inverse_c, left, right)
        if left <= right:
            base = offset_a + offset_b + offset_c
            for column in range(np.uint32(math.ceil(left)), np.uint32(math.floor(right) + 1)):
                inverse_depth[row, column] = max(inverse_depth[row, column], np.float32(base + gain * column))


@njit(cache=True, fastmath=True, error_model="numpy")
def _draw_mesh(
    vertices: Array,
    spacing_m: float,
    corner_m: Array,
    projection: Array,
    frustum: Array,
    tolerance_rad: float,
    inverse_depth: Array,
) -> None:
    """Refines and draws the visible triangles. `corner_m` is the south-west vertex, relative to the camera."""
    last = len(vertices) - 1
    # A triangle is the row and column of a, b and c, counter-clockwise, with the right angle at c.
    stack = np.empty((_STACK_DEPTH, 6), np.int64)
    stack[0], stack[1] = (0, 0, last, last, last, 0), (last, last, 0, 0, 0, last)
    count = 2
    while count:
        count -= 1
        a_row, a_column, b_row, b_column = stack[count, 0], stack[count, 1], stack[count, 2], stack[count, 3]
        c_row, c_column = stack[count, 4], stack[count, 5]
        if abs(a_row - c_row) + abs(a_column - c_column) > 1:
            row, column = (a_row + b_row) >> 1, (a_column + b_column) >> 1
            middle = _locate_vertex(vertices, spacing_m, corner_m, row, column)
            radius_m = vertices[row, column, _RADIUS]
            inside_m = min(
                _dot(frustum, 0, middle), _dot(frustum, 1, middle), _dot(frustum, 2, middle), _dot(frustum, 3, middle)
            )
            if inside_m < -radius_m:
                continue
            error_m = vertices[row, column, _ERROR]
            reach_m = error_m / tolerance_rad + radius_m
            if error_m > 0.0 and middle[0] ** 2 + middle[1] ** 2 + middle[2] ** 2 < reach_m**2:
                for index, value in enumerate((c_row, c_column, a_row, a_column, row, column)):
                    stack[count, index] = value
                for index, value in enumerate((b_row, b_column, c_row, c_column, row, column)):
                    stack[count + 1, index] = value
                count += 2
                continue
        _draw_triangle(
            _project(projection, _locate_vertex(vertices, spacing_m, corner_m, a_row, a_column)),
            _project(projection, _locate_vertex(vertices, spacing_m, corner_m, b_row, b_column)),
            _project(projection, _locate_vertex(vertices, spacing_m, corner_m, c_row, c_column)),
            inverse_depth,
        )
