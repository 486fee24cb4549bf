"""Shares work among the processes of a launcher, and among workers inside one."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Shard(NamedTuple):
    rank: int = 0
    processes: int = 1

    @classmethod
    def here(cls) -> "Shard":
        """As `torchrun` and `accelerate launch` set it."""
        return cls(int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1")))

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def of(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.rank :: self.processes]


def cores_for_this_process() -> int:
    return max(len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", "1")), 1)


def map_in_workers(
    function: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> Iterator[tuple[Item, Result]]:
    """Yields each item with its result in order of completion, so that a slow item delays no other's checkpoint."""
    apply_function = partial(_pair_with_result, function)
    if min(workers, len(items)) <= 1:
        yield from map(apply_function, items)
        return
    context = multiprocessing.get_context("spawn")
    # Workers ignore Ctrl-C: the pool ends them, without a traceback from each.
    with context.Pool(min(workers, len(items)), signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        yield from pool.imap_unordered(apply_function, items)


def _pair_with_result(function: Callable[[Item], Result], item: Item) -> tuple[Item, Result]:
    return item, function(item)
