"""The epochs of a network: the rows that it learns from, and those that tell it when to stop."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from app.engine.budget import Budget
from app.engine.data.examples import Examples
from app.engine.data.partition import INNER_FOLDS
from app.engine.data.rows import Rows
from app.engine.families.mlp.settings import NetworkSettings
from app.engine.families.mlp.stopping import Plateau
from app.engine.families.mlp.trainer import Trainer
from app.engine.families.scaling import Scaling, measure_spread
from app.engine.monitor import Monitor
from app.engine.numerics.lazy import lazy
from app.engine.numerics.slices import divided_up
from app.engine.steps.pipeline import Pipeline
from app.errors import FitFailed

# Errors are measured after each epoch on at most this many rows.
MEASURED_ROWS = 10_000
# A training error this many times that of predicting the mean is no fit.
DIVERGED = 2.0


@dataclass(frozen=True)
class Lesson:
    """Standardised examples in single precision."""

    scaling: Scaling
    learned: Examples
    measured: Examples
    """Some of the learned ones."""
    aside: Examples | None
    """Rows that are not learned from, and that stop the fit."""

    @classmethod
    def of(cls, rows: Rows, monitor: Monitor, *, sets_aside: bool) -> "Lesson":
        scaling = Scaling.of(rows, measure_spread(rows, monitor))
        kept, aside = _set_aside(rows) if sets_aside else (rows, None)
        learned = _loaded(kept, scaling)
        return cls(scaling, learned, _thinned(learned), some_of(aside, scaling))

    def stopped_by(self, held: Examples) -> "Lesson":
        held = self.scaling.apply(held)
        single = Examples.joined([held], len(held), held.inputs.shape[1], np.float32)
        return Lesson(self.scaling, self.learned, self.measured, _thinned(single))

    @lazy
    def error_of_mean(self) -> float:
        """On the learned rows, in the target's units. For squared error it is the variance."""
        return self.scaling.mean_error(self.learned, np.zeros(len(self.learned))) or 1.0

    @property
    def steering(self) -> Examples:
        return self.aside or self.measured


def some_of(rows: Rows | None, scaling: Scaling) -> Examples | None:
    return _thinned(_loaded(rows, scaling)) if rows else None


def _set_aside(rows: Rows) -> tuple[Rows, Rows | None]:
    """The rows to learn from, and about a fold to stop by: whole groups, or the latest dates."""
    parts = rows.source.partition.filled(rows.parts)
    if len(parts) < 2:
        return rows, None
    cut = len(parts) - max(1, len(parts) // INNER_FOLDS)
    return rows.with_parts(parts[:cut]), rows.with_parts(parts[cut:])


def _loaded(rows: Rows, scaling: Scaling) -> Examples:
    scaled = map(scaling.apply, rows.examples())
    return Examples.joined(scaled, len(rows), len(rows.terms), np.float32)


def _thinned(examples: Examples) -> Examples:
    step = divided_up(len(examples), MEASURED_ROWS)
    thinned = examples.take(slice(None, None, step))
    return thinned.with_inputs(np.ascontiguousarray(thinned.inputs))


class Learner:
    """One network at one lesson."""

    def __init__(self, lesson: Lesson, settings: NetworkSettings, seed: int) -> None:
        self.lesson = lesson
        self.trainer = Trainer(settings, lesson.scaling, lesson.error_of_mean, seed)
        self._kept = self.trainer.parameters
        at_mean = np.zeros(len(lesson.steering))
        self.steering_error = lesson.scaling.mean_error(lesson.steering, at_mean)
        """As of the latest `measure`. A new network predicts the mean."""

    def keep(self) -> None:
        self._kept = self.trainer.parameters

    def measure(self) -> None:
        self.steering_error = self.error_on(self.lesson.steering)

    def train_error(self) -> float:
        return self.error_on(self.lesson.measured) if self.lesson.aside else self.steering_error

    def error_on(self, examples: Examples) -> float:
        """In the target's units."""
        scores = self.trainer.scores(examples.inputs)
        error = self.lesson.scaling.mean_error(examples, scores)
        if not math.isfinite(error):
            raise _diverged()
        return error

    def network(self) -> Pipeline:
        """What was kept, from standardised inputs to scores in the target's units."""
        scaling = self.lesson.scaling
        measured = self.lesson.measured
        scores = Pipeline.of(*self.trainer.steps(self._kept)).apply(measured.inputs)
        error_of_mean = scaling.mean_error(measured, np.zeros(len(measured)))
        bar = DIVERGED * max(error_of_mean, self.lesson.error_of_mean)
        if not scaling.mean_error(measured, scores) < bar:
            raise _diverged()
        return Pipeline.of(*self.trainer.steps(self._kept, scaling.target_sd, scaling.target_mean))


def train_in_step(
    learners: Sequence[Learner],
    settings: NetworkSettings,
    monitor: Monitor,
    budget: Budget,
    after_epoch: Callable[[float], None] = lambda rate: None,
) -> Plateau:
    """Their pooled error steers them all. With rows aside they keep their best epoch."""
    lesson = learners[0].lesson
    stops_early = lesson.aside is not None
    steps_per_epoch = len(lesson.learned) / settings.batch_size
    plateau = Plateau(settings.learning_rate, steps_per_epoch, _pooled_error(learners))
    with threadpool_limits(1, "blas"):  # the products are too small to share out
        for epoch in budget.while_time_lasts(range(settings.epochs)):
            for learner in learners:
                stretches = learner.trainer.epoch(learner.lesson.learned, plateau.rate)
                for done in budget.while_time_lasts(stretches):
                    monitor.advance((epoch + done) / settings.epochs)
                learner.measure()
            after_epoch(plateau.rate)
            plateau.observe(_pooled_error(learners))
            if plateau.is_at_best or not stops_early:
                for learner in learners:
                    learner.keep()
            if stops_early and plateau.is_exhausted:
                break
    return plateau


def _pooled_error(learners: Sequence[Learner]) -> float:
    """As a share of the error of predicting the mean."""
    shares = [each.steering_error / each.lesson.error_of_mean for each in learners]
    weights = [each.lesson.steering.total_weight for each in learners]
    return float(np.average(shares, weights=weights))


def _diverged() -> FitFailed:
    return FitFailed(
        "diverged", "The network's error grew instead of falling; lower learning_rate."
    )
