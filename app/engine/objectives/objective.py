"""Loss, link, gradient and the error that selection minimises.

A model's *score* is what its steps give, plus the row's offset. The inverse link turns a score
into a prediction.
"""

from typing import ClassVar

import numpy as np

from app.engine.base import Floats, Spec
from app.engine.steps.pipeline import Pipeline


class Objective(Spec):
    inverse_link: ClassVar[Pipeline] = Pipeline.of()
    """No steps is the identity, under which a solver may standardise the target."""

    @property
    def parameter(self) -> float:
        """Its one setting, such as a quantile's level, in the form that `gradient` takes."""
        return 0.0

    def loss(self, target: Floats, score: Floats) -> Floats:
        """Of each row. A fit minimises the weighted mean."""
        raise NotImplementedError

    @staticmethod
    def gradient(target: Floats, score: Floats, parameter: float) -> Floats:
        """Of the loss, by the score. It is also compiled for single numbers, so keep it plain."""
        raise NotImplementedError

    def error(self, target: Floats, score: Floats) -> Floats:
        """Of each row: what tuning, search and blending minimise, and the history shows."""
        return 2 * self.loss(target, score)

    def best_constant(self, target: Floats, weight: Floats, offset: Floats) -> float:
        """The score, before its offset, of least loss for a model with no inputs."""
        raise NotImplementedError


class SquaredError(Objective):
    """Predicts the mean. Its error is the MSE."""

    def loss(self, target: Floats, score: Floats) -> Floats:
        return np.square(score - target) / 2

    @staticmethod
    def gradient(target: Floats, score: Floats, parameter: float) -> Floats:
        return score - target

    def best_constant(self, target: Floats, weight: Floats, offset: Floats) -> float:
        net = target - offset
        # About the first row, so that a constant target comes back exactly.
        return float(net[0] + np.average(net - net[0], weights=weight))
