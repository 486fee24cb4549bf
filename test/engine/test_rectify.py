"""A spot in a known direction, seen through a real lens, must come out where an ideal camera would see it."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airforesight.engine.rectify import UNSEEN, rectify_colour, rectify_depth
from airforesight.errors import InputError
from airforesight.geometry.cameras import Lens, Pinhole

WANTED = Pinhole.square(192)
LENSES = [
    Lens(Pinhole(1280, 720, 640, 640, 639.5, 359.5)),
    Lens(Pinhole(640, 480, 610, 615, 325, 236), "plumb_bob", (-0.35, 0.1, 0.001, -0.002, 0.0)),
    Lens(Pinhole(1920, 1080, 900, 900, 950, 545), "rational_polynomial", (0.5, -0.1, 0, 0, 0.01, 0.8, -0.05, 0.02)),
    Lens(Pinhole(848, 800, 285, 285, 420, 400), "equidistant", (-0.005, 0.04, -0.04, 0.007)),
    Lens(Pinhole(848, 800, 285, 285, 420, 400), "equidistant", (0.0, 0.0, 0.0, 0.0)),
]


def seen_at(lens, right, down):
    project = cv2.fisheye.projectPoints if lens.model == "equidistant" else cv2.projectPoints
    coefficients = np.array(lens.distortion or np.zeros(4))
    return project(np.array([[[right, down, 1.0]]]), np.zeros(3), np.zeros(3), lens.pinhole.matrix, coefficients)[
        0
    ].ravel()


def centre_of(weights):
    rows, columns = np.indices(weights.shape)
    return np.array([(weights * columns).sum(), (weights * rows).sum()]) / weights.sum()


@given(st.sampled_from(LENSES), st.floats(-0.45, 0.45), st.floats(-0.3, 0.3))
def test_a_spot_comes_out_in_its_true_direction_in_colour_and_in_depth(lens, right, down):
    spot = np.zeros((lens.pinhole.height, lens.pinhole.width), np.uint8)
    cv2.circle(spot, seen_at(lens, right, down).round().astype(int), round(lens.pinhole.fx / 40), 255, -1)
    expected = WANTED.project(np.array([1, -right, -down]))
    rgb = rectify_colour(np.dstack([spot, 0 * spot, 0 * spot]), lens, WANTED).astype(float)
    assert centre_of(rgb[..., 0] - rgb[..., 1]) == pytest.approx(expected, abs=0.4)
    depth_m = rectify_depth(np.where(spot, 3, 30).astype(np.float32), lens, WANTED)
    assert set(np.unique(depth_m[~np.isnan(depth_m)])) == {3, 30}
    assert centre_of(depth_m == 3) == pytest.approx(expected, abs=0.7)


def test_a_target_of_a_few_pixels_is_not_skipped_when_a_large_image_shrinks():
    for column in range(600, 608):
        rgb = np.zeros((720, 1280, 3), np.uint8)
        rgb[:, column : column + 2] = 255
        assert rectify_colour(rgb, LENSES[0], WANTED)[96].max() > 30


def test_what_a_narrow_lens_does_not_see_is_grey_even_where_its_polynomial_folds_back():
    lens = Lens(Pinhole(640, 480, 700, 700, 319.5, 239.5), "plumb_bob", (-0.45, 0, 0, 0, 0))
    rgb = rectify_colour(np.full((480, 640, 3), 255, np.uint8), lens, WANTED)
    assert (rgb[96, 96, 0], np.unique(rgb[:25]).tolist()) == (255, [UNSEEN])


def test_an_unknown_distortion_model_is_refused_by_name():
    with pytest.raises(InputError, match="'omni' with 2 coefficients"):
        rectify_colour(np.zeros((192, 192, 3), np.uint8), Lens(WANTED, "omni", (0.1, 0.2)), WANTED)


def test_trailing_zero_coefficients_are_ignored():
    lens, rgb = LENSES[3], np.random.default_rng(0).integers(0, 255, (800, 848, 3), np.uint8)
    padded = Lens(lens.pinhole, lens.model, (*lens.distortion, 0.0))
    assert np.array_equal(rectify_colour(rgb, padded, WANTED), rectify_colour(rgb, lens, WANTED))
    with pytest.raises(InputError, match="'equidistant' with 5 coefficients"):
        rectify_colour(rgb, Lens(lens.pinhole, lens.model, (*lens.distortion, 0.1)), WANTED)
