"""One job's table, target and partition: where every fold gets its rows and its encoding."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Protocol

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.data.encoder import Encoder
from app.engine.data.partition import Partition, PartNumbers, Parts
from app.engine.data.table import Block, ColumnProfile, Table, join_blocks
from app.engine.data.target import Target, TargetScale, TargetTransform
from app.engine.numerics import vectors
from app.engine.steps.pipeline import Pipeline

# The median of this many targets sets the shift of a logarithm.
SHIFT_ROWS = 10_000


@dataclass(frozen=True, slots=True)
class Batch:
    """Rows as the table has them, before any encoding."""

    features: Block
    actual: Floats
    weight: Floats
    offset: Floats
    parts: PartNumbers
    row_numbers: Integers

    def __len__(self) -> int:
        return len(self.actual)

    def take(self, rows: Integers | slice) -> "Batch":
        return Batch(
            self.features.take(rows), *(vectors.take(each, rows) for each in self._vectors)
        )

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        features = join_blocks([batch.features for batch in batches])
        columns = zip(*(batch._vectors for batch in batches), strict=True)
        return cls(features, *map(np.concatenate, columns))

    @property
    def _vectors(self) -> Sequence[Any]:
        return self.actual, self.weight, self.offset, self.parts, self.row_numbers


class _Batches(Protocol):
    @property
    def starts(self) -> Sequence[int]:
        """The place in the partition of each batch's first row, and last the number of rows."""

    def read(self, index: int, parts: PartNumbers) -> Batch: ...


@dataclass(frozen=True)
class _TableBatches:
    table: Table
    features: Sequence[str]
    target: Target
    starts: Sequence[int]

    def read(self, index: int, parts: PartNumbers) -> Batch:
        return Batch(
            features=self.table.block(index, self.features),
            actual=self._column(index, self.target.column),
            weight=self._column(index, self.target.weight_column, otherwise=1.0),
            offset=self._column(index, self.target.offset_column, otherwise=0.0),
            parts=parts,
            row_numbers=np.arange(self.starts[index], self.starts[index + 1]),
        )

    def _column(self, index: int, name: str | None, otherwise: float = np.nan) -> Floats:
        if name is None:
            return vectors.repeated(otherwise, self.table.block_sizes[index])
        return self.table.block(index, [name]).numbers[:, 0]


@dataclass(frozen=True)
class _OneBatch:
    batch: Batch

    @property
    def starts(self) -> Sequence[int]:
        return 0, len(self.batch)

    def read(self, index: int, parts: PartNumbers) -> Batch:
        return self.batch


class Source:
    def __init__(
        self,
        table: Table,
        features: Sequence[ColumnProfile],
        categorical: Sequence[str],
        target: Target,
        partition: Partition,
        seed: int,
    ) -> None:
        self.target = target
        self.partition = partition
        self.seed = seed
        self.table_rows = table.profile.rows
        self.encoder = Encoder(table, features, categorical, partition)
        self.statistics: dict[Hashable, dict[int, Any]] = {}
        """What `statistics.summed` has measured, by part."""
        self.prepared: dict[Hashable, Any] = {}
        """What `Rows.prepared` has learned."""
        names = [column.name for column in features]
        starts = [0, *accumulate(table.block_sizes)]
        self._batches: _Batches = _TableBatches(table, names, target, starts)
        self.target_scale = self._learn_scale(table)
        self.output = Pipeline.of(
            *target.objective.inverse_link.steps, *self.target_scale.inverse.steps
        )
        """From scores to predictions in the target's own units."""

    def narrowed_to(self, batch: Batch, most_folds: int) -> "Source":
        """These rows alone, in memory. They keep their parts, and are encoded as before."""
        source = copy(self)
        source.partition = self.partition.narrowed_to(batch.parts, most_folds)
        source.statistics = {}
        source.prepared = {}
        source._batches = _OneBatch(batch)
        return source

    @property
    def batch_indices(self) -> range:
        return range(len(self._batches.starts) - 1)

    def batch(self, index: int) -> Batch:
        return self._batches.read(index, self._parts_in(index))

    def selections(
        self, parts: Parts, indices: Iterable[int] | None = None
    ) -> Iterator[tuple[int, Integers]]:
        """Each batch that has rows of `parts`, with their places in it."""
        wanted = np.zeros(len(self.partition.sizes) + 1, dtype=bool)  # the last is for DROPPED
        wanted[list(parts)] = True
        for index in self.batch_indices if indices is None else indices:
            rows = np.flatnonzero(wanted.take(self._parts_in(index)))
            if len(rows):
                yield index, rows

    def sample(self, parts: Parts, limit: int) -> Batch:
        """At most `limit` rows of `parts`, chosen by the seed alone, in the source's order."""
        count = self.partition.count(parts)
        random = np.random.default_rng(self.seed)
        ranks = np.sort(random.choice(count, min(limit, count), replace=False))
        batches = []
        passed = 0
        for index, rows in self.selections(parts):
            start, end = np.searchsorted(ranks, [passed, passed + len(rows)])
            if start < end:
                batches.append(self.batch(index).take(rows[ranks[start:end] - passed]))
            passed += len(rows)
        return Batch.joined(batches)

    def _learn_scale(self, table: Table) -> TargetScale:
        """One for every fold, so that their errors compare. It must reach the lowest target."""
        transform = self.target.transform
        [lowest] = [each.min for each in table.profile.columns if each.name == self.target.column]
        some: Floats = np.empty(0)
        if transform is TargetTransform.SHIFTED_LOG:
            folds = self.partition.folds
            some = self.sample(
                folds[0].train if folds else self.partition.served, SHIFT_ROWS
            ).actual
        return transform.scale_for(lowest or 0.0, some)

    def _parts_in(self, index: int) -> PartNumbers:
        starts = self._batches.starts
        return self.partition.part_of_row[starts[index] : starts[index + 1]]
