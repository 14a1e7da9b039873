"""Round bumps: exp(−‖z − peak‖² / (2·radius²)) over the standardised inputs z."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from app.engine.base import Array, Floats, Integers
from app.engine.steps.expansion import LocalExpansion, pick

# Keeps products of terms clear of subnormal numbers, which are slow.
LOWEST_EXPONENT = -300.0
# Over more inputs than this, a bump's place is too long to put in its name.
MOST_NAMED_INPUTS = 2


class Bumps(LocalExpansion):
    kind: Literal["gaussian"] = "gaussian"
    center: Array
    factor: Array
    peaks: Array
    """Shape (bumps, expanded inputs), standardised."""
    radius: float

    @property
    def width(self) -> int:
        return len(self.peaks) + len(self.passed)

    def owners(self, inputs: int) -> Integers | None:
        if len(self.expanded) > 1:
            return None
        return np.append(self.expanded.repeat(len(self.peaks)), self.passed)

    def apply(self, X: Floats) -> Floats:
        points = (X[:, self.expanded] - self.center) * self.factor
        terms = self._zeros_then_passed(X, len(self.peaks))
        exponents = terms[: len(self.peaks)]
        np.matmul(self.peaks, points.T, out=exponents)
        exponents -= self._half_norms
        exponents -= np.square(points).sum(axis=1) / 2
        exponents /= self.radius**2
        exponents.clip(LOWEST_EXPONENT, 0.0, out=exponents)
        np.exp(exponents, out=exponents)
        return terms.T

    def names(self, inputs: Sequence[str]) -> list[str]:
        columns = pick(inputs, self.expanded)
        bumps = [
            f"gaussian{number}{self._place(peak, columns)}"
            for number, peak in enumerate(self.peaks, start=1)
        ]
        return bumps + pick(inputs, self.passed)

    def _place(self, peak: Floats, columns: Sequence[str]) -> str:
        if len(columns) > MOST_NAMED_INPUTS:
            return ""
        values = peak / self.factor + self.center
        pairs = [f"{name}={value:.6g}" for name, value in zip(columns, values, strict=True)]
        return f"({', '.join(pairs)})"

    @cached_property
    def _half_norms(self) -> Floats:
        norms: Floats = np.square(self.peaks).sum(axis=1, keepdims=True)
        return norms / 2
