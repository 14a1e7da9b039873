"""Chooses a kernel model's left-out options on the inner folds, at a bounded cost."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from app.engine.base import Floats
from app.engine.budget import Budget
from app.engine.data.examples import Examples
from app.engine.families.scaling import Scaling
from app.engine.monitor import Monitor
from app.engine.numerics.parallel import parallel_map

# A fit on this many rows takes a fraction of a second, and its best options hold for more.
MOST_TRAIN_ROWS = 2_000
FEWEST_TRAIN_ROWS = 200
HELD_ROWS_PER_TRAIN_ROW = 2
ENOUGH_HELD_ROWS = 1_000
# A fit on more rows than this is worth spreading without a trial.
HEAVY_ROWS = 500
# A move must lower the error by this share, or flat ground would lead to extreme values.
WORTH_MOVING = 0.002
USUAL_EVALUATIONS = 10

Point = tuple[int, ...]


class SampledFold(NamedTuple):
    """A standardised sample of one inner fold."""

    train: Examples
    held: Examples
    scaling: Scaling
    total_weight: float
    """Of the training rows that the sample stands for."""

    def total_error(self, scores: Floats) -> Floats:
        """Over the held rows, for each row of `scores`."""
        totals = self.scaling.errors(self.held, scores).sum(axis=-1)
        return np.asarray(np.nan_to_num(totals, nan=np.inf))


class Axis(NamedTuple):
    """The powers of two that one option may take, and those to try first."""

    low: int
    high: int
    starts: Sequence[int]


FIXED = Axis(0, 0, [0])


def pooled(
    total_error: Callable[[SampledFold], Floats], folds: Sequence[SampledFold], monitor: Monitor
) -> Floats:
    monitor.advance(monitor.progress + (1 - monitor.progress) / USUAL_EVALUATIONS)
    by_fold = parallel_map(total_error, folds, heavy=len(folds[0].train) > HEAVY_ROWS)
    return np.asarray(np.sum(list(by_fold), axis=0))


def compass_search(error: Callable[[Point], float], axes: Sequence[Axis], budget: Budget) -> Point:
    """From the best start, in steps of two powers and then of one."""
    error = cache(error)
    starts = product(*(axis.starts for axis in axes))
    best = min(budget.while_time_lasts(starts), key=error)
    for step in (2, 1):
        while budget.seconds_left:
            bar = error(best) * (1 - WORTH_MOVING)
            neighbours = budget.while_time_lasts(_neighbours(best, axes, step))
            better = next((point for point in neighbours if error(point) < bar), None)
            if better is None:
                break
            best = better
    return best


def _neighbours(point: Point, axes: Sequence[Axis], step: int) -> Iterator[Point]:
    for (index, axis), move in product(enumerate(axes), (step, -step)):
        if axis.low <= point[index] + move <= axis.high:
            yield (*point[:index], point[index] + move, *point[index + 1 :])
