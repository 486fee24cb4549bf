import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airforesight.errors import InputError
from airforesight.language.guard import check_instruction
from airforesight.language.instruction import MAX_CHARACTERS, Bearing, has_direction, read_bearing
from airforesight.language.targets import read_single_target, read_targets
from airforesight.sim import phrases
from airforesight.sim.catalogue import DESCRIPTIONS, UNTRAINED_DESCRIPTIONS

OPENUAV_FORM = (
    "There is a target in the left back of uav. Using your front as the x-axis and your right as the y-axis, "
    "The target is at a yaw angle of -140.0 degrees from you. {} Please control the drone and find the target.{}"
)
SCENERY = "A brown horse, head down, is north of a barn, between water and land. Low walls follow the road on its left."
FUZZ_WORDS = ("a", "red", "van", ",", "and", "in", "left", "30", "°", "it", "is", "'")

suite_instructions = st.builds(
    lambda write, description, bearing_deg, seed: (
        write(description, bearing_deg, np.random.default_rng(seed)),
        str(description),
    ),
    st.sampled_from([phrases.instruction, phrases.unseen]),
    st.sampled_from(DESCRIPTIONS + UNTRAINED_DESCRIPTIONS),
    st.integers(-180, 180),
    st.integers(0, 1000),
)


@pytest.mark.parametrize(
    ("instruction", "quoted_words"),
    [
        # Directions that would be guessed.
        ("Go to the red truck, descending at a 60-degree angle.", "descending at a 60-degree angle"),
        ("the red truck, 30 degrees below the horizon", "below the horizon"),
        ("turn 60 degrees and find the van", "turn 60 degrees"),
        ("the van, slightly to the left", "slightly to the left"),
        ("Right, find the van", "right"),
        ("go to the van backwards", "backwards"),
        ("the car driving north", "driving north"),
        ("a person walking north", "walking north"),
        ("the van, heading north", "heading north"),
        ("the north-facing van", "the north-facing van"),
        ("the van, bearing 090 magnetic", "magnetic"),
        ("the van, true bearing 090", "true bearing 090"),
        ("the van, 400 degrees", "400 degrees"),
        ("the van, -30 degrees right", "-30 degrees right"),
        ("the van behind you, 30 degrees left", "behind you"),
        ("the van ahead, to the north", "ahead"),
        ("turn left, straight ahead to the van", "ahead"),
        ("30 degrees portside: the van", "portside"),
        # Negation and exclusion.
        ("Find the red car. Do not go north.", "do not go north"),
        ("Stay away from the blue van, 36 degrees left", "stay away from the blue van"),
        ("don\N{RIGHT SINGLE QUOTATION MARK}t go to the truck, go to the tent", "don't go to the truck"),
        ("any van except the blue one, 36 degrees left", "except the blue one"),
        ("find a red car, avoid the people", "avoid the people"),
        ("any bicycle except the yellow one", "except the yellow one"),
        ("a bicycle that is not yellow", "that is not yellow"),
        ("a non-red car", "a non-red car"),
        ("a person without a helmet", "without a helmet"),
        # Coordinates, distances and durations.
        ("Find the person at 47.3977 N, 8.5456 E", "at 47.3977 n"),
        ("Find the person at 47.3977° N, 8.5456° E", "8.5456° e"),
        ("find the person 50 m north of you", "50 m north of you"),
        ("fly 100 m east at 40 m and look for a blue van", "fly 100 m east at 40 m"),
        ("hover over the van for 10 seconds", "for 10 seconds"),
        # Sequences and other actions.
        ("Fly straight to the red truck, then slightly turn left and stop there.", "then slightly turn left"),
        ("go to the truck and turn left", "turn left"),
        ("fly forward to the van on your right", "on your right"),
        ("follow the road to the bridge, then turn left and find the red car", "follow the road to the bridge"),
        ("follow that car; orbit the blue van and take photos", "orbit the blue van and take photos"),
        ("Go to the purple van 122 degrees right, then come home", "then come home"),
        ("go to the tent and look for a person", "look for a person"),
        ("find a van, then a bus", "then a bus"),
        ("come home", "come home"),
        ("go to the start", "go to the start"),
        ("count the people", "count the people"),
        ("tally the people", "tally the people"),
        ("a bicycle and sound alarm", "sound alarm"),
        ("find the van quietly", "quietly"),
        # Relations and selection.
        ("the blue van next to the bus, 36 degrees left", "next to the bus"),
        ("Find the red truck, 50 degrees to our left by the road", "by the road"),
        ("the boat to the left of the bridge", "to the left of the bridge"),
        ("the van in the yard", "in the yard"),
        ("the nearest van", "the nearest van"),
        ("two vans", "two vans"),
        ("a van with a ladder and a rack", "a rack"),
    ],
)
@pytest.mark.parametrize("searches", [False, True])
def test_unsupported_words_are_quoted(instruction, quoted_words, searches):
    with pytest.raises(InputError) as error:
        check_instruction(instruction, searches=searches)
    assert any(f"{quote}{quoted_words}" in str(error.value) for quote in "'\"")


