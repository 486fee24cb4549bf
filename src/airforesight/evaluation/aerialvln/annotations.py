"""Reads a split, and the actions that an agent took in it. The files are NED, and what they give is ENU."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PlainValidator, TypeAdapter

from airforesight.common.json_stream import JsonStream, open_json_stream
from airforesight.errors import InputError
from airforesight.evaluation.aerialvln.actions import Action
from airforesight.geometry.frames import Array, Pose
from airforesight.json_input import FlawError
from airforesight.learning.data.layout import Coordinate, Point, swap_frame, swapped

MAX_FILE_BYTES, MOST_STEPS = 250_000_000, 5000
MAX_EPISODE_COUNT, _MAX_SPLIT_KEY_COUNT = 100_000, 20
_PATH_ROWS = TypeAdapter[list[list[float]]](
    Annotated[
        list[Annotated[list[Coordinate], Field(min_length=3, fail_fast=True)]],
        Field(min_length=1, max_length=MOST_STEPS, fail_fast=True),
    ]
)


def _parse_positions(rows: object) -> Array:
    """An array of the positions takes a tenth of the memory of the nested lists."""
    return np.array([row[:3] for row in _PATH_ROWS.validate_python(rows)])


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class _Instruction(_Part):
    instruction_text: str


class _Goal(_Part):
    position: Point


class Episode(_Part):
    episode_id: str
    scene_id: str
    instruction: _Instruction
    start_position: Point
    start_rotation: tuple[float, float, float, float] = Field(description="w, x, y, z")
    goals: list[_Goal] = Field(min_length=1, fail_fast=True)
    reference_path: Annotated[Array, PlainValidator(_parse_positions)]

    @property
    def start(self) -> Pose:
        return swapped(Pose.from_quaternion(np.array(self.start_position), np.array(self.start_rotation)))

    @property
    def goal_m(self) -> Array:
        return swap_frame(self.goals[0].position)

    @property
    def reference_m(self) -> Array:
        return swap_frame(self.reference_path)


def read_episodes(path: Path) -> list[Episode]:
    """Raises InputError at the first part of the file that is not that of a split."""
    episodes, adapter = list[Episode](), TypeAdapter(Episode)
    with _open_stream(path, "an AerialVLN split, such as val_seen.json") as stream:
        for key in stream.iterate_keys(_MAX_SPLIT_KEY_COUNT):
            if key != "episodes":
                stream.read_value(TypeAdapter(object), key[:60])
                continue
            episodes += islice(stream.iterate_array(adapter, key), MAX_EPISODE_COUNT + 1)
            if len(episodes) > MAX_EPISODE_COUNT:
                raise FlawError(f"it has over {MAX_EPISODE_COUNT:,} episodes")
        if not episodes:
            raise FlawError("it has no episodes")
    return episodes


def read_actions(path: Path) -> dict[str, bytes]:
    """Returns each episode's actions, with one `Action` value a byte."""
    adapter = TypeAdapter[list[Action]](Annotated[list[Action], Field(max_length=MOST_STEPS, fail_fast=True)])
    with _open_stream(path, "a JSON object from each episode_id to its list of actions, 0 to 7") as stream:
        return {key: bytes(stream.read_value(adapter, key[:60])) for key in stream.iterate_keys(MAX_EPISODE_COUNT)}


@contextmanager
def _open_stream(path: Path, expected: str) -> Iterator[JsonStream]:
    try:
        with open_json_stream(path, MAX_FILE_BYTES) as stream:
            yield stream
    except FlawError as flaw:
        raise InputError(f"{path} cannot be read ({flaw}): give {expected}.") from None
