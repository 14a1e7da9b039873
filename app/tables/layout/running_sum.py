"""The arithmetic that shows a number to be a total of the others in its column."""

import numpy as np

from app.engine.base import Floats, Integers, Mask

TOLERANCE = 1e-3
"""Totals are often rounded."""
TOWERING = 2
"""A total is over this many times the largest value, as a series that doubles never is."""
PEAK_SAMPLE = 1000
"""A sample bounds the peak well enough, and spares a pass over a large chunk."""
LEAST_SUMMED = 2
"""A value that equals a single one above it is a repeat, not a sum."""


class RunningSum:
    """One column under one decimal mark, over the rows kept so far.

    In its methods `values` are the next chunk's, and `rows` are where that has a summary's label.
    """

    def __init__(self) -> None:
        self._total = 0.0
        self._peak = 0.0

    def add(self, values: Floats) -> None:
        total = float(values.sum())
        if np.isnan(total):  # Skipping gaps is slower, so it waits until there are some.
            total = float(np.nansum(values))
        self._total += total
        step = len(values) // PEAK_SAMPLE + 1
        self._peak = float(np.fmax.reduce(np.abs(values[::step]), initial=self._peak))

    def is_summed_by(self, value: float) -> bool:
        is_close = abs(value - self._total) < TOLERANCE * abs(value)
        return is_close and abs(value) > TOWERING * self._peak

    def summaries(self, values: Floats, rows: Integers, above: Integers, is_footer: Mask) -> Mask:
        """Which of `rows` hold a total or subtotal of the others, or at the foot a mean.

        `above` counts the ordinary rows above each of them.
        """
        others = np.nan_to_num(values)
        others[rows] = 0
        totals = np.cumsum(others)[rows] + self._total
        subtotals = np.diff(totals, prepend=0)
        given = values[rows]
        found = _are_close(given, totals) | _are_close(given, subtotals)
        varies = np.ptp(np.delete(others, rows)) > 0
        if varies:  # Every row of a constant column equals its mean.
            found |= is_footer & _are_close(given, totals / above)
        return found & (above >= LEAST_SUMMED)

    def towers(self, values: Floats, rows: Integers) -> Mask:
        """Which of `rows` stand far above all others, as even a total that is out of date does.

        The largest firm may well head a list, so a first row must also reach the others' sum.
        """
        others = np.delete(values, rows)
        peak = np.fmax.reduce(np.abs(others), initial=self._peak)
        nearly_the_sum = abs(np.nansum(others)) * (1 - TOLERANCE)
        least = np.where(rows == 0, nearly_the_sum, 0)
        found: Mask = np.abs(values[rows]) > np.maximum(TOWERING * peak, least)
        return found


def _are_close(values: Floats, summaries: Floats) -> Mask:
    close: Mask = np.abs(values - summaries) < TOLERANCE * np.abs(summaries)
    return close
