"""The `navigator` node: frames, or depth and tracks, in; a waypoint and a stop belief out."""

import time
from collections.abc import Iterable

import numpy as np
from geometry_msgs.msg import PointStamped
from std_msgs.msg import String

from airforesight.flight.grounded_navigator import GroundedNavigator, NavigatorNodeSettings, build_navigator
from airforesight.flight.signals import Health
from airforesight.nodes import messages, topics, transforms
from airforesight.nodes.cameras import subscribe_to_cameras
from airforesight.nodes.insight import Insight
from airforesight.nodes.managed import ManagedNode
from airforesight.nodes.runtime import run
from airforesight.nodes.track_messages import track_update_from_message


class NavigatorNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("navigator")
        self._settings = self.read_settings(NavigatorNodeSettings)

    def configure(self) -> None:
        self._core = build_navigator(self.open_model(), self._settings)
        engine = self._core.policy.backend
        self.get_logger().info(f"The policy runs on {engine.name}, in {engine.precision}.")

    def activate(self) -> None:
        core, settings = self._core, self._settings
        self.publisher(topics.BACKEND).publish(String(data=core.policy.backend.name))
        self.publisher(topics.TF_STATIC).publish(transforms.of_rig(settings.cameras, self.stamp_s()))
        self._waypoints, self._forecasts = self.publisher(topics.PROPOSED_WAYPOINT), self.publisher(topics.FORECAST)
        self._grounds = self.publisher(topics.DECISION_GROUND)
        Insight(self, core)
        self.report_regularly(core.report)
        self.follow_orders(core.on_order)
        self.follow_odometry(core.on_odometry)
        self.subscribe(topics.BUDGET, lambda message: setattr(core, "fuel_fraction", message.fuel_fraction))
        self.subscribe(topics.GROUND_HEIGHT, lambda message: setattr(core, "ground_height_m", message.data))
        subscribe_to_cameras(self, core.captures, self._decide, compressed=settings.compressed)
        if isinstance(core, GroundedNavigator):
            self.subscribe(
                topics.TRACKS, lambda message: core.on_track_update(track_update_from_message(message, self.epoch_s()))
            )
            if core.depth_captures:
                subscribe_to_cameras(self, core.depth_captures, self._decide)

    def health(self, now_s: float) -> Iterable[Health]:
        return self._core.health(now_s)

    def _decide(self) -> None:
        # Simulated time stands still during a call.
        core, started_s = self._core, time.monotonic()
        if not ((decided := core.step(self.now_s())) and core.accept(time.monotonic() - started_s)):
            return
        waypoint, decision = decided
        self._waypoints.publish(message := messages.waypoint_to_message(waypoint, self.epoch_s()))
        ground_m = np.append(waypoint.capture_pose.position_m[:2], core.ground_height_m)
        self._grounds.publish(PointStamped(header=message.header, point=messages.point(ground_m)))
        if self._forecasts.get_subscription_count():
            forecast, design = core.policy.imagine(decision), core.policy.design
            self._forecasts.publish(
                messages.forecast_to_message(forecast, message.header, waypoint.capture_pose, design)
            )


if __name__ == "__main__":
    run(NavigatorNode)
