"""The shipped crop classifier, and the geometry of its crops."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airforesight.perception.crop_classifier import CLASSIFIED_NOUNS, CROP_PX, CropClassifier, warp_crop
from airforesight.training.simulator_crops import render_views


@given(st.integers(100, 300), st.integers(100, 300), st.floats(0.3, 3))
def test_crop_is_centered_and_scaled(x_px, y_px, scale):
    rgb = np.zeros((400, 400, 3), np.uint8)
    rgb[y_px - 9 : y_px + 9, x_px - 9 : x_px + 9] = 255
    weights = warp_crop(rgb, np.array([x_px, y_px], float), scale * np.eye(2))[..., 0] / 255
    centroid_px = (np.indices(weights.shape) + 0.5).reshape(2, -1) @ weights.ravel() / weights.sum()
    assert centroid_px == pytest.approx([CROP_PX / 2] * 2, abs=0.2)
    assert weights.sum() == pytest.approx((18 / scale) ** 2, rel=0.1)


def test_people_and_cars_outscore_the_background_of_a_validation_town():
    classifier, views = CropClassifier(), list(render_views(1_000_000))
    logits = [classifier.classify_box(view.rgb, view.box) for view in views]
    kinds = np.array([view.description.kind if view.description else "background" for view in views])
    for noun in CLASSIFIED_NOUNS:
        noun_logits = np.array([item[noun] for item in logits])
        assert np.median(noun_logits[kinds == noun]) > np.percentile(noun_logits[kinds == "background"], 90)
