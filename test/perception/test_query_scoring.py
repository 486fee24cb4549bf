"""Scores for a query, on a fake text encoder whose prompts are orthogonal for different words."""

import zlib

import numpy as np
import pytest

from airforesight.language.noun_phrase import COLORS
from airforesight.perception.detector_weights import FITTED_NOUNS, DetectorWeights
from airforesight.perception.query_scoring import QueryScorer, compute_color_probability
from airforesight.perception.vocabulary import CLASSES, classify_noun, embed_noun

WIDTH = 512
TEMPLATE_WORDS = {"a", "an", "photo", "of", "aerial", "view"}


class BagOfWordsEncoder:
    def embed_text(self, text):
        words = [word for word in text.split() if word not in TEMPLATE_WORDS]
        vectors = [np.random.default_rng(zlib.crc32(word.encode())).normal(size=WIDTH) for word in words]
        total = np.sum(vectors, axis=0)
        return np.append(total / np.linalg.norm(total), 0)


def build_scorer(query):
    encoder = BagOfWordsEncoder()
    classes = np.array([embed_noun(encoder, name) for name in CLASSES])
    heads = np.zeros((len(FITTED_NOUNS), WIDTH + 2))
    weights = DetectorWeights(
        box_heads=heads,
        box_calibration=np.array([1.0, 0.0]),
        fitted_box_calibration=np.array([1.0, 0.0]),
        mean_crop_embedding=np.zeros(WIDTH + 1),
        crop_calibration=np.array([1.0, -1.0, 0.0]),
        color_scale=np.array(1.0),
    )
    return QueryScorer(query, encoder, encoder, {"owl": classes, "siglip": classes}, weights)


def embed_image(text):
    return 30 * BagOfWordsEncoder().embed_text(text)


@pytest.mark.parametrize(
    ("query", "shown", "is_match"),
    [
        ("bus", "bus", True),
        ("bus", "truck", False),
        ("bus", "roof", False),
        ("lorry", "truck", True),
        ("vehicle", "bus", True),
        ("vehicle", "boat", False),
        ("people", "person", True),
        ("windmill", "windmill", True),
        ("windmill", "tree", False),
    ],
)
def test_noun_is_contrasted_with_rivals_but_not_with_its_synonyms_or_members(query, shown, is_match):
    scorer, embedding = build_scorer(query), embed_image(shown)
    assert (scorer.score_noun(embedding) > 0) == is_match
    assert (scorer.score_boxes(embedding[None])[0] > 0) == is_match


@pytest.mark.parametrize(
    ("query", "matching", "other"),
    [
        ("red car", "red car", "blue car"),
        ("person lying down", "person lying down", "person standing"),
        ("person with a backpack", "person with backpack", "person"),
        ("child", "child", "person"),
    ],
)
def test_attributes_separate_objects_of_one_noun(query, matching, other):
    scorer = build_scorer(query)
    assert scorer.has_attributes
    assert scorer.score_attributes(embed_image(matching)) > 0.9 > 0.1 > scorer.score_attributes(embed_image(other))


def test_only_the_fitted_nouns_and_their_relatives_use_a_head():
    assert all(build_scorer(query).is_fitted for query in ("a person", "hikers", "red sedan", "vehicle"))
    assert not any(build_scorer(query).is_fitted for query in ("bus", "truck", "car park", "carpet"))


def test_gray_counts_partly_as_white_and_not_as_blue():
    logits = 50.0 * (np.array(COLORS) == "gray")
    assert 0.5 < compute_color_probability(logits, ("white",)) < 1
    assert compute_color_probability(logits, ("blue",)) == pytest.approx(0, abs=1e-9)


def test_compound_noun_is_related_to_the_class_of_its_last_word():
    assert classify_noun("school bus") == ("school bus", (), ("bus",))


def test_shipped_calibration_rises_with_the_noun_and_falls_with_its_rivals():
    weights = DetectorWeights.load()
    assert len(weights.box_heads) == len(FITTED_NOUNS)
    assert min(weights.box_calibration[0], weights.fitted_box_calibration[0], weights.color_scale) > 0
    assert weights.crop_calibration[0] > 0 > weights.crop_calibration[1]


@pytest.mark.parametrize(("size_m", "is_match"), [(0, False), (3, False), (8, True)])
def test_rival_class_that_is_far_smaller_than_the_object_is_ignored(size_m, is_match):
    embedding = embed_image("parasol parasol gazebo")
    assert (build_scorer("gazebo").score_noun(embedding, size_m) > 0) == is_match
