"""Assigns every word of an instruction to a supported clause, and rejects the instruction if any word is left."""

import re
from dataclasses import dataclass, field
from functools import cache

from airforesight.errors import InputError
from airforesight.language import lexicon
from airforesight.language.instruction import mask_directions, normalize_instruction

_MAX_QUOTE_COUNT, _MAX_QUOTE_CHARACTERS = 3, 80
_SEPARATOR = rf"[{lexicon.PUNCTUATION}\"'\u201c\u201d]|-(?= )"
_CONJUNCTION = r"(?:and|plus|as well as|then)\b|&(?= )"
_CLAUSE_END = (
    rf"(?=$|{_SEPARATOR}|{_CONJUNCTION}|{lexicon.COURTESY}|{lexicon.DIRECTION}|{lexicon.COPULA}|{lexicon.REMARK})"
)
_ATTRIBUTE_START = rf"{lexicon.ATTRIBUTE_MARKER}|(?:in|painted)\b|{lexicon.POSTURE}"
_UNSUPPORTED_SPAN = r".(?:[^,;!?.]|\.(?=\w))*"
_MOTION = r"(?:turn|bear|veer|take|go|head|fly|move|navigate|travel|proceed|get|make|going|flying)\b|heading \D+$"
_TURN_WITHOUT_SIDE = r"turn (?!.*(?:left|right|wise|bearing|heading))\D*(?<![-+])\d[\d.,]* ?(?:°|deg\w*)"


@dataclass
class Clauses:
    phrases: list[str] = field(default_factory=list)
    """The noun phrase of each target, with its attributes and without its determiner."""
    direction: str = ""
    """The clause that gives the direction, or an empty string."""
    landing: str = ""
    """The clause that asks for a landing, or an empty string."""


def parse_clauses(instruction: str) -> Clauses:
    """Parses an instruction that consists of targets, at most one direction, and courtesy phrases.

    Raises:
        InputError: If any word belongs to none of them. The message quotes those words.
    """
    return _ClauseParser(normalize_instruction(instruction)).parse()


def check_openuav_form(text: str) -> None:
    """Checks a normalized `text` in OpenUAV's form, whose description is free text about the scenery.

    Raises:
        InputError: If it contains a command other than to find the target, or words after its closing request.
    """
    description, *remainder = re.split(r"please control [^.,]* find the target\b\.?", text, maxsplit=1)
    commands = re.findall(rf"{lexicon.COMMAND_START}[^.,;!?]*", re.sub(lexicon.REVISIT, "", description))
    if unsupported := [words.strip() for words in (*commands, *remainder) if words.strip()]:
        raise _build_unsupported_error(unsupported)


def _build_unsupported_error(spans: list[str]) -> InputError:
    quotes = (span if len(span) <= _MAX_QUOTE_CHARACTERS else f"{span[:_MAX_QUOTE_CHARACTERS]}..." for span in spans)
    return InputError(
        f"the instruction has unsupported words, {' and '.join(map(repr, list(quotes)[:_MAX_QUOTE_COUNT]))}: "
        'give only an object and its direction, as in "the red car, 30 degrees left".'
    )


@cache
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


