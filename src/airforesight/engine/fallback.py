"""Loads the first inference backend that works, and logs why each earlier one did not."""

import logging
from collections.abc import Callable, Iterable
from typing import NamedTuple

from airforesight.engine.backend import Backend

_logger = logging.getLogger(__name__)


class Candidate(NamedTuple):
    name: str
    load: Callable[[], Backend]


def load_first_backend(subject: str, candidates: Iterable[Candidate]) -> Backend:
    """Tries the candidates in order, of which there is at least one. Raises the last one's exception if all fail."""
    remaining = iter(candidates)
    candidate = next(remaining)
    while True:
        try:
            return candidate.load()
        except Exception as error:  # The exception types vary with the GPU library and its version.
            if (successor := next(remaining, None)) is None:
                raise
            log_fallback(subject, candidate.name, successor.name, error)
            candidate = successor


def log_fallback(subject: str, failed_name: str, next_name: str, error: Exception) -> None:
    cause = f"{type(error).__name__}: {error}"
    _logger.warning("%s falls back from %s to %s. %s", subject, failed_name, next_name, cause)
