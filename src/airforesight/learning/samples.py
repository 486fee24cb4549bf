"""Situations for a policy, with no labels: frames, words and all else that one decision reads."""

from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path

import numpy as np

from airforesight.engine.manifest import ModelFolder
from airforesight.engine.policy import observe
from airforesight.engine.precision import Inputs
from airforesight.engine.words import Words
from airforesight.geometry.course import Course
from airforesight.geometry.frames import Array, Pose
from airforesight.learning import viewpoints
from airforesight.learning.data.dataset import Skipped
from airforesight.learning.recorded import Recorded
from airforesight.sim.scene import random_light
from airforesight.training.grounded_states import GroundedTeacher

_A_TOWN = 12
_READ = ("frames", "progress", "tilt", "hint", "fuel", "word_ids", "nearness", "tracks")


def samples_of(model: ModelFolder, episodes: Sequence[Path], how_many: int) -> list[Inputs]:
    """Each is a batch of one."""
    drawn = _recorded(model, episodes) if episodes else _simulated(model)
    return [{name: each[name][None] for name in _READ if name in each} for each in islice(drawn, how_many)]


def _recorded(model: ModelFolder, episodes: Sequence[Path]) -> Iterator[dict[str, Array]]:
    recorded = Recorded(episodes, model, Skipped())
    for index in np.random.default_rng(0).integers(len(recorded), size=1000).tolist():
        yield from recorded[[index]][0]


def _simulated(model: ModelFolder) -> Iterator[dict[str, Array]]:
    design, words = model.design, Words(model)
    if design.reads_tracks:
        teacher = GroundedTeacher(design, seed=0)
        while True:
            yield from teacher.draw_situations(1)
    for seed in count():
        world, rng = viewpoints.training_world(seed)
        for thing in (world.things[index] for index in rng.integers(len(world.things), size=_A_TOWN)):
            if pose := viewpoints.in_sight_of(thing, world, rng):
                frames = world.scene.render_rig(design.camera, pose, random_light(rng)).rgb
                course = Course(Pose(pose.position_m * (1, 1, 0), pose.levelled().rotation))
                word_ids = words.encode(f"Find the {thing.description}.")
                yield observe(design, course, frames, pose, None, rng.random()) | {"word_ids": word_ids}
