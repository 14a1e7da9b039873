"""Rows that sum up other rows, and so are not observations."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from app.engine.base import Floats, Integers, Mask
from app.tables.options import ReadOptions
from app.tables.sheet import Chunk
from app.tables.values.cells import Cells
from app.tables.values.spelling import NUMBERS, read

_SUM = (
    r"(?:grand |sub-? ?)?totals?|sum|totale|totaal|totalt|totaux|summe|gesamt\w*|итого|всего|"
    r"合计|合計|总计|합계"
)
BARE_LABEL, LABEL, STATISTIC = (
    re.compile(rf" *(?:{words}) ?:? *", re.IGNORECASE)
    for words in (
        _SUM,
        rf"{_SUM}|(?:grand |sub-? ?)?totals?\b.*|.* totals?|average|mean",
        r"min(?:imum)?|max(?:imum)?|median|count|avg|std?\.? ?(?:dev)?",
    )
)
LONGEST_LABEL = 40
TOLERANCE = 1e-3
"""Totals are often rounded."""
FOOTER_ROWS = 3
ENOUGH_ROWS = 5
"""With fewer rows above it, a row may equal their sum or their mean by chance."""


class ColumnSum:
    """One column under one decimal mark, over the rows kept so far."""

    def __init__(self) -> None:
        self.total = self.peak = 0.0

    def add(self, values: Floats) -> None:
        total = float(values.sum())
        self.total += float(np.nansum(values)) if np.isnan(total) else total
        # A sample bounds the peak well enough, and spares a pass over a large block.
        sample = np.abs(values[:: len(values) // 1000 + 1])
        self.peak = float(np.fmax.reduce(sample, initial=self.peak))

    def is_summed_by(self, value: float) -> bool:
        return abs(value - self.total) < TOLERANCE * abs(value) and abs(value) > 2 * self.peak

    def summaries(self, values: Floats, rows: Integers, above: Integers) -> Mask:
        """Which of `rows` hold a total or subtotal of the others, or at the foot a mean."""
        others = np.nan_to_num(values)
        others[rows] = 0
        running = np.cumsum(others)[rows] + self.total
        given = values[rows]
        is_sum = _are_close(given, running) | _are_close(given, np.diff(running, prepend=0))
        is_mean = _are_close(given, running / above) & (np.ptp(np.delete(others, rows)) > 0)
        found: Mask = is_sum | (is_mean & _is_footer(rows, len(values), above))
        return found & (above >= 2)

    def towers(self, values: Floats, rows: Integers) -> Mask:
        """Which of `rows` stand far above all others, as even a total that is out of date does.

        The largest firm may well head a list, so a first row must also reach the others' sum.
        """
        others = np.delete(values, rows)
        least = np.where(rows == 0, abs(np.nansum(others)) * (1 - TOLERANCE), 0)
        peak = np.fmax.reduce(np.abs(others), initial=self.peak)
        found: Mask = np.abs(values[rows]) > np.maximum(2 * peak, least)
        return found


Columns = list[list[tuple[ColumnSum, Floats]]]
"""For each column that holds numbers, its values under each decimal mark that it may have."""


class Totals:
    """Removes them from a table's chunks, and remembers which they were."""

    def __init__(self, may_be_numbers: Sequence[bool], options: ReadOptions) -> None:
        self._may_be_numbers = may_be_numbers
        self.rows: list[int] = []
        self._options = options
        self._kept = 0
        self._sums = [(ColumnSum(), ColumnSum()) for _ in may_be_numbers]

    def removed_from(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        return (kept for kept in map(self.remove, chunks) if len(kept))

    def remove(self, chunk: Chunk) -> Chunk:
        if not len(chunk):
            return chunk
        readings = map(self._readings, chunk.columns, self._may_be_numbers)
        pairs = zip(self._sums, readings, strict=True)
        columns = [list(zip(sums, values, strict=False)) for sums, values in pairs if values]
        is_total = _is_labelled(chunk, LABEL)
        with np.errstate(all="ignore"):
            if is_total.any() and not self._are_borne_out(chunk, columns, is_total):
                is_total[:] = False
            is_total |= _statistics_below(chunk, is_total)
            self._include(columns, np.flatnonzero(~is_total[:-1]) if is_total.any() else slice(-1))
            self._kept += len(chunk) - int(is_total.sum())
            is_total[-1] |= len(chunk.columns) > 1 and self._ends_in_sums(columns)
            if not is_total[-1]:
                self._include(columns, slice(-1, None))
        self.rows += chunk.rows[is_total].tolist()
        return chunk.take(~is_total) if is_total.any() else chunk

    def _readings(self, cells: Cells, may_be_numbers: bool) -> list[Floats]:
        if not may_be_numbers or cells.native_dates or _starts_with_words(cells):
            return []
        readings = cells.readings(self._options.missing, self._options.date_format)
        points = [r.first if r.kind in NUMBERS else np.nan for r in readings]
        commas = [r.second if r.kind in NUMBERS else np.nan for r in readings]
        return [
            cells.merged(values) for values in ([points] if points == commas else [points, commas])
        ]

    def _include(self, columns: Columns, rows: Integers | slice) -> None:
        for column in columns:
            for running, values in column:
                running.add(values[rows])

    def _are_borne_out(self, chunk: Chunk, columns: Columns, labelled: Mask) -> bool:
        """A firm may be called Total and a grade Average, so the label alone is not enough."""
        if labelled.all():
            return self._ends_in_sums(columns)
        rows = np.flatnonzero(labelled)
        above = rows - np.arange(len(rows)) + self._kept
        is_edge = _is_footer(rows, len(chunk), above) | ((above == 0) & (len(chunk) > ENOUGH_ROWS))
        # Only the word alone, at an end of the table, may go without an exact sum.
        is_likely = is_edge & _is_labelled(chunk, BARE_LABEL)[rows]
        agreeing, filled = np.zeros((2, len(rows)), int)
        for column in columns:
            exact = [s.summaries(values, rows, above) for s, values in column]
            rough = [s.towers(values, rows) & is_likely for s, values in column]
            agreeing += np.any([*exact, *rough], axis=0)
            filled += np.any([~np.isnan(values[rows]) for _, values in column], axis=0)
        is_summary = (agreeing > 0) & ((2 * agreeing >= filled) | (agreeing > 2))
        is_summary |= _has_unusual_gap(chunk, labelled) & is_likely & (above > 0)
        return bool(2 * is_summary.sum() > len(rows))

    def _ends_in_sums(self, columns: Columns) -> bool:
        """Whatever its label, a last row that is the sum of the others."""
        ends = [[(running, float(values[-1])) for running, values in column] for column in columns]
        agreeing = sum(any(running.is_summed_by(value) for running, value in end) for end in ends)
        filled = sum(any(value == value for _, value in end) for end in ends)
        return self._kept > ENOUGH_ROWS and agreeing >= max(min(filled, 2), 1)


def _are_close(values: Floats, summaries: Floats) -> Mask:
    close: Mask = np.abs(values - summaries) < TOLERANCE * np.abs(summaries)
    return close


def _is_footer(rows: Integers, height: int, above: Integers) -> Mask:
    return (rows >= height - FOOTER_ROWS) & (above >= ENOUGH_ROWS)


def _has_unusual_gap(chunk: Chunk, labelled: Mask) -> Mask:
    """For each labelled row, whether it is empty where no other row is."""
    found = np.zeros(int(labelled.sum()), bool)
    for filled in (cells.is_filled() for cells in chunk.columns):
        if filled[~labelled].all():
            found |= ~filled[labelled]
    return found


def _starts_with_words(cells: Cells) -> bool:
    if cells.native is not None or cells.text is None:
        return False
    return not any(read(text).kind in NUMBERS for text in cells.text.values[:4])


def _statistics_below(chunk: Chunk, is_total: Mask) -> Mask:
    """Rows such as Min and Max that end the table, right under a total."""
    found = np.zeros(len(chunk), bool)
    if is_total.any():
        is_footer = (is_total | _is_labelled(chunk, STATISTIC))[::-1]
        found = np.logical_or.accumulate(is_total & np.logical_and.accumulate(is_footer)[::-1])
    return found


def _is_labelled(chunk: Chunk, label: re.Pattern[str]) -> Mask:
    found = np.zeros(len(chunk), bool)
    for text in (cells.text for cells in chunk.columns if cells.text):
        # Values are listed as they appear, so in a column of names a footer's come last.
        count = len(text.values)
        looked_at = (*range(min(count, 1000)), *range(max(count - FOOTER_ROWS, 1000), count))
        short = (code for code in looked_at if len(text.values[code]) <= LONGEST_LABEL)
        if codes := [code for code in short if label.fullmatch(text.values[code])]:
            found |= np.isin(text.codes, codes)
    return found
