"""Tells a camera that has failed but still publishes from one that works. Each check looks at a few rows."""

import math

import numpy as np

from airforesight.errors import InputError
from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Array

_ROWS = 16
_BLACK, _WHITE = 12, 250
_NOISE_STEP = 55
"""Neighbouring pixels differ by 85 on average in random bytes, and by far less in any scene."""
_FROZEN_OVER_M = 3.0
_DROPOUT_M, _NEAR_RANGE_FRACTION, _MIN_NEAR_FRACTION = 1.5, 0.6, 0.3
_NEAR_RANGE_M = 2.0
"""A constant reading within this range stops the vehicle as a wall does."""


def sample_of(pixels: Array) -> Array:
    return pixels[:: max(len(pixels) // _ROWS, 1)]


def check_exposure(rgb: Array) -> None:
    if rgb.max() < _BLACK or rgb.min() > _WHITE:
        shade = "black" if rgb.max() < _BLACK else "white"
        raise InputError(f"its image is all {shade}: check the lens cap and the exposure.")


def check_for_noise(rgb: Array) -> None:
    if rgb.shape[1] > 1 and np.abs(np.diff(rgb[..., 1].astype(np.int16), axis=1)).mean() > _NOISE_STEP:
        raise InputError("its image is noise: check its cable and its driver's pixel format.")


def check_readings(depth_m: Array, least_share: float) -> None:
    if 1 - np.isnan(depth_m).mean() < least_share:
        raise InputError("its depth image has next to no readings: check the sensor.")


def get_constant_reading_m(depth_m: Array) -> float | None:
    """Returns the value that all readings have, NaN if there are no readings, and None if they differ."""
    min_m = float(np.fmin.reduce(depth_m, axis=None))
    return None if np.fmax.reduce(depth_m, axis=None) > min_m else min_m


def check_constant_depth(reading_m: float, camera: Pinhole, rotation: Array, height_m: float, *, landed: bool) -> None:
    """Raises InputError if a camera `height_m` above level ground would have measured less than `reading_m`.

    Args:
        rotation: The camera's orientation in the world.
        landed: Only then is the ground certain to be in range. In flight, no finite reading is no fault.
    """
    if not math.isfinite(reading_m):
        if landed and reading_m != -math.inf:
            raise InputError("its depth image has no readings although the ground is in view: check the sensor.")
        return
    forward, left, up = rotation[2]
    max_descent = abs(left) * camera.width / 2 / camera.fx + abs(up) * camera.height / 2 / camera.fy - forward
    if reading_m > _NEAR_RANGE_M and reading_m * max_descent > 2 * abs(height_m):
        raise InputError(
            f"its depth image is a constant {reading_m:.1f} m although the ground is nearer: check the sensor."
        )


class DropoutWatch:
    """Tells a depth sensor that fails in flight from one that has nothing within its range.

    A scene leaves the range gradually and at its far end. A failure removes near readings between two frames.
    """

    def __init__(self) -> None:
        self._range_m = 0.0
        self._near_seen_m: Array | None = None
        """The position of the last frame, if much of it was near."""
        self._has_failed = False

    def check(self, depth_m: Array, position_m: Array) -> None:
        """Raises InputError from the frame in which the readings vanish, until they return."""
        if np.isnan(depth_m).all():
            self._has_failed |= self._near_seen_m is not None and math.dist(position_m, self._near_seen_m) < _DROPOUT_M
            if self._has_failed:
                raise InputError("its depth image suddenly has no readings: check the sensor.")
        self._range_m = max(self._range_m, float(depth_m.max(where=np.isfinite(depth_m), initial=0)))
        is_near = (depth_m < _NEAR_RANGE_FRACTION * self._range_m).mean() > _MIN_NEAR_FRACTION
        self._near_seen_m, self._has_failed = position_m if is_near else None, False


class FreezeWatch:
    """A driver that has lost its sensor may go on sending its last frame, under new stamps."""

    def __init__(self) -> None:
        self._bytes, self._first_seen_m = b"", np.zeros(3)

    def check(self, sample: Array, position_m: Array) -> None:
        if (content := sample.tobytes()) != self._bytes:
            self._bytes, self._first_seen_m = content, position_m
        elif math.dist(position_m, self._first_seen_m) > _FROZEN_OVER_M and _has_detail(sample):
            raise InputError("its image has frozen while the vehicle moves: restart its driver.")


def _has_detail(sample: Array) -> bool:
    """Sky and featureless ground look the same from every position. A tilted horizon adds one edge to a row."""
    values = np.atleast_3d(np.nan_to_num(sample))
    edge_counts = (values[:, 1:] != values[:, :-1]).any(axis=2).sum(axis=1)
    return bool(edge_counts.max() > 1)
