"""Reads a large JSON file one element at a time, so that memory stays bounded and a wrong file fails at its start."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO, TypeVar

from pydantic import TypeAdapter

from airforesight.files import open_text
from airforesight.json_input import FlawError, build_unique_object, validate

T = TypeVar("T")

MAX_ELEMENT_CHARACTERS = 4_000_000
_WHITESPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder(object_pairs_hook=build_unique_object)


class JsonStream:
    """A cursor in a JSON document. Every method raises FlawError on invalid syntax or content."""

    def __init__(self, file: TextIO) -> None:
        self._file, self._buffer, self._offset = file, "", 0

    def read_value(self, adapter: TypeAdapter[T], location: str) -> T:
        """Reads the next value whole. `location` names it in an error."""
        return validate(self._decode_value(location), adapter, location)

    def iterate_array(self, adapter: TypeAdapter[T], location: str = "") -> Iterator[T]:
        for index, _ in enumerate(self._iterate_members("[]", f"{location} should be an array".strip())):
            yield self.read_value(adapter, f"{location}.{index}".lstrip("."))

    def iterate_keys(self, max_count: int) -> Iterator[str]:
        """Yields the keys of an object. The caller must read each key's value before it asks for the next key."""
        keys = set[str]()
        for _ in self._iterate_members("{}", "it should be an object"):
            if not isinstance(key := self._decode_value("a key"), str) or not self._accept(":"):
                raise FlawError("invalid JSON, expected a key and a colon")
            if key in keys:
                raise FlawError(f"{key[:60]!r} is given twice")
            if len(keys) == max_count:
                raise FlawError(f"it has over {max_count:,} keys")
            keys.add(key)
            yield key

    def check_end(self) -> None:
        if self._peek():
            raise FlawError("invalid JSON, extra data after the document")

    def _iterate_members(self, brackets: str, type_error: str) -> Iterator[None]:
        if not self._accept(brackets[0]):
            raise FlawError(type_error)
        is_first = True
        while not self._accept(brackets[1]):
            if not is_first and not self._accept(","):
                raise FlawError(f"invalid JSON, expected ',' or {brackets[1]!r}")
            is_first = False
            yield

    def _decode_value(self, location: str) -> Any:
        self._peek()
        start_offset = self._offset
        try:
            value, self._offset = _DECODER.raw_decode(self._buffer, start_offset)
        except json.JSONDecodeError as error:
            # An unterminated string is reported at its start, however far it runs.
            end_offset = len(self._buffer) if error.msg.startswith("Unterminated") else error.pos
            if end_offset - start_offset < MAX_ELEMENT_CHARACTERS:
                raise FlawError(f"invalid JSON in {location}, {error.msg}") from None
        except (ValueError, RecursionError) as error:
            raise FlawError(f"invalid JSON in {location}, {error}"[:200]) from None
        else:
            if self._offset - start_offset <= MAX_ELEMENT_CHARACTERS:
                return value
        raise FlawError(f"{location} is over {MAX_ELEMENT_CHARACTERS:,} characters")

    def _accept(self, character: str) -> bool:
        is_next = self._peek() == character
        self._offset += is_next
        return is_next

    def _peek(self) -> str:
        """Skips whitespace, buffers more than `MAX_ELEMENT_CHARACTERS`, and returns the next character, if any."""
        while True:
            whitespace = _WHITESPACE.match(self._buffer, self._offset)
            self._offset = whitespace.end() if whitespace else self._offset
            is_buffered = len(self._buffer) - self._offset > MAX_ELEMENT_CHARACTERS
            if is_buffered or not (block := self._file.read(MAX_ELEMENT_CHARACTERS)):
                return self._buffer[self._offset : self._offset + 1]
            self._buffer, self._offset = self._buffer[self._offset :] + block, 0


@contextmanager
def open_json_stream(path: Path, max_bytes: int) -> Iterator[JsonStream]:
    """The block must read the whole document.

    Raises:
        InputError: If the file is unreadable, over `max_bytes`, or not UTF-8.
        FlawError: If its content is invalid.
    """
    with open_text(path, max_bytes) as file:
        yield (stream := JsonStream(file))
        stream.check_end()
