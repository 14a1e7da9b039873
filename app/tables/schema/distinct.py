"""A count of a column's different values, in bounded memory."""

import numpy as np

from app.engine.base import Floats, Integers

TRACKED_VALUES = 100_000
"""Once it holds this many, the count stops and is a lower bound."""


class DistinctCounter:
    """Counts exactly up to a bound, and goes on watching for repeats."""

    def __init__(self) -> None:
        self.has_repeats = False
        self._seen: Floats | Integers = np.empty(0, np.int64)
        self._rows = 0
        """How many rows `_seen` was drawn from."""

    @property
    def count(self) -> int:
        return len(self._seen)

    @property
    def share(self) -> float:
        """Different values for each row, which is 1 if none repeats."""
        return self.count / max(self._rows, 1)

    @property
    def is_full(self) -> bool:
        return self.count >= TRACKED_VALUES

    def add(self, values: Floats | Integers, rows: int) -> None:
        """`values` are those of `rows` rows, with or without their repeats."""
        if self.is_full and self.has_repeats:
            return
        ordered = np.sort(np.concatenate([self._seen, values]))
        is_new = np.ones(len(ordered), bool)
        is_new[1:] = ordered[1:] != ordered[:-1]
        together = ordered[is_new]
        if len(together) < self.count + rows:
            self.has_repeats = True
        if not self.is_full:
            self._seen = together
            self._rows += rows
