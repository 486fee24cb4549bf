"""Fuses depth and color into what the planner needs: obstacles, free space and the terrain."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np

from airforesight.geometry.frames import Array
from airforesight.geometry.maps import unproject
from airforesight.perception.depth import FAR_M, DepthView
from airforesight.perception.depth_holes import UNRESOLVED_RANGE_M, resolve_holes
from airforesight.perception.ground import RADIUS_M, GroundEstimator
from airforesight.perception.motion_stereo import ColorView, MotionStereo, Parallax
from airforesight.perception.occupancy import OccupancyMap
from airforesight.planning.surroundings import Surroundings

COLOR_VIEWS = ("front", "down")

_DEPTH_COLUMNS, _GROUND_COLUMNS = 48, 24
_RANGE_QUANTILE = 0.98
_MIN_HOLE_FRACTION = 0.005
_STEREO_HOLD_S = 5.0
"""Tracking continues this long after the last hole, so that the next one finds features with a baseline."""
_COLOR_TIMEOUT_S = 0.7
_GROUND_PERIOD_S = 0.3

ColorSource = Callable[[str, float], ColorView | None]
"""From a view's name and the time, to its newest color frame."""


class WorldModel:
    def __init__(self, reach_m: float, get_color: ColorSource) -> None:
        self.occupancy, self.ground = OccupancyMap(), GroundEstimator()
        self.views: Mapping[str, DepthView] = {}
        self.binned_views: dict[str, DepthView] = {}
        self.obstacles_m: Array = np.empty((0, 3))
        self.sensor_ranges_m: dict[str, float] = defaultdict(lambda: UNRESOLVED_RANGE_M)
        """The farthest that each depth camera has measured. The ground shows it in the climb."""
        self._get_color = get_color
        self._surroundings = Surroundings(reach_m, _DEPTH_COLUMNS)
        self._stereo = {view: MotionStereo() for view in COLOR_VIEWS}
        self._parallax: dict[str, Parallax] = {}
        self._hole_seen_s = dict.fromkeys(COLOR_VIEWS, -math.inf)
        self._ground_fitted_s = -math.inf

    def update(self, views: Mapping[str, DepthView], position_m: Array, now_s: float) -> None:
        self.views = views
        self.binned_views = {name: view.bin_nearest(_DEPTH_COLUMNS) for name, view in views.items()}
        parallax = {name: self._update_parallax(name, now_s) for name in COLOR_VIEWS}
        for name, view in self.binned_views.items():
            if (readings_m := view.depth_m[view.depth_m < FAR_M]).size:
                index = int(_RANGE_QUANTILE * readings_m.size)
                self.sensor_ranges_m[name] = max(self.sensor_ranges_m[name], np.partition(readings_m, index)[index])
        resolved = [
            resolve_holes(view, self.sensor_ranges_m[name], parallax.get(name))
            for name, view in self.binned_views.items()
        ]
        triangulated_m = np.concatenate([view.surface_points_m for view in resolved])
        points_m = self._surroundings.update(self.binned_views, now_s, triangulated_m)
        self.obstacles_m = np.concatenate([points_m, *(view.suspected_points_m for view in resolved)])
        self.occupancy.update(position_m, (view.free for view in resolved), self.obstacles_m, now_s)
        if now_s - self._ground_fitted_s >= _GROUND_PERIOD_S:
            self._ground_fitted_s = now_s
            features_m = [result.surface_points_m for result in parallax.values() if result]
            self.ground.update(np.concatenate([*map(_sample_points_m, views.values()), *features_m]), position_m, now_s)

    def _update_parallax(self, name: str, now_s: float) -> Parallax | None:
        """Color is decoded only for a view whose depth has holes, or that has no depth."""
        depth = self.binned_views.get(name)
        if depth is None or np.isnan(depth.depth_m).mean() > _MIN_HOLE_FRACTION:
            self._hole_seen_s[name] = now_s
        if now_s - self._hole_seen_s[name] > _STEREO_HOLD_S:
            return None
        color = self._get_color(name, now_s)
        if color is None or now_s - color.time_s > _COLOR_TIMEOUT_S:
            return None
        if name not in self._parallax or self._parallax[name].view is not color:
            self._parallax[name] = self._stereo[name].update(color)
        return self._parallax[name]


def _sample_points_m(view: DepthView) -> Array:
    sample = view.thinned(_GROUND_COLUMNS)
    return unproject(np.where(sample.depth_m < RADIUS_M, sample.depth_m, np.nan), sample.camera, sample.pose)[0]
