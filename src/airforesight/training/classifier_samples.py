"""Finds and augments the crops on which the person and car classifier is trained."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from airforesight.common.yolo import LabeledImage
from airforesight.geometry.frames import Array
from airforesight.perception.boxes import compute_centers, compute_ious, compute_lengths
from airforesight.perception.crop_classifier import CLASSIFIED_NOUNS, CROP_PX, OBJECT_PX, warp_crop
from airforesight.sim.catalogue import KINDS
from airforesight.training.simulator_crops import render_views

_MIN_OBJECT_PX = 11
_CLUTTER_SCALES = (0.6, 1.0, 1.8)
"""As multiples of the median object length of the photograph."""
_PEAKS_PER_SCALE, _RANDOM_BOXES_PER_SCALE = 24, 4
_SALIENCY_OBJECT_PX = 6
_SEAM_PROBABILITY, _SEAM_CLEARANCE_PX = 0.35, 0.55 * OBJECT_PX


class Sample(NamedTuple):
    rgb: Array
    center_px: Array
    length_px: float
    labels: tuple[float, ...]
    """For each of `CLASSIFIED_NOUNS`: 1, 0, or NaN if unknown."""

    @property
    def is_positive(self) -> bool:
        return 1 in self.labels


def extract_photo_samples(photos: Sequence[LabeledImage], noun: str) -> Iterator[Sample]:
    """Yields each labelled object, and boxes of clutter that overlap none. `noun` is the class that `photos` label."""
    rng = np.random.default_rng(0)
    object_labels = tuple(float(name == noun) for name in CLASSIFIED_NOUNS)
    # Photographs of people hold unlabelled cars. People are too small to matter in the photographs of cars.
    clutter_labels = tuple(math.nan if (noun, name) == ("person", "car") else 0.0 for name in CLASSIFIED_NOUNS)
    for photo in photos:
        rgb = cv2.cvtColor(np.asarray(cv2.imread(str(photo.path))), cv2.COLOR_BGR2RGB)
        boxes = photo.boxes_xyxy * np.tile(rgb.shape[1::-1], 2)
        lengths_px = compute_lengths(boxes)
        for center_px, length_px in zip(compute_centers(boxes), lengths_px, strict=True):
            if length_px >= _MIN_OBJECT_PX:
                yield Sample(rgb, center_px, float(length_px), object_labels)
        typical_px = max(float(np.median(lengths_px)), 20.0) if len(boxes) else len(rgb) / 20
        lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2LAB)
        for length_px in np.multiply(_CLUTTER_SCALES, typical_px):
            salient_px = _find_salient_points(lab, length_px)
            random_px = rng.uniform(0, rgb.shape[1::-1], (_RANDOM_BOXES_PER_SCALE, 2))
            for points_px, labels in ((salient_px, clutter_labels), (random_px, (0.0,) * len(CLASSIFIED_NOUNS))):
                padded = np.tile(points_px, 2) + 0.6 * length_px * np.array([-1, -1, 1, 1])
                is_clear = ~compute_ious(padded, boxes).any(axis=1)
                yield from (Sample(rgb, point_px, length_px, labels) for point_px in points_px[is_clear])


def extract_simulator_samples(town_count: int) -> Iterator[Sample]:
    """Leaves out the classes that are reserved for testing on unseen classes."""
    for view in (view for seed in range(town_count) for view in render_views(seed)):
        kind = view.description.kind if view.description else None
        if kind is None or kind in KINDS:
            labels = tuple(float(name == kind) for name in CLASSIFIED_NOUNS)
            yield Sample(view.rgb, compute_centers(view.box), float(compute_lengths(view.box)), labels)


def augment_sample(sample: Sample, other: Sample, rng: np.random.Generator) -> Array:
    """Returns a randomly posed and toned crop. At times a straight seam joins it to `other`, which is clutter."""
    crop = _warp_randomly(sample, rng)
    if rng.random() < _SEAM_PROBABILITY:
        azimuth_rad = rng.uniform(0, math.tau)
        offsets_px = np.arange(CROP_PX) - CROP_PX / 2
        distances_px = offsets_px * math.cos(azimuth_rad) + offsets_px[:, None] * math.sin(azimuth_rad)
        is_replaced = distances_px > rng.uniform(_SEAM_CLEARANCE_PX if sample.is_positive else 0, 0.8 * OBJECT_PX)
        crop = np.where(is_replaced[..., None], _warp_randomly(other, rng), crop)
    if rng.random() < 0.3:
        crop = cv2.GaussianBlur(crop, (0, 0), rng.uniform(0.4, 1.3))
    saturation, gain = rng.uniform(0.7, 1.2), rng.uniform(0.75, 1.2) * rng.uniform(0.95, 1.05, 3)
    mixing = gain[:, None] * (saturation * np.eye(3) + (1 - saturation) / 3)
    return cv2.transform(crop, np.column_stack([mixing, np.full(3, rng.uniform(-10, 15))]))


def _warp_randomly(sample: Sample, rng: np.random.Generator) -> Array:
    """The anisotropic scale stands for an oblique view, and for data sets that squeeze wide frames into squares."""
    first, second = (cv2.getRotationMatrix2D((0, 0), angle_deg, 1)[:, :2] for angle_deg in rng.uniform(0, 360, 2))
    stretch = np.diag([rng.choice([-1, 1]), math.exp(abs(rng.normal(0, 0.25)))])
    scale = sample.length_px / OBJECT_PX * math.exp(rng.normal(0, 0.2))
    center_px = sample.center_px + rng.normal(0, 0.09, 2) * sample.length_px
    return warp_crop(sample.rgb, center_px, scale * first @ stretch @ second)


def _find_salient_points(lab: Array, length_px: float) -> Array:
    """Returns the (x, y) of the blobs of about `length_px` that differ most in color from their surround."""
    scale = _SALIENCY_OBJECT_PX / length_px
    small = cv2.resize(lab, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA).astype(np.float32)
    difference = cv2.GaussianBlur(small, (0, 0), 1.0) - cv2.GaussianBlur(small, (0, 0), _SALIENCY_OBJECT_PX)
    contrast = np.linalg.norm(difference * (1, 3, 3), axis=2).astype(np.float32)
    rows, columns = np.nonzero(contrast >= cv2.dilate(contrast, np.ones((_SALIENCY_OBJECT_PX + 1,) * 2, np.uint8)))
    strongest = np.argsort(-contrast[rows, columns])[:_PEAKS_PER_SCALE]
    return np.asarray((np.column_stack([columns, rows])[strongest] + 0.5) / scale)
