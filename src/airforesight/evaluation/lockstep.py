"""Flies the nodes' own objects against the simulator, in simulated time and without ROS."""

from collections.abc import Iterator
from typing import NamedTuple

from airforesight.engine.images import CompressedImage, RawImage
from airforesight.engine.manifest import ModelFolder
from airforesight.flight.autopilot import SILENCE, Telemetry, Uplink
from airforesight.flight.captures import Captures
from airforesight.flight.fuel_monitor import STEP_PERIOD_S, FuelMonitor
from airforesight.flight.goal import Goal
from airforesight.flight.grounded_navigator import GroundedNavigator, build_navigator
from airforesight.flight.mission import Mission
from airforesight.flight.offboard import OffboardController
from airforesight.flight.path_decoder import PathDecoder
from airforesight.flight.proximity import Proximity
from airforesight.flight.signals import Pilot, Waypoint
from airforesight.geometry.cameras import Lens, Pinhole
from airforesight.geometry.frames import Array
from airforesight.learning.routes import hint_along
from airforesight.parameters import Parameters
from airforesight.planning.trajectory import Trajectory
from airforesight.sim.scene import View
from airforesight.sim.simulator import TICK_S, Simulator
from airforesight.sim.suites import BaseEpisode

_TICKS_PER_REPORT = 5


class Shot(NamedTuple):
    """What one camera's driver sends."""

    view: str
    stamp_s: float
    lens: Lens
    colour: RawImage | CompressedImage
    depth: RawImage

    @classmethod
    def of(cls, view: str, stamp_s: float, camera: Pinhole, seen: View) -> "Shot":
        return cls(view, stamp_s, Lens(camera), RawImage.of(seen.rgb), RawImage.of(seen.depth_m))


