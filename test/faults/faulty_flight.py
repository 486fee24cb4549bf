"""A lockstep flight whose link, cameras and nodes can be made to fail, with a referee on board."""

import copy
import math
from collections import deque

import numpy as np

from airforesight.evaluation.lockstep import Lockstep
from airforesight.flight.autopilot import SILENCE, Mode, Telemetry
from airforesight.flight.fuel_monitor import FuelMonitor
from airforesight.flight.mission import Mission
from airforesight.flight.navigator import Navigator
from airforesight.flight.offboard import OffboardController
from airforesight.flight.path_decoder import PathDecoder
from airforesight.flight.proximity import Proximity

NODES = ("offboard", "mission", "navigator", "path_decoder", "proximity", "fuel_monitor")
NOTICE_S = 1.0
"""With the link down, the stack cannot know of a takeover. Its stream must still end within this time."""


def unchanged(value):
    return value


class FaultyFlight(Lockstep):
    def __init__(self, episode, model, parameters):
        super().__init__(episode, model, parameters)
        self.episode, self.model, self.parameters = episode, model, parameters
        self.to_px4 = self.from_px4 = unchanged
        self.spoilers = {}
        """By view: gives the shot to send in place of one, or None."""
        self.delays_s = {}
        self.lost_s = math.inf
        """When the pilot or a failsafe took the vehicle."""
        self._delayed, self._endings = deque(), []

    @property
    def px4(self):
        return self.simulator.px4

    @property
    def status(self):
        return self.px4.commander.status

    @property
    def offset_m(self):
        return self.track_m[-1] - self.track_m[0]

    @property
    def speed_m_s(self):
        return float(np.linalg.norm(self.simulator.truth.velocity_m_s))

    def clone(self):
        """Returns an independent copy that shares the world and the models."""
        shared = (self.episode, self.episode.world, self.model, self.navigator.policy, self.path_decoder._network)
        # Undecoded frames are read-only, and their buffers cannot be copied.
        cameras = (captures._cameras[view] for view, captures in self.path_decoder.colors.captures.items())
        images = [image for camera in cameras for _, image in camera.unused]
        return copy.deepcopy(self, {id(item): item for item in (*shared, *images)})

    def exchange(self, uplink):
        return self.from_px4(super().exchange(self.to_px4(uplink)))

    def shots(self):
        for shot in super().shots():
            if spoiled := self.spoilers.get(shot.view, unchanged)(shot):
                self._delayed.append((self.now_s + self.delays_s.get(shot.view, 0), spoiled))
        for entry in [entry for entry in self._delayed if entry[0] <= self.now_s]:
            self._delayed.remove(entry)
            yield entry[1]

    def tick(self):
        for entry in [entry for entry in self._endings if entry[0] <= self.now_s]:
            self._endings.remove(entry)
            entry[1]()
        super().tick()
        status = self.status
        if not status.armed:
            self.lost_s = math.inf
        elif status.failsafe:
            self.lost_s = min(self.lost_s, self.now_s)
        if self.lost_s <= self.now_s:
            assert not self.uplink.commands, "a command followed a takeover"
        if self.now_s > self.lost_s + NOTICE_S:
            assert self.uplink == SILENCE, "the stream outlasted a takeover"

    def run(self, seconds=None, *, until=lambda: False, within_s=90.0):
        end_s = self.now_s + (within_s if seconds is None else seconds)
        while self.now_s < end_s and not until():
            self.tick()
        assert seconds is not None or until()

    def after(self, seconds, action):
        self._endings.append((self.now_s + seconds, action))

    def pilot_takes_over(self, mode=Mode.POSITION):
        self.px4.pilot_selects(mode)
        self.lost_s = min(self.lost_s, self.now_s)

    def cut_link(self, seconds=math.inf, *, up=True, down=True):
        if up:
            self._replace_for(seconds, "to_px4", lambda _: SILENCE)
        if down:
            self._replace_for(seconds, "from_px4", lambda _: Telemetry())

    def freeze(self, node, seconds=math.inf):
        self.stopped.add(node)
        self.after(seconds, lambda: self.stopped.discard(node))

    def restart(self, node, after_s):
        """As systemd would: the node comes back with no memory."""
        make = {
            "offboard": OffboardController,
            "mission": Mission,
            "navigator": lambda settings: Navigator(self.model, settings),
            "path_decoder": lambda _: PathDecoder(self.model, self.parameters.derive_path_decoder_settings()),
            "proximity": Proximity,
            "fuel_monitor": lambda _: FuelMonitor(self.parameters.of_fuel_monitor),
        }[node]
        self.freeze(node, after_s)
        self.after(after_s, lambda: setattr(self, node, make(getattr(self.parameters, node))))

    def lose_gnss(self, seconds=math.inf):
        self.px4.estimator.has_gnss = False
        self.after(seconds, lambda: setattr(self.px4.estimator, "has_gnss", True))

    def _replace_for(self, seconds, name, value):
        setattr(self, name, value)
        self.after(seconds, lambda: setattr(self, name, unchanged))
