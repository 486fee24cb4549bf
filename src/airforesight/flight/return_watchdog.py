"""Decides when `offboard` must leave a low-battery return to PX4. It does not depend on the mission node."""

import math

from airforesight.flight.autopilot import Mode
from airforesight.flight.signals import LOW_BATTERY_STATES, FuelState

UNATTENDED_TIMEOUT_S = 3.0
"""How long a return may be due without the mission commanding one."""
BUDGET_TIMEOUT_S = 30.0
"""How long the vehicle may stay airborne without an energy budget. It allows for a short outage of the monitor."""


class ReturnWatchdog:
    """Tracks the fuel monitor's reports. It stays inactive until the first valid one, without which no goal starts."""

    def __init__(self) -> None:
        self._state: FuelState | None = None
        self._budget_time_s = self._unattended_since_s = math.inf

    def on_fuel_state(self, state: FuelState, now_s: float) -> None:
        if state is FuelState.NOT_READY:
            return
        self._budget_time_s = now_s
        # HOME says nothing about the charge.
        if state is not FuelState.HOME:
            self._state = state

    def update(self, now_s: float, *, is_attended: bool) -> None:
        """`is_attended` is False while a return is due, we have the vehicle, and the mission commands no descent."""
        self._unattended_since_s = math.inf if is_attended else min(self._unattended_since_s, now_s)

    def has_expired(self, now_s: float) -> bool:
        return now_s - self._unattended_since_s >= UNATTENDED_TIMEOUT_S

    def get_return_reason(self, now_s: float) -> str:
        """Returns why the vehicle must not be left in Hold, or an empty string."""
        if self._state in LOW_BATTERY_STATES:
            return "The battery is low"
        if now_s - self._budget_time_s > BUDGET_TIMEOUT_S:
            return f"The fuel monitor gave no budget for {BUDGET_TIMEOUT_S:g} s"
        return ""

    @property
    def fallback_mode(self) -> Mode:
        """The PX4 mode that brings the vehicle down: Land if the charge covers nothing more, else Return."""
        return Mode.LAND if self._state is FuelState.EMPTY else Mode.RETURN
