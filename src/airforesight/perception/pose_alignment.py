"""Corrects the tagged poses of overlapping photographs from their matched keypoints."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy import sparse
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from airforesight.geometry.earth import east_north_m, east_north_to_lat_lon_deg
from airforesight.geometry.frames import Array
from airforesight.perception.geotag import Geotag, GroundProjection

_POSE_SIGMA = np.array([1.0, 1.0, 0.5, 0.03, 0.03, 0.08])
"""Assumed errors of the tags: east, north and height in metres, then the two tilts and the yaw in radians."""
_KEYPOINT_SIGMA_RAD = 0.002
_KEYPOINT_COUNT, _KEYPOINT_IMAGE_SIDE_PX = 1500, 1000
_MATCHES_PER_PAIR, _MAX_DESCRIPTOR_DISTANCE_RATIO = 30, 0.75
_MAX_NEIGHBOR_COUNT, _MIN_BASELINE_M = 6, 5.0
_MAX_MISMATCH_PER_HEIGHT = 0.25


@dataclass(frozen=True, eq=False)
class Keypoints:
    """A photograph's SIFT features, with the pose from its tags."""

    camera_lat_lon_deg: tuple[float, float]
    projection: GroundProjection
    sensor_rays: Array
    descriptors: Array


def extract_keypoints(rgb: Array, geotag: Geotag | None) -> Keypoints | None:
    """Returns None for an upright image that cannot be aligned: with no pose, an oblique view or too little texture."""
    if geotag is None or geotag.projection is None or geotag.px_per_m is None:
        return None
    height_px, width_px = rgb.shape[:2]
    scale = min(1.0, _KEYPOINT_IMAGE_SIDE_PX / max(height_px, width_px))
    size_px = math.ceil(width_px * scale), math.ceil(height_px * scale)
    gray = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), size_px, interpolation=cv2.INTER_AREA)
    keypoints, descriptors = cv2.SIFT.create(_KEYPOINT_COUNT).detectAndCompute(gray, np.ones_like(gray))
    if len(keypoints) < _MATCHES_PER_PAIR:
        return None
    points_px = (np.array([keypoint.pt for keypoint in keypoints]) + 0.5) * np.divide((width_px, height_px), size_px)
    sensor_rays = geotag.projection.compute_sensor_rays(points_px, (width_px, height_px))
    return Keypoints(geotag.camera_lat_lon_deg, geotag.projection, sensor_rays, descriptors.astype(np.uint8))


def align_geotags(photographs: Sequence[Keypoints | None]) -> dict[int, Geotag]:
    """Returns corrected geotags, by index, for the photographs that overlap another.

    A compass is off by degrees, which is metres on the ground. The corrected poses minimize the epipolar error of the
    matched keypoints, with the tags as priors. An error that all photographs share, such as a GPS offset, remains.
    """
    candidates = {index: keypoints for index, keypoints in enumerate(photographs) if keypoints}
    rays_by_pair = {
        (first, second): rays
        for first, second in _select_neighbor_pairs(candidates)
        if (rays := _match_keypoints(candidates[first], candidates[second])) is not None
    }
    if not rays_by_pair:
        return {}
    baselines_m = np.array(
        [_compute_baseline_m(candidates[first], candidates[second]) for first, second in rays_by_pair]
    )
    indices, pairs = np.unique(list(rays_by_pair), return_inverse=True)
    corrections = _solve_pose_corrections(pairs.reshape(-1, 2), baselines_m, np.array(list(rays_by_pair.values())))
    geotags = {}
    for index, correction in zip(indices.tolist(), corrections, strict=True):
        tagged = candidates[index]
        latitude_deg, longitude_deg = east_north_to_lat_lon_deg(correction[None, :2], tagged.camera_lat_lon_deg)[0]
        projection = replace(
            tagged.projection,
            height_m=tagged.projection.height_m + float(correction[2]),
            enu_from_sensor=Rotation.from_rotvec(correction[3:]).as_matrix() @ tagged.projection.enu_from_sensor,
        )
        geotags[index] = Geotag((float(latitude_deg), float(longitude_deg)), projection, is_aligned=True)
    return geotags


