"""Flies one episode of the `fuel` suite in lockstep, out and home, and scores it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from airforesight.engine.manifest import ModelFolder
from airforesight.evaluation.episodes import Assignment
from airforesight.evaluation.fidelity import ndtw
from airforesight.evaluation.fuel_suite import AMPLE_SHARE, Load
from airforesight.evaluation.lockstep import Lockstep, Shot
from airforesight.evaluation.scores import Fuel, Score
from airforesight.flight.goal import Outcome
from airforesight.flight.signals import HOMEWARD, Phase
from airforesight.geometry.routes import length_m, resampled
from airforesight.learning.expert import reference_route
from airforesight.parameters import Parameters, Values
from airforesight.sim.suites import target_episode

HOME_RADIUS_M = 5.0
CONTROLS: dict[str | None, Values] = {
    None: {},
    "no-fuel-monitor": {"fuel_monitor": {"enforce_budget": False}},
    "fixed-return": {"fuel_monitor": {"enforce_budget": False, "return_below": 0.3}},
    "unlimited-battery": {"simulator": {"battery_ah": 60}},
}

_SPACING_M = 5.0
_PATIENCE_S = 600.0


class _RoundTrip(Lockstep):
    def shots(self) -> Iterator[Shot]:
        """Once PX4 flies the vehicle, nothing looks at the frames."""
        if self.offboard.has_control or self.mission.phase in (Phase.PREFLIGHT, Phase.TAKEOFF, *HOMEWARD):
            yield from super().shots()

    @property
    def is_lost(self) -> bool:
        return self.simulator.collided or not self.simulator.px4.battery.remaining


def fly_round_trip(model: ModelFolder, layers: Sequence[Values], control: str | None, assignment: Assignment) -> Score:
    episode = replace(target_episode(assignment.seed), suite="fuel")
    load, home = Load.of(episode), {"mission": {"after_goal": "return"}}
    flight = _RoundTrip(episode, model, Parameters.of(*layers, home, load.values, CONTROLS[control]))
    goal, px4 = flight.mission.begin(assignment.instruction or episode.instruction, flight.now_s), flight.simulator.px4
    while not (goal.finished or flight.is_lost or flight.mission.phase in HOMEWARD):
        flight.tick()
    outward_m, target_m = np.array(flight.track_m), np.array(assignment.target_position or episode.target_m)
    ran_out = goal.outcome in (Outcome.LOW_BATTERY, Outcome.REFUSED, Outcome.TAKEN_OVER) or not px4.battery.remaining
    outcome = goal.outcome.value if goal.outcome else "ran_dry"
    score = Score.of(assignment.id or episode.id, outcome, flight.simulator.collided, outward_m, target_m)

    # After a failsafe or a fault, PX4 is left to do what it will.
    deadline_s = flight.now_s + _PATIENCE_S
    while px4.commander.status.armed and not flight.is_lost and flight.now_s < deadline_s:
        flight.tick()
    is_away = math.dist(flight.track_m[-1], episode.start.position_m) > HOME_RADIUS_M
    flown_m, reference_m = (
        resampled(each, _SPACING_M, math.ceil(length_m(each) / _SPACING_M) + 1)
        for each in (outward_m, np.vstack([episode.start.position_m, reference_route(episode)]))
    )
    fuel = Fuel(load.battery_share, round(1 - px4.battery.remaining, 4), ran_out, stranded=is_away or flight.is_lost)
    return replace(
        score,
        collided=flight.simulator.collided,
        part="ample" if load.battery_share >= AMPLE_SHARE else "tight",
        time_s=round(flight.now_s, 1),
        ndtw=ndtw(flown_m, reference_m),
        fuel=fuel,
    )
