"""Batches of simulated training states. They are kept on disk, so that a resumed run does not draw them again."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch.utils.data import default_collate

from airforesight.engine.design import Design
from airforesight.files import write_atomically
from airforesight.geometry.frames import Array
from airforesight.learning.loop import Run, made_in_workers
from airforesight.learning.states import STATES_A_TOWN, TASKS_A_STATE
from airforesight.model.trunk import Tensors
from airforesight.model.vision import Sight
from airforesight.parallel import Shard
from airforesight.progress import progress_bar
from airforesight.training.grounded_states import GroundedTeacher

_FIRST_SEED = 500_000


class Simulated:
    """Each process draws, and learns from, its own share of the towns."""

    def __init__(self, draw_states: Callable[[int], Tensors], towns: int, run: Run) -> None:
        """`draw_states` gives the states of the town with that seed, as `states_of_town` does."""
        seeds = run.shard.of(range(_FIRST_SEED, _FIRST_SEED + max(towns, run.shard.processes)))
        stores: Tensors = {}
        with progress_bar("towns", len(seeds)) as advance:
            draw = partial(_drawn, draw_states, run.work / "states")
            for index, path in enumerate(made_in_workers(draw, seeds, run.workers)):
                for name, field in safetensors.torch.load(path.read_bytes()).items():
                    if name not in stores:
                        stores[name] = field.new_empty(len(seeds), *field.shape)
                    stores[name][index] = field
                advance(f"{(index + 1) * STATES_A_TOWN} states")
                if run.is_late:
                    break
        run.stop_if_late()
        self._fields = {name: store.flatten(0, 1) for name, store in stores.items()}

    def __len__(self) -> int:
        return len(self._fields["stop"]) * TASKS_A_STATE

    def shuffled(self, size: int, first: int, seed: int, shard: Shard, workers: int) -> Iterator[Tensors]:
        for number in count(first):
            drawn = np.random.default_rng([seed, shard.rank, number]).integers(len(self), size=size)
            yield batch_of(self._fields, drawn)


def draw_grounded_states(design: Design, seed: int) -> Tensors:
    """Every field is (states, tasks, ...)."""
    teacher = GroundedTeacher(design, seed)
    states = [default_collate(list(teacher.draw_situations(TASKS_A_STATE))) for _ in range(STATES_A_TOWN)]
    return dict(default_collate(states))


def batch_of(states: Tensors, drawn: Array) -> Tensors:
    """`drawn` counts through the states, and each one's tasks."""
    state, task = map(torch.from_numpy, np.divmod(drawn, TASKS_A_STATE))
    sight = {name: states[name][state] for name in Sight._fields if name in states}
    batch = {name: each.float() if each.is_floating_point() else each.long() for name, each in sight.items()}
    return batch | {name: each[state, task] for name, each in states.items() if name not in sight}


def _drawn(draw_states: Callable[[int], Tensors], folder: Path, seed: int) -> Path:
    if not (path := folder / f"{seed}.safetensors").exists():
        write_atomically(path, safetensors.torch.save(draw_states(seed)))
    return path
