"""Turns image embeddings into calibrated log-odds for one query."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from airforesight.geometry.frames import Array
from airforesight.language.noun_phrase import COLORS, POSTURES, NounPhrase, parse_noun_phrase
from airforesight.perception.detector_weights import FITTED_NOUNS, DetectorWeights, apply_linear
from airforesight.perception.encoders import OwlTextEncoder, SiglipTextEncoder
from airforesight.perception.object_sizes import get_max_size_m
from airforesight.perception.vocabulary import CLASSES, IS_BACKGROUND, classify_noun, embed_noun

_BOX_RIVAL_WEIGHT = 0.7
_ZERO_SHOT_BLEND_WEIGHT = 1.8
"""Gives the zero-shot logit about the head's spread. The head alone transfers poorly to scenes unlike its own."""
_SYNONYM_SIMILARITY = 0.93
"""A class whose prompt has a higher cosine with that of an unlisted noun is no rival of it."""
_COLOR_CREDITS = {("white", "gray"): 0.7, ("gray", "white"): 0.5, ("black", "gray"): 0.3, ("red", "pink"): 0.9}
"""How far the second color counts as the first: white in shade looks gray, and most real red paint looks pink."""
_TIED_RIVAL_LOGIT = 1.0
"""The highest log-odds of a crop that another class fits as well as the noun does."""
_DETAIL_BIAS = 2.0
"""The log-odds of a detail when a crop fits the phrase equally well with and without it."""


@dataclass(frozen=True)
class NounPrompts:
    """A noun's text embeddings for one encoder."""

    positives: Array
    """The noun's own, and those of the classes that it includes."""
    background_rivals: Array
    object_rivals: Array
    max_rival_sizes_m: Array
    """For each of `object_rivals`."""

    @classmethod
    def from_noun(cls, noun: str, encoder: OwlTextEncoder | SiglipTextEncoder, classes: Array) -> "NounPrompts":
        """`classes` are the encoder's embeddings of `CLASSES`."""
        relations = classify_noun(noun)
        own = embed_noun(encoder, relations.noun)
        is_rival = ~np.isin(CLASSES, relations.related)
        if not relations.related:
            is_rival = classes[:, :-1] @ own[:-1] < _SYNONYM_SIMILARITY * own[:-1] @ own[:-1]
        positives = np.vstack([own, classes[np.isin(CLASSES, relations.members)]])
        is_object_rival = is_rival & ~IS_BACKGROUND
        max_sizes_m = np.array([get_max_size_m(name) for name in CLASSES])[is_object_rival]
        return cls(positives, classes[is_rival & IS_BACKGROUND], classes[is_object_rival], max_sizes_m)

    def drop_small_rivals(self, size_m: float) -> "NounPrompts":
        """Returns a copy without the object classes that are never `size_m` long. A round roof is then no parasol."""
        is_kept = self.max_rival_sizes_m >= size_m
        return replace(
            self, object_rivals=self.object_rivals[is_kept], max_rival_sizes_m=self.max_rival_sizes_m[is_kept]
        )

    def compute_features(self, embeddings: Array) -> Array:
        """Returns a row for each embedding: the noun's logit, and the log-sum-exp of each group of rivals."""
        groups = (self.positives, self.background_rivals, self.object_rivals)
        return np.stack([special.logsumexp(embeddings @ group.T, axis=-1) for group in groups], axis=-1)


def compute_box_margins(prompts: NounPrompts, embeddings: Array) -> Array:
    """Returns each box's zero-shot logit, less a fraction of its rivals'."""
    own, background, objects = prompts.compute_features(embeddings).T
    return np.asarray(own - _BOX_RIVAL_WEIGHT * np.logaddexp(background, objects))


def blend_box_logits(margins: Array, head_logits: Array) -> Array:
    return np.asarray(head_logits + _ZERO_SHOT_BLEND_WEIGHT * margins)


def merge_rival_features(features: Array) -> Array:
    """Reduces `NounPrompts.compute_features` to the noun's logit and the log-sum-exp of all its rivals."""
    return np.stack([features[..., 0], np.logaddexp(features[..., 1], features[..., 2])], axis=-1)


def embed_colors(encoder: SiglipTextEncoder, phrase: NounPhrase) -> Array:
    """Returns the phrase's text embedding in each of `COLORS`."""
    return np.array([encoder.embed_text(f"a photo of a {phrase.with_color(color)}") for color in COLORS])


