"""A simulated world from above, to draw a route on."""

from typing import Any

import numpy as np

from airforesight.geometry.frames import Array
from airforesight.review.story import jpeg_uri
from airforesight.sim.suites import AnyEpisode

_SIDE_PX, _MARGIN_M = 1100, 45.0


def backdrop_of(episode: AnyEpisode, track_m: Array) -> dict[str, Any]:
    """In `map`, which starts at the vehicle. It covers the start, any target and the track, and has north up."""
    start_m = episode.start.position_m
    target_m = None if episode.target_m is None else (episode.target_m - start_m)[:2]
    places_m = np.vstack([[0, 0], [0, 0] if target_m is None else target_m, track_m.reshape(-1, 2)])
    middle_m, side_m = (places_m.min(0) + places_m.max(0)) / 2, np.ptp(places_m, axis=0).max() + 2 * _MARGIN_M
    return {
        "source": jpeg_uri(episode.world.survey(start_m[:2] + middle_m, side_m, _SIDE_PX).rgb),
        "middle": middle_m.tolist(),
        "side": float(side_m),
        "target": None if target_m is None else target_m.tolist(),
        "description": None if episode.description is None else str(episode.description),
    }
