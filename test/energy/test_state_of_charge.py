"""The meter on simulated packs that sag, with an unexpected power, faulty current sensors and packs in parallel."""

import math
from typing import NamedTuple

import numpy as np
import pytest

from airforesight.energy.budget import Legs
from airforesight.energy.meter import Meter
from airforesight.energy.polarization import PolarizationEstimator
from airforesight.flight.fuel_settings import FuelSettings
from airforesight.geometry.frames import Odometry, Pose
from airforesight.sim.battery import Pack

STEP_S, NOMINAL_V, POLARIZATION_OHM = 1.0, 14.8, 0.02
HOVER_POSE = Pose(np.array([0, 0, 10.0]), np.eye(3))


class Sample(NamedTuple):
    time_s: float
    remaining_wh: float
    capacity_wh: float
    hover_w: float
    basis: str


def create_pack(capacity_ah, polarization_ohm=0.0, charge=1.0, polarization_time_s=25.0):
    pack = Pack()
    pack.capacity_ah, pack.remaining = capacity_ah, charge
    pack.polarization_ohm, pack.polarization_time_s = polarization_ohm, polarization_time_s
    return pack


def simulate_hover(
    pack,
    *,
    power_w=250.0,
    pack_count=1,
    configured_hover_w=250.0,
    stated_wh=math.nan,
    charge_noise_std=0.0,
    read_power=lambda power_w, _time_s: power_w,
    read_charge=lambda charge: charge,
):
    """Yields the meter's estimates at PX4's rate until `pack`, the first of `pack_count` in parallel, is empty."""
    meter, random = Meter(FuelSettings(hover_w=configured_hover_w).aircraft()[0], 0.0), np.random.default_rng(0)
    gauge, time_s = meter.gauge, 0.0
    gauge.stated_wh = stated_wh
    gauge.read(pack.state.remaining, time_s)
    meter.update(Odometry(time_s, HOVER_POSE, np.zeros(3)), 0.0, time_s, flying=False)
    while pack.remaining:
        time_s += STEP_S
        pack_power_w = power_w / pack_count * (1 + 0.1 * math.sin(time_s))
        pack.drain(pack_power_w, STEP_S)
        gauge.read(read_charge(pack.state.remaining + random.normal(0, charge_noise_std)), time_s)
        meter.update(Odometry(time_s, HOVER_POSE, np.zeros(3)), read_power(pack_power_w, time_s), time_s, flying=True)
        hover_w = meter.cost_wh(Legs(np.array([3600.0]), np.zeros((1, 3))))
        yield Sample(time_s, gauge.charge * gauge.capacity_wh, gauge.capacity_wh, hover_w, meter.basis)


def get_sample_at(time_s, samples):
    return next(sample for sample in samples if sample.time_s >= time_s)


def simulate_round_trip(pack, **options):
    """Turns home as the default budget does, on a return as long as the way out. Returns the true charge at home."""
    landing_s = 15
    for sample in (samples := simulate_hover(pack, **options)):
        return_wh = 1.15 * sample.hover_w * (sample.time_s + landing_s) / 3600
        if sample.remaining_wh < return_wh + 0.15 * sample.capacity_wh:
            break
    for _ in zip(range(round(sample.time_s) + landing_s), samples, strict=False):
        pass
    return pack.remaining


def test_pack_without_polarization_reports_only_the_instant_sag():
    pack = create_pack(5)
    pack.drain(250, 60)
    assert pack.state.remaining == pytest.approx(pack.remaining - 0.001 * pack.state.current_a)


def test_polarized_pack_sags_under_load_and_recovers_at_rest():
    pack = create_pack(5, POLARIZATION_OHM)
    get_sample_at(100, simulate_hover(pack))
    assert pack.remaining - pack.state.remaining == pytest.approx(0.2, abs=0.02)
    pack.drain(0, 300)
    assert pack.state.remaining == pytest.approx(pack.remaining, abs=1e-4)


@pytest.mark.parametrize("stated_wh", [math.nan, 65.0], ids=["unknown capacity", "stated capacity"])
def test_slow_sag_is_not_measured_as_a_small_pack(stated_wh):
    pack = create_pack(65 / NOMINAL_V, POLARIZATION_OHM, charge=0.85)
    samples = simulate_hover(pack, stated_wh=stated_wh, charge_noise_std=0.005)
    for time_s in (20, 40, 60, 120, 240):
        sample = get_sample_at(time_s, samples)
        assert 0.4 < sample.remaining_wh / (65 * pack.remaining) < 1


