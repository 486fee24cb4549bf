"""The mission's state machine: named events move it between phases. It has no clock and no sensors."""

from enum import Enum, auto

from airforesight.flight.signals import Phase


class Event(Enum):
    GOAL = auto()
    LOW_BATTERY = auto()
    """The vehicle is airborne with no goal, and must return."""
    CHECKS_PASSED = auto()
    CHECKS_LAPSED = auto()
    """A fault has come up, and the vehicle is not ours yet."""
    AIRBORNE = auto()
    PAUSE = auto()
    RESUME = auto()
    DECIDED = auto()
    """The goal has its outcome, and the vehicle is still ours."""
    STOPPED_TO_LAND = auto()
    STOPPED_TO_RETURN = auto()
    OUT_OF_REACH = auto()
    OVER_HOME = auto()
    OVER_SITE = auto()
    EMPTY = auto()
    """The battery leaves no time to look for a site."""
    FINISHED = auto()
    """There is nothing more to do, or the vehicle is no longer ours."""


_TRANSITIONS = {
    (Phase.IDLE, Event.GOAL): Phase.PREFLIGHT,
    (Phase.IDLE, Event.LOW_BATTERY): Phase.RETURN,
    (Phase.PREFLIGHT, Event.CHECKS_PASSED): Phase.TAKEOFF,
    (Phase.PREFLIGHT, Event.DECIDED): Phase.IDLE,
    (Phase.TAKEOFF, Event.CHECKS_LAPSED): Phase.PREFLIGHT,
    (Phase.TAKEOFF, Event.AIRBORNE): Phase.NAVIGATE,
    (Phase.TAKEOFF, Event.DECIDED): Phase.BRAKE,
    (Phase.NAVIGATE, Event.PAUSE): Phase.PAUSED,
    (Phase.NAVIGATE, Event.DECIDED): Phase.BRAKE,
    (Phase.PAUSED, Event.RESUME): Phase.NAVIGATE,
    (Phase.PAUSED, Event.DECIDED): Phase.BRAKE,
    (Phase.BRAKE, Event.STOPPED_TO_LAND): Phase.FIND_LANDING,
    (Phase.BRAKE, Event.STOPPED_TO_RETURN): Phase.RETURN,
    (Phase.RETURN, Event.OVER_SITE): Phase.LAND,
    (Phase.RETURN, Event.OVER_HOME): Phase.FIND_LANDING,
    (Phase.RETURN, Event.OUT_OF_REACH): Phase.FIND_LANDING,
    (Phase.RETURN, Event.DECIDED): Phase.BRAKE,
    (Phase.FIND_LANDING, Event.OVER_SITE): Phase.LAND,
    (Phase.FIND_LANDING, Event.EMPTY): Phase.LAND,
    (Phase.FIND_LANDING, Event.DECIDED): Phase.BRAKE,
}


def advance(phase: Phase, event: Event) -> Phase:
    """An event that means nothing in a phase leaves it as it is."""
    return Phase.IDLE if event is Event.FINISHED else _TRANSITIONS.get((phase, event), phase)
