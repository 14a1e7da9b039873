"""A weighted sum of fitted members."""

from typing import Literal

import numpy as np

from app.engine.auto.view import Target, View
from app.engine.base import Array, Floats, Learned
from app.engine.families.estimator import Predictor
from app.engine.families.kernel.functions import row_blocks
from app.engine.families.kernel.predictor import KernelSum
from app.engine.families.mlp.predictor import Network


class Plane(Learned):
    slopes: Array
    intercept: float

    def predict(self, Z: Floats) -> Floats:
        return np.asarray(Z @ self.slopes + self.intercept)


class Component(Learned):
    view: View
    target: Target
    functions: list[Plane | KernelSum | Network]
    """From the view to the standardised target. Several are averaged."""

    def predict(self, X: Floats) -> Floats:
        total = np.zeros(len(X))
        for rows in row_blocks(len(X), self.view.width):
            Z = self.view.apply(X[rows])
            for function in self.functions:
                total[rows] += function.predict(Z)
        return self.target.back(total / len(self.functions))


class Blend(Predictor):
    """bias + Σ weights·components."""

    kind: Literal["blend"] = "blend"
    components: list[Component]
    weights: list[float]
    bias: float

    def predict(self, X: Floats) -> Floats:
        total = np.full(len(X), self.bias)
        for weight, component in zip(self.weights, self.components, strict=True):
            total += weight * component.predict(X)
        return total
