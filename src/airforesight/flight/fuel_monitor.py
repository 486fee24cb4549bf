"""The core of the `fuel_monitor` node: keeps the budget, says when to turn home, and leads the way there."""

import math
from collections.abc import Iterator

import numpy as np

from airforesight.energy.budget import Budget, Legs
from airforesight.energy.meter import Meter
from airforesight.flight.autopilot import Battery
from airforesight.flight.fuel_settings import FuelMonitorSettings
from airforesight.flight.signals import HOMEWARD, FuelState, Health, Order, Phase, Report, Waypoint
from airforesight.geometry.frames import Array, Odometry
from airforesight.geometry.routes import resampled
from airforesight.planning.limits import Limits
from airforesight.planning.trail import Trail

STEP_PERIOD_S = 0.2

_CELL_V = 3.7
_LIFT_OFF_M = 0.3
_LEAD_M = 13.0
"""The path decoder flies at full speed toward a waypoint this far off."""
_HOME_M, _HOME_M_S = 1.2, 0.8
_STOPS_TO_TURN, _STOPS_TO_TAKE_OFF = 2, 2
_CRUISING_M_S, _TRIAL_M = 1.0, 100.0
_NO_TELEMETRY = (
    "PX4 reports no state of charge on fmu/out/battery_status: connect the power module, "
    "or set fuel_monitor's empty_v and full_v if PX4 has only a voltage."
)


