"""Finds the people and vehicles near a landing site.

A goal's pipeline scans each ground cell once, and rejects a track that it cannot confirm. Here every cycle scans the
same ground again, since people move, and one matching view is enough.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from airforesight.datatypes.tracks import TrackUpdate
from airforesight.geometry.frames import Array
from airforesight.perception.detector import SCREENING_CROP_COUNT, Detector
from airforesight.perception.pipeline import Workload
from airforesight.perception.proposals import locate_detection
from airforesight.perception.rgbd_frame import RgbdFrame
from airforesight.perception.settings import TrackerSettings
from airforesight.perception.tile_scheduler import Mosaic, Tile
from airforesight.perception.track_state import TrackState, Verification
from airforesight.perception.tracker import Tracker

LANDING_QUERIES = ("person", "car")
MAX_ABSENCE_COUNT = 3
"""A track is dropped after this many consecutive cycles that show its position and do not match it."""

_MIN_LOGIT = -0.6
_WINDOW_M = 24.0
"""The side of the scanned square below the vehicle. In a wider one, a standing person has too few pixels."""


class LandingScanner:
    """Every track that it reports has the status `CANDIDATE`. Tracks that are out of view are kept."""

    def __init__(self, detector: Detector, view_index: int) -> None:
        """`view_index` selects the one frame of each set that is scanned."""
        self._detector, self._view_index = detector, view_index
        self._tracker = Tracker(TrackerSettings(sighting_logit=_MIN_LOGIT))

    def process_frames(self, goal_id: int, frames: Sequence[RgbdFrame], time_s: float) -> tuple[TrackUpdate, Workload]:
        """Runs one detector pass.

        Raises:
            FloatingPointError: If the detector returns NaN.
        """
        frame = frames[self._view_index]
        tile = Tile(frame, _compute_window(frame), np.empty((0, 3)))
        mosaic = Mosaic([tile])
        detections = self._detector.screen(mosaic.rgb, LANDING_QUERIES)
        for detection in sorted(detections, key=lambda item: -item.score):
            if math.isnan(logit := float(special.logit(detection.score))):
                raise FloatingPointError(f"the detector's score for {detection.query!r} is {detection.score}")
            if logit >= _MIN_LOGIT and (proposal := locate_detection(detection, mosaic, time_s)):
                state = self._tracker.add_measurement(proposal.measurement)
                resolution_px = float(state.size_m * frame.compute_px_per_m(state.position_m))
                # `Tracker.add_verification` would reject a person whom a few close views do not confirm.
                state.last_verification = Verification(logit, resolution_px, frame.viewpoint_m, time_s)
        for state in self._tracker.states:
            state.miss_count += state.latest.time_s < time_s and _is_inside_tile(state, tile)
        self._tracker.states = [state for state in self._tracker.states if state.miss_count < MAX_ABSENCE_COUNT]
        update = TrackUpdate(goal_id, time_s, frame.viewpoint_m, self._tracker.get_tracks())
        return update, Workload(1, min(len(detections), SCREENING_CROP_COUNT * len(LANDING_QUERIES)))


def _compute_window(frame: RgbdFrame) -> Array:
    """Returns the pixel window to scan: the ground below the vehicle in a nadir frame, and all of any other."""
    image_size_px = np.array(frame.rgb.shape[1::-1])
    if not frame.is_nadir:
        return np.array([0, 0, *image_size_px])
    height_m = max(float(np.median(frame.depth.depth_m)), 1.0)
    size_px = np.minimum(image_size_px, math.ceil(_WINDOW_M * frame.camera.fx / height_m))
    center_px = frame.project(frame.viewpoint_m - (0, 0, height_m))
    corner_px = np.clip(center_px - size_px / 2, 0, image_size_px - size_px).astype(int)
    return np.concatenate([corner_px, corner_px + size_px])


def _is_inside_tile(state: TrackState, tile: Tile) -> bool:
    """Returns whether the tile shows the whole of the track's extent, without occlusion."""
    if not tile.frame.is_visible(state.position_m[None])[0]:
        return False
    box_px, window_px = tile.frame.compute_box(state.position_m, state.size_m), tile.window_xyxy_px
    return bool((box_px[:2] >= window_px[:2]).all() and (box_px[2:] <= window_px[2:]).all())
