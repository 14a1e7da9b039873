"""Where a table starts in a grid of text: its header, and what stands above and below that."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest

from app.engine.data.table import ColumnSchema, loosely
from app.errors import InvalidInput, Notice
from app.tables.options import ReadOptions
from app.tables.sheet import empty_table
from app.tables.values import spelling
from app.tables.values.numbers import is_unit
from app.tables.values.spelling import DATES, NUMBERS, Kind, quoted, trim

Grid = Sequence[Sequence[str]]
SAMPLE_ROWS = 60
BODY_ROWS = 8
RULE = re.compile(r":?-{3,}:?")


@dataclass(frozen=True)
class Layout:
    header: Sequence[str] | None
    start: int
    """The index of the first row of data."""
    notices: list[Notice] = field(default_factory=list)


def is_blank(row: Sequence[str]) -> bool:
    return not any(map(trim, row))


def find_layout(grid: Grid, options: ReadOptions, wanted: Sequence[ColumnSchema]) -> Layout:
    """`wanted` holds a model's columns when the table is for predicting."""
    if all(map(is_blank, grid)):
        raise empty_table()
    if options.header_row == 0:
        return Layout(None, 0)
    body = Body(grid, options)
    if options.header_row:
        if options.header_row > len(grid) or is_blank(grid[options.header_row - 1]):
            raise InvalidInput("no_header", f"Row {options.header_row} is empty; fix header_row.")
        return body.below(options.header_row - 1, skipped=[])
    header = _row_naming(grid, wanted)
    if header is None and wanted and wanted[0].headerless_width:
        return Layout(None, body.below_titles())
    return body.detect() if header is None else body.below(header, body.filled_rows(header))


def _row_naming(grid: Grid, wanted: Sequence[ColumnSchema]) -> int | None:
    names = {loosely(column.name) for column in wanted}
    for index, row in enumerate(grid if wanted else ()):
        cells = (loosely(trim(cell)) or f"c{number}" for number, cell in enumerate(row, 1))
        if names <= set(cells) and not is_blank(row):
            return index
    return None


