"""A count of how a table's cells are spelled: the evidence from which its schema is decided."""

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
from app.tables.values.spelling import DATES, FRACTIONS, NUMBERS, Kind, Reading

ENOUGH_DISTINCT = 50
WORDY_SAMPLE = 500


class Example(NamedTuple):
    row: int
    text: str


@dataclass
class Evidence:
    """About one column."""

    kinds: Counter[Kind] = field(default_factory=Counter)
    units: Counter[str] = field(default_factory=Counter)
    first: dict[Kind | str, Example] = field(default_factory=dict)
    """The first cell of each kind, and the first with each unit."""
    words: set[str] = field(default_factory=set)
    values: set[float] = field(default_factory=set)
    """Like `words`, only as many as it takes to tell a few from many."""
    both_marks: bool = False
    """Whether some number has a thousands mark as well as a decimal one."""
    longest_whole: float = 0
    short_dates: dict[dates.Fields, None] | None = field(default_factory=dict)
    """The different dates like 24/01/31, in order; None once one cannot start with the year."""

    def count(self, kinds: Iterable[Kind]) -> int:
        return sum(self.kinds.get(kind, 0) for kind in kinds)

    def add(self, cells: Cells, rows: Integers, options: ReadOptions) -> None:
        if _spells_dates_in_digits(cells, options.date_format):
            cells = Cells(text=cells.verbatim())
        if cells.native is not None:
            self._add_native(cells)
        if cells.text is not None:
            self._add_spelled(cells, rows, options)

    def _add_spelled(self, cells: Cells, rows: Integers, options: ReadOptions) -> None:
        assert cells.text is not None
        codes = cells.text.codes
        step = len(codes) // WORDY_SAMPLE + 1 if self.is_wordy else 1
        spelled = np.flatnonzero(codes[::step] >= 0) * step
        used, firsts, counts = np.unique(codes[spelled], return_index=True, return_counts=True)
        known = None if self.is_wordy else cells.readings(options.missing, options.date_format)
        first_rows = rows[spelled[firsts]].tolist()
        for code, row, count in zip(used.tolist(), first_rows, counts.tolist(), strict=True):
            text = cells.text.values[code]
            self._add_text(known[code] if known else _read(text, options), text, row, count * step)

    @property
    def is_nominal(self) -> bool:
        """Whether it has words, or digits with leading zeros."""
        return bool(self.words) or self.kinds[Kind.PADDED] > 0

    @property
    def is_wordy(self) -> bool:
        """So plainly names or codes that a sample of the remaining rows will do."""
        are_codes = self.kinds[Kind.PADDED] >= ENOUGH_DISTINCT and not self.count(FRACTIONS)
        return are_codes or (len(self.words) >= ENOUGH_DISTINCT and not self.values)

    def _add_native(self, cells: Cells) -> None:
        assert cells.native is not None
        filled = ~np.isnan(cells.native)
        count = int(np.count_nonzero(filled))
        self.kinds[Kind.DATE if cells.native_dates else Kind.WHOLE] += count
        if cells.native_unit:
            self.units[cells.native_unit] += count
        if len(self.values) < ENOUGH_DISTINCT:
            self.values.update(cells.native[filled][:500].tolist())

    def _add_text(self, reading: Reading, text: str, row: int, count: int) -> None:
        kind = reading.kind
        unit = reading.unit
        self.kinds[kind] += count
        if kind not in self.first:
            self.first[kind] = Example(row, text)
        if kind is Kind.WORD:
            if len(self.words) < ENOUGH_DISTINCT:
                self.words.add(text)
        elif kind is not Kind.GAP and len(self.values) < ENOUGH_DISTINCT:
            self.values.add(reading.value)
        if unit and (unit in self.units or len(self.units) < ENOUGH_DISTINCT):
            self.units[unit] += count
            self.first.setdefault(unit, Example(row, text))
        if kind is Kind.WHOLE:
            self.longest_whole = max(self.longest_whole, reading.first)
        elif kind in NUMBERS and "," in text and "." in text:
            self.both_marks = True
        elif self.short_dates is not None and kind in DATES:
            self._add_date(kind, text)

    def _add_date(self, kind: Kind, text: str) -> None:
        assert self.short_dates is not None
        if kind is Kind.DATE:  # Such as ISO 8601, which says nothing about the others.
            return
        if fields := dates.year_first_fields(spelling.normal_form(text)):
            self.short_dates[fields] = None
        else:
            self.short_dates = None


def _read(text: str, options: ReadOptions) -> Reading:
    return spelling.read(text, options.missing, options.date_format)


def _spells_dates_in_digits(cells: Cells, pattern: str | None) -> bool:
    """Whether native numbers such as 20240131 are what the sender's `date_format` describes."""
    if pattern is None or cells.native is None or cells.native_dates:
        return False
    first = cells.at(int(np.argmin(np.isnan(cells.native))))
    return not math.isnan(dates.by_pattern(first, pattern))


class Survey:
    def __init__(self, width: int, options: ReadOptions) -> None:
        self.options = options
        self.columns = [Evidence() for _ in range(width)]

    def add(self, chunk: Chunk, only: Iterable[int] | None = None) -> None:
        for at in range(len(self.columns)) if only is None else only:
            self.columns[at].add(chunk.columns[at], chunk.rows, self.options)
