"""Rows that sum up other rows, and so are not observations.

A firm may be called Total and a grade Average, so a label alone is not enough: the row's numbers
or gaps must confirm it. A last row needs no label if it is the sum of the others.
"""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from app.engine.base import Floats, Integers, Mask
from app.errors import Notice
from app.tables.layout.running_sum import RunningSum
from app.tables.layout.total_labels import (
    ANY_SUMMARY,
    BARE_TOTAL,
    FOOTER_ROWS,
    STATISTIC,
    labelled_rows,
)
from app.tables.options import ReadOptions
from app.tables.sheet import Chunk
from app.tables.values.cells import Cells
from app.tables.values.spelling import NUMBERS, read

ENOUGH_ROWS = 5
"""With fewer rows above it, a row may equal their sum or their mean by chance."""
ENOUGH_COLUMNS = 3
"""This many agreeing columns confirm a label, however many others hold rates or the like."""
ENOUGH_UNLABELLED_COLUMNS = 2
"""This many sums make a last row a total without a label, as does its only number being one."""
GLANCED_VALUES = 4
"""A column of text with no number among this many first values is not summed."""
SHOWN_ROWS = 10
"""How many dropped rows a warning lists."""

SummedColumn = list[tuple[RunningSum, Floats]]
"""For each decimal mark that a column may have, its sum so far and its values in one chunk."""


class Totals:
    """Removes them from a table's chunks, which must come in order, and remembers their rows."""

    def __init__(self, may_be_numbers: Sequence[bool], options: ReadOptions) -> None:
        self.rows: list[int] = []
        self._may_be_numbers = may_be_numbers
        self._options = options
        self._kept = 0
        self._sums = [(RunningSum(), RunningSum()) for _ in may_be_numbers]
        """For each column, read with a decimal point and with a decimal comma."""

    def removed_from(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        return (kept for kept in map(self.remove, chunks) if len(kept))

    def remove(self, chunk: Chunk) -> Chunk:
        if not len(chunk):
            return chunk
        columns = self._summed_columns(chunk)
        with np.errstate(all="ignore"):
            is_total = self._labelled_totals(chunk, columns)
            self._kept += len(chunk) - int(is_total.sum())
            # The last row joins the sums only after it has been compared with them.
            if is_total.any():
                _add_to_sums(columns, np.flatnonzero(~is_total[:-1]))
            else:
                _add_to_sums(columns, slice(-1))
            if len(chunk.columns) > 1 and self._ends_in_sums(columns):
                is_total[-1] = True
            if not is_total[-1]:
                _add_to_sums(columns, slice(-1, None))
        if not is_total.any():
            return chunk
        self.rows += chunk.rows[is_total].tolist()
        return chunk.take(~is_total)

    def notices(self) -> list[Notice]:
        if not self.rows:
            return []
        shown = [str(row) for row in self.rows[:SHOWN_ROWS]]
        if len(self.rows) > SHOWN_ROWS:
            shown.append("…")
        message = f"Dropped as totals of other rows: row {', '.join(shown)}."
        return [Notice(code="totals_dropped", message=message, count=len(self.rows))]

    def _summed_columns(self, chunk: Chunk) -> list[SummedColumn]:
        columns = []
        for at, cells in enumerate(chunk.columns):
            if self._may_be_numbers[at] and _looks_like_numbers(cells):
                values = self._values_by_mark(cells)
                columns.append(list(zip(self._sums[at], values, strict=False)))
        return columns

    def _values_by_mark(self, cells: Cells) -> list[Floats]:
        """With a decimal point and, if that makes a difference, with a decimal comma."""
        readings = cells.readings(self._options.missing, self._options.date_format)
        points = [each.first if each.kind in NUMBERS else np.nan for each in readings]
        commas = [each.second if each.kind in NUMBERS else np.nan for each in readings]
        if points == commas:
            return [cells.merged(points)]
        return [cells.merged(points), cells.merged(commas)]

    def _labelled_totals(self, chunk: Chunk, columns: list[SummedColumn]) -> Mask:
        """The labelled rows of a chunk stand or fall together."""
        labelled = labelled_rows(chunk, ANY_SUMMARY)
        if labelled.any() and self._are_confirmed(chunk, columns, labelled):
            return labelled | _closing_statistics(chunk, labelled)
        return np.zeros(len(chunk), bool)

    def _are_confirmed(self, chunk: Chunk, columns: list[SummedColumn], labelled: Mask) -> bool:
        """Whether most of the labelled rows are the summaries that they claim to be."""
        if labelled.all():
            return self._ends_in_sums(columns)
        rows = np.flatnonzero(labelled)
        above = rows - np.arange(len(rows)) + self._kept
        is_footer = (rows >= len(chunk) - FOOTER_ROWS) & (above >= ENOUGH_ROWS)
        is_top = (above == 0) & (len(chunk) > ENOUGH_ROWS)
        # Only the word alone, at an end of the table, may go without an exact sum.
        is_likely = (is_footer | is_top) & labelled_rows(chunk, BARE_TOTAL)[rows]

        agreeing = np.zeros(len(rows), int)
        filled = np.zeros(len(rows), int)
        for column in columns:
            agrees = np.zeros(len(rows), bool)
            is_filled = np.zeros(len(rows), bool)
            for running, values in column:
                agrees |= running.summaries(values, rows, above, is_footer)
                agrees |= running.towers(values, rows) & is_likely
                is_filled |= ~np.isnan(values[rows])
            agreeing += agrees
            filled += is_filled

        half_agree = (agreeing > 0) & (agreeing >= filled / 2)
        by_numbers = half_agree | (agreeing >= ENOUGH_COLUMNS)
        by_gaps = _has_unusual_gap(chunk, labelled) & is_likely & (above > 0)
        return bool(np.count_nonzero(by_numbers | by_gaps) > len(rows) / 2)

    def _ends_in_sums(self, columns: list[SummedColumn]) -> bool:
        """Whether the last row, whatever its label, is the sum of those kept so far."""
        if self._kept <= ENOUGH_ROWS:
            return False
        agreeing = 0
        filled = 0
        for column in columns:
            if any(running.is_summed_by(float(values[-1])) for running, values in column):
                agreeing += 1
            if any(not math.isnan(values[-1]) for _, values in column):
                filled += 1
        return agreeing > 0 and agreeing >= min(filled, ENOUGH_UNLABELLED_COLUMNS)


def _add_to_sums(columns: list[SummedColumn], rows: Integers | slice) -> None:
    for column in columns:
        for running, values in column:
            running.add(values[rows])


def _looks_like_numbers(cells: Cells) -> bool:
    if cells.native_dates:
        return False
    if cells.native is not None or cells.text is None:
        return True
    return any(read(text).kind in NUMBERS for text in cells.text.values[:GLANCED_VALUES])


def _has_unusual_gap(chunk: Chunk, labelled: Mask) -> Mask:
    """For each labelled row, whether it is empty where no other row is."""
    found = np.zeros(int(labelled.sum()), bool)
    for cells in chunk.columns:
        filled = cells.is_filled()
        if filled[~labelled].all():
            found |= ~filled[labelled]
    return found


def _closing_statistics(chunk: Chunk, is_total: Mask) -> Mask:
    """The rows from a total to the end, where only rows such as Min and Max follow it."""
    is_summary = is_total | labelled_rows(chunk, STATISTIC)
    only_summaries_follow = np.logical_and.accumulate(is_summary[::-1])[::-1]
    found: Mask = np.logical_or.accumulate(is_total & only_summaries_follow)
    return found