class _ClauseParser:
    """Scans the text with its directions masked, clause by clause. Each `_parse_*` returns whether it matched."""

    def __init__(self, text: str) -> None:
        self._text, self._masked_text, self._index = text, mask_directions(text), 0
        self._clauses = Clauses()
        self._connectors: list[str] = []
        """The separators and conjunctions since the previous clause."""
        self._target_verb = ""
        """The verb of the latest target, or an empty string."""
        self._has_determiner = False

    def parse(self) -> Clauses:
        unsupported: list[str] = []
        while self._index < len(self._text):
            if connector := self._consume(_SEPARATOR) or self._consume(_CONJUNCTION):
                self._connectors.append(connector)
                continue
            if self._consume(lexicon.COURTESY) or self._consume(f"(?!{lexicon.STATEMENT}){lexicon.SMALL_TALK}"):
                continue
            start_index = self._index
            for parse_rule in (self._parse_attribute, self._parse_direction, self._parse_remark, self._parse_target):
                if parse_rule():
                    break
                self._index = start_index
            else:
                unsupported.append("then " * ("then" in self._connectors) + self._consume(_UNSUPPORTED_SPAN))
            self._connectors = []
        if unsupported:
            raise _build_unsupported_error(unsupported)
        return self._clauses

    def _peek(self, pattern: str) -> re.Match[str] | None:
        return _compile_pattern(pattern).match(self._masked_text, self._index)

    def _consume(self, pattern: str) -> str:
        """Advances past `pattern` and one space. Returns the unmasked match, or an empty string."""
        if not (match := self._peek(pattern)):
            return ""
        self._index = match.end() + self._text.startswith(" ", match.end())
        return self._text[match.start() : match.end()].strip()

    def _parse_direction(self) -> bool:
        words = self._consume(lexicon.DIRECTION)
        if not words or self._clauses.direction or re.search(r"\S (?:and )?(?:turn|go|head|fly) ", words):
            return False
        # "Backwards" may be a manner of flight, and a leading "right" may be the interjection.
        is_ambiguous = words.startswith("backward") or (words == "right" and not self._clauses.phrases)
        if is_ambiguous or re.fullmatch(_TURN_WITHOUT_SIDE, words):
            return False
        if self._clauses.phrases:
            # After the target, a movement is a second leg unless it leads to that target.
            is_movement = re.match(_MOTION, words) or (
                "and" in self._connectors and not re.match(lexicon.COPULA, words)
            )
            if "then" in self._connectors or (is_movement and not self._peek(f"(?:and )?{lexicon.REVISIT}")):
                return False
        self._clauses.direction = words
        return True

    def _parse_remark(self) -> bool:
        """Parses a clause that adds no step to the flight, or a landing at its end."""
        if not self._clauses.phrases:
            return bool(self._consume(lexicon.PREAMBLE))
        if landing := self._consume(lexicon.LANDING):
            self._clauses.landing = landing
        elif not any(map(self._consume, (lexicon.REMARK, lexicon.ARRIVAL, lexicon.REVISIT))):
            return False
        return bool(self._peek(_CLAUSE_END) or self._peek(lexicon.REVISIT))

    def _parse_target(self) -> bool:
        phrases = self._clauses.phrases
        landing = self._consume(lexicon.LAND_VERB)
        verb = landing or self._consume(f"{lexicon.SEARCH_VERB}|{lexicon.STATEMENT}|{lexicon.MOVE_VERB}")
        determiner = self._consume(lexicon.DETERMINER)
        if not (phrase := self._consume_noun_phrase(has_determiner=bool(determiner))):
            return False
        has_attribute = bool(self._peek(_ATTRIBUTE_START))
        is_repetition = (
            verb and determiner == "the" and not has_attribute and f" {phrase} " in f" {''.join(phrases[-1:])} "
        )
        if phrases and not is_repetition and not self._may_add_target(verb, determiner, phrase):
            return False
        if not (verb or determiner):
            if not (has_attribute or self._peek(_CLAUSE_END)):
                return False  # It is an unknown verb, as in "tally the people".
            if self._clauses.direction and not (self._connectors or re.match(lexicon.COLORS, phrase)):
                return False  # It may qualify the direction, as in "30 degrees portside".
        if not is_repetition:
            phrases.append(phrase)
            self._target_verb, self._has_determiner = verb, self._has_determiner or bool(determiner)
        self._clauses.landing = landing or self._clauses.landing
        return True

    def _may_add_target(self, verb: str, determiner: str, phrase: str) -> bool:
        """Returns whether `phrase` continues a list of targets, and is neither a second step nor an unknown command."""
        if not self._connectors or "then" in self._connectors:
            return False
        if re.search(lexicon.ATTRIBUTE_MARKER, self._clauses.phrases[-1]) and self._connectors == ["and"] and not verb:
            return False  # In "a van with a ladder and a rack", the rack may be an attribute or a target.
        if verb:
            verbs_pattern = f"{lexicon.SEARCH_VERB}|{lexicon.STATEMENT}"
            is_search = all(re.fullmatch(verbs_pattern, words) for words in (verb, self._target_verb or verb))
            # In "howdy, find a van", the first phrase is no target.
            return is_search and bool(self._target_verb or self._has_determiner)
        if determiner or re.match(lexicon.COLORS, phrase):
            return True
        # Two bare words may be an unknown command, as in "a bicycle and sound alarm".
        return {*self._connectors} <= {",", "and", "&"} and " " not in phrase

    def _consume_noun_phrase(self, *, has_determiner: bool) -> str:
        words: list[str] = []
        while colors := self._consume(rf"{lexicon.COLORS}(?:,(?= {lexicon.COLORS} \w))?"):
            words.append(colors)
        modifier_index = self._index
        if has_determiner and (modifier := self._consume(lexicon.MODIFIER)):
            if self._peek(lexicon.WORD):
                words.append(modifier)
            else:
                self._index = modifier_index
        while word := self._consume(lexicon.COLORS) or self._consume(lexicon.WORD):
            words.append(word)
            if self._peek(rf"{lexicon.POSTURE}(?! (?:{lexicon.WORD}))"):
                break
            link_index = self._index
            if (link := self._consume("(?:of|or) ")) and self._peek(lexicon.WORD):
                words.append(link)
            else:
                self._index = link_index
        return " ".join(words).strip("\"'\u201c\u201d")

    def _parse_attribute(self) -> bool:
        """Parses a color, a posture, clothing or a carried object, and adds it to the latest target."""
        phrases = self._clauses.phrases
        if not phrases or "then" in self._connectors or self._peek(lexicon.DIRECTION):
            return False
        has_copula = bool(self._consume(lexicon.COPULA))
        if color := self._consume_color_statement():
            phrases[-1] = f"{color} {phrases[-1]}"
            return True
        if posture := self._consume(lexicon.POSTURE):
            phrases[-1] += f" {posture}"
            return True
        marker = self._consume(rf"{lexicon.ATTRIBUTE_MARKER}|in\b")
        determiner = self._consume(lexicon.DETERMINER)
        if not (attribute := self._consume_noun_phrase(has_determiner=bool(determiner))):
            return False
        if has_copula and not marker and determiner in ("a", "an") and re.match(lexicon.COLORS, attribute):
            if " " in phrases[-1]:
                return False
            phrases[-1] = attribute  # It narrows a bare noun, as in "my car. It is a white hatchback".
            return True
        is_clothing = re.search(rf"(?:^| ){lexicon.CLOTHING}$", attribute)
        if marker == "in" and not (is_clothing or re.fullmatch(lexicon.COLORS, attribute)):
            return False  # It is a location, as in "in the yard".
        if not marker:
            continues_list = self._connectors in (["and"], [","], ["&"]) or (self._connectors and not determiner)
            has_attribute = re.search(rf" (?:in\b|{lexicon.ATTRIBUTE_MARKER})", phrases[-1])
            if has_copula or not (is_clothing and continues_list and has_attribute):
                return False
        phrases[-1] = " ".join(filter(None, (phrases[-1], marker or "and", determiner, attribute)))
        return True

    def _consume_color_statement(self) -> str:
        """Consumes a color that follows its noun, as in "the car, painted red" and "the car, the red one"."""
        start_index = self._index
        self._consume(r"painted\b|(?:its )?colou?r(?: is\b|:)|(?:the|a)\b(?= [\w ]+ one\b)")
        color = self._consume(lexicon.COLORS)
        self._consume(r"one\b|in colou?r\b")
        if color and self._peek(_CLAUSE_END):
            return color
        self._index = start_index
        return ""
