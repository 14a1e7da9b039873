"""Summaries of a matrix that merge across blocks of rows: all that least squares needs of it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.engine.base import Floats

ORIGIN_ROWS = 32


@dataclass(frozen=True, slots=True)
class Summary:
    """The columns [terms, y]: their means, and their spread about those means.

    A mean is `origin + offset`, kept apart so that a huge origin costs the offset no digits.
    Merging follows Chan, Golub and LeVeque (1979).
    """

    count: int
    origin: Floats
    offset: Floats
    spread: Floats

    @classmethod
    def of(cls, terms: Floats, y: Floats) -> Self:
        raise NotImplementedError

    @property
    def nbytes(self) -> int:
        return self.spread.nbytes

    def __add__(self, other: Self) -> Self:
        count = self.count + other.count
        gap = (other.origin - self.origin) + (other.offset - self.offset)
        between = gap * (self.count * other.count / count) ** 0.5
        offset = self.offset + gap * (other.count / count)
        return type(self)(count, self.origin, offset, self._joined(other.spread, between))

    def mapped(self, matrix: Floats, shift: Floats) -> Self:
        """The summary of `columns @ matrix + shift`."""
        origin = self.origin @ matrix + shift
        offset = self.offset @ matrix
        return replace(self, origin=origin, offset=offset, spread=self._mapped(matrix))

    def _joined(self, spread: Floats, between: Floats) -> Floats:
        raise NotImplementedError

    def _mapped(self, matrix: Floats) -> Floats:
        raise NotImplementedError


class Moments(Summary):
    """`spread` is AᵀA of the centred columns A: fast, but it squares the condition number."""

    @classmethod
    def of(cls, terms: Floats, y: Floats) -> Self:
        origin, columns = _near_zero(terms, y)
        products = columns @ columns.T
        spread = products[:-1, :-1]
        sums = products[-1, :-1]
        offset = sums / len(y)
        spread -= sums[:, None] * offset
        return cls(len(y), origin, offset, spread)

    def _joined(self, spread: Floats, between: Floats) -> Floats:
        joined: Floats = between[:, None] * between
        joined += self.spread
        joined += spread
        return joined

    def _mapped(self, matrix: Floats) -> Floats:
        return matrix.T @ self.spread @ matrix


class Factor(Summary):
    """`spread` is an R of few rows with RᵀR = AᵀA, by Householder QR: slower, and accurate."""

    @classmethod
    def of(cls, terms: Floats, y: Floats) -> Self:
        origin, columns = _near_zero(terms, y)
        offset = columns[:-1].mean(axis=1)
        columns[:-1] -= offset[:, None]
        return cls(len(y), origin, offset, _shortened(columns[:-1].T))

    def _joined(self, spread: Floats, between: Floats) -> Floats:
        return _shortened(np.vstack([self.spread, spread, between]))

    def _mapped(self, matrix: Floats) -> Floats:
        return self.spread @ matrix


def _near_zero(terms: Floats, y: Floats) -> tuple[Floats, Floats]:
    """A typical row, and [terms, y] less that row, then ones; transposed.

    A constant column comes out as exact zeros, which subtracting a rounded mean would not give.
    """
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
    factored: Floats = dgeqrt(min(width, 32), matrix, overwrite_a=True)[0]
    return np.triu(factored[:width])
