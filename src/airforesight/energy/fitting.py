"""Makes a profile from flights, and scores it on each flight while that one is left out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import binary_dilation, binary_opening

from airforesight.energy import bound
from airforesight.energy.correction import Correction
from airforesight.energy.estimation import estimate, prior_for
from airforesight.energy.logs.flight import STEP_S, Flight
from airforesight.energy.model import PowerModel
from airforesight.energy.plausibility import validate_flight_power, validate_hover_power
from airforesight.energy.profile import Profile
from airforesight.energy.ranges import Ranges
from airforesight.errors import InputError

MIN_FLIGHT_S, MAX_FOLDS = 10.0, 20
_HIGH_POWER_FOR_S, _IDLE_FOR_S = 5.0, 2.0
_IDLE_BELOW, _GLITCH_ABOVE = 0.2, 3.0
"""Of the power that a flight exceeds for `_HIGH_POWER_FOR_S`, which neither a long wait nor a spike can move."""
_LEAST_FLYING_W = 2.0
_NOTABLE_S, _NOTABLE_ERROR = 5.0, 0.15


@dataclass(frozen=True)
class Score:
    """Of a flight, by a model that has not seen it. An error is the estimate over the measurement, less 1."""

    log: str
    measured_wh: float
    predicted_wh: float
    error: float
    second_half_error: float
    corrected_second_half_error: float
    """Once the first half has corrected the model."""


@dataclass(frozen=True)
class Fit:
    profile: Profile
    scores: list[Score]
    """Empty for a single flight."""
    warnings: list[str]


def fit(flights: Sequence[Flight], mass_kg: float | None = None) -> Fit:
    _refuse_repeats(flights)
    flights = [_under_power(flight) for flight in flights]
    validate_flight_power(flights, mass_kg)
    prior = prior_for(flights, mass_kg)
    whole = estimate(flights, prior, prior.model)
    validate_hover_power(whole.model, "the fitted model")

    scores = []
    if (folds := min(len(flights), MAX_FOLDS)) > 1:
        kept = [[each for index, each in enumerate(flights) if index % folds != fold] for fold in range(folds)]
        models = [estimate(others, prior_for(others, mass_kg), whole.model).model for others in kept]
        scores = [_score(models[index % folds], flight) for index, flight in enumerate(flights)]

    motions = [flight.motion for flight in flights]
    profile = Profile(
        power_model=whole.model,
        flights=len(flights),
        ranges=Ranges.of(motions),
        scatter_margin=bound.scatter_margin([math.log1p(score.error) for score in scores]),
        usual_motion_margin=np.median([bound.motion_margin(whole.model, whole.covariance, each) for each in motions]),
        covariance=whole.covariance.tolist(),
    )
    warnings = [f"{flight.name}: {warning}" for flight in flights for warning in flight.warnings]
    warnings += [
        f"{score.log}: The other flights predict it {score.error:+.0%} off: check its aircraft, payload and sensor."
        for score in scores
        if abs(score.error) > _NOTABLE_ERROR
    ]
    return Fit(profile, scores, warnings)


def _refuse_repeats(flights: Sequence[Flight]) -> None:
    """A flight that is given twice would vouch for itself, and narrow the bound."""
    names: dict[bytes, str] = {}
    for flight in flights:
        if (key := flight.power_w.tobytes() + flight.motion.air_velocity_m_s.tobytes()) in names:
            raise InputError(f"{names[key]} and {flight.name} are the same flight: give each flight once.")
        names[key] = flight.name


def _under_power(flight: Flight) -> Flight:
    """Leaves out the steps whose power cannot be that of flight."""
    high_w = np.sort(flight.power_w)[-round(_HIGH_POWER_FOR_S / STEP_S) :][0]
    # In the air the power dips as low, but briefly, as when a climb ends.
    idle = binary_opening(flight.power_w < _IDLE_BELOW * high_w, np.ones(round(_IDLE_FOR_S / STEP_S)))
    faulty = (flight.power_w < _LEAST_FLYING_W) | (flight.power_w > _GLITCH_ABOVE * high_w)
    # The steps beside those hold a part of the same spin-up or spike.
    flying = ~binary_dilation(idle | faulty)
    motion = flight.motion[flying]
    if motion.total_s < MIN_FLIGHT_S:
        raise InputError(
            f"{flight.name} has {motion.total_s:.1f} s of powered flight, and a fit needs {MIN_FLIGHT_S:g}: "
            "leave it out, or check that its power is in watts."
        )
    warnings = flight.warnings
    if (left_out_s := flight.motion.total_s - motion.total_s) > _NOTABLE_S:
        warnings += (f"{left_out_s:.0f} s are left out, as their power is that of the ground or of a faulty sensor.",)
    return replace(flight, motion=motion, power_w=flight.power_w[flying], warnings=warnings)


def _score(model: PowerModel, flight: Flight) -> Score:
    power_w, half = model.power_w(flight.motion), len(flight.power_w) // 2
    correction = Correction()
    for step in np.column_stack([power_w, flight.power_w, flight.motion.duration_s])[:half].tolist():
        correction.update(*step)
    predicted_wh = flight.motion.energy_wh(power_w)
    second_half = float(power_w[half:].sum() / flight.power_w[half:].sum())
    return Score(
        log=flight.name,
        measured_wh=flight.measured_wh,
        predicted_wh=predicted_wh,
        error=predicted_wh / flight.measured_wh - 1,
        second_half_error=second_half - 1,
        corrected_second_half_error=second_half * correction.factor - 1,
    )
