"""The whole stack in simulated time, on batteries that run low."""

import math
from dataclasses import replace

import numpy as np
import pytest

from airforesight.energy.logs.flight import STEP_S
from airforesight.flight.goal import Outcome
from airforesight.flight.signals import Phase
from airforesight.parameters import IN_SIMULATION, Parameters
from airforesight.planning.landing import SiteAssessment
from airforesight.sim.suites import target_episode
from faulty_flight import FaultyFlight

FAR, NEAR = 1_000_001, 1_000_028
SMALL = {"battery_ah": 0.5}


def begun(nano, seed=FAR, **values):
    episode = target_episode(seed)
    flight = FaultyFlight(episode, nano, Parameters.of(IN_SIMULATION, values))
    return flight, flight.mission.begin(episode.instruction, flight.now_s)


def finished(flight, goal):
    flight.run(until=lambda: goal.finished, within_s=240)
    assert (flight.status.armed, flight.lost_s, flight.simulator.collided) == (False, math.inf, False)
    return math.hypot(*flight.offset_m[:2])


def reporting(**changes):
    return lambda telemetry: replace(telemetry, battery=replace(telemetry.battery, **changes))


@pytest.mark.parametrize(
    ("simulator", "monitor", "reported", "basis"),
    [
        ({"wind_east_m_s": 8, "payload_kg": 0.5}, {}, {}, "capacity stated, power measured"),
        ({"battery_fields": "sitl"}, {}, {}, "charge reported, capacity measured, power modelled"),
        ({}, {}, {"capacity_ah": 5.0}, "capacity measured"),
        ({}, {}, {"remaining": 1.0}, "charge counted"),
        ({}, {"empty_v": 13.9, "full_v": 15.7}, {"remaining": math.nan}, "charge reported"),
    ],
    ids=["blown away, with a payload untold", "SITL's fields", "capacity overstated", "gauge stuck", "voltage alone"],
)
def test_it_turns_home_in_time_and_not_long_before(nano, simulator, monitor, reported, basis):
    flight, goal = begun(nano, simulator=SMALL | simulator, fuel_monitor=monitor)
    flight.from_px4 = reporting(**reported)
    flight.run(until=lambda: flight.mission.phase is Phase.RETURN)
    assert basis in flight.fuel_monitor.budget.basis
    assert (finished(flight, goal) < 2, goal.outcome, goal.range_m > 30) == (True, Outcome.LOW_BATTERY, True)
    assert 0.13 < flight.px4.battery.remaining < 0.35


def test_it_finds_the_wind_and_flies_as_far_as_it_said_that_it_could(nano):
    flight, goal = begun(nano, simulator={"battery_ah": 0.8, "wind_north_m_s": -5})
    flight.run(until=lambda: flight.mission.phase is Phase.TAKEOFF)
    range_m = flight.fuel_monitor.budget.range_m
    assert f"reaches {range_m:.0f} m" in flight.mission.detail(flight.now_s)
    flight.run(until=lambda: goal.outcome)
    assert goal.path_length_m == pytest.approx(range_m, rel=0.2)
    assert flight.fuel_monitor.meter.wind_m_s == pytest.approx([0, -5, 0], abs=2.2)


def test_when_home_is_out_of_reach_it_lands_on_clear_ground(nano):
    flight, goal = begun(nano, simulator={"battery_ah": 2})
    flight.run(until=lambda: goal.range_m > 300)
    flight.px4.battery.remaining = 0.19
    assert (finished(flight, goal) > 200, goal.outcome) == (True, Outcome.LOW_BATTERY)
    assert "does not cover the way home" in goal.message


def test_after_its_goal_it_can_return_round_the_tower(nano):
    flight, goal = begun(nano, NEAR, mission={"after_goal": "return"})
    assert (finished(flight, goal) < 2, goal.message) == (True, "Arrived at the target. Landed at home.")


@pytest.mark.parametrize(("min_home_distance_m", "expected_range_m"), [(110, (70, 130)), (3, (0, 5))])
def test_with_no_landing_site_in_sight_it_heads_home_until_there_is_one(
    nano, monkeypatch, min_home_distance_m, expected_range_m
):
    flight, goal = begun(nano, NEAR)
    flight.run(until=lambda: goal.outcome)
    monkeypatch.setattr(SiteAssessment, "select_site", lambda *_: None)
    flight.run(until=lambda: math.hypot(*flight.offset_m[:2]) < min_home_distance_m)
    monkeypatch.undo()
    assert expected_range_m[0] <= finished(flight, goal) < expected_range_m[1]
    assert goal.outcome is Outcome.ARRIVED


def test_a_profile_that_was_fitted_to_the_vehicle_is_flown_by(nano, tmp_path, ask):
    flight, goal = begun(nano, NEAR, simulator={"payload_kg": 1})
    rows = ["time_s,x_m,y_m,z_m,power_w"]
    while not goal.outcome:
        flight.run(STEP_S / 5)
        battery = flight.px4.battery.state
        rows.append(",".join(map(str, [flight.now_s, *flight.track_m[-1], battery.voltage_v * battery.current_a])))
    (tmp_path / "log.csv").write_text("\n".join(rows))
    ask("energy", "fit", tmp_path / "log.csv", "--out", tmp_path / "quad.json")
    budgets = []
    for monitor in ({}, {"profile": str(tmp_path / "quad.json")}):
        flight, _ = begun(nano, fuel_monitor=monitor)
        flight.run(3)
        budgets.append(flight.fuel_monitor.budget.range_m)
    # The payload takes 430 W where the defaults expect 250.
    assert np.divide(*budgets) > 1.6
