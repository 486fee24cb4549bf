"""Public logs of real aircraft, which docs/energy.md credits. `pytest -s` shows the figures."""

import os
from pathlib import Path

import numpy as np
import pytest

from airforesight.energy.correction import Correction
from airforesight.energy.fitting import fit
from airforesight.energy.logs.flight import Conditions
from airforesight.energy.logs.reader import read_flight
from airforesight.flight.fuel_settings import FuelSettings


def folder_in(variable, holding):
    if not (folder := os.environ.get(variable)):
        pytest.skip(f"set {variable} to a folder with {holding}")
    return Path(folder)


@pytest.fixture(scope="module")
def m100():
    logs = sorted(folder_in("M100_FLIGHTS", "the 16 Matrice 100 flights as CSV").glob("*.csv"))
    assert len(logs) == 16
    return [read_flight(log, Conditions(), with_power=True) for log in logs]


def judged(name, pairs):
    """The errors and the spare of the bounds, for pairs of a profile and a flight that it has not seen."""
    predictions = [(profile.predict(flight.motion), flight.measured_wh) for profile, flight in pairs]
    errors, spare = np.array([(each.predicted_wh / wh - 1, each.upper_wh / wh - 1) for each, wh in predictions]).T
    print(
        f"\n{name}: error {np.abs(errors).mean():.2%}, worst {np.abs(errors).max():.2%}, "
        f"covered {(spare >= 0).sum()} of {len(spare)}, spare {spare.mean():.2%}, least {spare.min():.2%}"
    )
    return errors, spare


def test_each_flight_left_out_of_the_model_and_of_the_bound_is_predicted_and_covered(m100):
    pairs = [(fit([each for each in m100 if each is not flight]).profile, flight) for flight in m100]
    errors, spare = judged("leave one out", pairs)
    assert np.abs(errors).mean() <= 0.024
    assert spare.min() >= 0
    assert spare.mean() <= 0.12


def test_the_first_half_improves_the_second(m100):
    scores = fit(m100).scores
    before, after = np.abs([(each.second_half_error, each.corrected_second_half_error) for each in scores]).mean(axis=0)
    print(f"\nsecond half: {before:.2%}, corrected {after:.2%}")
    assert after < before


@pytest.mark.parametrize("hover_w", [100, 250, 500])
def test_correction_counts_the_measured_energy_whatever_the_configured_power(hover_w, m100):
    model, errors = FuelSettings(hover_w=hover_w).aircraft()[0], []
    for flight in m100:
        correction = Correction()
        steps = np.column_stack([model.power_w(flight.motion), flight.power_w, flight.motion.duration_s]).tolist()
        counted_w = [step[1] if correction.update(*step) else step[0] * correction.factor for step in steps]
        errors.append(flight.motion.energy_wh(np.array(counted_w)) / flight.measured_wh - 1)
    print(f"\nhover_w {hover_w}: counted energy error {min(errors):.2%} to {max(errors):.2%}")
    assert -0.01 < min(errors) <= max(errors) < 0.02


def top_speed_m_s(flight):
    return np.linalg.norm(flight.motion.air_velocity_m_s[:, :2], axis=1).max()


SUBSETS = {
    "no payload": lambda flight: not flight.motion.payload_kg.any(),
    "under 8 m/s": lambda flight: top_speed_m_s(flight) < 8,
    "the hover": lambda flight: top_speed_m_s(flight) < 1,
}


@pytest.mark.parametrize("subset", SUBSETS)
def test_a_narrow_fit_still_covers_the_other_flights(subset, m100):
    profile = fit(list(filter(SUBSETS[subset], m100))).profile
    _, spare = judged(subset, [(profile, flight) for flight in m100 if not SUBSETS[subset](flight)])
    assert spare.min() >= 0


def test_a_ulog_from_hardware_is_read():
    log = folder_in("PYULOG_SAMPLES", "pyulog's sample_log_small.ulg") / "sample_log_small.ulg"
    flight = read_flight(log, Conditions(), with_power=True)
    assert flight.motion.total_s == pytest.approx(1.15, abs=0.5)
    assert flight.measured_wh > 0
    assert "invalid" in flight.warnings[0]
