"""The polygon that offboard publishes agrees with the fence that it enforces."""

import numpy as np
import shapely

from airforesight.flight.fence import Fence
from airforesight.flight.offboard_settings import OffboardSettings
from airforesight.flight.vector import Vector
from airforesight.geometry.earth import east_north_to_lat_lon_deg

ORIGIN_DEG = (47.4, 8.5)
U_SHAPE_M = (-20, -20, 20, -20, 20, 150, 40, 150, 40, -20, 90, -20, 90, 200, -20, 200)


def test_polygon_is_the_intersection_of_the_circle_and_both_polygons():
    corners_deg = east_north_to_lat_lon_deg(np.array([[-90, -60], [80, -60], [0, 300]]), ORIGIN_DEG)
    settings = OffboardSettings(
        fence_radius_m=80,
        fence_east_north_m=(-30, -90, 90, -90, 90, 90, -30, 90),
        fence_lat_lon_deg=tuple(corners_deg.ravel()),
    )
    fence = Fence(settings)
    fence.home_m = Vector(5, -3, 0)
    fence.get_polygon_m()
    fence.locate(ORIGIN_DEG, Vector(-4, 2, 0))
    points_m = np.random.default_rng(0).uniform(-100, 100, (500, 2))
    excesses_m = np.array([fence.excess_m(Vector(*point_m, 10))[0] for point_m in points_m.tolist()])
    is_inside = shapely.contains_xy(shapely.Polygon(fence.get_polygon_m()), points_m)
    assert (is_inside == (excesses_m < 0))[np.abs(excesses_m) > 0.05].all()


def test_polygon_is_the_part_that_contains_home():
    corners_m = Fence(OffboardSettings(fence_radius_m=100, fence_east_north_m=U_SHAPE_M)).get_polygon_m()
    assert (corners_m[:, 0].min(), corners_m[:, 0].max()) == (-20, 20)


def test_polygon_is_cached_until_home_moves():
    fence = Fence(OffboardSettings())
    corners_m = fence.get_polygon_m()
    fence.home_m = Vector(0.02, 0, 0)
    assert fence.get_polygon_m() is corners_m
    fence.home_m = Vector(7, 0, 0)
    assert np.allclose(fence.get_polygon_m(), corners_m + np.array([7, 0]))


def test_polygon_is_empty_if_the_fences_do_not_overlap():
    fence = Fence(OffboardSettings(fence_radius_m=10, fence_east_north_m=(50, 0, 60, 0, 60, 10)))
    assert fence.get_polygon_m().shape == (0, 2)
