"""Detects, before the import, an ONNX Runtime that would abort the process."""

import platform
import signal
import subprocess
import sys
from functools import cache
from pathlib import Path

from airforesight.errors import InputError

_CPU_DIRECTORY = Path("/sys/devices/system/cpu")


@cache
def require_onnxruntime() -> None:
    """Call it before importing `onnxruntime`.

    On aarch64, versions before 1.27 index a table of the online cores by core id, and fail a C++ assertion at import
    if an id is out of range. JetPack 6's Python 3.10 has no later version. Only some sets of offline cores trigger it,
    so the import is tried in a subprocess.

    Raises:
        InputError: If that import aborts.
    """
    if platform.machine() != "aarch64" or not (_CPU_DIRECTORY / "online").is_file():
        return
    online, present = ((_CPU_DIRECTORY / name).read_text().strip() for name in ("online", "present"))
    if online == present:
        return
    probe = subprocess.run([sys.executable, "-c", "import onnxruntime"], capture_output=True, check=False)
    if probe.returncode == -signal.SIGABRT:
        raise InputError(
            f"this ONNX Runtime aborts when only CPU cores {online} of {present} are online: "
            "select a power mode with every core online (`nvpmodel` on a Jetson), or install onnxruntime>=1.27."
        )
