"""The suite's promises, measured on the worlds themselves."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airforesight.language.instruction import read_bearing
from airforesight.sim import phrases
from airforesight.sim.catalogue import COLOURS, DESCRIPTIONS, KINDS, UNTRAINED_KINDS, length_of
from airforesight.sim.scene import SURFACES
from airforesight.sim.suites import PLACE_DEG, target_episode
from airforesight.sim.world import LABELS


@pytest.fixture(scope="module", params=range(2_000_000, 2_000_024))
def episode(request):
    return target_episode(request.param)


def test_the_target_is_the_only_one_of_its_kind_and_colour_and_50_to_400_m_away(episode):
    matches = [thing.position_m for thing in episode.world.things if thing.description == episode.description]
    assert matches == [tuple(episode.target_m)]
    assert 50 <= math.dist(episode.start.position_m, episode.target_m) <= 400


def test_the_bearing_is_at_most_15_degrees_and_ten_lengths_off(episode):
    east_m, north_m, _ = episode.target_m - episode.start.position_m
    error_rad = episode.start.yaw_rad - math.radians(episode.bearing_deg) - math.atan2(north_m, east_m)
    assert math.cos(error_rad) >= math.cos(math.radians(15))
    assert abs(math.sin(error_rad)) * math.hypot(east_m, north_m) <= 10 * length_of(episode.description.kind)


def test_four_lookalikes_lie_along_the_way(episode):
    line_m = np.linspace(episode.start.position_m, episode.target_m, 400)[:, :2]
    alike_m = [
        thing.position_m[:2] for thing in episode.world.things if thing.description.resembles(episode.description)
    ]
    assert sum(np.linalg.norm(line_m - each, axis=1).min() < 25.1 for each in alike_m) >= 4


def test_with_an_even_seed_a_building_above_cruise_height_is_in_the_line(episode):
    highest_m = max(
        episode.world.height_m(*each[:2]) for each in np.linspace(episode.start.position_m, episode.target_m, 800)
    )
    assert (34.9 if episode.seed % 2 == 0 else 0) < highest_m <= 60.1


def test_the_town_has_every_surface_and_a_clear_place_to_start(episode):
    seen = episode.world.scene.surfaces[episode.world.survey(np.zeros(2), 960, 240).instances]
    assert set(np.unique(seen)) == set(range(1, len(SURFACES)))
    assert abs(episode.world.height_m(*episode.start.position_m[:2], radius_m=2)) < 0.2


def test_from_above_the_target_is_labelled_with_its_kind(episode):
    instances = episode.world.survey(episode.target_m, 2, 40).instances
    assert LABELS.index(episode.description.kind) in episode.world.labels[instances]


def test_kinds_have_their_real_sizes():
    assert sum(len(kind.colours) == len(COLOURS) == 8 for kind in KINDS.values()) >= 10
    assert [length_of(kind) for kind in ("person", "car", "bus")] == pytest.approx([1.8, 4.6, 14], rel=0.05)


def test_a_seed_is_one_world_and_absent_removes_only_the_target():
    first, again, absent = target_episode(7), target_episode(7), target_episode(7, absent=True)
    assert first.world.things == again.world.things != target_episode(8).world.things
    assert [each.description for each in set(first.world.things) ^ set(absent.world.things)] == [first.description]
    assert (absent.instruction, absent.world.scene.light.haze_m) == (first.instruction, first.world.scene.light.haze_m)


@given(st.integers(-179, 180), st.integers(0, 1000))
def test_unseen_wording_tells_the_same_bearing(bearing_deg, seed):
    told = read_bearing(
        phrases.unseen(DESCRIPTIONS[seed % len(DESCRIPTIONS)], bearing_deg, np.random.default_rng(seed))
    )
    assert abs(math.remainder(told.clockwise_deg - bearing_deg, 360)) <= 2


@pytest.mark.parametrize("seed", range(1_000_000, 1_000_004))
def test_unseen_class_target_is_unique_on_land_and_has_lookalikes(seed):
    episode = target_episode(seed, unseen_class=True)
    descriptions = [scene_object.description for scene_object in episode.world.things]
    assert episode.description.kind in UNTRAINED_KINDS
    assert (descriptions.count(episode.description), episode.target_m[2] > 0) == (1, True)
    assert sum(description.kind == episode.description.kind for description in descriptions) == 3
    assert episode.to_lat_lon_deg(episode.start.position_m) == pytest.approx(PLACE_DEG, abs=1e-6)
