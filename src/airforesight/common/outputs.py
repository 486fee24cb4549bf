"""Decides whether a command may write to a path: it replaces only files that it recognizes as its own output."""

import os
import struct
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

from airforesight.errors import InputError

OutputRecognizer = Callable[[Path], bool]
"""Returns whether a regular file is an earlier output of the command that is about to replace it."""

_HEADER_BYTES = 4096
_PNG_SIGNATURE_AND_IHDR_BYTES = 33


def is_replaceable(path: Path, is_own_output: OutputRecognizer | None = None) -> bool:
    """Returns whether `path` is absent, an empty file, or a regular file that `is_own_output` accepts.

    A symbolic link, a device or a directory never is.
    """
    if not os.path.lexists(path):
        return True
    if path.is_symlink() or not path.is_file():
        return False
    return path.stat().st_size == 0 or (is_own_output is not None and is_own_output(path))


def check_replaceable(path: Path, is_own_output: OutputRecognizer | None = None) -> None:
    """Raises InputError unless `is_replaceable` holds. Call it before the work whose result goes to `path`."""
    if not is_replaceable(path, is_own_output):
        reason = "and was not written by this command" if is_own_output else "and would be overwritten"
        raise InputError(f"{path} exists {reason}: move it, or choose another output path.")


def check_unused(directory: Path, patterns: Iterable[str]) -> None:
    """Raises InputError if `directory` has a non-empty entry that matches one of the glob `patterns`."""
    if directory.is_dir():
        for name in sorted(os.listdir(directory)):  # noqa: PTH208 - `glob` can omit dangling symbolic links.
            if any(Path(name).match(pattern) for pattern in patterns):
                check_replaceable(directory / name)


def match_header(*markers: str) -> OutputRecognizer:
    """Returns a recognizer of files that have all of `markers` in their first `_HEADER_BYTES` bytes."""

    def has_markers(path: Path) -> bool:
        with path.open("rb") as file:
            header = file.read(_HEADER_BYTES)
        return all(marker.encode() in header for marker in markers)

    return has_markers


def add_png_marker(png: bytes, marker: str) -> bytes:
    """Returns `png` with `marker` as its `Software` text, where `match_header` finds it."""
    text = b"Software\0" + marker.encode()
    chunk = struct.pack(">I", len(text)) + b"tEXt" + text + struct.pack(">I", zlib.crc32(b"tEXt" + text))
    return png[:_PNG_SIGNATURE_AND_IHDR_BYTES] + chunk + png[_PNG_SIGNATURE_AND_IHDR_BYTES:]
