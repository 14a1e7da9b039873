"""The first rows of a sheet as text, and what each of them looks like beside the data."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from app.tables.options import ReadOptions
from app.tables.values import spelling
from app.tables.values.numbers import is_unit
from app.tables.values.spelling import DATES, NUMBERS, Kind, trim

Grid = Sequence[Sequence[str]]

SAMPLE_ROWS = 60
"""How many rows are searched for a header, beyond any that `header_row` skips."""
DATA_ROWS = 8
"""How many of the last of them show what the data looks like, being the farthest from titles."""
RULE = re.compile(r":?-{3,}:?")


def sample_rows(options: ReadOptions) -> int:
    return SAMPLE_ROWS + (options.header_row or 0)


def is_blank(row: Sequence[str]) -> bool:
    return not any(map(trim, row))


class RowContent(NamedTuple):
    """What a row has in the columns whose data are numbers or dates."""

    words: int
    values: int


class SampledRows:
    """Rows are known by their index in the grid."""

    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        self.grid = grid
        self._options = options
        self._known_kinds: dict[int, list[Kind]] = {}
        self.filled = [index for index, row in enumerate(grid) if not is_blank(row)]
        first_of_data = max(len(self.filled) // 2, len(self.filled) - DATA_ROWS)
        data = [self._kinds(index) for index in self.filled[first_of_data:]]
        columns = list(zip_longest(*data, fillvalue=Kind.GAP))
        self._used_columns = [at for at, kinds in enumerate(columns) if set(kinds) != {Kind.GAP}]
        self.value_columns = [at for at in self._used_columns if _holds_values(columns[at])]
        self._number_columns = {at for at in self.value_columns if DATES.isdisjoint(columns[at])}

    def filled_above(self, index: int) -> list[int]:
        return [other for other in self.filled if other < index]

    def content(self, index: int) -> RowContent:
        kinds = self._kinds(index)
        words = 0
        values = 0
        for at in self.value_columns:
            if at >= len(kinds) or kinds[at] is Kind.GAP:
                continue
            # A date above numbers, such as Jan 2024, is their name.
            is_date_as_name = kinds[at] in DATES and at in self._number_columns
            if kinds[at] is Kind.WORD or is_date_as_name:
                words += 1
            else:
                values += 1
        return RowContent(words, values)

    def numbers(self, index: int) -> list[float]:
        row = self.grid[index]
        readings = (spelling.read(row[at]) for at in self.value_columns if at < len(row))
        return [reading.value for reading in readings if reading.kind in NUMBERS]

    def different_names(self, index: int) -> int:
        return len(set(self._filled_cells(index)))

    def is_all_words(self, index: int) -> bool:
        return (NUMBERS | DATES).isdisjoint(self._kinds(index))

    def is_wide(self, index: int) -> bool:
        """Whether it spans the table, as a title does not."""
        filled = len(self._filled_cells(index))
        if filled > len(self._used_columns) / 2:
            return True
        # A header may leave its first columns unnamed, whereas a title starts at the left.
        row = self.grid[index]
        return filled > 0 and len(row) > self._used_columns[-1] and not trim(row[0])

    def is_heading(self, index: int) -> bool:
        """Whether it could be names. In a table of labels alone, any wide row could."""
        if not self.is_wide(index):
            return False
        if not self.value_columns:
            return True
        words, values = self.content(index)
        return words > 0 and words >= values

    def names_every_column(self, index: int) -> bool:
        if not self.value_columns:
            return False
        all_differ = self.different_names(index) == len(self._used_columns)
        return all_differ and self.content(index).words == len(self.value_columns)

    def is_units(self, index: int) -> bool:
        """Or a rule of dashes, as Markdown and SQL clients draw under a header."""
        row = self.grid[index]
        if all(RULE.fullmatch(trim(cell)) for cell in row if cell):
            return True
        words, values = self.content(index)
        if values or not words:
            return False
        kinds = self._kinds(index)
        cells = [cell for cell, kind in zip(row, kinds, strict=True) if kind is not Kind.GAP]
        units = [cell for cell in cells if is_unit(spelling.normal_form(cell))]
        return len(units) > len(cells) / 2

    def _filled_cells(self, index: int) -> list[str]:
        """Those in the columns that the data uses."""
        row = self.grid[index]
        cells = (trim(row[at]) for at in self._used_columns if at < len(row))
        return [cell for cell in cells if cell]

    def _kinds(self, index: int) -> list[Kind]:
        if index not in self._known_kinds:
            missing = self._options.missing
            pattern = self._options.date_format
            readings = (spelling.read(cell, missing, pattern) for cell in self.grid[index])
            self._known_kinds[index] = [reading.kind for reading in readings]
        return self._known_kinds[index]


def _holds_values(kinds: Sequence[Kind]) -> bool:
    words = kinds.count(Kind.WORD)
    values = len(kinds) - words - kinds.count(Kind.GAP)
    return values >= words
