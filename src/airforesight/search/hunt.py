"""One goal's search: its map, its tracks and its finds. Evidence comes from perception, or from an endpoint."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from airforesight.datatypes.tracks import Track, TrackUpdate
from airforesight.geometry.frames import Array
from airforesight.language.targets import Target
from airforesight.perception.rgbd_frame import RgbdFrame
from airforesight.perception.track_state import MIN_BASELINE_M
from airforesight.perception.tracker import INSPECTION_RANGE_M
from airforesight.search.atlas import Atlas
from airforesight.search.belief import HIGHEST_SCORE
from airforesight.search.endpoint_tracker import EndpointTracker
from airforesight.search.explorer import Explorer
from airforesight.search.find import Find
from airforesight.search.reasoning import Look, Reading
from airforesight.search.scenery_scores import DistrictScorer
from airforesight.search.semantic_map import District, SemanticMap
from airforesight.search.settings import HuntSettings
from airforesight.search.track_list import TrackList

_CLUE_REACH = 2.0
"""As a multiple of the range at which ground is inspected."""
_FOCUS_M, _LOOK_AGAIN_S = 10.0, 2.0
_LOWEST_CODE_M = 1.25
_MAX_RETRY_COUNT = 3
"""After this many failed replies in a row, the search moves on by geometry until the reasoner answers again."""


class Hunt:
    def __init__(self, settings: HuntSettings, targets: Sequence[Target], atlas: Atlas) -> None:
        self.wanted, self.atlas, self.tracks = list(targets), atlas, TrackList()
        self.endpoint_tracker = EndpointTracker(settings)
        self.semantics = SemanticMap(atlas, settings.half_life_s)
        self.explorer = Explorer(settings, atlas, self.semantics, self.tracks)
        self.finds: list[Find] = []
        self.viewpoints_m: list[Array] = []
        self.pending: Look | None = None
        """The look that the reasoner has not answered yet."""
        self._settings, self._looked_s = settings, -math.inf
        self._seen_m: Array = np.empty((0, 3))
        self._is_unanswered = np.zeros_like(atlas.open)
        """The cells that a look closed, and that no valid reply has covered since."""
        self._failure_count = 0

    def add_track_update(self, update: TrackUpdate, score_district: DistrictScorer | None) -> list[Find]:
        """Takes one perception cycle, and returns the finds that it confirms. Only scanned ground is inspected."""
        atlas = self.atlas
        indices = atlas.index_of(update.scanned_m)
        atlas.open[indices], atlas.inspected[indices] = False, True
        self.viewpoints_m.append(update.viewpoint_m)
        if score_district and self.wanted:
            self._add_labels(update.scene_labels)
            unscored = self.semantics.unscored().items()
            scores = {district: score_district(labels, self.wanted) for district, labels in unscored}
            self._add_scores(scores, update.captured_s)
        return self._update_tracks(update.tracks)

    def wants_look(self, vehicle_m: Array, now_s: float) -> bool:
        """A reasoner's time is the cost, so it sees only what is new."""
        if self.pending or not self.wanted:
            return False
        if not self.viewpoints_m:
            return True
        focus = self.explorer.focus
        if focus and math.dist(vehicle_m, focus.position_m) < INSPECTION_RANGE_M:
            return (
                math.dist(vehicle_m, self.viewpoints_m[-1]) > MIN_BASELINE_M or now_s - self._looked_s > _LOOK_AGAIN_S
            )
        earlier_m = np.array(self.viewpoints_m[-1:] if focus else self.viewpoints_m)
        return bool(np.linalg.norm(earlier_m - vehicle_m, axis=1).min() > self._settings.look_every_m)

    def look(self, frames: Sequence[RgbdFrame], vehicle_m: Array, now_s: float) -> Look:
        atlas, settings, focus = self.atlas, self._settings, self.explorer.focus
        range_m = max(frame.camera.fx for frame in frames) / settings.inspect_px_per_m
        cells_m = atlas.cells_near(vehicle_m, range_m)
        seen = [
            frame.is_visible(cells_m) & (frame.compute_px_per_m(cells_m) >= settings.inspect_px_per_m)
            for frame in frames
        ]
        places_m = atlas.on_surface(atlas.regions_m[atlas.gains() > 0])
        places_m = places_m[np.linalg.norm(places_m - vehicle_m, axis=1) < _CLUE_REACH * range_m]
        self._seen_m, self._looked_s = cells_m[np.any(seen, axis=0)], now_s
        indices = atlas.index_of(self._seen_m)
        self._is_unanswered[indices] |= atlas.open[indices]
        atlas.open[indices] = False
        self.viewpoints_m.append(vehicle_m)
        self.pending = Look(
            viewpoint_m=vehicle_m,
            frames=frames,
            targets=tuple(self.wanted),
            reach_m=_CLUE_REACH * range_m,
            origin_m=np.append(atlas.origin_m, atlas.ground_m - _LOWEST_CODE_M),
            places_m=places_m,
            districts=self.semantics.unscored() if settings.map_scores else {},
            focus=focus,
            focus_places_m=atlas.cells_near(focus.position_m, _FOCUS_M) if focus else np.empty((0, 3)),
        )
        return self.pending

    def absorb(self, reading: Reading, now_s: float) -> list[Find]:
        """Takes the endpoint's answer to the pending look, and returns the finds that it confirms."""
        look, self.pending, atlas = self.pending, None, self.atlas
        if look is None:
            return []
        if reading.fault:
            self._failure_count += 1
            if self._failure_count <= _MAX_RETRY_COUNT:
                self.viewpoints_m.pop()
                self._reopen_unanswered_cells()
            return []
        self._failure_count = 0
        atlas.inspected[atlas.index_of(self._seen_m)] = True
        self._reopen_unanswered_cells()
        self._add_labels(reading.labels)
        self._add_scores({district: reading.scores.get(district, 0) for district in look.districts}, now_s)
        sightings = [
            item for item in reading.sightings if item.target in self.wanted and atlas.contains(item.position_m)
        ]
        return self._update_tracks(self.endpoint_tracker.add_reading(look, sightings, now_s))

    def _reopen_unanswered_cells(self) -> None:
        self.atlas.open |= self._is_unanswered & ~self.atlas.inspected
        self._is_unanswered[:] = False

    def _add_labels(self, labels: Iterable[tuple[Array, str]]) -> None:
        for point_m, label in labels:
            self.semantics.label(point_m, label)

    def _add_scores(self, scores: Mapping[District, float], now_s: float) -> None:
        for district, score in scores.items():
            self.semantics.score(district, min(max(score, -HIGHEST_SCORE), HIGHEST_SCORE), now_s)

    def _update_tracks(self, tracks: Iterable[Track]) -> list[Find]:
        finds = []
        for track in self.tracks.update(track for track in tracks if self.atlas.contains(track.position_m)):
            self.wanted.remove(Target(track.query))
            finds.append(Find(track.query, track.position_m, track.png, len(self.wanted)))
        self.finds += finds
        return finds
