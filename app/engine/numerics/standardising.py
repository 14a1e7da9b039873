"""Means and variances of columns, and the columns in standard units."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.base import Floats

# A spread this small beside the mean is rounding, such as that of a filled gap.
ROUNDING = 1e-14


@dataclass(frozen=True)
class Spread:
    """Weighted means and variances that merge across batches (Chan, Golub and LeVeque, 1979).

    A mean is `origin + shift`, kept apart so that a huge origin costs the shift no digits.
    """

    weight: float
    origin: Floats
    shift: Floats
    squares: Floats
    """About the mean."""

    @classmethod
    def of(cls, columns: Floats, weights: Floats | None = None) -> Self:
        if weights is None:
            weights = np.ones(len(columns))
        total = float(weights.sum())
        origin = columns[0].copy()
        centred = columns - origin
        shift = weights @ centred / total
        centred -= shift
        np.square(centred, out=centred)
        return cls(total, origin, shift, weights @ centred)

    def __add__(self, other: Self) -> Self:
        weight = self.weight + other.weight
        gap = (other.origin - self.origin) + (other.shift - self.shift)
        between = np.square(gap) * (self.weight * other.weight / weight)
        shift = self.shift + gap * (other.weight / weight)
        return type(self)(weight, self.origin, shift, self.squares + other.squares + between)

    @property
    def nbytes(self) -> int:
        return 3 * self.squares.nbytes

    @property
    def mean(self) -> Floats:
        return self.origin + self.shift

    @property
    def variance(self) -> Floats:
        """Zero for a column that differs from a constant only by rounding."""
        variance = self.squares / self.weight
        return np.where(variance > np.square(ROUNDING * self.mean), variance, 0.0)


def standard_unit(variance: Floats) -> Floats:
    """What standardising divides by. For a constant it is infinite, which gives zeros."""
    return np.sqrt(np.where(variance > 0, variance, np.inf))


def standardised(columns: Floats) -> Floats:
    spread = Spread.of(columns)
    return (columns - spread.mean) / standard_unit(spread.variance)
