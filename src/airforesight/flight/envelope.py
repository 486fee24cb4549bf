"""The last stage before PX4: whatever is asked for, what leaves is within the limits and can stop in time."""

import math
from dataclasses import dataclass

from airforesight.flight.autopilot import HEARTBEAT_TIMEOUT_S
from airforesight.flight.fence import Fence
from airforesight.flight.obstacle_stop import ObstacleStop
from airforesight.flight.offboard_settings import OffboardSettings
from airforesight.flight.vector import ZERO, Vector, clamp
from airforesight.geometry.frames import wrap_angle

SLIP_M_S = 0.5
"""How fast the position may move beyond what the velocity explains. Interpolated trajectories need a little."""
BRAKING_SHARE = 0.6
"""Of the acceleration limit. The rest is left to PX4, to correct errors with."""
CLOSING_SHARE = 0.3
CLOSING_GAIN_PER_S = 1.5
ABSURD = 1e6
"""No position, speed or angle is this large, and arithmetic on smaller ones cannot overflow."""
OBSTACLE = "stop_distance_m"
_EFFORTS = (1.0, 0.1)
"""Shares of the acceleration limit, tried in turn."""


@dataclass(frozen=True)
class Motion:
    """A setpoint in scalars."""

    position_m: Vector
    velocity_m_s: Vector
    acceleration_m_s2: Vector
    yaw_rad: float


