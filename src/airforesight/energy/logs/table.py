"""Finds named columns of numbers in a table, as a program writes it or a spreadsheet saves it."""

import csv
import io
import math
import re
from array import array
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import chain, islice

import numpy as np

from airforesight.errors import InputError
from airforesight.geometry.frames import Array

MAX_ROW_COUNT, MAX_ROW_LENGTH = 10**7, 10**6
_CHUNK_ROW_COUNT = 1000
_SEPARATORS = ",;\t| "
_HEADER_WITHIN_LINES, _HEADER_CHARACTERS = 200, 20_000
_OTHER_MARK = {".": ",", ",": "."}
_THOUSANDS = r"\s*[-+]?[1-9]\d{{0,2}}([{}]\d{{3}})+"
_ENGLISH_THOUSANDS = re.compile(_THOUSANDS.format(",") + r"(\.\d*)?\s*")
_WITH_BOTH_MARKS = {
    mark: re.compile(_THOUSANDS.format(other) + rf"[{mark}]\d+\s*") for mark, other in _OTHER_MARK.items()
}
_TYPOGRAPHY = str.maketrans({"\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": "", "\N{NARROW NO-BREAK SPACE}": "", "'": ""})


class Table:
    """Parses in chunks, so that beside the file's bytes it holds little more than the numbers."""

    def __init__(self, content: bytes, known: Collection[str]) -> None:
        """The header is the early line that has the most `known` names, with whichever separator shows them."""
        self._content, self._row_length = content, 0
        candidates = []
        for number, line in enumerate(chain(islice(self._read_lines(), _HEADER_WITHIN_LINES), [""]), start=1):
            self._row_length = 0
            candidates += [
                (number, separator, _names(line[:_HEADER_CHARACTERS], separator)) for separator in _SEPARATORS
            ]
        self._header_line, self._separator, self.names = max(candidates, key=lambda each: len({*each[2]} & {*known}))

    def read_columns(self, names: Sequence[str]) -> tuple[Sequence[int], dict[str, Array]]:
        """Returns each row's line number, and the columns in `names`. One that is absent or empty is left out."""
        for name in names:
            if self.names.count(name) > 1:
                raise InputError(f"it has two columns named {name}: delete one.")
        indices = {name: self.names.index(name) for name in names if name in self.names}
        try:
            return self._parse_columns(indices, ".")
        except _DecimalCommaError:
            pass  # Retrying outside the handler releases the first attempt's columns.
        return self._parse_columns(indices, ",")

    def _parse_columns(self, indices: dict[str, int], decimal_mark: str) -> tuple[Sequence[int], dict[str, Array]]:
        line_numbers, rows = array("I"), self._read_rows(list(indices.values()))
        columns = [_Column(name, decimal_mark) for name in indices]
        while chunk := list(islice(rows, _CHUNK_ROW_COUNT)):
            chunk_line_numbers, chunk_rows = zip(*chunk, strict=True)
            line_numbers.extend(chunk_line_numbers)
            if len(line_numbers) > MAX_ROW_COUNT:
                raise InputError(f"it is over the limit of {MAX_ROW_COUNT:,} rows: lower its sampling rate.")
            for column, cells in zip(columns, zip(*chunk_rows, strict=True), strict=True):
                column.parse_cells(cells, chunk_line_numbers)
        return line_numbers, {column.name: column.get_values() for column in columns if not column.is_empty}

    def _read_lines(self) -> Iterator[str]:
        """Yields the file's lines. The caller resets `_row_length` after each row, which may span several lines."""
        file, self._row_length = io.TextIOWrapper(io.BytesIO(self._content), "utf-8-sig"), 0
        try:
            for number, line in enumerate(iter(partial(file.readline, MAX_ROW_LENGTH + 1), ""), start=1):
                self._row_length += len(line)
                if self._row_length > MAX_ROW_LENGTH:
                    raise InputError(
                        f"the row at line {number} is over the limit of {MAX_ROW_LENGTH:,} characters: "
                        "check that it is the right file."
                    )
                yield line
        except UnicodeDecodeError:
            raise InputError("it is not UTF-8 text: save it as UTF-8.") from None

    def _read_rows(self, indices: list[int]) -> Iterator[tuple[int, list[str]]]:
        """Yields each data row's line number, and its cells at `indices`."""
        lines, width = self._read_lines(), len(self.names)
        for _ in islice(lines, self._header_line):
            self._row_length = 0
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True)
        try:
            for row in reader:
                line, self._row_length = self._header_line + reader.line_num, 0
                if not "".join(row).strip() or row[0].split(" ")[0] == "#":
                    continue
                if "".join(row[width:]).strip():
                    raise InputError(
                        f"line {line} has more cells than the header: with decimal commas, separate by semicolons."
                    )
                yield line, [row[index] if index < len(row) else "" for index in indices]
        except csv.Error:
            raise InputError(
                f"it is not CSV at line {self._header_line + reader.line_num}: check its quotes."
            ) from None


class _DecimalCommaError(Exception):
    """A cell shows that the table's decimal mark is a comma."""


class _Column:
    """Accumulates one column's numbers. An invalid cell is reported last, since a later cell can change the mark."""

    def __init__(self, name: str, decimal_mark: str) -> None:
        self.name, self.is_empty = name, True
        self._decimal_mark, self._values = decimal_mark, array("d")
        self._first_invalid: tuple[int, str] | None = None

    def parse_cells(self, cells: Sequence[str], line_numbers: Sequence[int]) -> None:
        """Appends the cells' numbers. Raises `_DecimalCommaError` if the mark is a point and should be a comma."""
        self.is_empty = self.is_empty and not any(map(str.strip, cells))
        if self._decimal_mark == "." and any(_has_decimal_comma(cell) for cell in cells if "," in cell):
            raise _DecimalCommaError
        numbers = [_number(cell, self._decimal_mark) for cell in cells]
        self._values.extend(numbers)
        for index in np.flatnonzero(~np.isfinite(numbers))[:1]:
            self._first_invalid = self._first_invalid or (line_numbers[index], cells[index].strip())

    def get_values(self) -> Array:
        """Returns the numbers. Raises `InputError` for the first cell that is not one."""
        if self._first_invalid is None:
            return np.frombuffer(self._values)
        line_number, cell = self._first_invalid
        location = f"{self.name} on line {line_number}"
        if not cell:
            raise InputError(f"{location} is empty: fill in the gap, or delete the row.")
        if math.isfinite(_number(cell, _OTHER_MARK[self._decimal_mark])):
            raise InputError(f"{location} is {cell[:40]!r}, which is ambiguous: use one decimal mark, and no other.")
        raise InputError(f"{location} is {cell[:40]!r}, which is not a number: correct it, or delete the row.")


def _names(line: str, separator: str) -> list[str]:
    """`Time (s)` is `time_s`."""
    cells = next(csv.reader([line.replace("\0", "").lstrip("#")], delimiter=separator, skipinitialspace=True), [])
    return ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]


def _has_decimal_comma(cell: str) -> bool:
    """Returns whether the comma in `cell` is not a thousands separator."""
    return not _ENGLISH_THOUSANDS.fullmatch(cell.translate(_TYPOGRAPHY))


def _number(cell: str, mark: str) -> float:
    if not cell.isascii() or "'" in cell:
        cell = cell.translate(_TYPOGRAPHY)
    if _OTHER_MARK[mark] in cell:
        if not _WITH_BOTH_MARKS[mark].fullmatch(cell):
            return math.nan
        cell = cell.replace(_OTHER_MARK[mark], "")
    try:
        return float(cell.replace(mark, "."))
    except ValueError:
        return math.nan
