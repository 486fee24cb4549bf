"""The `perception` node: camera frames in, object tracks out. The detector runs on a worker thread."""

import os
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from airforesight.flight.perception import JobResult, Perception, PerceptionNodeSettings, load_models
from airforesight.flight.signals import Health
from airforesight.nodes import topics
from airforesight.nodes.cameras import subscribe_to_cameras
from airforesight.nodes.managed import ManagedNode
from airforesight.nodes.runtime import REPORT_PERIOD_S, run
from airforesight.nodes.track_messages import track_update_to_message

_WORKER_NICENESS = 5


class PerceptionNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("perception")
        self._settings = self.read_settings(PerceptionNodeSettings)
        # On Linux each thread has its own niceness, so the detector yields to every flight-critical process.
        self._worker = ThreadPoolExecutor(1, initializer=os.nice, initargs=(_WORKER_NICENESS,))
        self._pending: Future[JobResult] | None = None

    def configure(self) -> None:
        # A CUDA context belongs to the thread that created it.
        models = self._worker.submit(load_models, self._settings).result()
        self._core, self._pending = Perception(self._settings, models), None
        self.get_logger().info(f"The detector runs on {models.detector.backend_name}.")

    def activate(self) -> None:
        core = self._core
        self._track_publisher = self.publisher(topics.TRACKS)
        self.every(REPORT_PERIOD_S, self._publish_result)
        self.report_regularly(core.report)
        self.follow_orders(core.on_order)
        self.follow_odometry(core.on_odometry)
        subscribe_to_cameras(self, core.captures.color, self._step, compressed=self._settings.compressed)
        if self._settings.use_depth:
            subscribe_to_cameras(self, core.captures.depth, self._step)

    def health(self, now_s: float) -> Iterable[Health]:
        return self._core.health(now_s)

    def _step(self) -> None:
        self._publish_result()
        if job := self._core.step(self.now_s()):
            self._pending = self._worker.submit(job)

    def _publish_result(self) -> None:
        if self._pending is None or not self._pending.done():
            return
        result, self._pending = self._pending.result(), None
        if update := self._core.on_result(result, self.now_s()):
            self._track_publisher.publish(track_update_to_message(update, self.epoch_s()))


if __name__ == "__main__":
    run(PerceptionNode)
