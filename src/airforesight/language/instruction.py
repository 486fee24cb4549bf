"""Normalizes an instruction and parses its direction."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from airforesight.errors import InputError
from airforesight.geometry.course import Course
from airforesight.geometry.frames import Pose, rotation

MAX_CHARACTERS = 2000
MASK = "\0"
"""Replaces each character of a direction in `mask_directions`. No valid instruction contains it."""

_HOURS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_POINTS = ("north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest")
_LEFTWARD = ("left", "anti", "counter", "ccw")

_NUMBER = r"(?<![\w.,])(?P<degrees>[-+]?\d{1,4}(?:[.,]\d+)?)"
_DEGREES = rf"{_NUMBER}[ -]?(?:°|deg(?:ree)?s?\b)"
_SIDE_SUFFIX = r"(?:wards?|(?:[ -]hand)? side)?\b"
_LEFT_OR_RIGHT = rf"(?P<side>left|right){_SIDE_SUFFIX}"
_SIDE = rf"(?P<side>left|right|(?:anti|counter)[ -]?clockwise|clockwise|c?cw){_SIDE_SUFFIX}"
_POINT = r"(?P<point>(?:north|south)[ -]?(?:east|west)|north|south|east|west)(?:wards?)?\b"
_BEARING = rf"\b(?:bearing|heading):? (?:(?:is|of|about|roughly) )*{_NUMBER}"
# "Left of the bridge" is relative to a landmark, and gives no direction from the vehicle.
_OF_US = r"(?!(?: side)? of (?!(?:you|your|here|us|me|the (?:drone|aircraft|uav))\b))"

# Each pattern masks its match, so the longer forms come first.
_ANGLES = (
    rf"{_DEGREES} (?P<toward>east|west) of (?P<point>north|south)\b",
    (
        rf"{_DEGREES},? (?:(?:angle|off|to|on|towards?|the|y?our|my) )*{_SIDE}"
        rf"(?: (?:from|of) (?:(?:true )?{_POINT}|straight ahead))?"
    ),
    rf"{_DEGREES} (?:from|of) (?:true )?{_POINT}",
    rf"{_BEARING}(?: ?°| deg(?:ree)?s?)? (?P<point>true)\b",
    rf"{_DEGREES} (?P<point>true)\b",
    rf"\b{_SIDE} (?:(?:by|at|about|roughly|an?|angle of) )*{_DEGREES}(?: angle\b)?",
    _DEGREES,
    rf"{_BEARING}(?![\d.,]* ?m(?:et\w+)?\b)",
    rf"\b(?P<hour>1[0-2]|[1-9]|{'|'.join(_HOURS)}) ?o.?clock",
)
_SIDES = (
    rf"\b(?:to|on|towards?|turn|go|head|fly) (?:the|y?our|my) {_LEFT_OR_RIGHT}{_OF_US}",
    rf"\b(?:turn|go|head|fly) (?!right (?:now|away|up|over|to|above|next|there|ahead)\b){_LEFT_OR_RIGHT}",
    rf"(?<!\ball )\b{_LEFT_OR_RIGHT}{_OF_US}(?= ?(?:[.,;:!)]|of\b|please\b|$))",
)
_COMPASS = (rf"\b{_POINT}(?![ -](?:afric|americ|kore)an\b){_OF_US}",)
# OpenUAV's form defines its axes and gives an exact bearing. Any direction in the rest of it describes the scenery.
OPENUAV_BEARING = rf"\by-axis\b[^.]*?{_DEGREES} from you\."
# Neither the idiom "go ahead and find" nor a compound noun such as "front loader" is a direction.
_AHEAD = (
    r"\b(?:(?!(?<=\bgo )ahead(?:,| and (?!to |left|right)))(?:up )?ahead|forwards?|straight(?: on|(?= and\b))|in front"
    r"|front(?![ -](?!(?:of|and|left|right)\b)\w))\b(?! of (?!(?:you|us|me|the (?:drone|aircraft|uav))\b))"
)
_BEHIND = r"\b(?:behind (?:you|us|me|the (?:drone|aircraft|uav))|turn a?round|backwards?)\b"


@dataclass(frozen=True)
class Bearing:
    clockwise_deg: float
    from_north: bool = False
    """Otherwise it is from the vehicle's heading."""

    def course_from(self, start: Pose) -> Course:
        reference_rad = math.pi / 2 if self.from_north else start.yaw_rad
        return Course(Pose(start.position_m, rotation(reference_rad - math.radians(self.clockwise_deg))))


def _validate_text(instruction: str) -> None:
    if len(instruction) > MAX_CHARACTERS:
        raise InputError(f"the instruction has {len(instruction):,} characters: shorten it to {MAX_CHARACTERS:,}.")
    if not any(character.isalpha() for character in instruction):
        raise InputError('the instruction has no words: say what to find, such as "the red truck, 30 degrees right".')
    if any(unicodedata.category(character) == "Cs" or character == "\0" for character in instruction):
        raise InputError("the instruction holds bytes that are not text: type it again, or save it as UTF-8.")


