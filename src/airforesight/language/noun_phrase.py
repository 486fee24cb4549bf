"""Splits a noun phrase into its noun, its color and its other attributes."""

import re
from dataclasses import dataclass

COLORS = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "white", "black", "gray", "brown")
POSTURES = ("standing", "sitting", "lying down")

_COLOR_BY_ALIAS = {
    "grey": "gray",
    "silver": "gray",
    "beige": "brown",
    "tan": "brown",
    "gold": "yellow",
    "maroon": "red",
    "navy": "blue",
    "turquoise": "blue",
    "violet": "purple",
}
_POSTURE_BY_WORD = {
    **dict.fromkeys(("standing", "walking", "running"), "standing"),
    **dict.fromkeys(("sitting", "seated", "crouching", "kneeling"), "sitting"),
    **dict.fromkeys(("lying", "laying", "sleeping", "prone"), "lying down"),
}
_IRREGULAR_SINGULARS = {"people": "person", "men": "man", "women": "woman", "children": "child", "buses": "bus"}

COLOR_WORDS = (*COLORS, *_COLOR_BY_ALIAS)

_COLOR_WORD = "|".join(COLOR_WORDS)
_COLOR = rf"\b(?:(?:light|dark|bright|pale) )?({_COLOR_WORD})\b"
_COLOR_LIST = rf"{_COLOR}(?:(?: and | or |, | |-){_COLOR})*"
_POSTURE = rf"\b({'|'.join(_POSTURE_BY_WORD)})\b(?: down\b)?"
_RELATION = r" (?:near|by|beside|next to|under|on|at|behind|in front of) "
_POSTMODIFIER = r" (?:in|with|without|wearing|dressed|carrying|holding|riding|waving|parked|that|which|who)\b"


@dataclass(frozen=True)
class NounPhrase:
    text: str
    """Lower case, with no leading article."""
    noun: str
    """Singular, with any premodifier that is neither a color nor a posture, such as "school bus"."""
    colors: tuple[str, ...]
    """Members of `COLORS`. The color of a related object, as in "car near a red house", is not included."""
    posture: str | None
    """A member of `POSTURES`."""
    detail: str
    """The postmodifier without its colors, such as "with a backpack", or an empty string."""
    color_template: str
    """The phrase with "{color}" in place of its colors, and without its posture and its relation."""

    @property
    def has_attributes(self) -> bool:
        return bool(self.colors or self.posture or self.detail)

    def with_color(self, color: str) -> str:
        return self.color_template.replace("{color}", color)


def parse_noun_phrase(text: str) -> NounPhrase:
    """Parses a phrase such as "a red car", "people", "person in purple" or "man lying down with a backpack"."""
    text = re.sub(r"^(?:an?|the|some|any) ", "", " ".join(text.lower().split()))
    subject = re.split(_RELATION, text)[0]
    posture_match = re.search(_POSTURE, subject)
    subject = _remove_pattern(_POSTURE, subject) or subject
    head = re.split(_POSTMODIFIER, subject)[0]
    noun = _remove_pattern(_COLOR_LIST, head)
    if not noun:
        # The color word is the noun itself, as in "orange".
        return NounPhrase(text, head, (), None, "", head)
    colors = (_COLOR_BY_ALIAS.get(word, word) for word in re.findall(_COLOR, subject))
    detail = _remove_pattern(rf"(?:\b(?:dressed in|in|wearing) {_COLOR_LIST}$|{_COLOR_LIST})", subject[len(head) :])
    before_color, *after_color = re.split(_COLOR_LIST.replace(f"({_COLOR_WORD})", f"(?:{_COLOR_WORD})"), subject)
    return NounPhrase(
        text,
        _singularize(noun),
        tuple(dict.fromkeys(colors)),
        _POSTURE_BY_WORD[posture_match[1]] if posture_match else None,
        detail,
        " ".join(f"{before_color}{'{color}' if after_color else ''}{''.join(after_color)}".split()),
    )


def _remove_pattern(pattern: str, text: str) -> str:
    return " ".join(re.sub(pattern, "", text).split())


def _singularize(noun: str) -> str:
    *modifiers, word = noun.split()
    if word in _IRREGULAR_SINGULARS:
        word = _IRREGULAR_SINGULARS[word]
    elif re.search(r"[^aeiou]ies$", word):
        word = word[:-3] + "y"
    elif re.search(r"(?:ch|sh|x|ss)es$", word):
        word = word[:-2]
    elif re.search(r"..[^sui]s$", word) or word == "taxis":
        word = word[:-1]
    return " ".join([*modifiers, word])
