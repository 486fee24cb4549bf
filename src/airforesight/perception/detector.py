"""Detects the objects that a noun phrase names in an image: OWL-ViT proposes boxes, and SigLIP verifies them.

In flight, boxes of people and cars also go through a fine-tuned crop classifier.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy import special

from airforesight.engine.choice import BackendChoice
from airforesight.geometry.frames import Array
from airforesight.perception.boxes import (
    center_size_to_xyxy,
    compute_areas,
    compute_lengths,
    crop_around_box,
    resize_image,
)
from airforesight.perception.crop_classifier import CropClassifier
from airforesight.perception.detector_weights import DetectorWeights
from airforesight.perception.encoders import OWL_PX, SIGLIP_PX, OwlEncoder, SiglipEncoder
from airforesight.perception.model_store import load_class_embeddings, prepare_models
from airforesight.perception.object_sizes import get_expected_size_m
from airforesight.perception.query_scoring import QueryScorer
from airforesight.perception.suppression import cluster_boxes
from airforesight.perception.tiling import MIN_OBJECT_INPUT_PX, Tile, extract_tile, plan_levels

DEFAULT_MIN_SCORE = 0.3
FLIGHT_PROPOSAL_THRESHOLD = 0.15
"""A `propose` score above this always starts a track."""
SCREENING_CROP_COUNT = 2
"""The most SigLIP crops for each noun in `screen`."""

_MIN_PROPOSAL_LOGIT, _MIN_DETECTION_LOGIT = -4.0, -5.0
_MIN_LEVEL_COUNT, _MAX_FINAL_TILE_PX = 3, 512
"""With no known scale, the pyramid always ends at tiles this small, and may end early only after this many levels."""
_RELIABLE_INPUT_PX = 48.0
"""A smaller box at OWL-ViT's input loses log-odds in `detect`, since a finer level shows its object better."""
_NOUN_CROP_COUNT, _ATTRIBUTE_CROP_COUNT, _MIN_ATTRIBUTE_LOGIT = 8, 64, -3.0
_CROP_LOGIT_WEIGHT, _NEUTRAL_CROP_LOGIT = 0.5, -2.0
_UNVERIFIED_ATTRIBUTE_PROBABILITY, _NEGLIGIBLE_PROBABILITY = 0.1, 0.01
_MIN_CLASSIFIED_LOGIT, _CLASSIFIED_BOX_COUNT = -7.0, 14
_BOX_WEIGHT, _CLASSIFIER_WEIGHT = 0.5, 0.5
_SELECTION_LOGITS = {"person": 4.2, "car": 5.5}
"""A flight verifies the best boxes of a whole scene, so its false ones score this much above a typical false box."""
_UNDECIDED_LOGITS = (-11.0, 1.5)
_SUPPORT_WEIGHT, _MAX_SUPPORT_LOGITS = 0.35, {"person": 0.0, "car": 7.0}
"""How the classifier moves SigLIP's log-odds. Both mistake the same clutter for people, so there it only vetoes."""
_SMALL_NOUN_M, _SMALL_NOUN_BIAS = 2.0, ((-3.0, -1.0), (0.0, 1.0))
"""SigLIP is underconfident about nouns under this length. The bias grows with the log-odds, so clutter gains none."""


@dataclass(frozen=True)
class Detection:
    query: str
    score: float
    box_xyxy_px: Array


class _Candidates(NamedTuple):
    """Boxes in the image's pixels, and the log-odds of one query's noun for each."""

    boxes: Array
    logits: Array

    def suppress_duplicates(self, min_logit: float) -> "_Candidates":
        """Returns the best box of each object, in descending order of log-odds."""
        kept = np.flatnonzero((self.logits > min_logit) & (compute_areas(self.boxes) > 0))
        best = kept[[cluster[0] for cluster in cluster_boxes(self.boxes[kept], self.logits[kept])]]
        return _Candidates(self.boxes[best], self.logits[best])


