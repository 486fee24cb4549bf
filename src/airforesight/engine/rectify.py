"""Resamples a real camera's image for an ideal pinhole camera at the same position."""

import math
from functools import lru_cache

import cv2
import numpy as np

from airforesight.engine.images import resized
from airforesight.errors import InputError
from airforesight.geometry.cameras import OPTICAL, Lens, Pinhole
from airforesight.geometry.frames import Array

UNSEEN = 128
"""The grey of what no camera sees. Black and white are colours that a target may have."""
_OUTSIDE = -10.0
_COEFFICIENTS = {"plumb_bob": (4, 5, 8), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}

Rotation = tuple[float, ...] | None
"""The row-major, hashable orientation of the output camera in the lens's FLU frame. None is the identity."""


def rectify_colour(rgb: Array, lens: Lens, output_camera: Pinhole, rotation: Rotation = None) -> Array:
    """A wider lens is cropped, and a narrower one is framed in grey."""
    is_aligned = not (lens.distorts or rotation)
    if is_aligned and lens.pinhole.is_close(output_camera):
        return rgb
    if is_aligned and lens.pinhole.resized(output_camera.width, output_camera.height).is_close(output_camera):
        return resized(rgb, output_camera.width, output_camera.height)
    # Remapping samples points, and would skip most pixels of a larger image, and a small target with them.
    if (scale := output_camera.fx / lens.pinhole.fx) < 1:
        size = max(round(rgb.shape[1] * scale), 1), max(round(rgb.shape[0] * scale), 1)
        rgb, lens = resized(rgb, *size), lens.resized(*size)
    return cv2.remap(
        rgb, *_compute_source_maps(lens, output_camera, rotation), cv2.INTER_LINEAR, borderValue=(UNSEEN,) * 3
    )


def rectify_depth(depth_m: Array, lens: Lens, output_camera: Pinhole, rotation: Rotation = None) -> Array:
    """Takes the nearest pixel, since a blend of two surfaces is neither. What the lens does not see has no reading."""
    if not (lens.distorts or rotation) and lens.pinhole.is_close(output_camera):
        return depth_m
    depth_m = cv2.remap(
        depth_m, *_compute_source_maps(lens, output_camera, rotation), cv2.INTER_NEAREST, borderValue=(math.nan,)
    )
    # Planar depth is measured along the optical axis, which the rotation changes.
    return depth_m / (output_camera.rays @ np.array(rotation[:3], np.float32)) if rotation else depth_m


def _get_coefficients(lens: Lens) -> Array:
    """Returns the distortion coefficients, without the zeros with which a driver pads them to a fixed length."""
    if not lens.distorts:
        return np.zeros(4)
    for count in reversed(_COEFFICIENTS.get(lens.model, ())):
        if count <= len(lens.distortion) and not any(lens.distortion[count:]):
            return np.array(lens.distortion[:count])
    raise InputError(
        f"its distortion model {lens.model!r} with {len(lens.distortion)} coefficients is not supported: "
        f"calibrate it as {', '.join(_COEFFICIENTS)}."
    )


@lru_cache(maxsize=32)
def _compute_source_maps(lens: Lens, output_camera: Pinhole, rotation: Rotation) -> tuple[Array, Array]:
    """For each output pixel, the column and the row that it comes from."""
    model = cv2.fisheye if lens.model == "equidistant" and lens.distorts else cv2
    output_from_lens = np.reshape(rotation, (3, 3)).T if rotation else np.eye(3)
    columns, rows = model.initUndistortRectifyMap(
        lens.pinhole.matrix,
        _get_coefficients(lens),
        OPTICAL.rotation.T @ output_from_lens @ OPTICAL.rotation,
        output_camera.matrix,
        (output_camera.width, output_camera.height),
        cv2.CV_32FC1,
    )
    # A ray from behind the lens would otherwise be mirrored into the image, or be infinite.
    axial_components = output_camera.rays @ output_from_lens[:, 0]
    columns[axial_components <= 0] = rows[axial_components <= 0] = _OUTSIDE
    # Beyond the lens's field, a distortion polynomial folds back, and would show the scene again in the corners.
    (column_down, column_across), (row_down, row_across) = np.gradient(columns), np.gradient(rows)
    _, regions = cv2.connectedComponents((column_across * row_down > column_down * row_across).astype(np.uint8))
    nearest_to_axis = (axial_components / np.linalg.norm(output_camera.rays, axis=-1)).argmax()
    columns[regions != regions.flat[nearest_to_axis]] = _OUTSIDE
    return columns, rows
