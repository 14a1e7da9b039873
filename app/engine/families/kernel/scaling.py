"""Standardising, for the families that work on whole rows instead of their moments."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.engine.base import Floats
from app.engine.data.rows import Rows

# A spread this small beside the mean is rounding, such as that of a filled gap.
_ROUNDING = 1e-14
# Keeps squares finite, in single precision too. Training rows lie within √n.
_FARTHEST = 1e15


def standardise(X: Floats, mean: Floats, variance: Floats) -> Floats:
    """A fresh row-major array, in which a constant column is zero."""
    Z = np.subtract(X, mean, order="C")
    Z /= np.sqrt(np.where(variance > 0, variance, np.inf))
    return np.asarray(Z)


@dataclass(frozen=True)
class Scaling:
    mean: Floats
    variance: Floats
    target_mean: float
    target_variance: float

    @classmethod
    def of(cls, blocks: Iterable[tuple[Floats, Floats]]) -> "Scaling":
        """In one pass. Sums are taken about the first row, so a large offset costs no digits."""
        origin = None
        count = 0
        sums = np.zeros((2, 1))
        for block in map(np.column_stack, blocks):
            origin = block[0].copy() if origin is None else origin
            block -= origin
            sums = sums + np.stack([block.sum(axis=0), np.einsum("ij,ij->j", block, block)])
            count += len(block)
        shift, squares = sums / count
        mean = origin + shift
        variance = squares - shift**2
        variance[variance <= (_ROUNDING * mean) ** 2] = 0.0
        return cls(mean[:-1], variance[:-1], float(mean[-1]), float(variance[-1]))

    @property
    def target_sd(self) -> float:
        return float(np.sqrt(self.target_variance))

    def apply(self, X: Floats, y: Floats) -> tuple[Floats, Floats]:
        Z = standardise(X, self.mean, self.variance).clip(-_FARTHEST, _FARTHEST)
        return Z, (y - self.target_mean) / (self.target_sd or np.inf)

    def restore(self, standardised: Floats) -> Floats:
        return standardised * self.target_sd + self.target_mean

    def inputs_of(self, rows: Rows) -> dict[str, Any]:
        """The fields that every predictor has."""
        return {"terms": rows.encoding.terms, "mean": self.mean, "variance": self.variance}
