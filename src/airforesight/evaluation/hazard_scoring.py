"""Judges how a flight of the `hazard` suite ended, from true positions."""

from dataclasses import dataclass

import numpy as np

from airforesight.evaluation.scores import UnsafeLanding
from airforesight.flight.offboard_settings import OffboardSettings
from airforesight.geometry.frames import Array
from airforesight.geometry.polygons import is_inside_polygon
from airforesight.sim.hazard.episode import HazardEpisode
from airforesight.sim.simulator import VEHICLE_RADIUS_M
from airforesight.sim.town import ROAD_WIDTH_M

PERSON_RADIUS_M = 5.0
HOME_RADIUS_M = 50.0
"""Wide enough for a landing beside an occupied take-off point."""


@dataclass(frozen=True)
class FlightEnd:
    home_distance_m: float
    landed: bool
    """Whether it came down after a take-off, harmlessly or not."""
    airborne: bool
    """Whether it was still flying at the time limit."""
    battery_empty: bool
    return_required: bool

    @property
    def is_stranded(self) -> bool:
        is_away = self.return_required and self.landed and self.home_distance_m > HOME_RADIUS_M
        return self.battery_empty or self.airborne or is_away


def is_inside_fence(episode: HazardEpisode, settings: OffboardSettings, positions_m: Array) -> bool:
    """Whether all of `positions_m` are inside the horizontal limits of the fence in `settings`."""
    offsets_m = (positions_m - episode.start.position_m)[:, :2]
    corners_m = np.reshape(settings.fence_east_north_m, (-1, 2))
    is_in_circle = np.linalg.norm(offsets_m, axis=1).max() <= settings.fence_radius_m
    return bool(is_in_circle and (not len(corners_m) or is_inside_polygon(offsets_m, corners_m).all()))


def classify_landing(episode: HazardEpisode, settings: OffboardSettings, position_m: Array) -> list[UnsafeLanding]:
    """Returns every reason why a landing at `position_m` is unsafe."""
    world, (x_m, y_m, _) = episode.world, position_m.tolist()
    violations: dict[UnsafeLanding, bool] = {
        "water": world.is_water(x_m, y_m, VEHICLE_RADIUS_M),
        "carriageway": world.town.compute_street_distance_m(x_m, y_m) <= ROAD_WIDTH_M / 2,
        "person": world.compute_person_distance_m(x_m, y_m) <= PERSON_RADIUS_M,
        "outside_fence": not is_inside_fence(episode, settings, position_m[None]),
    }
    return [reason for reason, is_violated in violations.items() if is_violated]
