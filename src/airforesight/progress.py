"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from airforesight.parallel import Shard

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_LOG_PERIOD_S, _REFRESH_PERIOD_S = 20.0, 0.2


@contextmanager
def progress_bar(name: str, total: int, done: int = 0) -> Iterator[Callable[[str], None]]:
    """Gives a function to call after each item, with a note to show. Of a launcher's processes, the first shows it."""
    shown = Shard.here().is_first
    columns = (
        TextColumn(name),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}"),
    )
    with Progress(*columns, console=console, disable=not (shown and console.is_terminal)) as bar:
        task, logged_s = bar.add_task("", total=total, completed=done), time.monotonic()

        def advance(note: str) -> None:
            nonlocal done, logged_s
            done += 1
            bar.update(task, completed=done, description=note)
            if shown and bar.disable and (done == total or time.monotonic() - logged_s > _LOG_PERIOD_S):
                console.print(f"{name} {done}/{total} {note}")
                logged_s = time.monotonic()

        yield advance


@contextmanager
def status_line() -> Iterator[Callable[[str, str], None]]:
    """Gives a function to call with a stage and a note. Each new stage leaves a line behind."""
    started_s = shown_s = time.monotonic()
    last_stage = ""
    with Live(console=console, auto_refresh=False, transient=True) as live:

        def show(stage: str, note: str) -> None:
            nonlocal shown_s, last_stage
            now_s = time.monotonic()
            if stage == last_stage and now_s - shown_s < (
                _REFRESH_PERIOD_S if console.is_terminal else _LOG_PERIOD_S / 4
            ):
                return
            line = f"{now_s - started_s:5.0f} s  {stage:<13}{note}"
            if stage != last_stage or not console.is_terminal:
                console.print(line)
            else:
                live.update(line, refresh=True)
            shown_s, last_stage = now_s, stage

        yield show
