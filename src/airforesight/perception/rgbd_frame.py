"""One camera's color and depth images, and the conversions between its pixels and the map frame."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Array
from airforesight.perception.depth import DepthView

_DEPTH_COLUMNS, _MAX_DEPTH_M = 192, 1000.0
# How far behind the measured depth a point may lie and still be visible. Depth is coarse at a grazing angle.
_OCCLUSION_MARGIN_M, _OCCLUSION_MARGIN_FRACTION = 2.0, 0.08
_VERTICAL_STEP_M = 0.1
_BOX_SAMPLES = np.stack(np.meshgrid(*[np.linspace(-0.3, 0.3, 5)] * 2), -1).reshape(-1, 2)
"""Offsets from a box's center, as fractions of its size."""


@dataclass(frozen=True, eq=False)
class RgbdFrame:
    rgb: Array
    camera: Pinhole
    depth: DepthView
    has_depth: Array
    """Which pixels of the depth image have a reading."""

    @classmethod
    def from_depth(cls, rgb: Array, camera: Pinhole, depth: DepthView, ground_m: float) -> "RgbdFrame":
        """Subsamples `depth`, and fills pixels without a reading from a level ground plane at height `ground_m`."""
        coarse = depth.thinned(_DEPTH_COLUMNS)
        descent = -(coarse.camera.rays @ coarse.pose.rotation[2].astype(np.float32))
        plane_depth_m = np.float32(max(coarse.pose.position_m[2] - ground_m, 0.1)) / np.maximum(descent, 1e-6)
        has_depth = ~np.isnan(coarse.depth_m)
        depth_m = np.where(has_depth, coarse.depth_m, plane_depth_m).clip(0, _MAX_DEPTH_M)
        return cls(rgb, camera, replace(coarse, depth_m=depth_m), has_depth)

    @property
    def viewpoint_m(self) -> Array:
        return self.depth.pose.position_m

    @property
    def is_nadir(self) -> bool:
        return bool(self.depth.pose.rotation[2, 0] < -0.7)

    def is_visible(self, points_m: Array) -> Array:
        """Returns which points are inside the image and not occluded."""
        visible = self.depth.faces(points_m)
        local_m = self.depth.pose.to_body(points_m[visible])
        min_depth_m = local_m[:, 0] * (1 - _OCCLUSION_MARGIN_FRACTION) - _OCCLUSION_MARGIN_M
        visible[visible] = self.depth.depth_m[self._get_depth_indices(local_m)] > min_depth_m
        return visible

    def project(self, points_m: Array) -> Array:
        """Returns the (column, row) of map points in the color image."""
        return self.camera.project(self.depth.pose.to_body(points_m))

    def unproject(self, pixels: Array) -> Array:
        """Returns the map points that the (column, row) `pixels` of the color image show."""
        rays = self._compute_rays(pixels)
        return self.depth.pose.to_parent(rays * self.depth.depth_m[self._get_depth_indices(rays)][:, None])

    def locate_pixels(self, pixels: Array) -> tuple[Array, float, bool]:
        """Returns the base position of the object at `pixels`, its extent in meters, and whether depth measured it."""
        # Percentiles, since some depth pixels at the object's edge belong to the background.
        low_m, high_m = np.percentile(self.unproject(pixels), (15, 85), axis=0)
        has_depth = self.has_depth[self._get_depth_indices(self._compute_rays(pixels))].mean() > 0.5
        return np.append((low_m + high_m)[:2] / 2, low_m[2]), float((high_m - low_m).max()), bool(has_depth)

    def locate_box(self, box_xyxy_px: Array) -> tuple[Array, bool]:
        """Returns the base position of the object in a box, and whether depth measured it."""
        center_px, size_px = (box_xyxy_px[:2] + box_xyxy_px[2:]) / 2, box_xyxy_px[2:] - box_xyxy_px[:2]
        position_m, _, has_depth = self.locate_pixels(center_px + size_px * _BOX_SAMPLES)
        return position_m, has_depth

    def compute_px_per_m(self, points_m: Array) -> Array:
        return np.asarray(self.camera.fx / np.linalg.norm(points_m - self.viewpoint_m, axis=-1))

    def compute_box_size_m(self, box_xyxy_px: Array, position_m: Array) -> float:
        """Returns the longer side of a box around an object at `position_m`."""
        planar_depth_m = self.depth.pose.to_body(position_m)[0]
        return float((box_xyxy_px[2:] - box_xyxy_px[:2]).max() * planar_depth_m / self.camera.fx)

    def compute_box(self, center_m: Array, size_m: float) -> Array:
        """Returns the square box, as (x0, y0, x1, y1), of an object of `size_m` in front of the camera."""
        half_side_px = size_m / 2 * self.camera.fx / self.depth.pose.to_body(center_m)[0]
        center_px = self.project(center_m)
        return np.concatenate([center_px - half_side_px, center_px + half_side_px])

    def compute_roll_rad(self, point_m: Array) -> float:
        """Returns how far clockwise from the image's up a vertical line through `point_m` leans."""
        base_px, top_px = self.project(point_m + np.array([[0, 0, 0], [0, 0, _VERTICAL_STEP_M]]))
        right_px, down_px = top_px - base_px
        return math.atan2(right_px, -down_px)

    def is_truncated(self, box_xyxy_px: Array) -> bool:
        """Returns whether the box touches the border of the image."""
        limit_px = np.array(self.rgb.shape[1::-1]) - 2
        return bool(box_xyxy_px[:2].min() < 1 or (box_xyxy_px[2:] > limit_px).any())

    def crop(self, center_px: Array, width_px: float, output_px: int) -> "RgbdFrame":
        """Returns the square around a pixel, shifted to lie inside the image, and resized to `output_px`."""
        side_px = int(np.clip(width_px, 8, min(self.rgb.shape[:2])))
        max_corner_px = np.array(self.rgb.shape[1::-1]) - side_px
        column, row = np.clip(center_px - side_px / 2, 0, max_corner_px).astype(int).tolist()
        square = self.rgb[row : row + side_px, column : column + side_px]
        interpolation = cv2.INTER_AREA if side_px > output_px else cv2.INTER_CUBIC
        rgb = cv2.resize(square, (output_px, output_px), interpolation=interpolation)
        return replace(self, rgb=rgb, camera=self.camera.window(column, row, side_px).resized(output_px, output_px))

    def crop_around(self, point_m: Array, width_m: float, output_px: int) -> "RgbdFrame":
        return self.crop(self.project(point_m), width_m * float(self.compute_px_per_m(point_m)), output_px)

    def limit_size(self, max_side_px: int) -> "RgbdFrame":
        scale = min(max_side_px / max(self.rgb.shape[:2]), 1)
        size_px = round(scale * self.camera.width), round(scale * self.camera.height)
        rgb = cv2.resize(self.rgb, size_px, interpolation=cv2.INTER_AREA)
        return replace(self, rgb=rgb, camera=self.camera.resized(*size_px))

    def _compute_rays(self, pixels: Array) -> Array:
        camera = self.camera
        return np.column_stack([np.ones(len(pixels)), ((camera.cx, camera.cy) - pixels) / (camera.fx, camera.fy)])

    def _get_depth_indices(self, local_points_m: Array) -> tuple[Array, Array]:
        pixels = self.depth.camera.project(local_points_m).round()
        columns, rows = np.clip(pixels, 0, np.array(self.depth.depth_m.shape[::-1]) - 1).astype(int).T
        return rows, columns
