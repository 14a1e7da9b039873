"""The rows that an estimator is given: encoded, in blocks, and readable again."""

import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Protocol, Self, TypeVar

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.data.encoding import Encoding
from app.engine.data.partition import Fold, Parts
from app.engine.data.source import Batch, Source
from app.engine.monitor import Monitor
from app.engine.numerics.parallel import spread

CACHE_BYTES = 2**29
MAX_TASKS = 16


class Statistic(Protocol):
    """A summary of rows that can be merged with that of other rows."""

    @property
    def nbytes(self) -> int: ...

    def __add__(self, other: Self) -> Self: ...


S = TypeVar("S", bound=Statistic)


@dataclass(frozen=True)
class Rows:
    """Inputs X, shape (n, terms), finite and not yet standardised; and y, already transformed.

    Arrays may be read-only, in either memory order.
    """

    source: Source
    parts: Parts
    encoding: Encoding
    layout: Hashable

    @classmethod
    def of(cls, source: Source, parts: Parts) -> "Rows":
        return cls(source, parts, *source.encoding(parts))

    @classmethod
    def of_fold(cls, source: Source, fold: Fold) -> tuple["Rows", "Rows"]:
        """The training and held rows, both encoded by what the training rows teach."""
        train = cls.of(source, fold.train)
        return train, cls(source, fold.held, train.encoding, train.layout)

    def __len__(self) -> int:
        return self.source.partition.count(self.parts)

    @property
    def seed(self) -> int:
        return self.source.seed

    def folds(self) -> list[tuple["Rows", "Rows"]]:
        """The inner split that all tuning shares."""
        folds = self.source.partition.inner_folds(self.parts)
        return [Rows.of_fold(self.source, fold) for fold in folds]

    def batches(self, indices: Sequence[int] | None = None) -> Iterator[Batch]:
        """The rows before encoding, in pieces whose encoding is of bounded size."""
        for index, rows in self.source.selections(self.parts, indices):
            batch = self.source.batch(index)
            every = len(rows) == len(batch.actual)
            for piece in self.encoding.pieces(len(rows)):
                yield batch.take(piece if every else rows[piece])

    def encode(self, batch: Batch) -> tuple[Floats, Floats]:
        X = self.encoding.encode(batch.features, complete=self.source.complete)
        return X, self.source.transform.forward(batch.actual)

    def blocks(self) -> Iterator[tuple[Floats, Floats]]:
        return map(self.encode, self.batches())

    def arrays(self, dtype: type[np.floating] = np.float64) -> tuple[Floats, Floats]:
        """A fresh row-major copy of every row. `Estimator.check` must have allowed its size."""
        X = np.empty((len(self), len(self.encoding.terms)), dtype)
        y = np.empty(len(self))
        start = 0
        for inputs, labels in self.blocks():
            end = start + len(labels)
            X[start:end] = inputs
            y[start:end] = labels
            start = end
        return X, y

    def sample(self, limit: int) -> tuple[Floats, Floats]:
        """At most `limit` rows, chosen by the seed, in the table's order."""
        return self.encode(self.source.sample(self.parts, limit))

    def block_runs(self) -> list[range]:
        """The table's blocks as a few tasks, the same on any number of cores."""
        indices = self.source.block_indices
        step = -(-len(indices) // MAX_TASKS)
        return [indices[start : start + step] for start in range(0, len(indices), step)]

    def whole_table(self) -> "Rows":
        """Every part, held ones too, in this encoding: for sharing work, never for learning."""
        return replace(self, parts=tuple(range(len(self.source.partition.sizes))))

    def statistic(
        self, measure: Callable[[Floats, Floats], S], monitor: Monitor, *, shared: bool = True
    ) -> S:
        """`measure(X, y)` summed over the rows. It must be picklable, and hash by value.

        If `shared`, one pass measures every part of the table, so other folds that use an equal
        measure and encode rows alike need no pass of their own.
        """
        cache = self.source.statistics
        key = (self.layout, measure, None if shared else self.parts)
        by_part: dict[int, S] | None = cache.get(key)
        if by_part is None:
            measured = self.whole_table() if shared else self
            by_part = measured._measure_parts(measure, monitor, shared)
            _make_room(cache)
            cache[key] = by_part
        return reduce(operator.add, (by_part[part] for part in self.parts if part in by_part))

    def _measure_parts(
        self, measure: Callable[[Floats, Floats], S], monitor: Monitor, apart: bool
    ) -> dict[int, S]:
        """Unless parts are kept `apart`, the first stands for them all."""
        runs = self.block_runs()
        by_part = dict[int, S]()
        work = partial(self._measure_run, measure, monitor, apart)
        for done, measured in enumerate(spread(work, runs, heavy=len(runs) > 3), start=1):
            for part, statistic in measured.items():
                _merge(by_part, part, statistic)
            monitor.advance(done / len(runs))
        return by_part

    def _measure_run(
        self, measure: Callable[[Floats, Floats], S], monitor: Monitor, apart: bool, indices: range
    ) -> dict[int, S]:
        by_part: dict[int, S] = {}
        for batch in self.batches(indices):
            monitor.advance()
            X, y = self.encode(batch)
            pieces = _by_part(batch.parts, X, y) if apart else [(self.parts[0], X, y)]
            for part, inputs, labels in pieces:
                _merge(by_part, part, measure(inputs, labels))
        return by_part


def _by_part(parts: Integers, X: Floats, y: Floats) -> Iterator[tuple[int, Floats, Floats]]:
    if parts.min() != parts.max():
        order = np.argsort(parts, kind="stable")
        X = _reordered(X, order)
        y = y[order]
    start = 0
    for part, end in enumerate(np.bincount(parts).cumsum().tolist()):
        if end > start:
            yield part, X[start:end], y[start:end]
        start = end


def _reordered(X: Floats, order: Integers) -> Floats:
    """A column at a time, which stays in the cache while every part draws from it."""
    columns = np.empty(X.shape[::-1])
    for column, out in zip(X.T, columns, strict=True):
        column.take(order, out=out, mode="wrap")  # the default mode would buffer `out`
    return columns.T


def _merge(by_part: dict[int, S], part: int, statistic: S) -> None:
    by_part[part] = by_part[part] + statistic if part in by_part else statistic


def _make_room(cache: dict[Hashable, dict[int, S]]) -> None:
    """Forget the oldest entries past the budget. Folds share the cache, with no lock."""
    total = 0
    for key, by_part in reversed(cache.copy().items()):
        total += sum(statistic.nbytes for statistic in by_part.values())
        if total > CACHE_BYTES:
            cache.pop(key, None)
