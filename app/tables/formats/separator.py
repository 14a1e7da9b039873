"""Which character separates the fields of a text file."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

from app.engine.data.table import ColumnSchema, loosely
from app.errors import InvalidInput
from app.tables.layout.grid import Grid, is_blank
from app.tables.options import ReadOptions
from app.tables.values import spelling
from app.tables.values.spelling import DATES, Kind

# In order of preference: a comma may be a decimal mark, and a space may be part of any text.
CANDIDATES = "\t;|,"
ONE_COLUMN = "\x1f"
"""A separator that text does not contain."""
SAMPLE_LINES = 150
"""Enough for the rows to outnumber a long preamble."""
_INTEGER_PAIR = re.compile(r"[+-]?[0-9]+,(?:0|[1-9][0-9]*)")


def find_separator(
    lines: Sequence[str], options: ReadOptions, wanted: Sequence[ColumnSchema]
) -> str:
    sample = [line for line in lines if line.strip()][:SAMPLE_LINES]
    if _is_only_column(sample, wanted):
        return ONE_COLUMN
    text = "".join(sample)
    splits = {mark: _split(sample, mark) for mark in CANDIDATES if mark in text}
    splits = {mark: grid for mark, grid in splits.items() if usual_width(grid) > 1}
    if not splits:
        return " " if _is_aligned_by_spaces(sample) else ONE_COLUMN
    if len(splits) > 1:
        return max(splits, key=lambda mark: _fitness(splits[mark]))
    [(mark, grid)] = splits.items()
    if not _is_one_column(sample, grid):
        return mark
    if options.decimal == "," or (pair := _first_of_integer_pairs(sample)) is None:
        return ONE_COLUMN
    if options.decimal or wanted:
        return mark
    raise InvalidInput(
        "ambiguous_number",
        f"Row {lines.index(pair) + (options.header_row or 1)} has {spelling.quoted(pair.strip())}, "
        f"which may be one number in column {spelling.quoted(sample[0].strip())} or two under a "
        "title; send decimal=, for one column, or delimiter=comma for two.",
    )


def _first_of_integer_pairs(lines: Sequence[str]) -> str | None:
    """None if a number such as `3` or `1,05` shows one column, or all could be like `1,234`."""
    kinds = {line: spelling.read(line).kind for line in lines}
    values = [line for line, kind in kinds.items() if kind not in (Kind.WORD, Kind.GAP)]
    are_pairs = all(_INTEGER_PAIR.fullmatch(line.strip()) for line in values)
    return values[0] if are_pairs and Kind.COMMA in kinds.values() else None


def _is_one_column(lines: Sequence[str], grid: Grid) -> bool:
    """Lines like `1,5` or `Jan 3, 2024` under a single name, and not under a title and `x,y`."""
    if len(grid[0]) > 1:
        return False
    first_split = next(at for at, row in enumerate(grid) if len(row) > 1)
    return _are_whole_values(lines[first_split : first_split + 1]) and _are_whole_values(lines[1:])


def _is_only_column(lines: Sequence[str], wanted: Sequence[ColumnSchema]) -> bool:
    """A model's one feature, whose cells may hold commas and spaces that separate nothing."""
    if not lines or len({column.name for column in wanted}) != 1:
        return False
    column = wanted[0]
    if column.headerless_width and (column.decimal == "," or column.grouped):
        return _are_whole_values(lines)
    return loosely(spelling.trim(lines[0]).strip('"')) == loosely(column.name)


def usual_width(grid: Grid) -> int:
    """The commonest number of fields; of equally common ones, the largest."""
    counts = Counter(len(row) for row in grid if not is_blank(row))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _split(lines: Sequence[str], mark: str) -> Grid:
    try:
        return list(csv.reader(lines, delimiter=mark, skipinitialspace=True))
    except csv.Error:  # An oversized cell, which is refused when the rows are read.
        return [line.split(mark) for line in lines]


def _share_of_values(cells: Sequence[str]) -> float:
    kinds = [spelling.read(cell).kind for cell in cells[:50]]
    return sum(kind is not Kind.WORD for kind in kinds) / max(len(kinds), 1)


def _fitness(grid: Grid) -> float:
    """The right separator gives rows of one width, and cells that read as numbers or dates."""
    width = usual_width(grid)
    even = [row for row in grid if len(row) == width]
    return len(even) / len(grid) + _share_of_values(even[-1])


def _are_whole_values(lines: Sequence[str]) -> bool:
    return _share_of_values(lines) > 0.8


def _is_aligned_by_spaces(lines: Sequence[str]) -> bool:
    grid = _split([line.strip() for line in lines], " ")
    width = usual_width(grid)
    even = [row for row in grid if len(row) == width]
    if width < 2 or len(even) < 0.8 * len(grid) or not _share_of_values(even[-1]):
        return False
    has_names = len(grid[0]) == width or not _share_of_values(even[0])
    could_be_header = has_names and spelling.read(lines[-1]).kind not in DATES
    return could_be_header or not _are_whole_values(lines[1:] or lines)
