"""The `mission` node: serves the `navigate` action, and the services `pause` and `resume`."""

from collections.abc import Callable, Iterable
from functools import partial

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future
from std_srvs.srv import Trigger

from airforesight import msg
from airforesight.action import Navigate
from airforesight.flight.goal import Goal, Outcome
from airforesight.flight.mission import REPORTERS, STATES, Mission
from airforesight.flight.mission_settings import MissionNodeSettings
from airforesight.flight.own_messages import waypoint_from_message
from airforesight.flight.signals import Health, Phase, Pilot, Report
from airforesight.nodes import messages, topics
from airforesight.nodes.managed import ManagedNode
from airforesight.nodes.runtime import REPORT_PERIOD_S, run

_LOG_PERIOD_S = 5.0


class MissionNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("mission")
        self._settings = self.read_settings(MissionNodeSettings)
        self._open: dict[Goal, tuple[ServerGoalHandle, Future]] = {}

    def configure(self) -> None:
        self._core = Mission(self._settings)
        self._logged_phase = self._core.phase

    def activate(self) -> None:
        core = self._core
        self._orders, self._waypoints = self.publisher(topics.ORDER), self.publisher(topics.CHOSEN_WAYPOINT)
        self._results = self.publisher(topics.RESULT)
        self.every(REPORT_PERIOD_S, self._step)
        self.follow_odometry(core.on_odometry)
        self.subscribe(topics.LANDED, lambda message: core.on_landed(message.data))
        self.subscribe(topics.HEADING_CORRECTION, lambda message: core.on_heading_correction(message.data))
        self.subscribe(topics.PROPOSED_WAYPOINT, partial(self._on_waypoint, Pilot.NAVIGATOR))
        self.subscribe(topics.HOMEWARD_WAYPOINT, partial(self._on_waypoint, Pilot.FUEL_MONITOR))
        if searches := self._settings.search != "never":
            self.subscribe(topics.SEARCH_WAYPOINT, partial(self._on_waypoint, Pilot.SEARCH))
            self.subscribe(
                topics.FINDS, lambda message: core.on_find(message.goal_id, messages.find_from_message(message))
            )
        reads_tracks = self._settings.navigator_reads_tracks or self._settings.search_reads_tracks
        for node in (*REPORTERS, *["search"] * searches, *["perception"] * reads_tracks):
            self.subscribe(topics.report(node), partial(self._on_report, node))
        self._serve(topics.PAUSE, lambda: core.pause(self.now_s()), "No goal is under way, or it is already ending.")
        self._serve(topics.RESUME, core.resume, "No goal is paused.")
        server = ActionServer(self, Navigate, topics.NAVIGATE, self._execute, cancel_callback=self._on_cancel)
        self.wiring.callback(server.destroy)

    def health(self, now_s: float) -> Iterable[Health]:
        return [Health("nodes", self._core.fault(now_s), {"phase": self._core.phase.value})]

    @property
    def is_needed(self) -> bool:
        return bool(self._open) or self._core.phase is not Phase.IDLE

    def _serve(self, name: str, act: Callable[[], bool], refusal: str) -> None:
        def answer(_request: Trigger.Request, _response: Trigger.Response) -> Trigger.Response:
            return Trigger.Response(success=True) if act() else Trigger.Response(success=False, message=refusal)

        self.wiring.callback(self.destroy_service, self.create_service(Trigger, name, answer))

    async def _execute(self, handle: ServerGoalHandle) -> Navigate.Result:
        # A rejected goal carries no reason, so every goal is accepted, and refused by its result.
        goal = self._core.begin(handle.request.instruction, self.now_s(), search=handle.request.search)
        self._open[goal] = handle, (finished := Future(executor=self.executor))
        await finished
        assert goal.outcome is not None
        if goal.outcome is Outcome.ARRIVED:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return Navigate.Result(
            code=getattr(Navigate.Result, goal.outcome.name),
            message=goal.message,
            final_position=messages.point(goal.position_m),
            path_length_m=float(goal.path_length_m),
            finds=[messages.find_to_message(goal.id, each) for each in goal.finds],
        )

    def _on_cancel(self, _: ServerGoalHandle) -> CancelResponse:
        return CancelResponse.REJECT if self._core.is_battery_low else CancelResponse.ACCEPT

    def _on_report(self, node: str, message: msg.NodeReport) -> None:
        if report := self.convert_message(messages.report_from_message, message, STATES[node]):
            self._core.on_report(node, report, self.now_s())

    def _on_waypoint(self, pilot: Pilot, message: msg.Waypoint) -> None:
        if self._core.on_waypoint(waypoint_from_message(message, self.epoch_s()), pilot):
            self._waypoints.publish(message)

    def _log_phase(self) -> None:
        if (phase := self._core.phase) is not self._logged_phase:
            self._logged_phase = phase
            self.get_logger().info(f"Phase: {phase.value}")

    def _step(self) -> None:
        core, now_s = self._core, self.now_s()
        for goal, (handle, _) in self._open.items():
            if handle.is_cancel_requested:
                core.cancel(goal, now_s)
        # A low-battery return between goals has no client, and so is not among the open goals.
        goals = dict.fromkeys([*self._open, *([] if core.goal.finished else [core.goal])])
        self._log_phase()
        core.step(now_s)
        self._log_phase()
        # Before the order, so that a goal's recording ends with its result.
        for goal in goals:
            if goal.finished and goal.outcome:
                result = Report(goal.id, goal.outcome, goal.message)
                self._results.publish(messages.report_to_message(result, self.stamp_s()))
                self.get_logger().info(f"Goal {goal.id}: {goal.outcome.value}. {goal.message}")
        self._orders.publish(messages.order_to_message(core.order, self.stamp_s()))
        if detail := core.detail(now_s):
            self.get_logger().info(detail, throttle_duration_sec=_LOG_PERIOD_S)
        for goal, (handle, finished) in list(self._open.items()):
            if goal.finished:
                del self._open[goal]
                finished.set_result(None)
            elif goal is core.goal:
                feedback = Navigate.Feedback(
                    phase=core.phase.value,
                    detail=detail,
                    position=messages.point(goal.position_m),
                    path_length_m=float(goal.path_length_m),
                    stop_probability=float(goal.stop_probability),
                )
                handle.publish_feedback(feedback)


if __name__ == "__main__":
    run(MissionNode)
