"""Measures range from the parallax of image features, for the directions in which a depth camera has no reading."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Array, Pose

MAX_RANGE_M = 100.0

_IMAGE_WIDTH_PX = 192
_MAX_FEATURE_COUNT, _FEATURE_SPACING_PX = 300, 6
_MIN_CORNER_RESPONSE = 2e-4
"""OpenCV's minimum eigenvalue. A right-angled corner with a contrast of about 12 gray levels reaches it."""
_MAX_ROUND_TRIP_ERROR_PX = 0.7
_ANGLE_TOLERANCE_RAD = math.radians(0.6)
"""The bound on a bearing's error, from the tracker and the attitude estimate together."""
_DRIFT_FRACTION = 0.1
"""The tracker's drift, as a fraction of the parallax."""
_MIN_PARALLAX_RAD = 3 * _ANGLE_TOLERANCE_RAD
_MIN_BASELINE_M = 0.6
"""Across the ray. With less, the tracker's drift in a turn would look like a near surface."""
_MAX_JUMP_FRACTION = 0.12
"""A static point's position agrees between consecutive frames to this fraction of its range."""
_SUPPORT_RADIUS_RAD, _SUPPORT_RANGE_FRACTION, _MIN_SUPPORT_COUNT = math.radians(15), 0.12, 2
_MAX_FRAME_INTERVAL_S = 0.7
_WINDOW_PX, _PYRAMID_LEVELS = (9, 9), 2
_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)


@dataclass(frozen=True, eq=False)
class ColorView:
    """A color frame, reduced to the size at which it is analyzed."""

    time_s: float
    rgb: Array
    camera: Pinhole
    pose: Pose
    """The camera's, in the world."""

    @classmethod
    def from_frame(cls, time_s: float, rgb: Array, camera: Pinhole, pose: Pose) -> "ColorView":
        size = _IMAGE_WIDTH_PX, max(round(_IMAGE_WIDTH_PX * camera.height / camera.width), 1)
        return cls(time_s, cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), camera.resized(*size), pose)

    def project(self, points_m: Array) -> Array:
        """Returns (column, row) of world points. One behind the camera lands far outside the image."""
        local_m = self.pose.to_body(points_m)
        is_behind = local_m[..., :1] < 1e-3
        return np.asarray(np.where(is_behind, -1e4, self.camera.project(np.where(is_behind, 1, local_m))), np.float32)

    def unproject(self, pixels: Array) -> Array:
        """Returns the unit vectors, in the world, through (n, 2) columns and rows."""
        camera = self.camera
        rays = np.column_stack([np.ones(len(pixels)), ((camera.cx, camera.cy) - pixels) / (camera.fx, camera.fy)])
        return np.asarray(rays / np.linalg.norm(rays, axis=1, keepdims=True) @ self.pose.rotation.T)


@dataclass(frozen=True, eq=False)
class Parallax:
    """What the tracked features of one frame show. Points are in the world."""

    view: ColorView
    surface_points_m: Array
    """The features that have enough parallax to be triangulated."""
    bound_points_m: Array
    """For every feature, the nearest point on its ray at which it can be."""


