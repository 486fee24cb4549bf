"""The `offboard` node: the only writer to PX4. It has a process to itself, so that nothing delays a setpoint."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Bool, Float64
from trajectory_msgs.msg import MultiDOFJointTrajectory

from airforesight import msg
from airforesight.flight.offboard import OffboardController
from airforesight.flight.offboard_settings import OffboardSettings
from airforesight.flight.signals import FuelState, Health
from airforesight.nodes import messages, topics, transforms
from airforesight.nodes.managed import ManagedNode
from airforesight.nodes.px4_link import Px4Link
from airforesight.nodes.runtime import REPORT_PERIOD_S, run

_PERIOD_S = 0.02
_ODOMETRY_PERIOD_S = 0.035
_GRAPH_PERIOD_S = 1.0
_FENCE_PERIOD_S = 1.0
_HAND_BACK_TIMEOUT_S = 3.0


class OffboardNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("offboard")
        # It outlives a clean-up, which must not make it forget that the pilot has taken over.
        self._core = OffboardController(self.read_settings(OffboardSettings))
        self._odometry_s, self._exit_by_s = -math.inf, math.inf

    def configure(self) -> None:
        """It has nothing to load."""

    def activate(self) -> None:
        core, self._link = self._core, Px4Link(self)
        self._odometry, self._transforms = self.publisher(topics.ODOMETRY), self.publisher(topics.TF)
        self._landed, self._correction = self.publisher(topics.LANDED), self.publisher(topics.HEADING_CORRECTION)
        self._battery, self._latency = self.publisher(topics.BATTERY), self.publisher(topics.LATENCY)
        self._fence = self.publisher(topics.FENCE)
        self._timer = self.every(_PERIOD_S, self._step)
        self.every(REPORT_PERIOD_S, self._publish_state)
        self.every(_GRAPH_PERIOD_S, self._check_graph)
        self.every(_FENCE_PERIOD_S, self._publish_fence)
        self.report_regularly(lambda _: core.report)
        self.follow_orders(lambda order: core.on_order(order, self.now_s()))
        self.subscribe(topics.TRAJECTORY, self._on_trajectory)
        self.subscribe(topics.OBSTACLES, self._on_obstacles)
        self.subscribe(topics.report("fuel_monitor"), self._on_fuel_report)

    def health(self, now_s: float) -> Iterable[Health]:
        return self._core.health(now_s)

    @property
    def is_needed(self) -> bool:
        return self._core.is_engaged

    def may_exit(self) -> bool:
        """Leaves PX4 in Hold. If the stream just stopped, PX4 1.16 without a transmitter would descend on the spot."""
        self._core.hand_back()
        # Simulated time may have stopped.
        self._exit_by_s = min(self._exit_by_s, time.monotonic() + _HAND_BACK_TIMEOUT_S)
        return self._core.is_released or time.monotonic() > self._exit_by_s

    def spin_until(self, done: Callable[[], object]) -> None:
        """Hands the vehicle back before an exception from any callback ends the process."""
        try:
            super().spin_until(done)
        except Exception:
            self._core.abort()
            while not self.may_exit():
                # The callback may raise again on each call, and must not starve the one that requests Hold.
                with suppress(Exception):
                    super().spin_until(self.may_exit)
            raise

    def _on_fuel_report(self, message: msg.NodeReport) -> None:
        if report := self.convert_message(messages.report_from_message, message, FuelState):
            self._core.on_fuel_state(report.state, self.now_s())

    def _on_trajectory(self, message: MultiDOFJointTrajectory) -> None:
        if trajectory := messages.trajectory_from_message(message, self.epoch_s()):
            self._core.on_trajectory(trajectory, self.now_s())
            # Waiting for the next tick would add up to a period between the cameras and the setpoint.
            self._timer.reset()
            self._step()

    def _on_obstacles(self, message: PointCloud2) -> None:
        if (points_m := messages.points_from_message(message)) is not None:
            self._core.on_obstacles(points_m, self.now_s())

    def _step(self) -> None:
        self._link.send(self._core.step(self._link.take(), self.now_s()))
        if self._core.latency_s is not None:
            self._latency.publish(Float64(data=float(self._core.latency_s)))
        odometry = self._core.odometry
        if odometry and abs(odometry.time_s - self._odometry_s) > _ODOMETRY_PERIOD_S:
            self._odometry.publish(messages.odometry_to_message(odometry, self.epoch_s()))
            if self._transforms.get_subscription_count():
                self._transforms.publish(transforms.of_vehicle(odometry, self.epoch_s()))
            self._odometry_s = odometry.time_s

    def _publish_state(self) -> None:
        self._landed.publish(Bool(data=self._core.landed))
        self._correction.publish(Float64(data=float(self._core.heading_correction_rad)))
        if self._battery.get_subscription_count():
            self._battery.publish(messages.battery_to_message(self._core.battery, self.stamp_s()))

    def _publish_fence(self) -> None:
        if self._core.odometry:
            self._fence.publish(messages.polygon_to_message(self._core.fence_polygon_m, self.stamp_s()))

    def _check_graph(self) -> None:
        if not self._core.has_control:
            self._core.mismatch = self._link.mismatch()


if __name__ == "__main__":
    run(OffboardNode)