class Detector:
    """Takes RGB images as uint8 arrays of height, width and 3 channels. All scores are probabilities."""

    def __init__(self, backend: BackendChoice = "auto", threads: int = 1) -> None:
        """Loads or builds every engine, so that none is built in flight."""
        directory = prepare_models(backend)
        self.owl, self.siglip = OwlEncoder(directory, backend, threads), SiglipEncoder(directory, backend, threads)
        self.backend_name, self.classifier = self.owl.backend.name, CropClassifier(threads)
        self._class_embeddings, self._weights = load_class_embeddings(directory), DetectorWeights.load()
        self._scorers: dict[str, QueryScorer] = {}

    def prepare_query(self, query: str) -> None:
        """Computes and caches the text embeddings of a noun phrase. The other methods otherwise do so on first use."""
        self._get_scorer(query)

    def propose(self, rgb: Array, queries: Sequence[str]) -> list[Detection]:
        """Runs one OWL-ViT pass, and scores each query's noun alone. Returns the best detections first."""
        boxes, embeddings = self._embed_boxes(rgb)
        detections = []
        for query in dict.fromkeys(queries):
            scorer = self._get_scorer(query)
            min_logit = _MIN_CLASSIFIED_LOGIT if scorer.fitted_noun else _MIN_PROPOSAL_LOGIT
            candidates = _Candidates(boxes, scorer.score_boxes(embeddings)).suppress_duplicates(min_logit)
            best_boxes, logits = self._classify_candidates(rgb, scorer, candidates)
            is_kept = logits > _MIN_PROPOSAL_LOGIT
            detections += _build_detections(query, best_boxes[is_kept], special.expit(logits[is_kept]))
        return sorted(detections, key=lambda detection: -detection.score)

    def screen(self, rgb: Array, nouns: Sequence[str]) -> list[Detection]:
        """Runs one OWL-ViT pass for `nouns`, each "person" or "car", where a miss costs more than a false positive.

        A score averages the box's log-odds with the higher of the classifier's and SigLIP's. In `propose` and `verify`
        the classifier has a veto, with which it rejects people on ground unlike that of its training set.
        """
        boxes, embeddings = self._embed_boxes(rgb)
        detections = []
        for noun in nouns:
            scorer, embedded_count = self._get_scorer(noun), 0
            candidates = _Candidates(boxes, scorer.score_boxes(embeddings)).suppress_duplicates(_MIN_PROPOSAL_LOGIT)
            for box, box_logit in zip(candidates.boxes[:_CLASSIFIED_BOX_COUNT], candidates.logits, strict=False):
                crop_logit = self.classifier.classify_box(rgb, box)[noun]
                if box_logit + crop_logit < 0 and embedded_count < SCREENING_CROP_COUNT:
                    crop_logit = max(crop_logit, scorer.score_noun(self._embed_crop(rgb, box)))
                    embedded_count += 1
                detections.append(Detection(noun, float(special.expit((box_logit + crop_logit) / 2)), box))
        return detections

    def verify(
        self, rgb: Array, box_xyxy_px: Array, queries: Sequence[str], size_m: float = 0.0, roll_rad: float = 0.0
    ) -> list[float]:
        """Runs SigLIP on a crop around the box, and returns the probability that it shows each whole phrase.

        Args:
            size_m: The object's measured length, if known. It rules out look-alikes that are much smaller.
            roll_rad: How far clockwise the object's vertical leans in the image, if known. SigLIP often fails on an
                object that is sideways or inverted, as it is in most of a nadir frame, so the crop is rotated upright.
        """
        box = np.asarray(box_xyxy_px, float)
        embed_crop = cache(partial(self._embed_crop, rgb, box))
        get_logits = cache(partial(self.classifier.classify_box, rgb, box))
        probabilities = []
        for scorer in map(self._get_scorer, queries):
            # The classifier ignores rotation, and its blend with SigLIP is calibrated on unrotated photographs.
            get_embedding = partial(embed_crop, 0.0 if scorer.fitted_noun else roll_rad)
            probability = float(special.expit(_verify_noun(scorer, size_m, get_embedding, get_logits)))
            if scorer.has_attributes and probability > _NEGLIGIBLE_PROBABILITY:
                probability *= scorer.score_attributes(get_embedding())
            probabilities.append(probability)
        return probabilities

    def detect(
        self, rgb: Array, queries: Sequence[str], *, px_per_m: float | None = None, min_score: float = DEFAULT_MIN_SCORE
    ) -> list[Detection]:
        """Searches a pyramid of tiles for each whole phrase. Returns the best detections first.

        `px_per_m` is the image's scale at the objects. It ends the pyramid at the level that the nouns need.
        """
        if not queries:
            return []
        embed_crop = cache(lambda box: self._embed_crop(rgb, np.array(box)))
        detections = []
        for query, candidates in self._search_pyramid(rgb, queries, px_per_m).items():
            scores = _rescore_candidates(self._get_scorer(query), candidates, embed_crop)
            detections += _build_detections(query, candidates.boxes[scores >= min_score], scores[scores >= min_score])
        return sorted(detections, key=lambda detection: -detection.score)

    def _get_scorer(self, query: str) -> QueryScorer:
        if query not in self._scorers:
            self._scorers[query] = QueryScorer(query, self.owl, self.siglip, self._class_embeddings, self._weights)
        return self._scorers[query]

    def _embed_boxes(self, rgb: Array) -> tuple[Array, Array]:
        """Runs one OWL-ViT pass on the whole image. Returns the boxes in its pixels, and their embeddings."""
        boxes, embeddings = self.owl.embed_boxes(resize_image(rgb, OWL_PX, OWL_PX))
        return center_size_to_xyxy(boxes).clip(0, OWL_PX) * np.tile(rgb.shape[1::-1], 2) / OWL_PX, embeddings

    def _classify_candidates(self, rgb: Array, scorer: QueryScorer, candidates: _Candidates) -> _Candidates:
        """Blends the classifier's log-odds into those of the best boxes of a fitted noun, and sorts again."""
        if scorer.fitted_noun is None:
            return candidates
        boxes, logits, count = candidates.boxes, candidates.logits.copy(), _CLASSIFIED_BOX_COUNT
        crop_logits = np.array([self.classifier.classify_box(rgb, box)[scorer.fitted_noun] for box in boxes[:count]])
        logits[:count] = _BOX_WEIGHT * logits[:count] + _CLASSIFIER_WEIGHT * crop_logits
        order = np.argsort(-logits)
        return _Candidates(boxes[order], logits[order])

    def _embed_crop(self, rgb: Array, box_xyxy_px: Array, roll_rad: float = 0.0) -> Array:
        return self.siglip.embed_image(crop_around_box(rgb, np.asarray(box_xyxy_px, float), SIGLIP_PX, roll_rad))

    def _search_pyramid(self, rgb: Array, queries: Sequence[str], px_per_m: float | None) -> dict[str, _Candidates]:
        sizes_px = [px_per_m * get_expected_size_m(query) for query in queries] if px_per_m else None
        parts: dict[str, list[_Candidates]] = {query: [] for query in queries}
        merged: dict[str, _Candidates] = {}
        for level_count, tiles in enumerate(plan_levels(rgb.shape[1], rgb.shape[0], sizes_px), 1):
            for tile in tiles:
                boxes, embeddings, penalties = self._embed_tile(rgb, tile)
                for query, query_parts in parts.items():
                    query_parts.append(_Candidates(boxes, self._get_scorer(query).score_boxes(embeddings) - penalties))
            for query, query_parts in parts.items():
                candidates = _Candidates(*(np.concatenate(column) for column in zip(*query_parts, strict=True)))
                merged[query] = candidates.suppress_duplicates(_MIN_DETECTION_LOGIT)
            side_px = tiles[0].side_px
            is_resolved = level_count >= _MIN_LEVEL_COUNT and all(
                _is_resolved(item, side_px) for item in merged.values()
            )
            if sizes_px is None and (side_px <= _MAX_FINAL_TILE_PX or is_resolved):
                break
        return merged

    def _embed_tile(self, rgb: Array, tile: Tile) -> tuple[Array, Array, Array]:
        """Returns the tile's boxes in the image's pixels, their embeddings, and each one's penalty in log-odds."""
        boxes, embeddings = self.owl.embed_boxes(extract_tile(rgb, tile))
        boxes = center_size_to_xyxy(boxes)
        penalties = np.log(_RELIABLE_INPUT_PX / compute_lengths(boxes).clip(1, _RELIABLE_INPUT_PX))
        boxes = boxes * tile.side_px / OWL_PX + (tile.left, tile.top) * 2
        return boxes.clip(0, rgb.shape[1::-1] * 2), embeddings, penalties


