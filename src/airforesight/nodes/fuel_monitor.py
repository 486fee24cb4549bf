"""The `fuel_monitor` node: the battery and the pose in; the budget, and the way home, out."""

from collections.abc import Iterable

from airforesight.flight.fuel_monitor import STEP_PERIOD_S, FuelMonitor
from airforesight.flight.fuel_settings import FuelMonitorSettings
from airforesight.flight.signals import Health
from airforesight.nodes import messages, topics
from airforesight.nodes.managed import ManagedNode
from airforesight.nodes.runtime import run


class FuelMonitorNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("fuel_monitor")
        # It outlives a clean-up, which must not make it forget the way home.
        self._core = FuelMonitor(self.read_settings(FuelMonitorSettings))

    def configure(self) -> None:
        """It has nothing more to load."""

    def activate(self) -> None:
        core = self._core
        self._budgets, self._waypoints = self.publisher(topics.BUDGET), self.publisher(topics.HOMEWARD_WAYPOINT)
        self.every(STEP_PERIOD_S, self._step)
        self.report_regularly(core.report)
        self.follow_orders(core.on_order)
        self.follow_odometry(core.on_odometry)
        self.subscribe(topics.GROUND_HEIGHT, lambda message: setattr(core, "ground_height_m", message.data))
        self.subscribe(topics.SPEED_LIMIT, lambda message: setattr(core, "speed_limit_m_s", message.data))
        self.subscribe(topics.LANDED, lambda message: core.on_landed(message.data))
        self.subscribe(
            topics.BATTERY, lambda message: core.on_battery(messages.battery_from_message(message), self.now_s())
        )

    def health(self, now_s: float) -> Iterable[Health]:
        return self._core.health(now_s)

    def _step(self) -> None:
        core = self._core
        if waypoint := core.step(self.now_s()):
            self._waypoints.publish(messages.waypoint_to_message(waypoint, self.epoch_s()))
        if core.budget:
            self._budgets.publish(
                messages.budget_to_message(core.budget, core.fuel_fraction, core.meter.wind_m_s, self.stamp_s())
            )


if __name__ == "__main__":
    run(FuelMonitorNode)
