"""Batches of examples from recorded flights. Of all but a few episodes, only the name and the length are in memory."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count
from pathlib import Path

import numpy as np
from torch.utils.data import Dataset, default_collate

from airforesight.energy.budget import fraction_of
from airforesight.engine.design import Design
from airforesight.engine.manifest import ModelFolder
from airforesight.engine.policy import observe
from airforesight.engine.words import PADDING_ID, Words
from airforesight.errors import InputError
from airforesight.geometry.frames import Array
from airforesight.geometry.routes import length_m, resampled
from airforesight.learning.data import layout
from airforesight.learning.data.dataset import Skipped, open_all
from airforesight.learning.data.recording import Recording
from airforesight.learning.expert import STOP_RADIUS_M
from airforesight.learning.loop import loader_of
from airforesight.learning.routes import fuel_labels_of, labels_of
from airforesight.model.losses import UNLABELLED
from airforesight.model.trunk import Tensors
from airforesight.parallel import Shard

_EPISODES_HELD = 16
_BUDGET_SHARES = (1.0, 4.0)

Example = dict[str, Array]
Loaded = tuple[list[Example], dict[Path, str]]
"""The examples, and why each episode failed that did."""


class Recorded(Dataset[Loaded]):
    def __init__(self, folders: Sequence[Path], model: ModelFolder, skipped: Skipped, labels: str = "") -> None:
        self._design, self._words, self._skipped, self._labels = model.design, Words(model), skipped, labels
        self._folders: list[Path] = []
        self._open = lru_cache(_EPISODES_HELD)(Recording.open)
        self.has_maps, self.simulated, self.highest_seed, lengths = False, 0, -1, [0]
        for recording in open_all(folders, skipped, "reading"):
            try:
                for instruction in recording.instructions:
                    self._words.encode(instruction)
                _ = recording.course
            except InputError as error:
                skipped.add(recording.folder, error)
                continue
            self._folders.append(recording.folder)
            lengths.append(len(recording.frames))
            self.has_maps |= any((recording.folder / part).is_dir() for part in (layout.ANNOTATIONS, layout.TRUTH))
            if recording.notes.seed is not None:
                self.simulated, self.highest_seed = self.simulated + 1, max(self.highest_seed, recording.notes.seed)
        self._starts = np.cumsum(lengths)
        self._check_some_are_left()

    def __len__(self) -> int:
        return int(self._starts[-1])

    @property
    def episodes(self) -> int:
        return len(self._folders)

    def __getitem__(self, indices: list[int]) -> Loaded:
        """Indices go on past the end, as one epoch follows another. The epoch picks among the descriptions."""
        examples, failures = [], {}
        for epoch, index in (divmod(each, len(self)) for each in indices):
            episode = int(np.searchsorted(self._starts, index, "right")) - 1
            try:
                recording = self._open(self._folders[episode])
                frame = recording.frames[(index - self._starts[episode]) % len(recording.frames)]
                examples.append(self._example(recording, frame, index + epoch))
            except InputError as error:
                failures[self._folders[episode]] = str(error)
        return examples, failures

    def shuffled(self, size: int, first: int, seed: int, shard: Shard, workers: int) -> Iterator[Tensors]:
        """Without end. Each batch follows from its number alone, so a resumed run sees what it would have seen."""

        @lru_cache(maxsize=1)
        def order_of(epoch: int) -> Array:
            return np.random.default_rng([seed, epoch]).permutation(len(self))

        def indices() -> Iterator[list[int]]:
            for number in count(first):
                start = (number * shard.processes + shard.rank) * size
                places = (divmod(place, len(self)) for place in range(start, start + size))
                yield [epoch * len(self) + int(order_of(epoch)[place]) for epoch, place in places]

        return self._load(indices(), workers)

    def in_order(self, size: int, shard: Shard, workers: int) -> Iterator[Tensors]:
        mine = shard.of(range(len(self)))
        return self._load((list(mine[start : start + size]) for start in range(0, len(mine), size)), workers)

    def _load(self, batches: Iterator[list[int]], workers: int) -> Iterator[Tensors]:
        for examples, failures in loader_of(self, workers, sampler=batches):
            for folder, reason in failures.items():
                self._skipped.add(folder, reason)
            if not examples:
                self._check_some_are_left()
                continue
            batch: Tensors = default_collate(examples)
            words = int((batch["word_ids"] != PADDING_ID).sum(2).max())
            yield batch | {"word_ids": batch["word_ids"][..., :words]}

    def _check_some_are_left(self) -> None:
        if all(str(folder) in self._skipped.reasons for folder in self._folders):
            raise InputError("none of the episodes can be used: mend those that are named above.")

    def _example(self, recording: Recording, frame: int, variant: int) -> Example:
        design, pose, route_m = self._design, recording.poses[frame], recording.route_from(frame)
        path_m = resampled(route_m, design.spacing_m, design.horizon_points)
        ends = recording.ends_at_target and length_m(route_m) < design.step_m / 2
        current, future = (
            np.full((design.map_cells,) * 2, UNLABELLED, np.uint8) if each is None else each
            for each in recording.maps(frame, design, self._labels)
        )
        return {
            **observe(design, recording.course, recording.colours(frame), pose, None),
            **labels_of(design, pose, path_m),
            **fuel_labels_of(design, _fuel_of(design, recording, frame, variant), length_m(route_m)),
            "word_ids": self._words.encode(recording.instructions[variant % len(recording.instructions)]),
            "stop": np.array(ends or math.dist(pose.position_m, recording.target_m) < STOP_RADIUS_M, np.float32),
            "current_map": current,
            "future_map": future,
        }


def _fuel_of(design: Design, recording: Recording, frame: int, variant: int) -> float:
    """A recording has no budget, so one is drawn that would have covered it."""
    if design.fuel == "steps":
        return design.steps_left(recording.frames.index(frame))
    return fraction_of(length_m(recording.route_from(frame)) * np.random.default_rng(variant).uniform(*_BUDGET_SHARES))
