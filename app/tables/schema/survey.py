"""A count of how a table's cells are spelled, from which its schema is decided."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from app.engine.base import Integers
from app.tables.options import ReadOptions
from app.tables.sheet import Chunk
from app.tables.values import dates, spelling
from app.tables.values.cells import Cells
from app.tables.values.spelling import FRACTIONS, NUMBERS, Kind, Reading

ENOUGH_DISTINCT = 50
"""The rules only tell a few different words, values or units from many, so no more are kept."""
WORDY_SAMPLE = 500
"""Rows read from each chunk of a column that is plainly labels, since reading all is slow."""
NATIVE_SAMPLE = 500
"""Numbers of each chunk that are searched for different values."""


class PlacedCell(NamedTuple):
    """A cell that a message can quote."""

    row: int
    text: str


@dataclass
class ColumnSurvey:
    kinds: Counter[Kind] = field(default_factory=Counter)
    units: Counter[str] = field(default_factory=Counter)
    first_of_kind: dict[Kind, PlacedCell] = field(default_factory=dict)
    first_with_unit: dict[str, PlacedCell] = field(default_factory=dict)
    words: set[str] = field(default_factory=set)
    """Some of the different cells that are not numbers, dates or gaps."""
    values: set[float] = field(default_factory=set)
    """Some of the different numbers and moments."""
    both_marks: bool = False
    """Whether some number has a thousands mark as well as a decimal one."""
    largest_whole: float = 0
    short_dates: dict[dates.Fields, None] | None = field(default_factory=dict)
    """The different dates like 24/01/31, in order; None once one cannot start with the year."""

    def count(self, kinds: Iterable[Kind]) -> int:
        return sum(self.kinds.get(kind, 0) for kind in kinds)

    @property
    def is_nominal(self) -> bool:
        """Whether it has words, or digits with leading zeros."""
        return bool(self.words) or self.kinds[Kind.PADDED] > 0

    @property
    def is_wordy(self) -> bool:
        """So plainly names or codes that a sample of the remaining rows will do."""
        are_codes = self.kinds[Kind.PADDED] >= ENOUGH_DISTINCT and not self.count(FRACTIONS)
        are_names = len(self.words) >= ENOUGH_DISTINCT and not self.values
        return are_codes or are_names

    def add(self, cells: Cells, rows: Integers, options: ReadOptions) -> None:
        if _spells_dates_in_digits(cells, options.date_format):
            cells = Cells(text=cells.verbatim())
        if cells.native is not None:
            self._add_native(cells)
        if cells.text is not None:
            self._add_spelled(cells, rows, options)

    def _add_native(self, cells: Cells) -> None:
        assert cells.native is not None
        filled = ~np.isnan(cells.native)
        count = int(np.count_nonzero(filled))
        kind = Kind.DATE if cells.native_dates else Kind.WHOLE
        self.kinds[kind] += count
        if cells.native_unit:
            self.units[cells.native_unit] += count
        if len(self.values) < ENOUGH_DISTINCT:
            self.values.update(cells.native[filled][:NATIVE_SAMPLE].tolist())

    def _add_spelled(self, cells: Cells, rows: Integers, options: ReadOptions) -> None:
        """Each different text is counted once, for all the rows that have it."""
        assert cells.text is not None
        codes = cells.text.codes
        if self.is_wordy:
            step = len(codes) // WORDY_SAMPLE + 1
            readings = None
        else:
            step = 1
            readings = cells.readings(options.missing, options.date_format)
        sampled = np.flatnonzero(codes[::step] >= 0) * step
        used, firsts, counts = np.unique(codes[sampled], return_index=True, return_counts=True)
        first_rows = rows[sampled[firsts]].tolist()
        for code, row, count in zip(used.tolist(), first_rows, counts.tolist(), strict=True):
            text = cells.text.values[code]
            if readings is None:
                reading = spelling.read(text, options.missing, options.date_format)
            else:
                reading = readings[code]
            self._add_text(reading, text, row, count * step)

    def _add_text(self, reading: Reading, text: str, row: int, count: int) -> None:
        kind = reading.kind
        self.kinds[kind] += count
        if kind not in self.first_of_kind:
            self.first_of_kind[kind] = PlacedCell(row, text)
        if kind is Kind.GAP:
            return
        if kind is Kind.WORD:
            if len(self.words) < ENOUGH_DISTINCT:
                self.words.add(text)
            return
        if len(self.values) < ENOUGH_DISTINCT:
            self.values.add(reading.value)
        if kind in NUMBERS:
            self._add_number(reading, text, row, count)
        elif kind is not Kind.DATE:  # A date with one meaning says nothing about the others.
            self._add_short_date(text)

    def _add_number(self, reading: Reading, text: str, row: int, count: int) -> None:
        if reading.unit:
            self._add_unit(reading.unit, PlacedCell(row, text), count)
        if reading.kind is Kind.WHOLE:
            self.largest_whole = max(self.largest_whole, reading.first)
        elif "," in text and "." in text:
            self.both_marks = True

    def _add_unit(self, unit: str, cell: PlacedCell, count: int) -> None:
        if unit in self.units or len(self.units) < ENOUGH_DISTINCT:
            self.units[unit] += count
            self.first_with_unit.setdefault(unit, cell)

    def _add_short_date(self, text: str) -> None:
        if self.short_dates is None:
            return
        fields = dates.year_first_fields(spelling.normal_form(text))
        if fields is None:
            self.short_dates = None
        else:
            self.short_dates[fields] = None


def _spells_dates_in_digits(cells: Cells, pattern: str | None) -> bool:
    """Whether native numbers such as 20240131 are what the sender's `date_format` describes."""
    if pattern is None or cells.native is None or cells.native_dates:
        return False
    first_filled = int(np.argmin(np.isnan(cells.native)))
    return not math.isnan(dates.by_pattern(cells.at(first_filled), pattern))


class Survey:
    def __init__(self, width: int, options: ReadOptions) -> None:
        self.options = options
        self.columns = [ColumnSurvey() for _ in range(width)]

    def add(self, chunk: Chunk, only: Iterable[int] | None = None) -> None:
        positions = range(len(self.columns)) if only is None else only
        for at in positions:
            self.columns[at].add(chunk.columns[at], chunk.rows, self.options)
