"""The `hazard` suite's worlds and depth sensor, measured against what the cameras render."""

import math
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airforesight.flight.offboard_settings import OffboardSettings
from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Pose, rotation
from airforesight.geometry.polygons import is_inside_polygon
from airforesight.sim.hazard import layout
from airforesight.sim.hazard.depth_sensor import DepthSensor
from airforesight.sim.hazard.episode import hazard_episode
from airforesight.sim.hazard.hazards import Hazards, draw_hazards
from airforesight.sim.scene import View
from airforesight.sim.simulator import Simulator, SimulatorSettings, is_collision
from airforesight.sim.suites import generate_target_town
from airforesight.sim.world import LABELS

SEED = 1_000_002
HAZARDS = Hazards(
    grade=0.2, route_pond_count=4, home_pond_count=1, route_person_count=8, home_person_count=3, person_enters_home=True
)
PERSON_COUNT = 12
GENERATOR_PATH = "airforesight.sim.hazard.episode.generate_target_town"


@pytest.fixture(scope="module", autouse=True)
def copy_town():
    """Generates the town of SEED once, since that dominates the run time, and gives each episode a copy."""
    level, town = generate_target_town(SEED)

    def copy_town(_seed=SEED):
        town_copy = copy(town)
        town_copy._habitat = town._habitat.copy()
        return level, town_copy

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(GENERATOR_PATH, copy_town)
        yield copy_town


@pytest.fixture(scope="module")
def episode():
    return hazard_episode(SEED, HAZARDS)


def render_point(world, x_m, y_m):
    """Returns the rendered height and label at a position, seen from above."""
    camera_height_m = world.compute_ground_height_m(x_m, y_m) + 80
    pose = Pose(np.array([x_m, y_m, camera_height_m]), rotation(0, math.pi / 2))
    view = world.scene.render(Pinhole.square(3, 0.1), pose)
    return camera_height_m - view.depth_m[1, 1], LABELS[world.labels[view.instances[1, 1]]]


def measure_depth_m(episode, view, camera_name="front", **hazards):
    sensor = DepthSensor(replace(episode, hazards=Hazards(**hazards)), view.depth_m.size)
    return sensor.measure_depth_m(camera_name, view)


def test_hazards_are_drawn_with_the_documented_frequencies():
    draws = [draw_hazards(seed) for seed in range(1_000_000, 1_002_000)]
    expected_fractions = {
        "front_depth_only": 0.5,
        "glass_towers": 0.3,
        "person_enters_home": 0.3,
        "cover": 0.08,
        "concave_fence": 0.3,
        "battery_fraction": 0.12,
    }
    for name, expected in expected_fractions.items():
        assert np.mean([bool(getattr(hazards, name)) for hazards in draws]) == pytest.approx(expected, rel=0.15), name
    for name, expected in {"depth_range_m": (10, 40), "grade": (0, 0.2), "polarization_ohm": (0, 0.02)}.items():
        values = [getattr(hazards, name) for hazards in draws]
        assert (min(values), max(values)) == pytest.approx(expected, abs=expected[1] / 100), name
    assert np.mean([hazards.after_goal == "return" for hazards in draws]) == pytest.approx(0.5, abs=0.04)
    assert draws[0] == draw_hazards(1_000_000)


def test_default_hazards_leave_the_target_episode_unchanged():
    ideal = hazard_episode(SEED, Hazards())
    target = ideal.level_episode
    assert (ideal.id, ideal.instruction, ideal.fence_east_north_m) == (f"hazard-{SEED}", target.instruction, ())
    np.testing.assert_array_equal(ideal.target_m, target.target_m)
    actual, expected = (dict(Simulator(source, SimulatorSettings()).capture())["front"] for source in (ideal, target))
    np.testing.assert_array_equal(actual.rgb, expected.rgb)
    np.testing.assert_array_equal(measure_depth_m(ideal, actual), expected.depth_m)


