"""Reads a flight from any kind of log."""

from pathlib import Path

from airforesight.energy.logs.csv_log import parse_csv
from airforesight.energy.logs.flight import Conditions, Flight, flight_from
from airforesight.errors import InputError

MAX_CSV_BYTES = 200 * 10**6


def read_flight(path: Path, given: Conditions, *, with_power: bool) -> Flight:
    """Without power, nothing about the battery is even parsed."""
    if not path.exists():
        raise InputError(f"there is no log at {path}: check the path.")
    is_ulog = path.suffix.lower() in (".ulg", ".ulog")
    is_bag = path.is_dir() or path.suffix.lower() in (".mcap", ".db3")
    try:
        # Each library takes longer to import than a CSV file takes to read.
        if is_ulog:
            from airforesight.energy.logs.ulog import read_ulog

            streams = read_ulog(path, with_power=with_power)
        elif is_bag:
            from airforesight.energy.logs.bag import read_bag

            streams = read_bag(path, with_power=with_power)
        else:
            streams = parse_csv(_read_csv_bytes(path), with_power=with_power)
        return flight_from(str(path), streams, given)
    except InputError as error:
        raise InputError(f"{path} cannot be used, as {error}") from None


def _read_csv_bytes(path: Path) -> bytes:
    """Returns the file undecoded: one character outside the BMP makes a `str` four times as large."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CSV_BYTES + 1)
    except OSError as error:
        raise InputError(f"it cannot be read ({error.strerror}): check the path.") from None
    if len(content) > MAX_CSV_BYTES:
        raise InputError(f"it is over the limit of {MAX_CSV_BYTES:,} bytes: check that it is the right file.")
    return content
