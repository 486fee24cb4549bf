"""What the mission and the other nodes tell each other."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Generic, TypeVar

import numpy as np

from airforesight.geometry.frames import Array, Odometry, Pose

State = TypeVar("State", bound=Enum)


class Phase(Enum):
    IDLE = "idle"
    PREFLIGHT = "preflight"
    TAKEOFF = "takeoff"
    NAVIGATE = "navigate"
    PAUSED = "paused"
    BRAKE = "brake"
    RETURN = "return"
    FIND_LANDING = "find_landing"
    LAND = "land"


HOMEWARD = (Phase.RETURN, Phase.FIND_LANDING)
"""The phases in which the fuel monitor's waypoints are flown: in the second, until a landing site is in sight."""
FOLLOWING = (Phase.NAVIGATE, *HOMEWARD)
AIRBORNE = (*FOLLOWING, Phase.PAUSED)
"""The phases in which the vehicle is sure to be clear of the ground."""


class Method(Enum):
    """Whose waypoints are flown."""

    NAVIGATE = "navigate"
    SEARCH = "search"
    FALLBACK = "fallback"
    """The search's, since the navigator does not know the target, or did not find it."""

    @property
    def searches(self) -> bool:
        return self is not Method.NAVIGATE


@dataclass(frozen=True)
class Order:
    """What the mission wants now. `start` is on the ground, and the instruction's bearing is measured from it."""

    goal_id: int
    phase: Phase
    instruction: str
    start: Pose
    method: Method = Method.NAVIGATE


@dataclass(frozen=True, eq=False)
class Waypoint:
    """One decision, made from frames of `captured_s`. One with no features is flown straight."""

    goal_id: int
    captured_s: float
    capture_pose: Pose
    position_m: Array
    stop_probability: float
    front_features: Array

    @classmethod
    def straight(cls, goal_id: int, odometry: Odometry, position_m: Array) -> "Waypoint":
        return cls(goal_id, odometry.time_s, odometry.pose, position_m, 0.0, np.zeros(0))


class NavigatorState(Enum):
    READY = "ready"
    NOT_READY = "not_ready"
    """A camera or the pose is missing. It may still come."""
    REFUSED = "refused"
    """The instruction cannot be flown."""
    UNKNOWN_TARGET = "unknown_target"
    """The model was not trained to find what the instruction asks for."""
    EXHAUSTED = "exhausted"
    """The instruction has no direction, and the surroundings have been surveyed without a match."""


class PerceptionState(Enum):
    READY = "ready"
    NOT_READY = "not_ready"
    """The cameras are silent or too coarse, or the detector has failed."""


class SearchState(Enum):
    READY = "ready"
    NOT_READY = "not_ready"
    """Depth or the pose is missing, or the cameras are too coarse."""
    REFUSED = "refused"
    """The instruction names nothing to search for."""
    EXHAUSTED = "exhausted"
    """The area is used up."""


class PlannerState(Enum):
    READY = "ready"
    NOT_READY = "not_ready"
    """Depth or the pose is missing. It may still come."""
    BLOCKED = "blocked"
    OVER_SITE = "over_site"


class ProximityState(Enum):
    READY = "ready"
    NOT_READY = "not_ready"
    """Depth or the pose is missing. It may still come."""


class FuelState(Enum):
    READY = "ready"
    NOT_READY = "not_ready"
    """It has not seen the vehicle on the ground, or has no battery telemetry to start from."""
    REFUSED = "refused"
    """The battery does not cover a climb, a landing and the reserve."""
    TURN_HOME = "turn_home"
    OUT_OF_REACH = "out_of_reach"
    """The battery does not cover the way home."""
    EMPTY = "empty"
    """It covers only a landing on the spot."""
    HOME = "home"
    """The vehicle is back, and hovers over where it took off."""


HOME_UNREACHABLE_STATES = (FuelState.OUT_OF_REACH, FuelState.EMPTY)
LOW_BATTERY_STATES = (FuelState.TURN_HOME, *HOME_UNREACHABLE_STATES)


class Pilot(Enum):
    """The nodes that propose waypoints."""

    NAVIGATOR = "navigator"
    SEARCH = "search"
    FUEL_MONITOR = "fuel_monitor"


class FlightState(Enum):
    NOT_READY = "not_ready"
    """PX4 is silent, or has no valid position."""
    STANDBY = "standby"
    """PX4 is well, and we are not in control."""
    ENGAGING = "engaging"
    """Asking for Offboard and arming, or waiting for the pilot to do so."""
    CLIMBING = "climbing"
    FLYING = "flying"
    LANDING = "landing"
    LANDED = "landed"
    REFUSED = "refused"
    """The vehicle is no multicopter, is outside the fence, or would not arm or enter Offboard."""
    GAVE_UP = "gave_up"
    """Input stayed stale, so PX4 was asked for Hold, or on a low battery for Return."""
    BLOCKED = "blocked"
    """The path kept leading into an obstacle, so PX4 was asked to hold."""
    TAKEN_OVER = "taken_over"
    """The pilot or a PX4 failsafe has the vehicle."""


@dataclass(frozen=True)
class Report(Generic[State]):
    """A node's answer to an order. For a fault, `detail` is one sentence with the cause and the remedy."""

    goal_id: int
    state: State
    detail: str = ""


@dataclass(frozen=True)
class Health:
    """One entry of the diagnostics. `fault` is empty while all is well."""

    name: str
    fault: str = ""
    values: Mapping[str, float | str] = field(default_factory=dict)
