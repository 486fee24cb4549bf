"""Associates measurements with tracks, and confirms or rejects each track from its verified views."""

import math
import statistics
from functools import lru_cache
from itertools import count

import numpy as np
from scipy import special

from airforesight.datatypes.tracks import Track, TrackStatus
from airforesight.engine.images import png_of
from airforesight.geometry.frames import Array
from airforesight.perception.settings import TrackerSettings
from airforesight.perception.track_state import (
    CLEAR_VIEW_PX,
    MIN_BASELINE_M,
    REQUIRED_VIEW_COUNT,
    Measurement,
    TrackState,
    Verification,
)

INSPECTION_RANGE_M = 25.0
"""Within this range a promising track is verified in every cycle."""
MIN_CUE_PRIORITY = 0.06

_MAX_TRACK_COUNT = 200
_EVEN_ODDS = (20.0, 60.0), (-2.2, -0.6)
"""By a view's resolution in pixels, the logit that gives a priority of 0.5. A blurred target scores lower."""
_PRIORITY_SCALE = 1.2
_MAX_CLOSE_VIEW_COUNT, _MAX_MISS_COUNT = 7, 4
_MAX_INSPECTION_COUNT = 18
"""It ends the orbit of a track that obstacles keep the vehicle from seeing closely."""
# Margins below `find_logit`: for an early rejection, and for a doubtful track that is not worth a second aspect.
_REJECTION_MARGIN, _SECOND_ASPECT_MARGIN = 1.5, 8.0
_HOVER_S = 1.2
_MEDIAN_MARGIN, _MEDIAN_VIEW_COUNT = 0.75, 7


