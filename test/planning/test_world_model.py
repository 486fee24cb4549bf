"""Free space, obstacles and terrain, from depth that has holes."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airforesight.geometry.frames import Pose, rotation
from airforesight.geometry.maps import shift_grid
from airforesight.perception.ground import GroundEstimator
from airforesight.perception.motion_stereo import ColorView, MotionStereo
from airforesight.perception.occupancy import CellState
from airforesight.planning.avoidance import Airspace, Avoider, compute_speed_limit_m_s
from airforesight.planning.limits import Limits
from airforesight.planning.obstacles import Obstacles
from airforesight.planning.sight import Sight
from airforesight.planning.trajectory import Setpoint
from airforesight.planning.world_model import WorldModel
from support.box_scenes import CAMERA, Rig, create_box, create_scene

LIMITS = Limits(speed_m_s=6, climb_m_s=2.4, descent_m_s=1.3, acceleration_m_s2=3)
PERIOD_S = 0.16


def fly_east(rig, duration_s, *, has_color=True):
    """Climbs to 20 m, which shows the sensor's range, and then flies toward +x. Returns positions and speeds."""
    world = WorldModel(20.0, rig.get_color if has_color else lambda *_: None)
    for index, height_m in enumerate(np.arange(2.0, 21.0, 3.0)):
        now_s = (index - 7) * PERIOD_S
        world.update(rig.capture((0, 0, height_m), now_s), np.array([0, 0, height_m]), now_s)
    avoider, setpoints = Avoider(LIMITS, 4.0, 2.0), [Setpoint(np.array([0, 0, 20.0]), np.zeros(3), np.zeros(3), 0.0)]
    for now_s in np.arange(0, duration_s, PERIOD_S):
        position_m = setpoints[-1].position_m
        world.update(rig.capture(position_m, now_s, setpoints[-1].yaw_rad), position_m, now_s)
        airspace = Airspace(Obstacles(world.obstacles_m), Sight.of(world.views), 20, 20, world.occupancy)
        trajectory, _ = avoider.plan(setpoints[-1], np.outer(np.arange(1, 8), [2, 0, 0]), airspace, now_s)
        setpoints.append(trajectory.at(now_s + PERIOD_S))
    positions_m = np.array([setpoint.position_m for setpoint in setpoints])
    return positions_m, np.array([np.linalg.norm(setpoint.velocity_m_s) for setpoint in setpoints])


@pytest.mark.parametrize("range_m", [10, 13])
def test_open_sky_beyond_a_short_range_is_flown_at_a_speed_that_stops_within_it(range_m):
    _, speeds_m_s = fly_east(Rig(create_scene(), ("front",), range_m), 6)
    assert speeds_m_s[-10:].mean() == pytest.approx(compute_speed_limit_m_s(range_m), abs=0.6)
    assert speeds_m_s.max() ** 2 / (2 * LIMITS.acceleration_m_s2) + 0.6 * speeds_m_s.max() < range_m


def test_a_hole_without_color_is_not_entered():
    positions_m, _ = fly_east(Rig(create_scene(), ("front",), 10), 3, has_color=False)
    assert np.abs(positions_m - positions_m[0]).max() < 0.5


@pytest.mark.parametrize("surface", ["building", "object"], ids=["windows", "blank"])
@pytest.mark.parametrize("range_m", [10, math.inf])
def test_a_wall_that_gives_no_depth_is_passed_with_clearance(surface, range_m):
    wall = create_box(35, 0, (10, 24, 50), surface, (196, 198, 200))
    positions_m, _ = fly_east(Rig(create_scene(wall), ("front",), range_m, glass_count=1), 22)
    assert np.hypot(*np.maximum(np.abs(positions_m[:, :2] - (35, 0)) - (5, 12), 0).T).min() > 1.5
    assert positions_m[-1, 0] > 40


@settings(max_examples=15)
@given(st.floats(6, 14), st.floats(-6, 6), st.floats(-math.pi, math.pi))
def test_cells_are_free_only_where_a_camera_sees_through_them(distance_m, offset_m, yaw_rad):
    rig = Rig(create_scene(create_box(distance_m + 3, offset_m, (6, 20, 60))))
    world, position_m = WorldModel(20.0, rig.get_color), np.array([0, 0, 20.0])
    world.update(rig.capture(position_m, yaw_rad=yaw_rad), position_m, 0.0)
    offsets_m = [[distance_m - 2.5, 0, 0], [-8, 3, 0], [0, 0, -9], [distance_m + 2.5, 0, 0], [0, 0, 8], [40, 0, 0]]
    expected = [CellState.FREE] * 3 + [CellState.UNKNOWN] * 3
    assert world.occupancy.get_states(position_m + offsets_m).tolist() == expected
    assert (world.occupancy.get_states(world.obstacles_m[world.obstacles_m[:, 0] < 15]) == CellState.OCCUPIED).any()


def test_parallax_measures_a_wall_despite_attitude_errors_and_nothing_in_a_pure_rotation():
    scene, rng = create_scene(create_box(25, 0, (10, 60, 60), "building", (196, 198, 200))), np.random.default_rng(0)

    def track(poses):
        stereo = MotionStereo()
        for index, pose in enumerate(poses):
            estimated = Pose(pose.position_m, pose.rotation @ rotation(*rng.normal(0, math.radians(0.1), 3)))
            result = stereo.update(ColorView(index * PERIOD_S, scene.render(CAMERA, pose).rgb, CAMERA, estimated))
        return result.surface_points_m

    points_m = track([Pose(np.array([0.8 * index, 0, 30]), np.eye(3)) for index in range(8)])
    assert len(points_m) > 50
    assert np.quantile(np.abs(points_m[:, 0] - 20), 0.9) < 2.5
    assert not len(track([Pose(np.array([0, 0, 30.0]), rotation(0.1 * index)) for index in range(8)]))


@settings(max_examples=25)
@given(st.floats(-0.3, 0.3), st.floats(-0.3, 0.3), st.floats(-80, 80), st.floats(0, 0.45))
def test_the_terrain_is_found_under_roofs(east_grade, north_grade, ground_z_m, roof_fraction):
    rng, estimator = np.random.default_rng(0), GroundEstimator()
    points_m = np.column_stack([rng.uniform(-50, 50, (1500, 2)), rng.normal(ground_z_m, 0.2, 1500)])
    points_m[:, 2] += points_m[:, :2] @ (east_grade, north_grade) + 9 * (points_m[:, 0] % 20 < 20 * roof_fraction)
    for now_s in range(8):
        estimator.update(points_m, np.array([0, 0, ground_z_m + 30]), now_s)
    assert estimator.plane.origin_m[2] == pytest.approx(ground_z_m, abs=0.5)
    assert estimator.plane.gradient == pytest.approx([east_grade, north_grade], abs=0.03)


@given(st.integers(-6, 6), st.integers(-6, 6))
def test_a_shifted_grid_keeps_each_cell_at_its_position(east, north):
    grid = np.arange(1, 21).reshape(4, 5)
    expected = np.pad(grid, 6)[6 + east : 10 + east, 6 + north : 11 + north]
    np.testing.assert_array_equal(shift_grid(grid, np.array([east, north]), 0), expected)
