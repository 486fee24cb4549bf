"""The `goal` node: sends one instruction to `navigate`, and exits with its result.

As a process, it reads the instruction from the environment, where neither ROS nor a YAML parser will interpret it.
"""

import os
from typing import Any

from rclpy.action import ActionClient
from std_msgs.msg import String

from airforesight.action import Navigate
from airforesight.flight.goal import Outcome
from airforesight.nodes import topics
from airforesight.nodes.bringup import INSTRUCTION_VARIABLE
from airforesight.nodes.runtime import REPORT_PERIOD_S, StackNode, run
from airforesight.nodes.services import MISSION_NODE, ReplyProbe

_OUTCOMES = {getattr(Navigate.Result, outcome.name): outcome for outcome in Outcome}

SIMULATOR_FAULT = topics.Topic("simulator/fault", String, topics.COLLIDED.qos)
"""Why the simulation has stopped. Its clock stops too, so the mission node cannot end the goal by a timeout."""


class GoalNode(StackNode):
    def __init__(self, instruction: str, *, search: bool = False, **options: Any) -> None:
        super().__init__("goal", **options)
        self.feedback = Navigate.Feedback(phase="starting")
        self.result: Navigate.Result | None = None
        self._goal = Navigate.Goal(instruction=instruction, search=search)
        self._client = ActionClient(self, Navigate, topics.NAVIGATE)
        self.wiring.callback(self._client.destroy)
        self._probe = ReplyProbe(self, MISSION_NODE)
        self.wiring.callback(self._probe.destroy)
        self.is_sent = False
        self._handle: Any = None
        self._sender = self.every(REPORT_PERIOD_S, self._send_when_served)
        self.subscribe(SIMULATOR_FAULT, self._on_simulator_fault)

    @property
    def outcome(self) -> Outcome | None:
        return _OUTCOMES[self.result.code] if self.result else None

    @property
    def accepted(self) -> bool:
        return self._handle is not None

    def cancel(self) -> None:
        """Only once it is accepted."""
        self._handle.cancel_goal_async()

    def _send_when_served(self) -> None:
        if self._client.server_is_ready() and self._probe.poll_reply():
            self._sender.cancel()
            self.is_sent = True
            self._client.send_goal_async(self._goal, self._on_feedback).add_done_callback(self._on_accepted)

    def _on_accepted(self, future: Any) -> None:
        self._handle = future.result()
        self._handle.get_result_async().add_done_callback(self._on_result)

    def _on_feedback(self, message: Any) -> None:
        self.feedback = message.feedback

    def _on_result(self, future: Any) -> None:
        self.result, self.stop_requested = future.result().result, True

    def _on_simulator_fault(self, message: String) -> None:
        self.result = self.result or Navigate.Result(
            code=Navigate.Result.FAULT,
            message=message.data,
            final_position=self.feedback.position,
            path_length_m=self.feedback.path_length_m,
        )
        self.stop_requested = True


class _LaunchGoalNode(GoalNode):
    """Logs the result, since `ros2 launch` has no other output."""

    def may_exit(self) -> bool:
        if self.result and self.outcome:
            self.get_logger().info(f"Result: {self.outcome.value}. {self.result.message}")
        return True


if __name__ == "__main__":
    run(lambda: _LaunchGoalNode(os.environ[INSTRUCTION_VARIABLE]))