class Envelope:
    """Moves a setpoint of its own towards each target. A target that it can reach in one step passes unchanged."""

    def __init__(self, settings: OffboardSettings, start: Motion, fence: Fence, obstacles: ObstacleStop) -> None:
        self._settings, self._fence, self._obstacles = settings, fence, obstacles
        self._braking_m_s2 = BRAKING_SHARE * settings.max_acceleration_m_s2
        self.motion = start
        self.stopped_by = ""
        """The parameter of the fence that refused the last step, or OBSTACLE, or an empty string."""

    def follow(self, target: Motion, vehicle_m: Vector, dt_s: float) -> Motion:
        """Steps towards `target`, with the vehicle measured at `vehicle_m`."""
        before = self.motion
        step = self._pursue(target, vehicle_m, self._settings.max_acceleration_m_s2, dt_s)
        if self._settings.stop_distance_m and self._obstacles.blocks(
            step.position_m, self._braking_m(step.velocity_m_s)
        ):
            self.motion = before
            self.brake(dt_s)
            self.stopped_by = OBSTACLE
        return self.motion

    def approach(self, point_m: Vector, vehicle_m: Vector, dt_s: float, max_speed_m_s: float = math.inf) -> Motion:
        """Steps gently towards rest at `point_m`. It is for the take-off, which starts within reach of the ground."""
        target = Motion(point_m, ZERO, ZERO, self.motion.yaw_rad)
        return self._pursue(target, vehicle_m, self._braking_m_s2, dt_s, max_speed_m_s)

    def brake(self, dt_s: float) -> Motion:
        """Slows along a straight line, which keeps the stopping point where it is, and then hovers."""
        now = self.motion
        change_m_s = (now.velocity_m_s * -1.0).capped(self._braking_m_s2 * dt_s)
        moving_s = change_m_s.length / self._braking_m_s2
        position_m = now.position_m + (now.velocity_m_s + change_m_s * 0.5) * moving_s
        self.motion = Motion(position_m, now.velocity_m_s + change_m_s, change_m_s * (1 / dt_s), now.yaw_rad)
        self.stopped_by = ""
        return self.motion

    def _pursue(
        self, target: Motion, vehicle_m: Vector, limit_m_s2: float, dt_s: float, max_speed_m_s: float = math.inf
    ) -> Motion:
        size = target.position_m.length + target.velocity_m_s.length + target.acceleration_m_s2.length
        if not size + abs(target.yaw_rad) < ABSURD:
            return self.brake(dt_s)
        step, stopped_by = None, ""
        # Near the fence it eases off. Full thrust and full braking by turns would shake the vehicle.
        for share in _EFFORTS:
            trial = self._step_towards(target, share * limit_m_s2, dt_s, max_speed_m_s)
            if not (parameter := self._fence_in_the_way(trial)):
                step = trial
                break
            stopped_by = parameter
        if step is None or self._outruns(step, vehicle_m):
            self.brake(dt_s)
        else:
            self.motion = step
        self.stopped_by = stopped_by
        return self.motion

    def _step_towards(self, target: Motion, limit_m_s2: float, dt_s: float, max_speed_m_s: float) -> Motion:
        now, slip_m = self.motion, SLIP_M_S * dt_s
        gap_m = target.position_m - now.position_m - (now.velocity_m_s + target.velocity_m_s) * (dt_s / 2)
        wanted_m_s = self._within_speed_limits(target.velocity_m_s + self._closing_velocity_m_s(gap_m, slip_m))
        velocity_m_s = _towards(now.velocity_m_s, wanted_m_s.capped(max_speed_m_s), limit_m_s2 * dt_s)
        coasted_m = now.position_m + (now.velocity_m_s + velocity_m_s) * (dt_s / 2)
        if velocity_m_s == target.velocity_m_s:
            acceleration_m_s2 = target.acceleration_m_s2.capped(limit_m_s2)
        else:
            acceleration_m_s2 = (velocity_m_s - now.velocity_m_s) * (1 / dt_s)
        # Slipping across a wide gap, tick after tick, would add to a velocity that is already at its limit.
        position_m = _towards(coasted_m, target.position_m, slip_m) if gap_m.length <= slip_m else coasted_m
        turn_rad = math.radians(self._settings.max_yaw_rate_deg_s) * dt_s
        yaw_rad = wrap_angle(now.yaw_rad + clamp(wrap_angle(target.yaw_rad - now.yaw_rad), -turn_rad, turn_rad))
        return Motion(position_m, velocity_m_s, acceleration_m_s2, yaw_rad)

    def _closing_velocity_m_s(self, gap_m: Vector, slip_m: float) -> Vector:
        """Closes a gap that is too wide to slip across, slowly enough to stop at its end."""
        distance_m = gap_m.length
        if distance_m <= slip_m:
            return ZERO
        stoppable_m_s = math.sqrt(2 * CLOSING_SHARE * self._settings.max_acceleration_m_s2 * distance_m)
        return gap_m * min(CLOSING_GAIN_PER_S, stoppable_m_s / distance_m)

    def _within_speed_limits(self, velocity_m_s: Vector) -> Vector:
        """Scales all axes alike, since the direction is what was checked for obstacles."""
        excess = max(
            velocity_m_s.horizontal_length / self._settings.max_speed_m_s,
            velocity_m_s.z / self._settings.max_climb_m_s,
            -velocity_m_s.z / self._settings.max_descent_m_s,
        )
        return velocity_m_s * (1 / excess) if excess > 1 else velocity_m_s

    def _braking_m(self, velocity_m_s: Vector) -> Vector:
        return velocity_m_s * (velocity_m_s.length / (2 * self._braking_m_s2))

    def _fence_in_the_way(self, step: Motion) -> str:
        """The parameter of the fence that `step` could carry the vehicle over, or further beyond."""
        sped_m_s = step.velocity_m_s + step.acceleration_m_s2 * (HEARTBEAT_TIMEOUT_S / 2)
        breach_m, parameter = max(self._breach_m(step.position_m, each) for each in (step.velocity_m_s, sped_m_s))
        is_worse = breach_m > 0 and breach_m >= self._breach_m(self.motion.position_m, self.motion.velocity_m_s)[0]
        return parameter if is_worse else ""

    def _breach_m(self, position_m: Vector, velocity_m_s: Vector) -> tuple[float, str]:
        """If this computer or its link died now, PX4 would fly this setpoint on until it missed the heartbeat."""
        return self._fence.breach_m(position_m, velocity_m_s * HEARTBEAT_TIMEOUT_S + self._braking_m(velocity_m_s))

    def _outruns(self, step: Motion, vehicle_m: Vector) -> bool:
        """PX4 closes a gap at its own top speed, so the setpoint waits for a vehicle that has fallen behind."""
        lead_m = (step.position_m - vehicle_m).length
        return lead_m > self._settings.max_lead_m and lead_m > (self.motion.position_m - vehicle_m).length


def _towards(start: Vector, end: Vector, reach: float) -> Vector:
    gap = end - start
    return end if gap.length <= reach else start + gap.capped(reach)
