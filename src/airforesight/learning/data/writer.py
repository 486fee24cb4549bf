"""Writes an episode in OpenUAV's layout. It appears whole, or not at all."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from airforesight.engine.images import png_of
from airforesight.errors import InputError
from airforesight.geometry.cameras import VIEWS
from airforesight.geometry.frames import Array, Pose
from airforesight.learning.data import layout
from airforesight.learning.data.layout import LogEntry, Mark, Notes, Place, Sensors, State
from airforesight.learning.data.recording import FEWEST_FRAMES, camera_of


class EpisodeWriter:
    def __init__(self, folder: Path) -> None:
        self._folder, self.index, self.frames = folder, -1, 0

    def add_state(self, pose: Pose) -> None:
        self.index += 1
        self._write(layout.LOG, LogEntry(sensors=Sensors(state=State.of(pose))).model_dump_json().encode())

    def add_frame(self, colours: Sequence[Array], depths_m: Sequence[Array] = (), truth: Sequence[Array] = ()) -> None:
        """The views from the last state, which are square and see 90 degrees."""
        self.frames += 1
        for view, rgb in zip(VIEWS, colours, strict=True):
            self._write(layout.colour_folder(view), png_of(rgb))
        for view, depth_m in zip(VIEWS, depths_m, strict=False):
            self._write(layout.depth_folder(view), png_of(layout.encode_depth(depth_m, camera_of(len(depth_m)))))
        if len(truth):
            self._write(layout.TRUTH, png_of(np.hstack(truth)))

    def describe(self, target: str, target_m: Array, notes: Notes) -> None:
        if self.frames < FEWEST_FRAMES:
            raise InputError(
                f"it gave {self.frames} sets of frames, {layout.FRAME_SPACING_M:.0f} m apart: "
                f"an episode needs {FEWEST_FRAMES}."
            )
        mark = Mark(object_name=target, target=Place(position=layout.swap_frame(target_m).tolist()))
        (self._folder / layout.MARK).write_bytes(mark.model_dump_json().encode())
        (self._folder / layout.DESCRIPTIONS).write_bytes(json.dumps([target]).encode())
        (self._folder / layout.NOTES).write_bytes(notes.model_dump_json().encode())

    def _write(self, part: str, content: bytes) -> None:
        path = layout.numbered(self._folder, part, self.index)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)


@contextmanager
def writing(folder: Path) -> Iterator[EpisodeWriter]:
    draft = folder.with_name(f".{folder.name}.{os.getpid()}")
    draft.mkdir(parents=True)
    try:
        yield EpisodeWriter(draft)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
