"""One goal's perception: each cycle proposes objects in a set of frames, and verifies the most useful few."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from airforesight.datatypes.tracks import TrackUpdate
from airforesight.geometry.frames import Array
from airforesight.language.targets import Target
from airforesight.perception.detector import Detector
from airforesight.perception.object_sizes import get_expected_size_m
from airforesight.perception.proposals import Proposal, find_color_cues, propose_from_tiles
from airforesight.perception.rgbd_frame import RgbdFrame
from airforesight.perception.scenery import SceneLabeler
from airforesight.perception.shape_cues import find_shape_cues
from airforesight.perception.tile_scheduler import Tile, TileScheduler, build_tile_around
from airforesight.perception.track_state import MIN_BASELINE_M, TrackState, Verification
from airforesight.perception.tracker import INSPECTION_RANGE_M, Tracker

APPROACH_PRIORITY = 0.5
"""A track of at least this priority is worth a close view."""

_MAX_CROPS_PER_CYCLE = 3
_MIN_RESOLUTION_PX, _MIN_SIZE_M = 14.0, 1.0
_MIN_BOX_RATIO = 0.7
"""Of the noun's typical size. A crop of only the colored part of an object would not be recognized."""
# A track is verified again, and detected again, once its resolution has grown by these factors.
_REVERIFY_FACTOR, _REDETECT_FACTOR = 1.4, 1.9
_REVERIFY_PERIOD_S = 1.2
_REVERIFY_COSINE, _STEEP_VIEW_SINE = math.cos(math.radians(25)), math.sin(math.radians(38))
_MIN_PROPOSED_PRIORITY, _MIN_PROJECTED_PRIORITY = 0.01, 0.08
_MAX_CUE_ABSENCES = 2
_MIN_TEXTURE_DEVIATION = 1.0
_CROP_PX, _CROP_FILL, _MIN_CROP_M = 224, 0.6, 2.0
_MAX_LOGIT = 12.0


class Workload(NamedTuple):
    """How often one cycle ran each pretrained model."""

    pass_count: int = 0
    crop_count: int = 0


class _TrackView(NamedTuple):
    """Where a track appears in this cycle."""

    state: TrackState
    frame: RgbdFrame
    box_xyxy_px: Array
    range_m: float
    resolution_px: float
    is_proposed: bool


