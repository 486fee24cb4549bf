"""Splitting a noun phrase into its noun and its attributes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airforesight.language.noun_phrase import COLORS, parse_noun_phrase


@pytest.mark.parametrize(
    ("text", "noun", "colors", "posture", "detail"),
    [
        ("A  Red Car", "car", ("red",), None, ""),
        ("people", "person", (), None, ""),
        ("buses", "bus", (), None, ""),
        ("bus", "bus", (), None, ""),
        ("benches", "bench", (), None, ""),
        ("yellow school bus", "school bus", ("yellow",), None, ""),
        ("person in purple", "person", ("purple",), None, ""),
        ("dark grey van", "van", ("gray",), None, ""),
        ("red and white boat", "boat", ("red", "white"), None, ""),
        ("person lying down", "person", (), "lying down", ""),
        ("walking woman", "woman", (), "standing", ""),
        ("man with a blue backpack", "man", ("blue",), None, "with a backpack"),
        ("car near a red house", "car", (), None, ""),
        ("orange", "orange", (), None, ""),
    ],
)
def test_phrase_splits_into_noun_and_attributes(text, noun, colors, posture, detail):
    phrase = parse_noun_phrase(text)
    assert (phrase.noun, phrase.colors, phrase.posture, phrase.detail) == (noun, colors, posture, detail)
    assert phrase.has_attributes == bool(colors or posture or detail)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("red car near a red house", "green car"),
        ("person in a light blue jacket", "person in a green jacket"),
        ("black and white dog", "green dog"),
    ],
)
def test_color_substitution_changes_only_the_subject(text, expected):
    assert parse_noun_phrase(text).with_color("green") == expected


@given(st.lists(st.sampled_from([*COLORS, "a", "in", "and", "near", "lying", "down", "car", "s", "{", "é"])))
def test_any_word_sequence_parses_to_known_colors(words):
    phrase = parse_noun_phrase(" ".join(words))
    assert set(phrase.colors) <= set(COLORS)
    assert bool(phrase.noun) == bool(words)
