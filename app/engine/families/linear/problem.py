"""Least squares over standardised terms, at a cost that is free of the number of rows.

A `solution` is a vector [weights, bias] over the terms in use; several are a matrix's rows.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.data.rows import Rows
from app.engine.families.linear.design import EPSILON, Sums
from app.engine.monitor import Monitor
from app.engine.numerics.lazy import lazy

# A result this small beside the numbers that cancel in it has too few digits from the moments.
CANCELLATION = 1e-9
# The least ratio of eigenvalues at which the moments still give the weights ten digits.
WELL_CONDITIONED = 1e-6
# A singular value this small beside the largest is rounding.
RANK_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Loss:
    """The MSE on some rows, as a function of the solution: in closed form, from their sums."""

    sums: Sums
    columns: Integers
    """The terms in use."""
    mean: Floats
    scale: Floats

    def errors(self, solutions: Floats) -> Floats:
        residual = solutions.copy()
        residual[..., -1] = -1.0
        level = np.square(residual @ self.means + solutions[..., -1])
        errors: Floats = level + np.vecdot(residual @ self.covariance, residual)
        cancelling = np.square(np.abs(residual) @ self._deviations)
        if (errors < CANCELLATION * cancelling).any():
            errors = level + np.square(residual @ self.root.T).sum(axis=-1)
        return errors

    @lazy
    def covariance(self) -> Floats:
        """Of [standardised terms, y]."""
        moments = self.sums.moments
        covariance = moments.spread.take(self._places, axis=0).take(self._places, axis=1)
        covariance /= self._scales
        covariance /= self._scales[:, None] * moments.weight
        return covariance

    @lazy
    def root(self) -> Floats:
        """An R with RᵀR = `covariance`, which takes another pass."""
        factor = self.sums.factor
        root: Floats = factor.spread[:, self._places] / (self._scales * factor.weight**0.5)
        return root

    @lazy
    def means(self) -> Floats:
        """The means of [standardised terms, y]."""
        moments = self.sums.moments
        origin = moments.origin[self._places]
        origin[:-1] -= self.mean
        return (origin + moments.shift[self._places]) / self._scales

    @lazy
    def _places(self) -> Integers:
        return np.concatenate([self.columns, [-1]])

    @lazy
    def _scales(self) -> Floats:
        return np.concatenate([self.scale, [1.0]])

    @lazy
    def _deviations(self) -> Floats:
        return np.sqrt(np.abs(self.covariance.diagonal()))


class Spectrum(NamedTuple):
    """G = axesᵀ·diag(values)·axes, without the directions that the rows leave open."""

    values: Floats
    axes: Floats
    target: Floats
    """axes @ c."""

    def ridge(self, alphas: Floats) -> Floats:
        return (self.target / (self.values + alphas[:, None])) @ self.axes


@dataclass(frozen=True)
class Problem:
    """Minimise MSE/2 = wᵀGw/2 − cᵀw + constant, the bias being the best for the weights w."""

    loss: Loss
    intercept: bool

    @classmethod
    def of(cls, sums: Sums, intercept: bool, columns: Integers | None = None) -> "Problem":
        """Over `columns`, or else every term that varies."""
        used = np.flatnonzero(sums.variance) if columns is None else columns
        return cls(Loss(sums, used, sums.mean[used], sums.unit[used]), intercept)

    def keeping(self, places: Integers) -> "Problem":
        return Problem.of(self.loss.sums, self.intercept, self.loss.columns[places])

    def loss_on(self, held: Sums) -> Loss:
        return Loss(held, self.loss.columns, self.loss.mean, self.loss.scale)

    def held_sums(self, held: Rows, monitor: Monitor) -> Sums:
        return Sums(self.loss.sums.design, held, monitor)

    @property
    def size(self) -> int:
        return len(self.loss.columns)

    @property
    def count(self) -> int:
        return self.loss.sums.moments.count

    @lazy
    def origin(self) -> Floats:
        """The standardised terms at which the weights add nothing: their mean, or x = 0."""
        if self.intercept:
            return self.loss.means[:-1]
        expansion = self.loss.sums.design.expansion
        terms = expansion.apply(np.zeros((1, expansion.inputs)))[0, self.loss.columns]
        origin: Floats = (terms - self.loss.mean) / self.loss.scale
        return origin

    @property
    def level(self) -> float:
        """The best prediction at `origin`."""
        return float(self.loss.means[-1]) if self.intercept else 0.0

    def solutions(self, weights: Floats, level: float | None = None) -> Floats:
        """The weights with the bias that predicts `level` at `origin`."""
        bias = (self.level if level is None else level) - weights @ self.origin
        return np.concatenate([weights, bias[..., None]], axis=-1)

    @lazy
    def products(self) -> Floats:
        """[[G, c], [cᵀ, empty_error]]."""
        if self.intercept:
            return self.loss.covariance
        return self.loss.covariance + np.outer(self._lever, self._lever)

    @property
    def empty_error(self) -> float:
        """The MSE with every weight at zero."""
        return float(self.products[-1, -1])

    @lazy
    def gram(self) -> Floats:
        return np.ascontiguousarray(self.products[:-1, :-1])

    @property
    def target(self) -> Floats:
        return self.products[-1, :-1]

    def ridge(self, alphas: Floats) -> Floats:
        """The weights for each penalty alpha·‖w‖²/2; at 0, those of least norm."""
        least = alphas.min()
        is_nearly_free = least <= CANCELLATION * self.gram.trace()
        if is_nearly_free or self.size >= self.count:
            return self.spectrum.ridge(alphas)
        if len(alphas) > 1:
            return self._gram_spectrum.ridge(alphas)
        return np.linalg.solve(self.gram + least * np.eye(self.size), self.target)[None]

    @lazy
    def spectrum(self) -> Spectrum:
        """From the moments where they are accurate enough, and otherwise from QR."""
        if self.size < self.count and self._moments_suffice():
            return self._gram_spectrum
        root = self.loss.root if self.intercept else np.vstack([self._lever, self.loss.root])
        left, singular, axes = np.linalg.svd(root[:, :-1], full_matrices=False)
        # A column far from zero is stored with few digits of its spread.
        rounding = EPSILON * np.abs(axes) @ (np.abs(self.loss.mean) / self.loss.scale)
        real = singular > RANK_TOLERANCE * singular.max(initial=0.0) + rounding
        target = root[:, -1] @ left * singular
        return Spectrum(singular[real] ** 2, axes[real], target[real])

    def _moments_suffice(self) -> bool:
        values, _, target = self._gram_spectrum
        if len(values) and values[0] <= WELL_CONDITIONED * values[-1]:
            return False
        unexplained = self.empty_error - (target / values) @ target
        return bool(unexplained >= CANCELLATION * self.empty_error)

    @lazy
    def _gram_spectrum(self) -> Spectrum:
        values, vectors = np.linalg.eigh(self.gram)
        return Spectrum(values, vectors.T, self.target @ vectors)

    @lazy
    def _lever(self) -> Floats:
        """The means of [terms, y] as seen from the data's origin."""
        lever: Floats = self.loss.means - np.append(self.origin, 0.0)
        return lever
