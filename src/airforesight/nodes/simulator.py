"""The `simulator` node: a world, five cameras and a PX4 stand-in, in real time, on the real topics."""

import math
from dataclasses import replace

from airforesight.engine.images import RawImage
from airforesight.geometry.cameras import VIEWS, get_optical_frame
from airforesight.nodes import messages, topics
from airforesight.nodes.px4_port import Px4Port
from airforesight.nodes.runtime import REPORT_PERIOD_S, StackNode, run
from airforesight.nodes.simulated import SimulatedTopics
from airforesight.sim.episodes import build_episode
from airforesight.sim.scene import View
from airforesight.sim.simulator import TICK_S, Simulator, SimulatorSettings

_MOST_CATCH_UP_S = 0.2


class SimulatorNode(StackNode):
    def __init__(self) -> None:
        super().__init__("simulator")
        settings = self.read_settings(SimulatorSettings)
        episode = build_episode(settings)
        if episode.instruction is None:
            latitude, longitude = episode.to_lat_lon_deg(episode.start.position_m)
            self.get_logger().info(f"Site {settings.site}: the start is at {latitude:.6f}, {longitude:.6f}.")
        else:
            self.get_logger().info(f"This town's episode: {episode.instruction}")
        self._core, self._port = Simulator(episode, settings), Px4Port(self)
        self._topics, self._has_clock = (
            SimulatedTopics(self, self._core.colour_camera),
            self.flag("publish_clock", default=False),
        )
        self._world, self._labels = episode.world, {view: self.publisher(topics.labels(view)) for view in VIEWS}
        self._simulated_s, self._next_tick_s = 0.0, -math.inf
        self.every(TICK_S, self._catch_up)
        self.every(REPORT_PERIOD_S, self._publish_truth)

    def _catch_up(self) -> None:
        """Makes up for late timers. After a longer stall, simulated time falls behind for good."""
        now_s, capture_is_due, colour_is_due = self.now_s(), False, False
        self._next_tick_s = max(self._next_tick_s, now_s - _MOST_CATCH_UP_S)
        while self._next_tick_s <= now_s + TICK_S / 2:
            self._next_tick_s, self._simulated_s = self._next_tick_s + TICK_S, self._simulated_s + TICK_S
            self._port.publish(self._core.tick(self._port.take(), self._simulated_s))
            capture_is_due |= self._core.capture_is_due
            colour_is_due |= self._core.colour_is_due
        if self._has_clock:
            self._topics.publish_clock(self._simulated_s)
        if capture_is_due:
            self._publish_frames(self._simulated_s if self._has_clock else now_s + self.epoch_s(), colour_is_due)

    def _publish_frames(self, stamp_s: float, with_colour: bool) -> None:
        core = self._core
        is_one_pass = core.colour_camera == core.camera
        for view, seen in core.capture():
            if with_colour and is_one_pass:
                self._publish_colour(view, seen, stamp_s)
            self._topics.publish_image(view, "depth", RawImage.of(seen.depth_m), stamp_s)
        for view, seen in core.capture(core.colour_camera) if with_colour and not is_one_pass else ():
            self._publish_colour(view, seen, stamp_s)

    def _publish_colour(self, view: str, seen: View, stamp_s: float) -> None:
        self._topics.publish_image(view, "image_raw", RawImage.of(seen.rgb), stamp_s)
        if self._labels[view].get_subscription_count():
            labels, header = self._world.labels[seen.instances], messages.header(stamp_s, get_optical_frame(view))
            self._labels[view].publish(messages.image_to_message(RawImage.of(labels), header))

    def _publish_truth(self) -> None:
        self._topics.publish_truth(replace(self._core.truth, time_s=self._simulated_s), collided=self._core.collided)


if __name__ == "__main__":
    run(SimulatorNode)