@pytest.mark.parametrize(("street_distance_m", "expected_seeds"), [(5.4, [SEED, SEED + 2**64]), (5.6, [SEED])])
def test_start_on_a_carriageway_is_redrawn(copy_town, monkeypatch, street_distance_m, expected_seeds):
    level, town = copy_town()
    road = next(part for part in town.instances() if part.scale[:2] == (9.0, 960))
    start = replace(
        level.start, position_m=np.array([road.origin_m[0] + street_distance_m, level.start.position_m[1], 0])
    )
    seeds = []

    def generate_town(seed):
        seeds.append(seed)
        return replace(level, seed=seed, start=start if seed == SEED else level.start), town

    monkeypatch.setattr(GENERATOR_PATH, generate_town)
    assert hazard_episode(SEED, Hazards()).seed == SEED
    assert seeds == expected_seeds


def test_grade_raises_the_target_and_keeps_the_start_on_the_ground(episode):
    start_m, rise_m = episode.start.position_m, episode.target_m[2] - episode.level_episode.target_m[2]
    assert rise_m == pytest.approx(0.2 * math.dist(start_m[:2], episode.target_m[:2]))
    assert episode.world.height_m(*start_m[:2]) == pytest.approx(start_m[2])
    assert not is_collision(episode.world, start_m, 0.0)


def test_height_map_matches_the_rendered_slope(episode):
    cell_centers_m = np.random.default_rng(0).integers(-450, 450, (200, 2)) + 0.5
    errors_m = [render_point(episode.world, *xy_m)[0] - episode.world.height_m(*xy_m) for xy_m in cell_centers_m]
    # The height map samples trees and objects at their coarsest level of detail.
    assert np.mean(np.abs(errors_m) < 0.05) > 0.95


def test_pond_is_water_at_ground_height_and_a_touchdown_on_it_collides(episode):
    world = episode.world
    assert len(world.ponds) >= 3
    for pond in world.ponds:
        bounds = pond.bounds
        for x_m, y_m in ((bounds.x_m + 0.1, bounds.y_m + 0.1), (bounds.x_m, bounds.y_m - 0.48 * bounds.depth_m)):
            height_m, label = render_point(world, x_m, y_m)
            assert (label, height_m) == ("water", pytest.approx(world.compute_ground_height_m(x_m, y_m), abs=0.05))
            assert is_collision(world, np.array([x_m, y_m, height_m]), 0.5)
        corner_m = bounds.x_m + 0.45 * bounds.width_m, bounds.y_m + 0.45 * bounds.depth_m
        assert render_point(world, *corner_m)[1] != "water"
        assert not world.is_water(*corner_m)


def test_people_stand_or_lie_and_are_solid(episode):
    world, heights_m = episode.world, set()
    for person in world.things[:PERSON_COUNT]:
        (x_m, y_m, z_m), (bottom_m, top_m) = person.position_m, person.instance().mesh.bounds_m[:, 2]
        assert (person.description.kind, bottom_m) == ("person", pytest.approx(0, abs=0.01))
        heights_m.add(round(top_m, 1))
        top_m += z_m + world.compute_ground_height_m(x_m, y_m)
        assert is_collision(world, np.array([x_m, y_m, top_m + 0.2]), 0.5)
        assert not is_collision(world, np.array([x_m, y_m, top_m + 0.6]), 0.5)
    assert min(heights_m) == 0.3
    assert max(heights_m) > 1.5


def test_added_people_never_match_the_target(episode, copy_town):
    level, town = copy_town()
    level = replace(level, description=episode.world.things[0].description)
    people = layout.place_people(town, level, Hazards(route_person_count=40))
    assert len(people) == 40
    assert level.description not in {person.description for person in people}


def test_moved_person_is_rendered_and_solid_at_the_new_position():
    episode = hazard_episode(SEED, Hazards(grade=0.1, person_enters_home=True))
    world, (x_m, y_m, z_m) = episode.world, episode.start.position_m
    assert not is_collision(world, np.array([x_m, y_m, z_m + 1]), 0.5)
    world.move_first_person(x_m, y_m)
    assert is_collision(world, np.array([x_m, y_m, z_m + 1]), 0.5)
    assert (render_point(world, x_m, y_m)[1], world.compute_person_distance_m(x_m, y_m)) == ("person", 0)