class Pipeline:
    def __init__(
        self,
        detector: Detector,
        targets: Sequence[Target],
        tracker: Tracker,
        is_in_area: Callable[[Array], Array],
        min_px_per_m: float = 0.0,
        labeler: SceneLabeler | None = None,
        *,
        scans_sides: bool = True,
    ) -> None:
        """Starts with the tracker's tracks and no scanned ground.

        Args:
            is_in_area: Returns which of (n, 3) map points may hold a target.
            min_px_per_m: Ground at a lower resolution does not count as scanned.
            scans_sides: If false, the detector scans only the first frame, which is `front`, and any nadir one.
        """
        self._detector, self._targets, self._tracker = detector, targets, tracker
        self._is_in_area, self._labeler, self._scans_sides = is_in_area, labeler, scans_sides
        self._queries = [target.phrase for target in targets]
        self._colorless_queries = [target.phrase for target in targets if not target.colour]
        self._scheduler = TileScheduler(min(map(get_expected_size_m, self._queries)), min_px_per_m, is_in_area)
        self._detected_ranges_m: dict[int, float] = {}
        """By track id, the range from which the detector last looked for it."""
        self._absence_counts: dict[int, int] = {}

    def process_frames(self, goal_id: int, frames: Sequence[RgbdFrame], time_s: float) -> tuple[TrackUpdate, Workload]:
        """Runs at most one detector pass and `_MAX_CROPS_PER_CYCLE` crops."""
        cues = find_color_cues(frames, self._targets, time_s)
        cues.proposals += find_shape_cues(frames, self._colorless_queries, time_s)
        for state in self._tracker.states:
            state.is_rejected |= state.is_open and cues.is_part_of_larger_object(state.query, state.position_m)
        inspected = [view for view in self._find_views(frames, {}) if self._is_under_inspection(view)]
        tiles = self._select_tiles(frames, inspected, cues.proposals)
        has_texture = any(tile.pixels[::4, ::4].std(axis=(0, 1)).max() > _MIN_TEXTURE_DEVIATION for tile in tiles)
        detections = list(propose_from_tiles(self._detector, tiles, self._queries, time_s)) if has_texture else []

        proposals = self._associate(
            proposal
            for proposal in (*detections, *cues.proposals)
            if not cues.is_part_of_larger_object(proposal.measurement.query, proposal.measurement.position_m)
        )
        views = self._find_views(frames, proposals)
        due = sorted((view for view in views if self._is_due(view, time_s)), key=self._rank_view)
        for view in due[:_MAX_CROPS_PER_CYCLE]:
            self._verify(view, time_s)
        self._age_tracks(views, frames[0].viewpoint_m)

        labels = self._labeler.label_next(frames) if self._labeler and not inspected else ()
        scanned_m = np.concatenate([np.empty((0, 3)), *(tile.scanned_m for tile in tiles)])
        update = TrackUpdate(goal_id, time_s, frames[0].viewpoint_m, self._tracker.get_tracks(), scanned_m, labels)
        return update, Workload(int(has_texture), min(len(due), _MAX_CROPS_PER_CYCLE) + len(labels))

    def _select_tiles(
        self, frames: Sequence[RgbdFrame], inspected: Sequence[_TrackView], cues: Sequence[Proposal]
    ) -> list[Tile]:
        """An inspection takes precedence over new ground, since the vehicle is waiting for its result."""
        if not inspected:
            others = [frame for frame in frames[1:] if self._scans_sides or frame.is_nadir]
            return self._scheduler.select_tiles([frames[0], *others])
        view = min(inspected, key=lambda item: item.range_m)
        state, detected_range_m = view.state, self._detected_ranges_m.get(view.state.id, math.inf)
        has_whole_cue = any(
            cue.measurement.size_m > get_expected_size_m(state.query) / 3
            and self._tracker.find_match(cue.measurement) is state
            for cue in cues
        )
        if has_whole_cue or view.range_m * _REDETECT_FACTOR > detected_range_m:
            return []
        self._detected_ranges_m[state.id] = view.range_m
        size_m = max(state.size_m, get_expected_size_m(state.query))
        return [build_tile_around(view.frame, view.frame.compute_box(state.position_m, size_m))]

    def _associate(self, proposals: Iterable[Proposal]) -> dict[int, Proposal]:
        """Updates the tracks. Returns, by track id, the first proposal that shows the whole track."""
        by_track_id: dict[int, Proposal] = {}
        # Detections come first, and then the largest blobs, since a track takes one measurement a cycle.
        for proposal in sorted(proposals, key=lambda item: (not item.is_detection) * (100 - item.measurement.size_m)):
            measurement = proposal.measurement
            if proposal.frame.is_truncated(proposal.box_xyxy_px) and self._tracker.find_match(measurement):
                continue
            if not self._is_in_area(measurement.position_m[None])[0]:
                continue
            state = self._tracker.add_measurement(measurement)
            self._absence_counts.pop(state.id, None)
            if proposal.is_detection:
                self._detected_ranges_m[state.id] = math.dist(measurement.viewpoint_m, measurement.position_m)
            if measurement.size_m > state.size_m / 2:
                by_track_id.setdefault(state.id, proposal)
        return by_track_id

    def _find_views(self, frames: Sequence[RgbdFrame], proposals: dict[int, Proposal]) -> list[_TrackView]:
        """Returns a view of each open track that is visible: its proposal, or else its projection."""
        states = [state for state in self._tracker.states if state.is_open]
        if not states:
            return []
        centers_m = np.array([state.position_m for state in states]) + np.array([0, 0, _MIN_SIZE_M / 3])
        visibility = np.array([frame.is_visible(centers_m) for frame in frames]).T
        views = []
        for state, center_m, is_visible in zip(states, centers_m, visibility, strict=True):
            min_size_m = max(_MIN_BOX_RATIO * get_expected_size_m(state.query), _MIN_SIZE_M)
            size_m = max(state.size_m, min_size_m)
            if proposal := proposals.get(state.id):
                frame, box_px = proposal.frame, proposal.box_xyxy_px
                if not proposal.is_detection and proposal.measurement.size_m < min_size_m:
                    box_px = _enlarge_box(box_px, min_size_m / proposal.measurement.size_m)
            elif is_visible.any():
                frame = frames[is_visible.argmax()]
                box_px = frame.compute_box(center_m, size_m)
            else:
                continue
            range_m = math.dist(frame.viewpoint_m, center_m)
            resolution_px = max(state.size_m, _MIN_SIZE_M) * frame.camera.fx / max(range_m, 1.0)
            views.append(_TrackView(state, frame, box_px, range_m, resolution_px, proposal is not None))
        return views

    def _is_under_inspection(self, view: _TrackView) -> bool:
        is_near = view.range_m <= INSPECTION_RANGE_M + view.state.size_m
        return is_near and self._tracker.get_priority(view.state) >= APPROACH_PRIORITY

    def _is_due(self, view: _TrackView, time_s: float) -> bool:
        state, previous = view.state, view.state.last_verification
        # A long object near the camera may never fit into one image.
        is_truncated = view.frame.is_truncated(view.box_xyxy_px) and view.resolution_px < len(view.frame.rgb) / 3
        if is_truncated or view.resolution_px < _MIN_RESOLUTION_PX:
            return False
        if previous is None:
            return view.is_proposed or state.id in self._detected_ranges_m
        if self._is_under_inspection(view) or self._tracker.is_close(state, view.range_m):
            has_moved = math.dist(view.frame.viewpoint_m, previous.viewpoint_m) >= MIN_BASELINE_M
            if self._tracker.is_undecided(state) and (has_moved or time_s - previous.time_s >= _REVERIFY_PERIOD_S):
                return True
        # At a grazing angle an object is foreshortened or half hidden, so a low score there rules out nothing.
        rays_m = np.array([view.frame.viewpoint_m, previous.viewpoint_m]) - state.position_m
        rays = rays_m / np.linalg.norm(rays_m, axis=1, keepdims=True)
        if view.is_proposed and rays[0, 2] >= _STEEP_VIEW_SINE > rays[1, 2]:
            return True
        priority = self._tracker.get_priority(state)
        if view.resolution_px >= _REVERIFY_FACTOR * previous.resolution_px:
            return priority >= (_MIN_PROPOSED_PRIORITY if view.is_proposed else _MIN_PROJECTED_PRIORITY)
        # In level flight a track gets no nearer than the cruise height, but it shows another side.
        is_as_sharp = view.resolution_px >= previous.resolution_px
        return is_as_sharp and rays[0] @ rays[1] < _REVERIFY_COSINE and priority >= _MIN_PROJECTED_PRIORITY

    def _rank_view(self, view: _TrackView) -> tuple[bool, float]:
        """Inspections come first, and then tracks by priority and by how well their size fits the noun."""
        state = view.state
        size_fit = min(state.size_m / get_expected_size_m(state.query), 1.0)
        value = (self._tracker.get_priority(state) + 0.1) * size_fit * math.sqrt(min(view.resolution_px, 80))
        return not self._is_under_inspection(view), -value

    def _verify(self, view: _TrackView, time_s: float) -> None:
        frame, box_px = view.frame, view.box_xyxy_px
        roll_rad = frame.compute_roll_rad(view.state.position_m)
        (probability,) = self._detector.verify(frame.rgb, box_px, [view.state.query], view.state.size_m, roll_rad)
        logit = float(np.clip(special.logit(probability), -_MAX_LOGIT, _MAX_LOGIT))
        if math.isnan(logit):
            raise FloatingPointError(f"the detector's probability for {view.state.query!r} is {probability}")
        width_px = max((box_px[2:] - box_px[:2]).max() / _CROP_FILL, _MIN_CROP_M * frame.camera.fx / view.range_m)
        crop = frame.crop((box_px[:2] + box_px[2:]) / 2, width_px, _CROP_PX).rgb if logit > -_MAX_LOGIT / 4 else None
        verification = Verification(logit, view.resolution_px, frame.viewpoint_m, time_s, crop)
        self._tracker.add_verification(view.state, verification)

    def _age_tracks(self, views: Sequence[_TrackView], viewpoint_m: Array) -> None:
        """Drops unverified color cues that a nearer view does not repeat, and counts misses of hidden tracks."""
        for view in views:
            state = view.state
            is_cue = state.last_verification is None and state.id not in self._detected_ranges_m
            if is_cue and not view.is_proposed and view.range_m < math.dist(state.latest.viewpoint_m, state.position_m):
                self._absence_counts[state.id] = self._absence_counts.get(state.id, 0) + 1
                if self._absence_counts[state.id] >= _MAX_CUE_ABSENCES:
                    self._tracker.states.remove(state)
        visible_ids = {view.state.id for view in views if not view.frame.is_truncated(view.box_xyxy_px)}
        for state in self._tracker.states:
            is_near = math.dist(viewpoint_m[:2], state.position_m[:2]) < INSPECTION_RANGE_M / 2
            is_hidden = state.is_open and is_near and state.id not in visible_ids
            if is_hidden and self._tracker.get_priority(state) >= APPROACH_PRIORITY:
                self._tracker.add_miss(state)


def _enlarge_box(box_xyxy_px: Array, factor: float) -> Array:
    center_px = np.tile((box_xyxy_px[:2] + box_xyxy_px[2:]) / 2, 2)
    return np.asarray(center_px + factor * (box_xyxy_px - center_px))
