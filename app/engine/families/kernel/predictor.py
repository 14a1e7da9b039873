"""The model that kernel ridge and SVR both end in."""

from functools import cached_property
from typing import Literal

import numpy as np

from app.engine.base import Array, Floats, Learned
from app.engine.families.estimator import Predictor
from app.engine.families.kernel.functions import Kernel, row_blocks
from app.engine.families.kernel.scaling import standardise


class KernelSum(Learned):
    """Σ weights·kernel(row, centre)."""

    kernel: Kernel
    centres: Array
    """Standardised training rows: all of them, the landmarks or the support vectors."""
    weights: Array
    """Shape (centres,), or (centres, sums) for several sums at once."""

    def predict(self, Z: Floats) -> Floats:
        sums = np.empty((len(Z), *self.weights.shape[1:]))
        for rows in row_blocks(len(Z), len(self.centres)):
            sums[rows] = self.kernel.between(Z[rows], self._lifted) @ self.weights
        return sums

    @cached_property
    def _lifted(self) -> Floats:
        return self.kernel.lift(self.centres)


class KernelPredictor(Predictor):
    kind: Literal["kernel"] = "kernel"
    function: KernelSum
    bias: float

    def predict(self, X: Floats) -> Floats:
        return self.function.predict(standardise(X, self.mean, self.variance)) + self.bias

    def additive_parts(self, X: Floats) -> tuple[float, Floats] | None:
        if self.function.kernel.name != "linear":
            return None
        slopes = self.function.weights @ self.function.centres
        return self.bias, standardise(X, self.mean, self.variance) * slopes
