"""One job's table, target and partition: where every fold gets its rows and its encoding."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.data.encoding import Encoding, split_columns
from app.engine.data.inputs import Input, NumberInput
from app.engine.data.partition import DROPPED, Partition, PartNumbers, Parts
from app.engine.data.table import Block, ColumnProfile, Table, join_blocks
from app.engine.data.tallies import CategoryTally, DateTally, NumberTally, Tally
from app.engine.data.target import TargetTransform


class Batch(NamedTuple):
    """Rows as the table has them, in its order."""

    features: Block
    actual: Floats
    parts: PartNumbers
    row_numbers: Integers

    def take(self, rows: Integers | slice) -> "Batch":
        return Batch(
            self.features.take(rows), self.actual[rows], self.parts[rows], self.row_numbers[rows]
        )


def join_batches(batches: Sequence[Batch]) -> Batch:
    features, *arrays = zip(*batches, strict=True)
    return Batch(join_blocks(features), *map(np.concatenate, arrays))


class Source:
    def __init__(
        self,
        table: Table,
        features: Sequence[ColumnProfile],
        categorical: Sequence[str],
        target: str,
        transform: TargetTransform,
        partition: Partition,
        seed: int,
    ) -> None:
        self.table = table
        self.target = target
        self.transform = transform
        self.partition = partition
        self.seed = seed
        self.complete = not any(column.missing for column in features if column.is_numeric)
        self.statistics: dict[Hashable, dict[int, Any]] = {}
        self._features = features
        self._names = [column.name for column in features]
        self._starts = [0, *accumulate(table.block_sizes)]
        self._encodings: dict[Parts, tuple[Encoding, Hashable]] = {}
        self._tallies = self._tally(categorical)
        self._fixed = {c.name: _from_profile(c) for c in features if c.name not in self._tallies}

    @property
    def block_indices(self) -> range:
        return range(len(self._starts) - 1)

    def parts_in(self, index: int) -> PartNumbers:
        return self.partition.part_of_row[self._starts[index] : self._starts[index + 1]]

    def batch(self, index: int) -> Batch:
        return Batch(
            self.table.block(index, self._names),
            self.table.block(index, [self.target]).numbers[:, 0],
            self.parts_in(index),
            np.arange(self._starts[index], self._starts[index + 1]),
        )

    def selections(
        self, parts: Parts, indices: Iterable[int] | None = None
    ) -> Iterator[tuple[int, Integers]]:
        """Each block that has rows of `parts`, with their places in it."""
        wanted = np.zeros(len(self.partition.sizes) + 1, dtype=bool)  # the last is for DROPPED
        wanted[list(parts)] = True
        for index in self.block_indices if indices is None else indices:
            if len(rows := np.flatnonzero(wanted.take(self.parts_in(index)))):
                yield index, rows

    def sample(self, parts: Parts, limit: int) -> Batch:
        """At most `limit` rows of `parts`, chosen by the seed alone."""
        count = self.partition.count(parts)
        ranks = np.sort(np.random.default_rng(self.seed).choice(count, min(limit, count), False))
        batches = []
        passed = 0
        for index, rows in self.selections(parts):
            start, end = np.searchsorted(ranks, [passed, passed + len(rows)])
            if start < end:
                batches.append(self.batch(index).take(rows[ranks[start:end] - passed]))
            passed += len(rows)
        return join_batches(batches)

    def encoding(self, parts: Parts) -> tuple[Encoding, Hashable]:
        """What `parts` alone teach, and a key that is equal where folds encode rows alike."""
        if parts not in self._encodings:
            learned = {name: tally.learn(parts) for name, tally in self._tallies.items()}
            inputs: list[Input] = [
                self._fixed.get(name) or learned[name][0] for name in self._names
            ]
            key = tuple(key for _, key in learned.values())
            self._encodings[parts] = Encoding(inputs=inputs), key
        return self._encodings[parts]

    def _tally(self, categorical: Sequence[str]) -> dict[str, Tally]:
        tallies = {
            column.name: kind(column, len(self.partition.sizes))
            for column in self._features
            if (kind := self._tally_kind(column, categorical))
        }
        columns = [tally.column for tally in tallies.values()]
        for index in self.block_indices if tallies else ():
            block = self.table.block(index, list(tallies))
            parts = self.parts_in(index)
            if not (kept := parts != DROPPED).all():
                block = block.take(kept)
                parts = parts[kept]
            for tally, cells in zip(tallies.values(), split_columns(block, columns), strict=True):
                tally.add(cells, parts)  # type: ignore[arg-type]
        return tallies

    def _tally_kind(self, column: ColumnProfile, categorical: Sequence[str]) -> type[Tally] | None:
        if column.name in categorical or not column.is_numeric:
            return CategoryTally
        if column.type == "date":
            return DateTally
        # With no gaps to fill, only the served model uses a mean or a range, and where it is
        # fitted on every row the profile has them.
        whole = self.partition.count(self.partition.served) == self.table.profile.rows
        return None if whole and not column.missing else NumberTally


def _from_profile(column: ColumnProfile) -> NumberInput:
    mean = column.mean or 0.0
    low = column.min or 0.0
    high = column.max or 0.0
    return NumberInput(column=column.to_schema(), mean=mean, low=low, high=high, gaps=False)
