"""Rejects flights and power models whose power cannot be that of a flying multirotor."""

import math
from collections.abc import Sequence

import numpy as np

from airforesight.energy.logs.flight import Flight
from airforesight.energy.model import GRAVITY_M_S2, PowerModel
from airforesight.errors import InputError

_MIN_DISC_LOADING_N_M2, _AIR_DENSITY_KG_M3 = 27.0, 1.225
"""The disc loading is below any multirotor's: that of 2.5 kg on four 21-inch propellers."""
MIN_HOVER_W_PER_KG = GRAVITY_M_S2 * math.sqrt(_MIN_DISC_LOADING_N_M2 / (2 * _AIR_DENSITY_KG_M3))
"""By momentum theory, with no losses."""
_MAX_STEP_CHANGE_FRACTION = 0.25
"""Of the median power. In real flights the median change between steps is under 0.08."""
_MAX_FLIGHT_POWER_RATIO = 5.0
_SENSOR_REMEDY = "check the current sensor and its calibration, and that the power is in watts."


def validate_flight_power(flights: Sequence[Flight], mass_kg: float | None) -> None:
    """Checks the measured power of flights from which the time on the ground was removed.

    Raises:
        InputError: If a flight's power is too low for its mass, is mostly noise, or is far below another flight's.
    """
    median_powers_w = [float(np.median(flight.power_w)) for flight in flights]
    for flight, median_w in zip(flights, median_powers_w, strict=True):
        total_mass_kg = (mass_kg or 0.0) + float(flight.motion.payload_kg.min())
        if median_w < (min_w := MIN_HOVER_W_PER_KG * total_mass_kg):
            raise InputError(
                f"{flight.name} draws {median_w:.0f} W in flight, but momentum theory needs over {min_w:.0f} W "
                f"to lift {total_mass_kg:g} kg: {_SENSOR_REMEDY}"
            )
        if (change_w := float(np.median(np.abs(np.diff(flight.power_w))))) > _MAX_STEP_CHANGE_FRACTION * median_w:
            raise InputError(
                f"{flight.name} draws {median_w:.0f} W in flight with {change_w:.1f} W of noise between steps, "
                f"over the limit of {_MAX_STEP_CHANGE_FRACTION:.0%}: {_SENSOR_REMEDY}"
            )
    min_index, max_index = int(np.argmin(median_powers_w)), int(np.argmax(median_powers_w))
    if median_powers_w[max_index] > _MAX_FLIGHT_POWER_RATIO * median_powers_w[min_index]:
        raise InputError(
            f"{flights[min_index].name} draws {median_powers_w[min_index]:.0f} W in flight and "
            f"{flights[max_index].name} draws {median_powers_w[max_index]:.0f} W, which one aircraft cannot: "
            f"{_SENSOR_REMEDY}"
        )


def validate_hover_power(model: PowerModel, source: str) -> None:
    """Checks a fitted or stored model. `source` names it in the message.

    Raises:
        InputError: If `hover_w` is too low for `mass_kg`.
    """
    if model.hover_w < (min_w := MIN_HOVER_W_PER_KG * model.mass_kg):
        raise InputError(
            f"{source} has hover_w={model.hover_w:.0f}, but momentum theory needs over {min_w:.0f} W to lift "
            f"mass_kg={model.mass_kg:.2f}: run `energy fit` with --mass-kg, on logs from a working current sensor."
        )
