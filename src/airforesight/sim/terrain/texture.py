"""A north-up ground texture with mip levels, and the loop that colours a depth image from it."""

import math

import cv2
import numpy as np
from numba import njit

from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Array, Pose
from airforesight.sim.raster import NOTHING, Light
from airforesight.sim.scene import View

_BORDER_PX = 2
_MAX_LEVEL_COUNT = 9
_MAX_DEPTH_M = 1e6
_MAX_ANISOTROPY = 6.0
_SPAN_PX = 32
"""This many pixels of a row share one mip level."""
_CHANNEL_PAIR = 0x00FF00FF


class Texture:
    """Texels of RGB plus an instance index, centred on the origin. Outside them the ground is `background`.

    Write `texels`, whose first row is the northern one, then call `update_mip_levels`.
    """

    def __init__(self, shape: tuple[int, int], texel_m: float, background: Array) -> None:
        self.texel_m = texel_m
        level_count = min(min(shape).bit_length(), _MAX_LEVEL_COUNT)
        shapes = (np.array(shape) >> np.arange(level_count)[:, None]) + 2 * _BORDER_PX
        ends = np.cumsum(shapes.prod(axis=1))
        self._layout = np.column_stack([ends - shapes.prod(axis=1), shapes])
        self._packed = np.full(ends[-1], np.asarray(background, np.uint8).view(np.uint32)[0], np.uint32)
        self._levels = [
            self._packed[start : start + height * width]
            .view(np.uint8)
            .reshape(height, width, 4)[_BORDER_PX:-_BORDER_PX, _BORDER_PX:-_BORDER_PX]
            for start, height, width in self._layout
        ]
        self.texels: Array = self._levels[0]

    def update_mip_levels(self) -> None:
        for fine, coarse in zip(self._levels, self._levels[1:], strict=False):
            height, width = coarse.shape[:2]
            cv2.resize(fine[: 2 * height, : 2 * width], (width, height), coarse, interpolation=cv2.INTER_AREA)
            coarse[..., 3] = fine[: 2 * height : 2, : 2 * width : 2, 3]

    def shade(self, inverse_depth: Array, grid_half_width_m: float, camera: Pinhole, pose: Pose, light: Light) -> View:
        """Adds the plane z = 0 outside the height grid, and textures it all. `inverse_depth` is overwritten."""
        forward, left, up = np.asarray(pose.rotation, float).T
        first_ray = forward + left * camera.cx / camera.fx + up * camera.cy / camera.fy
        rays = np.array([first_ray, -left / camera.fx, -up / camera.fy], np.float32)
        eye_m = np.asarray(pose.position_m, np.float32)
        _resolve_depth(inverse_depth, eye_m, rays, grid_half_width_m)
        depth_m = inverse_depth
        sky = np.linspace([*light.horizon, 0], [*light.zenith, 0], 256).clip(0, 255).astype(np.uint8)
        packed, instances = _sample_texture(
            depth_m,
            eye_m,
            rays,
            self._packed,
            self._layout,
            self.texel_m,
            float(camera.fx),
            sky.view(np.uint32).ravel(),
        )
        rgb = cv2.cvtColor(packed.view(np.uint8).reshape(*packed.shape, 4), cv2.COLOR_RGBA2RGB)
        return View(rgb, depth_m, instances)


@njit(cache=True, error_model="numpy")
def _resolve_depth(image: Array, eye_m: Array, rays: Array, grid_half_width_m: float) -> None:
    """Turns the grid's inverse depth into depth. `rays` is the first pixel's ray, and its step a column and a row."""
    eye_x, eye_y, eye_z = eye_m[0], eye_m[1], eye_m[2]
    step_x, step_y, step_z = rays[1, 0], rays[1, 1], rays[1, 2]
    # The plane overlaps the grid's flat border, so that rounding opens no seam.
    inner_m = np.float32(grid_half_width_m * 0.999)
    for row in range(image.shape[0]):
        offset, line = np.float32(row), image[row]
        ray_x, ray_y = rays[0, 0] + offset * rays[2, 0], rays[0, 1] + offset * rays[2, 1]
        ray_z = rays[0, 2] + offset * rays[2, 2]
        for column in range(len(line)):
            across = np.float32(np.int32(column))
            grid_m, plane_m = np.float32(1.0) / line[column], -eye_z / (ray_z + across * step_z)
            x_m, y_m = eye_x + plane_m * (ray_x + across * step_x), eye_y + plane_m * (ray_y + across * step_y)
            is_outside = (abs(x_m) >= inner_m) | (abs(y_m) >= inner_m)
            is_nearer = (plane_m > 0) & (plane_m < grid_m) & (plane_m < np.float32(_MAX_DEPTH_M))
            line[column] = plane_m if is_outside & is_nearer else grid_m


