import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from airforesight.geometry.cameras import MOUNTS, VIEWS, Pinhole
from airforesight.geometry.frames import Pose, rotation
from airforesight.perception.depth import DepthView
from airforesight.planning.avoidance import Airspace, Avoider
from airforesight.planning.limits import Limits
from airforesight.planning.obstacles import Obstacles
from airforesight.planning.sight import Sight
from airforesight.planning.surroundings import Surroundings
from airforesight.planning.timing import follow
from airforesight.planning.trajectory import Setpoint
from airforesight.sim.meshes import BOX, TILE
from airforesight.sim.scene import Instance, Scene, random_light

LIMITS = Limits(speed_m_s=6, climb_m_s=2.4, descent_m_s=1.3, acceleration_m_s2=3)
CAMERA = Pinhole.square(192)
PERIOD_S = 0.16
NOTHING = Obstacles(np.empty((0, 3)))


def scene_of(*boxes, ground_m=0.0):
    """Each box is (x, y, width, depth, height)."""
    blocks = [Instance(BOX, "building", (9, 9, 9), (x, y, 0), size) for x, y, *size in boxes]
    ground = Instance(TILE, "ground", (9, 9, 9), (0, 0, ground_m), (999, 999, 1))
    return Scene([*blocks, ground], random_light(np.random.default_rng(0)))


def depth_from(scene, position_m, yaw_rad=0.0, views=VIEWS):
    poses = {view: Pose(np.asarray(position_m, float), rotation(yaw_rad)) @ MOUNTS[view] for view in views}
    return {view: DepthView(scene.render(CAMERA, pose).depth_m, CAMERA, pose) for view, pose in poses.items()}


def at_rest(*position_m):
    return Setpoint(np.array(position_m, float), np.zeros(3), np.zeros(3), 0.0)


def straight(direction, length_m=14.0):
    return np.outer(np.arange(1, 8) / 7, direction) * length_m / np.linalg.norm(direction)


def fly_toward(goal_m, scene, seconds, views=VIEWS):
    avoider, surroundings, setpoint, flown = Avoider(LIMITS, 4.0, 2.0), Surroundings(20, 48), at_rest(0, 0, 20), []
    for now_s in np.arange(0, seconds, PERIOD_S):
        depth = depth_from(scene, setpoint.position_m, setpoint.yaw_rad, views)
        airspace = Airspace(Obstacles(surroundings.update(depth, now_s)), Sight.of(depth))
        trajectory, _ = avoider.plan(setpoint, straight(goal_m - setpoint.position_m), airspace, now_s)
        flown.append(setpoint := trajectory.at(now_s + PERIOD_S))
    return np.array([each.position_m for each in flown]), np.array([each.velocity_m_s for each in flown])


@given(st.floats(0, 6), st.floats(-3.2, 3.2), st.floats(-1.5, 0.6), st.floats(0, 16))
def test_any_path_is_timed_within_limits_and_ends_at_rest(speed_m_s, yaw, elevation, length_m):
    start = Setpoint(np.zeros(3), np.array([speed_m_s, 0, 0]), np.zeros(3), 0.0)
    path_m = straight(rotation(yaw, -elevation)[:, 0], length_m)
    trajectory = follow(start, path_m[None], LIMITS).trajectory(0, 10.0, 0.0)
    velocities_m_s = trajectory.velocities_m_s
    np.testing.assert_allclose(trajectory.at(10.0).velocity_m_s, start.velocity_m_s)
    assert np.linalg.norm(trajectory.accelerations_m_s2, axis=1).max() <= 3 + 1e-9
    assert np.linalg.norm(velocities_m_s, axis=1).max() < 6 * 1.1
    assert -1.5 < velocities_m_s[:, 2].min() <= velocities_m_s[:, 2].max() < 3
    assert np.linalg.norm(velocities_m_s[-2]) < 0.25
    moves_m = (velocities_m_s[1:] + velocities_m_s[:-1]) / 2 * np.diff(trajectory.times_s)[:, None]
    np.testing.assert_allclose(np.diff(trajectory.positions_m, axis=0), moves_m, atol=0.02)


def test_the_vehicle_does_not_slow_between_waypoints():
    _, velocities_m_s = fly_toward(np.array([500, 0, 20]), scene_of(), 10)
    np.testing.assert_allclose(velocities_m_s[30:, 0], 6, atol=0.1)


@pytest.mark.parametrize("width_m", [0.4, 12, 45], ids=["pole", "tower", "wall"])
@pytest.mark.parametrize("views", [VIEWS, ("front",)], ids=["five views", "one"])
def test_a_path_straight_into_an_obstacle_passes_it_with_clearance(width_m, views):
    positions_m, _ = fly_toward(np.array([400, 0, 20]), scene_of((35, 0, min(width_m, 12), width_m, 60)), 25, views)
    outside_m = np.maximum(np.abs(positions_m[:, :2] - (35, 0)) - (min(width_m, 12) / 2, width_m / 2), 0)
    assert np.hypot(*outside_m.T).min() > 2
    assert positions_m[-1, 0] > 60


def test_with_no_way_out_it_brakes_and_says_so():
    shaft = scene_of((4, 0, 1, 9, 60), (-4, 0, 1, 9, 60), (0, 4, 9, 1, 60), (0, -4, 9, 1, 60))
    airspace = Airspace(Obstacles(Surroundings(20, 48).update(depth_from(shaft, (0, 0, 20)), 0.0)))
    trajectory, blocked = Avoider(LIMITS, 4.0, 2.0).plan(at_rest(0, 0, 20), straight([1, 0, 0]), airspace, 0.0)
    assert blocked
    np.testing.assert_allclose(trajectory.positions_m[-1], [0, 0, 20])


def test_it_never_climbs_where_no_camera_looks():
    trajectory, _ = Avoider(LIMITS, 4.0, 2.0).plan(at_rest(0, 0, 0), straight([1, 0, 5]), Airspace(NOTHING), 0.0)
    east_m, _, up_m = trajectory.positions_m[-1]
    assert 0 < up_m < east_m


@pytest.mark.parametrize(("rise", "end_m"), [(1, 22), (-1, 17)])
def test_a_path_flattens_at_the_ceiling_and_the_floor_and_goes_on(rise, end_m):
    airspace = Airspace(NOTHING, lowest_m=17, highest_m=22)
    trajectory, _ = Avoider(LIMITS, 4.0, 2.0).plan(at_rest(0, 0, 20), straight([2, 0, rise]), airspace, 0.0)
    assert 17 - 0.2 < trajectory.positions_m[:, 2].min() <= trajectory.positions_m[:, 2].max() < 22 + 0.2
    assert trajectory.positions_m[-1] == pytest.approx([12, 0, end_m], abs=0.7)


def test_with_one_camera_it_turns_to_look_before_it_moves():
    scene = scene_of((-8, 0, 2, 14, 60))
    positions_m, _ = fly_toward(np.array([-400, 0, 20]), scene, 25, views=("front",))
    assert np.abs(positions_m[:10] - (0, 0, 20)).max() == 0
    assert np.hypot(*np.maximum(np.abs(positions_m[:, :2] - (-8, 0)) - (1, 7), 0).T).min() > 2
    assert positions_m[-1, 0] < -30


def test_with_no_camera_below_it_descends_no_steeper_than_it_can_see():
    positions_m, _ = fly_toward(np.array([10, 0, -100]), scene_of(), 3, views=("front",))
    assert 0 < 20 - positions_m[-1, 2] < positions_m[-1, 0]
