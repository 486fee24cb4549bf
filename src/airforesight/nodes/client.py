"""Sends goals to a stack that is already running."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import rclpy
from action_msgs.srv import CancelGoal
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from airforesight.errors import InputError
from airforesight.flight.goal import Outcome
from airforesight.flight.sensor_messages import vector
from airforesight.flight.signals import Health
from airforesight.geometry.frames import Array
from airforesight.nodes import diagnostics, messages, topics
from airforesight.nodes.bringup import environment_of, namespace_of
from airforesight.nodes.goal import GoalNode
from airforesight.nodes.runtime import StackNode
from airforesight.nodes.services import MISSION_NODE, call_service
from airforesight.search.find import Find


@dataclass(frozen=True, eq=False)
class Progress:
    phase: str
    detail: str
    """What the goal is waiting for or held up by, if anything."""
    position_m: Array
    path_length_m: float


@dataclass(frozen=True, eq=False)
class Result:
    outcome: Outcome
    message: str
    position_m: Array
    """Where the vehicle stopped, before any return or landing."""
    path_length_m: float
    finds: tuple[Find, ...] = ()


class Client:
    """By default it can reach only a simulation on this computer. A call raises InputError if no stack answers it."""

    def __init__(self, vehicle: str = "sim", namespace: str = "", *, patience_s: float = 20.0) -> None:
        self.namespace, self._patience_s = namespace_of(vehicle, namespace), patience_s
        self._context, before = rclpy.Context(), dict(os.environ)
        self._options = {"namespace": self.namespace, "context": self._context, "use_global_arguments": False}
        # DDS takes its settings from nowhere but the environment.
        _set_environment(environment_of(vehicle))
        try:
            rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
            self._node = StackNode(f"client_{os.getpid()}", **self._options)
        finally:
            _set_environment(before)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self._node.destroy_node()
        rclpy.shutdown(context=self._context)

    def navigate(
        self, instruction: str, *, search: bool = False, on_progress: Callable[[Progress], object] = lambda _: None
    ) -> Result:
        """Waits for the goal's end. Ctrl-C, or an exception from `on_progress`, cancels it."""
        goal = GoalNode(instruction, search=search, **self._options)
        heard_s, told = time.monotonic(), goal.feedback

        def on_order(_: Any) -> None:
            nonlocal heard_s
            heard_s = time.monotonic() if goal.accepted else heard_s

        def is_over() -> bool:
            nonlocal told
            if goal.feedback is not told:
                told = goal.feedback
                on_progress(Progress(told.phase, told.detail, vector(told.position), told.path_length_m))
            return bool(goal.result) or time.monotonic() - heard_s > self._patience_s

        goal.subscribe(topics.ORDER, on_order)
        try:
            goal.spin_until(is_over)
        except BaseException:
            if goal.is_sent:
                self.cancel()
            raise
        finally:
            goal.wiring.close()
            goal.destroy_node()
        if not (goal.is_sent or goal.result):
            raise self._unanswered()
        if (result := goal.result) is None or goal.outcome is None:
            message = "The mission node stopped answering: see its log, and mind the vehicle."
            return Result(Outcome.FAULT, message, np.full(3, math.nan), told.path_length_m)
        finds = tuple(map(messages.find_from_message, result.finds))
        return Result(goal.outcome, result.message, vector(result.final_position), result.path_length_m, finds)

    def pause(self) -> bool:
        """Whether there was a goal to pause."""
        return bool(self._call_mission(Trigger, topics.PAUSE).success)

    def resume(self) -> bool:
        return bool(self._call_mission(Trigger, topics.RESUME).success)

    def cancel(self) -> bool:
        """Returns whether a goal was cancelled, whoever sent it. A low-battery return cannot be."""
        return bool(self._call_mission(CancelGoal, f"{topics.NAVIGATE}/_action/cancel_goal").goals_canceling)

    def health(self, listen_s: float = 5.0) -> dict[str, list[Health]]:
        """The newest diagnostics of each node that was heard."""
        heard: dict[str, list[Health]] = {}
        with self._node.wiring:
            self._node.subscribe(
                topics.DIAGNOSTICS, lambda message: heard.update(diagnostics.read(message, self.namespace))
            )
            end_s = time.monotonic() + listen_s
            self._node.spin_until(lambda: time.monotonic() > end_s)
        return heard

    def _call_mission(self, service_type: Any, name: str) -> Any:
        try:
            return call_service(self._node, MISSION_NODE, service_type, name, service_type.Request(), self._patience_s)
        except TimeoutError:
            raise self._unanswered() from None

    def _unanswered(self) -> InputError:
        return InputError(
            f"no stack answers in the namespace {self.namespace}: start one, and name its vehicle and its namespace."
        )


def _set_environment(variables: dict[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)
