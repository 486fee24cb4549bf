"""Flies one episode in lockstep, in its own world, and scores it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from airforesight.engine.manifest import ModelFolder
from airforesight.evaluation.baselines import BASELINES, Blindfolded
from airforesight.evaluation.episodes import Assignment, SuiteOptions
from airforesight.evaluation.fuel_runner import fly_round_trip
from airforesight.evaluation.hazard_runner import HazardFlight
from airforesight.evaluation.lockstep_perception import PerceptionLockstep
from airforesight.evaluation.scores import Score
from airforesight.evaluation.search_runner import search_and_score
from airforesight.learning.expert import reference_route
from airforesight.parameters import IN_LOCKSTEP, IN_SIMULATION, Parameters, Values, for_simulated_search
from airforesight.sim import phrases
from airforesight.sim.hazard.episode import hazard_episode


@dataclass(frozen=True)
class Conditions:
    """The options of `evaluate` that change what is measured."""

    control: str | None = None
    baseline: str | None = None
    assistance: str | None = None
    wording: str | None = None
    precision: str = "auto"

    @property
    def layers(self) -> tuple[Values, ...]:
        return IN_SIMULATION, IN_LOCKSTEP, self.precision_values

    @property
    def precision_values(self) -> Values:
        return {"navigator": {"precision": self.precision}}


def fly_and_score(
    model: ModelFolder,
    conditions: Conditions,
    assignment: Assignment,
    search: Mapping[str, str] | None = None,
    options: SuiteOptions | None = None,
) -> Score:
    """`search` holds changes to that node's parameters."""
    if assignment.suite == "search":
        score = search_and_score(model, conditions.control, search or {}, assignment)
    elif assignment.suite == "fuel":
        score = fly_round_trip(model, conditions.layers, conditions.control, assignment)
    elif assignment.suite == "hazard":
        flight = HazardFlight(hazard_episode(assignment.seed), model, conditions.precision_values)
        score = flight.fly_and_score(assignment.instruction, assignment.target_position)
        score = replace(score, id=assignment.id or score.id)
    else:
        score = _navigate_and_score(model, conditions, assignment, options or SuiteOptions())
    # With the target gone, an arrival near where it stood is still a false claim.
    return replace(score, success=False, spl=0.0) if conditions.control == "absent" else score


def _navigate_and_score(
    model: ModelFolder, conditions: Conditions, assignment: Assignment, options: SuiteOptions
) -> Score:
    episode = options.build_episode(assignment.suite, assignment.seed, absent=conditions.control == "absent")
    reads_tracks, blind = model.design.reads_tracks, conditions.control == "blind"
    parameters = Parameters.of(*conditions.layers, for_simulated_search(()) if reads_tracks else {})
    flight = PerceptionLockstep(episode, model, parameters, blind=blind)
    if blind and not reads_tracks:
        flight.navigator.policy = Blindfolded(model, "onnxruntime", precision=flight.navigator.policy.backend.precision)
    if conditions.baseline:
        flight.navigator.policy = BASELINES[conditions.baseline](model, episode.seed)
    if conditions.assistance:
        flight.assistant_route_m = reference_route(episode)
    instruction = assignment.instruction or episode.instruction
    if conditions.wording and episode.bearing_deg is not None:
        instruction = phrases.unseen(episode.description, episode.bearing_deg, np.random.default_rng(episode.seed))
    goal = flight.fly(instruction)
    target_m = np.array(assignment.target_position or episode.target_m)
    outcome = goal.outcome.value if goal.outcome else ""
    build_score = Score.from_photo_flight if assignment.suite == "photo" else Score.of
    return build_score(
        assignment.id or episode.id, outcome, flight.simulator.collided, np.array(flight.track_m), target_m
    )