def normalize_instruction(instruction: str) -> str:
    """Returns `instruction` in lower case, with single spaces and one spelling of each symbol.

    Raises:
        InputError: If it is over `MAX_CHARACTERS`, has no letter, or is not valid text.
    """
    _validate_text(instruction)
    text = instruction.replace("\N{MASCULINE ORDINAL INDICATOR}", "°").replace("\N{MINUS SIGN}", "-")
    text = unicodedata.normalize("NFKC", text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")).lower()
    text = " ".join("".join(character for character in text if unicodedata.category(character) != "Cf").split())
    return re.sub(r"\bstarboard\b", "right", re.sub(r"(?<=\bto )port\b", "left", text))


def mask_directions(text: str) -> str:
    """Masks exactly the spans of a normalized `text` that `read_bearing` interprets. Offsets are preserved."""
    for pattern in (*_ANGLES, *_SIDES, *_COMPASS, _AHEAD, _BEHIND):
        text = _mask_pattern(pattern, text)
    return text


def read_bearing(instruction: str) -> Bearing:
    """Returns the stated bearing, or straight ahead if there is none.

    It ignores all other words, as datasets need. Pass a goal through `guard.check_instruction` first.
    """
    text = normalize_instruction(instruction)
    if formal := re.search(OPENUAV_BEARING, text):
        return _build_bearing(formal["degrees"])
    angle, text = _extract_direction(_ANGLES, text)
    side, text = _extract_direction(_SIDES, text)
    compass, text = _extract_direction(_COMPASS, text)
    if re.search(r"°|\bdeg(?:ree)?s?\b", text):
        raise InputError('the instruction speaks of degrees without a figure: write it as in "30 degrees left".')
    if compass and (other := angle or side):
        raise _build_conflict_error(compass[0], other[0])
    ahead, behind = re.search(_AHEAD, text), re.search(_BEHIND, text)
    if stated := angle or compass:
        return _combine_angle_and_side(stated, side) if side else _match_to_bearing(stated)
    if side:
        return Bearing(_match_to_bearing(side).clockwise_deg * (1.5 if behind else 0.5 if ahead else 1.0))
    return Bearing(180.0 if behind else 0.0)


def check_direction(text: str) -> None:
    """Raises InputError if the direction in a normalized `text` contradicts itself or is out of range."""
    bearing = read_bearing(text)
    angle, text = _extract_direction(_ANGLES, text)
    if angle and (degrees := angle.groupdict().get("degrees")):
        if abs(float(degrees.replace(",", "."))) > 360:
            raise InputError(f"the angle in {angle[0]!r} is over 360 degrees: give one from 0 to 360.")
        if degrees.startswith("-") and (angle.groupdict().get("side") or angle.groupdict().get("toward")):
            raise InputError(f"the angle in {angle[0]!r} has both a sign and a side: give one.")
    ahead, behind = re.search(_AHEAD, text), re.search(_BEHIND, text)
    offset_deg = abs(bearing.clockwise_deg)
    for sector, contains_bearing in ((ahead, offset_deg < 90), (behind, offset_deg > 90)):
        if sector and (bearing.from_north or not contains_bearing):
            raise _build_conflict_error(sector[0], (angle or re.search(_COMPASS[0], text) or behind or sector)[0])
    # "Ahead and to the left" is one diagonal, but "turn left, straight ahead" is two legs.
    side, _ = _extract_direction(_SIDES, text)
    sector, other = ahead or behind, side or (angle if behind else None)
    if sector and other and re.search(r"\bturn\b|\bstraight (?!to|there)", text):
        raise _build_conflict_error(sector[0], other[0])


def has_direction(instruction: str) -> bool:
    """Returns whether the instruction states a direction. "Straight ahead" and "0 degrees" do, unlike "a red car"."""
    return MASK in mask_directions(normalize_instruction(instruction))


def _mask_pattern(pattern: str, text: str) -> str:
    return re.sub(pattern, lambda match: MASK * len(match[0]), text)


def _build_conflict_error(first: str, second: str) -> InputError:
    return InputError(f"the instruction gives two directions, {first!r} and {second!r}: give one.")


def _extract_direction(patterns: Sequence[str], text: str) -> tuple[re.Match[str] | None, str]:
    """Returns the match of the one bearing that `patterns` find, and `text` with all their matches masked."""
    matches: dict[Bearing, re.Match[str]] = {}
    for pattern in patterns:
        for match in re.finditer(pattern, text):
            matches.setdefault(_match_to_bearing(match), match)
        text = _mask_pattern(pattern, text)
    if len(matches) > 1:
        first, second, *_ = matches.values()
        raise _build_conflict_error(first[0], second[0])
    return next(iter(matches.values()), None), text


def _combine_angle_and_side(angle: re.Match[str], side: re.Match[str]) -> Bearing:
    """An unsigned angle under 180 degrees takes its sign from `side`. Any other angle has to agree with it."""
    bearing, side_deg = _match_to_bearing(angle), _match_to_bearing(side).clockwise_deg
    if re.fullmatch(_DEGREES, angle[0]) and angle[0][0].isdigit() and bearing.clockwise_deg > 0:
        return Bearing(math.copysign(bearing.clockwise_deg, side_deg))
    if bearing.from_north or bearing.clockwise_deg * side_deg < 0:
        raise _build_conflict_error(angle[0], side[0])
    return bearing


def _match_to_bearing(match: re.Match[str]) -> Bearing:
    return _build_bearing(**match.groupdict(""))


def _build_bearing(degrees: str = "", hour: str = "", side: str = "", point: str = "", toward: str = "") -> Bearing:
    if hour:
        angle_deg = 30.0 * (int(hour) if hour.isdigit() else _HOURS.index(hour) + 1)
    else:
        angle_deg = float(degrees.replace(",", ".")) if degrees else 90.0 if side else 0.0
    if side.startswith(_LEFTWARD) or (toward, point) in (("west", "north"), ("east", "south")):
        angle_deg = -abs(angle_deg)
    if point and point != "true":
        angle_deg += 45 * _POINTS.index(re.sub("[ -]", "", point))
    return Bearing(math.remainder(angle_deg, 360), from_north=bool(point))
