"""The volume that the vehicle stays in: a circle, a floor and a ceiling, and any polygons."""

from collections.abc import Sequence

import cv2
import numpy as np
import shapely

from airforesight.flight.offboard_settings import FENCE_MARGIN_M, OffboardSettings
from airforesight.flight.vector import ZERO, Vector
from airforesight.geometry.earth import east_north_m
from airforesight.geometry.frames import Array
from airforesight.geometry.polygons import corners_to_polygon, inset_polygon

_POLYGON_TOLERANCE_M = 0.1
"""The cached polygon is rebuilt when home or PX4's origin moves further. Home follows the estimate until arming."""
_QUARTER_CIRCLE_SEGMENTS = 32


class Fence:
    """All of it is measured from `home_m`, except the geographic polygon, which `locate` ties to PX4's origin."""

    def __init__(self, settings: OffboardSettings) -> None:
        self._settings = settings
        self.home_m = ZERO
        """Where the vehicle was armed."""
        self._local = _contour(settings.fence_east_north_m)
        self._geographic = _contour(())
        self._origin_deg: tuple[float, float] | None = None
        self._origin_m = ZERO
        self._polygon_m: Array | None = None
        self._polygon_anchors_m = ZERO, ZERO

    def locate(self, origin_deg: tuple[float, float], origin_m: Vector) -> None:
        """Says where on Earth PX4's origin is, and where that is in our frame."""
        if origin_deg != self._origin_deg and self._settings.fence_lat_lon_deg:
            corners_deg = np.reshape(self._settings.fence_lat_lon_deg, (-1, 2))
            self._geographic = _contour(east_north_m(corners_deg, origin_deg).ravel().tolist())
            self._polygon_m = None
        self._origin_deg, self._origin_m = origin_deg, origin_m

    def get_polygon_m(self) -> Array:
        """Returns the (n, 2) corners of the horizontal fence: the same array until the fence moves.

        It is the intersection of the circle and the polygons. Of several parts, it is the one nearest to home, which
        the vehicle cannot leave. It has no corners if the intersection is empty.
        """
        anchors_m = self.home_m, self._origin_m if len(self._geographic) else ZERO
        shifts_m = ((new - old).horizontal_length for new, old in zip(anchors_m, self._polygon_anchors_m, strict=True))
        if self._polygon_m is None or max(shifts_m) > _POLYGON_TOLERANCE_M:
            self._polygon_m, self._polygon_anchors_m = self._build_polygon_m(), anchors_m
        return self._polygon_m

    def _build_polygon_m(self) -> Array:
        home = shapely.Point(self.home_m.x, self.home_m.y)
        area = home.buffer(self._settings.fence_radius_m, quad_segs=_QUARTER_CIRCLE_SEGMENTS)
        for contour, anchor_m in ((self._local, self.home_m), (self._geographic, self._origin_m)):
            if len(contour):
                area = area.intersection(corners_to_polygon(contour + anchor_m.to_array()[:2]))
        part = min(inset_polygon(area, 0.0), key=home.distance, default=shapely.Polygon())
        return np.asarray(shapely.get_coordinates(part.exterior)[:-1])

    def refusal(self, position_m: Vector, *, landed: bool) -> str:
        """Why no flight may start here, or an empty string."""
        if self._settings.fence_lat_lon_deg and self._origin_deg is None:
            return "PX4 has no global position to place fence_lat_lon_deg by: wait for a GNSS fix."
        top_m = position_m.with_z(position_m.z + self._settings.takeoff_height_m)
        excess_m, parameter = self.excess_m(top_m if landed else position_m)
        if excess_m + landed * FENCE_MARGIN_M <= 0:
            return ""
        where = f"{excess_m:.0f} m outside" if excess_m > FENCE_MARGIN_M else "on the edge of"
        return f"The vehicle is {where} the fence: move it inside, or correct {parameter}."

    def excess_m(self, point_m: Vector) -> tuple[float, str]:
        """How far outside a point is, or if negative, how far inside; and the parameter that decides it."""
        settings, offset_m = self._settings, point_m - self.home_m
        excesses_m = [
            (offset_m.horizontal_length - settings.fence_radius_m, "fence_radius_m"),
            (offset_m.z - settings.ceiling_m, "ceiling_m"),
            (settings.floor_m - offset_m.z, "floor_m"),
        ]
        for name, contour, place_m in (
            ("fence_east_north_m", self._local, offset_m),
            ("fence_lat_lon_deg", self._geographic, point_m - self._origin_m),
        ):
            if len(contour):
                excesses_m.append((-cv2.pointPolygonTest(contour, (place_m.x, place_m.y), measureDist=True), name))
        return max(excesses_m)

    def breach_m(self, start_m: Vector, way_m: Vector) -> tuple[float, str]:
        """The same for the worst point of a straight way, counted from the margin inside the fence."""
        length_m, gone_m = way_m.length, 0.0
        worst = self.excess_m(start_m + way_m)
        # A polygon may have a notch between two points that are both inside. No stride can pass over one.
        while gone_m < length_m:
            here = self.excess_m(start_m + way_m * (gone_m / length_m))
            worst, gone_m = max(worst, here), gone_m + max(-here[0] - FENCE_MARGIN_M, FENCE_MARGIN_M / 2)
        return worst[0] + FENCE_MARGIN_M, worst[1]


def _contour(coordinates_m: Sequence[float]) -> Array:
    return np.array(coordinates_m, np.float32).reshape(-1, 2)