class FuelMonitor:
    def __init__(self, settings: FuelMonitorSettings) -> None:
        self._settings = settings
        model, self._bound = settings.aircraft()
        self.meter = Meter(model, settings.payload_kg)
        self.budget: Budget | None = None
        self.ground_height_m, self.speed_limit_m_s = math.nan, math.inf
        """The path decoder's: the terrain's z under the vehicle, and the speed that its depth range allows."""
        self._order: Order | None = None
        self._odometry: Odometry | None = None
        self._trail: Trail | None = None
        self._landed = False
        self._measured_w: float | None = None
        self._has_charge = False
        """Whether the last battery message gave a charge. In flight, whether any has since the ground."""
        self._is_low = False
        """Latched until the landing, so that a recovering reading or a shorter way cannot end a return."""
        self._verdict = (FuelState.NOT_READY, "the way home is unknown: start airforesight before take-off.")

    def on_order(self, order: Order) -> None:
        self._order = order

    def on_odometry(self, odometry: Odometry) -> None:
        self._odometry = odometry

    def on_landed(self, landed: bool) -> None:
        self._landed = landed

    def on_battery(self, battery: Battery, now_s: float) -> None:
        settings, gauge, charge = self._settings, self.meter.gauge, battery.remaining
        if math.isnan(charge) and settings.full_v:
            charge = float(np.interp(battery.voltage_v, (settings.empty_v, settings.full_v), (0, 1)))
        gauge.stated_wh = settings.capacity_wh or battery.capacity_ah * battery.cells * _CELL_V
        gauge.read(charge, now_s)
        self._has_charge = math.isfinite(charge) or (self._has_charge and not self._landed)
        self._measured_w = battery.voltage_v * battery.current_a

    def step(self, now_s: float) -> Waypoint | None:
        """Call it every STEP_PERIOD_S. On the way home, it gives the waypoint."""
        if (odometry := self._odometry) is None:
            return None
        position_m, order = odometry.pose.position_m, self._order
        if self._landed:
            self._trail = Trail(position_m, 2 * self._settings.clearance_m)
        if (trail := self._trail) is None or self._measured_w is None:
            return None
        flying = math.dist(position_m, trail.home_m) > _LIFT_OFF_M
        self.meter.update(odometry, self._measured_w, now_s, flying=flying)
        homeward = order is not None and order.phase in HOMEWARD
        if not homeward:
            # Or a detour round an obstacle would become the way home, and turn the vehicle back.
            trail.add(position_m)
        route_m = trail.way_home(position_m)
        self._judge(odometry, route_m, trail.home_m[2], flying=flying, homeward=homeward)
        if not (order and homeward):
            return None
        return Waypoint.straight(order.goal_id, odometry, resampled(route_m, _LEAD_M, 1)[0])

    def report(self, _now_s: float) -> Report[FuelState]:
        return Report(self._order.goal_id if self._order else 0, *self._verdict)

    def health(self, _now_s: float) -> Iterator[Health]:
        (state, detail), budget = self._verdict, self.budget
        values = {**vars(budget), "margin_wh": budget.margin_wh} if budget else {}
        yield Health("budget", "" if state in (FuelState.READY, FuelState.HOME) else detail, values)

    @property
    def fuel_fraction(self) -> float:
        return self.budget.fuel_fraction if self.budget and self._settings.enforce_budget else 1.0

    @property
    def _limits(self) -> Limits:
        limits = self._settings.limits
        return limits._replace(speed_m_s=min(limits.speed_m_s, self.speed_limit_m_s))

    def _judge(self, odometry: Odometry, route_m: Array, ground_m: float, *, flying: bool, homeward: bool) -> None:
        settings, meter, gauge = self._settings, self.meter, self.meter.gauge
        if flying:
            cruise_wh = meter.cost_wh(Legs.along(route_m, self._limits))
            expected_wh = cruise_wh + meter.cost_wh(Legs.of_landing(route_m[-1, 2] - ground_m))
            stops = 1 if homeward else _STOPS_TO_TURN
        else:
            climb = Legs.along(np.array([[0, 0, 0], [0, 0, settings.takeoff_height_m]]), settings.limits)
            expected_wh = meter.cost_wh(climb + Legs.of_landing(settings.takeoff_height_m))
            stops = _STOPS_TO_TURN + _STOPS_TO_TAKE_OFF
        capacity_wh, charge = gauge.capacity_wh, gauge.charge
        remaining_wh, reserve_wh = charge * capacity_wh, settings.reserve * capacity_wh
        return_wh = self._bound * (expected_wh + meter.cost_wh(Legs.of_stops(stops)))
        range_m = max(remaining_wh - return_wh - reserve_wh, 0.0) / self._there_and_back_wh_per_m(odometry)
        self.budget = budget = Budget(charge, remaining_wh, return_wh, reserve_wh, range_m, meter.basis)

        spare_wh = remaining_wh - settings.emergency * capacity_wh
        terrain_m = self.ground_height_m if math.isfinite(self.ground_height_m) else ground_m
        landing_wh = meter.cost_wh(Legs.of_landing(route_m[0, 2] - terrain_m))
        is_home = math.dist(route_m[0, :2], route_m[-1, :2]) < _HOME_M
        is_short = (settings.enforce_budget and budget.margin_wh < 0) or charge < settings.return_below
        # The reading sags as the motors start, so the climb does not latch.
        may_latch = flying and (self._order is None or self._order.phase is not Phase.TAKEOFF)
        self._is_low = flying and (self._is_low or (is_short and may_latch))
        left = f"the battery is at {charge:.0%}"
        if settings.enforce_budget and not self._has_charge:
            self._verdict = FuelState.NOT_READY, _NO_TELEMETRY
        elif not flying:
            self._verdict = _before_take_off(budget, is_short=is_short)
        elif homeward and is_home and np.linalg.norm(odometry.velocity_m_s) < _HOME_M_S:
            self._verdict = FuelState.HOME, ""
        elif settings.enforce_budget and spare_wh < landing_wh:
            self._verdict = FuelState.EMPTY, f"{left}, which covers only a landing on the spot."
        elif settings.enforce_budget and spare_wh < expected_wh:
            self._verdict = FuelState.OUT_OF_REACH, f"{left}, which does not cover the way home."
        elif is_short or self._is_low:
            self._verdict = FuelState.TURN_HOME, f"{left}, so the vehicle turned home: charge it, or fit a larger one."
        else:
            self._verdict = FuelState.READY, ""

    def _there_and_back_wh_per_m(self, odometry: Odometry) -> float:
        """Along the present heading. In a hover, into the wind and back, which is the dearest."""
        velocity_m_s, wind_m_s = odometry.velocity_m_s, self.meter.wind_m_s
        east, north, _ = velocity_m_s if math.hypot(*velocity_m_s[:2]) > _CRUISING_M_S else wind_m_s
        heading_rad, limits = math.atan2(north, east), self._limits
        way_m = _TRIAL_M * np.array([[0, 0, 0], [math.cos(heading_rad), math.sin(heading_rad), 0]])
        out_wh, back_wh = (self.meter.cost_wh(Legs.along(each, limits)) for each in (way_m, way_m[::-1]))
        return (out_wh + self._bound * back_wh) / _TRIAL_M


def _before_take_off(budget: Budget, *, is_short: bool) -> tuple[FuelState, str]:
    if is_short:
        return FuelState.REFUSED, (
            f"the battery is at {budget.charge:.0%}, or {budget.remaining_wh:.1f} Wh, and the climb, the landing and "
            f"the reserve take {budget.return_wh + budget.reserve_wh:.1f} Wh: charge it, or fit a larger one."
        )
    return FuelState.READY, f"The battery reaches {budget.range_m:.0f} m and back ({budget.basis})."
