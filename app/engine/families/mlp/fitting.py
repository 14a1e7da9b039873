"""The epochs of one fit: the rows they use, the learning rate, and when to stop."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from app.engine.base import Floats
from app.engine.data.rows import Rows
from app.engine.families.kernel.scaling import Scaling
from app.engine.families.mlp.predictor import Network
from app.engine.families.mlp.trainer import Trainer
from app.engine.monitor import Monitor
from app.errors import FitFailed

if TYPE_CHECKING:
    from app.engine.families.mlp.spec import MLP

# Errors are measured after each epoch on at most this many rows.
MEASURED_ROWS = 10_000
# Progress is a fall in the standardised error by this share, and by more than this amount.
_RELATIVE_GAIN = 1e-3
_ABSOLUTE_GAIN = 1e-6
_PATIENCE_STEPS = 400
_HALVINGS_BEFORE_STOPPING = 3
# A fit has stopped short if the last tenth of its epochs still lowered the error by this share.
_STILL_FALLING = 0.02
# A standardised training error above this is far worse than predicting the mean.
_DIVERGED = 2.0


class Examples(NamedTuple):
    """Standardised rows in single precision."""

    Z: Floats
    y: Floats

    @classmethod
    def of(cls, rows: Rows, scaling: Scaling) -> "Examples":
        Z = np.empty((len(rows), len(scaling.mean)), np.float32)
        y = np.empty(len(rows), np.float32)
        start = 0
        for block in rows.blocks():
            end = start + len(block[1])
            Z[start:end], y[start:end] = scaling.apply(*block)
            start = end
        return cls(Z, y)

    def thinned(self) -> "Examples":
        step = -(-len(self.y) // MEASURED_ROWS)
        return Examples(np.ascontiguousarray(self.Z[::step]), self.y[::step])


def set_aside(rows: Rows) -> tuple[Rows, Rows | None]:
    """The rows to learn from, and about a fifth to stop by: whole groups, or the latest dates."""
    partition = rows.source.partition
    parts = tuple(part for part in rows.parts if partition.sizes[part])
    if len(parts) < 2:
        return rows, None
    cut = len(parts) - max(1, len(parts) // 5)
    learned, watched = (
        Rows(rows.source, side, rows.encoding, rows.layout) for side in (parts[:cut], parts[cut:])
    )
    return learned, watched


@dataclass
class Plateau:
    """Halves the learning rate after every `patience` epochs with no progress."""

    rate: float
    patience: int
    stale: int = 0
    _bar: float = math.inf

    @property
    def exhausted(self) -> bool:
        return self.stale >= _HALVINGS_BEFORE_STOPPING * self.patience

    def observe(self, error: float) -> None:
        if error < self._bar:
            self._bar = error * (1 - _RELATIVE_GAIN) - _ABSOLUTE_GAIN
            self.stale = 0
            return
        self.stale += 1
        if self.stale % self.patience == 0:
            self.rate /= 2


class Run:
    def __init__(self, spec: "MLP", rows: Rows, held: Rows | None, monitor: Monitor) -> None:
        self.scaling = Scaling.of(rows.blocks())
        self.errors: list[float] = []
        """After each epoch, on the rows that steer the fit."""
        self.stopped_short = False
        learned, aside = set_aside(rows) if spec.early_stopping else (rows, None)
        self._examples = Examples.of(learned, self.scaling)
        self._measured = self._examples.thinned()
        self._aside = Examples.of(aside, self.scaling).thinned() if aside else None
        self._held = Examples.of(held, self.scaling).thinned() if held else None
        widths = [len(self.scaling.mean), *spec.hidden]
        self._trainer = Trainer(widths, spec.activation, spec.alpha, rows.seed)
        self._first_rate = spec.learning_rate
        self._monitor = monitor

    def train(self, epochs: int, batch_size: int) -> Network:
        patience = int(np.clip(_PATIENCE_STEPS * batch_size / len(self._examples.y), 3, 50))
        plateau = Plateau(self._first_rate, patience)
        least = math.inf
        best = self._trainer.parameters
        for epoch in range(epochs):
            for done in self._trainer.epoch(*self._examples, batch_size, plateau.rate):
                self._monitor.advance((epoch + done) / epochs)
            plateau.observe(error := self._measure(plateau.rate))
            if error < least or not self._aside:
                least = error
                best = self._trainer.parameters
            if plateau.exhausted and self._aside:
                break
        else:
            self.stopped_short = _still_falling(self.errors)
        return self._finish(best)

    def _measure(self, rate: float) -> float:
        """Record the epoch, and return the error that steers the fit."""
        error = self._error(self._aside or self._measured)
        self.errors.append(error)
        if self._monitor.records:
            variance = self.scaling.target_variance
            train = self._error(self._measured) if self._aside else error
            validation = self._error(self._held) * variance if self._held else None
            self._monitor.record(train * variance, validation, rate)
        return error

    def _error(self, examples: Examples) -> float:
        error = float(np.mean((self._trainer.predict(examples.Z) - examples.y) ** 2))
        if not math.isfinite(error):
            raise _diverged()
        return error

    def _finish(self, parameters: Floats) -> Network:
        network = self._trainer.network(parameters)
        Z, y = self._measured
        if not np.mean((network.predict(Z) - y) ** 2) < _DIVERGED * max(1.0, float(np.mean(y**2))):
            raise _diverged()
        return network.rescaled(self.scaling.target_sd, self.scaling.target_mean)


def _still_falling(errors: list[float]) -> bool:
    # Before the first epoch the network predicts the mean, at a standardised error of 1.
    earlier = min([1.0, *errors[: -max(1, len(errors) // 10)]])
    return min(errors) < earlier * (1 - _STILL_FALLING) - _ABSOLUTE_GAIN


def _diverged() -> FitFailed:
    return FitFailed(
        "diverged", "The network's error grew instead of falling; lower learning_rate."
    )
