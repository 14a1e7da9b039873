"""Rows that sum up the rows above them, and so are not observations."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from app.engine.base import Floats, Integers, Mask
from app.tables.cells import Cells
from app.tables.options import ReadOptions
from app.tables.sheet import Chunk
from app.tables.spelling import NUMBERS, read

LABEL = re.compile(
    r"\s*(?:(?:grand |sub-? ?)?totals?\b.*|.* totals?|sum|average|mean|totale|totaal|totalt|totaux|"
    r"summe|gesamt\w*|итого|всего|合计|合計|总计|합계)\s*:?\s*",
    re.IGNORECASE,
)
LONGEST_LABEL = 40
TOLERANCE = 1e-3
"""Totals are often rounded."""


class Totals:
    """Removes them from a table's chunks, and remembers which they were."""

    def __init__(self, width: int, options: ReadOptions) -> None:
        self.rows: list[int] = []
        self._options = options
        self._count = 0
        # Over the rows so far, for each column as read with a decimal point and with a comma.
        self._sums = np.zeros(2 * width)
        self._peaks = np.zeros(2 * width)

    def removed_from(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        for chunk in chunks:
            kept = self.remove(chunk)
            if len(kept):
                yield kept

    def remove(self, chunk: Chunk) -> Chunk:
        if not len(chunk):
            return chunk
        columns = [values for cells in chunk.columns for values in self._both_readings(cells)]
        is_total = np.zeros(len(chunk), bool)
        with np.errstate(all="ignore"):
            if len(labelled := _labelled_rows(chunk)):
                is_total[labelled] = self._are_totals(chunk, columns, labelled)
            is_total[-1] |= self._ends_in_sums(columns, is_total)
        self.rows += chunk.rows[is_total].tolist()
        return chunk.take(~is_total) if is_total.any() else chunk

    def _both_readings(self, cells: Cells) -> tuple[Floats | None, Floats | None]:
        if cells.text is None:
            return None if cells.native_dates else cells.native, None
        if cells.native_dates or (cells.native is None and _starts_with_words(cells)):
            return None, None
        readings = cells.readings(self._options.missing, self._options.date_format)
        points = [r.first if r.kind in NUMBERS else np.nan for r in readings]
        commas = [r.second if r.kind in NUMBERS else np.nan for r in readings]
        return cells.merged(points), cells.merged(commas)

    def _are_totals(self, chunk: Chunk, columns: list[Floats | None], rows: Integers) -> Mask:
        """A firm may be called Total, so the numbers or the gaps must bear the label out."""
        agrees = np.zeros(len(rows), bool)
        above = rows - np.arange(len(rows)) + self._count
        for at, values in enumerate(columns):
            if values is not None:
                others = np.nan_to_num(values)
                others[rows] = 0
                running = np.cumsum(others)[rows] + self._sums[at]
                for summary in (running, np.diff(running, prepend=0), running / above):
                    agrees |= _are_close(values[rows], summary) & (above >= 2)
                agrees |= np.abs(values[rows]) > 2 * max(np.abs(others).max(), self._peaks[at]) > 0
        for cells in chunk.columns:
            filled = cells.is_filled()
            if len(chunk) > len(rows) + 1 and np.delete(filled, rows).all():
                agrees |= ~filled[rows]
        return np.full(len(rows), 2 * agrees.sum() >= len(rows)) & (agrees | (len(rows) > 1))

    def _ends_in_sums(self, columns: list[Floats | None], is_total: Mask) -> bool:
        """Whatever its label, a last row that is the sum of the others in two columns."""
        rows = np.flatnonzero(~is_total[:-1]) if is_total.any() else slice(-1)
        last = np.full(len(columns), np.nan)
        for at, values in enumerate(columns):
            if values is not None:
                last[at] = values[-1]
                self._include(at, values[rows])
        self._count += len(is_total) - int(is_total.sum())
        agrees = _are_close(last, self._sums) & (np.abs(last) > 2 * self._peaks)
        if not is_total[-1]:
            self._sums += np.nan_to_num(last)
            self._peaks = np.fmax(self._peaks, np.abs(last))
        matching, filled = (int(m.reshape(-1, 2).any(1).sum()) for m in (agrees, ~np.isnan(last)))
        return self._count > 5 and matching >= max(min(filled, 2), 1) and len(columns) > 2

    def _include(self, at: int, values: Floats) -> None:
        total = values.sum()
        self._sums[at] += np.nansum(values) if np.isnan(total) else total
        # A sample bounds the peak well enough, and spares a pass over a large block.
        sample = np.abs(values[:: len(values) // 1000 + 1])
        self._peaks[at] = np.fmax.reduce(sample, initial=self._peaks[at])


def _are_close(values: Floats, summaries: Floats) -> Mask:
    close: Mask = np.abs(values - summaries) < TOLERANCE * np.abs(summaries)
    return close


def _starts_with_words(cells: Cells) -> bool:
    assert cells.text is not None
    return not any(read(text).kind in NUMBERS for text in cells.text.values[:4])


def _labelled_rows(chunk: Chunk) -> Integers:
    found = np.zeros(len(chunk), bool)
    for text in (cells.text for cells in chunk.columns if cells.text):
        codes = [
            code
            for code, value in enumerate(text.values)
            if len(value) <= LONGEST_LABEL and not value[:1].isdigit() and LABEL.fullmatch(value)
        ]
        if codes:
            found |= np.isin(text.codes, codes)
    return np.flatnonzero(found)
