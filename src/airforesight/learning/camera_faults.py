"""What real cameras do to a picture, and the renderer does not."""

import cv2
import numpy as np

from airforesight.geometry.frames import Array

_CLEAN_SHARE = 0.5


def degraded(rgb: Array, rng: np.random.Generator) -> Array:
    """Half the time: a softer lens, another tone curve and white balance, and sensor noise."""
    if rng.random() < _CLEAN_SHARE:
        return rgb
    soft = cv2.GaussianBlur(rgb, (3, 3), rng.uniform(0.2, 0.8))
    curve = 255 * np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.15)) * rng.uniform(0.94, 1.06, 3)
    toned = cv2.LUT(soft, curve.astype(np.float32)[None])
    noise = (rng.random(rgb.shape, np.float32) - 0.5) * rng.uniform(0, 14)
    return np.asarray(np.clip(toned + noise, 0, 255), np.uint8)
