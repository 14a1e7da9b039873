"""Where a table starts in a grid of text: its header, and what stands above and below that."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from app.engine.data.table import ColumnSchema, loosely
from app.errors import InvalidInput, Notice
from app.tables.layout.grid import Grid, SampledRows, is_blank
from app.tables.layout.numeric_names import has_numbers_for_names
from app.tables.options import ReadOptions
from app.tables.sheet import empty_table, positional_name
from app.tables.values.spelling import quoted, trim

LONGEST_PREAMBLE = 12
"""How many wide rows are searched for the end of an export's details."""
SHOWN_ROWS = 5
"""How many skipped rows a warning quotes."""


@dataclass(frozen=True)
class Layout:
    header: Sequence[str] | None
    start: int
    """The index of the first row of data."""
    notices: list[Notice] = field(default_factory=list)


def find_layout(grid: Grid, options: ReadOptions, wanted: Sequence[ColumnSchema]) -> Layout:
    """`wanted` holds a model's columns when the table is for predicting."""
    if all(map(is_blank, grid)):
        raise empty_table()
    if options.header_row == 0:
        return Layout(None, 0)
    rows = SampledRows(grid, options)
    if options.header_row:
        given = options.header_row - 1
        if given not in rows.filled:
            raise InvalidInput("no_header", f"Row {options.header_row} is empty; fix header_row.")
        return _with_header(rows, given, titles=[])
    if wanted:
        header = _row_naming(rows, wanted)
        if header is not None:
            return _with_header(rows, header, titles=rows.filled_above(header))
        if wanted[0].headerless_width:
            return Layout(None, _first_below_titles(rows))
    return _detect(rows)


def _row_naming(rows: SampledRows, wanted: Sequence[ColumnSchema]) -> int | None:
    """The first row that has the name of every wanted column."""
    wanted_names = {loosely(column.name) for column in wanted}
    for index in rows.filled:
        cells = enumerate(rows.grid[index])
        names = {loosely(trim(cell)) or positional_name(at) for at, cell in cells}
        if wanted_names <= names:
            return index
    return None


def _first_below_titles(rows: SampledRows) -> int:
    """With no header, a sparse first row is data unless it is short or stands apart."""
    like_data = (
        index for index in rows.filled if rows.is_wide(index) or rows.content(index).values
    )
    start = next(like_data, None)
    if start is None or start == rows.filled[0]:
        return 0
    above = rows.grid[start - 1]
    is_title = is_blank(above) or len(above) < len(rows.grid[start])
    return start if is_title else 0


def _detect(rows: SampledRows) -> Layout:
    wide = [index for index in rows.filled if rows.is_wide(index)] or rows.filled
    table = _without_preamble(rows, wide)
    headings = list(takewhile(rows.is_heading, table))
    if not rows.value_columns:  # Labels look like names, so only the first row can be told apart.
        headings = headings[:1]
    header = max(headings, key=lambda index: _rank_as_header(rows, index), default=table[0])
    titles = rows.filled_above(header)

    words, values = rows.content(header)
    is_mostly_words = words > values or not values
    if headings and is_mostly_words:
        return _with_header(rows, header, titles)
    if not has_numbers_for_names(rows, header):
        return _without_header(rows, table[0])
    layout = _with_header(rows, header, titles)
    message = f"The numbers in row {header + 1} are read as names; if not, send header_row=0."
    layout.notices.append(Notice(code="numbers_as_names", message=message))
    return layout


def _without_preamble(rows: SampledRows, wide: list[int]) -> list[int]:
    """Export details may be as wide as a narrow table, but a blank row sets them apart."""
    for position in range(1, min(len(wide), LONGEST_PREAMBLE)):
        index = wide[position]
        follows_blank = is_blank(rows.grid[index - 1])
        is_header = follows_blank and rows.names_every_column(index) and not rows.is_units(index)
        if is_header and not _holds_table(rows, wide[:position]):
            return wide[position:]
    return wide


def _holds_table(rows: SampledRows, indices: list[int]) -> bool:
    """Whether some of these rows are a header with data under it."""
    return any(
        rows.names_every_column(upper) and rows.content(lower).values
        for upper, lower in pairwise(indices)
    )


def _rank_as_header(rows: SampledRows, index: int) -> tuple[int, bool, bool]:
    """Words count last: in a narrow table, `Exported,2024-01-05` is as wide as the header."""
    is_comment = rows.grid[index][0].startswith("#")
    return rows.different_names(index), not is_comment, rows.is_all_words(index)


def _with_header(rows: SampledRows, header: int, titles: list[int]) -> Layout:
    start = header + 1
    skipped = list(titles)
    following = next((index for index in rows.filled if index > header), None)
    if following is not None and rows.is_units(following):
        skipped.append(following)
        start = following + 1
    return Layout(rows.grid[header], start, _skipped_notices(rows.grid, skipped))


def _without_header(rows: SampledRows, first_wide: int) -> Layout:
    """A narrow row above the wide ones is data too, if it has a value."""
    with_values = (index for index in rows.filled_above(first_wide) if rows.content(index).values)
    start = next(with_values, first_wide)
    notices = _skipped_notices(rows.grid, rows.filled_above(start))
    message = "No header was found, so the columns are c1, c2, …; send header_row if there is."
    notices.append(Notice(code="no_header", message=message))
    return Layout(None, start, notices)


def _skipped_notices(grid: Grid, skipped: list[int]) -> list[Notice]:
    if not skipped:
        return []
    shown = []
    for index in skipped[:SHOWN_ROWS]:
        text = " ".join(cell for cell in grid[index] if cell)
        shown.append(f"row {index + 1} ({quoted(text)})")
    message = f"Skipped as titles or units: {', '.join(shown)}. Send header_row if that is wrong."
    return [Notice(code="rows_skipped", message=message, count=len(skipped))]
