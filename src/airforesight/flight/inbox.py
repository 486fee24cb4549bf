"""What the other nodes last told the offboard controller, and whether it can still be trusted."""

import math

import numpy as np

from airforesight.flight.climb_check import ClimbColumn
from airforesight.flight.envelope import ABSURD
from airforesight.flight.obstacle_stop import ObstacleStop
from airforesight.flight.offboard_settings import OffboardSettings
from airforesight.flight.signals import FOLLOWING, Order, Phase
from airforesight.flight.vector import Vector
from airforesight.planning.trajectory import Trajectory


class Inbox:
    """The newest order, trajectory and obstacles, aged by when they were received."""

    def __init__(self, settings: OffboardSettings) -> None:
        self._settings = settings
        self.goal_id = 0
        self.phase = Phase.IDLE
        self.trajectory: Trajectory | None = None
        self.obstacles = ObstacleStop(settings.stop_distance_m)
        self._malformed = False
        self._order_s = self._trajectory_s = -math.inf

    def on_order(self, order: Order, now_s: float) -> None:
        starts_following = order.phase in FOLLOWING and self.phase not in FOLLOWING
        if order.goal_id != self.goal_id or (starts_following and self.trajectory_fault(now_s)):
            # The first trajectory of a leg is not late until it has had its time to arrive.
            self.trajectory, self._malformed, self._trajectory_s = None, False, now_s
        self.goal_id, self.phase, self._order_s = order.goal_id, order.phase, now_s

    def on_trajectory(self, trajectory: Trajectory, now_s: float) -> None:
        self._malformed = not _is_well_formed(trajectory)
        self.trajectory, self._trajectory_s = None if self._malformed else trajectory, now_s

    def order_fault(self, now_s: float) -> str:
        if now_s - self._order_s > self._settings.order_timeout_s:
            return f"No order came for {self._settings.order_timeout_s:g} s: check that the mission node runs."
        return ""

    def trajectory_fault(self, now_s: float) -> str:
        if now_s - self._trajectory_s > self._settings.trajectory_timeout_s:
            return (
                f"No trajectory came for {self._settings.trajectory_timeout_s:g} s: "
                "check the cameras, the navigator and the path decoder."
            )
        if self._malformed:
            return "The trajectory is malformed or not finite: check the model and the path decoder."
        return ""

    def obstacle_fault(self, now_s: float) -> str:
        if self._settings.stop_distance_m and now_s - self.obstacles.received_s > self._settings.obstacle_timeout_s:
            return f"No obstacles came for {self._settings.obstacle_timeout_s:g} s: check depth and the proximity node."
        return ""

    def get_climb_column(self, vehicle_m: Vector, ground_z_m: float) -> ClimbColumn:
        """Returns the newest obstacles around a take-off that started at the height `ground_z_m`."""
        top_z_m = ground_z_m + self._settings.takeoff_height_m
        return ClimbColumn(self.obstacles.points_m, vehicle_m, ground_z_m, top_z_m, self._settings.stop_distance_m)


def _is_well_formed(trajectory: Trajectory) -> bool:
    times_s = trajectory.times_s
    rows = times_s.size
    vectors = (trajectory.positions_m, trajectory.velocities_m_s, trajectory.accelerations_m_s2)
    return bool(
        rows > 0
        and times_s.shape == trajectory.yaws_rad.shape == (rows,)
        and all(array.shape == (rows, 3) for array in vectors)
        and all((np.abs(array) < ABSURD).all() for array in (*vectors, trajectory.yaws_rad))
        and np.isfinite(times_s).all()
        and (times_s[1:] > times_s[:-1]).all()
    )