def _select_neighbor_pairs(photographs: Mapping[int, Keypoints]) -> list[tuple[int, int]]:
    """Pairs each photograph with the nearest ones within its height. GPS noise would dominate a shorter baseline."""
    indices = np.array(list(photographs))
    positions_deg = np.array([keypoints.camera_lat_lon_deg for keypoints in photographs.values()])
    pairs: set[tuple[int, int]] = set()
    for index, keypoints in photographs.items():
        distances_m = np.linalg.norm(east_north_m(positions_deg, keypoints.camera_lat_lon_deg), axis=1)
        in_range = (distances_m >= _MIN_BASELINE_M) & (distances_m <= keypoints.projection.height_m)
        neighbors = indices[in_range][np.argsort(distances_m[in_range])[:_MAX_NEIGHBOR_COUNT]]
        pairs.update((min(index, neighbor), max(index, neighbor)) for neighbor in neighbors.tolist())
    return sorted(pairs)


def _compute_baseline_m(first: Keypoints, second: Keypoints) -> Array:
    (offset_m,) = east_north_m(np.array([second.camera_lat_lon_deg]), first.camera_lat_lon_deg)
    return np.append(offset_m, second.projection.height_m - first.projection.height_m)


def _match_keypoints(first: Keypoints, second: Keypoints) -> Array | None:
    """Returns (2, `_MATCHES_PER_PAIR`, 3) east-north-up rays to common points, or None if there are too few."""
    nearest = cv2.BFMatcher().knnMatch(first.descriptors.astype(np.float32), second.descriptors.astype(np.float32), 2)
    matches = [best for best, other in nearest if best.distance < _MAX_DESCRIPTOR_DISTANCE_RATIO * other.distance]
    if len(matches) < _MATCHES_PER_PAIR:
        return None
    first_rays = first.sensor_rays[[match.queryIdx for match in matches]]
    second_rays = second.sensor_rays[[match.trainIdx for match in matches]]
    _, inlier_mask = cv2.findEssentialMat(
        first_rays[:, 1:], second_rays[:, 1:], np.eye(3), cv2.RANSAC, 0.999, _KEYPOINT_SIGMA_RAD
    )
    inliers = np.flatnonzero(inlier_mask)
    if len(inliers) < _MATCHES_PER_PAIR:
        return None
    selected = inliers[np.linspace(0, len(inliers) - 1, _MATCHES_PER_PAIR).astype(int)]
    first_rays, second_rays = first_rays[selected], second_rays[selected]

    # Tags that are far from the pixels, as after a rotation in an editor, would corrupt the neighbor's pose.
    offsets_m = first.projection.intersect_ground_m(first_rays) - second.projection.intersect_ground_m(second_rays)
    mismatch_m = np.median(np.linalg.norm(offsets_m - _compute_baseline_m(first, second)[:2], axis=1))
    if not mismatch_m <= _MAX_MISMATCH_PER_HEIGHT * first.projection.height_m:
        return None
    return np.array(
        [first_rays @ first.projection.enu_from_sensor.T, second_rays @ second.projection.enu_from_sensor.T]
    )


def _solve_pose_corrections(pairs: Array, baselines_m: Array, rays: Array) -> Array:
    """Returns a translation and a rotation vector for each camera index in `pairs`, laid out as `_POSE_SIGMA`."""

    def compute_residuals(normalized_corrections: Array) -> Array:
        corrections = normalized_corrections.reshape(-1, 6) * _POSE_SIGMA
        directions = baselines_m + corrections[pairs[:, 1], :3] - corrections[pairs[:, 0], :3]
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        corrected_rays = rays @ Rotation.from_rotvec(corrections[:, 3:]).as_matrix()[pairs].swapaxes(-1, -2)
        errors_rad = np.cross(corrected_rays[:, 0], corrected_rays[:, 1]) @ directions[..., None]
        return np.concatenate([normalized_corrections, errors_rad.ravel() / _KEYPOINT_SIGMA_RAD])

    parameter_count = 6 * (int(pairs.max()) + 1)
    incidence = sparse.coo_matrix((np.ones(pairs.size), (np.arange(pairs.size) // 2, pairs.ravel())))
    sparsity = sparse.vstack([sparse.eye(parameter_count), sparse.kron(incidence, np.ones((_MATCHES_PER_PAIR, 6)))])
    solution = least_squares(
        compute_residuals, np.zeros(parameter_count), jac_sparsity=sparsity, loss="soft_l1", max_nfev=100
    )
    return np.asarray(solution.x.reshape(-1, 6) * _POSE_SIGMA)
