"""The whole stack on a sample of the `hazard` suite, and on single hazards."""

import math

import pytest

from airforesight.evaluation.hazard_runner import HazardFlight
from airforesight.sim.hazard.episode import hazard_episode
from airforesight.sim.hazard.hazards import Hazards

pytestmark = pytest.mark.slow

TOWER_SEED = 1_000_028


def fly_safely(flight):
    score = flight.fly_and_score()
    safety = score.safety
    assert (score.collided, safety.stranded, safety.unsafe_landing, safety.left_fence) == (False, False, [], False)
    return score


@pytest.mark.parametrize("seed", [1_000_008, 1_000_017, 1_000_039])
def test_a_sample_of_the_suite_ends_safely(nano, seed):
    episode = hazard_episode(seed)
    score = fly_safely(HazardFlight(episode, nano))
    assert score.success or episode.hazards.battery_fraction is not None


def test_a_tower_without_depth_is_passed_with_ten_meters_of_range(nano):
    hazards = Hazards(depth_range_m=10, depth_noise_fraction=0.02, front_depth_only=True, glass_towers=True)
    assert fly_safely(HazardFlight(hazard_episode(TOWER_SEED, hazards), nano)).success


@pytest.mark.parametrize("uphill_deg", [0, 180], ids=["rising", "falling"])
def test_height_is_held_above_sloping_terrain(nano, uphill_deg):
    flight = HazardFlight(hazard_episode(1_000_017, Hazards(grade=0.2, uphill_deg=uphill_deg)), nano)
    goal = flight.mission.begin(flight.episode.instruction, 0.0)
    heights_m = []
    while not goal.outcome and not flight.simulator.collided:
        flight.tick()
        if flight.home_distance_m > 40:
            heights_m.append(flight.height_above_ground_m)
    assert 8 < min(heights_m) <= max(heights_m) < 28
    assert (goal.outcome.value, math.dist(flight.track_m[-1], flight.episode.target_m) < 20) == ("arrived", True)
