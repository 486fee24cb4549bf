"""The detector's fitted parameters: linear heads for two nouns, and class-agnostic calibration coefficients.

`python -m airforesight.training.detector_heads` fits them. Each coefficient vector ends with its bias.
"""

from dataclasses import dataclass, fields
from importlib.resources import files
from pathlib import Path

import numpy as np

from airforesight.files import replacing
from airforesight.geometry.frames import Array

FITTED_NOUNS = ("car", "person")


@dataclass(frozen=True)
class DetectorWeights:
    box_heads: Array
    """A linear head on OWL-ViT's box embedding for each of `FITTED_NOUNS`."""
    box_calibration: Array
    """Over the zero-shot logit of a box."""
    fitted_box_calibration: Array
    """Over the blend of the zero-shot logit and the head's."""
    mean_crop_embedding: Array
    """Subtracting it removes each prompt's bias, which otherwise makes the logits of two nouns incomparable."""
    crop_calibration: Array
    """Over the zero-shot features of a crop."""
    color_scale: Array
    """Multiplies the logits of the color prompts before their softmax."""

    @classmethod
    def load(cls) -> "DetectorWeights":
        resource = files("airforesight.perception") / "assets/detector_weights.npz"
        with resource.open("rb") as file, np.load(file) as arrays:
            return cls(**arrays)

    def save(self, path: Path) -> None:
        arrays = {field.name: np.asarray(getattr(self, field.name), np.float32) for field in fields(self)}
        with replacing(path) as temporary_path, temporary_path.open("wb") as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]


def apply_linear(coefficients: Array, features: Array) -> Array:
    return np.asarray(features @ coefficients[:-1] + coefficients[-1])