class Tracker:
    gate_base_m, gate_size_fraction = 1.0, 0.25
    """The association gate's radius before uncertainty. It is narrower than the pitch of parked cars."""
    close_base_m, close_size_fraction = 12.0, 0.75
    """The range of a close view."""

    def __init__(self, settings: TrackerSettings) -> None:
        self._settings = settings
        self._ids = count(1)
        self.states: list[TrackState] = []

    def find_match(self, measurement: Measurement) -> TrackState | None:
        """Returns the nearest track of the same query whose gate holds the measurement."""
        states = [state for state in self.states if state.query == measurement.query]
        if not states:
            return None
        sizes_m = np.array([max(state.size_m, measurement.size_m) for state in states])
        radii_m = self.gate_base_m + self.gate_size_fraction * sizes_m
        uncertainty_m2 = np.array([state.covariance_m2 for state in states]) + measurement.covariance_m2
        gates_m2 = uncertainty_m2[:, :2, :2] + radii_m[:, None, None] ** 2 * np.eye(2)
        offsets_m = np.array([state.position_m[:2] for state in states]) - measurement.position_m[:2]
        distances = np.einsum("ni,nij,nj->n", offsets_m, np.linalg.inv(gates_m2), offsets_m)
        return states[distances.argmin()] if distances.min() <= 1 else None

    def add_measurement(self, measurement: Measurement) -> TrackState:
        """Updates the matching track, at most once for each time, or starts a new one. Returns that track."""
        state = self.find_match(measurement)
        if state is None:
            if len(self.states) >= _MAX_TRACK_COUNT:
                self.states.remove(min(self.states, key=self._get_retention_rank))
            state = TrackState(next(self._ids), measurement)
            self.states.append(state)
        elif state.is_open and measurement.time_s > state.latest.time_s:
            state.add_measurement(measurement)
            state.miss_count = 0
        return state

    def add_verification(self, state: TrackState, view: Verification) -> None:
        """Adds a verified view to an open track, which may confirm or reject it."""
        previous, state.last_verification, state.miss_count = state.last_verification, view, 0
        range_m = math.dist(view.viewpoint_m, state.position_m)
        is_new = all(math.dist(view.viewpoint_m, other.viewpoint_m) >= MIN_BASELINE_M for other in state.clear_views)
        if is_new and view.resolution_px >= CLEAR_VIEW_PX:
            state.clear_views.append(view)
        is_near = range_m <= INSPECTION_RANGE_M + state.size_m
        state.inspection_count += is_near
        # A vehicle that hovers near a track cannot get closer, so its view has to decide.
        is_hovering = (
            previous is not None
            and is_near
            and view.time_s - previous.time_s >= _HOVER_S
            and math.dist(view.viewpoint_m, previous.viewpoint_m) < MIN_BASELINE_M / 2
        )
        if is_hovering or self.is_close(state, range_m):
            state.close_logits.append(view.logit)
        state.is_confirmed = self._is_confirmed(state)
        state.is_rejected = not state.is_confirmed and self._is_refuted(state, is_hovering=is_hovering)

    def add_miss(self, state: TrackState) -> None:
        """Notes that an open track was within inspection range and could not be verified."""
        state.miss_count += 1
        state.is_rejected = state.miss_count >= _MAX_MISS_COUNT

    def is_close(self, state: TrackState, range_m: float) -> bool:
        return range_m <= self.close_base_m + self.close_size_fraction * state.size_m

    def is_undecided(self, state: TrackState) -> bool:
        return self.get_status(state) not in (TrackStatus.CONFIRMED, TrackStatus.REJECTED)

    def get_priority(self, state: TrackState) -> float:
        if not state.is_open:
            return float(state.is_confirmed)
        if state.last_verification is None:
            return state.prior
        even_logit = np.interp(max(view.resolution_px for view in state.ranked_views), *_EVEN_ODDS)
        return float(special.expit((state.max_logit - even_logit) / _PRIORITY_SCALE))

    def get_status(self, state: TrackState) -> TrackStatus:
        if not state.is_open:
            return TrackStatus.CONFIRMED if state.is_confirmed else TrackStatus.REJECTED
        if state.max_logit >= self._settings.sighting_logit:
            return TrackStatus.CANDIDATE
        if state.has_two_aspects:
            return TrackStatus.REJECTED
        if self.get_priority(state) >= MIN_CUE_PRIORITY:
            return TrackStatus.CUE
        is_plausible = state.max_logit > self._settings.find_logit - _SECOND_ASPECT_MARGIN
        return TrackStatus.DOUBTFUL if is_plausible else TrackStatus.REJECTED

    def get_tracks(self) -> tuple[Track, ...]:
        """Returns an immutable copy of every track that has any evidence."""
        return tuple(self._build_track(state) for state in self.states if self._is_reported(state))

    def _is_reported(self, state: TrackState) -> bool:
        return state.last_verification is not None or state.prior >= MIN_CUE_PRIORITY

    def _is_confirmed(self, state: TrackState) -> bool:
        logits, threshold = [view.logit for view in state.best_views], self._settings.find_logit
        has_close_match = max(state.close_logits, default=-math.inf) >= threshold
        if not (has_close_match and len(logits) == REQUIRED_VIEW_COUNT):
            return False
        # Among many views of a look-alike, three may pass by chance. The median tolerates an occluded view.
        median_logit = statistics.median(view.logit for view in state.clear_views[-_MEDIAN_VIEW_COUNT:])
        return statistics.fmean(logits) >= threshold and median_logit >= threshold - _MEDIAN_MARGIN

    def _is_refuted(self, state: TrackState, *, is_hovering: bool) -> bool:
        if state.inspection_count >= _MAX_INSPECTION_COUNT:
            return True
        if not (state.has_two_aspects or is_hovering):
            return False
        is_poor = state.max_logit < self._settings.find_logit - _REJECTION_MARGIN
        return len(state.close_logits) >= (REQUIRED_VIEW_COUNT if is_poor else _MAX_CLOSE_VIEW_COUNT)

    def _get_retention_rank(self, state: TrackState) -> tuple[bool, float]:
        """Old tracks go first. One that was inspected stays longer, so that it is not approached again."""
        return bool(state.close_logits) or self.get_priority(state) >= 0.5, state.latest.time_s

    def _build_track(self, state: TrackState) -> Track:
        views = state.best_views or state.ranked_views
        status = self.get_status(state)
        return Track(
            id=state.id,
            query=state.query,
            status=status,
            position_m=state.position_m,
            size_m=state.size_m,
            probability=float(special.expit(np.mean([view.logit for view in views]))) if views else math.nan,
            priority=0.0 if status is TrackStatus.REJECTED else self.get_priority(state),
            last_seen_s=state.latest.time_s,
            last_viewpoint_m=state.latest.viewpoint_m,
            png=_encode_crop(views[0]) if state.is_confirmed else b"",
        )


@lru_cache(maxsize=32)
def _encode_crop(view: Verification) -> bytes:
    crop: Array | None = view.crop
    return b"" if crop is None else png_of(crop)
