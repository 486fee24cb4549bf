"""The tracks that a search may still approach."""

from collections.abc import Iterable

from airforesight.datatypes.tracks import Track, TrackStatus


class TrackList:
    def __init__(self) -> None:
        self.all: tuple[Track, ...] = ()
        self._dismissed_ids: set[int] = set()
        self._found_queries: set[str] = set()

    def update(self, tracks: Iterable[Track]) -> list[Track]:
        """Replaces the tracks. Returns those that are the first to be confirmed for their query."""
        self.all, found = tuple(tracks), []
        for track in self.all:
            if track.status is TrackStatus.CONFIRMED and track.query not in self._found_queries:
                self._found_queries.add(track.query)
                found.append(track)
        return found

    def dismiss(self, track: Track) -> None:
        """The search has run out of viewpoints for it."""
        self._dismissed_ids.add(track.id)

    def is_open(self, track: Track) -> bool:
        is_decided = track.status in (TrackStatus.CONFIRMED, TrackStatus.REJECTED)
        return not (is_decided or track.id in self._dismissed_ids or track.query in self._found_queries)

    def get_open(self, track_id: int) -> Track | None:
        return next((track for track in self.all if track.id == track_id and self.is_open(track)), None)

    def select_open(self, *statuses: TrackStatus) -> list[Track]:
        return [track for track in self.all if track.status in statuses and self.is_open(track)]
