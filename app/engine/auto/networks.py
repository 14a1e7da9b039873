"""The network member: an average of multilayer perceptrons."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field

from app.engine.auto.clock import Clock
from app.engine.auto.member import Data, Fold, Member, Seen, held_targets
from app.engine.auto.predictor import Component
from app.engine.base import Floats

if TYPE_CHECKING:
    from app.engine.families.mlp.trainer import Trainer

MAX_EPOCHS = 1_000
MAX_NETWORKS = 5
_MAX_CELLS = 2**26
_RATE = 0.004
_SHIFT = 0.3
_LEAST_PATIENCE = 3
_PATIENCE_ROWS = 20_000
# Rows times networks that can be predicted for each second of a fit.
_PREDICTIONS_A_SECOND = 100_000


class NetworkMember(Member):
    """Networks of two hidden layers, each from its own random start."""

    family: Literal["mlp"] = "mlp"
    width: int = Field(64, ge=1, le=512)
    """Of each hidden layer."""
    pieces: int = Field(0, ge=0, le=64)
    """Each number also enters as this many ramps, with which a network can make sharp turns."""
    epochs: int = Field(100, ge=1, le=MAX_EPOCHS)

    def trial(self, folds: Sequence[Fold], clock: Clock) -> tuple[Self, Floats]:
        """The folds train in step, until their pooled error has long stopped falling."""
        actual = held_targets(folds)
        least = math.inf
        best = (1, np.empty(0))
        patience = max(_LEAST_PATIENCE, min(30, _PATIENCE_ROWS // len(folds[0].train.y)))
        runs = zip(*(self._held_by_epoch(fold, clock) for fold in folds), strict=True)
        for epoch, by_fold in enumerate(clock.while_time_lasts(islice(runs, MAX_EPOCHS)), start=1):
            predictions = np.concatenate(by_fold)
            if (error := float(np.mean((predictions - actual) ** 2))) < least or epoch == 1:
                least = error * (1 - 1e-4)
                best = (epoch, predictions)
            if epoch > 1.5 * best[0] + patience:
                break
        return self.replace(epochs=best[0]), best[1]

    def fit(self, data: Data, clock: Clock) -> Component:
        seen = self.see(data, self.pieces)
        rows = _load(seen, clock)
        networks = []
        count = int(np.clip(clock.left * _PREDICTIONS_A_SECOND / data.table_rows, 1, MAX_NETWORKS))
        for index in clock.while_time_lasts(range(count)):
            trainer = self._trainer(seen, index)
            for _ in clock.while_time_lasts(range(self.epochs)):
                _epoch(trainer, rows, clock)
            networks.append(trainer.network(trainer.parameters))
        return Component(view=seen.view, target=seen.target, functions=[*networks])

    def _held_by_epoch(self, fold: Fold, clock: Clock) -> Iterator[Floats]:
        seen = self.see(fold.train, self.pieces)
        rows = _load(seen, clock)
        trainer = self._trainer(seen, 0)
        held = np.ascontiguousarray(seen.view.apply(fold.held.X), np.float32)
        while True:
            _epoch(trainer, rows, clock)
            yield seen.target.back(trainer.predict(held))

    def _trainer(self, seen: Seen, index: int) -> "Trainer":
        from app.engine.families.mlp.trainer import Trainer

        widths = [seen.view.width, self.width, self.width]
        return Trainer(widths, "relu", _SHIFT / len(seen), seen.data.seed + index)


def _load(seen: Seen, clock: Clock) -> tuple[Floats, Floats]:
    limit = min(len(seen), _MAX_CELLS // max(1, seen.view.width))
    Z = np.empty((limit, seen.view.width), np.float32)
    y = np.empty(limit, np.float32)
    end = 0
    for inputs, labels in clock.part(0.2).while_time_lasts(seen.blocks()):
        start = end
        end = min(limit, end + len(labels))
        Z[start:end] = inputs[: end - start]
        y[start:end] = labels[: end - start]
        if end == limit:
            break
    return Z[:end], y[:end]


def _epoch(trainer: "Trainer", rows: tuple[Floats, Floats], clock: Clock) -> None:
    batch_size = int(np.clip(len(rows[1]) / 32, 32, 256))
    for _ in trainer.epoch(*rows, batch_size, _RATE):
        if not clock.left:
            return
