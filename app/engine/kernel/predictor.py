"""The model that kernel ridge and SVR both end in."""

from functools import cached_property
from typing import Literal

from app.engine.base import Array, Floats
from app.engine.estimator import Predictor
from app.engine.kernel.functions import Kernel
from app.engine.kernel.scaling import standardise


class KernelPredictor(Predictor):
    """bias + Σ weights·kernel(standardised row, centre)."""

    kind: Literal["kernel"] = "kernel"
    kernel: Kernel
    centres: Array
    """Standardised training rows: all of them, the landmarks or the support vectors."""
    weights: Array
    bias: float

    def predict(self, X: Floats) -> Floats:
        Z = standardise(X, self.mean, self.variance)
        return self.kernel.combine(Z, self._lifted, self.weights) + self.bias

    def additive_parts(self, X: Floats) -> tuple[float, Floats] | None:
        if self.kernel.name != "linear":
            return None
        return self.bias, standardise(X, self.mean, self.variance) * (self.weights @ self.centres)

    @cached_property
    def _lifted(self) -> Floats:
        return self.kernel.lift(self.centres)
