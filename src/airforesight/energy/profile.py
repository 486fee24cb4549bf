"""An aircraft's fitted profile: its file, and what it predicts."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator

from airforesight.energy import bound
from airforesight.energy.model import Motion, PowerModel
from airforesight.energy.plausibility import validate_hover_power
from airforesight.energy.ranges import Ranges
from airforesight.errors import InputError, check_format
from airforesight.files import read_text, write_atomically
from airforesight.settings import Settings

FORMAT_VERSION = 1
_MAX_BYTES = 10**6


@dataclass(frozen=True)
class Prediction:
    predicted_wh: float
    upper_wh: float
    warnings: tuple[str, ...]


class Profile(Settings):
    format_version: Literal[1] = 1
    power_model: PowerModel
    flights: int = Field(ge=1, description="How many were fitted.")
    ranges: Ranges
    scatter_margin: float = Field(gt=0, lt=500, description="The log of bound over estimate, on a usual flight.")
    usual_motion_margin: float = Field(ge=0, description="The median `motion_margin` of the fitted flights.")
    covariance: list[list[float]] = Field(description="Of the power model's coordinates.")

    @field_validator("covariance")
    @classmethod
    def _is_a_covariance(cls, rows: list[list[float]]) -> list[list[float]]:
        size = len(PowerModel.model_fields)
        if [len(row) for row in rows] != [size] * size or np.linalg.eigvalsh(rows)[0] <= 0:
            raise ValueError("it is not positive definite, with a row for each parameter")
        return rows

    @classmethod
    def load(cls, path: Path) -> "Profile":
        if not (fields := _parse_fields(read_text(path, _MAX_BYTES))):
            raise InputError(f"{path} is not an energy profile: give the file that `energy fit` wrote, before the log.")
        try:
            check_format(path, "profile", fields["format_version"], FORMAT_VERSION)
            profile = cls.model_validate(fields)
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged: restore it from a copy, or run `energy fit` again.") from None
        validate_hover_power(profile.power_model, str(path))
        return profile

    def save(self, path: Path) -> None:
        write_atomically(path, (self.model_dump_json(indent=2) + "\n").encode())

    def predict(self, motion: Motion) -> Prediction:
        model = self.power_model
        energy_wh, of_motion = model.energy_wh(motion), bound.motion_margin(model, np.array(self.covariance), motion)
        margin = bound.whole_margin(self.scatter_margin, of_motion, self.usual_motion_margin)
        return Prediction(energy_wh, energy_wh * math.exp(margin), tuple(self.ranges.left_by(motion, model.mass_kg)))


def _parse_fields(content: str) -> dict[str, Any] | None:
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError):
        return None
    return fields if isinstance(fields, dict) and "power_model" in fields else None
