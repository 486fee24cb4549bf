"""The `path_decoder` node: the chosen waypoint and depth in, a timed trajectory out."""

from collections.abc import Iterable

from std_msgs.msg import Float64

from airforesight import msg
from airforesight.flight.own_messages import waypoint_from_message
from airforesight.flight.path_decoder import PathDecoder, PathDecoderNodeSettings
from airforesight.flight.signals import Health
from airforesight.nodes import messages, topics
from airforesight.nodes.cameras import subscribe_to_cameras
from airforesight.nodes.managed import ManagedNode
from airforesight.nodes.runtime import REPORT_PERIOD_S, run
from airforesight.nodes.track_messages import track_update_from_message
from airforesight.planning.trajectory import Trajectory


class PathDecoderNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("path_decoder")
        self._settings = self.read_settings(PathDecoderNodeSettings)

    def configure(self) -> None:
        self._core = PathDecoder(self.open_model(), self._settings)

    def activate(self) -> None:
        core = self._core
        self._trajectories, self._paths = self.publisher(topics.TRAJECTORY), self.publisher(topics.PATH)
        self.report_regularly(core.report)
        self.follow_orders(core.on_order)
        self.follow_odometry(core.on_odometry)
        self.subscribe(topics.CHOSEN_WAYPOINT, self._on_waypoint)
        self.subscribe(topics.FENCE, lambda message: core.fence.set_polygon(messages.polygon_from_message(message)))
        if not self._settings.use_depth:
            return
        self.subscribe(topics.LANDED, lambda message: core.on_landed(message.data))
        self.subscribe(topics.TRACKS, self._on_tracks)
        subscribe_to_cameras(self, core.captures, lambda: self._publish(core.step(self.now_s())))
        for captures in core.colors.captures.values():
            subscribe_to_cameras(self, captures, lambda: None, compressed=self._settings.compressed)
        self._ground_heights = self.publisher(topics.GROUND_HEIGHT)
        self._speed_limits = self.publisher(topics.SPEED_LIMIT)
        self.every(2 * REPORT_PERIOD_S, self._publish_estimates)

    def health(self, now_s: float) -> Iterable[Health]:
        return self._core.captures.health(now_s) if self._settings.use_depth else ()

    def _on_tracks(self, message: msg.TrackUpdate) -> None:
        if self._core.approach:
            self._core.on_track_update(track_update_from_message(message, self.epoch_s()))

    def _publish_estimates(self) -> None:
        self._ground_heights.publish(Float64(data=self._core.ground_height_m))
        self._speed_limits.publish(Float64(data=float(self._core.speed_limit_m_s)))

    def _on_waypoint(self, message: msg.Waypoint) -> None:
        self._publish(self._core.on_waypoint(waypoint_from_message(message, self.epoch_s()), self.now_s()))

    def _publish(self, trajectory: Trajectory | None) -> None:
        if trajectory:
            message = messages.trajectory_to_message(trajectory, self.epoch_s())
            self._trajectories.publish(message)
            if self._paths.get_subscription_count():
                self._paths.publish(messages.path_of(message))


if __name__ == "__main__":
    run(PathDecoderNode)