def _verify_noun(
    scorer: QueryScorer, size_m: float, get_embedding: Callable[[], Array], get_logits: Callable[[], dict[str, float]]
) -> float:
    """Returns the log-odds that a box shows the noun. SigLIP runs only if the classifier leaves that open."""
    if scorer.fitted_noun is None:
        member_logits = [get_logits()[member] - _SELECTION_LOGITS[member] for member in scorer.fitted_members]
        logit = scorer.score_noun(get_embedding(), size_m)
        if get_expected_size_m(scorer.phrase.noun) < _SMALL_NOUN_M:
            logit += float(np.interp(logit, *_SMALL_NOUN_BIAS))
        return max([logit, *member_logits])
    classifier_logit = get_logits()[scorer.fitted_noun]
    logit = classifier_logit - _SELECTION_LOGITS[scorer.fitted_noun]
    if not _UNDECIDED_LOGITS[0] < logit < _UNDECIDED_LOGITS[1]:
        return logit
    # The classifier has seen few scenes, so a clear zero-shot match counts too.
    support = _SUPPORT_WEIGHT * min(classifier_logit, _MAX_SUPPORT_LOGITS[scorer.fitted_noun])
    return max(logit, scorer.score_noun(get_embedding(), size_m) + support)


def _is_resolved(candidates: _Candidates, side_px: int) -> bool:
    """Returns whether there are confident boxes, and tiles of `side_px` magnify most of them enough."""
    lengths_px = compute_lengths(candidates.boxes[candidates.logits > 0])
    return bool(len(lengths_px) and np.percentile(lengths_px, 25) * OWL_PX / side_px >= MIN_OBJECT_INPUT_PX)


