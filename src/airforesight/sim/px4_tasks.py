"""The setpoints that PX4 flies in each mode, in its own local frame."""

import math
from dataclasses import replace

from airforesight.flight.autopilot import Mode
from airforesight.flight.envelope import Motion
from airforesight.flight.vector import UNCONTROLLED, ZERO, Vector, clamp
from airforesight.sim.px4_control import MAX_CLIMB_M_S, MAX_DESCENT_M_S, is_flyable

ACCELERATION_M_S2 = 3.0
CRUISE_M_S = 5.0
APPROACH_GAIN_PER_S = 0.5
RETURN_HEIGHT_M = 30.0
ACCEPTANCE_M = 0.8
LAND_SPEED_M_S = 0.7
SLOW_BELOW_M, FAST_ABOVE_M = 5.0, 10.0
INVALID_SETPOINT_GRACE_S = 0.2

_STAND_STILL = Motion(UNCONTROLLED, ZERO, UNCONTROLLED, math.nan)


class OffboardTask:
    """Flies the last setpoint as it is, however old."""

    def __init__(self) -> None:
        self._setpoint = _STAND_STILL
        self._invalid_s = math.inf

    def accept(self, setpoint: Motion, now_s: float) -> None:
        if is_flyable(setpoint):
            self._setpoint, self._invalid_s = setpoint, math.inf
        else:
            self._invalid_s = min(self._invalid_s, now_s)

    def shift(self, shift_m: Vector, turn_rad: float) -> None:
        """An estimator reset moves the setpoint that is held, but not the next one to arrive."""
        held = self._setpoint
        self._setpoint = replace(held, position_m=held.position_m + shift_m, yaw_rad=held.yaw_rad + turn_rad)

    def setpoint(self, now_s: float) -> Motion:
        return _STAND_STILL if now_s - self._invalid_s > INVALID_SETPOINT_GRACE_S else self._setpoint


class AutomaticTask:
    """Return, Land, and for every other mode a hover, as with the sticks centred."""

    def __init__(self, mode: Mode, vehicle: Motion, home_m: Vector) -> None:
        self._position_m, self._velocity_m_s = vehicle.position_m, vehicle.velocity_m_s
        self._lands = mode in (Mode.RETURN, Mode.LAND, Mode.DESCEND)
        self._top_descent_m_s = LAND_SPEED_M_S if mode is Mode.DESCEND else MAX_DESCENT_M_S
        self._route_m: list[Vector] = []
        if mode is Mode.RETURN:
            altitude_m = max(vehicle.position_m.z, home_m.z + RETURN_HEIGHT_M)
            self._route_m = [vehicle.position_m.with_z(altitude_m), home_m.with_z(altitude_m)]

    def shift(self, shift_m: Vector) -> None:
        self._position_m += shift_m
        self._route_m = [point_m + shift_m for point_m in self._route_m]

    def step(self, height_m: float, dt_s: float) -> Motion:
        if self._route_m and (self._route_m[0] - self._position_m).length < ACCEPTANCE_M:
            reached_m = self._route_m.pop(0)
            if not self._route_m:
                self._position_m, self._velocity_m_s = reached_m, ZERO
        descending = self._lands and not self._route_m
        wanted_m_s = ZERO
        if self._route_m:
            wanted_m_s = ((self._route_m[0] - self._position_m) * APPROACH_GAIN_PER_S).capped(CRUISE_M_S)
            wanted_m_s = wanted_m_s.with_z(min(wanted_m_s.z, MAX_CLIMB_M_S))
        elif descending:
            share = clamp((height_m - SLOW_BELOW_M) / (FAST_ABOVE_M - SLOW_BELOW_M), 0.0, 1.0)
            wanted_m_s = ZERO.with_z(-LAND_SPEED_M_S - share * (self._top_descent_m_s - LAND_SPEED_M_S))
        change_m_s = (wanted_m_s - self._velocity_m_s).capped(ACCELERATION_M_S2 * dt_s)
        self._velocity_m_s += change_m_s
        self._position_m += self._velocity_m_s * dt_s
        position_m = self._position_m.with_z(math.nan) if descending else self._position_m
        return Motion(position_m, self._velocity_m_s, change_m_s * (1 / dt_s), math.nan)
