import contextlib
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airforesight.errors import InputError
from airforesight.geometry.frames import Pose, rotation, wrap_angle
from airforesight.language.instruction import Bearing, read_bearing
from airforesight.sim import phrases


@pytest.mark.parametrize(
    ("words", "clockwise_deg"),
    [
        ("the red car, 30 degrees to your right", 30),
        ("THE RED CAR, 30 DEGREES LEFT", -30),
        ("red car 12.5° left", -12.5),
        ("red car 12,5º to the left", -12.5),
        ("red car, a 40-degree left turn", -40),
        ("turn left by 45 deg and find the van", -45),
        ("on your left, about 60 degrees: a van", -60),
        ("the van is 60 degrees from you, on your left", -60),
        ("20 degrees counter-clockwise, a van", -20),
        ("a boat, 40° to port", -40),
        ("a boat, 40 deg to starboard", 40),
        (
            "with right as the y-axis, it is 12.0 degrees from you. It is 30 degrees askew, west of a hut on the left.",
            12,
        ),
        ("the target is -182.0 degrees from you", 178),
        ("a van at bearing 270", -90),
        ("a van at 10 o'clock", -60),
        ("a van at two o\N{RIGHT SINGLE QUOTATION MARK}clock", 60),
        ("the boat on your left", -90),
        ("the boat ahead and to the left", -45),
        ("the boat behind you, on the right", 135),
        ("red van, left", -90),
        ("the boat behind you", 180),
        ("the boat to the left of the bridge", 0),
        ("the boat behind the house", 0),
        ("find the van right now", 0),
        ("find the van I left in the yard", 0),
        ("heading 200 m along the road, a van", 0),
        ("a van", 0),
    ],
)
def test_bearings_as_people_word_them(words, clockwise_deg):
    assert read_bearing(words) == Bearing(clockwise_deg)


@pytest.mark.parametrize(
    ("words", "clockwise_deg"),
    [
        ("a van to the north-east", 45),
        ("fly west to the van", -90),
        ("a van 120 degrees from north", 120),
        ("a van 30 degrees west of north", -30),
        ("a van 20 degrees east of south", 160),
    ],
)
def test_compass_bearings_are_from_north(words, clockwise_deg):
    assert read_bearing(words) == Bearing(clockwise_deg, from_north=True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "no words"),
        (" \t30 ", "no words"),
        ("van " * 600, "2,400 characters"),
        ("van \udcff", "not text"),
        ("a van 30 degrees left, or 40 degrees right", "two directions"),
        ("a van to the left, to the north", "two directions"),
        ("a van thirty degrees left", "without a figure"),
    ],
)
def test_an_unusable_instruction_is_refused_with_its_cause(words, cause):
    with pytest.raises(InputError, match=cause):
        read_bearing(words)


@given(st.integers(-180, 180), st.integers(0, 1000))
def test_every_sentence_of_the_suite_gives_its_bearing(bearing_deg, seed):
    read_deg = read_bearing(phrases.instruction("red van", bearing_deg, np.random.default_rng(seed))).clockwise_deg
    assert wrap_angle(math.radians(read_deg - bearing_deg)) == pytest.approx(0, abs=1e-9)


@given(
    st.lists(
        st.sampled_from(
            [
                "left",
                "right",
                "30",
                "-5.",
                "°",
                "deg",
                "of",
                "north",
                "east",
                "to",
                "the",
                ",",
                "bearing",
                "o'clock",
                "3",
                "behind",
                "you",
                "é",
            ]
        )
    )
)
def test_any_words_give_a_bearing_or_a_refusal(words):
    with contextlib.suppress(InputError):
        assert abs(read_bearing(" ".join(words)).clockwise_deg) <= 180


def test_facing_north_a_bearing_of_90_right_is_east():
    start = Pose(np.array([10.0, 20, 3]), rotation(math.pi / 2))
    course = Bearing(90).course_from(start)
    np.testing.assert_allclose(course.line.rotation[:, 0], [1, 0, 0], atol=1e-12)
    # Still facing north, 5 m north of the line and 7 m up: the course runs to the right, and the line is behind.
    progress, tilt = course.observe(Pose(np.array([60.0, 25, 10]), rotation(math.pi / 2, 0.2)))
    np.testing.assert_allclose(progress, [0, -40, -5, 0, 7], atol=1e-5)
    np.testing.assert_allclose(tilt, rotation(0, 0.2), atol=1e-6)


def test_a_compass_bearing_ignores_the_heading():
    course = Bearing(180, from_north=True).course_from(Pose(np.zeros(3), rotation(0.7)))
    np.testing.assert_allclose(course.line.rotation[:, 0], [0, -1, 0], atol=1e-12)
