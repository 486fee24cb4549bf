"""Chooses each setpoint while we have the vehicle: climb, follow the trajectory, or brake."""

import math
from dataclasses import replace

from airforesight.flight.climb_check import CAUTIOUS_CLIMB_M_S, MAX_CLIMB_M_S
from airforesight.flight.envelope import OBSTACLE, Envelope, Motion
from airforesight.flight.inbox import Inbox
from airforesight.flight.observer import Observer
from airforesight.flight.offboard_settings import OffboardSettings
from airforesight.flight.signals import FOLLOWING, Phase
from airforesight.flight.vector import UNCONTROLLED, ZERO, Vector, clamp
from airforesight.geometry.frames import wrap_angle
from airforesight.planning.trajectory import Setpoint

MIN_STEP_S, MAX_STEP_S = 1e-3, 0.1
"""The envelope's time step stays in this range, so that a late tick cannot make the setpoint leap."""
LIFT_OFF_M = 0.3
LIFT_OFF_LEAD_M = 1.0
"""PX4 takes seconds to spool up. The setpoint waits this far overhead, or the vehicle would shoot after it."""
ARRIVAL_M = 0.5
SETTLED_M_S = 0.2
CLIMB_ALLOWANCE_S = 15.0
"""How much longer than at half the climb limit a take-off may last."""
STOP_COUNTS_FOR_S = 2.0
"""A vehicle that edges along a fence or a wall is stopped by it only now and then, and still counts as held up."""


class Guidance:
    """Lives from one engagement to the next hand-back."""

    def __init__(self, settings: OffboardSettings, inbox: Inbox, observer: Observer, now_s: float) -> None:
        self._settings, self._inbox, self._observer = settings, inbox, observer
        self._envelope = Envelope(settings, observer.motion, observer.fence, inbox.obstacles)
        self._heading_correction_rad = observer.frame.heading_correction_rad
        self._stopped_by, self._stopped_s = "", -math.inf
        self._step_s = now_s
        self._blind = False
        self._ground_m: Vector | None = None
        self._climb_deadline_s = math.inf
        self._climb_m_s = min(settings.max_climb_m_s, MAX_CLIMB_M_S)
        self.climb_obstruction = ""
        """The obstacle that stopped the climb, or an empty string. It is latched, as near cover is out of view."""
        self.fault = ""
        """Why the last step could not do as ordered, or an empty string."""

    @property
    def climbing(self) -> bool:
        return self._ground_m is not None

    @property
    def blocked(self) -> bool:
        return self.fault == self._explain(OBSTACLE)

    def step(self, now_s: float, *, halt: bool = False) -> Setpoint:
        """The next setpoint, in PX4's frame. With `halt` it brakes, whatever the order."""
        dt_s, self._step_s = clamp(now_s - self._step_s, MIN_STEP_S, MAX_STEP_S), now_s
        observer, envelope = self._observer, self._envelope
        self._follow_heading_reset()
        self._plan_climb(now_s)
        self.fault = observer.estimate_fault(now_s)
        if self.fault:
            # A reset may pass unseen now, and a position in the old frame would send the vehicle darting.
            self._blind = True
            motion = replace(envelope.brake(dt_s), position_m=UNCONTROLLED, yaw_rad=math.nan)
            return observer.frame.to_px4(motion)
        if self._blind:
            self._blind, envelope.motion = False, observer.motion
        motion = envelope.brake(dt_s) if halt else self._obey(now_s, dt_s)
        if envelope.stopped_by:
            self._stopped_by, self._stopped_s = envelope.stopped_by, now_s
        if not self.fault and now_s - self._stopped_s < STOP_COUNTS_FOR_S:
            self.fault = self._explain(self._stopped_by)
        return observer.frame.to_px4(motion)

    def _explain(self, stopped_by: str) -> str:
        if stopped_by == OBSTACLE:
            return f"The path leads within {self._settings.stop_distance_m:g} m of an obstacle: fly the vehicle clear."
        return f"The path leaves the fence: choose a nearer target, or change {stopped_by}."

    def _follow_heading_reset(self) -> None:
        """The nose has not moved, and must not be turned to where PX4 used to think that it pointed."""
        total_rad, motion = self._observer.frame.heading_correction_rad, self._envelope.motion
        if turn_rad := total_rad - self._heading_correction_rad:
            self._envelope.motion = replace(motion, yaw_rad=wrap_angle(motion.yaw_rad + turn_rad))
            self._heading_correction_rad = total_rad

    def _obey(self, now_s: float, dt_s: float) -> Motion:
        inbox = self._inbox
        following = inbox.phase in FOLLOWING
        self.fault = inbox.order_fault(now_s)
        if following and not self.fault:
            self.fault = inbox.trajectory_fault(now_s) or inbox.obstacle_fault(now_s)
        if self.fault:
            return self._envelope.brake(dt_s)
        if self._ground_m is not None and inbox.phase is Phase.TAKEOFF:
            return self._climb(self._ground_m, now_s, dt_s)
        if following and inbox.trajectory is not None:
            wanted = inbox.trajectory.at(now_s)
            target = Motion(
                Vector.of(wanted.position_m),
                Vector.of(wanted.velocity_m_s),
                Vector.of(wanted.acceleration_m_s2),
                wanted.yaw_rad,
            )
            return self._envelope.follow(target, self._observer.motion.position_m, dt_s)
        return self._envelope.brake(dt_s)

    def _plan_climb(self, now_s: float) -> None:
        """A climb that was broken off goes on with the next goal, which must not set out from just above the ground."""
        if self._inbox.phase is not Phase.TAKEOFF:
            self._climb_deadline_s = math.inf
            return
        if self._ground_m is None and self._observer.landed:
            self._envelope.motion = replace(self._observer.motion, velocity_m_s=ZERO)
            self._ground_m = self._observer.motion.position_m
        climb_s = 2 * self._settings.takeoff_height_m / self._climb_m_s
        self._climb_deadline_s = min(self._climb_deadline_s, now_s + climb_s + CLIMB_ALLOWANCE_S)

    def _climb(self, ground_m: Vector, now_s: float, dt_s: float) -> Motion:
        vehicle_m, goal_m = self._observer.motion.position_m, self._settings.takeoff_height_m
        column = self._inbox.get_climb_column(vehicle_m, ground_m.z)
        self.climb_obstruction = self.climb_obstruction or column.describe_obstruction()
        if self.climb_obstruction:
            return self._envelope.brake(dt_s)
        speed_m_s = self._climb_m_s
        if column.is_obstacle_near or self._inbox.obstacle_fault(now_s):
            speed_m_s = min(speed_m_s, CAUTIOUS_CLIMB_M_S)
            self._climb_deadline_s += dt_s * (1 - speed_m_s / self._climb_m_s)
        height_m = vehicle_m.z - ground_m.z
        airborne = height_m > LIFT_OFF_M and not self._observer.landed
        settled = self._envelope.motion.velocity_m_s.length < SETTLED_M_S
        if airborne and settled and abs(height_m - goal_m) < ARRIVAL_M:
            self._ground_m = None
        elif now_s > self._climb_deadline_s:
            self.fault = f"The climb stalled at {height_m:.1f} of {goal_m:g} m: check the propellers and the payload."
        rise_m = goal_m if airborne else min(goal_m, height_m + LIFT_OFF_LEAD_M)
        return self._envelope.approach(ground_m.with_z(ground_m.z + rise_m), vehicle_m, dt_s, speed_m_s)
