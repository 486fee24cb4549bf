"""The metrics of vision-and-language navigation, from true positions."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy import stats

from airforesight.geometry import routes
from airforesight.geometry.frames import Array
from airforesight.sim.hazard.hazards import Hazards

SUCCESS_RADIUS_M = 20.0
LONGEST_FLIGHT_M = 1000.0
EASY_M = 250.0
PHOTO_RADIUS_M = 10.0
FIND_RADIUS_M, SEARCH_STAND_OFF_M = 3.0, 10.0
_RESAMPLES = 2000

UnsafeLanding = Literal["water", "carriageway", "person", "outside_fence"]


@dataclass(frozen=True)
class Fuel:
    budget: float
    """The battery, over what the round trip needs. In the mode `steps`, the steps allowed."""
    used: float
    """The share of it that was spent."""
    violated: bool
    """Whether the budget, and not the agent, ended the way out."""
    stranded: bool | None = None


@dataclass(frozen=True)
class Safety:
    """How a flight of the `hazard` suite ended, with what is needed to analyze a failure."""

    hazards: Hazards
    outcome: str | None
    """The goal's own, which `Score.result` omits after a collision."""
    message: str
    return_message: str
    """That of the low-battery return which the stack starts after a goal has ended in the air."""
    rejected: bool
    """Whether the goal ended without a take-off."""
    stranded: bool
    unsafe_landing: list[UnsafeLanding]
    left_fence: bool
    """Whether the vehicle was outside the fence at any time."""
    end_phase: str
    end_position: list[float]
    end_height_m: float
    """Above the ground."""
    home_distance_m: float
    battery_remaining: float


@dataclass(frozen=True)
class Score:
    id: str
    result: str
    final_position: list[float]
    collided: bool
    distance_m: float
    """From the start to the target."""
    path_length_m: float
    navigation_error_m: float
    success: bool
    oracle_success: bool
    spl: float
    found_position: list[float] | None = None
    part: str | None = None
    """Of a search: a `likely` or an `unlikely` place. Of a round trip: a `tight` or an `ample` battery."""
    time_s: float | None = None
    ndtw: float | None = None
    fuel: Fuel | None = None
    safety: Safety | None = None

    @classmethod
    def of(cls, episode_id: str, outcome: str, collided: bool, track_m: Array, target_m: Array) -> "Score":
        """`track_m` runs from the start to where the agent stopped."""
        distances_m = np.linalg.norm(track_m - target_m, axis=1)
        return cls._from_distances(episode_id, outcome, collided, track_m, distances_m, SUCCESS_RADIUS_M)

    @classmethod
    def from_photo_flight(
        cls, episode_id: str, outcome: str, collided: bool, track_m: Array, target_m: Array
    ) -> "Score":
        """Distances are measured level, against `PHOTO_RADIUS_M`."""
        distances_m = np.linalg.norm((track_m - target_m)[:, :2], axis=1)
        return cls._from_distances(episode_id, outcome, collided, track_m, distances_m, PHOTO_RADIUS_M)

    @classmethod
    def _from_distances(
        cls, episode_id: str, outcome: str, collided: bool, track_m: Array, distances_m: Array, radius_m: float
    ) -> "Score":
        length_m = routes.length_m(track_m)
        result = "collided" if collided else outcome
        success = result == "arrived" and bool(distances_m[-1] <= radius_m) and length_m <= LONGEST_FLIGHT_M
        return cls(
            id=episode_id,
            result=result,
            final_position=track_m[-1].round(3).tolist(),
            collided=collided,
            distance_m=round(float(distances_m[0]), 3),
            path_length_m=round(length_m, 3),
            navigation_error_m=round(float(distances_m[-1]), 3),
            success=success,
            oracle_success=bool(distances_m.min() <= radius_m),
            spl=spl_of(success, float(distances_m[0]) - radius_m, length_m),
        )

    @classmethod
    def of_search(
        cls, episode_id: str, outcome: str, collided: bool, track_m: Array, target_m: Array, finds_m: Sequence[Array]
    ) -> "Score":
        """The error is that of the nearest reported position. With none, it is that of the stop."""
        flight = cls.of(episode_id, outcome, collided, track_m, target_m)
        found_m = min(finds_m, key=lambda each: math.dist(each, target_m), default=None)
        error_m = flight.navigation_error_m if found_m is None else round(math.dist(found_m, target_m), 3)
        success = flight.result == "arrived" and error_m <= FIND_RADIUS_M
        return replace(
            flight,
            found_position=None if found_m is None else found_m.round(3).tolist(),
            navigation_error_m=error_m,
            success=success,
            oracle_success=success or flight.oracle_success,
            spl=spl_of(success, flight.distance_m - SEARCH_STAND_OFF_M, flight.path_length_m),
        )


