"""One pass over some rows: a fit's errors on them, and its predictions for the sampled ones."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.data.rows import Rows
from app.engine.data.source import Batch
from app.engine.families.estimator import Predictor
from app.engine.metrics import Errors
from app.engine.monitor import Monitor
from app.engine.numerics.parallel import spread

# A fold's wild extrapolation is reported as a huge error instead of failing the job.
_LARGEST_PREDICTION = 1e140


@dataclass(frozen=True)
class Assessment:
    errors: Errors = field(default_factory=Errors)
    predictions: dict[int, float] = field(default_factory=dict)
    """By row number."""

    def __add__(self, other: "Assessment") -> "Assessment":
        return Assessment(self.errors + other.errors, self.predictions | other.predictions)

    def at(self, row_numbers: Integers) -> Floats:
        return np.array([self.predictions.get(row, np.nan) for row in row_numbers.tolist()])


def assess(
    predictor: Predictor,
    rows: Rows,
    sampled: Integers,
    monitor: Monitor,
    known: Floats | None = None,
) -> Assessment:
    """`known` are the predictions for these rows, where the solver already has them."""
    if known is None:
        work = partial(_assess_run, predictor, rows, sampled, monitor)
        return sum(spread(work, rows.block_runs()), Assessment())
    total = Assessment()
    start = 0
    for batch in rows.batches():
        end = start + len(batch.actual)
        total = total + _assess_batch(batch, known[start:end], rows, sampled)
        start = end
    return total


def _assess_run(
    predictor: Predictor, rows: Rows, sampled: Integers, monitor: Monitor, indices: range
) -> Assessment:
    total = Assessment()
    for batch in rows.batches(indices):
        monitor.advance()
        total += _assess_batch(batch, predictor.predict(rows.encode(batch)[0]), rows, sampled)
    return total


def _assess_batch(batch: Batch, fitted: Floats, rows: Rows, sampled: Integers) -> Assessment:
    predicted = rows.source.transform.back(fitted.astype(np.float64, copy=False))
    predicted = np.fmax(np.fmin(predicted, _LARGEST_PREDICTION), -_LARGEST_PREDICTION)
    numbers = batch.row_numbers
    start, end = np.searchsorted(sampled, [numbers[0], numbers[-1] + 1])
    places = np.searchsorted(numbers, sampled[start:end])
    places = places[numbers[places] == sampled[start:end]]
    kept = dict(zip(numbers[places].tolist(), predicted[places].tolist(), strict=True))
    return Assessment(Errors.of(batch.actual, predicted), kept)
