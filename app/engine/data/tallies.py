"""What each part of the rows holds of one column, from which any fold learns its input.

A tally's `learn` gives the input that some parts alone teach, and a key that is equal for folds
that encode every row alike, so that these can share their passes over the table.
"""

from collections.abc import Hashable

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.data.cycles import DateCoverage
from app.engine.data.inputs import DAY, CategoryInput, DateInput, NumberInput, as_labels
from app.engine.data.partition import PartNumbers, Parts
from app.engine.data.table import ColumnProfile, Labels

HOUR = DAY / 24

# Each level is an encoded input, so values past this many of the commonest are pooled.
MAX_LEVELS = 250
# Bounds a stored model. A pooled value that is not kept is encoded the same, but warns as unseen.
MAX_POOLED_KEPT = 10_000
# A value is too rare for a weight of its own if it has fewer rows than both of these.
RARE_ROWS = 10
RARE_SHARE = 0.005
# A date with every cycle: the trend, four terms for the year, six for the week, four for the day.
MAX_DATE_TERMS = 15


class NumberTally:
    """Each array has one entry for each part."""

    def __init__(self, profile: ColumnProfile, parts: int) -> None:
        self.profile = profile
        self.column = profile.to_schema()
        self.rows = np.zeros(parts, dtype=np.int64)
        self.filled = np.zeros(parts, dtype=np.int64)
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
        chosen = list(parts)
        filled = int(self.filled[chosen].sum())
        low = self.low[chosen].min() if filled else 0.0
        high = self.high[chosen].max() if filled else 0.0
        unclipped_mean = self.total[chosen].sum() / max(filled, 1)
        # Clipped because a rounded mean would make a constant column with gaps vary.
        mean = float(np.clip(unclipped_mean, low, high))
        gaps = filled < int(self.rows[chosen].sum())
        learned = NumberInput(column=self.column, mean=mean, low=low, high=high, gaps=gaps)
        # The mean reaches the encoded rows only where it fills a gap.
        key = mean if self.profile.missing else None
        return learned, key


class DateTally(NumberTally):
    def __init__(self, profile: ColumnProfile, parts: int) -> None:
        super().__init__(profile, parts)
        self.days = _ValueCounts(parts)
        self.hours = _ValueCounts(parts)

    def add(self, values: Floats, part_of_row: PartNumbers) -> None:
        super().add(values, part_of_row)
        day = np.floor(values / DAY)
        hour_of_day = np.floor(values / HOUR) % 24
        self.days.add(as_labels(day), part_of_row)
        self.hours.add(as_labels(hour_of_day), part_of_row)

    def learn(self, parts: Parts) -> tuple[DateInput, Hashable]:
        trend, trend_key = super().learn(parts)
        coverage = DateCoverage(
            rows=int(self.filled[list(parts)].sum()),
            span=(trend.high - trend.low) / DAY,
            days=np.array(list(self.days.within(parts)), dtype=np.float64),
            hours=len(self.hours.within(parts)),
        )
        cycles = coverage.cycles()
        fields = {name: value for name, value in trend if name != "kind"}
        return DateInput(**fields, cycles=cycles), (trend_key, cycles)


class CategoryTally:
    def __init__(self, profile: ColumnProfile, parts: int) -> None:
        self.column = profile.to_schema()
        if not self.column.is_numeric:  # number codes are still read as numbers
            self.column = self.column.model_copy(update={"type": "category"})
        self.counts = _ValueCounts(parts)

    def add(self, values: Labels | Floats, part_of_row: PartNumbers) -> None:
        self.counts.add(as_labels(values), part_of_row)

    def learn(self, parts: Parts) -> tuple[CategoryInput, Hashable]:
        counts = self.counts.within(parts)
        gaps = int(self.counts.gaps[list(parts)].sum())
        rows = sum(counts.values()) + gaps
        levels, rare = _common_and_rare(counts, rows)
        levels.sort(key=float if self.column.is_numeric else str)
        level_sizes = [counts[level] for level in levels]
        pool_size = sum(counts[value] for value in rare)
        learned = CategoryInput(
            column=self.column,
            levels=tuple(levels),
            pooled=tuple(rare[:MAX_POOLED_KEPT]),
            gaps=gaps > 0,
            shares=tuple(size / rows for size in [*level_sizes, pool_size, gaps] if size),
        )
        return learned, self._key(learned)

    def _key(self, learned: CategoryInput) -> Hashable:
        """The shares count only if some row of the table has no slot, and so takes the average."""
        pools = bool(learned.pooled)
        values_have_slots = pools or len(learned.levels) == self.counts.distinct
        gaps_have_slot = learned.gaps or not self.counts.gaps.any()
        shares = None if values_have_slots and gaps_have_slot else learned.shares
        return learned.levels, pools, learned.gaps, shares


def _common_and_rare(counts: dict[str, int], rows: int) -> tuple[list[str], list[str]]:
    """The values that get a level and those that are pooled, each with the commonest first."""
    ranked = sorted(counts, key=lambda value: (-counts[value], value))
    min_rows = min(RARE_ROWS, RARE_SHARE * rows)
    frequent = sum(count >= min_rows for count in counts.values())
    common = min(MAX_LEVELS, frequent)
    if common == len(ranked) - 1:  # a pool of one would only hide that value's name
        common += 1
    return ranked[:common], ranked[common:]


class _ValueCounts:
    """How many rows of each part have each value, and how many have a gap."""

    def __init__(self, parts: int) -> None:
        self.gaps = np.zeros(parts, dtype=np.int64)
        self._place_of: dict[str, int] = {}
        self._counts: Integers = np.zeros((0, parts), dtype=np.int64)  # by (place, part)

    @property
    def distinct(self) -> int:
        """How many different values all the parts have."""
        return len(self._place_of)

    def add(self, labels: Labels, part_of_row: PartNumbers) -> None:
        gaps, by_code = _cross_tabulate(labels, part_of_row, parts=len(self.gaps))
        self.gaps += gaps
        used = np.flatnonzero(by_code.any(axis=1))
        place_of = self._place_of
        places = [place_of.setdefault(labels.values[code], len(place_of)) for code in used.tolist()]
        if self.distinct > len(self._counts):
            # At least doubled, so that a growing table is seldom copied.
            self._counts = np.pad(self._counts, ((0, self.distinct), (0, 0)))
        np.add.at(self._counts, places, by_code[used])

    def within(self, parts: Parts) -> dict[str, int]:
        """The rows of each value that these parts have."""
        totals = self._counts[: self.distinct, list(parts)].sum(axis=1).tolist()
        return {value: count for value, count in zip(self._place_of, totals, strict=True) if count}


def _cross_tabulate(
    labels: Labels, part_of_row: PartNumbers, parts: int
) -> tuple[Integers, Integers]:
    """The gaps by part, and the other rows by (code, part)."""
    # A gap's code is −1, so the gaps take the table's first row.
    cell_of_row = (labels.codes.astype(np.int64) + 1) * parts + part_of_row
    cells = (len(labels.values) + 1) * parts
    table = np.bincount(cell_of_row, minlength=cells).reshape(-1, parts)
    return table[0], table[1:]


Tally = NumberTally | CategoryTally
