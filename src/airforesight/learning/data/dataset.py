"""Finds the episodes of a dataset, and keeps count of the damaged ones."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

from pydantic import BaseModel, Field, TypeAdapter

from airforesight.common.json_stream import open_json_stream
from airforesight.errors import InputError
from airforesight.json_input import FlawError
from airforesight.learning.data import layout
from airforesight.learning.data.recording import Recording
from airforesight.progress import console, progress_bar

MAX_SPLIT_BYTES = 256 * 2**20
_SIGNS_OF_AN_EPISODE = {layout.MARK, layout.DESCRIPTIONS, layout.colour_folder("front")}


class _Row(BaseModel):
    path: str = Field(alias="json")


def find_episodes(roots: Sequence[Path], split: Path | None = None) -> list[Path]:
    """All those under the roots, or those that one of OpenUAV's split files lists under the one root."""
    for root in roots:
        if not root.is_dir():
            raise InputError(f"{root} is not a folder: give the one that holds the episodes.")
    if split and len(roots) != 1:
        raise InputError("a split names episodes in one dataset: give one folder with it.")
    if split:
        found = {roots[0] / each for each in _listed_in(split)}
    else:
        found = {folder for root in roots for folder in _walk(root.resolve())}
    if not any(folder.is_dir() for folder in found):
        place = f"{split} lists no episode that is in" if split else "there is no episode in"
        raise InputError(f"{place} {', '.join(map(str, roots))}: an episode has {layout.DESCRIPTIONS} in it.")
    return sorted(found)


def _listed_in(split: Path) -> Iterator[Path]:
    try:
        with open_json_stream(split, MAX_SPLIT_BYTES) as stream:
            listed_paths = dict.fromkeys(row.path for row in stream.iterate_array(TypeAdapter(_Row)))
    except FlawError as flaw:
        raise InputError(f"{split} is damaged ({flaw}): give one of OpenUAV's split files.") from None
    for listed in map(PureWindowsPath, listed_paths):
        if listed.anchor or ".." in listed.parts:
            raise InputError(f"{split} lists {listed.as_posix()[:200]!r}: give each path from the dataset's folder.")
        yield Path(listed.parent.as_posix())


def _walk(root: Path) -> Iterator[Path]:
    walked = set()
    for name, subfolders, files in os.walk(root, followlinks=True):
        if is_episode := not _SIGNS_OF_AN_EPISODE.isdisjoint([*subfolders, *files]):
            yield Path(name).resolve()
        ends = is_episode or Path(name).resolve() in walked
        walked.add(Path(name).resolve())
        subfolders[:] = [each for each in subfolders if not (ends or each.startswith((".", "__MACOSX")))]


class Skipped:
    """Names each episode that cannot be used, once."""

    def __init__(self) -> None:
        self.reasons: dict[str, str] = {}

    def add(self, episode: object, reason: object) -> None:
        if str(episode) not in self.reasons:
            self.reasons[str(episode)] = str(reason)
            console.print(f"Skipped {episode}: {reason}")

    def sentence(self) -> str:
        return f" Skipped {len(self.reasons)} that could not be used." if self.reasons else ""


def open_all(folders: Sequence[Path], skipped: Skipped, name: str) -> Iterator[Recording]:
    """One at a time."""
    with progress_bar(name, len(folders)) as advance:
        for folder in folders:
            try:
                recording = Recording.open(folder)
            except InputError as error:
                skipped.add(folder, error)
            else:
                yield recording
            advance("")
