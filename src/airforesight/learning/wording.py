"""Sentences for pretraining the text encoder, each with the kinds and colours that it asks for.

A sentence that asks for something else asks for nothing: the policy must never claim to have found it.
"""

from collections.abc import Sequence

import numpy as np

from airforesight.engine.design import Design
from airforesight.engine.words import split_words
from airforesight.geometry.frames import Array
from airforesight.sim import phrases

STRANGE = "xyzzy"
"""Stands for any word outside the vocabulary."""

_SENTENCES_FOR_VOCABULARY = 10_000
_SYNONYMS = {
    "car": ("suv", "automobile", "hatchback", "sedan"),
    "van": ("minivan",),
    "truck": ("lorry",),
    "bus": ("coach",),
    "scooter": ("moped", "motorcycle", "motorbike"),
    "forklift": ("fork lift", "forklift truck"),
    "boat": ("rowboat", "dinghy"),
    "marquee": ("canopy", "pavilion", "gazebo"),
    "parasol": ("umbrella", "sunshade"),
    "person": ("man", "pedestrian", "human"),
    "horse": ("pony",),
    "red": ("crimson", "scarlet"),
    "purple": ("violet",),
}
_OTHER_COLOURS = [
    "pink",
    "brown",
    "grey",
    "gray",
    "silver",
    "gold",
    "golden",
    "beige",
    "tan",
    "cyan",
    "turquoise",
    "teal",
    "maroon",
    "cream",
    "striped",
]
_OTHER_THINGS = [
    "house",
    "building",
    "tower",
    "tree",
    "bridge",
    "river",
    "road",
    "street",
    "roof",
    "field",
    "park",
    "lawn",
    "dog",
    "cat",
    "bicycle",
    "bench",
]
_COMPOUNDS = ("bus stop", "bus station", "car park", "car wash", "truck stop", "boat house", "fire truck", "police car")
_HARMLESS = ["big", "large", "small", "little", "parked", "nearest", "closest", "bright", "dark", "light"]
_OPENINGS = (
    *("", "find", "fly to", "go to", "head for", "look for", "locate", "search for", "take me to", "navigate to"),
    *("please find", "can you find", "hover over", "stop at", "land by", "land next to", "fly over to", "get close to"),
    *("the target is", "i am looking for", "there is", "you will see", "take off and fly toward"),
)
_DIRECTIONS = (
    *("", "", "straight ahead", "in front of you", "behind you", "on your left", "on the right", "to the north"),
    *("south of here", "to the east", "west of you", f"at {STRANGE} o'clock", f"at bearing {STRANGE}"),
    *(f"{STRANGE} deg left", f"{STRANGE}° right", f"it is {STRANGE} degrees from you"),
)
_ARTICLES = ("the", "the", "the", "a", "a", "an", "that", "my", f"my {STRANGE}'{STRANGE}", "", "")
_WORN = tuple(
    f"{{noun}} {ending}"
    for ending in (
        "in {colour}",
        "wearing {colour}",
        "dressed in {colour}",
        "in a {colour} suit",
        "in {colour} clothes",
        f"with a {{colour}} {STRANGE}",
        f"in a {{colour}} {STRANGE}",
    )
)
_PAINTED = tuple(
    f"{{noun}}{ending}"
    for ending in (
        " that is {colour}",
        " painted {colour}",
        " in {colour}",
        ", {colour}",
        " is {colour}",
        ". it is {colour}",
        ", which is {colour}",
        " ({colour})",
        ", colour: {colour}",
        ", the {colour} one",
    )
)
_EMBELLISHED = (
    f"{{colour}} {STRANGE} {{noun}}",
    f"{STRANGE} {{colour}} {{noun}}",
    f"{{colour}}-{STRANGE} {{noun}}",
    f"{{colour}} {{noun}} {STRANGE}",
)
_RELATIONS = ("near", "next to", "beside", "behind", "by", "in front of", "on", "past", "under", "not")
_CLOSINGS = ("", "", "", "please", "and land", "and wait there", "please control the drone and find the target")


def acceptance(design: Design, kinds: Sequence[str], colours: Sequence[str]) -> Array:
    """1 for each kind, then each colour, that will do."""
    return np.array(
        [*(each in kinds for each in design.kinds), *(each in colours for each in design.colours)], np.float32
    )


def example(design: Design, rng: np.random.Generator) -> tuple[str, Array]:
    writer = _Writer(design, rng)
    thing, kinds, colours = writer.thing()
    return writer.sentence(thing, is_coloured=len(colours) == 1), acceptance(design, kinds, colours)


def gather_vocabulary(design: Design) -> tuple[str, ...]:
    """Numbers are left out, since the bearing is read by rule."""
    rng = np.random.default_rng(0)
    words = {word for _ in range(_SENTENCES_FOR_VOCABULARY) for word in split_words(example(design, rng)[0])}
    return tuple(sorted(word for word in words if word != STRANGE and not word.isdigit()))


