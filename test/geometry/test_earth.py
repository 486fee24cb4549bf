import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airforesight.geometry.earth import east_north_m, east_north_to_lat_lon_deg
from airforesight.geometry.polygons import crosses_itself

DEGREE_M = 111_194.93


def test_a_degree_has_its_known_length_even_across_the_date_line():
    assert east_north_m(np.array([[48.0, 8.0]]), (47, 8))[0] == pytest.approx([0, DEGREE_M], abs=0.01)
    assert east_north_m(np.array([[60.0, -179.999]]), (60, 179.999))[0] == pytest.approx([111.19, 0], abs=0.01)


@given(st.floats(-80, 80), st.floats(-179, 179), st.floats(-0.002, 0.002), st.floats(-0.002, 0.002))
def test_near_the_origin_the_globe_is_flat(latitude, longitude, north, east):
    flat_m = DEGREE_M * np.array([east * math.cos(math.radians(latitude)), north])
    place = np.array([[latitude + north, longitude + east]])
    assert east_north_m(place, (latitude, longitude))[0] == pytest.approx(flat_m, abs=0.02)


@given(st.lists(st.floats(1, 100), min_size=4, max_size=20))
def test_corners_in_order_never_cross_and_a_convex_polygon_with_two_swapped_always_does(radii):
    angles = np.linspace(0, math.tau, len(radii), endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    assert not crosses_itself(circle * np.array(radii)[:, None])
    assert crosses_itself(circle[[1, 0, *range(2, len(radii))]])


@given(st.floats(-89, 89), st.floats(-180, 180), st.floats(-50_000, 50_000), st.floats(-50_000, 50_000))
def test_east_north_round_trips_through_latitude_and_longitude(latitude, longitude, east_m, north_m):
    lat_lon_deg = east_north_to_lat_lon_deg(np.array([[east_m, north_m]]), (latitude, longitude))
    assert abs(lat_lon_deg[0, 1]) <= 180
    assert east_north_m(lat_lon_deg, (latitude, longitude))[0] == pytest.approx([east_m, north_m], abs=1e-4)
