"""Finds a landing site, descends on it while it stays clear, and goes around when it does not."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from airforesight.geometry.frames import Array
from airforesight.perception.ground import GroundPlane
from airforesight.perception.motion_stereo import ColorView
from airforesight.planning.landing import SiteAssessment, SiteContext
from airforesight.planning.landing_map import LandingMap
from airforesight.planning.world_model import WorldModel

_SURVEY_HEIGHT_M = 20.0
"""From here a 90 degree camera covers 40 m, and a person spans several pixels."""

_TRANSFER_HEIGHT_M = 10.0
"""The flight to a site stays this high, unless the site is near."""
_MIN_TRANSFER_DISTANCE_M, _DESCENT_RADIUS_M, _HANDOVER_RADIUS_M = 8.0, 1.5, 0.6
_AIM_MARGIN_M, _HANDOVER_MARGIN_M = 0.5, 1.4
_HANDOVER_SPEED_M_S = 0.4
_UNCLEAR_FRAME_COUNT = 2
_PROGRESS_M, _PROGRESS_TIMEOUT_S = 0.5, 6.0
_DEPTH_COLUMNS = {"down": 128}
_LEVEL_DEPTH_COLUMNS = 64
_ASSESSMENT_PERIOD_S = 0.25
_HOME_M = 2.0
_SPIRAL_PITCH_M, _SPIRAL_SPEED_M_S, _SPIRAL_DURATION_S = 25.0, 4.0, 90.0


@dataclass(frozen=True, eq=False)
class LandingMove:
    move_m: Array
    site_z_m: float | None = None
    """The site's height, if this is the vertical descent on it."""


@dataclass
class _Site:
    position_m: Array
    progress_s: float
    remaining_m: float = math.inf
    unclear_count: int = 0


