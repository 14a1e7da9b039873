"""A trained network."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

from app.engine.base import Array, Floats, Learned
from app.engine.families.estimator import Predictor
from app.engine.families.kernel.functions import row_blocks
from app.engine.families.kernel.scaling import standardise

Activation = Literal["relu", "tanh"]


def parameter_count(widths: Sequence[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise([*widths, 1]))


class Layer(Learned):
    weights: Array
    """Shape (inputs, outputs)."""
    biases: Array


class Network(Learned):
    activation: Activation
    hidden: list[Layer]
    weights: Array
    bias: float

    def predict(self, Z: Floats) -> Floats:
        predictions = np.empty(len(Z))
        for rows in row_blocks(len(Z), max(len(layer.biases) for layer in self.hidden)):
            predictions[rows] = self._last_hidden(Z[rows]) @ self.weights
        return predictions + self.bias

    def rescaled(self, sd: float, mean: float) -> "Network":
        update = {"weights": self.weights * sd, "bias": self.bias * sd + mean}
        return self.model_copy(update=update)

    def _last_hidden(self, values: Floats) -> Floats:
        for layer in self.hidden:
            values = values @ layer.weights
            values += layer.biases
            if self.activation == "tanh":
                np.tanh(values, out=values)
            else:
                np.maximum(values, 0.0, out=values)
        return values


class MLPPredictor(Predictor):
    kind: Literal["mlp"] = "mlp"
    network: Network

    def predict(self, X: Floats) -> Floats:
        return self.network.predict(standardise(X, self.mean, self.variance))
