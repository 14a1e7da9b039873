"""Lines of text to records, each a list of fields. A quoted field may span several lines."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Protocol, Self

from app.errors import InvalidInput
from app.tables.limits import cell_too_long


class RecordReader(Protocol):
    @property
    def line_num(self) -> int: ...

    def __iter__(self) -> Self: ...

    def __next__(self) -> list[str]: ...


def record_reader(lines: Iterable[str], separator: str) -> RecordReader:
    unpadded = (_unpadded(line, separator) for line in lines)
    # Strict, because otherwise a quote left open swallows rows without a word.
    return csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True)


def split_records(
    lines: list[str], more: Iterator[str], separator: str, first_row: int
) -> list[list[str]]:
    """The records that start in `lines`. The last may run on into `more`."""
    reader = record_reader(chain(lines, more), separator)
    records: list[list[str]] = []
    try:
        while reader.line_num < len(lines):
            records.append(next(reader))
    except csv.Error as error:
        row = first_row + len(records)
        if "field limit" in str(error):
            raise cell_too_long(row) from None
        raise InvalidInput(
            "broken_quotes",
            f"Row {row} has a quote that is not closed at the end of its cell; close it, and "
            'write a quote inside a quoted cell twice ("").',
        ) from None
    return records


def _unpadded(line: str, separator: str) -> str:
    """Without the spaces that `csv` would take for an empty field, or refuse after a quote."""
    if separator == " ":
        return line.strip(" \n") + "\n"
    if '" ' not in line:
        return line
    return re.sub(rf'" +(?={re.escape(separator)}|$)', '"', line)