@pytest.mark.parametrize("capacity_ah", [0.6, 2])
@pytest.mark.parametrize("polarization_time_s", [10, 60])
def test_remaining_energy_of_a_sagging_pack_with_stated_capacity_is_never_overestimated(
    capacity_ah, polarization_time_s
):
    pack = create_pack(capacity_ah, POLARIZATION_OHM, polarization_time_s=polarization_time_s)
    for sample in simulate_hover(pack, stated_wh=capacity_ah * NOMINAL_V, charge_noise_std=0.005):
        assert sample.remaining_wh <= pack.remaining * capacity_ah * NOMINAL_V


@pytest.mark.parametrize("capacity_ah", [0.6, 1.5])
@pytest.mark.parametrize("charge", [0.6, 1.0])
@pytest.mark.parametrize("polarization_ohm", [0.0, 0.005, POLARIZATION_OHM])
@pytest.mark.parametrize("stated_wh", [math.nan, 74.0], ids=["unknown capacity", "overstated capacity"])
def test_small_pack_with_a_noisy_reading_still_gets_home(capacity_ah, charge, polarization_ohm, stated_wh):
    pack = create_pack(capacity_ah, polarization_ohm, charge)
    assert simulate_round_trip(pack, stated_wh=stated_wh, charge_noise_std=0.005) > 0.12


@pytest.mark.parametrize("capacity_ah", [0.3, 5])
def test_no_polarization_is_detected_in_an_ideal_pack(capacity_ah):
    pack, estimator = create_pack(capacity_ah), PolarizationEstimator()
    for power_w in np.random.default_rng(0).uniform(200, 450, 200):
        pack.drain(power_w, 0.2)
        estimator.add_load(power_w, 0.2, flying=True)
        estimator.add_reading(pack.state.remaining, expected_capacity_wh=74.0)
    assert math.isnan(estimator.capacity_wh)


@pytest.mark.parametrize("power_w", [600.0, 880.0, 1500.0])
def test_aircraft_far_above_the_configured_power_is_counted_and_costed_as_measured(power_w):
    # The reading is stuck, so the remaining energy comes from the count alone.
    samples = simulate_hover(create_pack(10), power_w=power_w, stated_wh=148.0, read_charge=lambda _: 1.0)
    assert get_sample_at(6, samples).hover_w == pytest.approx(power_w, rel=0.08)
    sample = get_sample_at(60, samples)
    assert 148.0 - sample.remaining_wh == pytest.approx(power_w / 60, rel=0.02)
    assert sample.basis.endswith("power measured")


@pytest.mark.parametrize("fault_times_s", [range(2, 3), range(30, 60)], ids=["spike at take-off", "saturated later"])
def test_high_sensor_fault_does_not_rescale_the_model(fault_times_s):
    samples = simulate_hover(
        create_pack(5), read_power=lambda power_w, time_s: 2000.0 if time_s in fault_times_s else power_w
    )
    assert get_sample_at(59, samples).hover_w == pytest.approx(250, rel=0.04)


@pytest.mark.parametrize(
    ("power_w", "configured_hover_w", "failure_time_s"), [(250, 250, 0), (50, 50, 0), (250, 250, 60), (880, 250, 60)]
)
@pytest.mark.parametrize("noise_w", [0.0, 24.0])
def test_dead_current_sensor_is_replaced_by_the_model(power_w, configured_hover_w, failure_time_s, noise_w):
    pack, random = create_pack(power_w / 100), np.random.default_rng(0)
    capacity_wh = pack.capacity_ah * NOMINAL_V
    samples = simulate_hover(
        pack,
        power_w=power_w,
        configured_hover_w=configured_hover_w,
        stated_wh=capacity_wh,
        read_power=lambda true_w, time_s: true_w if time_s < failure_time_s else random.uniform(0, noise_w),
        # PX4 integrates the same sensor, so its state of charge stops falling too.
        read_charge=lambda charge: max(charge, 1 - failure_time_s / 500),
    )
    sample = get_sample_at(240, samples)
    assert sample.basis.endswith("power modelled")
    assert sample.hover_w == pytest.approx(power_w, rel=0.07)
    assert sample.remaining_wh == pytest.approx(pack.remaining * capacity_wh, abs=0.04 * capacity_wh)


@pytest.mark.parametrize("pack_count", [2, 4])
@pytest.mark.parametrize("stated_pack_count", [math.nan, 1, 2])
@pytest.mark.parametrize("polarization_ohm", [0.0, POLARIZATION_OHM])
def test_parallel_packs_of_which_only_the_first_is_reported_get_home(pack_count, stated_pack_count, polarization_ohm):
    pack = create_pack(0.6, polarization_ohm)
    options = {"pack_count": pack_count, "stated_wh": stated_pack_count * 0.6 * NOMINAL_V, "charge_noise_std": 0.002}
    assert simulate_round_trip(pack, **options) > 0.14
