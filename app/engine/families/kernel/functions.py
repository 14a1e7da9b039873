"""Kernel functions, each evaluated as one matrix product and a pass in place."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from app.engine.base import Floats, Learned

# Kernel values are made this many at a time, so that they stay in the processor's cache.
BLOCK_CELLS = 2**17
# Past this exponent a kernel value is as good as zero, and denormal numbers are slow.
_VANISHING = 100.0
_FARTHEST = 1e100
# Added under a square root, which near zero would magnify rounding a hundred million times.
SOFTENING = 1e-6


def row_blocks(rows: int, width: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    step = max(32, cells // max(1, width))
    return (slice(start, start + step) for start in range(0, rows, step))


class Kernel(Learned):
    """With s = gamma·‖a−b‖²: rbf is exp(−s), laplace exp(−√s) and matern (1 + √s)·exp(−√s).

    polynomial is (gamma·a·b + 1)^degree and linear is a·b.
    """

    name: Literal["rbf", "laplace", "matern", "polynomial", "linear"]
    gamma: float = 1.0
    degree: int = 1

    @property
    def radial(self) -> bool:
        return self.name not in ("polynomial", "linear")

    def lift(self, centres: Floats) -> Floats:
        """The centres in the form that `between` takes, one to a row."""
        if not self.radial:
            return self.gamma * centres
        ones = np.ones(len(centres))
        return self.gamma * np.column_stack([2 * centres, -ones, -_squared_norms(centres)])

    def between(self, Z: Floats, lifted: Floats) -> Floats:
        """Shape (rows, centres)."""
        if self.radial:
            Z = Z.clip(-_FARTHEST, _FARTHEST)
            Z = np.column_stack([Z, _squared_norms(Z), np.ones(len(Z))])
        return self._of_products(Z @ lifted.T)

    def diagonal(self, Z: Floats) -> Floats:
        if self.radial:
            return np.ones(len(Z))
        return self._of_products(self.gamma * _squared_norms(Z))

    def lower_triangle(self, Z: Floats) -> Floats:
        """The kernel matrix of Z for LAPACK: column-major, and arbitrary above the diagonal."""
        lifted = self.lift(Z)
        matrix = np.empty((len(Z), len(Z)))
        for rows in row_blocks(len(Z), len(Z)):
            matrix[rows, rows.start :] = self.between(Z[rows], lifted[rows.start :])
        return matrix.T

    def _of_products(self, products: Floats) -> Floats:
        if self.name == "rbf":
            np.exp(products.clip(-_VANISHING, 0.0, out=products), out=products)
        elif self.radial:
            products.clip(-(_VANISHING**2), 0.0, out=products)
            distances = np.sqrt(np.subtract(SOFTENING, products, out=products))
            np.exp(np.negative(distances, out=products), out=products)
            if self.name == "matern":
                products *= np.add(distances, 1.0, out=distances)
        elif self.name == "polynomial":
            base = products + 1.0
            products.fill(1.0)
            for _ in range(self.degree):
                products *= base
        return products


def _squared_norms(Z: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", Z, Z))
