"""Sends the goal of `airforesight fly`, and records the flight from the topics as it goes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import rclpy
from rclpy.signals import SignalHandlerOptions

from airforesight.engine.images import decode_colour
from airforesight.evaluation.flight_log import FlightLog
from airforesight.flight import sensor_messages
from airforesight.flight.signals import Phase
from airforesight.nodes import messages, topics
from airforesight.nodes.bringup import Stack
from airforesight.nodes.goal import GoalNode

if TYPE_CHECKING:
    from airforesight.review.story import Story


class Watcher(GoalNode):
    def __init__(self, stack: Stack, instruction: str) -> None:
        super().__init__(instruction, namespace=stack.namespace, use_global_arguments=False)
        self.log = log = FlightLog()
        self.subscribe(topics.TRUTH if stack.is_simulated else topics.ODOMETRY, self._on_odometry)
        self.subscribe(topics.BACKEND, lambda message: setattr(log, "backend", message.data))
        self.subscribe(topics.RECORDING, lambda message: setattr(log, "recording", message.data))
        self.subscribe(topics.COLLIDED, lambda message: setattr(log, "collided", message.data))
        info_topic = stack.parameters.navigator.get_source("front", "image").info_topic
        self.subscribe(
            topics.camera_info("front")._replace(name=info_topic),
            lambda message: log.captured_s.append(_stamp_s(message)),
        )
        self.subscribe(topics.PROPOSED_WAYPOINT, lambda message: log.decided_s.append(_stamp_s(message)))
        self.subscribe(topics.BUDGET, self._on_budget)
        if "search" in stack.nodes:
            self.subscribe(topics.FINDS, self._on_find)
            self.subscribe(topics.BELIEF, self._on_belief)
            self.subscribe(topics.ORDER, self._on_order)

    def tell(self, story: "Story") -> None:
        started_s = self.now_s()

        def add(name: str, message: Any) -> None:
            story.add(name, message, self.now_s() - started_s)

        for topic in (each for each in topics.RECORDED if story.wants(each.name)):
            self.subscribe(topic, partial(add, topic.name))

    def _on_result(self, future: Any) -> None:
        super()._on_result(future)
        # A find on the topic may still await its retransmission. The result has them all.
        self.log.finds[:] = map(messages.find_from_message, future.result().result.finds)

    def _on_budget(self, message: Any) -> None:
        self.log.charge = message.charge
        if self.feedback.phase in ("starting", Phase.PREFLIGHT.value) or self.log.range_m is None:
            self.log.range_m = message.range_m

    def _on_find(self, message: Any) -> None:
        """Keeps the finds of a flight that ends without a result."""
        if self.result is None:
            self.log.finds.append(messages.find_from_message(message))

    def _on_belief(self, message: Any) -> None:
        self.log.belief = decode_colour(sensor_messages.image_from_message(message))

    def _on_order(self, message: Any) -> None:
        self.log.start_m = sensor_messages.vector(message.start_pose.position)

    def _on_odometry(self, message: Any) -> None:
        self.log.add(self.feedback.phase, sensor_messages.odometry_from_message(message), self.now_s())


def _stamp_s(message: Any) -> float:
    return sensor_messages.seconds(message.header.stamp)


@contextmanager
def joined(stack: Stack, node: str) -> Iterator[None]:
    """Joins the stack's network, with the DDS settings of that node."""
    environment = stack.environment(node)
    os.environ.clear()
    os.environ.update(environment)
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.shutdown()


@contextmanager
def watching(stack: Stack, instruction: str) -> Iterator[Watcher]:
    with joined(stack, "goal"):
        watcher = Watcher(stack, instruction)
        watcher.stop_on_signals()
        yield watcher
