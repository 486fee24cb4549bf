"""Annotates an episode frame by frame. Each frame is one atomic file, so a killed run loses at most one."""

from collections.abc import Callable
from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel, TypeAdapter

from airforesight.engine.images import png_of
from airforesight.errors import InputError
from airforesight.files import write_atomically
from airforesight.geometry.frames import Array
from airforesight.geometry.maps import OBJECT, TARGET, UNKNOWN, Labelled, unproject
from airforesight.json_input import read_json
from airforesight.learning.annotation.categories import Categories
from airforesight.learning.annotation.labeller import Labeller
from airforesight.learning.data import layout
from airforesight.learning.data.recording import Recording

_ABOUT = "about.json"
_TARGET_WITHIN_M = 12.0


class Method(BaseModel):
    detector: str
    segmenter: str
    threshold: float
    language_model: str | None


class _About(BaseModel):
    format_version: Literal[1] = 1
    labelled_by: Literal["models"] = "models"
    method: Method
    categories: Categories


def annotate(
    recording: Recording, method: Method, labeller: Labeller, categories_of: Callable[[str, str], Categories]
) -> int:
    """Returns how many frames it labelled that were not labelled before."""
    path, done = recording.folder / layout.ANNOTATIONS / _ABOUT, 0
    if path.exists():
        about = read_json(path, TypeAdapter(_About))
        if about.method != method:
            raise InputError(f"other models or settings made {path.parent}: delete it to annotate again.")
    else:
        # Without depth there is nothing to project, and that should be known before anyone is paid for categories.
        recording.depths(recording.frames[0])
        text = " ".join(recording.descriptions if recording.notes.instruction is None else recording.instructions)
        about = _About(method=method, categories=categories_of(text, recording.mark.object_name))
        write_atomically(path, about.model_dump_json(indent=2).encode())
    for frame in recording.frames:
        if not (path := layout.numbered(recording.folder, layout.ANNOTATIONS, frame)).exists():
            views = recording.views(frame, labeller.label(recording.colours(frame), about.categories))
            side = len(views[0].labels)
            labels = [_checked(view, recording.target_m) for view in views]
            strip = np.hstack([cv2.resize(each, (side, side), interpolation=cv2.INTER_NEAREST) for each in labels])
            write_atomically(path, png_of(strip))
            done += 1
    return done


def _checked(view: Labelled, target_m: Array) -> Array:
    """A pixel with no depth is unknown. The target's place is on record, so a "target" elsewhere is a look-alike."""
    points_m, valid = unproject(view.depth_m, view.camera, view.pose)
    seen = view.labels[valid]
    seen[(seen == TARGET) & (np.linalg.norm((points_m - target_m)[:, :2], axis=1) > _TARGET_WITHIN_M)] = OBJECT
    labels = np.full_like(view.labels, UNKNOWN)
    labels[valid] = seen
    return labels
