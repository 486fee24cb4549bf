"""Take-offs under cover, with obstacle points from rendered depth."""

import math

import numpy as np
import pytest
from test_offboard_controller import SPAWN, Flight

from airforesight.evaluation.lockstep import Lockstep
from airforesight.flight.autopilot import Action
from airforesight.flight.climb_check import CAUTIOUS_CLIMB_M_S, MAX_CLIMB_M_S
from airforesight.flight.goal import Outcome
from airforesight.flight.obstacle_stop import REACH_M
from airforesight.flight.signals import FlightState, Phase
from airforesight.geometry.cameras import MOUNTS, VIEWS, Pinhole
from airforesight.parameters import IN_LOCKSTEP, IN_SIMULATION, Parameters
from airforesight.perception.depth import DepthView
from airforesight.planning.surroundings import Surroundings
from airforesight.sim import meshes
from airforesight.sim.scene import Instance, Scene, random_light
from airforesight.sim.suites import target_episode

GRAY = (90, 90, 90)
SQUARE_CAMERA = Pinhole.square(48)
WIDE_CAMERA = Pinhole(48, 28, 25.3, 25.3, 23.5, 13.5)
"""87 by 58 degrees, as a RealSense D435."""
RIGS = {"all": (VIEWS, SQUARE_CAMERA, math.inf), "front": (("front",), WIDE_CAMERA, 10.0)}


def build_slab(ground_m, height_m, size_m):
    position_m = tuple((ground_m + np.array([0, 0, height_m])).tolist())
    return [Instance(mesh, "road", GRAY, position_m, (*size_m, 0.3)) for mesh in (meshes.BOX, meshes.TILE)]


def build_tree(ground_m):
    trunk_m = tuple((ground_m + 3 * SPAWN.rotation[:, 0]).tolist())
    return [Instance(meshes.BROADLEAF, "tree", GRAY, trunk_m, (9, 9, 13))]


COVERS = {
    "bridge": (build_slab(SPAWN.position_m, 6.0, (14, 80)), 6.0),
    "canopy": (build_slab(SPAWN.position_m, 4.0, (6, 6)), 4.0),
    "tree": (build_tree(SPAWN.position_m), 3.9),
}


class ClimbFlight(Flight):
    """Records the extremes of the climb. With `instances`, the obstacle points are rendered from them."""

    def __init__(self, instances=(), rig="all", **overrides):
        self.scene = Scene(instances, random_light(np.random.default_rng(0))) if instances else None
        self.rig, self.surroundings = RIGS[rig], Surroundings(REACH_M, 24)
        self.max_height_m = self.max_climb_m_s = 0.0
        super().__init__(**overrides)

    def tick(self):
        if self.scene and len(self.sent) % 8 == 1:
            # Flight.tick delivers the points 7 ticks later.
            self.obstacles_m = self.render_points() - SPAWN.position_m
        super().tick()
        self.max_height_m = max(self.max_height_m, self.offset_m[2])
        if setpoint := self.sent[-1].setpoint:
            self.max_climb_m_s = max(self.max_climb_m_s, setpoint.velocity_m_s[2])

    def render_points(self):
        (names, camera, range_m), views = self.rig, {}
        for name in names:
            pose = self.px4.truth.pose @ MOUNTS[name]
            depth_m = self.scene.render(camera, pose).depth_m
            views[name] = DepthView(np.where(depth_m < range_m, depth_m, np.float32(np.nan)), camera, pose)
        return self.surroundings.update(views, self.now_s)


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize("cover", COVERS)
def test_takeoff_under_cover_is_refused_or_lands(cover, rig):
    instances, underside_m = COVERS[cover]
    flight = ClimbFlight(instances, rig)
    flight.phase, deadline_s = Phase.TAKEOFF, flight.now_s + 40
    while flight.state not in (FlightState.REFUSED, FlightState.BLOCKED) and flight.now_s < deadline_s:
        flight.tick()
    assert "open sky" in flight.detail
    assert flight.max_height_m < underside_m - 0.5
    assert flight.actions in ([], [Action.OFFBOARD, Action.ARM, Action.LAND])
    assert not flight.status.armed


def test_obstacle_in_the_column_refuses_before_arming_until_it_is_gone():
    flight = ClimbFlight()
    flight.obstacles_m = np.array([[2.0, 0.0, 8.0]])
    flight.run(0.2)
    flight.phase = Phase.TAKEOFF
    flight.until(FlightState.REFUSED)
    assert "8.0 m above the ground" in flight.detail
    assert not flight.actions
    flight.obstacles_m = np.empty((0, 3))
    flight.run(0.2)
    flight.next_goal(Phase.TAKEOFF)
    flight.until(FlightState.FLYING)


@pytest.mark.parametrize(
    ("points_m", "overrides", "expected_m_s"),
    [
        pytest.param([[5, 0, 6], [2, 0, 0.5], [0, 0, 15]], {}, MAX_CLIMB_M_S, id="clear of the column"),
        pytest.param(
            [[3, 0, 22]],
            {"takeoff_height_m": 20, "max_climb_m_s": 8},
            CAUTIOUS_CLIMB_M_S,
            id="long climb beside an obstacle",
        ),
        pytest.param(None, {}, CAUTIOUS_CLIMB_M_S, id="stale points"),
        pytest.param([[0, 0, 5]], {"stop_distance_m": 0}, MAX_CLIMB_M_S, id="check disabled"),
    ],
)
def test_climb_completes_at_the_expected_speed(points_m, overrides, expected_m_s):
    flight = ClimbFlight(**overrides)
    flight.obstacles_m = points_m and np.array(points_m, float)
    flight.run(1)
    flight.take_off()
    assert flight.max_climb_m_s == pytest.approx(expected_m_s, abs=0.05)


def test_mission_ends_as_blocked_after_landing_under_cover(nano):
    episode = target_episode(1_000_007)
    scene = episode.world.scene
    assert episode.world.heights_m.size  # Caches the height map, which cannot represent an overhang.
    episode.world.scene = Scene([*scene.instances, *build_slab(episode.start.position_m, 4.0, (6, 6))], scene.light)
    flight = Lockstep(episode, nano, Parameters.of(IN_SIMULATION, IN_LOCKSTEP, {"simulator": {"image_px": 64}}))
    goal = flight.fly(episode.instruction)
    assert (goal.outcome, flight.offboard.landed, flight.simulator.collided) == (Outcome.BLOCKED, True, False)
    assert "asked to land" in goal.message
