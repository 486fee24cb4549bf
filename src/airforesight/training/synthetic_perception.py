"""Feeds the real tracker with synthetic detections, so that training the `grounded` preset needs no detector."""

import math
from dataclasses import dataclass

import numpy as np

from airforesight.datatypes.tracks import Track
from airforesight.geometry.frames import Array
from airforesight.perception.proposals import MAX_UNVERIFIED_PRIORITY
from airforesight.perception.settings import TrackerSettings
from airforesight.perception.track_state import Measurement, TrackState, Verification
from airforesight.perception.tracker import Tracker
from airforesight.sim.world import BaseWorld

# Measured on real validation photographs by `python -m airforesight.benchmarks.detection --statistics`: the mean of
# people and cars. The rate of false positives is that of people, since the cars' includes unlabelled cars.
_OBJECT_PX = (16.0, 24.0, 32.0, 48.0, 64.0, 96.0)
_RECALL = (0.35, 0.58, 0.67, 0.87, 0.86, 0.9)
_FALSE_POSITIVES_PER_PASS = 1.0
_TRUE_LOGIT_MEAN, _TRUE_LOGIT_DEVIATION = (-3.8, 0.4, 0.0, 1.4, 1.6, 0.2), 3.5
_FALSE_LOGIT_MEAN, _FALSE_LOGIT_DEVIATION = -6.6, 3.3
CYCLE_S = 1.3
"""One detector pass and two crops on one AVX2 core: the age of the tracks that a decision reads."""

_FOCAL_LENGTH_PX, _CROPS_PER_CYCLE, _FALSE_POSITIVE_RANGE_M = 512.0, 3, 45.0
_OBJECT_VARIANCE_FRACTION = 0.6
"""Of a logit's variance, the part that is the same in every view of one object."""
_CLUTTER_FACTORS = (0, 0, 0, 1, 4)
"""Their mean is 1. False positives come in bursts: a lawn has none, and a quarry has many."""
_QUERY = "object"


@dataclass(frozen=True, eq=False)
class _SceneObject:
    position_m: Array
    is_match: bool
    bias: float
    """In standard deviations."""


class SyntheticPerception:
    def __init__(self, world: BaseWorld, matches_m: Array, size_m: float, rng: np.random.Generator) -> None:
        """`matches_m` holds the positions of the objects that match the query, which are `size_m` long."""
        self._world, self._size_m, self._rng = world, size_m, rng
        self._matches = [_SceneObject(position_m, True, rng.normal()) for position_m in matches_m]
        self._false_positive_rate = _FALSE_POSITIVES_PER_PASS * rng.choice(_CLUTTER_FACTORS)
        self._tracker = Tracker(TrackerSettings())
        self._objects_by_track_id: dict[int, _SceneObject] = {}

    def run_cycle(self, viewpoint_m: Array, time_s: float) -> None:
        rng, tracker = self._rng, self._tracker
        detected = [
            match
            for match in self._matches
            if rng.random() < np.interp(self._compute_px(match, viewpoint_m), _OBJECT_PX, _RECALL, left=0)
        ]
        detected += [self._draw_false_positive(viewpoint_m) for _ in range(rng.poisson(self._false_positive_rate))]
        for scene_object in detected:
            error_m = rng.normal(0, 0.1 + 0.015 * math.dist(scene_object.position_m, viewpoint_m), 3)
            prior = MAX_UNVERIFIED_PRIORITY * rng.uniform(0.3, 1)
            position_m = scene_object.position_m + error_m
            measurement = Measurement(_QUERY, position_m, self._size_m, viewpoint_m, time_s, prior=prior)
            self._objects_by_track_id.setdefault(tracker.add_measurement(measurement).id, scene_object)
        undecided = sorted(filter(tracker.is_undecided, tracker.states), key=tracker.get_priority, reverse=True)
        for state in undecided[:_CROPS_PER_CYCLE]:
            self._verify(state, viewpoint_m, time_s)

    def get_tracks(self) -> tuple[Track, ...]:
        return self._tracker.get_tracks()

    def _compute_px(self, scene_object: _SceneObject, viewpoint_m: Array) -> float:
        return self._size_m * _FOCAL_LENGTH_PX / max(math.dist(scene_object.position_m, viewpoint_m), 1.0)

    def _draw_false_positive(self, viewpoint_m: Array) -> _SceneObject:
        x_m, y_m = viewpoint_m[:2] + self._rng.uniform(-_FALSE_POSITIVE_RANGE_M, _FALSE_POSITIVE_RANGE_M, 2)
        height_m = min(self._world.height_m(x_m, y_m), viewpoint_m[2] - 2)
        return _SceneObject(np.array([x_m, y_m, height_m]), False, self._rng.normal())

    def _verify(self, state: TrackState, viewpoint_m: Array, time_s: float) -> None:
        scene_object = self._objects_by_track_id[state.id]
        resolution_px = self._compute_px(scene_object, viewpoint_m)
        weights = np.sqrt([_OBJECT_VARIANCE_FRACTION, 1 - _OBJECT_VARIANCE_FRACTION])
        deviations = weights @ (scene_object.bias, self._rng.normal())
        if scene_object.is_match:
            logit = np.interp(resolution_px, _OBJECT_PX, _TRUE_LOGIT_MEAN) + _TRUE_LOGIT_DEVIATION * deviations
        else:
            logit = _FALSE_LOGIT_MEAN + _FALSE_LOGIT_DEVIATION * deviations
        self._tracker.add_verification(state, Verification(float(logit), resolution_px, viewpoint_m, time_s))
