"""Reinforcement learning of the fuel gate, on the fuel-aware paper's reward.

Each town is flown several times on one budget, a waypoint at a time, and each flight is judged against the others.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np
import torch
from torch.distributions import Bernoulli, Normal

from airforesight.energy.budget import Legs, fraction_of
from airforesight.engine.policy import observe
from airforesight.engine.words import Words
from airforesight.flight.cruise import CruiseSettings
from airforesight.geometry.frames import Array, Pose, rotation
from airforesight.language.instruction import read_bearing
from airforesight.learning.loop import Losses, Run, Stage
from airforesight.learning.presets import Recipe
from airforesight.model.network import AirForesight
from airforesight.model.trunk import Tensors
from airforesight.sim.suites import Episode, target_episode

RUNNING_DRY_PENALTY, LEFTOVER_BONUS = 0.5, 0.5

_FIRST_SEED = 900_000
_SUCCESS_RADIUS_M, _CLEARANCE_M, _START_HEIGHT_M = 20.0, 2.0, 10.0
_BUDGET_SHARES = (0.9, 2.0)
"""Of the straight way to the target. With less, no flight succeeds, and none is better than another."""
_WAYPOINT_NOISE = 0.15
"""As a share of a step."""
_LIMITS = CruiseSettings().limits


def reward_of(*, success: bool, ran_dry: bool, share_left: float) -> float:
    """Fuel left counts only on success, or stopping at once would win."""
    return success * (1 + LEFTOVER_BONUS * share_left) - RUNNING_DRY_PENALTY * ran_dry


@dataclass
class _Flight:
    pose: Pose
    budget_m: float
    """How far it may fly level, and still get home. A climb or a descent costs what its time would."""
    spent_m: float = 0.0
    reward: float | None = None
    steps: list[Tensors] = field(default_factory=list)

    def act(self, episode: Episode, waypoint_m: Array, *, stop: bool) -> None:
        here_m = self.pose.position_m
        if stop:
            success = math.dist(here_m, episode.target_m) < _SUCCESS_RADIUS_M
            self.reward = reward_of(success=success, ran_dry=False, share_left=1 - self.spent_m / self.budget_m)
            return
        there_m = self.pose.to_parent(waypoint_m)
        there_and_back_s = Legs.along(np.array([here_m, there_m, here_m]), _LIMITS).duration_s.sum()
        self.spent_m += max(there_and_back_s * _LIMITS.speed_m_s / 2, 1.0)
        # In flight, the path decoder would not let it through, and time would pass.
        if there_m[2] > episode.world.height_m(there_m[0], there_m[1], _CLEARANCE_M) + _CLEARANCE_M:
            east_m, north_m, _ = there_m - here_m
            self.pose = Pose(there_m, rotation(math.atan2(north_m, east_m)))
        if self.spent_m > self.budget_m:
            self.reward = reward_of(success=False, ran_dry=True, share_left=0.0)


class Reinforcement:
    """The rest of the network is frozen, so a step needs only the features that the gate was given."""

    def __init__(self, network: AirForesight, words: Words, recipe: Recipe, run: Run) -> None:
        self._network, self._words, self._recipe, self._run = network, words, recipe, run
        self._noise_m = _WAYPOINT_NOISE * network.design.step_m

    def stage(self) -> Stage[Tensors]:
        recipe = self._recipe
        self._network.learn_only_fuel()
        steps = recipe.scaled(recipe.reinforcement_steps)
        return Stage("reinforcement", self._network, self._batches, self._losses, steps, recipe.reinforcement_rate)

    def _batches(self, first: int) -> Iterator[Tensors]:
        shard = self._run.shard
        for number in count(first):
            yield self._fly(_FIRST_SEED + (number * shard.processes + shard.rank) % 100_000)

    def _losses(self, batch: Tensors) -> Losses:
        direction, distance_m, stop_logit, _ = self._network.decide(batch["features"], batch["fuel"])
        waypoints, stops = Normal(direction * distance_m[:, None], self._noise_m), Bernoulli(logits=stop_logit)
        log_likelihood = waypoints.log_prob(batch["waypoint_m"]).sum(1) + stops.log_prob(batch["stop"])
        policy = -(batch["advantage"] * log_likelihood).sum() / self._recipe.reinforcement_flights
        return {"reward": batch["reward"].mean(), "total": policy}

    def _fly(self, seed: int) -> Tensors:
        episode, rng, design = target_episode(seed), np.random.default_rng([self._run.seed, seed]), self._network.design
        start = Pose(episode.start.position_m + np.array([0, 0, _START_HEIGHT_M]), episode.start.rotation)
        budget_m = math.dist(start.position_m, episode.target_m) * rng.uniform(*_BUDGET_SHARES)
        flights = [_Flight(start, budget_m) for _ in range(self._recipe.reinforcement_flights)]
        course, device = read_bearing(episode.instruction).course_from(episode.start), self._run.accelerator.device
        with torch.no_grad(), self._run.accelerator.autocast():
            brief = self._network.trunk.read(torch.tensor(self._words.encode(episode.instruction)[None], device=device))
            while flying := [each for each in flights if each.reward is None]:
                seen = defaultdict(list)
                for flight in flying:
                    frames = episode.world.scene.render_rig(design.camera, flight.pose).rgb
                    fuel = self._fuel_of(flight)
                    for name, each in observe(design, course, frames, flight.pose, None, fuel).items():
                        seen[name].append(each)
                inputs = {name: torch.tensor(np.stack(each), device=device) for name, each in seen.items()}
                inputs |= {name: each.expand(len(flying), *each.shape[1:]) for name, each in brief.items()}
                self._act(episode, flying, inputs, rng)
        rewards = torch.tensor([each.reward for each in flights])
        steps = [
            step | {"advantage": reward - rewards.mean()}
            for flight, reward in zip(flights, rewards, strict=True)
            for step in flight.steps
        ]
        return {name: torch.stack([step[name] for step in steps]) for name in steps[0]} | {"reward": rewards}

    def _fuel_of(self, flight: _Flight) -> float:
        design = self._network.design
        if design.fuel == "steps":
            return design.steps_left(len(flight.steps))
        return fraction_of(flight.budget_m - flight.spent_m)

    def _act(self, episode: Episode, flying: list[_Flight], inputs: Tensors, rng: np.random.Generator) -> None:
        decision = self._network(inputs)
        waypoints_m = decision.waypoint_m.cpu().numpy() + rng.normal(0, self._noise_m, (len(flying), 3))
        stops = rng.random(len(flying)) < decision.stop_logit.sigmoid().cpu().numpy()
        for row, (flight, waypoint_m, stop) in enumerate(zip(flying, waypoints_m, stops, strict=True)):
            taken = {"waypoint_m": torch.tensor(waypoint_m).float(), "stop": torch.tensor(float(stop))}
            flight.steps.append({"features": decision.features[row].float(), "fuel": inputs["fuel"][row], **taken})
            flight.act(episode, waypoint_m, stop=bool(stop))
