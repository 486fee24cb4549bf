"""A forest of static coordinate frames, as published on `tf_static`."""

import numpy as np

from airforesight.geometry.frames import Pose


class TransformTree:
    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Pose]] = {}

    def set_transform(self, parent_frame: str, child_frame: str, pose: Pose) -> None:
        """Replaces the child's transform. As in tf2, a non-finite one is ignored, and so is a leading slash."""
        if np.isfinite([pose.position_m, *pose.rotation]).all():
            self._parents[child_frame.lstrip("/")] = parent_frame.lstrip("/"), pose

    def find_root(self, frame: str) -> tuple[str, Pose]:
        """Returns the root of the tree that contains `frame`, and the pose of `frame` in it. A cycle ends the walk."""
        frame, pose = frame.lstrip("/"), Pose(np.zeros(3), np.eye(3))
        visited = {frame}
        while frame in self._parents and self._parents[frame][0] not in visited:
            frame, pose_in_parent = self._parents[frame]
            pose = pose_in_parent @ pose
            visited.add(frame)
        return frame, pose
