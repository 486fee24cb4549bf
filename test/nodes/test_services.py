"""Requests to a mission node that drops its first replies, as one does before it has discovered a new client."""

import math
import os
import threading
from contextlib import contextmanager
from itertools import count

import pytest
import rclpy
from lifecycle_msgs.srv import GetState
from rclpy.action import ActionServer
from std_srvs.srv import Trigger

from airforesight.action import Navigate
from airforesight.errors import InputError
from airforesight.flight.goal import Outcome
from airforesight.nodes import services, topics
from airforesight.nodes.client import Client
from airforesight.nodes.runtime import StackNode

_namespace_indices = count()


class LossyMission(StackNode):
    """Drops the replies to the first `drop_count` probes, and logs each request that it executes."""

    def __init__(self, drop_count, **options):
        super().__init__(services.MISSION_NODE, use_global_arguments=False, **options)
        self.requests, self._drop_count = [], drop_count
        state_service = self.create_service(GetState, "~/get_state", lambda _, response: response)
        self._send_state, state_service.send_response = state_service.send_response, self._drop_or_send_state
        self.create_service(Trigger, topics.PAUSE, self._on_pause)
        self.wiring.callback(ActionServer(self, Navigate, topics.NAVIGATE, self._execute_goal).destroy)

    def _drop_or_send_state(self, response, header):
        is_dropped = self.requests.count("dropped probe") < self._drop_count
        self.requests.append("dropped probe" if is_dropped else "probe")
        if not is_dropped:
            self._send_state(response, header)

    def _on_pause(self, *_):
        self.requests.append("command")
        return Trigger.Response(success=True)

    def _execute_goal(self, handle):
        self.requests.append("command")
        handle.succeed()
        return Navigate.Result(code=Navigate.Result.ARRIVED)


@contextmanager
def run_mission(drop_count):
    rclpy.init(context=(context := rclpy.Context()))
    mission = LossyMission(drop_count, namespace=f"lossy_{os.getpid()}_{next(_namespace_indices)}", context=context)
    thread = threading.Thread(target=mission.spin_until, args=(lambda: mission.stop_requested,))
    thread.start()
    try:
        yield mission
    finally:
        mission.stop_requested = True
        thread.join()
        mission.wiring.close()
        mission.destroy_node()
        rclpy.shutdown(context=context)


@pytest.fixture(autouse=True)
def shorten_probe_period(monkeypatch):
    monkeypatch.setattr(services, "PROBE_PERIOD_S", 0.05)


@pytest.mark.parametrize(
    "send_command",
    [Client.pause, lambda client: client.navigate("the red car").outcome is Outcome.ARRIVED],
    ids=["service", "action"],
)
def test_command_is_sent_once_and_only_after_a_probe_reply(send_command):
    with run_mission(drop_count=2) as mission, Client(namespace=mission.get_namespace()) as client:
        assert send_command(client)
    assert mission.requests[:3] == ["dropped probe", "dropped probe", "probe"]
    assert mission.requests.count("command") == 1


def test_goal_is_not_sent_to_a_server_that_cannot_reply():
    with (
        run_mission(drop_count=math.inf) as mission,
        Client(namespace=mission.get_namespace(), patience_s=1.0) as client,
        pytest.raises(InputError, match="no stack answers"),
    ):
        client.navigate("the red car")
    assert "command" not in mission.requests
