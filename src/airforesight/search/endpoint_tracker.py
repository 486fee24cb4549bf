"""Tracks what an endpoint's model points at. Such a model may guess, so it has to repeat itself to be believed."""

import math
from collections.abc import Sequence

from airforesight.datatypes.tracks import Track, TrackStatus
from airforesight.perception.settings import TrackerSettings
from airforesight.perception.track_state import REQUIRED_VIEW_COUNT, Measurement, TrackState, Verification
from airforesight.perception.tracker import INSPECTION_RANGE_M, Tracker
from airforesight.search.reasoning import Look, Sighting

_FALSE_TRACKS_PER_PENALTY, _MAX_ABSENCE_COUNT = 3, 2


class EndpointTracker(Tracker):
    # A code names a whole cell, and a reply can take seconds, so both limits are wider than the detector's.
    gate_base_m, gate_size_fraction = 1.8, 0.4
    close_base_m, close_size_fraction = INSPECTION_RANGE_M, 0.0

    def __init__(self, settings: TrackerSettings) -> None:
        super().__init__(settings)
        self._reading_index = self._false_track_count = 0
        # By track id: the last reading that had it, how many in a row did, and how many should have since.
        self._last_readings: dict[int, int] = {}
        self._streaks: dict[int, int] = {}
        self._absence_counts: dict[int, int] = {}

    @property
    def penalty(self) -> int:
        """How many more readings in a row a track needs, since earlier tracks turned out not to be there."""
        return self._false_track_count // _FALSE_TRACKS_PER_PENALTY

    def add_reading(self, look: Look, sightings: Sequence[Sighting], now_s: float) -> tuple[Track, ...]:
        """Takes the sightings that answer `look`, and returns all tracks."""
        self._reading_index += 1
        verified_ids = {self._add_sighting(sighting, look, now_s) for sighting in sightings}
        for state in list(self.states):
            if not state.is_open:
                continue
            if look.focus and state.id == look.focus.id:
                if state.id not in verified_ids and self.is_close(state, math.dist(look.viewpoint_m, state.position_m)):
                    self.add_miss(state)
                    self._false_track_count += state.is_rejected
            elif self._is_absent(state, look):
                self._absence_counts[state.id] = self._absence_counts.get(state.id, 0) + 1
                if self._absence_counts[state.id] >= _MAX_ABSENCE_COUNT:
                    self.states.remove(state)
                    self._false_track_count += state.max_logit >= self._settings.find_logit
        return self.get_tracks()

    def _add_sighting(self, sighting: Sighting, look: Look, now_s: float) -> int | None:
        """Returns the track's id if the sighting verified it."""
        measurement = Measurement(sighting.target.phrase, sighting.position_m, sighting.size_m, look.viewpoint_m, now_s)
        state = self.add_measurement(measurement)
        last_reading = self._last_readings.get(state.id)
        if not state.is_open or last_reading == self._reading_index:
            return None
        self._streaks[state.id] = self._streaks[state.id] + 1 if last_reading == self._reading_index - 1 else 1
        self._last_readings[state.id], self._absence_counts[state.id] = self._reading_index, 0
        if sighting.logit is None:
            return None
        view = Verification(sighting.logit, sighting.detail_px, look.viewpoint_m, now_s, sighting.picture)
        self.add_verification(state, view)
        return state.id

    def _is_absent(self, state: TrackState, look: Look) -> bool:
        """Whether this reading left the track out, though it was in view and nearer than before."""
        is_followed = self._is_reported(state) and self.get_status(state) in (TrackStatus.CUE, TrackStatus.CANDIDATE)
        if not is_followed or self._last_readings[state.id] == self._reading_index:
            return False
        # A verified track was there, and may be noticed only now and then from afar.
        max_range_m = look.reach_m / 2 if state.last_verification else look.reach_m
        max_range_m = min(max_range_m, math.dist(state.latest.viewpoint_m, state.position_m))
        is_nearer = math.dist(look.viewpoint_m, state.position_m) < max_range_m
        return is_nearer and any(frame.is_visible(state.position_m[None])[0] for frame in look.frames)

    def _is_reported(self, state: TrackState) -> bool:
        return not state.is_open or self._streaks[state.id] > self.penalty

    def _is_confirmed(self, state: TrackState) -> bool:
        required_streak = REQUIRED_VIEW_COUNT + self.penalty + max(self._count_rivals(state) - 1, 0)
        return self._streaks[state.id] >= required_streak and super()._is_confirmed(state)

    def _count_rivals(self, state: TrackState) -> int:
        """Counts other tracks nearby that the model was sure of, and has since left out.

        A model that guesses has many, and would otherwise name some position three times in a row by chance.
        """
        return sum(
            other.query == state.query
            and self._last_readings[other.id] < self._last_readings[state.id]
            and other.max_logit >= self._settings.find_logit
            and math.dist(other.position_m, state.position_m) < INSPECTION_RANGE_M
            for other in self.states
        )
