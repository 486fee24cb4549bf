"""How much of the pack is left, from a reading that may sag, jump, stick or be missing, and from what was spent."""

import math
from collections import deque
from statistics import median
from typing import NamedTuple

from airforesight.energy.model import SECONDS_PER_HOUR
from airforesight.energy.polarization import PolarizationEstimator

_WINDOW_S = 4.0
"""A dip or a spike that lasts under half of this is not seen."""
_SETTLING_S = 8.0
"""A reading drops as the load comes on, which is no measure of the drain."""
_TRUST_S = 2.0
"""The expected drain counts for as much as this much measured flight."""
_JUMP, _STUCK, _NEW_PACK = 0.03, 0.02, 0.1
_UNREAD_CHARGE = 0.5
_ASSUMED_HOVER_H = 1 / 6
_MIN_ASSUMED_FLIGHT_H = 1 / 12
"""At the mean flight power, for an aircraft that draws far more than `hover_w`."""


class _Reading(NamedTuple):
    time_s: float
    spent_wh: float
    charge: float


class Gauge:
    """Charge is a share of the pack. Where its sources disagree, the lower one counts."""

    def __init__(self, hover_w: float) -> None:
        self.stated_wh = math.nan
        """The pack's capacity, if anybody says."""
        self._hover_w = hover_w
        self._forget()

    def _forget(self) -> None:
        """Begins a new pack."""
        self._recent: deque[_Reading] = deque()
        self._first: _Reading | None = None
        self._steady: _Reading | None = None
        self._spent_wh = self._moved_wh = self._measured_wh = self._drop = self._flown_s = 0.0
        self._has_flown = False
        self._polarization = PolarizationEstimator()
        self._unfitted_charge: float | None = None

    def spend(self, power_w: float, duration_s: float, *, flying: bool) -> None:
        self._spent_wh += power_w * duration_s / SECONDS_PER_HOUR
        self._flown_s, self._has_flown = self._flown_s + duration_s if flying else 0.0, self._has_flown or flying
        self._polarization.add_load(power_w, duration_s, flying=flying)
        # A reading is fitted only now, because `power_w` is from the same battery message.
        if flying and self._unfitted_charge is not None:
            self._polarization.add_reading(self._unfitted_charge, self._expected_capacity_wh)
        self._unfitted_charge = None

    def read(self, charge: float, now_s: float) -> None:
        if not math.isfinite(charge):
            return
        if not self._flown_s and self._recent and charge > self._recent[-1].charge + _NEW_PACK:
            self._forget()
        reading = _Reading(now_s, self._spent_wh, charge)
        if not self._recent or charge != self._recent[-1].charge:
            self._moved_wh = self._spent_wh
            self._unfitted_charge = charge
        elif (self._spent_wh - self._moved_wh) / self.capacity_wh > _STUCK:
            return
        self._recent.append(reading)
        while now_s - self._recent[0].time_s > _WINDOW_S:
            self._recent.popleft()
        steady = _Reading(*map(median, zip(*self._recent, strict=True)))
        if self._first is None or not self._has_flown:
            self._first = steady
        self._measure_drain(steady)

    @property
    def capacity_wh(self) -> float:
        """What a whole pack gives at the drain that was measured. That can lower a stated capacity, never raise it."""
        trust_wh = self._hover_w * _TRUST_S / SECONDS_PER_HOUR
        measured_wh = (self._measured_wh + trust_wh) / (max(self._drop, 0.0) + trust_wh / self._expected_capacity_wh)
        if self._polarization.capacity_wh > measured_wh:
            measured_wh = self._polarization.capacity_wh
        return min(measured_wh, self.stated_wh) if self.stated_wh > 0 else measured_wh

    @property
    def charge(self) -> float:
        return max(min(self._by_reading, self._by_count), 0.0)

    @property
    def basis(self) -> tuple[str, str]:
        """Where the charge comes from, and the capacity."""
        capacity = "measured" if self._drop > _JUMP else "assumed"
        if self.capacity_wh > (1 - _NEW_PACK) * self.stated_wh:
            capacity = "stated"
        if self._first is None:
            return "counted from half, as nothing is reported", capacity
        is_stale = (self._spent_wh - self._recent[-1].spent_wh) / self.capacity_wh > _STUCK
        return "counted" if is_stale or self._by_count < self._by_reading - _STUCK else "reported", capacity

    @property
    def _expected_capacity_wh(self) -> float:
        if self.stated_wh > 0:
            return self.stated_wh
        return max(_ASSUMED_HOVER_H * self._hover_w, _MIN_ASSUMED_FLIGHT_H * self._polarization.mean_power_w)

    @property
    def _by_reading(self) -> float:
        capacity_wh, readings = self.capacity_wh, self._recent or [_Reading(0.0, 0.0, _UNREAD_CHARGE)]
        return median(each.charge - (self._spent_wh - each.spent_wh) / capacity_wh for each in readings)

    @property
    def _by_count(self) -> float:
        if self._first is None or not self.stated_wh > 0:
            return 1.0
        return self._first.charge - (self._spent_wh - self._first.spent_wh) / self.stated_wh

    def _measure_drain(self, steady: _Reading) -> None:
        """From one change of the reading to the next, so that one in coarse steps measures as well as any."""
        last = self._steady
        if last and steady.charge == last.charge:
            return
        self._steady = steady if self._flown_s > _SETTLING_S else None
        if last is None or self._steady is None:
            return
        drop, spent_wh = last.charge - steady.charge, steady.spent_wh - last.spent_wh
        if abs(drop - spent_wh / self.capacity_wh) < _JUMP:
            self._drop, self._measured_wh = self._drop + drop, self._measured_wh + spent_wh
