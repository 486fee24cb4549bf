"""The core of the `search` node: feeds a goal's hunt from the cameras, and turns its choices into waypoints."""

import math
from collections.abc import Iterator

import numpy as np

from airforesight.datatypes.tracks import TrackUpdate
from airforesight.errors import InputError
from airforesight.flight.depth_captures import depth_views
from airforesight.flight.rgbd_captures import RgbdCaptures, RgbdSettings
from airforesight.flight.signals import AIRBORNE, Health, Method, Order, Phase, Report, SearchState, Waypoint
from airforesight.geometry.course import Course
from airforesight.geometry.frames import Array, Odometry
from airforesight.language.instruction import Bearing, read_bearing
from airforesight.language.targets import Target, read_targets
from airforesight.perception.settings import DetectorSettings
from airforesight.planning.fence_router import FenceRouter
from airforesight.search.area import corners_of
from airforesight.search.atlas import Atlas
from airforesight.search.find import Find
from airforesight.search.hunt import Hunt
from airforesight.search.reasoning import Look, Reading
from airforesight.search.scenery_scores import DistrictScorer, load_district_scorer
from airforesight.search.settings import HuntSettings

STEER_PERIOD_S = 0.2
_MAP_EVERY_M = 4.0
_SLOW_S = 5.0


class SearchSettings(HuntSettings, DetectorSettings, RgbdSettings):
    """The `perception` node inherits those of the detector and the tracker, unless it has its own."""


def open_district_scorer(settings: SearchSettings) -> DistrictScorer | None:
    """An endpoint scores the districts itself."""
    return load_district_scorer() if settings.map_scores and not settings.endpoint else None


