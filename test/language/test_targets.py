import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airforesight.errors import InputError
from airforesight.language.targets import Target, read_targets
from airforesight.sim import phrases
from airforesight.sim.catalogue import DESCRIPTIONS


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("a yellow bicycle", ["yellow bicycle"]),
        ("  YELLOW\tBicycle.\r\n", ["yellow bicycle"]),
        ("Please find my dog", ["dog"]),
        ("Search for an orange life raft, and a person in red", ["orange life raft", "person in red"]),
        ("yellow bicycle and red tent; a boat", ["yellow bicycle", "red tent", "boat"]),
        ("a black and white cow", ["black and white cow"]),
        ("man with a dog", ["man with a dog"]),
        ("a 2.5 m kayak", ["2.5 m kayak"]),
        ("a front loader", ["front loader"]),
        ("a white south african flag", ["white south african flag"]),
        ("a tent, a tent", ["tent"]),
        ("the purple wheelbarrow, to the north-east", ["purple wheelbarrow"]),
        ("the blue bench straight ahead", ["blue bench"]),
    ],
)
def test_things_are_read_as_people_type_them(instruction, expected):
    assert [each.phrase for each in read_targets(instruction)] == expected


@given(st.sampled_from(DESCRIPTIONS), st.integers(-179, 180), st.integers(0, 1000))
def test_an_instruction_for_the_navigator_gives_its_target(description, bearing_deg, seed):
    assert read_targets(phrases.instruction(description, bearing_deg, np.random.default_rng(seed))) == [
        Target(str(description))
    ]


@pytest.mark.parametrize(
    ("instruction", "cause"),
    [
        ("30 degrees left", "names nothing"),
        ("", "no words"),
        ("a red car near the bridge", "'near the bridge'"),
        ("a cat, a dog, a cow, a pig, a hen", "at most 4"),
        ("a" + " very" * 12 + " red car", "over 12 words"),
        ("car " * 600, "2,000"),
    ],
)
def test_what_cannot_be_searched_for_is_refused(instruction, cause):
    with pytest.raises(InputError, match=cause):
        read_targets(instruction)


@given(st.text(max_size=80))
def test_any_text_gives_phrases_or_a_refusal(text):
    try:
        targets = read_targets(text)
    except InputError:
        return
    assert all(each.phrase == " ".join(each.phrase.split()) != "" for each in targets)


@pytest.mark.parametrize(
    ("phrase", "colour"),
    [("person in red", "red"), ("redwood", None), ("car near a red house", None), ("grey van", None)],
)
def test_a_colour_is_the_things_own(phrase, colour):
    assert Target(phrase).colour == colour
