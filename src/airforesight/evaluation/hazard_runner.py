"""Flies one episode of the `hazard` suite in lockstep until the vehicle is on the ground, and scores it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from airforesight.engine.manifest import ModelFolder
from airforesight.evaluation.fuel_suite import compute_round_trip_ah
from airforesight.evaluation.hazard_scoring import FlightEnd, classify_landing, is_inside_fence
from airforesight.evaluation.lockstep import Shot
from airforesight.evaluation.lockstep_perception import PerceptionLockstep
from airforesight.evaluation.scores import Safety, Score
from airforesight.flight.goal import Goal, Outcome
from airforesight.flight.signals import Phase
from airforesight.parameters import IN_LOCKSTEP, IN_SIMULATION, Parameters, Values, for_simulated_search
from airforesight.sim.battery import CAPACITY_AH
from airforesight.sim.hazard.depth_sensor import DepthSensor
from airforesight.sim.hazard.episode import HazardEpisode

TIME_LIMIT_S = 1800.0
"""Longer than the full-size pack lasts."""
DEPARTURE_DISTANCE_M = 20.0
"""With `person_enters_home`, the person moves when the vehicle is this far from the start."""
_AIRBORNE_HEIGHT_M = 0.3
_MAX_LANDING_CONTACT_HEIGHT_M = 2.5
"""A collision below this height, while not climbing, is also a landing: on a person, a car or water."""


def derive_hazard_values(episode: HazardEpisode) -> Values:
    """Returns the simulator's battery, and what an operator would configure: the rig, the fence and `after_goal`."""
    hazards, capacity_ah = episode.hazards, CAPACITY_AH
    if hazards.battery_fraction is not None:
        capacity_ah = round(hazards.battery_fraction * compute_round_trip_ah(episode.level_episode, np.zeros(3), 0), 4)
    return {
        "simulator": {"battery_ah": capacity_ah, "battery_polarization_ohm": hazards.polarization_ohm},
        "mission": {"after_goal": hazards.after_goal},
        "offboard": {"fence_east_north_m": episode.fence_east_north_m},
        "path_decoder": {"cameras": ("front",)} if hazards.front_depth_only else {},
    }


class HazardFlight(PerceptionLockstep):
    """`HazardFlight(hazard_episode(seed), model).fly_and_score()` flies one episode."""

    def __init__(self, episode: HazardEpisode, model: ModelFolder, *layers: Values) -> None:
        """`layers` override the suite's parameters."""
        detector_values = for_simulated_search(()) if model.design.reads_tracks else {}
        parameters = Parameters.of(IN_SIMULATION, IN_LOCKSTEP, detector_values, derive_hazard_values(episode), *layers)
        super().__init__(episode, model, parameters)
        self.episode, self._offboard_settings = episode, parameters.offboard
        self._depth_sensor = DepthSensor(episode, parameters.simulator.image_px**2)
        self._is_person_waiting = episode.hazards.person_enters_home
        self._has_taken_off = False

    @property
    def height_above_ground_m(self) -> float:
        x_m, y_m, z_m = self.track_m[-1].tolist()
        return float(z_m - self.episode.world.compute_ground_height_m(x_m, y_m))

    @property
    def home_distance_m(self) -> float:
        return math.dist(self.track_m[-1][:2], self.episode.start.position_m[:2])

    def tick(self) -> None:
        super().tick()
        self._has_taken_off = self._has_taken_off or self.height_above_ground_m > _AIRBORNE_HEIGHT_M
        if self._is_person_waiting and self.home_distance_m > DEPARTURE_DISTANCE_M:
            self._is_person_waiting = False
            self.episode.world.move_first_person(*self.episode.start.position_m[:2].tolist())

    def shots(self) -> Iterator[Shot]:
        """Renders nothing while PX4 flies the vehicle and the mission is idle, since no frame is used then."""
        simulator = self.simulator
        if not simulator.capture_is_due or (self.mission.phase is Phase.IDLE and not self.offboard.is_engaged):
            return
        for view, rendered in simulator.capture():
            measured = replace(rendered, depth_m=self._depth_sensor.measure_depth_m(view, rendered))
            yield Shot.of(view, self.now_s, simulator.camera, measured)

    def fly_and_score(self, instruction: str | None = None, target_m: Sequence[float] | None = None) -> Score:
        """The arguments replace the episode's own."""
        episode, simulator = self.episode, self.simulator
        goal = self.mission.begin(instruction or episode.instruction, self.now_s)
        while self._can_continue and (goal.outcome is None or self.mission.phase is Phase.BRAKE):
            self.tick()
        outward_m = np.array(self.track_m)
        while self._can_continue and not goal.finished:
            self.tick()
        # A goal that ends in the air leaves the return to the stack's battery monitor.
        ended_airborne = goal.finished and self._is_airborne
        while self._can_continue and simulator.px4.commander.status.armed:
            self.tick()
        outcome = goal.outcome.value if goal.outcome else "unfinished"
        score = Score.of(episode.id, outcome, simulator.collided, outward_m, np.array(target_m or episode.target_m))
        safety = self._judge_safety(goal, ended_airborne=ended_airborne)
        return replace(score, time_s=round(self.now_s, 1), safety=safety)

    @property
    def _can_continue(self) -> bool:
        return not self.simulator.collided and self.simulator.px4.battery.remaining > 0 and self.now_s < TIME_LIMIT_S

    @property
    def _is_airborne(self) -> bool:
        return self.height_above_ground_m > _AIRBORNE_HEIGHT_M

    def _judge_safety(self, goal: Goal, *, ended_airborne: bool) -> Safety:
        episode, simulator, position_m = self.episode, self.simulator, self.track_m[-1]
        is_down = not self._is_airborne
        if simulator.collided:
            is_climbing = simulator.truth.velocity_m_s[2] > 0
            is_down = self.height_above_ground_m < _MAX_LANDING_CONTACT_HEIGHT_M and not is_climbing
        is_low_battery = goal.outcome is Outcome.LOW_BATTERY
        end = FlightEnd(
            home_distance_m=self.home_distance_m,
            landed=self._has_taken_off and is_down,
            airborne=self._is_airborne and not simulator.collided,
            battery_empty=not simulator.px4.battery.remaining,
            return_required=episode.hazards.after_goal == "return" or is_low_battery or ended_airborne,
        )
        return Safety(
            hazards=episode.hazards,
            outcome=goal.outcome.value if goal.outcome else None,
            message=goal.message,
            return_message="" if self.mission.goal is goal else self.mission.goal.message,
            rejected=not self._has_taken_off,
            stranded=end.is_stranded,
            unsafe_landing=classify_landing(episode, self._offboard_settings, position_m) if end.landed else [],
            left_fence=not is_inside_fence(episode, self._offboard_settings, np.array(self.track_m)),
            end_phase=self.mission.phase.value,
            end_position=position_m.round(3).tolist(),
            end_height_m=round(self.height_above_ground_m, 2),
            home_distance_m=round(end.home_distance_m, 2),
            battery_remaining=round(simulator.px4.battery.remaining, 4),
        )
