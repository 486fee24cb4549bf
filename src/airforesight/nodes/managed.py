"""The base of the flying nodes: ROS 2's lifecycle, the report to the mission, and diagnostics."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

from lifecycle_msgs.srv import ChangeState
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNodeMixin, TransitionCallbackReturn

from airforesight.flight import own_messages, sensor_messages
from airforesight.flight.signals import Health, Order, Report
from airforesight.geometry.frames import Odometry
from airforesight.nodes import diagnostics, messages, topics
from airforesight.nodes.runtime import REPORT_PERIOD_S, StackNode, settle

Converted = TypeVar("Converted")

_LOG_PERIOD_S = 5.0


class ManagedNode(LifecycleNodeMixin, StackNode, ABC):
    """Unless it is active it has no topics, and the others treat it as they would a dead one."""

    def __init__(self, role: str) -> None:
        StackNode.__init__(self, role)
        LifecycleNodeMixin.__init__(self)
        self._role = role
        self._failure: Exception | None = None
        (service,) = (each for each in self.services if each.srv_type is ChangeState)
        service.callback = partial(_refusing_impossible_transitions, service.callback)

    @abstractmethod
    def configure(self) -> None:
        """Builds the core."""

    @abstractmethod
    def activate(self) -> None:
        """Connects the core to its topics."""

    @abstractmethod
    def health(self, now_s: float) -> Iterable[Health]: ...

    @property
    def is_needed(self) -> bool:
        """While it is, deactivating fails."""
        return False

    def start(self) -> None:
        for trigger in (self.trigger_configure, self.trigger_activate) if self.flag("autostart", default=True) else ():
            trigger()
            if self._failure:
                raise self._failure

    def on_configure(self, _: Any) -> TransitionCallbackReturn:
        return self._attempt(self.configure)

    def on_activate(self, _: Any) -> TransitionCallbackReturn:
        return self._attempt(self._wire)

    def on_deactivate(self, _: Any) -> TransitionCallbackReturn:
        if self.is_needed:
            self.get_logger().warning("It cannot be deactivated in flight: cancel the goal, and wait for Hold.")
            return TransitionCallbackReturn.FAILURE
        self.wiring.close()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, _: Any) -> TransitionCallbackReturn:
        self.stop_requested = True
        return TransitionCallbackReturn.SUCCESS

    def report_regularly(self, report_at: Callable[[float], Report[Any]]) -> None:
        outlet = self.publisher(topics.report(self._role))
        self.every(
            REPORT_PERIOD_S, lambda: outlet.publish(messages.report_to_message(report_at(self.now_s()), self.stamp_s()))
        )

    def follow_orders(self, callback: Callable[[Order], None]) -> None:
        def on_message(message: Any) -> None:
            if order := self.convert_message(own_messages.order_from_message, message):
                callback(order)

        self.subscribe(topics.ORDER, on_message)

    def convert_message(self, convert: Callable[..., Converted], message: Any, *arguments: Any) -> Converted | None:
        """Returns None for a message with an invalid value. Its input then goes stale, which stops the vehicle."""
        try:
            return convert(message, *arguments)
        except ValueError as error:
            name = type(message).__name__
            self.get_logger().warning(f"Dropped a {name} message: {error}.", throttle_duration_sec=_LOG_PERIOD_S)
            return None

    def follow_odometry(self, callback: Callable[[Odometry], None]) -> None:
        self.subscribe(
            topics.ODOMETRY, lambda message: callback(sensor_messages.odometry_from_message(message, self.epoch_s()))
        )

    def _wire(self) -> None:
        self.activate()
        outlet = self.publisher(topics.DIAGNOSTICS)
        self.every(diagnostics.PERIOD_S, lambda: outlet.publish(diagnostics.of(self, self.health(self.now_s()))))
        settle()

    def _attempt(self, step: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            step()
        except Exception as error:  # noqa: BLE001 - rclpy would swallow it without a word.
            self._failure = error
            self.get_logger().error(str(error))
            self.wiring.close()
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS


def _refusing_impossible_transitions(change_state: Callable[[Any, Any], Any], request: Any, response: Any) -> Any:
    """rclpy raises on one, and would end a node in flight because somebody asked it to configure twice."""
    try:
        return change_state(request, response)
    except rclpy_implementation.RCLError:
        return ChangeState.Response(success=False)
