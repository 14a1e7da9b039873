"""A text file as a sheet. Its first lines settle the separator, the header and the width."""

import io
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

from app.engine.data.table import ColumnSchema
from app.tables.formats.delimited.pieces import pieces
from app.tables.formats.delimited.separator import find_separator
from app.tables.formats.delimited.splitting import record_reader, split_records
from app.tables.formats.delimited.widths import RecordFormat
from app.tables.formats.text import lines_of, open_text, open_utf8, with_newlines, wrong_encoding
from app.tables.layout.grid import SAMPLE_ROWS, Grid, sample_rows
from app.tables.layout.header import find_layout
from app.tables.limits import MEGABYTE, check_width
from app.tables.options import ReadOptions
from app.tables.sheet import Chunk, Expected, Sheet, rows_per_block

HEAD_CHARACTERS = 48 * 1024
"""About how much is read as the head. A file that ends within it needs no Polars."""
WIDE_HEAD_CHARACTERS = MEGABYTE // 2
"""A head that grows this large has very wide rows, which are slow to survey."""
WIDE_HEAD_ROWS = 12
"""Of those, this many will do."""
MOST_BYTES = 24 * MEGABYTE
"""Read at a time, however long the rows are."""
LEAST_NUMBERED_ROWS = 3
"""Fewer rows could start with 1, 2 and have a field too many by accident."""


def read(source: Path, options: ReadOptions, wanted: Sequence[ColumnSchema]) -> Sheet:
    with open_text(source, options.encoding) as stream:
        lines = _first_lines(stream, options)
        if lines and "\0" in lines[0]:  # As UTF-16 has, when it is read as UTF-8.
            raise wrong_encoding(options.encoding)
        separator = options.delimiter or find_separator(lines, options, wanted)
        grid = split_records(lines, lines_of(stream), separator, first_row=1)
        is_whole = not stream.read(1)
    check_width(max(map(len, grid), default=0))
    layout = find_layout(grid[: sample_rows(options)], options, wanted)
    body = _without_last_blanks(grid[layout.start :])
    names = layout.header
    if names is not None and _has_row_numbers(names, body, separator):
        names = ["", *names]
    record_format = RecordFormat.of(separator, names, body)
    header = record_format.padded(names or ())
    head = record_format.chunk(body, layout.start + 1)
    if is_whole:
        return Sheet(header, head, None, separator, layout.notices)

    block_size = rows_per_block(record_format.width) * sum(map(len, lines)) // len(grid)
    piece_size = min(block_size, MOST_BYTES)
    read_all = partial(_read_all, source, options.encoding, record_format, layout.start, piece_size)
    return Sheet(header, head, read_all, separator, layout.notices)


def _first_lines(stream: TextIO, options: ReadOptions) -> list[str]:
    """Enough to find the header in, and more if they are short."""
    needed = sample_rows(options)
    lines = []
    size = 0
    for line in lines_of(stream):
        lines.append(line)
        size += len(line)
        if size >= WIDE_HEAD_CHARACTERS:
            needed = (options.header_row or 0) + WIDE_HEAD_ROWS
        has_enough = len(lines) >= needed and size > HEAD_CHARACTERS
        if has_enough or size > MOST_BYTES:
            break
    return lines


def _without_last_blanks(records: list[list[str]]) -> list[list[str]]:
    end = len(records)
    while end and not records[end - 1]:
        end -= 1
    return records[:end]


def _has_row_numbers(header: Sequence[str], body: Grid, separator: str) -> bool:
    """R numbers its rows in a first column for which the header has no field, except in CSV."""
    if separator == "," or len(body) < LEAST_NUMBERED_ROWS:
        return False
    for number, record in enumerate(body[:SAMPLE_ROWS], 1):
        # An empty last field would only be a separator at the end of the line.
        has_extra_field = len(record) == len(header) + 1 and record[-1] != ""
        if not has_extra_field or record[0] != str(number):
            return False
    return True


def _read_all(
    source: Path,
    encoding: str,
    record_format: RecordFormat,
    rows_above: int,
    piece_size: int,
    expected: Expected,
) -> Iterator[Chunk]:
    from app.tables.formats.delimited.bulk import BulkReader

    separator = record_format.separator
    bulk = BulkReader(separator, record_format.fields, expected)
    with open_utf8(source, encoding) as file:
        # These lines and the pieces are drawn from the same file, each where the other stopped.
        next_lines = (with_newlines(line).decode() for line in lines_of(file))
        skipped = list(islice(record_reader(next_lines, separator), rows_above))
        row = len(skipped) + 1
        for piece in pieces(file, piece_size):
            in_bulk = bulk.read(piece, row)
            if in_bulk is not None:
                chunk, count = in_bulk
            else:
                lines = list(io.StringIO(piece.decode()))
                records = split_records(lines, next_lines, separator, row)
                chunk = record_format.chunk(records, row)
                count = len(records)
            yield chunk
            row += count
