"""The range, mean and role of a column of numbers or dates."""

import math
from typing import Literal

import numpy as np

from app.engine.base import Floats
from app.engine.data.table import ColumnProfile, ColumnSchema
from app.tables.schema.distinct import DistinctCounter
from app.tables.schema.keys import may_be_key

LEAST_ROW_NUMBERS = 3
"""Fewer values count up from 0 or 1 too easily by chance."""
LEAST_IDENTIFIERS = 5
"""Fewer values all differ too easily by chance."""
IDENTIFIER_SHARE = 0.9
"""Different values for each row. A key that repeats more, such as a shop's, groups the rows."""
HUGE = 1e300
"""Values past this could overflow a block's sum."""
HUGE_SCALE = 2.0**32
"""More than the rows of any block, and a power of two, by which scaling is exact."""


class NumberProfiler:
    def __init__(self, column: ColumnSchema) -> None:
        self.column = column
        self._rows = 0
        self._filled = 0
        self._low = math.inf
        self._high = -math.inf
        self._mean = 0.0
        self._first_value = 0.0
        self._counts_rows = column.type == "number"
        self._may_be_key = may_be_key(column)
        self._distinct = DistinctCounter()

    def add(self, values: Floats) -> None:
        if self._rows == 0:
            self._first_value = float(values[0])
        if self._counts_rows:
            self._counts_rows = self._continue_the_count(values)
        self._rows += len(values)

        # A gap makes the minimum NaN, which spares a column without gaps a pass to find them.
        low = float(values.min())
        if math.isnan(low):
            values = values[~np.isnan(values)]
            if not len(values):
                return
            low = float(values.min())
        self._low = min(self._low, low)
        self._high = max(self._high, float(values.max()))
        self._filled += len(values)
        weight = len(values) / self._filled
        self._mean = self._mean * (1 - weight) + self._mean_of(values) * weight

        if self._may_be_key:
            self._may_be_key = bool((values == np.floor(values)).all())
        if self._may_be_key or self.column.type == "date":
            self._distinct.add(values, len(values))

    def profile(self) -> ColumnProfile:
        fields = dict(self.column)
        fields["missing"] = self._rows - self._filled
        fields["role"] = self._role()
        if self._filled:
            fields["min"] = self._low
            fields["max"] = self._high
            # Rounding can leave the mean of equal values just outside them.
            fields["mean"] = min(max(self._mean, self._low), self._high)
        if self.column.type == "date":
            fields["distinct"] = self._distinct.count
            fields["unique"] = self._filled == self._rows and not self._distinct.has_repeats
        return ColumnProfile(**fields)

    def _continue_the_count(self, values: Floats) -> bool:
        """Whether the column still reads 0, 1, 2, … or 1, 2, 3, …"""
        if self._first_value not in (0, 1):
            return False
        next_value = self._first_value + self._rows
        return np.array_equal(values, np.arange(len(values)) + next_value)

    def _mean_of(self, values: Floats) -> float:
        if max(-self._low, self._high) > HUGE:
            return float((values / HUGE_SCALE).mean()) * HUGE_SCALE
        return float(values.sum()) / len(values)

    def _role(self) -> Literal["row_number", "identifier"] | None:
        if self._counts_rows and self._rows >= LEAST_ROW_NUMBERS:
            return "row_number"
        hardly_repeats = self._distinct.share >= IDENTIFIER_SHARE
        if self._may_be_key and hardly_repeats and self._filled >= LEAST_IDENTIFIERS:
            return "identifier"
        return None
