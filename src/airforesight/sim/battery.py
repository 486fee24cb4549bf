"""A four-cell lithium-polymer pack, and the power that the vehicle draws from it.

On purpose, this is not the law in `energy/`: it has no translational lift, and the pack has losses of its own.
"""

import math
from typing import Literal

from airforesight.energy.model import SECONDS_PER_HOUR
from airforesight.flight.autopilot import Battery, BatteryWarning
from airforesight.flight.vector import Vector

CAPACITY_AH, CELLS = 5.0, 4
FULL_V, EMPTY_V = 16.2, 14.4
RESISTANCE_OHM = 0.03
AVIONICS_W = 20.0
AIR_DENSITY_KG_M3 = 1.225
DISC_AREA_M2 = 4 * math.pi * 0.127**2
"""Four 10-inch propellers."""
EFFICIENCY = 0.55
"""From the pack to the air: controllers, motors and the propellers' figure of merit."""
GAUGE_SAG_PER_A = 0.001
"""PX4's estimate of the charge leans on the voltage, and so reads low under load."""
POLARIZATION_TIME_S = 25.0

Fields = Literal["all", "sitl"]

_WARNING_LEVELS = ((0.05, BatteryWarning.EMERGENCY), (0.07, BatteryWarning.CRITICAL), (0.15, BatteryWarning.LOW))


def drawn_w(thrust_n: Vector, air_velocity_m_s: Vector) -> float:
    """What a hover on this thrust takes, and the work that the thrust does against drag and gravity."""
    hover_w = math.pow(thrust_n.length, 1.5) / math.sqrt(2 * AIR_DENSITY_KG_M3 * DISC_AREA_M2) / EFFICIENCY
    return AVIONICS_W + hover_w + max(thrust_n.dot(air_velocity_m_s), 0.0)


def current_a(power_w: float, remaining: float) -> float:
    resting_v = EMPTY_V + (FULL_V - EMPTY_V) * remaining
    return (resting_v - math.sqrt(max(resting_v**2 - 4 * RESISTANCE_OHM * power_w, 0.0))) / (2 * RESISTANCE_OHM)


class Pack:
    def __init__(self) -> None:
        self.remaining = 1.0
        """The share of the charge that is left. Set it to start with a used pack."""
        self.capacity_ah = CAPACITY_AH
        self.fields: Fields = "all"
        self.polarization_ohm = 0.0
        """The resistance of a parallel RC element, which makes the voltage sag slowly under load. 0 disables it.

        PX4 does not compensate that sag, so the reported charge falls with it: by 0.2 in a hover at 0.02 ohm.
        """
        self.polarization_time_s = POLARIZATION_TIME_S
        self._current_a = self._polarization_v = 0.0

    def drain(self, power_w: float, dt_s: float) -> None:
        self._current_a = current_a(power_w, self._apparent_charge)
        settled_v = self.polarization_ohm * self._current_a
        self._polarization_v -= math.expm1(-dt_s / self.polarization_time_s) * (settled_v - self._polarization_v)
        self.remaining = max(0.0, self.remaining - self._current_a * dt_s / (self.capacity_ah * SECONDS_PER_HOUR))

    @property
    def state(self) -> Battery:
        charge = max(self._apparent_charge, 0.0)
        warning = next((warning for level, warning in _WARNING_LEVELS if charge < level), BatteryWarning.NONE)
        voltage_v = EMPTY_V + (FULL_V - EMPTY_V) * self._apparent_charge - RESISTANCE_OHM * self._current_a
        if self.fields == "sitl":
            return Battery(voltage_v, math.nan, charge, warning, math.nan, CELLS)
        shown = max(charge - GAUGE_SAG_PER_A * self._current_a, 0.0)
        return Battery(voltage_v, self._current_a, shown, warning, self.capacity_ah, CELLS)

    @property
    def _apparent_charge(self) -> float:
        """The state of charge at which a rested pack has this pack's voltage behind its series resistance."""
        return self.remaining - self._polarization_v / (FULL_V - EMPTY_V)