class Search:
    """It reads perception's tracks. With an endpoint, its owner sends each look there and returns the reading."""

    def __init__(self, settings: SearchSettings, score_district: DistrictScorer | None = None) -> None:
        self.captures, self._score_district = RgbdCaptures(settings), score_district
        self.hunt: Hunt | None = None
        self._settings = settings
        self._order: Order | None = None
        self._odometry: Odometry | None = None
        self._targets: list[Target] = []
        self._fence = FenceRouter()
        self._mapped_m = np.full(3, np.inf)
        self._refusal = self._ending = self._reasoner_fault = ""
        self._asked_s: float | None = None
        self._reading_s, self._starved_s = math.nan, math.inf

    def on_odometry(self, odometry: Odometry) -> None:
        self._odometry = odometry
        self.captures.on_odometry(odometry)

    def on_fence(self, corners_m: Array) -> None:
        """Takes the (n, 2) corners of `offboard`'s fence, which the area and the viewpoints stay inside."""
        if self._fence.set_polygon(corners_m) and self.hunt:
            self.hunt.atlas.clip_to_fence(self._fence)

    def on_order(self, order: Order) -> None:
        if self._order is None or order.goal_id != self._order.goal_id:
            self.hunt, self._refusal, self._ending, self._reasoner_fault = None, "", "", ""
            try:
                self._targets = read_targets(order.instruction)
            except InputError as error:
                self._targets, self._refusal = [], str(error)
        self._order = order
        self.captures.set_airborne(order.phase in AIRBORNE)
        if self._is_searching and self.hunt is None and self._odometry and self._targets:
            start_m, vehicle_m = order.start.position_m, self._odometry.pose.position_m
            atlas = Atlas(
                start_m[:2] + corners_of(self._settings, self._course_of(order, vehicle_m)), start_m, vehicle_m
            )
            atlas.clip_to_fence(self._fence)
            self.hunt, self._mapped_m = Hunt(self._settings, self._targets, atlas), np.full(3, np.inf)

    def on_track_update(self, update: TrackUpdate) -> list[Find]:
        """Returns the finds that it confirms."""
        if self.hunt is None or self._settings.endpoint or update.goal_id != self.goal_id:
            return []
        # The landing scan's tracks have the goal's id, but other queries and track ids.
        if self._order and self._order.phase in (Phase.FIND_LANDING, Phase.LAND):
            return []
        return self.hunt.add_track_update(update, self._score_district)

    def wants_colour(self, now_s: float) -> bool:
        if (
            not (self._settings.endpoint and self.hunt and self._odometry and self._is_searching)
            or self._asked_s is not None
        ):
            return False
        return self.hunt.wants_look(self._odometry.pose.position_m, now_s)

    def step(self, now_s: float) -> Look | None:
        """Call it after each frame. It gives a look when the reasoner is free and there is something new to see."""
        capture = self.captures.take_depth(now_s)
        if self.hunt and capture and math.dist(capture.pose.position_m, self._mapped_m) > _MAP_EVERY_M:
            self.hunt.atlas.add_depth(depth_views(capture).values())
            self._mapped_m = capture.pose.position_m
        if not (self.hunt and self.wants_colour(now_s)):
            return None
        if (taken := self.captures.take_frames(self.hunt.atlas.ground_m, now_s)) is None:
            return None
        frames, _ = taken
        self._asked_s, self._starved_s = now_s, math.inf
        return self.hunt.look(frames, frames[0].viewpoint_m, now_s)

    def on_reading(self, look: Look, reading: Reading, now_s: float) -> list[Find]:
        self._reading_s, self._asked_s = now_s - (self._asked_s or now_s), None
        self._reasoner_fault = reading.fault
        return self.hunt.absorb(reading, now_s) if self.hunt and self.hunt.pending is look else []

    def steer(self, now_s: float) -> Waypoint | None:
        """Call it every STEER_PERIOD_S. It never waits for the reasoner, except for a last answer, in a hover."""
        hunt, order, odometry = self.hunt, self._order, self._odometry
        if not (hunt and order and odometry and self._is_searching) or self._ending:
            return None
        vehicle_m = odometry.pose.position_m
        self._starved_s = min(self._starved_s, now_s) if self.wants_colour(now_s) else math.inf
        position_m = hunt.explorer.steer(vehicle_m, odometry.velocity_m_s, now_s) if hunt.wanted else vehicle_m
        if position_m is None and (self._asked_s is None or now_s - self._asked_s > _SLOW_S):
            self._end(hunt, self._reasoner_trouble(now_s).rstrip(".") or "check the description and the area")
        return Waypoint.straight(order.goal_id, odometry, vehicle_m if position_m is None else position_m)

    def report(self, now_s: float) -> Report[SearchState]:
        goal_id = self.goal_id
        if goal_id and self._refusal:
            return Report(goal_id, SearchState.REFUSED, self._refusal)
        if self._ending:
            return Report(goal_id, SearchState.EXHAUSTED, self._ending)
        if fault := self.captures.depth.fault(now_s) or self._coarseness():
            return Report(goal_id, SearchState.NOT_READY, fault)
        if not (self.hunt and self.hunt.wanted):
            return Report(goal_id, SearchState.READY)
        doing = "Having a close look" if self.hunt.explorer.focus else f"Searching for {_listed(self.hunt.wanted)}"
        progress = f"{doing}, with {self.hunt.atlas.inspected_share:.0%} of the area inspected."
        trouble = self._reasoner_trouble(now_s)
        return Report(
            goal_id, SearchState.READY, f"{progress} It goes by geometry, as {trouble}" if trouble else progress
        )

    def health(self, now_s: float) -> Iterator[Health]:
        yield Health("reasoner", self._reasoner_trouble(now_s), {"reading_s": self._reading_s})

    @property
    def goal_id(self) -> int:
        return self._order.goal_id if self._order else 0

    @property
    def _is_searching(self) -> bool:
        return self._order is not None and self._order.phase is Phase.NAVIGATE and self._order.method.searches

    def _course_of(self, order: Order, vehicle_m: Array) -> Course | None:
        """The line that the navigator was told to fly, or has flown."""
        if order.method is not Method.FALLBACK:
            return None
        has_flown = math.dist(vehicle_m, order.start.position_m) > self._settings.side_m / 2
        bearing = read_bearing(order.instruction)
        return bearing.course_from(order.start) if has_flown or bearing != Bearing(0.0) else None

    def _reasoner_trouble(self, now_s: float) -> str:
        waited_s = 0.0 if self._asked_s is None else now_s - self._asked_s
        if self._is_searching and now_s - self._starved_s > _SLOW_S:
            return self.captures.describe_starvation(now_s)
        if self._reasoner_fault:
            return self._reasoner_fault
        if waited_s > _SLOW_S or self._reading_s > _SLOW_S:
            return f"the reasoner takes over {_SLOW_S:g} s a look: use a faster one, or lower `speed_m_s`."
        if self.hunt and self.hunt.endpoint_tracker.penalty:
            return "the reasoner points at things that are not there: use a more able one."
        return ""

    def _coarseness(self) -> str:
        settings, lens = self._settings, self.captures.color.lens_of("front")
        if lens is None or lens.pinhole.fx >= (needed_px := 1.5 * settings.height_m * settings.inspect_px_per_m):
            return ""
        return (
            f"camera 'front' has a focal length of {lens.pinhole.fx:.0f} px, and a search needs {needed_px:.0f}: "
            "send larger images, or lower search's `height_m` or `inspect_px_per_m`."
        )

    def _end(self, hunt: Hunt, why: str) -> None:
        self._ending = (
            f"no {_listed(hunt.wanted)} was found, with {hunt.atlas.inspected_share:.0%} of the area inspected: {why}."
        )


def _listed(targets: list[Target]) -> str:
    return " or ".join(each.phrase for each in targets)
