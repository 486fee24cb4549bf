"""Reads users' files within a limit, and writes ours so that a crash never leaves a part of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from airforesight.errors import InputError

IMAGE_LIMIT = {"OPENCV_IO_MAX_IMAGE_PIXELS": str(2**26)}
"""For the environment, where OpenCV reads it as it is imported. A small PNG can unpack to gigabytes."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write, which then takes this one's place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def typed_path(text: str) -> Path:
    """`Path.expanduser` raises on a tilde that names no user."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


@contextmanager
def open_text(path: Path, max_bytes: int) -> Iterator[TextIO]:
    """Opens UTF-8 text, with or without a byte order mark, and leaves its line endings as they are.

    Raises:
        InputError: If the file's size is over `max_bytes`, or the block fails to read or decode it.
    """
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            _check_size(path, os.fstat(file.fileno()).st_size, max_bytes)
            yield file
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}): check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8.") from None


def read_text(path: Path, max_bytes: int) -> str:
    with open_text(path, max_bytes) as file:
        # A pipe or a device has no size, so the read is bounded too.
        content = file.buffer.read(max_bytes + 1)
        _check_size(path, len(content), max_bytes)
        return content.decode("utf-8-sig")


def _check_size(path: Path, size_bytes: int, max_bytes: int) -> None:
    if size_bytes > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes:,} bytes: check that it is the right file.")
