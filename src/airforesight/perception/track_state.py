"""The evidence for one track: position measurements, and verified views."""

import math
from collections import deque
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from airforesight.geometry.frames import Array

CLEAR_VIEW_PX = 40.0
"""The least resolution of a view that counts toward a confirmation."""
REQUIRED_VIEW_COUNT, MIN_BASELINE_M = 3, 2.5

_MEASUREMENTS_KEPT = 6
_BASE_SIGMA_M = 0.2
# Standard deviations as fractions of the range: across the ray, along it with depth, and along it to an assumed ground.
_ACROSS_FRACTION, _ALONG_DEPTH_FRACTION, _ALONG_GROUND_FRACTION = 0.01, 0.025, 0.3
_MIN_SIDE_ANGLE_RAD = math.radians(40)


@dataclass(frozen=True, eq=False)
class Measurement:
    """An object's position from one frame."""

    query: str
    position_m: Array
    size_m: float
    viewpoint_m: Array
    time_s: float
    has_depth: bool = True
    """If false, the position is where the ray meets an assumed ground plane, and only the ray is accurate."""
    prior: float = 0.5
    """The track's priority until a view of it is verified."""

    @property
    def covariance_m2(self) -> Array:
        ray_m = self.position_m - self.viewpoint_m
        range_m = max(float(np.linalg.norm(ray_m)), 1e-6)
        along_fraction = _ALONG_DEPTH_FRACTION if self.has_depth else _ALONG_GROUND_FRACTION
        across_m2 = (_BASE_SIGMA_M + _ACROSS_FRACTION * range_m) ** 2
        along_m2 = (_BASE_SIGMA_M + along_fraction * range_m) ** 2
        return np.asarray(across_m2 * np.eye(3) + (along_m2 - across_m2) * np.outer(ray_m, ray_m) / range_m**2)


@dataclass(frozen=True, eq=False)
class Verification:
    """One view's log-odds that a track matches its query."""

    logit: float
    resolution_px: float
    viewpoint_m: Array
    time_s: float
    crop: Array | None = None


@dataclass(eq=False)
class TrackState:
    id: int
    latest: Measurement
    position_m: Array = field(init=False)
    covariance_m2: Array = field(init=False)
    prior: float = 0.0
    last_verification: Verification | None = None
    clear_views: list[Verification] = field(default_factory=list)
    """Those of at least `CLEAR_VIEW_PX`, from viewpoints at least `MIN_BASELINE_M` apart."""
    close_logits: list[float] = field(default_factory=list)
    inspection_count: int = 0
    """Verifications from within the inspection range."""
    miss_count: int = 0
    is_confirmed: bool = False
    is_rejected: bool = False
    _measurements: deque[Measurement] = field(default_factory=lambda: deque(maxlen=_MEASUREMENTS_KEPT))

    def __post_init__(self) -> None:
        self.add_measurement(self.latest)

    def add_measurement(self, measurement: Measurement) -> None:
        """Updates the least-squares position. Rays without depth from several viewpoints triangulate."""
        self.latest, self.prior = measurement, max(self.prior, measurement.prior)
        self._measurements.append(measurement)
        information = np.linalg.inv([item.covariance_m2 for item in self._measurements])
        positions_m = np.array([item.position_m for item in self._measurements])
        self.covariance_m2 = np.linalg.inv(information.sum(axis=0))
        self.position_m = self.covariance_m2 @ np.einsum("nij,nj->i", information, positions_m)

    @property
    def query(self) -> str:
        return self.latest.query

    @property
    def size_m(self) -> float:
        """One of the largest recent ones, since a color cue or a foreshortened view shows only a part."""
        sizes_m = sorted(measurement.size_m for measurement in self._measurements)
        return sizes_m[-1 if len(sizes_m) < 3 else -2]

    @property
    def is_open(self) -> bool:
        return not (self.is_confirmed or self.is_rejected)

    @property
    def best_views(self) -> list[Verification]:
        return sorted(self.clear_views, key=lambda view: -view.logit)[:REQUIRED_VIEW_COUNT]

    @property
    def ranked_views(self) -> list[Verification]:
        """The best clear views and the last verification, from which the priority follows."""
        return [*self.best_views, self.last_verification] if self.last_verification else []

    @property
    def max_logit(self) -> float:
        return max((view.logit for view in self.ranked_views), default=-math.inf)

    @property
    def has_two_aspects(self) -> bool:
        """Whether it was seen from two sides, or from overhead. One end of a bicycle could be anything."""
        offsets_m = [view.viewpoint_m - self.position_m for view in self.clear_views]
        if any(math.hypot(*offset_m[:2]) < offset_m[2] / 2 for offset_m in offsets_m):
            return True
        azimuths_rad = [math.atan2(*offset_m[:2]) for offset_m in offsets_m]
        return any(
            abs(math.remainder(first - second, math.pi)) > _MIN_SIDE_ANGLE_RAD
            for first, second in combinations(azimuths_rad, 2)
        )