@njit(cache=True, inline="always")
def _blend(first: int, second: int, weight: int) -> int:
    """Interpolates two packed texels, two channels at a time. `weight` is the fraction of `second` in 256ths."""
    even = (first & _CHANNEL_PAIR) * (256 - weight) + (second & _CHANNEL_PAIR) * weight + 0x00800080
    odd = (first >> 8 & 0xFF) * (256 - weight) + (second >> 8 & 0xFF) * weight + 0x80
    return (even >> 8 & _CHANNEL_PAIR) | (odd & 0xFF00)


@njit(cache=True, inline="always")
def _select_level(depth_m: float, ray_z: float, texels_per_depth: float, level_count: int) -> int:
    """Returns the mip level whose texel is nearest to the pixel's footprint on level ground, by area."""
    footprint_area = (depth_m * texels_per_depth) ** 2 / max(abs(ray_z), 1 / _MAX_ANISOTROPY)
    level = 0
    while footprint_area > 2.5 and level < level_count - 1:
        footprint_area, level = footprint_area / 4, level + 1
    return level


@njit(cache=True, fastmath={"contract", "arcp"}, error_model="numpy")
def _sample_texture(
    depth_m: Array, eye_m: Array, rays: Array, packed: Array, layout: Array, texel_m: float, focal_px: float, sky: Array
) -> tuple[Array, Array]:
    """Returns the packed, bilinearly filtered color and the instance index of each pixel."""
    height, width = depth_m.shape
    colors, instances = np.empty((height, width), np.uint32), np.empty((height, width), np.int32)
    columns, rows = np.empty(_SPAN_PX, np.int32), np.empty(_SPAN_PX, np.int32)
    eye_column = eye_m[0] / texel_m + layout[0, 2] / 2 - _BORDER_PX
    eye_row = layout[0, 1] / 2 - _BORDER_PX - eye_m[1] / texel_m
    for row in range(height):
        center_ray_z = rays[0, 2] + row * rays[2, 2] + width / 2 * rays[1, 2]
        sky_color = sky[int(min(max(center_ray_z, 0.0), 1.0) * 255)]
        for start in range(0, width, _SPAN_PX):
            count = min(_SPAN_PX, width - start)
            ray_x = rays[0, 0] + row * rays[2, 0] + start * rays[1, 0]
            ray_y = rays[0, 1] + row * rays[2, 1] + start * rays[1, 1]
            ray_z = rays[0, 2] + row * rays[2, 2] + start * rays[1, 2]
            nearest_m = min(depth_m[row, start], depth_m[row, start + count // 2], depth_m[row, start + count - 1])
            level = _select_level(nearest_m, ray_z, 1 / (focal_px * texel_m), len(layout))
            offset, stride = layout[level, 0], layout[level, 2]

            # Texture coordinates are in 256ths of a texel of the level. This loop is vectorised, the next gathers.
            scale = 256.0 / (1 << level)
            base_u = np.float32(eye_column * scale + 256 * (_BORDER_PX - 0.5))
            base_v = np.float32(eye_row * scale + 256 * (_BORDER_PX - 0.5))
            first_u, step_u = np.float32(ray_x * scale / texel_m), np.float32(rays[1, 0] * scale / texel_m)
            first_v, step_v = np.float32(-ray_y * scale / texel_m), np.float32(-rays[1, 1] * scale / texel_m)
            max_u, max_v = np.float32(256 * (stride - 2)), np.float32(256 * (layout[level, 1] - 2))
            for index in range(np.uint32(count)):
                across = np.float32(np.int32(index))
                clamped_m = min(depth_m[row, np.uint32(start + index)], np.float32(_MAX_DEPTH_M))
                columns[index] = min(max(base_u + clamped_m * (first_u + across * step_u), np.float32(0)), max_u)
                rows[index] = min(max(base_v + clamped_m * (first_v + across * step_v), np.float32(0)), max_v)

            for index in range(np.uint32(count)):
                column = np.uint32(start + index)
                if depth_m[row, column] == math.inf:
                    colors[row, column], instances[row, column] = sky_color, NOTHING
                    continue
                u, v = columns[index], rows[index]
                upper = offset + (v >> 8) * stride + (u >> 8)
                texel, lower = packed[np.uint64(upper)], upper + stride
                top = _blend(texel, packed[np.uint64(upper + 1)], u & 255)
                bottom = _blend(packed[np.uint64(lower)], packed[np.uint64(lower + 1)], u & 255)
                colors[row, column], instances[row, column] = _blend(top, bottom, v & 255), texel >> 24
    return colors, instances
