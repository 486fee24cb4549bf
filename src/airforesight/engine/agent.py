"""A model on plain arrays, for use inside another simulator. It needs neither ROS nor PyTorch."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from airforesight.engine.choice import PolicyBackendChoice, PrecisionChoice
from airforesight.engine.manifest import ModelFolder
from airforesight.engine.policy import Brief, Decision, Policy
from airforesight.engine.rectify import UNSEEN, rectify_colour
from airforesight.errors import InputError
from airforesight.geometry.cameras import Lens, Pinhole
from airforesight.geometry.course import Course
from airforesight.geometry.frames import Array, Pose
from airforesight.language.guard import check_instruction
from airforesight.settings import suggest


class Agent:
    """Poses are of a body that points forward, left and up, in any frame whose z is up. It avoids no obstacle."""

    def __init__(
        self, model: str = "nano", backend: PolicyBackendChoice = "auto", precision: PrecisionChoice = "auto"
    ) -> None:
        model_directory = ModelFolder.open(model)
        model_directory.design.require_pixel_input()
        self.policy = Policy(model_directory, backend, precision=precision)
        self._goal: tuple[Brief, Course] | None = None

    def begin(self, instruction: str, start: Pose, *, with_bearing: bool = True) -> bool:
        """`start` is on the ground, and the bearing is from its heading. Returns whether the model knows the object.

        With `with_bearing=False`, `instruction` is a dataset's route, which the model reads unchecked.

        Raises:
            InputError: If `instruction` has unsupported words. The previous goal is kept.
        """
        if with_bearing:
            check_instruction(instruction)
        brief = self.policy.brief(instruction, with_bearing=with_bearing)
        self._goal = brief, brief.bearing.course_from(start.levelled())
        return brief.understood

    def decide(self, frames: Mapping[str, Array], pose: Pose, fuel: float = 1.0) -> Decision:
        """Each frame is RGB bytes, with the design's field of view across. What no frame shows is grey."""
        views = self.policy.design.views
        if self._goal is None:
            raise InputError("the agent has no goal: call `begin` first.")
        for view, rgb in frames.items():
            if view not in views:
                raise InputError(f"the model has no view {view!r}: {suggest(view, views)}")
            if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
                raise InputError(f"the {view} frame is {rgb.dtype} {rgb.shape}: give uint8 (height, width, 3).")
        if not (frames and np.isfinite([pose.position_m, *pose.rotation]).all() and 0 <= fuel <= 1):
            raise InputError("a decision needs a frame, a finite pose, and fuel from 0 to 1: check what is given.")
        unseen = np.full((1, 1, 3), UNSEEN, np.uint8)
        squares = [self._squared(frames[view]) if view in frames else unseen for view in views]
        return self.policy.decide(*self._goal, squares, pose, fuel=fuel)

    def _squared(self, rgb: Array) -> Array:
        (height, width), design = rgb.shape[:2], self.policy.design
        camera = replace(Pinhole.square(width, design.field_of_view_deg), height=height, cy=(height - 1) / 2)
        return rectify_colour(rgb, Lens(camera), design.camera)
