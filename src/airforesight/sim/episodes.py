"""Builds the episode that a suite's name, or the simulator's settings, ask for."""

from airforesight.errors import InputError
from airforesight.sim.photo_suite import photo_episode
from airforesight.sim.search_suite import search_episode
from airforesight.sim.simulator import SimulatorSettings
from airforesight.sim.sites.episode import site_episode
from airforesight.sim.suites import AnyEpisode, Episode, target_episode

_TOWN_SUITES = {"target": target_episode, "search": search_episode}


def episode_of(suite: str, seed: int, *, absent: bool = False) -> Episode:
    """Returns an episode in a generated town."""
    if suite not in _TOWN_SUITES:
        raise InputError(f"suite {suite!r} has no generated town: use one of {', '.join(_TOWN_SUITES)}.")
    return _TOWN_SUITES[suite](seed, absent=absent)


def build_episode(settings: SimulatorSettings, *, absent: bool = False) -> AnyEpisode:
    """`settings.site` takes precedence over `settings.suite`. A site has no target for `absent` to remove.

    Raises:
        InputError: If the site or the photographs cannot be used.
    """
    if settings.site:
        return site_episode(settings.site, settings.seed)
    if settings.suite != "photo":
        return episode_of(settings.suite, settings.seed, absent=absent)
    if not settings.photos:
        raise InputError("the photo suite needs photographs: give --photos DIR, a YOLO split with images/ and labels/.")
    return photo_episode(settings.photos, settings.seed, absent, settings.photo_class)