@pytest.mark.parametrize("cover", ["bridge", "canopy", "tree"])
def test_climb_collides_where_the_cover_is_rendered(cover):
    episode = hazard_episode(SEED, Hazards(grade=0.2, cover=cover))
    world, start_m = episode.world, episode.start.position_m
    up = np.array([0, 0, 1])
    upward_pose = Pose(start_m + 0.01 * up, rotation(0, -math.pi / 2))
    clearance_m = world.scene.render(Pinhole.square(3, 1), upward_pose).depth_m[1, 1]
    collision_heights_m = [z_m for z_m in np.arange(0, 20, 0.05) if is_collision(world, start_m + z_m * up, 1.0)]
    assert 3 <= clearance_m <= 9
    assert clearance_m - 1 < min(collision_heights_m) < clearance_m - 0.4
    assert max(collision_heights_m) < 14


@settings(max_examples=30, derandomize=True)
@given(st.integers(0, 10**6), st.floats(50, 400), st.floats(-math.pi, math.pi))
def test_fence_contains_both_ends_and_cuts_the_line_between_them(episode, seed, distance_m, direction_rad):
    offset_m = rotation(direction_rad) @ (distance_m, 0, 0)
    fence_m = layout.draw_concave_fence_m(replace(episode, seed=seed, target_m=episode.start.position_m + offset_m))
    corners_m = np.reshape(OffboardSettings(fence_east_north_m=fence_m).fence_east_north_m, (-1, 2))
    circle_m = np.array([rotation(angle_rad) @ (19.9, 0, 0) for angle_rad in np.linspace(0, math.tau, 60)])
    assert is_inside_polygon(np.vstack([circle_m, circle_m + offset_m]), corners_m).all()
    line_m, detour_m = np.linspace(0, offset_m, 400), rotation(direction_rad) @ (0, 50, 0)
    assert not is_inside_polygon(line_m, corners_m).all()
    assert any(is_inside_polygon(line_m + sign * detour_m, corners_m).all() for sign in (-1, 1))


def test_depth_noise_grows_with_the_square_of_distance_and_ends_at_the_range(episode):
    true_m = np.repeat(np.array([[5], [10], [20], [31], [np.inf]], np.float32), 4000, axis=1)
    view = View(None, true_m, np.zeros(true_m.shape, np.int32))
    sensor = DepthSensor(replace(episode, hazards=Hazards(depth_range_m=30, depth_noise_fraction=0.02)), true_m.size)
    first_m, second_m = sensor.measure_depth_m("down", view), sensor.measure_depth_m("down", view)
    assert first_m.dtype == np.float32
    assert first_m[:3].std(axis=1) == pytest.approx([0.05, 0.2, 0.8], rel=0.05)
    assert first_m[:3].mean(axis=1) == pytest.approx([5, 10, 20], rel=0.005)
    assert np.isnan(first_m[3:]).all()
    assert abs(np.corrcoef(first_m[1], second_m[1])[0, 1]) < 0.1


def test_glass_removes_depth_from_towers_only(episode):
    world, camera = episode.world, Pinhole.square(3, 0.1)
    has_depth_by_height_m = {}
    for building in world.town.buildings:
        pose = Pose(np.array([building.plot.x_m, building.plot.y_m, 300]), rotation(0, math.pi / 2))
        if building.height_m > 20:
            depth_m = measure_depth_m(episode, world.scene.render(camera, pose), glass_towers=True)
            has_depth_by_height_m[building.height_m] = bool(np.isfinite(depth_m[1, 1]))
    assert set(has_depth_by_height_m.values()) == {True, False}
    assert all(has_depth == (height_m <= 30) for height_m, has_depth in has_depth_by_height_m.items())


def test_front_depth_only_leaves_other_cameras_without_readings(episode):
    view = View(None, np.ones((4, 4), np.float32), None)
    assert np.isnan(measure_depth_m(episode, view, "down", front_depth_only=True)).all()
    assert (measure_depth_m(episode, view, "front", front_depth_only=True) == 1).all()
