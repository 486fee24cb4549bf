"""Rejects an instruction unless a flight would carry out all of it."""

import re

from airforesight.errors import InputError
from airforesight.language.clauses import check_openuav_form, parse_clauses
from airforesight.language.instruction import OPENUAV_BEARING, check_direction, normalize_instruction
from airforesight.language.targets import read_single_target, read_targets


def check_instruction(instruction: str, *, searches: bool = False, lands: bool = True) -> None:
    """Checks a goal's instruction. `searches` selects an area search, and `lands` is whether a landing follows arrival.

    Raises:
        InputError: If any clause would be ignored. The message quotes its words.
    """
    text = normalize_instruction(instruction)
    if not searches and re.search(OPENUAV_BEARING, text):
        check_openuav_form(text)
        return
    clauses = parse_clauses(text)
    check_direction(text)
    (read_targets if searches else read_single_target)(text)
    if searches and clauses.direction:
        raise InputError(
            f"an area search cannot follow the direction {clauses.direction!r}: "
            "remove it, or fly that way first with --or-search (search:=fallback)."
        )
    if clauses.landing and not lands:
        raise InputError(
            f'the instruction says {clauses.landing!r}, but the parameter `after_goal` is not "land": '
            "set it, or remove those words."
        )