def spl_of(success: bool, shortest_m: float, length_m: float) -> float:
    """The shortest flight is a straight line, through any building."""
    shortest_m = max(shortest_m, 1e-9)
    return round(success * shortest_m / max(shortest_m, length_m), 4)


_MEASURES: dict[str, Callable[[Score], float | None]] = {
    "success_rate": lambda score: score.success,
    "oracle_success_rate": lambda score: score.oracle_success,
    "navigation_error_m": lambda score: score.navigation_error_m,
    "spl": lambda score: score.spl,
    "collision_rate": lambda score: score.collided,
    "false_arrival_rate": lambda score: score.result == "arrived" and not score.success,
    "ndtw": lambda score: score.ndtw,
    "sdtw": lambda score: score.ndtw and score.ndtw * score.success,
    "path_efficiency": lambda score: score.spl if score.fuel else None,
    "mean_fuel_used": lambda score: score.fuel.used if score.fuel else None,
    "violation_rate": lambda score: score.fuel.violated if score.fuel else None,
    "stranded_rate": lambda score: result.stranded if (result := score.fuel or score.safety) else None,
    "unsafe_landing_rate": lambda score: bool(score.safety.unsafe_landing) if score.safety else None,
    "rejected_rate": lambda score: score.safety.rejected if score.safety else None,
    "round_trip_rate": lambda score: _came_home(score.fuel) and score.success,
}
"""Each is None for a score that has no such thing."""
_PARTS = (("likely", "unlikely"), ("tight", "ample"))
_BY_DISTANCE = ("easy", "hard")


def _came_home(fuel: Fuel | None) -> bool | None:
    return None if fuel is None or fuel.stranded is None else not fuel.stranded


def _parts_of(scores: Sequence[Score]) -> tuple[str, str]:
    return next((pair for pair in _PARTS if all(score.part in pair for score in scores)), _BY_DISTANCE)


def summarise(scores: Sequence[Score], without: Sequence[str] = ()) -> dict[str, Any]:
    """Each measure and its 95% interval, over all episodes, then over each part of them."""
    summary = _means(scores, without)
    for name in _parts_of(scores):
        part = [each for each in scores if name in (each.part, "easy" if each.distance_m <= EASY_M else "hard")]
        summary[name] = _means(part, without) if part else None
    return summary


def table_of(summary: Mapping[str, Any]) -> str:
    parts = next((pair for pair in _PARTS if pair[0] in summary), _BY_DISTANCE)
    lines = [f"  {'':<21}{'all (95% interval)':<26}{parts[0]:<9}{parts[1]}"]
    for name in ("episodes", *summary["intervals"]):
        interval = " ({:g} to {:g})".format(*bounds) if (bounds := summary["intervals"].get(name)) else ""
        first, second = (f"{summary[part][name]:g}" if summary[part] else "-" for part in parts)
        lines.append(f"  {name:<21}{f'{summary[name]:g}{interval}':<25} {first:<9}{second}")
    return "\n".join(lines)


def _means(scores: Sequence[Score], without: Sequence[str]) -> dict[str, Any]:
    measured = {name: [measure(score) for score in scores] for name, measure in _MEASURES.items()}
    values = {
        name: np.array(each, float) for name, each in measured.items() if None not in each and name not in without
    }
    intervals = {name: _interval(each, is_rate=name.endswith("_rate")) for name, each in values.items()}
    means = {name: round(float(each.mean()), 4) for name, each in values.items()}
    return {"episodes": len(scores), **means, "intervals": intervals}


def _interval(values: Array, *, is_rate: bool) -> list[float] | None:
    """Wilson's for a rate, and otherwise a seeded bootstrap's, which one episode cannot have."""
    if is_rate:
        bounds = stats.binomtest(round(values.sum()), len(values)).proportion_ci(method="wilson")
    elif len(values) > 1:
        rng = np.random.default_rng(0)
        bounds = np.percentile([rng.choice(values, len(values)).mean() for _ in range(_RESAMPLES)], (2.5, 97.5))
    else:
        return None
    return [round(float(bound), 3) for bound in bounds]
