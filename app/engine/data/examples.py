"""The one value that carries rows to a solver."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.numerics import vectors
from app.engine.numerics.slices import row_slices
from app.engine.objectives.objective import Objective


@dataclass(frozen=True, slots=True)
class Examples:
    """Arrays may be read-only, and the inputs in either memory order."""

    inputs: Floats
    """Shape (rows, terms), finite."""
    target: Floats
    """On the scale that is fitted."""
    weight: Floats
    """Positive. A row of weight 2 counts as that row twice."""
    offset: Floats
    """The known part of each row's score, to which the model adds its own."""

    @classmethod
    def of(cls, inputs: Floats, target: Floats) -> "Examples":
        return cls(inputs, target, np.ones_like(target), np.zeros_like(target))

    @classmethod
    def joined(
        cls, pieces: Iterable["Examples"], rows: int, width: int, precision: type[np.floating]
    ) -> "Examples":
        """A fresh row-major copy, made a piece at a time."""
        inputs = np.empty((rows, width), precision)
        target, weight, offset = np.empty((3, rows), precision)
        start = 0
        for piece in pieces:
            place = slice(start, start + len(piece))
            inputs[place] = piece.inputs
            target[place] = piece.target
            weight[place] = piece.weight
            offset[place] = piece.offset
            start = place.stop
        return cls(inputs, target, weight, offset)

    def __len__(self) -> int:
        return len(self.target)

    @property
    def net_target(self) -> Floats:
        """What is left for the model to predict, under the identity link."""
        return self.target if vectors.is_all(self.offset, 0) else self.target - self.offset

    @property
    def is_weighted(self) -> bool:
        """False lets a solver skip a pass."""
        return not vectors.is_all(self.weight, 1)

    @property
    def total_weight(self) -> float:
        return float(self.weight.sum(dtype=np.float64))

    def take(self, rows: Integers | slice) -> "Examples":
        weight = vectors.take(self.weight, rows)
        offset = vectors.take(self.offset, rows)
        return Examples(self.inputs[rows], self.target[rows], weight, offset)

    def with_inputs(self, inputs: Floats) -> "Examples":
        return Examples(inputs, self.target, self.weight, self.offset)

    def split(self, width: int, cells: int) -> Iterator["Examples"]:
        """In pieces of about `cells` numbers, once each row is `width` numbers wide."""
        return map(self.take, row_slices(len(self), width, cells))

    def errors(self, objective: Objective, scores: Floats) -> Floats:
        """Each row's weighted error. `scores` lack the offset, and may have a row a model."""
        return self.weight * objective.error(self.target, scores + self.offset)

    def mean_error(self, objective: Objective, scores: Floats) -> float:
        return float(self.errors(objective, scores).sum()) / self.total_weight
