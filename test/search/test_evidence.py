"""When an endpoint's sighting becomes a find, and how evidence moves the belief."""

from types import SimpleNamespace

import numpy as np
import pytest

from airforesight.datatypes.tracks import TrackStatus
from airforesight.language.targets import Target
from airforesight.search.atlas import Atlas
from airforesight.search.endpoint_tracker import EndpointTracker
from airforesight.search.hunt import Hunt
from airforesight.search.reasoning import Reading, Sighting
from airforesight.search.settings import HuntSettings
from scenes import episode_of, hunt_in, look_from

TENT = Target("red tent")


def after(*views):
    """Each view is how far west of the thing it was taken, its logit, and its detail."""
    tracker = EndpointTracker(HuntSettings())
    for away_m, logit, detail_px in views:
        look = SimpleNamespace(viewpoint_m=np.array([-away_m, 0, 0]), focus=None)
        (track,) = tracker.add_reading(look, [Sighting(TENT, np.zeros(3), 2.0, logit, detail_px)], 0.0)
    return track.status


@pytest.mark.parametrize(
    ("views", "confirmed"),
    [
        ([(30, 3, 50), (25, 3, 60), (20, 3, 70)], True),
        ([(30, 3, 50), (25, -9, 60), (20, 3, 70), (15, 3, 80)], True),
        ([(20, 9, 70), (15, 9, 80)], False),
        ([(20, 9, 70)] * 5, False),
        ([(60, 9, 50), (50, 9, 60), (40, 9, 70)], False),
        ([(20, 9, 20), (15, 9, 25), (10, 9, 30)], False),
        ([(20, 4, 70), (15, -2, 80), (10, -2, 90)], False),
    ],
    ids=["three", "one hidden", "two", "one place", "too far", "blurred", "one lucky"],
)
def test_a_find_needs_three_clear_views_from_apart_and_a_near_one(views, confirmed):
    assert (after(*views) is TrackStatus.CONFIRMED) == confirmed


def test_a_poor_score_keeps_a_blurred_thing_a_clue_and_puts_a_clear_one_last():
    assert (after((60, -4, 18)), after((20, -7, 70))) == (TrackStatus.CUE, TrackStatus.DOUBTFUL)


def test_a_clue_raises_its_regions_fades_and_is_ignored_outside_the_area():
    episode = episode_of(1_000_001)
    hunt = hunt_in(episode)
    look_from(episode, hunt, episode.start.position_m + np.array([0, 0, 18]), px=192)
    clues = [Sighting(hunt.wanted[0], each) for each in (episode.target_m, episode.target_m + 500)]
    hunt.absorb(Reading(clues), 1.0)
    fresh, old = (hunt.explorer.values(now_s) - hunt.semantics.prior for now_s in (1.0, 121.0))
    assert 1 < np.count_nonzero(fresh) <= 4
    assert np.linalg.norm(hunt.atlas.regions_m[fresh > 0] - episode.target_m[:2], axis=1).max() <= 10
    assert old == pytest.approx(fresh / 2)


def test_a_district_is_scored_once_for_each_new_label_and_loses_its_value_as_it_is_inspected():
    hunt = Hunt(HuntSettings(), [TENT], Atlas(np.array([[0, 0], [90, 0], [90, 90], [0, 90]]), np.zeros(3), np.zeros(3)))
    semantics, place_m = hunt.semantics, np.array([35.0, 35, 0])
    semantics.label(place_m, "lawn")
    semantics.score(*semantics.unscored(), 5, 0.0)
    semantics.label(place_m, "lawn")
    assert (semantics.unscored(), hunt.explorer.values(0.0).max() > 0.1) == ({}, True)
    hunt.atlas.open[:] = False
    assert hunt.explorer.values(0.0).max() == semantics.prior
