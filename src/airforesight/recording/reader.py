"""Reads a recording, one message at a time."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from airforesight.bag_files import Bag, open_bag
from airforesight.errors import InputError, check_format
from airforesight.recording.about import FORMAT_VERSION, TOPIC, About


class Recording:
    def __init__(self, bag: Bag) -> None:
        self._reader = reader = bag.reader
        self.warnings = bag.warnings
        self.duration_s = reader.duration / 1e9
        connections = [each for each in reader.connections if each.topic.endswith(f"/{TOPIC}")]
        if not connections:
            raise InputError(f"it has no {TOPIC}: give a file that airforesight's recorder wrote.")
        connection, _, content = next(reader.messages(connections))
        told: Any = reader.deserialize(content, connection.msgtype)
        fields = json.loads(told.data)
        check_format("it", "recording", fields["format_version"], FORMAT_VERSION)
        self.about = About.model_validate(fields)

    def messages(self, wanted: Callable[[str], object]) -> Iterator[tuple[str, Any, float]]:
        """Each with its topic's name inside the namespace, and its time from the start."""
        reader, prefix = self._reader, self.about.namespace.rstrip("/") + "/"
        connections = [each for each in reader.connections if wanted(each.topic.removeprefix(prefix))]
        for connection, time_ns, content in reader.messages(connections) if connections else ():
            message = reader.deserialize(content, connection.msgtype)
            yield connection.topic.removeprefix(prefix), message, (time_ns - reader.start_time) / 1e9


@contextmanager
def open_recording(path: Path) -> Iterator[Recording]:
    """`path` is the file, or a folder with one, such as `fly --out` makes."""
    if not path.exists():
        raise InputError(f"{path} does not exist: give one .mcap file.")
    try:
        with open_bag(path) as bag:
            yield Recording(bag)
    except InputError as error:
        raise InputError(f"{path} cannot be used, as {error}") from None
