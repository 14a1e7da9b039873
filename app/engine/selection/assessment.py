"""One pass over some rows: a fit's errors on them, and its predictions for the sampled ones."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from app.engine.base import Floats, Integers, Mask
from app.engine.data.rows import Rows
from app.engine.data.source import Batch
from app.engine.monitor import Monitor
from app.engine.numerics.parallel import parallel_map
from app.engine.objectives.metrics import Errors
from app.engine.steps.pipeline import Pipeline

# A fold's wild extrapolation is reported as a huge error instead of failing the job.
LARGEST_PREDICTION = 1e140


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
    predictor: Pipeline,
    rows: Rows,
    sampled: Integers,
    monitor: Monitor,
    known: Floats | None = None,
) -> Assessment:
    """`known` is what the predictor gives for these rows, where the solver already has it."""
    if known is None:
        work = partial(_assess_task, predictor, rows, sampled, monitor)
        return sum(parallel_map(work, rows.tasks()), Assessment())
    total = Assessment()
    start = 0
    for batch in rows.batches():
        total += _assess_batch(batch, known[start : start + len(batch)], rows, sampled)
        start += len(batch)
    return total


def _assess_task(
    predictor: Pipeline, rows: Rows, sampled: Integers, monitor: Monitor, indices: range
) -> Assessment:
    total = Assessment()
    for batch in rows.batches(indices):
        monitor.advance()
        scores = predictor.apply(rows.encoded(batch).inputs)
        total += _assess_batch(batch, scores, rows, sampled)
    return total


def _assess_batch(batch: Batch, scores: Floats, rows: Rows, sampled: Integers) -> Assessment:
    predicted = rows.source.output.apply(scores + batch.offset)
    # Unlike `clip`, these also replace NaN.
    predicted = np.fmax(np.fmin(predicted, LARGEST_PREDICTION), -LARGEST_PREDICTION)
    places = _places_of(sampled, batch.row_numbers)
    kept = zip(batch.row_numbers[places].tolist(), predicted[places].tolist(), strict=True)
    return Assessment(Errors.of(batch.actual, predicted), dict(kept))


def _places_of(wanted: Integers, numbers: Integers) -> Integers:
    """Where those of `wanted` that are among `numbers` stand there. Both are in rising order."""
    start, end = np.searchsorted(wanted, [numbers[0], numbers[-1] + 1])
    in_range = wanted[start:end]
    places = np.searchsorted(numbers, in_range)
    is_found: Mask = numbers[places] == in_range
    return places[is_found]