def _rescore_candidates(
    scorer: QueryScorer, candidates: _Candidates, embed_crop: Callable[[tuple[float, ...]], Array]
) -> Array:
    """Returns each candidate's probability for the whole phrase. SigLIP judges attributes, and nouns with no head."""
    crop_count = 0 if scorer.is_fitted else _NOUN_CROP_COUNT
    if scorer.has_attributes:
        likely_count = int((candidates.logits > _MIN_ATTRIBUTE_LOGIT).sum())
        crop_count = int(np.clip(likely_count, _NOUN_CROP_COUNT, _ATTRIBUTE_CROP_COUNT))
    embeddings = [embed_crop(tuple(box)) for box in candidates.boxes[:crop_count]]
    logits, attribute_probabilities = candidates.logits, np.ones(len(candidates.logits))
    if not scorer.is_fitted:
        crop_logits = [scorer.score_noun(embedding) for embedding in embeddings]
        # The verified boxes are the best available estimate for the rest, which in a crowd are as likely to be true.
        default_logit = min(np.median(crop_logits), _NEUTRAL_CROP_LOGIT) if crop_logits else _NEUTRAL_CROP_LOGIT
        crop_logits += [default_logit] * (len(logits) - len(crop_logits))
        logits = logits + _CROP_LOGIT_WEIGHT * (np.array(crop_logits) - _NEUTRAL_CROP_LOGIT)
    if scorer.has_attributes:
        attribute_probabilities[:] = _UNVERIFIED_ATTRIBUTE_PROBABILITY
        attribute_probabilities[: len(embeddings)] = [scorer.score_attributes(embedding) for embedding in embeddings]
    return np.asarray(special.expit(logits) * attribute_probabilities)


def _build_detections(query: str, boxes: Array, scores: Array) -> list[Detection]:
    return [Detection(query, float(score), box) for box, score in zip(boxes, scores, strict=True)]
