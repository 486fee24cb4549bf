"""Site selection and the descent, with a vehicle that follows each move exactly."""

import math

import numpy as np
import pytest

from airforesight.geometry.cameras import VIEWS
from airforesight.geometry.frames import Pose, rotation
from airforesight.perception.ground import GroundPlane
from airforesight.planning.landing_approach import LandingApproach
from airforesight.planning.world_model import WorldModel
from support.box_scenes import ASPHALT, PAVING, WATER, Rig, create_box, create_patch, create_scene

PERIOD_S, STEP_M = 0.3, 1.2
LYING, STANDING = (1.8, 0.5, 0.28), (0.5, 0.4, 1.8)
RIGS = {
    "ideal": {},
    "10 m with noise": {"range_m": 10, "noise_fraction": 0.02},
    "front only": {"views": ("front",), "range_m": 20, "noise_fraction": 0.02},
}


def land(rig, *, home_m=None, is_allowed=None, slope_deg=0.0, on_step=None, step_count=45):
    """Starts 20 m above the origin. Returns where the autopilot would take over, or None."""
    world, position_m = WorldModel(20.0, rig.get_color), np.array([0, 0, 20.0])
    approach = LandingApproach(home_m, 2.0, is_allowed or (lambda points_m: np.ones(len(points_m), bool)))
    slope = Pose(np.zeros(3), rotation(0, math.radians(slope_deg)))
    for index in range(step_count):
        now_s = index * PERIOD_S
        world.update(rig.capture(position_m, now_s, 0.5 * index, slope), position_m, now_s)
        ground = world.ground.plane or GroundPlane(np.zeros(3), np.zeros(2))
        approach.observe(world, ground, rig.colors["down"], position_m, now_s)
        move = approach.plan_move(position_m, np.zeros(3), -math.inf, now_s)
        if approach.is_ready:
            return position_m
        if move:
            position_m = position_m + move.move_m / max(np.linalg.norm(move.move_m) / STEP_M, 1)
        if on_step:
            on_step(approach, position_m)
    return None


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize("size_m", [LYING, STANDING], ids=["lying", "standing"])
def test_a_person_at_home_is_given_five_meters(rig, size_m):
    position_m = land(Rig(create_scene(create_box(0.5, 0, size_m)), **RIGS[rig]), home_m=np.zeros(3))
    assert 5 < math.dist(position_m[:2], (0.5, 0)) < 15


def test_depth_finds_a_lying_person_in_the_color_of_the_ground():
    rig = Rig(create_scene(create_box(0, 0, LYING, color=(100, 128, 74))), **RIGS["10 m with noise"])
    assert math.hypot(*land(rig)[:2]) > 5


@pytest.mark.parametrize("rig", RIGS)
def test_a_person_who_arrives_during_the_descent_causes_a_go_around(rig):
    rig = Rig(create_scene(), **RIGS[rig])

    def add_person(_, position_m):
        if position_m[2] < 6 and len(rig.scene.instances) == 1:
            rig.scene = create_scene(create_box(1, 1, STANDING))

    assert math.dist(land(rig, home_m=np.zeros(3), on_step=add_person)[:2], (1, 1)) > 5


def test_a_detection_is_given_five_meters():
    def report_person(approach, _):
        approach.detections_m = np.array([[1.0, 0, 0]])

    assert math.dist(land(Rig(create_scene()), on_step=report_person)[:2], (1, 0)) > 5


@pytest.mark.parametrize("rig", RIGS)
def test_clear_paving_at_home_is_landed_on(rig):
    position_m = land(Rig(create_scene(create_patch(0, 0, (9, 200), PAVING)), **RIGS[rig]), home_m=np.zeros(3))
    assert position_m == pytest.approx([0, 0, 3], abs=0.7)


@pytest.mark.parametrize("color", [ASPHALT, WATER], ids=["road", "canal"])
def test_a_level_strip_of_road_or_water_is_left(color):
    assert abs(land(Rig(create_scene(create_patch(0, 0, (14, 200), color))))[0]) > 8


@pytest.mark.parametrize(
    "rig",
    [
        Rig(create_scene(ground_color=WATER)),
        Rig(create_scene(create_patch(0, 0, (99, 99), (100, 128, 74), z_m=0.1)), glass_count=1),
    ],
    ids=["blue", "green, with no depth"],
)
def test_a_lake_has_no_site(rig):
    assert land(rig, step_count=25) is None


@pytest.mark.parametrize(("slope_deg", "has_site"), [(5, True), (11, True), (22, False)])
def test_a_slope_is_landed_on_unless_it_is_steep(slope_deg, has_site):
    rig = Rig(create_scene(), VIEWS, range_m=20, noise_fraction=0.02)
    assert (land(rig, slope_deg=slope_deg, step_count=25) is not None) == has_site


def test_the_flat_top_of_scrub_is_left():
    assert land(Rig(create_scene(create_box(25, 0, (70, 40, 1.5), "tree", (68, 112, 50)))))[0] < -12


def test_a_home_on_a_roof_is_landed_on():
    rig = Rig(create_scene(create_box(0, 0, (16, 16, 8), color=PAVING)))
    assert land(rig, home_m=np.array([0, 0, 8.0])) == pytest.approx([0, 0, 11], abs=0.7)


def test_the_site_is_inside_the_fence():
    assert land(Rig(create_scene()), is_allowed=lambda points_m: points_m[:, 1] < -8)[1] < -7.4
