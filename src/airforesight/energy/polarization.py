"""Separates a pack's polarization from its discharge, in a reported state of charge.

A state of charge that is derived from the voltage falls quickly in the first minute under load, and then more slowly.
That transient does not depend on the capacity, so it must not be measured as discharge.
"""

import math

import numpy as np

from airforesight.energy.model import SECONDS_PER_HOUR
from airforesight.geometry.frames import Array

_TIME_CONSTANTS_S = np.array([4.0, 12.0, 36.0])
_SAG_PRIOR_STD = 0.1
"""Of each term's settled drop in the state of charge, at the mean flight power."""
_DISCHARGE_PRIOR_STD = 0.6
"""Of the drop per watt-hour, as a multiple of the expected capacity's."""
_NOISE_CORRELATION_S = 6.0
_RETURN_CHARGE_RANGE, _MARGIN_STD_COUNT = (0.25, 0.4), 2.0
"""As the charge after a return falls through this range, the capacity's prior fades out and a margin fades in."""
_MIN_DURATION_S, _MIN_SAMPLE_COUNT = 4.0, 7
_MIN_RESIDUAL, _MIN_RESIDUAL_FRACTION = 0.003, 0.03
"""A reading is polarized if its RMS residual without the transient exceeds both. The fraction is of its total drop."""
_MAX_STEP = 0.05
"""A larger change between two readings is an outlier."""

_DROP, _OFFSET, _ENERGY, _POWER = range(4)
_COLUMN_COUNT = 4 + len(_TIME_CONSTANTS_S)
"""The columns of a sample: the four above, then the power low-pass filtered with each time constant."""


class PolarizationEstimator:
    """Bayesian linear regression of the reading's drop on the energy drawn, the power and the filtered power."""

    def __init__(self) -> None:
        self.capacity_wh = math.nan
        """The capacity with the transient removed. NaN until the reading shows a transient."""
        self._filtered_power_w = np.zeros(len(_TIME_CONSTANTS_S))
        self._power_w = self._energy_wh = self._duration_s = 0.0
        self._previous_inputs: Array | None = None
        self._sample = np.eye(_COLUMN_COUNT)[_OFFSET]
        self._gram = np.zeros((_COLUMN_COUNT, _COLUMN_COUNT))

    @property
    def mean_power_w(self) -> float:
        """Over the time in flight. It is 0 before take-off."""
        return self._energy_wh * SECONDS_PER_HOUR / self._duration_s if self._duration_s else 0.0

    def add_load(self, power_w: float, duration_s: float, *, flying: bool) -> None:
        """Advances the filters by `duration_s`. They also run on the ground, where the pack recovers."""
        self._filtered_power_w -= np.expm1(-duration_s / _TIME_CONSTANTS_S) * (power_w - self._filtered_power_w)
        self._power_w = power_w
        if flying:
            self._energy_wh += power_w * duration_s / SECONDS_PER_HOUR
            self._duration_s += duration_s
        else:
            self._previous_inputs = None

    def add_reading(self, charge: float, expected_capacity_wh: float) -> None:
        """Refits with a reading that changed in flight. `expected_capacity_wh` is the prior's mean."""
        inputs = np.array([-charge, 1.0, self._energy_wh, self._power_w, *self._filtered_power_w])
        previous_inputs, self._previous_inputs = self._previous_inputs, inputs
        if previous_inputs is None or abs(inputs[_DROP] - previous_inputs[_DROP]) > _MAX_STEP:
            return
        # Samples accumulate increments, so that an outlier leaves no offset in later samples.
        self._sample += inputs - previous_inputs
        self._gram += np.outer(self._sample, self._sample)
        if self._duration_s < _MIN_DURATION_S or self._sample_count < _MIN_SAMPLE_COUNT or not self._energy_wh:
            return
        threshold = max(_MIN_RESIDUAL, _MIN_RESIDUAL_FRACTION * self._sample[_DROP])
        if not math.isnan(self.capacity_wh) or self._compute_residual_variance(_POWER + 1) > threshold**2:
            self.capacity_wh = self._estimate_capacity_wh(charge, expected_capacity_wh)

    @property
    def _sample_count(self) -> float:
        return float(self._gram[_OFFSET, _OFFSET])

    def _compute_residual_variance(self, column_count: int) -> float:
        """Returns the residual variance of a least-squares fit on the first `column_count` columns."""
        gram = self._gram[:column_count, :column_count]
        coefficients = np.linalg.lstsq(gram[1:, 1:], gram[1:, _DROP], rcond=None)[0]
        squared_error = float(gram[_DROP, _DROP] - coefficients @ gram[1:, _DROP])
        return max(squared_error, 0.0) / (self._sample_count - column_count + 1)

    def _estimate_capacity_wh(self, charge: float, expected_capacity_wh: float) -> float:
        """Returns the inverse of the posterior drop per watt-hour, at most `expected_capacity_wh`."""
        # Early in a flight, a small pack and a polarized one read alike. The prior may decide between them only while
        # the vehicle could still return if it were wrong, that is, if the return cost the whole drop so far again.
        prior_weight = float(np.interp(charge - self._sample[_DROP], _RETURN_CHARGE_RANGE, (0, 1)))
        samples_per_independent = max(_NOISE_CORRELATION_S * self._sample_count / self._duration_s, 1.0)
        noise_variance = max(self._compute_residual_variance(_COLUMN_COUNT), 1e-8) * samples_per_independent
        prior_std = np.full(_COLUMN_COUNT, _SAG_PRIOR_STD / self.mean_power_w)
        prior_std[[_OFFSET, _ENERGY]] = 1.0, _DISCHARGE_PRIOR_STD / expected_capacity_wh
        prior_mean = np.eye(_COLUMN_COUNT)[_ENERGY] / expected_capacity_wh
        ridge = noise_variance / prior_std**2
        ridge[_ENERGY] *= prior_weight
        matrix, target = self._gram + np.diag(ridge), self._gram[_DROP] + ridge * prior_mean
        inverse_row = np.linalg.pinv(matrix[1:, 1:], hermitian=True)[_ENERGY - 1]
        margin = (1 - prior_weight) * _MARGIN_STD_COUNT * math.sqrt(noise_variance * abs(inverse_row[_ENERGY - 1]))
        drop_per_wh = float(inverse_row @ target[1:]) + margin
        return 1 / max(drop_per_wh, 1 / expected_capacity_wh)
