"""Corrects the power model in flight from the measured power, and rejects the readings of a faulty current sensor."""

import math
from statistics import median

_MODEL_WEIGHT_S = 20.0
"""The model has the weight of this much measured flight."""
_MEMORY_S = 300.0
_MAX_RATIO = 3.0
"""A reading that differs from the model by more than this factor is an outlier."""
_CALIBRATION_S, _RESCALE_RATIO, _MAX_CALIBRATION_RATIO = 5.0, 2.0, 100.0
"""If the median ratio over the first seconds of flight exceeds `_RESCALE_RATIO`, the model is of another aircraft."""
_DROPOUT_MEMORY_S, _MAX_DROPOUT_FRACTION = 5.0, 0.3


class Correction:
    """The recent ratio of measured to modelled power. Most of the model's error lasts for a whole flight."""

    def __init__(self) -> None:
        self._scale = 1.0
        self._calibration_ratios: list[float] | None = []
        self._excess_s = self._measured_s = self._dropout_fraction = 0.0

    @property
    def factor(self) -> float:
        """Multiplies the model's power for the rest of the flight."""
        return self._scale * (1 + self._excess_s / (self._measured_s + _MODEL_WEIGHT_S))

    def update(self, modelled_w: float, measured_w: float, duration_s: float) -> bool:
        """Updates `factor`, and returns whether `measured_w` is valid. It is NaN if there is no reading."""
        ratio = measured_w / modelled_w
        if not self._validate_ratio(ratio, duration_s):
            return False
        decay = math.exp(-duration_s / _MEMORY_S)
        self._excess_s = decay * self._excess_s + (min(ratio / self._scale, _MAX_RATIO) - 1) * duration_s
        self._measured_s = decay * self._measured_s + duration_s
        if self._calibration_ratios is not None:
            self._calibration_ratios.append(ratio)
            if self._measured_s >= _CALIBRATION_S:
                if (median_ratio := median(self._calibration_ratios)) > _RESCALE_RATIO:
                    self._scale, self._excess_s = median_ratio, 0.0
                self._calibration_ratios = None
        return True

    def _validate_ratio(self, ratio: float, duration_s: float) -> bool:
        """Tracks the sensor's dropouts, and returns whether `ratio` is plausible.

        The model is never rescaled downward, because a dead sensor and a much lighter aircraft read alike.
        """
        is_dropout = not ratio > max(self.factor, self._scale) / _MAX_RATIO
        self._dropout_fraction -= math.expm1(-duration_s / _DROPOUT_MEMORY_S) * (is_dropout - self._dropout_fraction)
        # The noise of a dead sensor exceeds the dropout threshold at times, and would lower the factor.
        is_faulty = self._dropout_fraction > _MAX_DROPOUT_FRACTION
        if is_faulty and self._measured_s < _MODEL_WEIGHT_S:
            self._excess_s = max(self._excess_s, 0.0)  # Discards the noise that was accepted before the fault showed.
        if is_dropout or (is_faulty and ratio < self.factor):
            return False
        is_calibrating = self._calibration_ratios is not None
        return ratio < (_MAX_CALIBRATION_RATIO if is_calibrating else _MAX_RATIO * max(self.factor, self._scale))
