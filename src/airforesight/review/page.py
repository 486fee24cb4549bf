"""One HTML page with all that it needs inside. What it is given reaches it only as JSON, and stays text."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from airforesight.common.outputs import match_header
from airforesight.engine.map_pictures import COLOURS, ROUTE_COLOUR
from airforesight.errors import InputError
from airforesight.files import read_text
from airforesight.recording.about import About
from airforesight.recording.reader import Recording
from airforesight.review.backdrop import backdrop_of
from airforesight.review.story import Event, Story
from airforesight.sim.episodes import build_episode
from airforesight.sim.simulator import SimulatorSettings

_ASSETS = Path(__file__).parent / "assets"
_MOST_PICTURES, _MAX_SCORES_BYTES = 400, 100_000_000
_WORLD_PARAMETERS = ("suite", "seed", "site", "photos", "photo_class")

is_report = match_header("<title>airforesight</title>", "Content-Security-Policy", "--paper:")


def of_recording(recording: Recording) -> str:
    """A long flight's pictures are thinned."""
    period_s = recording.duration_s / _MOST_PICTURES
    story = Story(recording.about.namespace, period_s if period_s > 0.5 else 0.0)
    for topic, message, time_s in recording.messages(story.wants):
        story.add(topic, message, time_s)
    return of_flight(recording.about, story.events, live=False, warnings=recording.warnings)


def of_flight(about: About, events: list[Event], *, live: bool, warnings: tuple[str, ...] = ()) -> str:
    backdrop = None
    if about.vehicle != "px4":
        track_m = np.array([(each["x"], each["y"]) for each in events if each["kind"] == "pose"], float)
        recorded = about.parameters["simulator"]
        world_settings = {name: recorded[name] for name in _WORLD_PARAMETERS if name in recorded}
        # A site or its photographs may have moved since the flight, and the report is useful without them.
        with suppress(InputError):
            episode = build_episode(SimulatorSettings.parse(world_settings, "simulator"))
            backdrop = backdrop_of(episode, np.nan_to_num(track_m))
    key = COLOURS | {"route": ROUTE_COLOUR}
    told = about.model_dump(mode="json", exclude={"design"})
    content = {"about": told, "backdrop": backdrop, "key": key, "events": events, "live": live, "warnings": warnings}
    return _page("flight", content)


def of_evaluation(summary: Path, scores: Path) -> str:
    try:
        lines = read_text(scores, _MAX_SCORES_BYTES).splitlines() if scores.exists() else []
        told = json.loads(read_text(summary, _MAX_SCORES_BYTES))
        episodes = [dict(json.loads(each)) for each in lines if each.strip()]
        return _page("evaluation", {"summary": dict(told), "episodes": episodes})
    except (ValueError, TypeError):
        raise InputError(f"the scores in {summary.parent} are damaged: run `evaluate` on that folder again.") from None


def _page(kind: str, content: dict[str, Any]) -> str:
    script = "".join((_ASSETS / f"{name}.js").read_text() for name in ("elements", kind))
    style, data = (_ASSETS / "page.css").read_text(), json.dumps(content, allow_nan=False).replace("<", "\\u003c")
    return (_ASSETS / "page.html").read_text().format(style=style, script=script, data=data)