class MotionStereo:
    """Tracks corners between frames, and triangulates each against the pose at which it was first seen."""

    def __init__(self) -> None:
        self._previous: tuple[ColorView, Array] | None = None
        self._pixels: Array = np.empty((0, 2), np.float32)
        self._anchors: Array = np.empty((0, 3, 3))
        """For each feature: the first viewpoint, the first direction, and the last position (NaN if it has none)."""

    def update(self, view: ColorView) -> Parallax:
        gray = cv2.cvtColor(view.rgb, cv2.COLOR_RGB2GRAY)
        self._select(self._track(view, gray))
        self._detect(view, gray)
        self._previous = view, gray
        return self._triangulate(view)

    def _select(self, mask: Array) -> None:
        self._pixels, self._anchors = self._pixels[mask], self._anchors[mask]

    def _track(self, view: ColorView, gray: Array) -> Array:
        """Moves the features into `view`, and returns which of them were found there."""
        if self._previous is None or not len(self._pixels):
            return np.zeros(len(self._pixels), bool)
        previous, previous_gray = self._previous
        if view.time_s - previous.time_s > _MAX_FRAME_INTERVAL_S or previous_gray.shape != gray.shape:
            return np.zeros(len(self._pixels), bool)
        # The initial guess removes the rotation, and the translation where the range is known.
        start, points_m = self._pixels, self._anchors[:, 2]
        distant_m = previous.pose.position_m + 10 * MAX_RANGE_M * previous.unproject(start)
        guess = view.project(np.where(np.isnan(points_m), distant_m, points_m))
        self._pixels, is_found = _compute_flow(previous_gray, gray, start, guess)
        returned, is_returned = _compute_flow(gray, previous_gray, self._pixels, start + (self._pixels - guess))
        is_inside = ((self._pixels >= 0) & (self._pixels <= np.subtract(gray.shape[::-1], 1))).all(axis=1)
        is_consistent = np.hypot(*(returned - start).T) < _MAX_ROUND_TRIP_ERROR_PX
        return np.asarray(is_found & is_returned & is_inside & is_consistent)

    def _detect(self, view: ColorView, gray: Array) -> None:
        # An absolute threshold, since one relative to the best corner finds features in the noise of a blank image.
        response = cv2.cornerMinEigenVal(gray, 3)
        columns, rows = self._pixels.round().astype(int).T
        response[rows, columns] = np.inf
        size = 2 * _FEATURE_SPACING_PX - 1
        is_peak = response == cv2.dilate(response, np.ones((size, size), np.uint8))
        rows, columns = np.nonzero(is_peak & (response > _MIN_CORNER_RESPONSE) & np.isfinite(response))
        strongest = np.argsort(-response[rows, columns])[: _MAX_FEATURE_COUNT - len(self._pixels)]
        pixels = np.column_stack([columns, rows])[strongest].astype(np.float32)
        anchors = np.full((len(pixels), 3, 3), np.nan)
        anchors[:, 0], anchors[:, 1] = view.pose.position_m, view.unproject(pixels)
        self._pixels, self._anchors = np.vstack([self._pixels, pixels]), np.vstack([self._anchors, anchors])

    def _triangulate(self, view: ColorView) -> Parallax:
        position_m, directions = view.pose.position_m, view.unproject(self._pixels)
        origins_m, first_directions, last_points_m = self._anchors.transpose(1, 0, 2)
        along_m = np.einsum("ij,ij->i", position_m - origins_m, directions)
        across_m = position_m - origins_m - along_m[:, None] * directions
        baselines_m = np.linalg.norm(across_m, axis=1)
        epipolar_axes = across_m / np.maximum(baselines_m, 1e-9)[:, None]
        offsets = first_directions / np.einsum("ij,ij->i", first_directions, directions)[:, None] - directions
        parallax = np.einsum("ij,ij->i", offsets, epipolar_axes).clip(0)
        tolerance = _ANGLE_TOLERANCE_RAD + _DRIFT_FRACTION * parallax
        is_static = np.linalg.norm(offsets - parallax[:, None] * epipolar_axes, axis=1) < tolerance

        min_ranges_m = (baselines_m / (parallax + tolerance) - along_m).clip(0.5, MAX_RANGE_M)
        ranges_m = baselines_m / np.maximum(parallax, 1e-9) - along_m
        is_resolved = (
            (parallax > _MIN_PARALLAX_RAD)
            & (baselines_m > _MIN_BASELINE_M)
            & (ranges_m > 0.5)
            & (ranges_m < MAX_RANGE_M)
        )
        points_m = np.where(is_resolved[:, None], position_m + ranges_m[:, None] * directions, np.nan)
        is_repeated = np.linalg.norm(points_m - last_points_m, axis=1) < _MAX_JUMP_FRACTION * ranges_m
        self._anchors[:, 2] = points_m
        self._select(is_static)
        bounds_m = position_m + min_ranges_m[:, None] * directions
        is_valid = is_static & is_repeated
        is_valid[is_valid] = _has_support(directions[is_valid], ranges_m[is_valid])
        return Parallax(view, points_m[is_valid], bounds_m[is_static])


def _has_support(directions: Array, ranges_m: Array) -> Array:
    """Returns which features have neighbors at a similar range. A mismatched feature has none."""
    is_neighbor = directions @ directions.T > math.cos(_SUPPORT_RADIUS_RAD)
    is_similar = np.abs(ranges_m - ranges_m[:, None]) < _SUPPORT_RANGE_FRACTION * ranges_m[:, None]
    return np.asarray((is_neighbor & is_similar).sum(axis=1) > _MIN_SUPPORT_COUNT)


def _compute_flow(source: Array, target: Array, pixels: Array, guess: Array) -> tuple[Array, Array]:
    found, status, _ = cv2.calcOpticalFlowPyrLK(
        source,
        target,
        pixels,
        guess.copy(),
        winSize=_WINDOW_PX,
        maxLevel=_PYRAMID_LEVELS,
        criteria=_CRITERIA,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return found, status.ravel().astype(bool)
