"""Sums over rows, kept for each part so that one pass can serve every fold."""

import operator
from collections.abc import Callable, Hashable, Iterator
from functools import partial, reduce
from typing import Protocol, Self, TypeVar

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.data.examples import Examples
from app.engine.data.rows import Rows
from app.engine.monitor import Monitor
from app.engine.numerics import vectors
from app.engine.numerics.parallel import parallel_map

CACHE_BYTES = 2**29
# A pass of more tasks than this is worth spreading without a trial.
FEW_TASKS = 3


class Statistic(Protocol):
    """A summary of rows that can be merged with that of other rows."""

    @property
    def nbytes(self) -> int: ...

    def __add__(self, other: Self) -> Self: ...


S = TypeVar("S", bound=Statistic)


def summed(rows: Rows, measure: Callable[[Examples], S], monitor: Monitor, *, shared: bool) -> S:
    """`measure` summed over the rows. It must be picklable, and hash by value.

    If `shared`, one pass measures every part of the source, so other folds that use an equal
    measure and see rows alike need no pass of their own.
    """
    cache = rows.source.statistics
    key = (rows.key, measure, None if shared else rows.parts)
    by_part: dict[int, S] | None = cache.get(key)
    if by_part is None:
        measured = rows.whole_source() if shared else rows
        by_part = _measure(measured, measure, monitor, apart=shared)
        _make_room(cache)
        cache[key] = by_part
    return reduce(operator.add, (by_part[part] for part in rows.parts if part in by_part))


def _measure(
    rows: Rows, measure: Callable[[Examples], S], monitor: Monitor, apart: bool
) -> dict[int, S]:
    """Unless parts are kept `apart`, the first stands for them all."""
    tasks = rows.tasks()
    work = partial(_measure_task, rows, measure, monitor, apart)
    by_part: dict[int, S] = {}
    for done, measured in enumerate(
        parallel_map(work, tasks, heavy=len(tasks) > FEW_TASKS), start=1
    ):
        for part, statistic in measured.items():
            _merge(by_part, part, statistic)
        monitor.advance(done / len(tasks))
    return by_part


def _measure_task(
    rows: Rows, measure: Callable[[Examples], S], monitor: Monitor, apart: bool, indices: range
) -> dict[int, S]:
    by_part: dict[int, S] = {}
    for batch in rows.batches(indices):
        monitor.advance()
        examples = rows.examples_of(batch)
        pieces = _by_part(batch.parts, examples) if apart else [(rows.parts[0], examples)]
        for part, piece in pieces:
            _merge(by_part, part, measure(piece))
    return by_part


def _by_part(parts: Integers, examples: Examples) -> Iterator[tuple[int, Examples]]:
    if parts.min() != parts.max():
        order = np.argsort(parts, kind="stable")
        examples = Examples(
            _reordered(examples.inputs, order),
            examples.target[order],
            vectors.take(examples.weight, order),
            vectors.take(examples.offset, order),
        )
    start = 0
    for part, end in enumerate(np.bincount(parts).cumsum().tolist()):
        if end > start:
            yield part, examples.take(slice(start, end))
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
    """Forget the oldest entries past the limit. Folds share the cache, with no lock."""
    total = 0
    for key, by_part in reversed(cache.copy().items()):
        total += sum(statistic.nbytes for statistic in by_part.values())
        if total > CACHE_BYTES:
            cache.pop(key, None)
