"""Finds the source episode of a rollout that TravelUAV's DAgger or evaluation saved, which has no `mark.json`."""

import os
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from pydantic import BaseModel, TypeAdapter

from airforesight.json_input import read_json
from airforesight.learning.data.layout import MARK

_DAGGER_INFO, _EVALUATION_INFO = "dagger_info.json", "ori_info.json"
_SEARCHED_ANCESTOR_COUNT = 3


class _DaggerInfo(BaseModel):
    map_name: str
    seq_name: str


class _EvaluationInfo(BaseModel):
    ori_traj_dir: str


def find_source_mark(rollout_directory: Path) -> Path | None:
    """Returns the `mark.json` of the episode that the rollout flew, if that is at its recorded path or nearby.

    Raises:
        InputError: If the rollout's info file is damaged.
    """
    paths = (directory / MARK for directory in _list_source_candidates(rollout_directory))
    return next(filter(os.path.isfile, paths), None)


def _list_source_candidates(rollout_directory: Path) -> Iterator[Path]:
    if (path := rollout_directory / _DAGGER_INFO).exists():
        dagger_info = read_json(path, TypeAdapter(_DaggerInfo))
        map_and_name = Path(dagger_info.map_name, dagger_info.seq_name)
    elif (path := rollout_directory / _EVALUATION_INFO).exists():
        source = PureWindowsPath(read_json(path, TypeAdapter(_EvaluationInfo)).ori_traj_dir)
        yield Path(source.as_posix())
        map_and_name = Path(source.parent.name, source.name)
    else:
        return
    for ancestor in list(rollout_directory.resolve().parents)[:_SEARCHED_ANCESTOR_COUNT]:
        yield ancestor / map_and_name
        if os.access(ancestor, os.R_OK):
            yield from (child / map_and_name for child in sorted(ancestor.iterdir()))
