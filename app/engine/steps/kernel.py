"""Kernel functions, each one matrix product and a pass in place; and weighted sums of them."""

from functools import cached_property
from typing import Literal

import numpy as np

from app.engine.base import Array, Floats, Learned
from app.engine.numerics.slices import row_slices
from app.engine.steps.step import Step

KernelName = Literal["rbf", "matern", "laplace", "polynomial", "linear"]

# Past this exponent a kernel value is as good as zero, and denormal numbers are slow.
VANISHING = 100.0
# Keeps squared norms finite.
FARTHEST = 1e100
# Added under a square root, which near zero would magnify rounding a hundred million times.
SOFTENING = 1e-6


class Kernel(Learned):
    """With s = gamma·‖a−b‖²: rbf is exp(−s), laplace exp(−√s) and matern (1 + √s)·exp(−√s).

    polynomial is (gamma·a·b + 1)^degree and linear is a·b.
    """

    name: KernelName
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
            Z = Z.clip(-FARTHEST, FARTHEST)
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
        for rows in row_slices(len(Z), len(Z)):
            matrix[rows, rows.start :] = self.between(Z[rows], lifted[rows.start :])
        return matrix.T

    def _of_products(self, products: Floats) -> Floats:
        """In place. For a radial kernel the products are −s."""
        if self.name == "rbf":
            products.clip(-VANISHING, 0.0, out=products)
            np.exp(products, out=products)
        elif self.radial:
            products.clip(-(VANISHING**2), 0.0, out=products)
            np.subtract(SOFTENING, products, out=products)
            distances = np.sqrt(products)
            np.negative(distances, out=products)
            np.exp(products, out=products)
            if self.name == "matern":
                distances += 1.0
                products *= distances
        elif self.name == "polynomial":
            base = products + 1.0
            products.fill(1.0)
            for _ in range(self.degree):
                products *= base
        return products


class KernelSum(Step):
    """bias + Σ weights·kernel(row, centre)."""

    kind: Literal["kernel_sum"] = "kernel_sum"
    kernel: Kernel
    centres: Array
    """Standardised training rows: all of them, the landmarks or the support vectors."""
    weights: Array
    """Shape (centres,), or (centres, sums) for several sums at once."""
    bias: float = 0.0

    def apply(self, X: Floats) -> Floats:
        sums = np.empty((len(X), *self.weights.shape[1:]))
        for rows in row_slices(len(X), len(self.centres)):
            sums[rows] = self.kernel.between(X[rows], self._lifted) @ self.weights
        return sums + self.bias

    def linear_form(self) -> tuple[Floats, float] | None:
        if self.kernel.name != "linear":
            return None
        return self.weights @ self._lifted, self.bias

    @cached_property
    def _lifted(self) -> Floats:
        return self.kernel.lift(self.centres)


def _squared_norms(Z: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", Z, Z))
