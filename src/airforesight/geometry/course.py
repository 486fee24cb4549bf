"""The line that an instruction's bearing draws from the start, and where the vehicle is along it."""

from dataclasses import dataclass

import numpy as np

from airforesight.geometry.frames import Array, Pose

PROGRESS_SIZE, HEIGHT = 5, 4
LEAD_M = 40.0
_FURTHEST_OFF_M = 80.0


@dataclass(frozen=True, eq=False)
class Course:
    line: Pose
    """Level, at the start, with x along the bearing. It comes from the instruction, never from the true target."""

    def observe(self, pose: Pose) -> tuple[Array, Array]:
        """All that the policy is told besides frames and words: its progress, and its tilt.

        Progress is in metres in the levelled body frame: LEAD_M along the bearing (x, y), the way back
        to the line (x, y), and the height above the start. Tilt is the level-from-body rotation.
        """
        level_from_world = pose.levelled().rotation.T
        along, across, _ = (level_from_world @ self.line.rotation).T
        _, off_m, height_m = self.line.to_body(pose.position_m)
        back_m = -np.clip(off_m, -_FURTHEST_OFF_M, _FURTHEST_OFF_M) * across
        progress = np.array([*(LEAD_M * along[:2]), *back_m[:2], height_m], np.float32)
        return progress, (level_from_world @ pose.rotation).astype(np.float32)