class _Writer:
    def __init__(self, design: Design, rng: np.random.Generator) -> None:
        self._design, self._rng = design, rng

    def thing(self) -> tuple[str, Sequence[str], Sequence[str]]:
        """A noun phrase, and the kinds and colours that will do."""
        kind, colour = self._pick(self._design.kinds), self._pick(self._design.colours)
        noun, adjective, draw = self._say(kind), self._say(colour), self._rng.random()
        if draw < 0.12:
            noun = self._pick((self._pick(_OTHER_THINGS), self._pick(_COMPOUNDS), STRANGE, self._chatter(2)))
            return self._phrase(noun, self._sometimes(0.7, adjective), kind), (), ()
        if draw < 0.22:
            mixed = f"{self._pick(self._design.colours)} and {adjective}"
            adjective = self._pick((self._pick(_OTHER_COLOURS), f"not {adjective}", f"non-{adjective}", mixed))
            return self._phrase(noun, adjective, kind), (), ()
        if draw < 0.26:
            # The strange word may be a colour, or make it another thing altogether.
            return f"{STRANGE} {noun}", (), ()
        if draw < 0.36:
            return self._phrase(noun, "", kind), [kind], self._design.colours
        return self._phrase(noun, adjective, kind), [kind], [colour]

    def sentence(self, thing: str, *, is_coloured: bool) -> str:
        rng = self._rng
        landmark = self._pick((self._pick(_OTHER_THINGS), STRANGE, self._say(self._pick(self._design.kinds))))
        colour = self._sometimes(0.5, self._pick((*self._design.colours, *_OTHER_COLOURS[:3])))
        landmark = f"{self._pick(_RELATIONS)} {self._pick(('the', 'a'))} {colour} {landmark}"
        draw = rng.random()
        if draw > 0.95:
            return f"{self._sometimes(0.3, self._pick(_ARTICLES))} {thing}"
        if draw < 0.2:
            body = phrases.instruction(f"{thing} {self._sometimes(0.1, landmark)}", int(rng.integers(-180, 181)), rng)
        elif draw < 0.37:
            body = self._described(thing, landmark)
        elif draw < 0.42:
            body = f"{landmark}{self._sometimes(0.5, ',')} {self._pick(('is', 'there is', 'find', STRANGE))} a {thing}"
        else:
            opening, article = self._pick(_OPENINGS), self._pick(_ARTICLES)
            # With neither an article nor a colour between them, a strange verb would look like part of the noun.
            opening = self._blur(opening) if article or is_coloured else opening
            after = self._pick((landmark, f"{STRANGE} {self._chatter(4)}", f"and {self._chatter(2)}", "", "", "", ""))
            parts = [
                f"{self._sometimes(0.15, self._chatter(4) if article else '')} {opening} {article} {thing} {after}",
                self._blur(self._pick(_DIRECTIONS)),
            ]
            parts = [*rng.permutation(parts), self._blur(self._pick(_CLOSINGS))]
            body = self._pick((", ", ". ", " " if article else ": ")).join(filter(None, parts))
        before, after = self._sometimes(0.15, f"{self._chatter(8)}."), self._sometimes(0.15, f". {self._chatter(8)}")
        return f"{before} {body}{self._sometimes(0.5, self._pick('..!?'))}{after}"

    def _described(self, thing: str, landmark: str) -> str:
        """As in OpenUAV: a bearing, the thing and its surroundings at length, and a request."""
        bearing = f"{self._chatter(8)} front of {self._chatter(8)}, the target is {STRANGE} degrees from you."
        subject = f"{self._pick(('the', 'a', 'the target is a', 'the target is: a'))} {thing}"
        verb = self._blur(self._pick(("is", "is parked", "stands", ",", "")))
        around = self._sometimes(0.6, f"{self._pick((', with', ', surrounded by', '. there are'))} {self._chatter(8)}")
        place = self._pick((landmark, f"on the {self._pick(_OTHER_THINGS)}, {landmark}", f"in the {self._chatter(2)}"))
        return f"{self._sometimes(0.7, bearing)} {subject} {verb} {place} {around}. {self._blur(self._pick(_CLOSINGS))}"

    def _phrase(self, noun: str, adjective: str, kind: str) -> str:
        if not adjective:
            form = "{noun}"
        elif self._rng.random() < (0.7 if kind == "person" else 0.2):
            form = self._pick(_WORN if kind == "person" else _PAINTED)
        else:
            form = "{colour} {noun}" if self._rng.random() < 0.75 else self._pick(_EMBELLISHED)
        return f"{self._sometimes(0.15, self._pick(_HARMLESS))} {form.format(noun=noun, colour=adjective)}".strip()

    def _pick(self, choices: Sequence[str]) -> str:
        return choices[int(self._rng.integers(len(choices)))]

    def _sometimes(self, share: float, text: str) -> str:
        return text if self._rng.random() < share else ""

    def _say(self, word: str) -> str:
        return word if self._rng.random() < 0.6 else self._pick((word, *_SYNONYMS.get(word, ())))

    def _chatter(self, most: int) -> str:
        fillers = (STRANGE,) if most <= 2 else (STRANGE, STRANGE, STRANGE, "the", "is", "and", "of", ",")
        return " ".join(self._pick(fillers) for _ in range(self._rng.integers(1, most + 1)))

    def _blur(self, text: str) -> str:
        """People use words that we did not think of."""
        return " ".join(self._sometimes(0.25, STRANGE) or word for word in text.split())