@pytest.mark.parametrize(
    ("instruction", "phrase", "bearing"),
    [
        ("Find the red truck, 50 degrees leftward.", "red truck", Bearing(-50)),
        ("Find the red truck, left at a 50-degree angle", "red truck", Bearing(-50)),
        ("Find the red truck, 50 degrees to our left", "red truck", Bearing(-50)),
        ("Find the red truck, 50 degrees ccw", "red truck", Bearing(-50)),
        ("find the blue van, bearing 090 true", "blue van", Bearing(90, from_north=True)),
        ("go ahead and find the van on your left", "van", Bearing(-90)),
        ("a front loader on your left", "front loader", Bearing(-90)),
        ("the van, front left", "van", Bearing(-45)),
        ("the van right in front of you", "van", Bearing(0)),
        ("Turn right 30 degrees, then go to the blue van", "blue van", Bearing(30)),
        ("We lost a red van, head north and look for it", "red van", Bearing(0, from_north=True)),
        ("There's a red van to the east. Fly to the van.", "red van", Bearing(90, from_north=True)),
        ("the car to the west. It is red", "red car", Bearing(-90, from_north=True)),
        ("All right, find the van", "van", None),
        ("Hi there! I've lost my dog, could you please help me find it? Thanks so much", "dog", None),
        ("I'd love it if you could find my friend's tent for me.", "friend's tent", None),
        ("I need to find my car. It's a white hatchback.", "white hatchback", None),
        ("Find the man. He is wearing a yellow coat.", "man wearing a yellow coat", None),
        ("a person in a red jacket lying down", "person in a red jacket lying down", None),
        ("a person in a blue jacket and blue jeans", "person in a blue jacket and blue jeans", None),
        ("the gazebo", "gazebo", None),
        ("the stop sign", "stop sign", None),
        ("a follow-me car", "follow-me car", None),
        ("the white patrol boat", "white patrol boat", None),
    ],
)
def test_supported_instruction_gives_its_target_and_bearing(instruction, phrase, bearing):
    check_instruction(instruction, lands=False)
    actual_bearing = read_bearing(instruction) if has_direction(instruction) else None
    assert (read_single_target(instruction).phrase, actual_bearing) == (phrase, bearing)


def test_repeated_noun_with_other_attributes_is_a_second_target():
    targets = read_targets("the person in red and the person in blue")
    assert [target.phrase for target in targets] == ["person in red", "person in blue"]


def test_only_a_search_takes_several_targets():
    check_instruction("the van and the bus", searches=True)
    with pytest.raises(InputError, match="'van' and 'bus'"):
        check_instruction("the van and the bus")


def test_search_refuses_a_direction():
    with pytest.raises(InputError, match=r"'to the north'.*--or-search"):
        check_instruction("a bicycle to the north", searches=True)


@pytest.mark.parametrize("instruction", ["find the van and land", "land next to the van"])
def test_landing_is_accepted_only_if_the_flight_ends_in_one(instruction):
    check_instruction(instruction, lands=True)
    with pytest.raises(InputError, match=r"'land.*after_goal"):
        check_instruction(instruction, lands=False)


def test_openuav_description_is_free_text():
    check_instruction(instruction := OPENUAV_FORM.format(SCENERY, ""))
    assert read_bearing(instruction) == Bearing(-140)


@pytest.mark.parametrize("command", ["then come home", "do not go north", "circle it twice"])
def test_command_in_openuav_form_is_refused(command):
    for description, suffix in ((f"{SCENERY} {command}.", ""), (SCENERY, f" {command}")):
        with pytest.raises(InputError, match=f"'{command}'"):
            check_instruction(OPENUAV_FORM.format(description, suffix))


@given(suite_instructions)
def test_suite_instruction_is_accepted_with_its_target(example):
    instruction, description = example
    check_instruction(instruction, lands=False)
    assert read_single_target(instruction).phrase == description


@given(
    suite_instructions,
    st.sampled_from(["not", "avoid the people", "at 40 m", "then come home", "near the bus", "frobnicate the gizmo"]),
    st.data(),
)
def test_clause_inserted_between_any_two_words_is_refused(example, clause, data):
    words = example[0].split()
    words.insert(data.draw(st.integers(0, len(words))), f", {clause},")
    with pytest.raises(InputError):
        check_instruction(" ".join(words))


@given(st.text(max_size=60) | st.lists(st.sampled_from(FUZZ_WORDS)).map(" ".join))
def test_accepted_text_has_one_target(text):
    try:
        check_instruction(text)
    except InputError:
        return
    assert len(read_targets(text)) == 1


@pytest.mark.parametrize("unit", ["a", "to the ", "red and ", "van ", "left, ", "1", "van.", "it is "])
def test_longest_instruction_is_refused_with_a_short_message(unit):
    with pytest.raises(InputError) as error:
        check_instruction((unit * MAX_CHARACTERS)[: MAX_CHARACTERS - 4] + " not")
    assert len(str(error.value)) < 400
