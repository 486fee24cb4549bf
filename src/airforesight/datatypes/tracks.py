"""Object tracks, as perception reports them to the navigator and the search."""

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

import numpy as np

from airforesight.geometry.frames import Array


class TrackStatus(Enum):
    CUE = "cue"
    """Not yet seen at a resolution that decides anything."""
    CANDIDATE = "candidate"
    """Resembles the query enough to be approached."""
    DOUBTFUL = "doubtful"
    """Did not resemble the query, but has been seen from one side only."""
    REJECTED = "rejected"
    CONFIRMED = "confirmed"
    """Matched the query in several views, at least one of them from close range."""


@dataclass(frozen=True, eq=False)
class Track:
    """One object that may match a query. Positions are in `map`."""

    id: int
    query: str
    status: TrackStatus
    position_m: Array
    size_m: float
    probability: float
    """The calibrated probability of its best views. It is NaN until one has been verified."""
    priority: float
    """From 0 to 1, how much a closer view is worth. Unlike `probability`, it allows for low resolution."""
    last_seen_s: float
    last_viewpoint_m: Array
    png: bytes = b""
    """The best view of a confirmed track."""


class SceneLabel(NamedTuple):
    position_m: Array
    label: str


@dataclass(frozen=True, eq=False)
class TrackUpdate:
    """The result of one perception cycle."""

    goal_id: int
    captured_s: float
    viewpoint_m: Array
    tracks: tuple[Track, ...] = ()
    """All tracks of the goal, and not only those of this cycle."""
    scanned_m: Array = field(default_factory=lambda: np.empty((0, 3)))
    """One point in each ground cell that the detector scanned in this cycle."""
    scene_labels: tuple[SceneLabel, ...] = ()
