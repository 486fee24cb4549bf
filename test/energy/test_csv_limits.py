"""A CSV log inside the stated limits fits in memory, and one outside them is refused."""

import tracemalloc

import numpy as np
import pytest
from made_flights import csv_of, made

from airforesight.energy.logs import reader, table
from airforesight.energy.logs.csv_log import parse_csv
from airforesight.energy.logs.flight import Conditions
from airforesight.errors import InputError

HEADER = "time_s,x_m,y_m,z_m,power_w\n"


def test_parser_needs_under_100_bytes_a_row():
    row_count = 20_000
    rows = "".join(f"{index / 100},1.5,2.5,3.5,300.5\n" for index in range(row_count))
    content = f"Flight \N{HELICOPTER}\n{HEADER}{rows}".encode()
    tracemalloc.start()
    try:
        streams = parse_csv(content, with_power=True)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(streams.position_m.time_s) == row_count
    assert peak_bytes < 100 * row_count


def test_decimal_comma_in_a_late_chunk_applies_to_the_whole_file(monkeypatch):
    monkeypatch.setattr(table, "_CHUNK_ROW_COUNT", 2)
    content = (HEADER.replace(",", ";") + "0;1,250;0;0;9\n1;1,500;0;0;9\n2;1,75;0;0;9\n").encode()
    assert np.array_equal(parse_csv(content, with_power=True).position_m.values[:, 0], [1.25, 1.5, 1.75])


def test_column_that_is_empty_only_in_the_first_chunk_is_refused(monkeypatch):
    monkeypatch.setattr(table, "_CHUNK_ROW_COUNT", 2)
    with pytest.raises(InputError, match="power_w on line 2 is empty"):
        parse_csv(f"{HEADER}0,0,0,0\n1,0,0,0\n2,0,0,0,9\n".encode(), with_power=True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"," * 2_000_000, "row at line 1 is over the limit of 1,000,000 characters"),
        (HEADER.encode() + (b'"\n"' + b"," * 5000) * 300, "over the limit of 1,000,000 characters"),
        (HEADER.encode("utf-16"), "not UTF-8"),
    ],
    ids=["long line", "long row over many lines", "UTF-16"],
)
def test_unreadable_content_is_refused(content, cause):
    with pytest.raises(InputError, match=cause):
        parse_csv(content, with_power=True)


@pytest.mark.parametrize(
    ("module", "constant", "unit"), [(reader, "MAX_CSV_BYTES", "bytes"), (table, "MAX_ROW_COUNT", "rows")]
)
def test_log_over_a_limit_is_refused(module, constant, unit, tmp_path, monkeypatch):
    monkeypatch.setattr(module, constant, 100)
    (path := tmp_path / "log.csv").write_text(csv_of(made()))
    with pytest.raises(InputError, match=f"over the limit of 100 {unit}"):
        reader.read_flight(path, Conditions(), with_power=True)
