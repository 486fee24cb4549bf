"""Flies one episode of the `search` suite in lockstep, and scores it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from airforesight.engine.manifest import ModelFolder
from airforesight.evaluation.episodes import Assignment
from airforesight.evaluation.lockstep_search import SearchLockstep
from airforesight.evaluation.scores import Score
from airforesight.parameters import IN_LOCKSTEP, IN_SIMULATION, Parameters, for_simulated_search
from airforesight.search.endpoint import EndpointReasoner
from airforesight.search.reasoning import Look, Reading, Reasoner
from airforesight.sim.search_suite import is_unlikely, search_episode

FRONTIER = {"clues": "none", "map_scores": "false", "sighting_logit": "-6"}
"""No semantic values. With no clues to follow, it does best on validation seeds by approaching weaker sightings."""


@dataclass
class _Blindfolded:
    reasoner: Reasoner
    name: str = "blind"

    def read(self, look: Look) -> Reading:
        return self.reasoner.read(replace(look, frames=[replace(frame, rgb=0 * frame.rgb) for frame in look.frames]))


def settings_of(control: str | None, changes: Mapping[str, str]) -> dict[str, str]:
    return {"backend": "onnxruntime", **(FRONTIER if control == "frontier" else {}), **changes}


def search_and_score(
    model: ModelFolder, control: str | None, changes: Mapping[str, str], assignment: Assignment
) -> Score:
    episode, settings = search_episode(assignment.seed, absent=control == "absent"), settings_of(control, changes)
    layers = IN_SIMULATION, IN_LOCKSTEP, for_simulated_search(episode.area_m)
    parameters = Parameters.of(*layers, {"mission": {"search": "always"}, "search": settings})
    reasoner: Reasoner | None = EndpointReasoner(parameters.search) if parameters.search.endpoint else None
    if reasoner and control == "blind":
        reasoner = _Blindfolded(reasoner)
    flight = SearchLockstep(episode, model, parameters, reasoner, blind=control == "blind")
    goal = flight.fly(assignment.instruction or episode.instruction)
    found_m = [each.position_m - goal.start.position_m + episode.start.position_m for each in goal.finds]
    score = Score.of_search(
        assignment.id or episode.id,
        goal.outcome.value if goal.outcome else "",
        flight.simulator.collided,
        np.array(flight.track_m),
        np.array(assignment.target_position or episode.target_m),
        found_m,
    )
    return replace(score, part="unlikely" if is_unlikely(episode.seed) else "likely", time_s=round(flight.now_s, 1))
