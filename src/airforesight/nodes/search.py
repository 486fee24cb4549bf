"""The `search` node: tracks and depth in, waypoints and finds out. Requests to an endpoint have a thread."""

import os
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from airforesight import msg
from airforesight.engine.images import RawImage
from airforesight.flight.search import STEER_PERIOD_S, Search, SearchSettings, open_district_scorer
from airforesight.flight.signals import Health
from airforesight.geometry.frames import Array
from airforesight.nodes import messages, topics
from airforesight.nodes.cameras import subscribe_to_calibrations, subscribe_to_cameras
from airforesight.nodes.managed import ManagedNode
from airforesight.nodes.runtime import run
from airforesight.nodes.track_messages import track_update_from_message
from airforesight.search.endpoint import EndpointReasoner, coded_pictures
from airforesight.search.find import Find
from airforesight.search.picture import draw_belief
from airforesight.search.reasoning import Look, Reading, consult

_NICENESS = 5


class SearchNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("search")
        self._settings = self.read_settings(SearchSettings)
        # Linux gives each thread its own niceness, so the reasoner yields to all that flies.
        self._worker = ThreadPoolExecutor(1, initializer=os.nice, initargs=(_NICENESS,))
        self._asked: tuple[Look, Future[Reading]] | None = None

    def configure(self) -> None:
        settings = self._settings
        self._reasoner = EndpointReasoner(settings) if settings.endpoint else None
        self._core, self._asked = Search(settings, open_district_scorer(settings)), None

    def activate(self) -> None:
        core = self._core
        self._waypoints, self._finds = self.publisher(topics.SEARCH_WAYPOINT), self.publisher(topics.FINDS)
        self._pictures = {topic.name: self.publisher(topic) for topic in (topics.BELIEF, topics.CODED)}
        self.every(STEER_PERIOD_S, self._steer)
        self.report_regularly(core.report)
        self.follow_orders(core.on_order)
        self.follow_odometry(core.on_odometry)
        self.subscribe(topics.FENCE, lambda message: core.on_fence(messages.polygon_from_message(message)))
        subscribe_to_cameras(self, core.captures.depth, self._step)
        if self._reasoner:
            subscribe_to_cameras(self, core.captures.color, self._step, compressed=self._settings.compressed)
        else:
            subscribe_to_calibrations(self, core.captures.color)
            self.subscribe(topics.TRACKS, self._on_tracks)

    def health(self, now_s: float) -> Iterable[Health]:
        return self._core.health(now_s)

    def _steer(self) -> None:
        self._collect()
        if waypoint := self._core.steer(self.now_s()):
            self._waypoints.publish(messages.waypoint_to_message(waypoint, self.epoch_s()))

    def _step(self) -> None:
        self._collect()
        if (look := self._core.step(self.now_s())) and self._reasoner:
            self._asked = look, self._worker.submit(consult, self._reasoner, look)
            if self._is_watched(topics.CODED) and (first := next(coded_pictures(look), None)):
                self._show(topics.CODED, first[1])

    def _collect(self) -> None:
        if self._asked is None or not self._asked[1].done():
            return
        (look, answer), self._asked = self._asked, None
        self._publish_progress(self._core.on_reading(look, answer.result(), self.now_s()))

    def _on_tracks(self, message: msg.TrackUpdate) -> None:
        self._publish_progress(self._core.on_track_update(track_update_from_message(message, self.epoch_s())))

    def _publish_progress(self, finds: list[Find]) -> None:
        core = self._core
        if core.hunt and core.hunt.viewpoints_m and self._is_watched(topics.BELIEF):
            self._show(topics.BELIEF, draw_belief(core.hunt, self.now_s()))
        for find in finds:
            self._finds.publish(messages.find_to_message(core.goal_id, find))

    def _is_watched(self, topic: topics.Topic) -> bool:
        return bool(self._pictures[topic.name].get_subscription_count())

    def _show(self, topic: topics.Topic, rgb: Array) -> None:
        image, header = RawImage.of(np.ascontiguousarray(rgb)), messages.header(self.stamp_s(), "")
        self._pictures[topic.name].publish(messages.image_to_message(image, header))


if __name__ == "__main__":
    run(SearchNode)
