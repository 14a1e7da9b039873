"""Which character separates the fields of a text file."""

import csv
import re
from collections.abc import Sequence

from app.engine.data.table import ColumnSchema, loosely
from app.errors import InvalidInput
from app.tables.formats.delimited.widths import ONE_COLUMN, usual_width
from app.tables.layout.grid import Grid
from app.tables.options import ReadOptions
from app.tables.values import spelling
from app.tables.values.spelling import DATES, Kind, quoted

CANDIDATES = "\t;|,"
"""In order of preference: a comma may be a decimal mark, and a space may be part of any text."""
SAMPLE_LINES = 150
"""Enough for the rows to outnumber a long preamble."""
SAMPLE_CELLS = 50
"""How many cells of a row, or lines of a file, are read to see whether they are values."""
VALUE_SHARE = 0.8
"""Lines are one column if more than this share are each a value; the rest may be stray words."""
ALIGNED_SHARE = 0.8
"""Spaces separate fields only if this share of lines has the same number, as prose does not."""
_INTEGER_PAIR = re.compile(r"[+-]?[0-9]+,(?:0|[1-9][0-9]*)")


def find_separator(
    lines: Sequence[str], options: ReadOptions, wanted: Sequence[ColumnSchema]
) -> str:
    """`lines` are the first of the file. Those above a given `header_row` have no say."""
    first_row = options.header_row or 1
    lines = lines[first_row - 1 :]
    sample = [line for line in lines if line.strip()][:SAMPLE_LINES]
    if _is_only_feature(sample, wanted):
        return ONE_COLUMN
    splits = _splits(sample)
    if not splits:
        return " " if _is_aligned_by_spaces(sample) else ONE_COLUMN
    if len(splits) > 1:
        return max(splits, key=lambda mark: _fitness(splits[mark]))

    [(mark, grid)] = splits.items()
    if not _could_be_one_column(sample, grid):
        return mark
    pair = _first_of_integer_pairs(sample)
    if pair is None or options.decimal == ",":
        return ONE_COLUMN
    if options.decimal == "." or wanted:
        return mark
    raise InvalidInput(
        "ambiguous_number",
        f"Row {first_row + lines.index(pair)} has {quoted(pair.strip())}, "
        f"which may be one number in column {quoted(sample[0].strip())} or two under a "
        "title; send decimal=, for one column, or delimiter=comma for two.",
    )


def _is_only_feature(lines: Sequence[str], wanted: Sequence[ColumnSchema]) -> bool:
    """A model's one feature, whose cells may hold commas and spaces that separate nothing."""
    if not lines or len({column.name for column in wanted}) != 1:
        return False
    column = wanted[0]
    has_commas = column.decimal == "," or column.grouped
    if column.headerless_width and has_commas:
        return _are_whole_values(lines)
    name = spelling.trim(lines[0]).strip('"')
    return loosely(name) == loosely(column.name)


def _splits(lines: Sequence[str]) -> dict[str, Grid]:
    """The rows that each candidate gives, if most of them then have several fields."""
    text = "".join(lines)
    grids = {mark: _split(lines, mark) for mark in CANDIDATES if mark in text}
    return {mark: grid for mark, grid in grids.items() if usual_width(grid) > 1}


def _split(lines: Sequence[str], mark: str) -> Grid:
    try:
        return list(csv.reader(lines, delimiter=mark, skipinitialspace=True))
    except csv.Error:  # An oversized cell, which is refused when the rows are read.
        return [line.split(mark) for line in lines]


def _fitness(grid: Grid) -> float:
    """The right separator gives rows of one width, and cells that read as numbers or dates."""
    width = usual_width(grid)
    even = [row for row in grid if len(row) == width]
    return len(even) / len(grid) + _share_of_values(even[-1])


def _could_be_one_column(lines: Sequence[str], grid: Grid) -> bool:
    """Lines like `1,5` or `Jan 3, 2024` under a single name, and not under a title and `x,y`."""
    if len(grid[0]) > 1:
        return False
    first_split = next(at for at, row in enumerate(grid) if len(row) > 1)
    return _are_whole_values([lines[first_split]]) and _are_whole_values(lines[1:])


def _first_of_integer_pairs(lines: Sequence[str]) -> str | None:
    """None if a number such as `3` or `1,05` shows one column, or all could be like `1,234`."""
    kinds = {line: spelling.read(line).kind for line in lines}
    if Kind.COMMA not in kinds.values():
        return None
    values = [line for line, kind in kinds.items() if kind not in (Kind.WORD, Kind.GAP)]
    are_pairs = all(_INTEGER_PAIR.fullmatch(line.strip()) for line in values)
    return values[0] if are_pairs else None


def _is_aligned_by_spaces(lines: Sequence[str]) -> bool:
    grid = _split([line.strip() for line in lines], " ")
    width = usual_width(grid)
    even = [row for row in grid if len(row) == width]
    if width < 2 or len(even) < ALIGNED_SHARE * len(grid):
        return False
    if _share_of_values(even[-1]) == 0:  # Names such as Le Mans.
        return False
    # `1 200` and `3 Jan 2024` may each be one value. A name for each field shows that they are
    # not, unless they are dates, whose column is often called something like `Order date`.
    has_names = len(grid[0]) == width or _share_of_values(even[0]) == 0
    ends_in_date = spelling.read(lines[-1]).kind in DATES
    if has_names and not ends_in_date:
        return True
    return not _are_whole_values(lines[1:] or lines)


def _are_whole_values(lines: Sequence[str]) -> bool:
    """Whether the lines read as numbers or dates without being split."""
    return _share_of_values(lines) > VALUE_SHARE


def _share_of_values(cells: Sequence[str]) -> float:
    """Gaps count as values."""
    sample = cells[:SAMPLE_CELLS]
    values = [cell for cell in sample if spelling.read(cell).kind is not Kind.WORD]
    return len(values) / max(len(sample), 1)
