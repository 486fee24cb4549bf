"""What one depth camera sees, as points in the world."""

from dataclasses import dataclass

import cv2
import numpy as np

from airforesight.geometry.cameras import Pinhole
from airforesight.geometry.frames import Array, Pose
from airforesight.geometry.maps import unproject

FAR_M = 1000.0
"""What a reading of infinity counts as."""
_TOO_NEAR_M = 0.3


@dataclass(frozen=True, eq=False)
class DepthView:
    depth_m: Array
    camera: Pinhole
    pose: Pose
    """The camera's, in the world, at capture."""
    mount: Pose | None = None
    """The camera's pose on the body. None is the view's nominal one."""

    def points_m(self, reach_m: float, columns: int) -> Array:
        """Thinned to about `columns` across. Each block keeps its nearest reading, so a thin pole survives."""
        binned = self if self.camera.width < 2 * columns else self.bin_nearest(columns)
        depth_m = np.maximum(binned.depth_m, _TOO_NEAR_M)
        return unproject(np.where(depth_m < reach_m, depth_m, np.inf), binned.camera, self.pose)[0]

    def bin_nearest(self, columns: int) -> "DepthView":
        """Returns about `columns` across, with each block's nearest reading. A block with none is NaN."""
        stride = max(self.camera.width // columns, 1)
        depth_m = np.minimum(self.depth_m, FAR_M, dtype=np.float32)
        cv2.patchNaNs(depth_m, 2 * FAR_M)
        eroded_m = cv2.erode(depth_m, np.ones((stride, stride), np.uint8), anchor=(0, 0))
        nearest_m = np.maximum(eroded_m[::stride, ::stride], _TOO_NEAR_M)
        nearest_m[nearest_m > FAR_M] = np.nan
        return DepthView(nearest_m, self.camera.binned(stride), self.pose, self.mount)

    def locate(self, points_m: Array) -> tuple[Array, Array, Array, Array]:
        """Returns the indices of the points that are in view, and their rows, columns and planar depths."""
        local_m = self.pose.to_body(points_m)
        indices = np.flatnonzero(local_m[:, 0] > 1e-3)
        columns, rows = np.rint(self.camera.project(local_m[indices])).astype(int).T
        inside = (columns >= 0) & (columns < self.camera.width) & (rows >= 0) & (rows < self.camera.height)
        return indices[inside], rows[inside], columns[inside], local_m[indices[inside], 0]

    def thinned(self, columns: int) -> "DepthView":
        """To at most about twice `columns` across, by leaving pixels out. That biases no reading."""
        stride, camera = max(self.camera.width // columns, 1), self.camera
        depth_m = self.depth_m[::stride, ::stride]
        lens = (each / stride for each in (camera.fx, camera.fy, camera.cx, camera.cy))
        return DepthView(depth_m, Pinhole(depth_m.shape[1], depth_m.shape[0], *lens), self.pose, self.mount)

    def register_to(self, camera: Pinhole, pose: Pose) -> "DepthView":
        """Returns the depth that a nearby `camera` at `pose` would measure. It is NaN outside this field of view."""
        relative = self.pose.inverse() @ pose
        depth_m = np.full((camera.height, camera.width), FAR_M)
        # The first pass ignores the baseline, and the second corrects the parallax with the first one's depth.
        for _ in range(2):
            points_m = relative.to_parent(camera.rays * np.fmin(depth_m, FAR_M).clip(_TOO_NEAR_M)[..., None])
            points_m[..., 0] = points_m[..., 0].clip(1e-6)
            columns, rows = cv2.split(self.camera.project(points_m).astype(np.float32))
            sampled_m = cv2.remap(self.depth_m, columns, rows, cv2.INTER_NEAREST, borderValue=(np.nan,))
            axis = relative.rotation[:, 0]
            depth_m = sampled_m * ((points_m / points_m[..., :1]) @ axis) - relative.position_m @ axis
        return DepthView(depth_m.astype(np.float32), camera, pose)

    def faces(self, points_m: Array) -> Array:
        """Which points are within its field of view."""
        forward_m, left_m, up_m = self.pose.to_body(points_m).T
        across, down = self.camera.width / 2 / self.camera.fx, self.camera.height / 2 / self.camera.fy
        return np.asarray((np.abs(left_m) < across * forward_m) & (np.abs(up_m) < down * forward_m))
