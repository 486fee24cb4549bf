"""An evaluation's output directory. Each score is cached at once, so that runs resume and processes can share one."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from airforesight.common.outputs import check_replaceable, match_header
from airforesight.engine.manifest import sha256
from airforesight.errors import InputError
from airforesight.evaluation.episodes import Assignment
from airforesight.evaluation.scores import Score
from airforesight.files import read_text, write_atomically
from airforesight.parallel import Shard

SCORES, SUMMARY = "episodes.jsonl", "summary.json"
_STAMP, _CACHE = "stamp.json", "flown"
_POLL_S = 0.5
_MAX_JSON_BYTES = 10**8
_SCORE = TypeAdapter(Score)


def claim_directory(directory: Path, stamp: Mapping[str, object]) -> None:
    """Reserves `directory` for the model and the conditions in `stamp`.

    Raises:
        InputError: If it holds another evaluation, or a result file that no evaluation wrote.
    """
    content, stamp_path = json.dumps(stamp, indent=2).encode(), directory / _STAMP
    check_replaceable(stamp_path, match_header('"world"', '"weights"'))
    has_stamp = stamp_path.exists()
    if has_stamp and read_text(stamp_path, _MAX_JSON_BYTES).encode() != content:
        raise InputError(f"{directory} holds the scores of another model or other options: choose another directory.")
    # Only the first process writes the results, and it may be moving them while the others start.
    if Shard.here().is_first:
        check_replaceable(directory / SUMMARY, _is_summary if has_stamp else None)
        check_replaceable(directory / SCORES, _is_score_list if has_stamp else None)
    write_atomically(stamp_path, content)


def archive_stale_results(directory: Path, code_fingerprint: str) -> Path | None:
    """Moves results that other code computed into that code's cache directory, and returns it."""
    summary = _read_summary(directory / SUMMARY)
    if not summary or (previous_fingerprint := str(summary.get("code"))) == code_fingerprint:
        return None
    archive = directory / _CACHE / (previous_fingerprint if re.fullmatch(r"\w{16}", previous_fingerprint) else "")
    archive.mkdir(parents=True, exist_ok=True)
    # The summary moves last, so that an interrupted move is repeated.
    for name in (SCORES, SUMMARY):
        if (directory / name).exists():
            (directory / name).replace(archive / name)
    return archive


def _read_summary(path: Path) -> dict[str, object]:
    """Returns an empty dictionary unless `path` is an evaluation's summary."""
    try:
        fields = json.loads(read_text(path, _MAX_JSON_BYTES))
    except (InputError, ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) and {"world", "weights", "model"} <= fields.keys() else {}


def _is_summary(path: Path) -> bool:
    return bool(_read_summary(path))


def _is_score_list(path: Path) -> bool:
    return match_header('{"id": ', '"oracle_success"', '"navigation_error_m"')(path)


class Journal:
    """The cached scores that the code with `code_fingerprint` computed. Other code's scores are never returned."""

    def __init__(self, directory: Path, code_fingerprint: str) -> None:
        self._directory = directory / _CACHE / code_fingerprint
        self._initial_paths = set(self._directory.parent.glob("*/*.json"))

    def get(self, assignment: Assignment) -> Score | None:
        try:
            return _SCORE.validate_json(self._get_path(assignment).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def add(self, assignment: Assignment, score: Score) -> None:
        write_atomically(self._get_path(assignment), json.dumps(asdict(score)).encode())

    def wait_for(self, assignments: Sequence[Assignment]) -> list[Score]:
        """Blocks until the other processes have added their scores. If one dies, their launcher ends this one.

        Raises:
            InputError: If another process scores an awaited episode with different code.
        """
        scores = []
        for assignment in assignments:
            while (score := self.get(assignment)) is None:
                path = self._get_path(assignment)
                if set(self._directory.parent.glob(f"*/{path.name}")) - self._initial_paths - {path}:
                    raise InputError(
                        f"another process scored seed {assignment.seed} with different code or libraries: "
                        "install the same versions on every machine."
                    )
                time.sleep(_POLL_S)
            scores.append(score)
        return scores

    def _get_path(self, assignment: Assignment) -> Path:
        return self._directory / f"{assignment.seed}-{sha256(assignment.model_dump_json().encode())[:12]}.json"
