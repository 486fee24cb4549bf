"""What a reasoner is shown, and what it may answer. It can point at places, and has no other say in the flight."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from airforesight.datatypes.tracks import Track
from airforesight.engine.chat import EndpointError
from airforesight.geometry.frames import Array
from airforesight.language.targets import Target
from airforesight.perception.rgbd_frame import RgbdFrame
from airforesight.search.semantic_map import District


@dataclass(frozen=True, eq=False)
class Look:
    """A reasoner reads it on another thread, so nothing in it changes."""

    viewpoint_m: Array
    frames: Sequence[RgbdFrame]
    targets: Sequence[Target]
    reach_m: float
    origin_m: Array
    """Of the codes."""
    places_m: Array
    """The centres of the regions that are still to be inspected."""
    districts: Mapping[District, Sequence[str]]
    """What was seen in those that want a score."""
    focus: Track | None
    """What the vehicle is approaching."""
    focus_places_m: Array
    """The cells around it."""


@dataclass(frozen=True, eq=False)
class Sighting:
    target: Target
    position_m: Array
    size_m: float = 1.0
    logit: float | None = None
    """How well it fits the target. With none it is only a clue."""
    detail_px: float = 0.0
    """How many pixels it spans."""
    picture: Array | None = None


@dataclass
class Reading:
    sightings: list[Sighting] = field(default_factory=list)
    labels: list[tuple[Array, str]] = field(default_factory=list)
    scores: dict[District, float] = field(default_factory=dict)
    fault: str = ""


class Reasoner(Protocol):
    name: str

    def read(self, look: Look) -> Reading: ...


def consult(reasoner: Reasoner, look: Look) -> Reading:
    """Whatever goes wrong with a reasoner, the search goes on by geometry."""
    try:
        reading = reasoner.read(look)
    except EndpointError as error:
        return Reading(fault=str(error))
    except Exception as error:  # noqa: BLE001 - a failure of a model's runtime must not end the node in flight.
        return Reading(fault=f"the reasoner failed with {type(error).__name__}: try it on the ground with `evaluate`.")
    numbers = [*reading.scores.values(), *(sum(each.position_m) + (each.logit or 0) for each in reading.sightings)]
    return reading if math.isfinite(sum(numbers)) else Reading(fault="the reasoner's output is not finite.")
