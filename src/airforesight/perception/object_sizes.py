"""Typical object sizes, from which the detector's tile size and range follow."""

import math
import re

DEFAULT_SIZE_M = 2.0

_NOUNS_BY_SIZE_M = {
    0.7: "backpack bag ball barrel bin bird box cat chair cone dog jacket suitcase",
    1.7: "bench bicycle bike boy child cyclist deer girl goat hiker human man men motorbike motorcycle mower "
    "pedestrian people person rider scooter sheep swimmer wheelbarrow woman women",
    2.5: "cow forklift horse kayak parasol swing table tent tricycle umbrella",
    4.5: "ambulance automobile boat canoe car caravan gazebo hatchback jeep marquee pavilion pickup sedan shed "
    "shelter suv taxi tractor trailer van vehicle",
    7.5: "container crane excavator helicopter lorry pool tree truck",
    11.0: "airplane barn bridge building bus coach house tram yacht",
}
_SIZE_M_BY_NOUN = {noun: size_m for size_m, nouns in _NOUNS_BY_SIZE_M.items() for noun in nouns.split()}
_STANDARD_SIZE_NOUNS = re.compile(
    "ambulance|automobile|bus|car|coach|gazebo|hatchback|jeep|marquee|pavilion|pickup|sedan|suv|taxi|van"
)
_SIZE_RATIO_RANGE, _UNLISTED_SIZE_RANGE_M = (0.2, 2.5), (0.25, 20.0)
_MIN_STANDARD_RATIO, _MAX_OBJECT_RATIO = 0.5, 2.0
_POSTMODIFIER = r" (?:in|with|wearing|carrying|near|by|beside|next to|under|on|at|behind|of) "


def get_expected_size_m(phrase: str) -> float:
    """Returns the typical longest side of the phrase's head noun, or `DEFAULT_SIZE_M` for a noun that is not listed."""
    return _SIZE_M_BY_NOUN.get(_find_listed_noun(phrase), DEFAULT_SIZE_M)


def get_max_size_m(phrase: str) -> float:
    """Returns the length of the largest common object of the head noun, or infinity for a noun that is not listed."""
    return _MAX_OBJECT_RATIO * _SIZE_M_BY_NOUN.get(_find_listed_noun(phrase), math.inf)


def get_size_range_m(phrase: str) -> tuple[float, float]:
    """Returns the bounds on the length of a box that shows the phrase's head noun."""
    if not (noun := _find_listed_noun(phrase)):
        return _UNLISTED_SIZE_RANGE_M
    # From above, a skylight or a chimney resembles a car in all but its size.
    min_ratio = _MIN_STANDARD_RATIO if _STANDARD_SIZE_NOUNS.fullmatch(noun) else _SIZE_RATIO_RANGE[0]
    return min_ratio * _SIZE_M_BY_NOUN[noun], _SIZE_RATIO_RANGE[1] * _SIZE_M_BY_NOUN[noun]


def _find_listed_noun(phrase: str) -> str:
    """Returns the last listed noun before any postmodifier, in the singular, or an empty string."""
    words = re.split(_POSTMODIFIER, phrase.lower())[0].split()
    singulars = (form for word in reversed(words) for form in (word, word.removesuffix("s"), word.removesuffix("es")))
    return next((singular for singular in singulars if singular in _SIZE_M_BY_NOUN), "")
