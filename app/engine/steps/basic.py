"""The steps that are one array operation each."""

from typing import Literal

import numpy as np

from app.engine.base import Array, Floats, Integers
from app.engine.steps.step import Step


class _ColumnByColumn(Step):
    def owners(self, inputs: int) -> Integers:
        return np.arange(inputs)


class Select(Step):
    kind: Literal["select"] = "select"
    columns: Array

    def apply(self, X: Floats) -> Floats:
        return X[:, self.columns]

    def owners(self, inputs: int) -> Integers:
        return self.columns


class Clip(_ColumnByColumn):
    kind: Literal["clip"] = "clip"
    low: Array
    high: Array

    def apply(self, X: Floats) -> Floats:
        return X.clip(self.low, self.high)


class Standardise(_ColumnByColumn):
    """(x − center) / unit."""

    kind: Literal["standardise"] = "standardise"
    center: Array
    unit: Array
    """Infinite for a column that was constant, which so becomes zero."""

    def apply(self, X: Floats) -> Floats:
        Z = X - self.center
        Z /= self.unit
        return Z


class Rescale(_ColumnByColumn):
    """x·factor + shift."""

    kind: Literal["rescale"] = "rescale"
    factor: Array
    shift: Array

    @classmethod
    def of(cls, factor: float, shift: float) -> "Rescale":
        return cls(factor=np.array(factor), shift=np.array(shift))

    def apply(self, X: Floats) -> Floats:
        return X * self.factor + self.shift


class Elementwise(_ColumnByColumn):
    kind: Literal["elementwise"] = "elementwise"
    function: Literal["exp", "arcsinh", "tanh", "relu"]

    def apply(self, X: Floats) -> Floats:
        if self.function == "relu":
            return np.maximum(X, 0.0)
        values: Floats = getattr(np, self.function)(X)
        return values


class Dense(Step):
    """X @ weights + bias."""

    kind: Literal["dense"] = "dense"
    weights: Array
    """Shape (inputs, outputs), or (inputs,) for one number a row."""
    bias: Array

    def apply(self, X: Floats) -> Floats:
        # `dot` starts sooner, but would copy a slice of a larger block.
        sums: Floats = X.dot(self.weights) if len(X) == 1 else X @ self.weights
        sums += self.bias
        return sums

    @property
    def width(self) -> int:
        return self.bias.size

    def linear_form(self) -> tuple[Floats, float] | None:
        if self.weights.ndim > 1:
            return None
        return self.weights, float(self.bias)
