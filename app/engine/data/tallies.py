"""What each part of the rows holds of one column, from which any fold learns its input."""

from collections.abc import Hashable

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.data.inputs import DAY, CategoryInput, Cycle, DateInput, NumberInput, as_labels
from app.engine.data.partition import PartNumbers, Parts
from app.engine.data.table import ColumnProfile, Labels

MAX_LEVELS = 250
MAX_POOLED_KEPT = 10_000
# A value is rare if it has fewer rows than both of these.
RARE_ROWS = 10
RARE_SHARE = 0.005
MAX_DATE_TERMS = 15


class NumberTally:
    def __init__(self, profile: ColumnProfile, parts: int) -> None:
        self.profile = profile
        self.column = profile.to_schema()
        self.rows, self.filled = np.zeros((2, parts), dtype=np.int64)
        self.total = np.zeros(parts)
        self.low = np.full(parts, np.inf)
        self.high = np.full(parts, -np.inf)

    def add(self, values: Floats, part_of_row: PartNumbers) -> None:
        parts = len(self.total)
        self.rows += np.bincount(part_of_row, minlength=parts)
        if self.profile.missing:
            known = ~np.isnan(values)
            values = values[known]
            part_of_row = part_of_row[known]
        self.filled += np.bincount(part_of_row, minlength=parts)
        self.total += np.bincount(part_of_row, values, minlength=parts)
        np.minimum.at(self.low, part_of_row, values)
        np.maximum.at(self.high, part_of_row, values)

    def learn(self, parts: Parts) -> tuple[NumberInput | DateInput, Hashable]:
        """The input, and a key that is equal for folds that encode every row alike."""
        chosen = list(parts)
        filled = int(self.filled[chosen].sum())
        low, high = (self.low[chosen].min(), self.high[chosen].max()) if filled else (0.0, 0.0)
        # Clipped because a rounded mean would make a constant column with gaps vary.
        mean = float(np.clip(self.total[chosen].sum() / max(filled, 1), low, high))
        gaps = filled < int(self.rows[chosen].sum())
        learned = NumberInput(column=self.column, mean=mean, low=low, high=high, gaps=gaps)
        return learned, mean if self.profile.missing else None


class DateTally(NumberTally):
    def __init__(self, profile: ColumnProfile, parts: int) -> None:
        super().__init__(profile, parts)
        self.days = _Counts(parts)
        self.hours = _Counts(parts)

    def add(self, values: Floats, part_of_row: PartNumbers) -> None:
        super().add(values, part_of_row)
        self.days.add(as_labels(np.floor(values / DAY)), part_of_row)
        self.hours.add(as_labels(np.floor(values / 3600) % 24), part_of_row)

    def learn(self, parts: Parts) -> tuple[DateInput, Hashable]:
        trend, fill = super().learn(parts)
        cycles = self._cycles(parts, span=(trend.high - trend.low) / DAY)
        fields = {name: value for name, value in trend if name != "kind"}
        return DateInput(**fields, cycles=cycles), (fill, cycles)

    def _cycles(self, parts: Parts, span: float) -> tuple[Cycle, ...]:
        """The cycles that the rows go round, densely enough to tell them from the trend."""
        days = np.array(list(self.days.within(parts)), dtype=np.float64)
        months = len(np.unique(days % 365.25 // 30.4375))
        rows = self.filled[list(parts)].sum()
        yearly = span >= 360 and (months >= 10 or (span >= 700 and months >= 4)) and rows >= 18
        supported: dict[Cycle, bool] = {
            "year": bool(yearly and (span >= 540 or rows >= 100)),
            "week": bool(span >= 13 and rows >= 28 and len(days) >= min(span / 3, 200)),
            "day": bool(span >= 2 and rows >= 24 and len(self.hours.within(parts)) >= 4),
        }
        return tuple(cycle for cycle, holds in supported.items() if holds)


class CategoryTally:
    def __init__(self, profile: ColumnProfile, parts: int) -> None:
        schema = profile.to_schema()
        self.column = schema if schema.is_numeric else schema.model_copy(update=_AS_CATEGORY)
        self.counts = _Counts(parts)

    def add(self, values: Labels | Floats, part_of_row: PartNumbers) -> None:
        self.counts.add(as_labels(values), part_of_row)

    def learn(self, parts: Parts) -> tuple[CategoryInput, Hashable]:
        counts = self.counts.within(parts)
        gaps = int(self.counts.gaps[list(parts)].sum())
        rows = sum(counts.values()) + gaps
        levels, rare = _common_and_rare(counts, rows)
        levels.sort(key=float if self.column.is_numeric else str)
        sizes = [*(counts[level] for level in levels), sum(counts[value] for value in rare), gaps]
        learned = CategoryInput(
            column=self.column,
            levels=tuple(levels),
            pooled=tuple(rare[:MAX_POOLED_KEPT]),
            gaps=gaps > 0,
            shares=tuple(size / rows for size in sizes if size),
        )
        knows_values = bool(rare) or len(counts) == len(self.counts.by_value)
        takes_average = not knows_values or (not gaps and self.counts.gaps.any())
        return learned, (learned.levels, bool(rare), learned.gaps, takes_average and learned.shares)


_AS_CATEGORY = {"type": "category"}


def _common_and_rare(counts: dict[str, int], rows: int) -> tuple[list[str], list[str]]:
    ranked = sorted(counts, key=lambda value: (-counts[value], value))
    least = min(RARE_ROWS, RARE_SHARE * rows)
    common = min(MAX_LEVELS, sum(count >= least for count in counts.values()))
    if common == len(ranked) - 1:  # a pool of one would only hide that value's name
        common += 1
    return ranked[:common], ranked[common:]


class _Counts:
    def __init__(self, parts: int) -> None:
        self.gaps = np.zeros(parts, dtype=np.int64)
        self.by_value: dict[str, int] = {}
        self._table: Integers = np.zeros((0, parts), dtype=np.int64)

    def add(self, labels: Labels, part_of_row: PartNumbers) -> None:
        parts = len(self.gaps)
        values = len(labels.values)
        cells = (labels.codes.astype(np.int64) + 1) * parts + part_of_row
        counts = np.bincount(cells, minlength=(values + 1) * parts).reshape(-1, parts)
        self.gaps += counts[0]
        used = np.flatnonzero(counts[1:].any(axis=1))
        index = self.by_value
        places = [index.setdefault(labels.values[code], len(index)) for code in used.tolist()]
        if len(index) > len(self._table):
            self._table = np.pad(self._table, ((0, len(index)), (0, 0)))
        np.add.at(self._table, places, counts[used + 1])

    def within(self, parts: Parts) -> dict[str, int]:
        totals = self._table[: len(self.by_value), list(parts)].sum(axis=1).tolist()
        return {value: count for value, count in zip(self.by_value, totals, strict=True) if count}


Tally = NumberTally | CategoryTally
