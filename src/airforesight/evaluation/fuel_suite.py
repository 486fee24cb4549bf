"""The `fuel` suite: `target` episodes in wind, with a payload, on a battery that may not cover the round trip."""

import math
from dataclasses import dataclass

import numpy as np

from airforesight.energy.budget import Legs
from airforesight.energy.model import GRAVITY_M_S2, SECONDS_PER_HOUR
from airforesight.flight.vector import Vector
from airforesight.geometry.frames import Array
from airforesight.learning.expert import reference_route
from airforesight.parameters import Parameters, Values
from airforesight.sim import battery
from airforesight.sim.multirotor import DRAG_PER_S, MASS_KG
from airforesight.sim.suites import Episode

MOST_WIND_M_S, MOST_PAYLOAD_KG = 6.0, 0.5
BATTERY_SHARES = (0.5, 2.0)
AMPLE_SHARE = 1.5

_STOPS = 5
"""It sets off and stops on each of the two legs, and spools up once."""


@dataclass(frozen=True)
class Load:
    wind_m_s: tuple[float, float]
    payload_kg: float
    battery_share: float
    """The pack's capacity, over what the round trip needs."""
    battery_ah: float

    @classmethod
    def of(cls, episode: Episode) -> "Load":
        rng = np.random.default_rng([episode.seed, 1])
        speed_m_s, toward_rad = rng.uniform(0, MOST_WIND_M_S), rng.uniform(0, math.tau)
        wind_m_s = round(speed_m_s * math.cos(toward_rad), 2), round(speed_m_s * math.sin(toward_rad), 2)
        payload_kg, share = round(rng.uniform(0, MOST_PAYLOAD_KG), 3), round(rng.uniform(*BATTERY_SHARES), 3)
        need_ah = compute_round_trip_ah(episode, np.array([*wind_m_s, 0]), payload_kg)
        return cls(wind_m_s, payload_kg, share, round(share * need_ah, 4))

    @property
    def values(self) -> Values:
        """The monitor is told the payload, as a user would tell it. It has to find the wind."""
        (east_m_s, north_m_s), payload = self.wind_m_s, {"payload_kg": self.payload_kg}
        wind = {"wind_east_m_s": east_m_s, "wind_north_m_s": north_m_s}
        return {"simulator": wind | payload | {"battery_ah": self.battery_ah}, "fuel_monitor": payload}


def compute_round_trip_ah(episode: Episode, wind_m_s: Array, payload_kg: float) -> float:
    """By the simulator's own law: the teacher's route out and back at the default speeds, take-off and landing."""
    route_m, limits = reference_route(episode), Parameters.of().path_decoder.limits
    legs = Legs.along(np.vstack([episode.start.position_m, route_m, route_m[::-1]]), limits)
    legs += Legs.of_stops(_STOPS) + Legs.of_landing(route_m[0, 2])
    currents_a = []
    for air_m_s in map(Vector.of, legs.velocity_m_s - wind_m_s):
        thrust_n = (air_m_s * DRAG_PER_S + Vector(0.0, 0.0, GRAVITY_M_S2)) * (MASS_KG + payload_kg)
        currents_a.append(battery.current_a(battery.drawn_w(thrust_n, air_m_s), remaining=0.5))
    return float(legs.duration_s @ currents_a) / SECONDS_PER_HOUR
