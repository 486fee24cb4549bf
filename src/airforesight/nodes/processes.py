"""Starts processes that cannot outlive this one, and ends them."""

import ctypes
import os
import signal
import subprocess
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

_PR_SET_PDEATHSIG = 1
_EXIT_TIMEOUT_S = 5.0


def spawn(
    command: Sequence[str], environment: Mapping[str, str], on_our_death: signal.Signals, **options: Any
) -> "subprocess.Popen[bytes]":
    """Call it from the main thread. Ctrl-C does not reach the child, so that we choose the order of stopping."""
    prctl = ctypes.CDLL(None).prctl
    return subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, on_our_death),  # noqa: PLW1509
        **options,
    )


def add_parent_death_signal(command: Sequence[str]) -> list[str]:
    """Returns a command that receives SIGTERM when its parent exits, for launchers that have no `preexec_fn`.

    `setpriv` is part of util-linux. It executes `command` in place, so the process id stays the launcher's child.
    """
    return ["setpriv", "--pdeathsig", "TERM", "--", *command]


def stop(children: Collection["subprocess.Popen[bytes]"]) -> None:
    """Asks them all, and kills any that do not go."""
    for child in children:
        child.terminate()
    for child in children:
        try:
            child.wait(_EXIT_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            kill_group(child)


def kill_group(child: "subprocess.Popen[bytes]") -> None:
    """Kills the child's process group, whose other members can outlive the child."""
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
