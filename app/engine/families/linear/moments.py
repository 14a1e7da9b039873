"""Summaries of a matrix that merge across blocks of rows: all that least squares needs of it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.engine.base import Floats
from app.engine.data.examples import Examples

# The mean of this many rows is near enough to the true one to serve as the origin.
ORIGIN_ROWS = 32
QR_BLOCK_COLUMNS = 32


@dataclass(frozen=True, slots=True)
class Summary:
    """The columns [terms, net target]: their weighted means, and their spread about those means.

    A mean is `origin + shift`, kept apart so that a huge origin costs the shift no digits.
    Merging follows Chan, Golub and LeVeque (1979).
    """

    count: int
    weight: float
    origin: Floats
    shift: Floats
    spread: Floats

    @classmethod
    def of(cls, examples: Examples) -> Self:
        raise NotImplementedError

    @property
    def nbytes(self) -> int:
        return self.spread.nbytes

    def __add__(self, other: Self) -> Self:
        weight = self.weight + other.weight
        gap = (other.origin - self.origin) + (other.shift - self.shift)
        between = gap * (self.weight * other.weight / weight) ** 0.5
        return type(self)(
            count=self.count + other.count,
            weight=weight,
            origin=self.origin,
            shift=self.shift + gap * (other.weight / weight),
            spread=self._joined(other.spread, between),
        )

    def mapped(self, matrix: Floats, constant: Floats) -> Self:
        """The summary of `columns @ matrix + constant`."""
        origin = self.origin @ matrix + constant
        return replace(self, origin=origin, shift=self.shift @ matrix, spread=self._mapped(matrix))

    def _joined(self, spread: Floats, between: Floats) -> Floats:
        raise NotImplementedError

    def _mapped(self, matrix: Floats) -> Floats:
        raise NotImplementedError


class Moments(Summary):
    """`spread` is AᵀWA of the centred columns A: fast, but it squares the condition number."""

    @classmethod
    def of(cls, examples: Examples) -> Self:
        origin, columns = _near_zero(examples)
        if examples.is_weighted:
            columns *= np.sqrt(examples.weight)
        products = columns @ columns.T
        weight = float(products[-1, -1])
        sums = products[-1, :-1]
        shift = sums / weight
        spread = products[:-1, :-1]
        spread -= sums[:, None] * shift
        return cls(len(examples), weight, origin, shift, spread)

    def _joined(self, spread: Floats, between: Floats) -> Floats:
        joined: Floats = between[:, None] * between
        joined += self.spread
        joined += spread
        return joined

    def _mapped(self, matrix: Floats) -> Floats:
        return matrix.T @ self.spread @ matrix


class Factor(Summary):
    """`spread` is an R of few rows with RᵀR = AᵀWA, by Householder QR: slower, and accurate."""

    @classmethod
    def of(cls, examples: Examples) -> Self:
        origin, with_ones = _near_zero(examples)
        columns = with_ones[:-1]
        weights = examples.weight if examples.is_weighted else None
        shift = np.average(columns, axis=1, weights=weights)
        columns -= shift[:, None]
        if weights is not None:
            columns *= np.sqrt(weights)
        return cls(len(examples), examples.total_weight, origin, shift, _shortened(columns.T))

    def _joined(self, spread: Floats, between: Floats) -> Floats:
        return _shortened(np.vstack([self.spread, spread, between]))

    def _mapped(self, matrix: Floats) -> Floats:
        return self.spread @ matrix


def _near_zero(examples: Examples) -> tuple[Floats, Floats]:
    """A typical row, and [terms, net target] less that row, then ones; transposed.

    A constant column comes out as exact zeros, which subtracting a rounded mean would not give.
    """
    terms = examples.inputs
    y = examples.net_target
    step = max(1, len(y) // ORIGIN_ROWS)
    some = np.concatenate([terms[::step], y[::step, None]], axis=1)
    origin = some[0] + (some - some[0]).sum(axis=0) / len(some)
    columns = np.empty((len(origin) + 1, len(y)))
    np.subtract(terms.T, origin[:-1, None], out=columns[:-2])
    np.subtract(y, origin[-1], out=columns[-2])
    columns[-1] = 1.0
    return origin, columns


def _shortened(matrix: Floats) -> Floats:
    from scipy.linalg.lapack import dgeqrt

    rows, width = matrix.shape
    if rows <= 2 * width:
        return matrix
    # The recursive routine is several times faster than the usual one on a tall matrix.
    factored: Floats = dgeqrt(min(width, QR_BLOCK_COLUMNS), matrix, overwrite_a=True)[0]
    return np.triu(factored[:width])
