"""Turns a user's JSON into a checked value, or names its first flaw."""

import json
from collections import Counter
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from airforesight.errors import InputError
from airforesight.files import read_text

T = TypeVar("T")

MAX_JSON_BYTES = 16 * 2**20


class FlawError(Exception):
    """Its text is the place and the cause, for the caller to put into a sentence."""


def read_json(path: Path, adapter: TypeAdapter[T]) -> T:
    """Raises InputError if the file is unreadable, over `MAX_JSON_BYTES`, invalid, or of a later format version."""
    try:
        return parse(read_text(path, MAX_JSON_BYTES), adapter)
    except FlawError as flaw:
        if str(flaw).startswith("format_version"):
            raise InputError(f"{path} is of a later format: upgrade airforesight.") from None
        raise InputError(f"{path} is damaged ({flaw}): restore it from a copy.") from None


def parse(text: str, kind: TypeAdapter[T]) -> T:
    try:
        return validate(json.loads(text, object_pairs_hook=build_unique_object), kind)
    except (ValueError, RecursionError) as error:
        raise FlawError(f"invalid JSON, {error}"[:200]) from None


def validate(value: object, adapter: TypeAdapter[T], location: str = "") -> T:
    """Raises FlawError for the first invalid field, whose path it prefixes with `location`."""
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        field_path = ".".join(map(str, (location, *first["loc"]))).lstrip(".")
        raise FlawError(f"{field_path} {first['msg'].lower()}".strip()[:200]) from None


def build_unique_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise FlawError(f"{Counter(key for key, _ in pairs).most_common(1)[0][0][:60]!r} is given twice")
    return fields
