"""The multilayer perceptron's options and limits."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import Field

from app.engine.base import Floats
from app.engine.budget import Budget
from app.engine.data.examples import Examples
from app.engine.data.partition import INNER_FOLDS
from app.engine.data.rows import Rows
from app.engine.families.estimator import Fit, Shape, Tuned
from app.engine.families.mlp.settings import Activation, NetworkSettings
from app.engine.families.preparation import PreparedEstimator
from app.engine.families.sampling import at_most, sampling_notices
from app.engine.families.scaling import Scaling
from app.engine.families.scoring import scoring_folds
from app.engine.monitor import Monitor
from app.engine.objectives.objective import Objective, SquaredError
from app.engine.steps.basic import Standardise
from app.engine.steps.pipeline import Pipeline, WeightedSum
from app.errors import InvalidInput, Notice

if TYPE_CHECKING:
    from app.engine.families.mlp.fitting import Learner

MAX_PARAMETERS = 5_000_000
MAX_CELLS = 2**29
MAX_BATCH_CELLS = 2**26
# Rows times parameters times epochs, over all of a job's fits: about an hour of one core.
MAX_WORK = 4e13
# A step of Adam costs as much as this many more rows in its batch.
STEP_COST_IN_ROWS = 20
# From this many rows times fits on, a fit for every fold is costly.
COSTLY_ROWS = 120_000

# By default a fit shows the network about this many rows, in about this many steps an epoch.
ROWS_SHOWN = 1e7
DEFAULT_EPOCHS = (20, 1_000)
STEPS_PER_EPOCH = 32
DEFAULT_BATCH_SIZES = (16, 256)

# Short of time, a fit keeps to the rows that it can go over this often, and to modest memory.
FEWEST_EPOCHS = 3
HURRIED_CELLS = 2**26
# One parameter on one row takes as long as this many operations of a matrix product.
PARAMETER_COST = 4
# Rows times networks that can be predicted afterwards, for each second of a fit.
PREDICTIONS_A_SECOND = 100_000

# From this many rows on, `auto` can feed a wide network with many ramps.
LARGE_TABLE_ROWS = 6_000
# `auto`'s weight decay, as rows times alpha: a prior of fixed strength, which more rows outweigh.
AUTO_DECAY = 0.3
# A little above the default, since its time is short.
AUTO_LEARNING_RATE = 0.004
# Averaging gains little past this many.
AUTO_NETWORKS = 5
# On small tables, the default's smaller batches gave its networks no lower error.
AUTO_LEAST_BATCH_SIZE = 32


class MLP(PreparedEstimator):
    """A neural network, trained by Adam on ‖y − ŷ‖²/2n + alpha·‖weights‖²/2, y standardised."""

    kind: Literal["mlp"] = "mlp"
    hidden: tuple[Annotated[int, Field(ge=1)], ...] = Field((64, 64), min_length=1, max_length=32)
    """The width of each hidden layer."""
    activation: Activation = "relu"
    epochs: int | None = Field(None, ge=1, le=100_000)
    """The most passes over the rows. Left out, from 1,000 on small tables to 20 on large ones."""
    batch_size: int | None = Field(None, ge=1, le=10**9)
    """Left out, from 16 on small tables to 256 on large ones."""
    learning_rate: float = Field(0.003, gt=0, le=1e6)
    """At the start; it is halved whenever progress stalls."""
    alpha: float = Field(1e-4, ge=0, le=1e6)
    """Weight decay."""
    early_stopping: bool | Literal["cross_validated"] = True
    """Set some rows aside, stop when their error no longer falls, and keep the best epoch.

    `cross_validated` chooses a left-out `epochs` on the inner folds, then learns from every row.
    """
    networks: int = Field(1, ge=1, le=100)
    """How many networks are averaged, each from its own random start."""

    @classmethod
    def candidates(cls, shape: Shape) -> Sequence[Self]:
        """One with ramps, for sharp turns, and one without, for smooth interactions."""
        usual = cls()._settings(shape.rows, shape.width)
        network = partial(
            cls,
            scaling="robust",
            batch_size=max(usual.batch_size, AUTO_LEAST_BATCH_SIZE),
            learning_rate=AUTO_LEARNING_RATE,
            alpha=AUTO_DECAY / shape.rows,
            early_stopping="cross_validated",
            networks=AUTO_NETWORKS,
        )
        if shape.rows >= LARGE_TABLE_ROWS:
            return network(hidden=(128, 128), ramps=32), network()
        return network(), network(ramps=8)

    @classmethod
    def warm_up(cls) -> None:
        from app.engine.families.mlp.trainer import Trainer

        ones = np.ones((2, 2), np.float32)
        as_it_is = Standardise(center=np.zeros(2), unit=np.ones(2))
        scaling = Scaling(as_it_is, 0.0, 1.0, total_weight=2.0, objective=SquaredError())
        trainer = Trainer(cls()._settings(*ones.shape), scaling, unit_error=1.0, seed=0)
        next(trainer.epoch(Examples.of(ones, ones[0]), rate=0.1))
        trainer.scores(ones)

    @property
    def tunes(self) -> bool:
        return self.early_stopping is True or self._lacks_epochs

    def takes(self, objective: Objective) -> bool:
        return not objective.inverse_link.steps

    def check(self, shape: Shape) -> None:
        width = self.prepared_shape(shape).width
        settings = self._settings(shape.rows, width)
        parameters = self.networks * settings.parameters
        rows_of_work = shape.rows * (1 + STEP_COST_IN_ROWS / settings.batch_size)
        fits = shape.fits * (1 + INNER_FOLDS) if self._lacks_epochs else shape.fits
        work = fits * settings.epochs * rows_of_work * parameters
        batch_cells = settings.batch_size * sum(self.hidden)
        for size, limit, what, remedy in [
            (parameters, MAX_PARAMETERS, "parameters", "lower hidden or networks"),
            (shape.rows * width, MAX_CELLS, "rows × terms", "use fewer features or rows"),
            (batch_cells, MAX_BATCH_CELLS, "values a batch", "lower batch_size"),
            (work, MAX_WORK, "operations", "lower epochs or hidden, or use fewer trials or folds"),
        ]:
            if size > limit:
                detail = f"The network needs {size:.3g} {what}, over the limit of {limit:.3g}"
                raise InvalidInput("network_too_large", f"{detail}; {remedy}.")

    def is_costly(self, shape: Shape) -> bool:
        return shape.rows * shape.fits * self.networks >= COSTLY_ROWS

    def tune(self, rows: Rows, monitor: Monitor, budget: Budget) -> Tuned[Self]:
        if self._lacks_epochs:
            return Tuned(self.try_out(rows, monitor, budget)[0])
        return Tuned(self._filled(rows))

    def try_out(self, rows: Rows, monitor: Monitor, budget: Budget) -> tuple[Self, list[Floats]]:
        """Choosing the epochs already scores the held rows, so it needs no fits of its own."""
        if not self._lacks_epochs:
            return super().try_out(rows, monitor, budget)
        from app.engine.families.mlp.fitting import Learner, Lesson, train_in_step

        folds = scoring_folds(rows)
        trains = [self._affordable(fold.train, budget.share(1 / len(folds))) for fold in folds]
        learners = []
        for train, (_, held) in zip(trains, folds, strict=True):
            prepared = held.with_inputs(train.preparation.apply(held.inputs))
            lesson = Lesson.of(train, monitor, sets_aside=False).stopped_by(prepared)
            settings = self._settings(len(train), len(train.terms))
            learners.append(Learner(lesson, settings, rows.seed))
        plateau = train_in_step(learners, settings, monitor, budget)
        scores = [
            _averaged(train, [learner]).apply(fold.held.inputs)
            for train, learner, fold in zip(trains, learners, folds, strict=True)
        ]
        return self.replace(epochs=plateau.best_epoch)._filled(rows), scores

    def fit(self, rows: Rows, monitor: Monitor, budget: Budget, held: Rows | None = None) -> Fit:
        from app.engine.families.mlp.fitting import Learner, Lesson, some_of, train_in_step

        used = self._affordable(rows, budget)
        settings = self._settings(len(used), len(used.terms))
        lesson = Lesson.of(used, monitor, sets_aside=self.early_stopping is True)
        watched = some_of(held and held.seen_as(used), lesson.scaling)
        predictable = budget.seconds_left * PREDICTIONS_A_SECOND / rows.source.table_rows
        count = int(np.clip(predictable, 1, self.networks))
        learners = []
        plateaus = []
        for index in budget.while_time_lasts(range(count)):
            learner = Learner(lesson, settings, rows.seed + index)
            step = monitor.portion(1 / count, records=index == 0)
            record = partial(_record, learner, watched, step)
            plateaus.append(train_in_step([learner], settings, step, budget, record))
            learners.append(learner)
        monitor.advance(1.0)

        notices = sampling_notices("The network", len(used), len(rows))
        first = plateaus[0]
        chose_epochs = self.early_stopping == "cross_validated"
        if first.is_still_falling and not first.is_exhausted and not chose_epochs:
            notices.append(_stopped_short(len(first.errors)))
        return Fit(_averaged(used, learners), notices)

    @property
    def _lacks_epochs(self) -> bool:
        return self.early_stopping == "cross_validated" and self.epochs is None

    def _filled(self, rows: Rows) -> Self:
        settings = self._settings(len(rows), len(rows.terms))
        batch_size = self.batch_size or settings.batch_size
        return self.replace(epochs=settings.epochs, batch_size=batch_size)

    def _settings(self, rows: int, width: int) -> NetworkSettings:
        epochs = self.epochs or int(np.clip(ROWS_SHOWN / rows, *DEFAULT_EPOCHS))
        batch_size = self.batch_size or int(np.clip(rows / STEPS_PER_EPOCH, *DEFAULT_BATCH_SIZES))
        return NetworkSettings(
            inputs=width,
            hidden=self.hidden,
            activation=self.activation,
            alpha=self.alpha,
            learning_rate=self.learning_rate,
            epochs=epochs,
            batch_size=min(batch_size, rows),
        )

    def _affordable(self, rows: Rows, budget: Budget) -> Rows:
        """Prepared, and as many as there is time for."""
        if budget.is_limited:
            width = self.prepared_shape(Shape.of(rows)).width
            row_cost = FEWEST_EPOCHS * PARAMETER_COST * self._settings(len(rows), width).parameters
            in_memory = HURRIED_CELLS / max(1, width)
            rows = at_most(rows, min(budget.operations_left / row_cost, in_memory))
        return self.prepare(rows)


def _record(learner: "Learner", watched: Examples | None, monitor: Monitor, rate: float) -> None:
    if monitor.records:
        held_error = learner.error_on(watched) if watched else None
        monitor.record(learner.train_error(), held_error, rate)


def _averaged(rows: Rows, learners: Sequence["Learner"]) -> Pipeline:
    standardise = learners[0].lesson.scaling.inputs
    networks = [learner.network() for learner in learners]
    if len(networks) == 1:
        return rows.pipeline(standardise, *networks[0].steps)
    weights = [1 / len(networks)] * len(networks)
    return rows.pipeline(standardise, WeightedSum(branches=networks, weights=weights))


def _stopped_short(epochs: int) -> Notice:
    return Notice(
        code="not_converged",
        message=f"The error was still falling after {epochs:,} epochs; raise epochs or "
        "learning_rate.",
    )
