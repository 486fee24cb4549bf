"""The fallback search's strip, in a fence that is shorter than the strip and has a notch."""

import numpy as np
import pytest
import shapely

from airforesight.flight.search import Search, SearchSettings
from airforesight.flight.signals import Method, Order, Phase, SearchState
from airforesight.geometry.frames import Odometry, Pose, rotation

FENCE_M = np.array([[-20, -30], [25, -30], [25, 10], [40, 10], [40, -30], [70, -30], [70, 30], [-20, 30]], float)
START = Pose(np.zeros(3), rotation(0.0))
ORDER = Order(1, Phase.NAVIGATE, "Find the red truck, 5 degrees to your left.", START, Method.FALLBACK)


def start_search(*, is_fence_late=False):
    search = Search(SearchSettings())
    search.on_odometry(Odometry(0.0, Pose(np.array([0.0, 0.0, 18.0]), START.rotation), np.zeros(3)))
    if not is_fence_late:
        search.on_fence(FENCE_M)
    search.on_order(ORDER)
    search.on_fence(FENCE_M.copy())
    return search


@pytest.mark.parametrize("is_fence_late", [False, True])
def test_area_is_clipped_to_the_fence(is_fence_late):
    atlas, fence = start_search(is_fence_late=is_fence_late).hunt.atlas, shapely.Polygon(FENCE_M)
    assert shapely.intersects_xy(fence, atlas.centres_m[atlas.inside | atlas.open]).all()
    assert atlas.inside.sum() * 2.5**2 == pytest.approx(fence.area, rel=0.1)


def test_search_exhausts_the_area_with_waypoints_inside_the_fence():
    search, position_m, now_s = start_search(), np.array([0.0, 0.0, 18.0]), 0.0
    atlas, allowed = search.hunt.atlas, shapely.Polygon(FENCE_M).buffer(-2)
    while waypoint := search.steer(now_s):
        assert allowed.contains(shapely.LineString([position_m[:2], waypoint.position_m[:2]]).buffer(0.01))
        assert now_s < 200
        move_m = waypoint.position_m - position_m
        position_m, now_s = position_m + move_m / max(np.linalg.norm(move_m) / 4, 1), now_s + 0.7
        indices = atlas.index_of(atlas.cells_near(position_m, 14))
        atlas.open[indices], atlas.inspected[indices] = False, True
        search.on_odometry(Odometry(now_s, Pose(position_m, START.rotation), np.zeros(3)))
    assert search.report(now_s).state is SearchState.EXHAUSTED
    assert atlas.inspected_share > 0.95
