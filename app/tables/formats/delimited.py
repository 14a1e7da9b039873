"""Delimited text. The `csv` module defines how it is read; `bulk` is a shortcut for even rows."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TextIO

import numpy as np

from app.engine.data.table import ColumnSchema
from app.errors import InvalidInput
from app.tables.formats.separator import ONE_COLUMN, find_separator, usual_width
from app.tables.formats.text import lines_of, open_text, open_utf8, with_newlines, wrong_encoding
from app.tables.layout.grid import SAMPLE_ROWS, is_blank
from app.tables.layout.header import find_layout
from app.tables.limits import MEGABYTE, cell_too_long, check_width
from app.tables.options import ReadOptions
from app.tables.sheet import Chunk, Expected, Sheet, rows_per_block
from app.tables.values.cells import Cells
from app.tables.values.spelling import quoted, trim

if TYPE_CHECKING:
    from _csv import Reader

HEAD_CHARACTERS = 48 * 1024
MOST_BYTES = 24 * MEGABYTE
"""Read at a time, however long the rows are."""


def read_delimited(source: Path, options: ReadOptions, wanted: Sequence[ColumnSchema]) -> Sheet:
    sample_rows = SAMPLE_ROWS + (options.header_row or 0)
    with open_text(source, options.encoding) as stream:
        lines = _first_lines(stream, sample_rows)
        separator = _separator(lines, options, wanted)
        grid = _records(lines, lines_of(stream), separator, first_row=1)
        is_whole = not stream.read(1)
    check_width(max(map(len, grid), default=0))
    layout = find_layout(grid[:sample_rows], options, wanted)
    body = _without_last_blanks(grid[layout.start :])
    names = _with_row_names(layout.header, body, separator)
    shape = Shape.of(separator, names, body)
    size = min(rows_per_block(shape.width) * sum(map(len, lines)) // len(grid), MOST_BYTES)
    read_all = partial(_read_all, source, options.encoding, shape, layout.start, size)
    header = [*(names or ()), *[""] * shape.width][: shape.width]
    head = shape.chunk(body, layout.start + 1)
    return Sheet(header, head, None if is_whole else read_all, separator, layout.notices)


def _first_lines(stream: TextIO, at_least: int) -> list[str]:
    lines = []
    size = 0
    for line in lines_of(stream):
        lines.append(line)
        size += len(line)
        # Of very wide rows a dozen will do.
        needed = at_least if size < MEGABYTE // 2 else at_least - SAMPLE_ROWS + 12
        if size > (MOST_BYTES if len(lines) < needed else HEAD_CHARACTERS):
            break
    return lines


def _separator(lines: list[str], options: ReadOptions, wanted: Sequence[ColumnSchema]) -> str:
    if lines and "\0" in lines[0]:
        raise wrong_encoding(options.encoding)
    above = max((options.header_row or 0) - 1, 0)
    return options.delimiter or find_separator(lines[above:], options, wanted)


def _reader(lines: Iterable[str], separator: str) -> "Reader":
    # Strict, because otherwise a quote left open swallows rows without a word.
    unpadded = map(partial(_unpadded, separator), lines)
    return csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True)


def _unpadded(separator: str, line: str) -> str:
    if separator == " ":
        return line.strip(" \n") + "\n"
    return re.sub(rf'" +(?={re.escape(separator)}|$)', '"', line) if '" ' in line else line


def _records(
    lines: list[str], more: Iterator[str], separator: str, first_row: int
) -> list[list[str]]:
    """The records that start in `lines`. The last may run on into `more`."""
    reader = _reader(chain(lines, more), separator)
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


def _with_row_names(
    header: Sequence[str] | None, body: list[list[str]], separator: str
) -> Sequence[str] | None:
    """R numbers its rows in a first column for which the header has no field."""
    if header is None or separator == "," or len(body) < 3:
        return header
    rows = enumerate(body[:SAMPLE_ROWS], 1)
    counted = all(len(row) == len(header) + 1 and row[0] == str(at) and row[-1] for at, row in rows)
    return ["", *header] if counted else header


def _without_last_blanks(records: list[list[str]]) -> list[list[str]]:
    end = len(records)
    while end and not records[end - 1]:
        end -= 1
    return records[:end]


@dataclass(frozen=True)
class Shape:
    separator: str
    width: int
    """How many columns there are."""
    named: int
    """How many fields a row must have; the columns past them have no name."""
    fields: int
    """How many fields most rows have, with any empty ones at their end."""

    @classmethod
    def of(cls, separator: str, header: Sequence[str] | None, body: list[list[str]]) -> "Shape":
        usual = usual_width(body[:SAMPLE_ROWS])
        if header is None:
            return cls(separator, usual, usual, usual)
        named = max(at for at, name in enumerate(header, 1) if trim(name))
        width = max(named, min(usual, len(header)))
        return cls(separator, width, named, max(usual, width))

    def chunk(self, records: list[list[str]], first_row: int) -> Chunk:
        even = [
            record if len(record) == self.width else self._evened(record, row)
            for row, record in enumerate(records, first_row)
        ]
        columns = zip(*even, strict=True) if even else [()] * self.width
        cells = [Cells.of_text(column) for column in columns]
        return Chunk(cells, np.arange(len(even)) + first_row).without_blank_rows()

    def _evened(self, record: list[str], row: int) -> list[str]:
        spare = record[self.named :] if len(record) != self.fields else record[self.width :]
        if is_blank(record) or (len(record) >= self.named and is_blank(spare)):
            return (record + [""] * self.width)[: self.width]
        shown = quoted(("," if self.separator == ONE_COLUMN else self.separator).join(record))
        raise InvalidInput(
            "ragged_row",
            f"Row {row} ({shown}) has {len(record)} fields where the table has {self.width} "
            "columns; correct or remove it, quote cells that hold the separator, or send "
            "delimiter or header_row.",
        )


def _read_all(
    source: Path, encoding: str, shape: Shape, start: int, size: int, expected: Expected
) -> Iterator[Chunk]:
    from app.tables.formats.bulk import BulkReader

    bulk = BulkReader(shape.separator, shape.fields, expected)
    with open_utf8(source, encoding) as file:
        more = (with_newlines(line).decode() for line in lines_of(file))
        row = 1 + len(list(islice(_reader(more, shape.separator), start)))
        for data in _pieces(file, size):
            if found := bulk.read(data, row):
                chunk, count = found
            else:
                records = _records(list(io.StringIO(data.decode())), more, shape.separator, row)
                chunk = shape.chunk(records, row)
                count = len(records)
            yield chunk
            row += count


def _pieces(file: BinaryIO, size: int) -> Iterator[bytes]:
    """Whole lines, where possible not ending inside quotes."""
    while length := _length_to_line_end(file, size):
        data = file.read(length)
        if b'"' in data and data.count(b'"') % 2:
            data += _rest_of_quotes(file)
        data = with_newlines(data)
        yield data.rstrip(b"\n") if not _length_to_line_end(file, 0) else data


def _length_to_line_end(file: BinaryIO, size: int) -> int:
    """Measured ahead, because joining the rest of a line to a large piece would copy it."""
    start = file.tell()
    file.seek(min(start + size, file.seek(0, io.SEEK_END)))
    next(lines_of(file), None)
    length = file.tell() - start
    file.seek(start)
    return length


def _rest_of_quotes(file: BinaryIO) -> bytes:
    lines = []
    for line in islice(lines_of(file), 20):
        lines.append(line)
        if line.count(b'"') % 2:
            break
    return b"".join(lines)
