"""The `offboard` node's handling of invalid messages and of exceptions, in this process."""

import os
import time

import numpy as np
import pytest
import rclpy

from airforesight.flight.goal import NOWHERE
from airforesight.flight.offboard import OffboardController
from airforesight.geometry.frames import Odometry
from airforesight.msg import MissionState
from airforesight.nodes import topics
from airforesight.nodes.messages import polygon_from_message
from airforesight.nodes.offboard import OffboardNode


@pytest.fixture
def node():
    rclpy.init(args=["--ros-args", "-r", f"__ns:=/offboard_{os.getpid()}"])
    node = OffboardNode()
    with node.wiring:
        node.start()
        yield node
    node.destroy_node()
    rclpy.shutdown()


def test_order_with_an_unknown_phase_is_dropped(node, monkeypatch):
    orders = []
    monkeypatch.setattr(OffboardController, "on_order", lambda _, order, __: orders.append(order))
    publisher, deadline_s = node.publisher(topics.ORDER), time.monotonic() + 30
    messages = [MissionState(goal_id=1, phase=phase) for phase in ("", "loiter", "idle")]
    messages[-1].goal_id = 2

    def publish_next():
        if messages and publisher.get_subscription_count():
            publisher.publish(messages.pop(0))

    node.every(0.1, publish_next)
    node.spin_until(lambda: orders or time.monotonic() > deadline_s)
    assert [order.goal_id for order in orders] == [2]


def test_fence_is_published_once_there_is_odometry(node, monkeypatch):
    received, deadline_s = [], time.monotonic() + 30
    monkeypatch.setattr(OffboardController, "odometry", Odometry(0.0, NOWHERE, np.zeros(3)))
    node.subscribe(topics.FENCE, received.append)
    node.spin_until(lambda: received or time.monotonic() > deadline_s)
    assert np.linalg.norm(polygon_from_message(received[0]), axis=1) == pytest.approx(600)


def test_callback_that_keeps_raising_does_not_prevent_the_hand_back(node, monkeypatch):
    calls = []
    monkeypatch.setattr(OffboardController, "abort", lambda _: calls.append("abort"))
    monkeypatch.setattr(OffboardController, "is_released", property(lambda _: calls.count("send") >= 3))
    monkeypatch.setattr(node._link, "send", lambda _: calls.append("send") if calls else None)
    node.every(0.005, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        node.spin_until(lambda: False)
    assert calls == ["abort", "send", "send", "send"]
