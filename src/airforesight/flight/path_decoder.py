"""From a waypoint to a trajectory: the learned local path, a check against depth, then timing."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import Field, model_validator

from airforesight.datatypes.tracks import TrackStatus, TrackUpdate
from airforesight.engine.backend import OnnxRuntime
from airforesight.engine.design import PATH_POINTS
from airforesight.engine.manifest import ModelFolder
from airforesight.flight.colour_captures import ColourSettings
from airforesight.flight.cruise import CruiseSettings
from airforesight.flight.depth_captures import DepthCaptures, DepthSettings, depth_views
from airforesight.flight.planner_colors import PlannerColors
from airforesight.flight.signals import AIRBORNE, FOLLOWING, Order, Phase, PlannerState, Report, Waypoint
from airforesight.geometry.frames import Array, Odometry
from airforesight.perception.ground import GroundPlane
from airforesight.perception.rig_settings import RigSettings
from airforesight.planning.avoidance import Airspace, Avoider, compute_speed_limit_m_s
from airforesight.planning.fence_router import FenceRouter
from airforesight.planning.landing_approach import LandingApproach
from airforesight.planning.obstacles import Obstacles
from airforesight.planning.sight import UNLIMITED, Sight
from airforesight.planning.trajectory import Setpoint, Trajectory
from airforesight.planning.world_model import COLOR_VIEWS, WorldModel

_LONGEST_PATH_M = 16.0
_STEADYING_S = 0.4
# A trajectory that is older, or further from the vehicle, is no longer the one being flown.
_CONTINUE_WITHIN_S, _CONTINUE_WITHIN_M = 0.5, 3.0
# A shorter path is a slower one. Over this range of lag it shrinks to nothing, until the vehicle has caught up.
_LAG_M = (0.7, 3.0)
_DETOUR_FENCE_MARGIN_M, _SITE_FENCE_MARGIN_M = 1.5, 3.0
_SITE_THICKNESS_M = 2.0
_SCAN_RATE_RAD_S = math.radians(60)


class PathDecoderSettings(CruiseSettings, DepthSettings):
    least_clearance_m: float = Field(
        default=2.0, ge=0.5, description="The vehicle brakes rather than pass nearer than this."
    )
    highest_m: float = Field(default=998.0, description="Paths stay below this, from the take-off point.")
    lowest_m: float = Field(default=-998.0, description="Paths stay above this, from the take-off point.")

    @model_validator(mode="after")
    def _check_clearances(self) -> "PathDecoderSettings":
        if self.least_clearance_m > self.clearance_m:
            raise ValueError("least_clearance_m must not be above clearance_m")
        return self


class PathDecoderNodeSettings(PathDecoderSettings):
    """With what the node is told of the other nodes' parameters."""

    color_cameras: tuple[str, ...] = Field(default=COLOR_VIEWS, description="The navigator's `cameras`.")
    compressed: bool = Field(default=False, description="The navigator's.")


