"""Sends a service request only once the server is able to deliver its reply.

A client is ready when it has discovered the server, which may be before the server has discovered the client's reply
reader. rmw_fastrtps then executes the request, waits 100 ms, and drops the reply:
https://github.com/ros2/rmw_fastrtps/pull/467
"""

import math
import time
from typing import Any

from lifecycle_msgs.srv import GetState

from airforesight.nodes.runtime import StackNode

MISSION_NODE = "mission"
PROBE_PERIOD_S = 0.5


class ReplyProbe:
    """Repeats a lifecycle node's idempotent `get_state` until a reply arrives.

    DDS announces a participant's readers reliably and in order. A reply therefore proves that `server_node` has also
    discovered every service or action client that `node` created before the probe.
    """

    def __init__(self, node: StackNode, server_node: str) -> None:
        self._node = node
        self._client = node.create_client(GetState, f"{server_node}/get_state")
        self._futures: list[Any] = []
        self._sent_s = -math.inf

    def poll_reply(self) -> bool:
        """Returns whether any request has been answered, and sends another if one is due. It does not block."""
        if any(future.done() for future in self._futures):
            return True
        if time.monotonic() - self._sent_s >= PROBE_PERIOD_S and self._client.service_is_ready():
            self._futures.append(self._client.call_async(GetState.Request()))
            self._sent_s = time.monotonic()
        return False

    def destroy(self) -> None:
        self._node.destroy_client(self._client)


def call_service(
    node: StackNode, server_node: str, service_type: Any, name: str, request: Any, timeout_s: float
) -> Any:
    """Sends `request` at most once to the service `name` of `server_node`, and spins `node` until the response.

    Raises:
        TimeoutError: If there is no response within `timeout_s`.
    """
    deadline_s = time.monotonic() + timeout_s
    client = node.create_client(service_type, name)
    probe, future = ReplyProbe(node, server_node), None

    def poll_response() -> bool:
        nonlocal future
        if future is None and client.service_is_ready() and probe.poll_reply():
            future = client.call_async(request)
        return (future is not None and future.done()) or time.monotonic() > deadline_s

    try:
        node.spin_until(poll_response)
        if future is None or not future.done():
            raise TimeoutError(f"service {name!r} of node {server_node!r} did not respond within {timeout_s:g} s")
        return future.result()
    finally:
        probe.destroy()
        node.destroy_client(client)
