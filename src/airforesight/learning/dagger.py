"""DAgger: the network flies training towns, and the teacher labels the places that it gets to."""

from collections.abc import Sequence
from pathlib import Path

import torch

from airforesight.engine.policy import observe
from airforesight.engine.words import Words
from airforesight.geometry.course import Course
from airforesight.geometry.frames import Array, Pose
from airforesight.learning.data.collect import collect
from airforesight.learning.loop import Run
from airforesight.model.network import AirForesight
from airforesight.progress import progress_bar

_FIRST_SEED = 800_000


def fly_round(network: AirForesight, words: Words, number: int, episodes: int, run: Run) -> Path:
    """Returns the dataset that holds the flights of this round and those before it."""
    dataset, device = run.work / "dagger", run.accelerator.device
    network.to(device).eval()

    def pilot(instruction: str, course: Course, frames: Sequence[Array], pose: Pose) -> Array:
        inputs = observe(network.design, course, frames, pose, None) | {"word_ids": words.encode(instruction)}
        with torch.no_grad(), run.accelerator.autocast():
            prediction = network({name: torch.tensor(each[None], device=device) for name, each in inputs.items()})
        return pose.levelled().to_parent(prediction.waypoint_m[0].cpu().numpy())

    first = _FIRST_SEED + (number - 1) * episodes
    seeds = run.shard.of(range(first, first + episodes))
    with progress_bar(f"dagger {number} flights", len(seeds)) as advance:
        for seed in seeds:
            if not run.is_late:
                advance(collect(dataset, seed, pilot))
    run.stop_if_late()
    return dataset