class Body:
    """What the data looks like, judged by the last rows of the sample."""

    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        self.grid = grid
        self.options = options
        self._kinds: dict[int, list[Kind]] = {}
        filled = self.filled_rows(len(grid))
        self._last = filled[max(len(filled) // 2, len(filled) - BODY_ROWS) :]
        columns = list(zip_longest(*map(self.kinds, self._last), fillvalue=Kind.GAP))
        self.used = [at for at, kinds in enumerate(columns) if set(kinds) != {Kind.GAP}]
        self.valued = [at for at in self.used if _holds_values(columns[at])]
        self._undated = {at for at in self.valued if DATES.isdisjoint(columns[at])}

    def filled_rows(self, stop: int) -> list[int]:
        return [index for index in range(stop) if not is_blank(self.grid[index])]

    def kinds(self, index: int) -> list[Kind]:
        if index not in self._kinds:
            missing = self.options.missing
            pattern = self.options.date_format
            readings = (spelling.read(cell, missing, pattern) for cell in self.grid[index])
            self._kinds[index] = [reading.kind for reading in readings]
        return self._kinds[index]

    def _over_values(self, index: int) -> tuple[int, int]:
        """How many words, and how many values, a row has in the columns of values.

        A date above numbers is a name, and so counts as a word.
        """
        kinds = self.kinds(index)
        found = [
            Kind.WORD if kinds[at] in DATES and at in self._undated else kinds[at]
            for at in self.valued
            if at < len(kinds)
        ]
        words = found.count(Kind.WORD)
        return words, len(found) - words - found.count(Kind.GAP)

    def _names(self, index: int) -> int:
        row = self.grid[index]
        return len({trim(row[at]) for at in self.used if at < len(row)} - {""})

    def _rank_as_header(self, index: int) -> tuple[int, bool, bool]:
        """Words count last: in a narrow table, `Exported,2024-01-05` is as wide as the header."""
        is_words = (NUMBERS | DATES).isdisjoint(self.kinds(index))
        return self._names(index), not self.grid[index][0].startswith("#"), is_words

    def _is_wide(self, index: int) -> bool:
        row = self.grid[index]
        filled = sum(bool(trim(row[at])) for at in self.used if at < len(row))
        return 2 * filled > len(self.used) or (
            len(row) > max(self.used, default=0) and filled > 0 and not trim(row[0])
        )

    def _is_heading(self, index: int) -> bool:
        words, values = self._over_values(index)
        return self._is_wide(index) and (not self.valued or words >= max(values, 1))

    def detect(self) -> Layout:
        rows = self.filled_rows(len(self.grid))
        wide = [index for index in rows if self._is_wide(index)] or rows
        first = self._after_preamble(wide)
        headings: list[int] = []
        for index in wide[wide.index(first) :]:
            if not self._is_heading(index) or (headings and not self.valued):
                break
            headings.append(index)
        header = max(headings, key=self._rank_as_header, default=first)
        words, values = self._over_values(header)
        if headings and (words > values or not values):
            return self.below(header, self.filled_rows(header))
        if not self._has_numbers_for_names(header):
            return self._headerless(rows, first)
        layout = self.below(header, self.filled_rows(header))
        message = f"The numbers in row {header + 1} are read as names; if not, send header_row=0."
        layout.notices.append(Notice(code="numbers_as_names", message=message))
        return layout

    def below_titles(self) -> int:
        """With no header, a sparse first row is data unless it is short or stands apart."""
        rows = self.filled_rows(len(self.grid))
        start = next((i for i in rows if self._is_wide(i) or self._over_values(i)[1]), rows[0])
        if start == rows[0]:
            return 0
        above = self.grid[start - 1]
        return start if is_blank(above) or len(above) < len(self.grid[start]) else 0

    def _after_preamble(self, wide: list[int]) -> int:
        """Export details may be as wide as a narrow table, but a blank row sets them apart."""
        for position, index in enumerate(wide[:12]):
            if position and is_blank(self.grid[index - 1]) and self._names_every_column(index):
                above = wide[:position]
                is_table = any(
                    self._names_every_column(upper) and self._over_values(lower)[1]
                    for upper, lower in pairwise(above)
                )
                if not is_table and not self._is_units(index):
                    return index
        return wide[0]

    def _names_every_column(self, index: int) -> bool:
        is_full = self._names(index) == len(self.used)
        return is_full and 0 < self._over_values(index)[0] == len(self.valued)

    def _values(self, index: int) -> list[float]:
        row = self.grid[index]
        readings = (spelling.read(row[at]) for at in self.valued if at < len(row))
        return [reading.value for reading in readings if reading.kind in NUMBERS]

    def _has_numbers_for_names(self, index: int) -> bool:
        """Years or 0, 1, 2 across the top, or a rising scale beside a named column."""
        values = self._values(index)
        steps = {later - earlier for earlier, later in pairwise(values)}
        below = self._values(self._last[-1]) if self._last[-1] > index else []
        are_years = _are_years(values) and not _are_years(below)
        if self._over_values(index)[0]:
            if all(step > 0 for step in steps) and (steps or are_years):
                return True
        elif steps != {1} or values[0] != 0 or len(values) < 3:
            return steps == {1} and are_years
        elif any(value % 1 for value in below):
            return True
        raise InvalidInput(
            "ambiguous_header",
            f"Row {index + 1} could be names or data; send header_row={index + 1} if it is the "
            "header, or header_row=0 if there is none.",
        )

    def _headerless(self, rows: list[int], first: int) -> Layout:
        above = [index for index in rows if index < first]
        start = next((index for index in above if self._over_values(index)[1]), first)
        message = "No header was found, so the columns are c1, c2, …; send header_row if there is."
        notices = self._skipped([index for index in above if index < start])
        return Layout(None, start, [*notices, Notice(code="no_header", message=message)])

    def below(self, header: int, skipped: list[int]) -> Layout:
        start = header + 1
        following = next((i for i in self.filled_rows(len(self.grid)) if i > header), None)
        if following is not None and self._is_units(following):
            skipped = [*skipped, following]
            start = following + 1
        return Layout(self.grid[header], start, self._skipped(skipped))

    def _is_units(self, index: int) -> bool:
        """Or a rule of dashes, as Markdown and SQL clients draw under a header."""
        if all(RULE.fullmatch(trim(cell)) for cell in self.grid[index] if cell):
            return True
        words, values = self._over_values(index)
        pairs = zip(self.grid[index], self.kinds(index), strict=True)
        cells = [spelling.normal_form(cell) for cell, kind in pairs if kind is not Kind.GAP]
        units = sum(map(is_unit, cells))
        return words > 0 and not values and 2 * units > len(cells)

    def _skipped(self, rows: list[int]) -> list[Notice]:
        if not rows:
            return []
        shown = ", ".join(
            f"row {index + 1} ({quoted(' '.join(filter(None, self.grid[index])))})"
            for index in rows[:5]
        )
        message = f"Skipped as titles or units: {shown}. Send header_row if that is wrong."
        return [Notice(code="rows_skipped", message=message, count=len(rows))]


def _are_years(values: Sequence[float]) -> bool:
    return bool(values) and all(1900 <= value <= 2100 for value in values)


def _holds_values(kinds: Sequence[Kind]) -> bool:
    words = kinds.count(Kind.WORD)
    return len(kinds) - words - kinds.count(Kind.GAP) >= words