class Lockstep:
    """A decision takes no simulated time, and reaches the offboard controller one tick after its frames.

    To fly with faults, override `exchange` or `shots`, or name nodes in `stopped`.
    """

    def __init__(self, episode: BaseEpisode, model: ModelFolder, parameters: Parameters) -> None:
        self.simulator = Simulator(episode, parameters.simulator)
        self.navigator = build_navigator(model, parameters.derive_navigator_settings())
        self.mission = Mission(parameters.derive_mission_settings(model.design))
        self.path_decoder = PathDecoder(model, parameters.derive_path_decoder_settings())
        self.proximity, self.offboard = Proximity(parameters.proximity), OffboardController(parameters.offboard)
        self.fuel_monitor = FuelMonitor(parameters.of_fuel_monitor)
        self.track_m = [episode.start.position_m]
        """True positions in the town, one a tick."""
        self.assistant_route_m: Array | None = None
        """With one, the policy is given the L1 hint at each decision."""
        self.stopped: set[str] = set()
        """Nodes that neither hear nor speak."""
        self.decision_s = 0.0
        """How long the navigator is told that its decisions take."""
        self.uplink = SILENCE

    @property
    def now_s(self) -> float:
        return len(self.track_m) * TICK_S

    def fly(self, instruction: str) -> Goal:
        """Runs until the goal ends, or the vehicle hits something."""
        goal = self.mission.begin(instruction, self.now_s)
        while not goal.finished and not self.simulator.collided:
            self.tick()
        return goal

    def tick(self) -> None:
        now_s, telemetry = self.now_s, self.exchange(self.uplink)
        self.uplink = self.offboard.step(telemetry, now_s) if self._runs("offboard") else SILENCE
        if self._runs("offboard") and (odometry := self.offboard.odometry):
            listeners = self.navigator, self.proximity.captures, self.path_decoder, self.fuel_monitor
            for listener in (*listeners, self.mission):
                listener.on_odometry(odometry)
        for shot in self.shots():
            self._show(shot)
        self._decide()
        if len(self.track_m) % _TICKS_PER_REPORT == 0:
            self._exchange_reports()
        self.track_m.append(self.simulator.truth.pose.position_m)

    def exchange(self, uplink: Uplink) -> Telemetry:
        """One tick of PX4, over the link."""
        return self.simulator.tick(uplink, self.now_s)

    def shots(self) -> Iterator[Shot]:
        """The frames that arrive in this tick."""
        if self.simulator.capture_is_due:
            for view, seen in self.simulator.capture():
                yield Shot.of(view, self.now_s, self.simulator.camera, seen)

    def _runs(self, *nodes: str) -> bool:
        return self.stopped.isdisjoint(nodes)

    def _show(self, shot: Shot) -> None:
        for node, image in (("navigator", shot.colour), ("path_decoder", shot.depth), ("proximity", shot.depth)):
            captures = getattr(self, node).captures
            if self._runs(node):
                self._feed(captures, shot, image)
        if (colors := self.path_decoder.colors.captures.get(shot.view)) and self._runs("path_decoder"):
            self._feed(colors, shot, shot.colour)
        navigator = self.navigator
        if isinstance(navigator, GroundedNavigator) and navigator.depth_captures and self._runs("navigator"):
            self._feed(navigator.depth_captures, shot, shot.depth)

    def _feed(self, captures: Captures, shot: Shot, image: RawImage | CompressedImage) -> None:
        if shot.view in captures.views:
            captures.on_camera_info(shot.view, shot.lens)
            captures.on_image(shot.view, image, shot.stamp_s, self.now_s)

    def _decide(self) -> None:
        now_s = self.now_s
        if self.assistant_route_m is not None and self.simulator.capture_is_due:
            self.navigator.hint = hint_along(self.assistant_route_m, self.simulator.truth.pose)
        if (points_m := self.proximity.step(now_s)) is not None:
            self.offboard.on_obstacles(points_m, now_s)
        self._hand_over(self.path_decoder.step(now_s))
        if (decided := self.navigator.step(now_s)) and self.navigator.accept(self.decision_s):
            self._propose(decided[0], Pilot.NAVIGATOR)
        if len(self.track_m) % round(STEP_PERIOD_S / TICK_S) == 0 and self._runs("fuel_monitor"):
            if waypoint := self.fuel_monitor.step(now_s):
                self._propose(waypoint, Pilot.FUEL_MONITOR)
            self.navigator.fuel_fraction = self.fuel_monitor.fuel_fraction

    def _propose(self, waypoint: Waypoint, pilot: Pilot) -> None:
        if self._runs("mission", "path_decoder") and self.mission.on_waypoint(waypoint, pilot):
            self._hand_over(self.path_decoder.on_waypoint(waypoint, self.now_s))

    def _hand_over(self, trajectory: Trajectory | None) -> None:
        if trajectory and self._runs("offboard"):
            self.offboard.on_trajectory(trajectory, self.now_s)

    def _exchange_reports(self) -> None:
        now_s, mission = self.now_s, self.mission
        if self._runs("offboard", "fuel_monitor"):
            self.fuel_monitor.on_landed(self.offboard.landed)
            self.fuel_monitor.on_battery(self.offboard.battery, now_s)
            self.offboard.on_fuel_state(self.fuel_monitor.report(now_s).state, now_s)
        if self._runs("offboard", "path_decoder"):
            self.path_decoder.on_landed(self.offboard.landed)
            self.path_decoder.fence.set_polygon(self.offboard.fence_polygon_m)
        if self._runs("path_decoder"):
            self.navigator.ground_height_m = self.fuel_monitor.ground_height_m = self.path_decoder.ground_height_m
            self.fuel_monitor.speed_limit_m_s = self.path_decoder.speed_limit_m_s
        if not self._runs("mission"):
            return
        if self._runs("offboard"):
            mission.on_landed(self.offboard.landed)
            mission.on_heading_correction(self.offboard.heading_correction_rad)
            mission.on_report("offboard", self.offboard.report, now_s)
        running = [node for node in ("navigator", "path_decoder", "proximity", "fuel_monitor") if self._runs(node)]
        for node in running:
            mission.on_report(node, getattr(self, node).report(now_s), now_s)
        mission.step(now_s)
        for node in running:
            getattr(self, node).on_order(mission.order)
        if self._runs("offboard"):
            self.offboard.on_order(mission.order, now_s)
