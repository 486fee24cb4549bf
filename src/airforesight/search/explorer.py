"""Chooses where a search flies next: to a track, or else to the region of the highest utility."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from airforesight.datatypes.tracks import Track, TrackStatus
from airforesight.geometry.frames import Array
from airforesight.search.approach import height_toward, next_spot
from airforesight.search.atlas import Atlas, by_region
from airforesight.search.belief import after_clue, faded, utilities
from airforesight.search.roadmap import Roadmap
from airforesight.search.semantic_map import SemanticMap
from airforesight.search.settings import HuntSettings
from airforesight.search.track_list import TrackList

_CLUE_RADIUS_M, _VIEW_DECAY_M = 10.0, 30.0
_CLUE_GAIN = 0.5
"""The least gain of a region with a clue in it, which would otherwise count for nothing once it has been seen."""
_COMMITMENT, _TURN_COST_M = 1.5, 6.0
_AHEAD_M, _VISITED_M, _AT_SPOT_M = 14.0, 6.0, 2.5
_MOST_SPOTS, _PATIENCE_S, _PAUSE_S = 4, 6.0, 1.0


@dataclass
class _Errand:
    """One place to get to. It is given up when the vehicle has come no nearer for a while."""

    goal_m: Array
    region: tuple[int, ...] | None = None
    nearest_m: float = math.inf
    nearer_s: float = 0.0

    def is_stuck(self, distance_m: float, now_s: float) -> bool:
        if distance_m < self.nearest_m - 1:
            self.nearest_m, self.nearer_s = distance_m, now_s
        return now_s - self.nearer_s > _PATIENCE_S


@dataclass
class _Visit:
    track: Track
    spots_m: list[Array] = field(default_factory=list)


class Explorer:
    def __init__(self, settings: HuntSettings, atlas: Atlas, semantics: SemanticMap, tracks: TrackList) -> None:
        self._settings, self._atlas, self._semantics, self._tracks = settings, atlas, semantics, tracks
        self._height_m = atlas.ground_m + settings.height_m
        self._errand: _Errand | None = None
        self._visit: _Visit | None = None
        self._steered_s = -math.inf

    @property
    def focus(self) -> Track | None:
        return self._visit.track if self._visit else None

    def values(self, now_s: float) -> Array:
        """Each region's semantic value. A clue counts until it is settled, and a region loses value as it is seen."""
        prior, settings = self._semantics.prior, self._settings
        values = prior + (self._semantics.values(now_s) - prior) * by_region(self._atlas.open)
        for clue in self._tracks.select_open(TrackStatus.CUE) if settings.clues != "none" else ():
            raised = values + clue.priority * (after_clue(values, self._weights_of(clue)) - values)
            values = faded(raised, values, now_s - clue.last_seen_s, settings.half_life_s)
        return values

    def steer(self, vehicle_m: Array, velocity_m_s: Array, now_s: float) -> Array | None:
        """The waypoint, or None if there is nowhere left to go."""
        roadmap = Roadmap(self._atlas, vehicle_m, self._height_m)
        self._atlas.open &= ~(roadmap.walls | (ndimage.binary_fill_holes(roadmap.walls) & np.isinf(self._atlas.tops_m)))
        if self._errand and now_s - self._steered_s > _PAUSE_S:
            self._errand.nearer_s = now_s
        self._steered_s = now_s
        self._review(roadmap, vehicle_m, now_s)
        if (errand := self._choose(roadmap, vehicle_m, velocity_m_s, now_s)) is None:
            return None
        way_m = roadmap.toward(errand.goal_m) - vehicle_m[:2]
        ahead_m = vehicle_m[:2] + way_m / max(math.hypot(*way_m) / _AHEAD_M, 1)
        return np.append(ahead_m, height_toward(self._atlas, vehicle_m, ahead_m, errand.goal_m, self._height_m))

    def _weights_of(self, clue: Track) -> Array:
        if self._settings.clues == "located":
            return self._regions_near(clue).astype(float)
        offsets_m, toward_m = (
            self._atlas.regions_m - clue.last_viewpoint_m[:2],
            (clue.position_m - clue.last_viewpoint_m)[:2],
        )
        distances_m = np.linalg.norm(offsets_m, axis=-1)
        in_view = offsets_m @ toward_m > math.cos(math.pi / 4) * distances_m * math.hypot(*toward_m)
        return np.asarray(in_view * np.exp(-distances_m / _VIEW_DECAY_M))

    def _regions_near(self, track: Track) -> Array:
        return np.asarray(np.linalg.norm(self._atlas.regions_m - track.position_m[:2], axis=-1) <= _CLUE_RADIUS_M)

    def _review(self, roadmap: Roadmap, vehicle_m: Array, now_s: float) -> None:
        """Ends an errand that is done or hopeless."""
        if self._visit and (track := self._tracks.get_open(self._visit.track.id)):
            self._visit.track = track
        elif self._visit:
            self._visit = self._errand = None
        if (errand := self._errand) is None:
            return
        # Along the roadmap, since the straight distance may grow while it flies round a wall.
        to_go_m = roadmap.lengths_m[self._atlas.index_of(errand.goal_m)] + abs(errand.goal_m[2] - vehicle_m[2])
        is_stuck = errand.is_stuck(to_go_m, now_s)
        if errand.region and (is_stuck or math.dist(errand.goal_m[:2], vehicle_m[:2]) < _VISITED_M):
            self._atlas.close_region(errand.region)
            self._errand = None
        elif self._visit and (is_stuck or math.dist(errand.goal_m, vehicle_m) < _AT_SPOT_M):
            self._visit.spots_m.append(errand.goal_m)
            self._errand = None
            if len(self._visit.spots_m) == _MOST_SPOTS:
                self._tracks.dismiss(self._visit.track)
                self._visit = None

    def _choose(self, roadmap: Roadmap, vehicle_m: Array, velocity_m_s: Array, now_s: float) -> _Errand | None:
        def nearest(tracks: list[Track], place_m: Array) -> Track | None:
            return min(tracks, key=lambda track: math.dist(track.position_m[:2], place_m[:2]), default=None)

        sighted = self._tracks.select_open(TrackStatus.CANDIDATE)
        if track := self.focus if self.focus in sighted else nearest(sighted, vehicle_m):
            return self._visit_to(track, vehicle_m)
        clues = self._tracks.select_open(TrackStatus.CUE) if self._settings.clues == "located" else []
        if (region := self._best_region(roadmap, clues, vehicle_m, velocity_m_s, now_s)) is None:
            doubtful = self._tracks.select_open(TrackStatus.DOUBTFUL, TrackStatus.CUE)
            if track := self.focus if self.focus in doubtful else nearest(doubtful, vehicle_m):
                return self._visit_to(track, vehicle_m)
            self._visit = self._errand = None
        elif clues := [each for each in clues if self._regions_near(each)[region]]:
            return self._visit_to(
                self.focus if self.focus in clues else nearest(clues, vehicle_m) or clues[0], vehicle_m
            )
        else:
            goal_m = np.append(self._atlas.clamp_to_flyable(self._atlas.open_centre_m(region)), self._height_m)
            if not (self._errand and self._errand.region == region):
                self._visit, self._errand = None, _Errand(goal_m, region)
        return self._errand

    def _best_region(
        self, roadmap: Roadmap, clues: list[Track], vehicle_m: Array, velocity_m_s: Array, now_s: float
    ) -> tuple[int, ...] | None:
        atlas, settings, gains = self._atlas, self._settings, self._atlas.gains()
        for clue in clues:
            gains[self._regions_near(clue)] = _CLUE_GAIN
        if not gains.any():
            return None
        offsets_m = atlas.regions_m - vehicle_m[:2]
        onward_m_s = offsets_m @ velocity_m_s[:2] / (np.linalg.norm(offsets_m, axis=-1) + 1e-9)
        turning_m = _TURN_COST_M * (1 - onward_m_s / max(math.hypot(*velocity_m_s[:2]), 3.0))
        lengths_m = roadmap.lengths_m[atlas.index_of(atlas.regions_m)] + turning_m
        prior = self._semantics.prior if settings.dynamic_cost else None
        utility = utilities(gains, self.values(now_s), lengths_m, settings.cost_per_m, prior)
        if self._visit:
            utility[self._regions_near(self._visit.track)] *= _COMMITMENT
        elif self._errand:
            utility[self._errand.region] *= _COMMITMENT
        return tuple(int(each) for each in np.unravel_index(utility.argmax(), utility.shape))

    def _visit_to(self, track: Track, vehicle_m: Array) -> _Errand:
        if self._visit is None or self._visit.track is not track:
            self._visit, self._errand = _Visit(track), None
        spot_m = next_spot(self._atlas, track, vehicle_m, self._visit.spots_m, self._height_m)
        self._errand = self._errand or _Errand(spot_m)
        # From afar, what stands around the track is not known yet.
        if math.dist(vehicle_m[:2], track.position_m[:2]) > _AHEAD_M + track.size_m:
            self._errand.goal_m = spot_m
        return self._errand