class LandingApproach:
    """Lives for one landing."""

    def __init__(self, home_m: Array | None, min_height_m: float, is_allowed: Callable[[Array], Array]) -> None:
        """The descent ends just above `min_height_m`, where the autopilot's own landing takes over.

        Args:
            home_m: The take-off point, if it is known.
            is_allowed: Maps (n, 2) points to a mask of those at which the vehicle may land.
        """
        self._home_m, self._min_height_m, self._is_allowed = home_m, min_height_m, is_allowed
        self._map = LandingMap()
        self._site: _Site | None = None
        self._rejected_m = np.empty((0, 2))
        self._ground = GroundPlane(np.zeros(3), np.zeros(2))
        self._assessed_s, self._spiral_started_s = -math.inf, math.inf
        self._survey_height_m, self._has_downward_depth = _SURVEY_HEIGHT_M, True
        self.detections_m: Array = np.empty((0, 3))
        """The people and vehicles that perception reports."""
        self.is_ready = False
        """Whether the vehicle is at the end of its descent, over a clear site."""

    def observe(
        self, world: WorldModel, ground: GroundPlane, color: ColorView | None, position_m: Array, now_s: float
    ) -> None:
        """Adds the newest frames to the map, and then checks the site or selects one. `color` looks down."""
        if now_s - self._assessed_s < _ASSESSMENT_PERIOD_S:
            return
        self._assessed_s, self._ground = now_s, ground
        self._map.recenter(position_m)
        views = world.views
        thinned = (view.thinned(_DEPTH_COLUMNS.get(name, _LEVEL_DEPTH_COLUMNS)) for name, view in views.items())
        self._map.add_depth(thinned, ground)
        self._has_downward_depth = "down" in views
        if self._has_downward_depth:
            self._map.add_holes(world.binned_views["down"], world.sensor_ranges_m["down"], ground)
        if color:
            self._map.add_color(color, ground)
        self._survey_height_m = _SURVEY_HEIGHT_M if color else min(_SURVEY_HEIGHT_M, world.sensor_ranges_m["front"] / 2)
        context = SiteContext(
            ground=ground,
            obstacles_m=world.obstacles_m,
            detections_m=self.detections_m,
            rejected_sites_m=self._rejected_m,
            home_m=self._home_m,
            has_downward_depth=self._has_downward_depth,
            has_color=color is not None,
        )
        self._update_site(SiteAssessment(self._map, context), position_m, now_s)

    def plan_move(self, position_m: Array, velocity_m_s: Array, floor_m: float, now_s: float) -> LandingMove | None:
        """Returns None while the vehicle is to look for a site on its way home. `floor_m` is the lowest z allowed."""
        if (site := self._site) is None:
            self.is_ready = False
            return self._plan_spiral(position_m, now_s)
        measured_z_m = self._map.measure_height_m(site.position_m)
        site_z_m = float(self._ground.compute_height_m(site.position_m)) if measured_z_m is None else measured_z_m
        min_z_m = max(site_z_m + self._min_height_m, floor_m - _AIM_MARGIN_M)
        offset_m = site.position_m - position_m[:2]
        distance_m = math.hypot(*offset_m)
        self._watch_progress(site, distance_m + position_m[2] - min_z_m, now_s)
        self.is_ready = (
            not site.unclear_count
            and (measured_z_m is not None or not self._has_downward_depth)
            and distance_m < _HANDOVER_RADIUS_M
            and position_m[2] < min_z_m + _HANDOVER_MARGIN_M
            and math.hypot(*velocity_m_s[:2]) < _HANDOVER_SPEED_M_S
        )
        if distance_m < _DESCENT_RADIUS_M:
            rise_m = 0.0 if site.unclear_count else min(min_z_m + _AIM_MARGIN_M - position_m[2], 0.0)
            return LandingMove(np.append(offset_m, rise_m), site_z_m)
        rise_m = site_z_m + _TRANSFER_HEIGHT_M - position_m[2]
        max_rise_m = distance_m / 2 if distance_m > _MIN_TRANSFER_DISTANCE_M else 0.0
        return LandingMove(np.append(offset_m, np.clip(rise_m, -distance_m / 4, max_rise_m)))

    def adjust_height(self, position_m: Array, move_m: Array) -> Array:
        """Returns a move of the search for a site, with its rise set to reach the survey height."""
        rise_m = self._ground.compute_height_m(position_m + move_m) + self._survey_height_m - position_m[2]
        max_rise_m = math.hypot(*move_m[:2]) / 2
        return np.append(move_m[:2], np.clip(rise_m, -max_rise_m, max_rise_m))

    def _update_site(self, assessment: SiteAssessment, position_m: Array, now_s: float) -> None:
        if site := self._site:
            site.unclear_count = 0 if assessment.is_clear(site.position_m) else site.unclear_count + 1
            if site.unclear_count < _UNCLEAR_FRAME_COUNT:
                return
        site_m = assessment.select_site(position_m, self._is_allowed)
        self._site = None if site_m is None else _Site(site_m, now_s)

    def _watch_progress(self, site: _Site, remaining_m: float, now_s: float) -> None:
        """A site that obstacles keep the vehicle from is given up, and not selected again."""
        if remaining_m < site.remaining_m - _PROGRESS_M:
            site.remaining_m, site.progress_s = remaining_m, now_s
        elif now_s - site.progress_s > _PROGRESS_TIMEOUT_S:
            self._rejected_m, self._site = np.vstack([self._rejected_m, site.position_m]), None

    def _plan_spiral(self, position_m: Array, now_s: float) -> LandingMove | None:
        """With no site at home, the search continues on an Archimedean spiral around it, and then hovers."""
        if self._home_m is None:
            return None
        if math.dist(position_m[:2], self._home_m[:2]) < _HOME_M:
            self._spiral_started_s = min(self._spiral_started_s, now_s)
        if now_s < self._spiral_started_s:
            return None
        elapsed_s = now_s - self._spiral_started_s
        arc_m = _SPIRAL_SPEED_M_S * min(elapsed_s, _SPIRAL_DURATION_S)
        angle_rad = math.sqrt(2 * math.tau * arc_m / _SPIRAL_PITCH_M)
        radius_m = _SPIRAL_PITCH_M * angle_rad / math.tau
        target_m = self._home_m[:2] + radius_m * np.array([math.cos(angle_rad), math.sin(angle_rad)])
        offset_m = (target_m - position_m[:2]) * self._is_allowed(target_m[None])[0]
        return LandingMove(self.adjust_height(position_m, np.append(offset_m, 0)))