class PathDecoder:
    def __init__(self, model: ModelFolder, settings: PathDecoderNodeSettings) -> None:
        self.captures = DepthCaptures(settings)
        color_views = tuple(view for view in COLOR_VIEWS if view in settings.color_cameras)
        shared = settings.model_dump(include={*RigSettings.model_fields, "camera_timeout_s", "compressed"})
        self.colors = PlannerColors(ColourSettings(cameras=color_views, **shared))
        self.world = WorldModel(_LONGEST_PATH_M + settings.clearance_m, self.colors.get_view)
        self.fence = FenceRouter()
        self.approach: LandingApproach | None = None
        """It exists in the phase FIND_LANDING."""
        self._settings, self._network = settings, OnnxRuntime(model.graph("path"))
        self._avoider = Avoider(settings.limits, settings.clearance_m, settings.least_clearance_m)
        self._descent_avoider = Avoider(settings.limits, settings.least_clearance_m, settings.least_clearance_m)
        self._order: Order | None = None
        self._odometry: Odometry | None = None
        self._home_m: Array | None = None
        self._trajectory: Trajectory | None = None
        self._is_leading = False
        """Whether the landing approach plans the moves, and the waypoints are ignored."""
        self._move_m: Array = np.zeros(3)
        self._move_s = -math.inf
        self._state = PlannerState.READY

    @property
    def ground_height_m(self) -> float:
        """The terrain's z under the vehicle, or NaN if it has not been seen."""
        plane = self.world.ground.plane
        return float(plane.origin_m[2]) if plane else math.nan

    @property
    def speed_limit_m_s(self) -> float:
        """The cruise speed that the range of the front depth camera allows. It is known once the climb is over."""
        is_known = self._settings.use_depth and self.captures.airborne
        return compute_speed_limit_m_s(self.world.sensor_ranges_m["front"]) if is_known else math.inf

    def on_odometry(self, odometry: Odometry) -> None:
        self._odometry = odometry
        self.captures.on_odometry(odometry)
        self.colors.on_odometry(odometry)

    def on_landed(self, landed: bool) -> None:
        if landed and self._odometry:
            self._home_m = self._odometry.pose.position_m

    def on_order(self, order: Order) -> None:
        if self._order is None or (order.goal_id, order.phase) != (self._order.goal_id, self._order.phase):
            self._trajectory, self._is_leading, self._state, self.approach = None, False, PlannerState.READY, None
            self.fence.reset()
            if order.phase is Phase.FIND_LANDING and self._settings.use_depth:
                is_allowed = partial(self.fence.contains, margin_m=_SITE_FENCE_MARGIN_M)
                self.approach = LandingApproach(self._home_m, self._settings.least_clearance_m, is_allowed)
        self._order, self.captures.airborne = order, order.phase in AIRBORNE

    def on_track_update(self, update: TrackUpdate) -> None:
        """While a site is sought, perception's tracks are people and vehicles."""
        if self.approach and self._order and update.goal_id == self._order.goal_id:
            statuses = TrackStatus.CANDIDATE, TrackStatus.CONFIRMED
            positions_m = [track.position_m for track in update.tracks if track.status in statuses]
            self.approach.detections_m = np.reshape(positions_m, (-1, 3))

    def on_waypoint(self, waypoint: Waypoint, now_s: float) -> Trajectory | None:
        order, odometry = self._order, self._odometry
        if not (order and odometry) or order.phase not in FOLLOWING:
            return None
        if self._is_leading or self.captures.fault(now_s):
            return None
        move_m, position_m = self._steadied(waypoint), odometry.pose.position_m
        if self.approach:
            move_m = self.approach.adjust_height(position_m, move_m)
        routed_m = self.fence.route_move(position_m, move_m)
        is_learned = waypoint.front_features.size and routed_m is move_m
        path_m = self._decoded(move_m, waypoint) if is_learned else _straight(routed_m)
        if not np.isfinite(path_m).all():
            return None
        trajectory = self._plan(self._avoider, path_m, self._build_airspace(order), odometry, now_s)
        return replace(trajectory, captured_s=waypoint.captured_s)

    def step(self, now_s: float) -> Trajectory | None:
        """Call it after each depth frame. It returns a trajectory only while the landing approach leads."""
        capture, order, odometry = self.captures.take(now_s), self._order, self._odometry
        if capture is None or not self._settings.use_depth:
            return None
        self.world.update(depth_views(capture), capture.pose.position_m, now_s)
        if not (order and odometry and self.approach):
            return None
        ground = self.world.ground.plane or GroundPlane(order.start.position_m, np.zeros(2))
        self.approach.observe(self.world, ground, self.colors.get_view("down", now_s), capture.pose.position_m, now_s)
        return self._follow_approach(self.approach, self._build_airspace(order), odometry, now_s)

    def report(self, now_s: float) -> Report[PlannerState]:
        fault = self.captures.fault(now_s)
        return Report(
            self._order.goal_id if self._order else 0, PlannerState.NOT_READY if fault else self._state, fault
        )

    def _follow_approach(
        self, approach: LandingApproach, airspace: Airspace, odometry: Odometry, now_s: float
    ) -> Trajectory | None:
        position_m = self._start(odometry, now_s).position_m
        move = approach.plan_move(position_m, odometry.velocity_m_s, airspace.lowest_m, now_s)
        self._is_leading = move is not None
        if move is None:
            return None
        if move.site_z_m is None:
            path_m = _straight(self.fence.route_move(position_m, move.move_m))
            return self._plan(self._avoider, path_m, airspace, odometry, now_s)
        # Without depth below, the column has been checked in color, and the front camera scans around it.
        is_scanning = not airspace.sight.looks_down
        # The site's own points, which noise raises, would block the path. The landing map judges those.
        overhead_m = self.world.obstacles_m[self.world.obstacles_m[:, 2] > move.site_z_m + _SITE_THICKNESS_M]
        airspace = replace(airspace, obstacles=Obstacles(overhead_m), sight=UNLIMITED, occupancy=None)
        trajectory = self._plan(self._descent_avoider, _straight(move.move_m), airspace, odometry, now_s)
        if is_scanning and not approach.is_ready:
            elapsed_s = np.minimum(trajectory.times_s - now_s, 1.0)
            yaws_rad = trajectory.yaws_rad[0] + _SCAN_RATE_RAD_S * elapsed_s
            trajectory = self._trajectory = replace(trajectory, yaws_rad=yaws_rad)
        if approach.is_ready:
            self._state = PlannerState.OVER_SITE
        return trajectory

    def _decoded(self, move_m: Array, waypoint: Waypoint) -> Array:
        level = waypoint.capture_pose.levelled().rotation
        inputs = {"front_features": waypoint.front_features, "waypoint_m": move_m @ level}
        batch = {name: value[None].astype(np.float32) for name, value in inputs.items()}
        return np.asarray(self._network.run(batch)["path_m"][0] @ level.T)

    def _steadied(self, waypoint: Waypoint) -> Array:
        """The move to the waypoint, averaged with the last few. Where they disagree it is short, and so slow."""
        kept = math.exp(-abs(waypoint.captured_s - self._move_s) / _STEADYING_S)
        move_m = kept * self._move_m + (1 - kept) * (waypoint.position_m - waypoint.capture_pose.position_m)
        if np.isfinite(move_m).all():
            self._move_m, self._move_s = move_m, waypoint.captured_s
        return np.asarray(move_m)

    def _start(self, odometry: Odometry, now_s: float) -> Setpoint:
        """Each trajectory takes over from the last in mid-flight, so the vehicle never halts between waypoints."""
        if self._trajectory and now_s - self._trajectory.times_s[0] < _CONTINUE_WITHIN_S:
            setpoint = self._trajectory.at(now_s)
            if math.dist(setpoint.position_m, odometry.pose.position_m) < _CONTINUE_WITHIN_M:
                return setpoint
        return Setpoint(odometry.pose.position_m, odometry.velocity_m_s, np.zeros(3), odometry.pose.yaw_rad)

    def _build_airspace(self, order: Order) -> Airspace:
        settings, takeoff_z_m = self._settings, order.start.position_m[2]
        return Airspace(
            obstacles=Obstacles(self.world.obstacles_m),
            sight=Sight.of(self.world.views),
            lowest_m=takeoff_z_m + settings.lowest_m,
            highest_m=takeoff_z_m + settings.highest_m,
            occupancy=self.world.occupancy if settings.use_depth else None,
            is_inside_fence=partial(self.fence.contains, margin_m=_DETOUR_FENCE_MARGIN_M),
        )

    def _plan(
        self, avoider: Avoider, path_m: Array, airspace: Airspace, odometry: Odometry, now_s: float
    ) -> Trajectory:
        start = self._start(odometry, now_s)
        path_m = path_m * np.interp(math.dist(start.position_m, odometry.pose.position_m), _LAG_M, (1, 0))
        # Obstacles are gathered only so far, so no path may reach further.
        path_m = path_m / max(np.linalg.norm(path_m, axis=1).max() / _LONGEST_PATH_M, 1)
        self._trajectory, blocked = avoider.plan(start, path_m, airspace, now_s)
        self._state = PlannerState.BLOCKED if blocked else PlannerState.READY
        return self._trajectory


def _straight(way_m: Array) -> Array:
    return np.linspace(way_m / PATH_POINTS, way_m, PATH_POINTS)
