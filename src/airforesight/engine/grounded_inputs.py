"""Builds the `grounded` preset's inputs from tracks and depth. Training and flight both use it."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from airforesight.datatypes.tracks import Track, TrackStatus
from airforesight.engine.design import Design
from airforesight.engine.hints import Hint, one_hot
from airforesight.geometry.cameras import MOUNTS, Pinhole
from airforesight.geometry.course import HEIGHT, Course
from airforesight.geometry.frames import Array, Pose, rotation

CRUISE_HEIGHT_M = 20.0
"""Above the ground. The teacher flies at it, so a trained policy does too."""
DEPTH_PX = 32
TRACK_COUNT, TRACK_FEATURE_COUNT = 6, 7
TRACK_OFFSET, TRACK_PRIORITY, TRACK_IS_CONFIRMED, TRACK_IS_PRESENT, TRACK_DISTANCE = slice(0, 3), 3, 4, 5, 6
"""The columns of `tracks`. The offset and the level distance are to `compute_goal_m`, in the levelled body frame."""

_MIN_PRIORITY, _MAX_DISTANCE_M, _UTILITY_DECAY_M = 0.1, 140.0, 80.0
_CONFIRMED_UTILITY_FACTOR = 10.0
_ORBIT_LEAD_M, _ORBIT_LEAD_RAD = 5.6, math.radians(27)
_HALF_NEARNESS_M = 12.0
_GROUND_PERCENTILE = 75


def get_depth_camera(design: Design) -> Pinhole:
    return Pinhole.square(DEPTH_PX, design.field_of_view_deg)


def compute_goal_m(track: Track, position_m: Array) -> Array:
    """Returns the ground point to fly above: a confirmed track's own, and otherwise one beside it.

    That point leads the vehicle by a fixed angle around the track, so the approach ends in a slow orbit of 5 m. From
    straight above, or from one end, many objects are not recognizable.
    """
    if track.status is TrackStatus.CONFIRMED:
        return track.position_m
    east_m, north_m, _ = position_m - track.position_m
    return track.position_m + _ORBIT_LEAD_M * rotation(math.atan2(north_m, east_m) + _ORBIT_LEAD_RAD)[:, 0]


def select_tracks(tracks: Iterable[Track], position_m: Array) -> list[Track]:
    """Returns the `TRACK_COUNT` tracks that are most worth flying to, best first."""

    def compute_distance_m(track: Track) -> float:
        return math.dist(track.position_m[:2], position_m[:2])

    def compute_utility(track: Track) -> float:
        factor = _CONFIRMED_UTILITY_FACTOR if track.status is TrackStatus.CONFIRMED else 1.0
        return factor * track.priority * math.exp(-compute_distance_m(track) / _UTILITY_DECAY_M)

    relevant = (track for track in tracks if track.priority >= _MIN_PRIORITY)
    in_range = (track for track in relevant if compute_distance_m(track) <= _MAX_DISTANCE_M)
    return sorted(in_range, key=compute_utility, reverse=True)[:TRACK_COUNT]


def build_grounded_inputs(
    design: Design,
    course: Course,
    depth_m: Mapping[str, Array],
    tracks: Iterable[Track],
    pose: Pose,
    hint: Hint | None = None,
) -> dict[str, Array]:
    """Returns one decision's inputs, without a batch axis.

    Args:
        depth_m: By view, planar depth as `get_depth_camera` sees it, with NaN for no reading. Views may be missing.
        pose: The vehicle's, at the capture of the depth.
    """
    progress, tilt = course.observe(pose)
    if "down" in depth_m:
        progress[HEIGHT] = _estimate_height_m(design, depth_m["down"], pose, default_m=progress[HEIGHT])
    missing_m = np.full((DEPTH_PX, DEPTH_PX), np.nan, np.float32)
    stacked_m = np.stack([depth_m.get(view, missing_m) for view in design.views])
    # 0 is no reading, 1 is infinitely far, and 255 is at the camera.
    nearness = np.nan_to_num(1 + 254 * _HALF_NEARNESS_M / (_HALF_NEARNESS_M + stacked_m)).round().astype(np.uint8)

    features, level = np.zeros((TRACK_COUNT, TRACK_FEATURE_COUNT), np.float32), pose.levelled()
    for row, track in zip(features, select_tracks(tracks, pose.position_m), strict=False):
        row[TRACK_OFFSET] = offset_m = level.to_body(compute_goal_m(track, pose.position_m))
        row[TRACK_PRIORITY], row[TRACK_IS_CONFIRMED] = track.priority, track.status is TrackStatus.CONFIRMED
        row[TRACK_IS_PRESENT], row[TRACK_DISTANCE] = 1, math.hypot(*offset_m[:2])
    return {"nearness": nearness, "tracks": features, "progress": progress, "tilt": tilt, "hint": one_hot(hint)}


def _estimate_height_m(design: Design, down_depth_m: Array, pose: Pose, default_m: float) -> float:
    """Returns the height above the ground below. Short-range depth that sees only treetops gives `default_m`."""
    has_reading = np.isfinite(down_depth_m)
    if has_reading.mean() < 0.3:
        return default_m
    descent = -(get_depth_camera(design).rays @ (pose @ MOUNTS["down"]).rotation[2])
    return float(np.percentile((descent * down_depth_m)[has_reading], _GROUND_PERCENTILE))
