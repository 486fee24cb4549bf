"""Tells from the names of PX4's topics why it cannot be heard: another release, or another namespace."""

import re
from collections.abc import Collection

RELEASES = {(0, 0): "1.15", (1, 0): "1.16", (1, 1): "1.17", (4, 1): "1.18"}
"""By the message versions of `vehicle_status` and `vehicle_local_position`."""
_TELLING = ("vehicle_status", "vehicle_local_position")
_TOPIC = re.compile(r"(?P<namespace>.*)/fmu/out/(?P<name>\w+?)(?:_v(?P<version>\d+))?")


def mismatch(expected: Collection[str], published: Collection[str]) -> str:
    """One sentence, or nothing if the names show no cause. All names are absolute."""
    ours, theirs = _versions(expected), _versions(published)
    namespace = next(iter(ours))[0]
    if not any(each == namespace for each, _ in theirs):
        others = sorted({each or "/" for each, _ in theirs})
        if others:
            return f"PX4 is silent in {namespace or '/'}, but one is in {', '.join(others)}: set `namespace` to match."
        return ""
    # A translation node publishes both versions, and is as good as a match.
    differing = [key for key, versions in ours.items() if key in theirs and not versions & theirs[key]]
    if not differing:
        return ""
    release = _release(theirs, namespace)
    cause = f"PX4 sends another version of {differing[0][1]} than this px4_msgs has"
    if release == "1.15":
        return f"{cause}, and is 1.15 or older: update it to 1.16 or later."
    # A commit between two releases can share the installed release's status and position versions.
    if release in (None, _release(ours, namespace)):
        return f"{cause}: build the px4_msgs of the firmware's own commit, then build airforesight again."
    return (
        f"{cause}, and is {release}: install px4_msgs' branch release/{release}, or build with PX4_RELEASE={release}."
    )


def _versions(topics: Collection[str]) -> dict[tuple[str, str], set[int]]:
    versions: dict[tuple[str, str], set[int]] = {}
    for found in filter(None, map(_TOPIC.fullmatch, topics)):
        versions.setdefault((found["namespace"], found["name"]), set()).add(int(found["version"] or 0))
    return versions


def _release(versions: dict[tuple[str, str], set[int]], namespace: str) -> str | None:
    status, position = (max(versions.get((namespace, name), {-1})) for name in _TELLING)
    return RELEASES.get((status, position))