def compute_color_probability(logits: Array, colors: tuple[str, ...]) -> Array:
    """Returns the probability of any of `colors`, from logits whose last axis is `COLORS`."""
    weights = [max(_COLOR_CREDITS.get((color, seen), float(color == seen)) for color in colors) for seen in COLORS]
    return np.asarray(special.softmax(logits, axis=-1) @ weights)


class QueryScorer:
    """Holds all text embeddings of one query, so that scoring runs no text tower."""

    def __init__(
        self,
        query: str,
        owl: OwlTextEncoder,
        siglip: SiglipTextEncoder,
        class_embeddings: Mapping[str, Array],
        weights: DetectorWeights,
    ) -> None:
        self.phrase, self._weights = parse_noun_phrase(query), weights
        relations = classify_noun(self.phrase.noun)
        # A kind of a fitted noun, such as "hiker", is scored as that noun, and its difference as a detail.
        self.fitted_noun = next((noun for noun in FITTED_NOUNS if relations.related == (noun,)), None)
        noun = self.fitted_noun or relations.noun
        self._box_prompts = NounPrompts.from_noun(noun, owl, class_embeddings["owl"])
        self._crop_prompts = NounPrompts.from_noun(noun, siglip, class_embeddings["siglip"])
        self.fitted_members = tuple(member for member in relations.members if member in FITTED_NOUNS)
        """The fitted nouns that the noun includes: "car" for "vehicle"."""
        self._member_scorers = [
            QueryScorer(member, owl, siglip, class_embeddings, weights) for member in self.fitted_members
        ]
        self._color_prompts = embed_colors(siglip, self.phrase) if self.phrase.colors else None
        postures = POSTURES if self.phrase.posture else ()
        self._posture_prompts = np.array([embed_noun(siglip, f"{noun} {posture}") for posture in postures])
        description = f"{relations.noun} {self.phrase.detail}".strip()
        self._detail_prompt = (
            None if description == noun else embed_noun(siglip, description) - embed_noun(siglip, noun)
        )

    @property
    def is_fitted(self) -> bool:
        return self.fitted_noun is not None or bool(self._member_scorers)

    @property
    def has_attributes(self) -> bool:
        return self.phrase.has_attributes or self._detail_prompt is not None

    def score_boxes(self, embeddings: Array) -> Array:
        """Returns the log-odds that each of OWL-ViT's boxes shows the noun."""
        margins = compute_box_margins(self._box_prompts, embeddings)
        if self.fitted_noun:
            head = self._weights.box_heads[FITTED_NOUNS.index(self.fitted_noun)]
            blend = blend_box_logits(margins, apply_linear(head, embeddings))
            return apply_linear(self._weights.fitted_box_calibration, blend[:, None])
        logits = apply_linear(self._weights.box_calibration, margins[:, None])
        return np.asarray(
            np.max([logits, *(scorer.score_boxes(embeddings) for scorer in self._member_scorers)], axis=0)
        )

    def score_noun(self, embedding: Array, size_m: float = 0.0) -> float:
        """Returns the zero-shot log-odds that a SigLIP crop shows the noun. `size_m` is its length, if known."""
        centered = embedding - self._weights.mean_crop_embedding
        prompts, calibration = self._crop_prompts.drop_small_rivals(size_m), self._weights.crop_calibration
        features = prompts.compute_features(centered)
        # The calibration pools all rivals, and so passes a look-alike that one of them fits clearly better.
        margin = features[0] - (np.vstack([prompts.object_rivals, prompts.background_rivals]) @ centered).max()
        limit = calibration[0] * margin + _TIED_RIVAL_LOGIT
        return float(min(apply_linear(calibration, merge_rival_features(features)), limit))

    def score_attributes(self, embedding: Array) -> float:
        """Returns the probability of the color, posture and detail, given that a SigLIP crop shows the noun."""
        centered, probability = embedding - self._weights.mean_crop_embedding, 1.0
        if self._color_prompts is not None:
            logits = self._weights.color_scale * (self._color_prompts @ centered)
            probability *= float(compute_color_probability(logits, self.phrase.colors))
        if self.phrase.posture:
            probability *= float(special.softmax(self._posture_prompts @ centered)[POSTURES.index(self.phrase.posture)])
        if self._detail_prompt is not None:
            probability *= float(special.expit(self._detail_prompt @ centered + _DETAIL_BIAS))
        return probability
