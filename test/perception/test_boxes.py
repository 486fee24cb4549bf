"""Box geometry, crops and non-maximum suppression."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airforesight.geometry.cameras import MOUNTS, Pinhole
from airforesight.geometry.frames import Pose, rotation
from airforesight.perception.boxes import center_size_to_xyxy, compute_ious, crop_around_box
from airforesight.perception.depth import DepthView
from airforesight.perception.rgbd_frame import RgbdFrame
from airforesight.perception.suppression import cluster_boxes

BOXES = st.tuples(*[st.floats(-50, 150)] * 2, *[st.floats(0, 300)] * 2).map(np.array).map(center_size_to_xyxy)


def test_iou_of_half_overlapping_boxes_is_one_third():
    others = np.array([[5, 0, 15, 10], [20, 20, 30, 30]])
    assert compute_ious(np.array([[0, 0, 10, 10]]), others)[0] == pytest.approx([1 / 3, 0])


@given(BOXES, st.integers(1, 100), st.integers(1, 100), st.floats(-4, 4))
def test_crop_of_a_uniform_image_is_uniform_for_any_box(box, width, height, roll_rad):
    crop = crop_around_box(np.full((height, width, 3), 77, np.uint8), box, 32, roll_rad)
    assert crop.shape == (32, 32, 3)
    assert (crop == 77).all()


def test_crop_is_centered_on_a_box_at_the_border():
    rgb = np.zeros((100, 100, 3), np.uint8)
    rgb[:20, :20] = 255
    crop = crop_around_box(rgb, np.array([0, 0, 20, 20]), 40)
    assert (crop[12:28, 12:28] == 255).all()
    assert (crop[32:, 32:] == 0).all()


@given(st.floats(-math.pi, math.pi), st.floats(-math.pi, math.pi))
def test_crop_of_a_pole_below_the_vehicle_is_upright_on_every_side(azimuth_rad, yaw_rad):
    camera, pose = Pinhole.square(200), Pose(np.array([0.0, 0.0, 8.0]), rotation(yaw_rad)) @ MOUNTS["down"]
    depth = DepthView(np.full((200, 200), 8, np.float32), camera, pose)
    frame = RgbdFrame.from_depth(np.zeros((200, 200, 3), np.uint8), camera, depth, 0.0)
    base_m = 4 * rotation(azimuth_rad)[:, 0]
    ends_px = frame.project(np.array([base_m, base_m + np.array([0, 0, 2.5])]))
    for channel, end_px in enumerate(ends_px.round().astype(int)):
        cv2.circle(frame.rgb, end_px.tolist(), 3, (255 * np.eye(3)[channel]).tolist(), -1)
    box = np.concatenate([ends_px.min(axis=0), ends_px.max(axis=0)])
    crop = crop_around_box(frame.rgb, box, 64, frame.compute_roll_rad(base_m))
    (base_row, base_column), (top_row, top_column) = (np.argwhere(crop[..., c] > 127).mean(axis=0) for c in (0, 1))
    assert top_row < base_row - 25
    assert (base_column, top_column) == pytest.approx((31.5, 31.5), abs=4)


def test_duplicates_parts_and_groups_join_a_better_box():
    left, right, duplicate, part, group = (
        [0, 0, 40, 20],
        [42, 0, 82, 20],
        [2, 1, 43, 21],
        [0, 0, 12, 20],
        [0, 0, 82, 22],
    )
    clusters = cluster_boxes(np.array([left, right, duplicate, part, group]), np.array([0.9, 0.8, 0.7, 0.6, 0.5]))
    assert [cluster.tolist() for cluster in clusters] == [[0, 2, 3, 4], [1]]


@given(st.lists(st.tuples(BOXES, st.floats(0, 1)), max_size=20))
def test_clusters_partition_the_boxes_and_their_leaders_barely_overlap(samples):
    boxes, scores = np.reshape([box for box, _ in samples], (-1, 4)), np.array([score for _, score in samples])
    clusters = cluster_boxes(boxes, scores)
    assert sorted(index for cluster in clusters for index in cluster) == list(range(len(samples)))
    leaders = [cluster[0] for cluster in clusters]
    assert all(scores[cluster[0]] == scores[cluster].max() for cluster in clusters)
    assert (np.triu(compute_ious(boxes[leaders], boxes[leaders]), 1) <= 0.5).all()
