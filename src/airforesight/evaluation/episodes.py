"""Episodes as JSON Lines: what `episodes` prints, and `evaluate --episodes` reads."""

import io
from argparse import Namespace
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter

from airforesight.engine.words import Words
from airforesight.errors import InputError
from airforesight.evaluation.fuel_suite import Load
from airforesight.files import read_text
from airforesight.json_input import FlawError, parse
from airforesight.language.instruction import normalize_instruction
from airforesight.sim.episodes import episode_of
from airforesight.sim.hazard.episode import HazardEpisode, hazard_episode
from airforesight.sim.photo_suite import photo_episode
from airforesight.sim.suites import Episode, target_episode

MAX_FILE_BYTES = 50_000_000


class Assignment(BaseModel):
    """One episode to fly. `suite` and `seed` rebuild its world, and what is left out is that world's own."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    suite: Annotated[
        Literal["target", "search", "fuel", "photo", "hazard"], BeforeValidator(lambda name: str(name).strip().lower())
    ]
    seed: int = Field(ge=0, lt=2**63)
    id: str | None = None
    instruction: str | None = None
    target_position: tuple[float, float, float] | None = None


_ASSIGNMENT = TypeAdapter(Assignment)


@dataclass(frozen=True)
class SuiteOptions:
    """What an episode depends on besides its suite and its seed."""

    photos: str = ""
    photo_class: str = ""
    unseen_class: bool = False

    @classmethod
    def from_arguments(cls, arguments: Namespace, suites: set[str]) -> "SuiteOptions":
        """Raises InputError if an option does not fit `suites`, or one that they need is missing."""
        if ("photo" in suites) != bool(arguments.photos) or (arguments.photo_class and not arguments.photos):
            raise InputError("--photos DIR, a YOLO split, goes with the photo suite: give both or neither.")
        if arguments.unseen_class and suites != {"target"}:
            raise InputError("--unseen-class is for the target suite: leave it out.")
        photos = str(arguments.photos.absolute()) if arguments.photos else ""
        return cls(photos, arguments.photo_class or "", arguments.unseen_class)

    def build_episode(self, suite: str, seed: int, *, absent: bool = False) -> Episode:
        if suite == "photo":
            return photo_episode(self.photos, seed, absent, self.photo_class)
        if suite == "hazard":
            return hazard_episode(seed)
        if suite in ("target", "fuel"):
            return replace(target_episode(seed, absent=absent, unseen_class=self.unseen_class), suite=suite)
        return episode_of(suite, seed, absent=absent)


def record_of(suite: str, seed: int, options: SuiteOptions | None = None) -> dict[str, Any]:
    episode = (options or SuiteOptions()).build_episode(suite, seed)
    particulars: dict[str, Any] = {"area_east_north_m": episode.area_m} if episode.area_m else {}
    if isinstance(episode, HazardEpisode):
        particulars = {"hazards": asdict(episode.hazards), "fence_east_north_m": episode.fence_east_north_m}
    return {
        "id": episode.id,
        "suite": episode.suite,
        "seed": episode.seed,
        "instruction": episode.instruction,
        "description": str(episode.description),
        "bearing_deg": episode.bearing_deg,
        "start_position": episode.start.position_m.round(3).tolist(),
        "start_yaw_rad": round(episode.start.yaw_rad, 5),
        "target_position": episode.target_m.round(3).tolist(),
    } | (asdict(Load.of(episode)) if suite == "fuel" else particulars)


def read_assignments(path: Path, words: Words) -> list[Assignment]:
    assignments = []
    for number, line in enumerate(io.StringIO(read_text(path, MAX_FILE_BYTES), newline=None), 1):
        if not line.strip():
            continue
        try:
            assignments.append(assignment := parse(line, _ASSIGNMENT))
            if assignment.instruction is not None:
                # Only malformed text fails the file. An episode with unsupported words scores `refused`.
                normalize_instruction(assignment.instruction)
                if assignment.suite != "search":
                    words.encode(assignment.instruction)
        except FlawError as flaw:
            raise InputError(
                f"line {number} of {path} is not an episode ({flaw}): "
                "write one JSON object a line, as `airforesight episodes` does."
            ) from None
        except InputError as error:
            raise InputError(f"on line {number} of {path}, {error}") from None
        if assignment.instruction is None or assignment.target_position is None:
            raise InputError(f"line {number} of {path} is incomplete: give it `instruction` and `target_position`.")
    if not assignments:
        raise InputError(f"{path} has no episodes: fill it from `airforesight episodes`.")
    return assignments
