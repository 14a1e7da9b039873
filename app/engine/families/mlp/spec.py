"""The multilayer perceptron's options and limits."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from app.engine.data.rows import Rows
from app.engine.families.estimator import Estimator, Fit, Shape, Tuned
from app.engine.families.mlp.predictor import Activation, MLPPredictor, parameter_count
from app.engine.monitor import Monitor
from app.errors import InvalidInput, Notice

MAX_PARAMETERS = 5_000_000
MAX_CELLS = 2**29
MAX_BATCH_CELLS = 2**26
# Rows times parameters times epochs, over all of a job's fits: about an hour of one core.
MAX_WORK = 4e13
_STEP_COST_IN_ROWS = 20
# From this many rows times fits on, a fit for every fold is costly.
_COSTLY_ROWS = 120_000


class MLP(Estimator):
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
    early_stopping: bool = True
    """Set some rows aside, stop when their error no longer falls, and keep the best epoch."""

    @property
    def tunes(self) -> bool:
        return self.early_stopping

    def check(self, shape: Shape) -> None:
        epochs, batch_size = self._schedule(shape.rows)
        parameters = parameter_count([shape.width, *self.hidden])
        work = shape.fits * epochs * shape.rows * (1 + _STEP_COST_IN_ROWS / batch_size) * parameters
        for size, limit, what, remedy in [
            (parameters, MAX_PARAMETERS, "parameters", "lower hidden"),
            (shape.rows * shape.width, MAX_CELLS, "rows × terms", "use fewer features or rows"),
            (batch_size * sum(self.hidden), MAX_BATCH_CELLS, "values a batch", "lower batch_size"),
            (work, MAX_WORK, "operations", "lower epochs or hidden, or use fewer trials or folds"),
        ]:
            if size > limit:
                detail = f"The network needs {size:.3g} {what}, over the limit of {limit:.3g}"
                raise InvalidInput("network_too_large", f"{detail}; {remedy}.")

    def is_costly(self, shape: Shape) -> bool:
        return shape.rows * shape.fits >= _COSTLY_ROWS

    def tune(self, rows: Rows, monitor: Monitor) -> Tuned[Self]:
        epochs, batch_size = self._schedule(len(rows))
        return Tuned(self.replace(epochs=epochs, batch_size=self.batch_size or batch_size))

    def fit(self, rows: Rows, monitor: Monitor, held: Rows | None = None) -> Fit:
        from threadpoolctl import threadpool_limits

        from app.engine.families.mlp.fitting import Run

        run = Run(self, rows, held, monitor)
        with threadpool_limits(1, "blas"):  # the products are too small to share out
            network = run.train(*self._schedule(len(rows)))
        monitor.advance(1.0)
        predictor = MLPPredictor(**run.scaling.inputs_of(rows), network=network)
        return Fit(predictor, [_stopped_short(len(run.errors))] if run.stopped_short else [])

    @classmethod
    def warm_up(cls) -> None:
        from app.engine.families.mlp.trainer import Trainer

        trainer = Trainer([2, 2], "relu", 0.0, seed=0)
        ones = np.ones((2, 2), np.float32)
        next(trainer.epoch(ones, ones[0], 2, 0.1))
        trainer.predict(ones)

    def _schedule(self, rows: int) -> tuple[int, int]:
        """The epochs and the batch size."""
        epochs = self.epochs or int(np.clip(1e7 / rows, 20, 1_000))
        return epochs, min(rows, self.batch_size or int(np.clip(rows / 32, 16, 256)))


def _stopped_short(epochs: int) -> Notice:
    return Notice(
        code="not_converged",
        message=f"The error was still falling after {epochs:,} epochs; raise epochs or "
        "learning_rate.",
    )
