"""Chooses a kernel model's left-out options on the inner folds, at a bounded cost."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from app.engine.base import Floats
from app.engine.data.rows import Rows
from app.engine.families.kernel.scaling import Scaling
from app.engine.monitor import Monitor
from app.engine.numerics.parallel import spread

TRAIN_ROWS = 2_000
HELD_ROWS = 4_000
ENOUGH_HELD_ROWS = 1_000
# A move must lower the error by this share, or flat ground would lead to extreme values.
_WORTH_MOVING = 0.002
_USUAL_EVALUATIONS = 10

Point = tuple[int, ...]


class Split(NamedTuple):
    """A standardised sample of one inner fold."""

    Z: Floats
    y: Floats
    held_Z: Floats
    held_y: Floats
    rows: int
    """How many training rows the sample stands for."""
    target_variance: float

    def squared_errors(self, predictions: Floats) -> Floats:
        """Summed over the held rows, in the target's units, for each column of predictions."""
        errors = np.sum((predictions.T - self.held_y) ** 2, axis=-1) * self.target_variance
        return np.asarray(np.nan_to_num(errors, nan=np.inf))


class Axis(NamedTuple):
    """The powers of two that one option may take, and those to try first."""

    low: int
    high: int
    starts: Sequence[int]


FIXED = Axis(0, 0, [0])


def sample_splits(rows: Rows) -> list[Split]:
    """As many folds as it takes to hold enough rows; in time order, the latest."""
    splits: list[Split] = []
    for train, held in reversed(rows.folds()):
        if sum(len(split.held_y) for split in splits) < ENOUGH_HELD_ROWS:
            sample = train.sample(TRAIN_ROWS)
            scaling = Scaling.of([sample])
            arrays = *scaling.apply(*sample), *scaling.apply(*held.sample(HELD_ROWS))
            splits.append(Split(*arrays, len(train), scaling.target_variance))
    return splits


def pooled(errors: Callable[[Split], Floats], splits: Sequence[Split], monitor: Monitor) -> Floats:
    monitor.advance(monitor.progress + (1 - monitor.progress) / _USUAL_EVALUATIONS)
    return np.asarray(np.sum(list(spread(errors, splits, heavy=len(splits[0].y) > 500)), axis=0))


def descend(error: Callable[[Point], float], axes: Sequence[Axis]) -> Point:
    """A compass search: from the best start, in steps of two powers and then of one."""
    error = cache(error)
    best = min(product(*(axis.starts for axis in axes)), key=error)
    for step in (2, 1):
        moved = True
        while moved:
            bar = error(best) * (1 - _WORTH_MOVING)
            better = next((p for p in _neighbours(best, axes, step) if error(p) < bar), best)
            best, moved = better, better != best
    return best


def _neighbours(point: Point, axes: Sequence[Axis], step: int) -> Iterator[Point]:
    for (index, axis), move in product(enumerate(axes), (step, -step)):
        if axis.low <= point[index] + move <= axis.high:
            yield (*point[:index], point[index] + move, *point[index + 1 :])
