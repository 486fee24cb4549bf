"""The samples and the optimizer with which the detector's heads are fitted."""

import cv2
import numpy as np
import pytest
from scipy import special

from airforesight.common.yolo import LabeledImage
from airforesight.perception.boxes import compute_centers
from airforesight.training.detector_samples import UNKNOWN, Mosaic, label_boxes
from airforesight.training.logistic_regression import fit_logistic
from airforesight.training.photo_mosaics import Cell, build_mosaic


@pytest.mark.parametrize("seed", range(8))
def test_mosaic_boxes_follow_the_object_through_augmentation(tmp_path, seed):
    bgr = np.zeros((400, 400, 3), np.uint8)
    bgr[100:150, 250:280] = 255
    cv2.imwrite(str(path := tmp_path / "photo.png"), bgr)
    photo = LabeledImage(path, np.zeros(1, np.int64), np.array([[250, 100, 280, 150]]) / 400)
    mosaic, cells = build_mosaic({"person": [photo]}, seed)
    centers = np.vstack([compute_centers(cell.boxes[~cell.is_truncated]) + cell.origin_px for cell in cells])
    assert len(centers)
    assert all(mosaic[y, x].min() > 128 for x, y in centers.astype(int))


def test_likely_unlabelled_object_is_not_a_negative():
    cell = Cell("person", np.zeros((768, 768, 3)), np.zeros(2), np.array([[0, 0, 40, 40]]), np.array([False]))
    mosaic = Mosaic(np.array([[0, 0, 40, 40], [100, 0, 180, 40], [300, 0, 380, 40]]), np.empty(0), [cell])
    logits = np.array([-2.0, -2.0, -9.0])
    assert label_boxes(mosaic, "person", logits).tolist() == [1, 0, 0]
    assert label_boxes(mosaic, "car", logits).tolist() == [0, UNKNOWN, 0]


def test_logistic_fit_recovers_the_weights_and_shrinks_toward_the_prior():
    rng = np.random.default_rng(0)
    features = rng.normal(1, 1, (20_000, 2))
    labels = rng.random(len(features)) < special.expit(features @ (2, -1) + 0.5)
    assert fit_logistic(features, labels) == pytest.approx([2, -1, 0.5], abs=0.1)
    along_prior, across_prior, _ = fit_logistic(features, labels, l2=100, prior=np.array([1.0, 0.0]))
    assert along_prior > 1
    assert across_prior == pytest.approx(0, abs=0.01)
