"""Labels OWL-ViT's boxes on photo mosaics, and selects the crops on which SigLIP is calibrated."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from airforesight.common.yolo import LabeledImage
from airforesight.geometry.frames import Array
from airforesight.perception.boxes import (
    center_size_to_xyxy,
    compute_center_containment,
    compute_ious,
    compute_lengths,
    crop_around_box,
)
from airforesight.perception.encoders import SIGLIP_PX, OwlEncoder
from airforesight.perception.suppression import cluster_boxes
from airforesight.training.detection_metrics import IGNORED, GroundTruth, compute_matches, match_detections
from airforesight.training.photo_mosaics import Cell, build_mosaic
from airforesight.training.simulator_crops import jitter_box

UNKNOWN = -1
_MIN_PARTIAL_IOU, _MIN_GOOD_IOU = 0.25, 0.5
_MAX_UNLABELLED_LOGIT = -4.0
"""In a cell whose labels are of another class, a box with a higher zero-shot logit may be a true object."""
_HARD_BOX_COUNT, _EASY_BOX_FRACTION = 60, 0.12
_CALIBRATED_BOX_COUNT = 150
_CROP_SIZE_RANGE_PX = (14, 260)


class Mosaic(NamedTuple):
    boxes: Array
    embeddings: Array
    cells: list[Cell]


def embed_mosaics(
    owl: OwlEncoder, photos_by_noun: Mapping[str, Sequence[LabeledImage]], count: int
) -> Iterator[Mosaic]:
    for seed in range(count):
        rgb, cells = build_mosaic(photos_by_noun, seed)
        boxes, embeddings = owl.embed_boxes(rgb)
        yield Mosaic(center_size_to_xyxy(boxes), embeddings, cells)


def label_boxes(mosaic: Mosaic, noun: str, zero_shot_logits: Array) -> Array:
    """Returns 1 for one box on each object, 0 for a box on no such object, and `UNKNOWN` for the rest."""
    labels = np.full(len(mosaic.boxes), UNKNOWN)
    for cell in mosaic.cells:
        is_inside, true_boxes = _is_in_cell(mosaic.boxes, cell), cell.boxes + np.tile(cell.origin_px, 2)
        ious, matches = compute_ious(mosaic.boxes, true_boxes), compute_matches(mosaic.boxes, true_boxes)
        if cell.noun != noun:
            is_other_object = (ious > _MIN_GOOD_IOU).any(axis=1)
            labels[is_inside & (is_other_object | (zero_shot_logits < _MAX_UNLABELLED_LOGIT))] = 0
            continue
        labels[is_inside & ~(matches & ((ious > _MIN_PARTIAL_IOU) | cell.is_truncated)).any(axis=1)] = 0
        for index in np.flatnonzero(~cell.is_truncated):
            min_iou = np.clip(0.8 * ious[:, index].max(), _MIN_PARTIAL_IOU, _MIN_GOOD_IOU)
            if (candidates := np.flatnonzero(is_inside & matches[:, index] & (ious[:, index] > min_iou))).size:
                labels[candidates[zero_shot_logits[candidates].argmax()]] = 1
    return labels


def sample_boxes(mosaics: Sequence[Mosaic], noun: str, text_embedding: Array) -> tuple[Array, Array, Array]:
    """Returns embeddings, labels and sample weights. Easy negatives are subsampled, and weighted to compensate."""
    rng, rows = np.random.default_rng(0), []
    for mosaic in mosaics:
        logits = mosaic.embeddings @ text_embedding
        labels = label_boxes(mosaic, noun, logits)
        is_hard = (labels == 1) | (logits > np.sort(logits)[-_HARD_BOX_COUNT])
        rates = np.where(is_hard, 1.0, _EASY_BOX_FRACTION)
        is_kept = (labels != UNKNOWN) & (rng.random(len(labels)) < rates)
        rows.append((mosaic.embeddings[is_kept], labels[is_kept], 1 / rates[is_kept]))
    embeddings, labels, weights = (np.concatenate(column) for column in zip(*rows, strict=True))
    return embeddings, labels, weights


def label_proposals(mosaic: Mosaic, noun: str, logits: Array) -> Array:
    """Returns the logit and the correctness of each box that survives suppression in a cell that labels `noun`."""
    best = np.argsort(-logits)[:_CALIBRATED_BOX_COUNT]
    survivors = best[[cluster[0] for cluster in cluster_boxes(mosaic.boxes[best], logits[best])]]
    rows = [np.empty((0, 2))]
    for cell in (cell for cell in mosaic.cells if cell.noun == noun):
        indices = survivors[_is_in_cell(mosaic.boxes[survivors], cell)]
        truth = GroundTruth(cell.boxes[~cell.is_truncated], cell.boxes[cell.is_truncated])
        matches = match_detections(mosaic.boxes[indices] - np.tile(cell.origin_px, 2), truth)
        rows.append(np.column_stack([logits[indices], matches >= 0])[matches != IGNORED])
    return np.vstack(rows)


def select_crops(mosaic: Mosaic, logits_by_noun: Mapping[str, Array], seed: int) -> Iterator[tuple[Array, str, bool]]:
    """Yields crops, each with its cell's noun and whether it shows one.

    A cell gives one object and its best false proposal under `logits_by_noun`, or at times a random box.
    """
    rng = np.random.default_rng(seed)
    for cell in mosaic.cells[:4]:
        if (objects := cell.boxes[~cell.is_truncated & _has_crop_size(cell.boxes)]).size:
            yield crop_around_box(cell.rgb, jitter_box(rng.choice(objects), rng), SIGLIP_PX), cell.noun, True
        boxes, logits = mosaic.boxes - np.tile(cell.origin_px, 2), logits_by_noun[cell.noun]
        # A false crop must not show a labelled object near its center.
        padded = boxes + 0.15 * compute_lengths(boxes)[:, None] * (-1, -1, 1, 1)
        is_false = _is_in_cell(mosaic.boxes, cell) & _has_crop_size(boxes)
        is_false &= ~compute_ious(padded, cell.boxes).any(axis=1)
        if is_false.any():
            clusters = cluster_boxes(boxes[is_false], logits[is_false])
            rank = 0 if rng.random() < 0.8 else rng.integers(len(clusters))
            yield crop_around_box(cell.rgb, boxes[is_false][clusters[rank][0]], SIGLIP_PX), cell.noun, False


def _is_in_cell(boxes: Array, cell: Cell) -> Array:
    bounds = np.concatenate([cell.origin_px, cell.origin_px + len(cell.rgb)])
    return compute_center_containment(boxes, bounds[None])[:, 0]


def _has_crop_size(boxes: Array) -> Array:
    lengths = compute_lengths(boxes)
    return np.asarray((lengths >= _CROP_SIZE_RANGE_PX[0]) & (lengths <= _CROP_SIZE_RANGE_PX[1]))
