"""Reads the things to search for out of an instruction."""

import re
from dataclasses import dataclass

from airforesight.errors import InputError
from airforesight.language.clauses import parse_clauses

MOST_TARGETS, _MOST_WORDS = 4, 12
_COLOURS = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "white", "black")

_COLOUR = rf"\b(?:{'|'.join(_COLOURS)})\b"


@dataclass(frozen=True)
class Target:
    phrase: str
    """With no article, such as "yellow bicycle"."""

    @property
    def colour(self) -> str | None:
        """Its first colour word, unless that is of some other thing, as in "car near a red house"."""
        found = re.search(_COLOUR, re.split(r" (?:near|by|beside|next to|under|on|at|behind) ", self.phrase)[0])
        return found[0] if found else None

    @property
    def uncoloured(self) -> str:
        return " ".join(re.sub(rf"(?:\bin )?{_COLOUR}", "", self.phrase).split())

    def repainted(self, colour: str) -> str:
        return re.sub(_COLOUR, colour, self.phrase, count=1)


def read_targets(instruction: str) -> list[Target]:
    """Returns the objects that `instruction` asks for.

    Raises:
        InputError: If it has unsupported words, or names no object or more than `MOST_TARGETS`.
    """
    targets = [Target(phrase) for phrase in dict.fromkeys(parse_clauses(instruction).phrases)]
    if not targets:
        raise InputError('the instruction names nothing to search for: write it as in "a yellow bicycle".')
    if len(targets) > MOST_TARGETS:
        raise InputError(f"the instruction names {len(targets)} things: search for at most {MOST_TARGETS} in one goal.")
    if max(len(each.phrase.split()) for each in targets) > _MOST_WORDS:
        raise InputError(f"the instruction describes a thing in over {_MOST_WORDS} words: shorten it.")
    return targets


def read_single_target(instruction: str) -> Target:
    """Returns the one object that a flight to a target is for.

    Raises:
        InputError: If the instruction names none, or several.
    """
    first, *others = read_targets(instruction)
    if others:
        raise InputError(
            f"the instruction seems to name {first.phrase!r} and {others[0].phrase!r}: "
            'name one object, as in "the red car, 30 degrees left", or search for several with --search.'
        )
    return first
