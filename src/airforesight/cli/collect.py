"""`airforesight collect`."""

from argparse import Namespace
from functools import partial

from airforesight.cli.answer import Answer
from airforesight.learning.data.collect import collect
from airforesight.learning.data.dataset import Skipped
from airforesight.parallel import map_in_workers
from airforesight.progress import progress_bar


def run(arguments: Namespace) -> Answer:
    seeds, skipped = arguments.seeds, Skipped()
    arguments.out.mkdir(parents=True, exist_ok=True)
    with progress_bar("episodes", len(seeds)) as advance:
        for seed, fault in map_in_workers(partial(collect, arguments.out), seeds, arguments.workers):
            if fault:
                skipped.add(f"seed {seed}", fault)
            advance("")
    episodes = len(seeds) - len(skipped.reasons)
    fields = {"dataset": str(arguments.out), "episodes": episodes, "skipped": skipped.reasons}
    return Answer(fields, f"{arguments.out} has {episodes} episodes of these seeds.{skipped.sentence()}")
