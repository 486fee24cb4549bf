"""An episode's world with a vehicle in it. The simulator node and lockstep evaluation both run this."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from airforesight.flight.autopilot import Telemetry, Uplink
from airforesight.geometry.cameras import VIEWS, Pinhole
from airforesight.geometry.frames import Array, Odometry
from airforesight.perception.rig_settings import MountSettings
from airforesight.sim.battery import CAPACITY_AH, Fields
from airforesight.sim.px4 import Px4StandIn
from airforesight.sim.scene import View
from airforesight.sim.suites import FIRST_TEST_SEED, BaseEpisode
from airforesight.sim.suites import PLACE_DEG as PLACE_DEG
from airforesight.sim.world import BaseWorld

TICK_S = 0.02
CAMERA_HEIGHT_M = 0.2
SEARCH_PX = 1024
"""The side of the colour images that a simulated search is given: as sharp as 720p through a 103° lens."""
VEHICLE_RADIUS_M = 0.5
_HARDEST_TOUCHDOWN_M_S = 2.0


class SimulatorSettings(MountSettings):
    suite: Literal["target", "search", "photo"] = Field(
        default="target", description="The kind of episode that the seed gives."
    )
    seed: int = Field(
        default=FIRST_TEST_SEED, ge=0, lt=2**63, description="Chooses the town, the start and the target."
    )
    site: str = Field(
        default="", description="A LAS or LAZ file, or an OpenDroneMap project, to fly over. It overrides `suite`."
    )
    photos: str = Field(default="", description="The YOLO split from which the `photo` suite builds its worlds.")
    photo_class: str = Field(default="", description="Names the only class in `photos`, or selects one of several.")
    image_px: int = Field(default=192, ge=32, le=1024, description="The side of each camera's square image.")
    detail_px: int = Field(
        default=0, ge=0, le=2048, description="If set, colour has this side, and comes at every second capture."
    )
    ticks_per_capture: int = Field(default=8, ge=1, le=25, description="The cameras fire once in so many 20 ms ticks.")
    wind_east_m_s: float = Field(default=0.0, ge=-15, le=15, description="Mean wind toward the east.")
    wind_north_m_s: float = Field(default=0.0, ge=-15, le=15, description="Mean wind toward the north.")
    battery_ah: float = Field(default=CAPACITY_AH, gt=0, description="The pack's capacity. In Gazebo, 5 last 19 min.")
    battery_polarization_ohm: float = Field(
        default=0.0, ge=0, le=0.1, description="Makes the pack's voltage sag slowly under load. Gazebo's does not."
    )
    battery_fields: Fields = Field(default="all", description="With `sitl`, it reports no current and no capacity.")
    payload_kg: float = Field(default=0.0, ge=0, le=1, description="It costs power. Gazebo carries none.")

    @property
    def colour_px(self) -> int:
        return self.detail_px or self.image_px


class Simulator:
    def __init__(self, episode: BaseEpisode, settings: SimulatorSettings) -> None:
        wind_m_s = np.array([settings.wind_east_m_s, settings.wind_north_m_s, 0.0])
        start_deg = episode.to_lat_lon_deg(episode.start.position_m)
        self.px4 = Px4StandIn(
            episode.start, episode.world.height_m, wind_m_s=wind_m_s, seed=episode.seed, origin_deg=start_deg
        )
        self.px4.battery.capacity_ah, self.px4.battery.fields = settings.battery_ah, settings.battery_fields
        self.px4.battery.polarization_ohm = settings.battery_polarization_ohm
        self.px4.payload_kg = settings.payload_kg
        self.camera = Pinhole.square(settings.image_px)
        self.colour_camera = Pinhole.square(settings.colour_px)
        self._mounts = {view: settings.get_mount(view) for view in VIEWS}
        self.collided = False
        self._world, self._ticks_per_capture, self._ticks = episode.world, settings.ticks_per_capture, 0

    @property
    def truth(self) -> Odometry:
        return self.px4.truth

    @property
    def capture_is_due(self) -> bool:
        return self._ticks % self._ticks_per_capture == 0

    @property
    def colour_is_due(self) -> bool:
        return self._ticks % (self._ticks_per_capture * (1 if self.colour_camera == self.camera else 2)) == 0

    def tick(self, uplink: Uplink, now_s: float) -> Telemetry:
        speed_m_s = math.hypot(*self.truth.velocity_m_s)
        self.px4.receive(uplink, now_s)
        telemetry = self.px4.step(now_s, TICK_S)
        self._ticks += 1
        self.collided |= is_collision(self._world, self.truth.pose.position_m, speed_m_s)
        return telemetry

    def capture(self, camera: Pinhole | None = None) -> Iterator[tuple[str, View]]:
        """Each view is drawn when it is asked for, so that the last one can be on its way meanwhile."""
        pose = self.truth.pose
        rig = replace(pose, position_m=pose.position_m + np.array([0, 0, CAMERA_HEIGHT_M]))
        scene, camera = self._world.scene, camera or self.camera
        return ((view, scene.render(camera, rig @ mount)) for view, mount in self._mounts.items())


def is_collision(world: BaseWorld, position_m: Array, speed_m_s: float) -> bool:
    """The only harmless contact is a gentle one with bare ground. Water, roofs and objects all count."""
    if world.intersects_solid(position_m, VEHICLE_RADIUS_M):
        return True
    x_m, y_m, z_m = position_m.tolist()
    if not z_m < world.height_m(x_m, y_m, VEHICLE_RADIUS_M) + 0.05:
        return False
    return speed_m_s > _HARDEST_TOUCHDOWN_M_S or not world.is_bare_ground(x_m, y_m, VEHICLE_RADIUS_M)
