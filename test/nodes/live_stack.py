"""A stack's real processes, and an operator's node that sends it goals and watches PX4's side of the link."""

import json
import math
import os
import signal
import time
from contextlib import contextmanager
from itertools import count

import numpy as np
import psutil
import rclpy
from lifecycle_msgs.srv import ChangeState, GetState
from px4_msgs.msg import OffboardControlMode, TrajectorySetpoint, VehicleCommand, VehicleStatus
from rclpy.action import ActionClient
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_srvs.srv import Trigger

from airforesight.action import Navigate
from airforesight.flight.sensor_messages import odometry_from_message
from airforesight.nodes import px4_messages, topics
from airforesight.nodes.bringup import Stack
from airforesight.nodes.runtime import StackNode
from airforesight.nodes.services import MISSION_NODE, ReplyProbe, call_service
from airforesight.nodes.supervisor import running
from airforesight.sim.episodes import episode_of

SEED = 1_000_028
EVERY_MESSAGE = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)
_numbers = count()


class Sent:
    """A goal. Its result is None until it ends."""

    def __init__(self, operator, instruction, search):
        self.feedback, self.result = Navigate.Feedback(), None
        operator.wait(lambda: operator.navigate.server_is_ready() and operator.probe.poll_reply())
        accepted = operator.navigate.send_goal_async(
            Navigate.Goal(instruction=instruction, search=search), self._on_feedback
        )
        operator.wait(accepted.done)
        self.handle = accepted.result()
        self.handle.get_result_async().add_done_callback(lambda done: setattr(self, "result", done.result().result))

    def _on_feedback(self, message):
        self.feedback = message.feedback


class Operator(StackNode):
    def __init__(self, stack, processes, context):
        super().__init__("operator", namespace=stack.namespace, context=context, use_global_arguments=False)
        self.processes, self.episode = (
            processes,
            episode_of(stack.parameters.simulator.suite, stack.parameters.simulator.seed),
        )
        self.status = self.truth = None
        self.collided, self.diagnostics, self.heard = False, {}, {}
        self.navigate = ActionClient(self, Navigate, topics.NAVIGATE)
        self.probe = ReplyProbe(self, MISSION_NODE)
        self.on_px4(VehicleStatus, lambda message: setattr(self, "status", px4_messages.status_from_px4(message)))
        for kind in (OffboardControlMode, TrajectorySetpoint, VehicleCommand):
            self.on_px4(kind, lambda _, kind=kind: self.heard.update({kind: self.heard.get(kind, 0) + 1}))
        self.subscribe(topics.TRUTH, lambda message: setattr(self, "truth", odometry_from_message(message)))
        self.subscribe(topics.COLLIDED, lambda message: setattr(self, "collided", message.data))
        self.subscribe(topics.DIAGNOSTICS, self._on_diagnostics)

    @property
    def speed_m_s(self):
        return math.hypot(*self.truth.velocity_m_s[:2]) if self.truth else 0.0

    @property
    def error_m(self):
        return math.dist(self.truth.pose.position_m, self.episode.target_m)

    def on_px4(self, kind, callback):
        self.subscribe(topics.Topic(px4_messages.topic(kind), kind, EVERY_MESSAGE), callback)

    def wait(self, condition, within_s=120):
        deadline_s = time.monotonic() + within_s
        self.spin_until(lambda: condition() or time.monotonic() > deadline_s)
        assert condition(), {name: each.message for name, each in self.diagnostics.items() if each.message != "OK"}

    def watch(self, seconds):
        """In simulated time. Gives how many of each message went to PX4 meanwhile."""
        end_s, self.heard = self.truth.time_s + seconds, {}
        self.wait(lambda: self.truth.time_s > end_s, 20 * seconds)
        return self.heard

    def send(self, instruction=None, *, search=False):
        return Sent(self, self.episode.instruction if instruction is None else instruction, search)

    def cruise(self):
        goal = self.send()
        self.wait(lambda: self.speed_m_s > 3 or goal.result, 240)
        assert not goal.result, goal.result.message
        return goal

    def finish(self, goal, within_s=120):
        self.wait(lambda: goal.result, within_s)
        return goal.result.code

    def toward(self, point_m, what=None):
        forward_m, left_m, _ = self.truth.pose.levelled().to_body(np.asarray(point_m))
        return f"the {what or self.episode.description}, {math.degrees(math.atan2(-left_m, forward_m)):.0f} degrees"

    def call(self, name, service_type=Trigger, request=None):
        """`name` is a service of the mission node, or `NODE/SERVICE`."""
        server_node = name.rpartition("/")[0] or MISSION_NODE
        return call_service(self, server_node, service_type, name, request or service_type.Request(), timeout_s=120)

    def change_state(self, node, transition_id):
        request = ChangeState.Request()
        request.transition.id = transition_id
        return self.call(f"{node}/change_state", ChangeState, request).success

    def state_of(self, node):
        return self.call(f"{node}/get_state", GetState).current_state.label

    def process(self, node):
        return psutil.Process(self.processes[node].pid)

    def suspend(self, node):
        """Stops a node at a moment when it holds no Fast DDS shared-memory lock that the simulator needs.

        Such a lock blocks the camera publisher, which here is also PX4. A real PX4 does not stall with the cameras.
        """
        for _ in range(10):
            self.processes[node].send_signal(signal.SIGSTOP)
            if self._is_simulator_advancing():
                return
            self.processes[node].send_signal(signal.SIGCONT)
            self.watch(0.5)
        raise AssertionError(f"the simulator stalled each time that {node} was stopped")

    def _is_simulator_advancing(self):
        target_s, deadline_s = self.truth.time_s + 0.25, time.monotonic() + 0.4
        self.spin_until(lambda: self.truth.time_s > target_s or time.monotonic() > deadline_s)
        return self.truth.time_s > target_s

    def _on_diagnostics(self, message):
        own = f"{self.get_namespace()[1:]}/"
        self.diagnostics |= {each.name.removeprefix(own): each for each in message.status if each.name.startswith(own)}


@contextmanager
def live(folder, values=None, *, vehicle="sim", seed=SEED):
    name = f"live_{os.getpid()}_{next(_numbers)}"
    (file := folder / f"{name}.yaml").write_text(json.dumps({"simulator": {"seed": seed}} | (values or {})))
    stack, log = Stack.plan(vehicle, params_file=file, namespace=name), folder / f"{name}.log"
    rclpy.init(context=(context := rclpy.Context()))
    try:
        with running(stack, log) as processes:
            operator = Operator(stack, processes, context)
            yield operator
            assert not operator.collided
    finally:
        rclpy.shutdown(context=context)
    assert "Traceback" not in log.read_text()
