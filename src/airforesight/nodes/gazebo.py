"""The `gazebo` node: runs Gazebo, PX4 SITL and the XRCE-DDS agent, and bridges the cameras and the clock."""

import math
import os
import signal
import time
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryDirectory
from threading import Thread
from typing import IO, Any

from std_msgs.msg import String

from airforesight.errors import InputError
from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Odometry
from airforesight.nodes import processes
from airforesight.nodes.goal import SIMULATOR_FAULT
from airforesight.nodes.runtime import REPORT_PERIOD_S, StackNode, run
from airforesight.nodes.simulated import SimulatedTopics
from airforesight.sim.episodes import episode_of
from airforesight.sim.gazebo import feed, programs
from airforesight.sim.gazebo.settings import GazeboSettings
from airforesight.sim.gazebo.world import write_world
from airforesight.sim.simulator import SimulatorSettings, is_collision

_RENDER_TIMEOUT_S = 120.0
_FAULT_DELIVERY_S = 2.0
"""The node stays up for this long after publishing a fault, so that DDS can discover the clients and deliver it."""
_MAY_END = ("Gazebo's window", "the XRCE-DDS agent")
"""Without the agent the link is lost, as it would be on an aircraft, and the other nodes say so."""


class _Settings(SimulatorSettings, GazeboSettings):
    pass


class GazeboNode(StackNode):
    def __init__(self) -> None:
        super().__init__("gazebo")
        self._settings = self.read_settings(_Settings)
        self._episode = episode_of(self._settings.suite, self._settings.seed)
        self.get_logger().info(f"This town's episode: {self._episode.instruction}")
        self._topics = SimulatedTopics(self, Pinhole.square(self._settings.colour_px))
        self._fault_publisher = self.publisher(SIMULATOR_FAULT)
        self._children: dict[str, Popen[bytes]] = {}
        self._heard_s, self._truth_s = self.now_s(), -math.inf
        self._collided = self._has_rendered = False

    def start(self) -> None:
        settings = self._settings
        os.environ.update(programs.private_network())
        self._folder = Path(self.wiring.enter_context(TemporaryDirectory(prefix="airforesight-")))
        world = write_world(self._episode, settings, settings.visibility_m, self._folder)
        self._run(programs.gazebo(world, gui=settings.gui))
        self._run({"Gazebo's relay": programs.relay()}, stdout=PIPE)
        bridge = Thread(target=self._bridge, args=(self._children["Gazebo's relay"].stdout,), daemon=True)
        bridge.start()
        self.wiring.callback(bridge.join)
        self.wiring.callback(processes.kill_group, self._children["Gazebo's relay"])
        self.every(REPORT_PERIOD_S, self._supervise)

    def _run(self, wanted: dict[str, programs.Program], **options: Any) -> None:
        for name, program in wanted.items():
            # They have nothing to save, and PX4 cannot shut down once Gazebo's clock has stopped.
            child = processes.spawn(program.command, program.environment, signal.SIGKILL, cwd=self._folder, **options)
            self._children[name] = child
            self.wiring.callback(processes.kill_group, child)

    def _bridge(self, relayed: IO[bytes]) -> None:
        for item in feed.read(relayed):
            if isinstance(item, Odometry):
                self._on_truth(item)
            else:
                self._has_rendered = True
                self._topics.publish_image(*item)

    def _on_truth(self, truth: Odometry) -> None:
        self._topics.publish_clock(truth.time_s)
        self._collided |= is_collision(self._episode.world, truth.pose.position_m, math.hypot(*truth.velocity_m_s))
        if truth.time_s - self._truth_s >= REPORT_PERIOD_S:
            self._truth_s = truth.time_s
            self._topics.publish_truth(truth, collided=self._collided)
        if self._has_rendered:
            self._heard_s = self.now_s()

    def _supervise(self) -> None:
        if self._has_rendered and "PX4" not in self._children:
            # PX4 gives up on a world that takes long to load.
            self._run(
                programs.autopilot(
                    self.get_namespace(),
                    self._folder,
                    self._settings.battery_ah,
                    ground_station=self._settings.ground_station,
                )
            )
        if fault := self._find_fault():
            self._fault_publisher.publish(String(data=fault))
            time.sleep(_FAULT_DELIVERY_S)
            raise InputError(fault)

    def _find_fault(self) -> str:
        for name, child in self._children.items():
            if name not in _MAY_END and (code := child.poll()) is not None:
                cause = f"exited with code {code}" if code >= 0 else f"was killed by signal {-code}"
                return f"{name} {cause}: see its output in the nodes' log."
        if self.now_s() - self._heard_s > _RENDER_TIMEOUT_S and not (self._has_rendered and self._settings.gui):
            return f"Gazebo sent nothing for {_RENDER_TIMEOUT_S:.0f} s: check that it can render with EGL."
        return ""


if __name__ == "__main__":
    run(GazeboNode)
