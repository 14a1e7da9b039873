"""The passes over the rows: a basis becomes a design, and a design a summary of its terms."""

import operator
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import reduce
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from app.engine.base import Floats, Spec
from app.engine.data.rows import Rows
from app.engine.families.estimator import Shape
from app.engine.families.linear.expansion import Expansion, Unexpanded
from app.engine.families.linear.moments import Factor, Moments, Summary
from app.engine.monitor import Monitor
from app.engine.numerics.lazy import lazy

EPSILON = float(np.finfo(np.float64).eps)
SMALLEST_VARIANCE = 1e-300
# Above this size, a summary for each part of the table costs more than a pass for each fold.
SHARED_BYTES = 2**26

S = TypeVar("S", bound=Summary)


class StandIn(NamedTuple):
    """Terms that other folds measure too: [terms, y] = [their terms, y] @ matrix + shift."""

    expansion: Expansion
    matrix: Floats
    shift: Floats


@dataclass(frozen=True)
class Design:
    expansion: Expansion
    shared: bool = False
    """Whether other folds have these terms, so that one pass can serve them all."""
    stand_in: StandIn | None = None


class Basis(Spec):
    """How inputs are expanded into terms."""

    def terms(self, shape: Shape) -> int:
        """How many terms it makes, at most."""
        raise NotImplementedError

    @property
    def nest(self) -> Hashable:
        """Equal for bases of which the smaller one's terms are the first of the larger one's."""
        return self

    def filled(self, rows: Rows, monitor: Monitor) -> Self:
        """With a value for every option."""
        return self

    def design(self, rows: Rows, monitor: Monitor) -> Design:
        raise NotImplementedError


class NoBasis(Basis):
    def terms(self, shape: Shape) -> int:
        return shape.width

    def design(self, rows: Rows, monitor: Monitor) -> Design:
        return Design(Unexpanded(width=len(rows.encoding.terms)), shared=True)


@dataclass(frozen=True)
class _Measure(Generic[S]):
    summary: type[S]
    key: Hashable
    expansion: Expansion = field(compare=False)

    def __call__(self, X: Floats, y: Floats) -> S:
        expand = self.expansion.expand
        chunks = self.expansion.chunks(len(y))
        # Powers of a far-off held row may overflow, which its error then shows.
        with np.errstate(over="ignore", invalid="ignore"):
            return reduce(operator.add, (self.summary.of(expand(X[c]), y[c]) for c in chunks))


@dataclass(frozen=True)
class Sums:
    """A design's terms on some rows. Each summary takes its pass when it is first needed."""

    design: Design
    rows: Rows
    monitor: Monitor

    @lazy
    def moments(self) -> Moments:
        return self._summarise(Moments)

    @lazy
    def factor(self) -> Factor:
        return self._summarise(Factor)

    @lazy
    def mean(self) -> Floats:
        return (self.moments.origin + self.moments.offset)[:-1]

    @lazy
    def variance(self) -> Floats:
        """Zero for a term that differs from a constant only by rounding."""
        variance = self.moments.spread.diagonal()[:-1] / self.moments.count
        rounding = 4 * EPSILON * np.abs(self.mean) + self.design.expansion.resolution
        return np.where(variance > rounding**2 + SMALLEST_VARIANCE, variance, 0.0)

    def _summarise(self, summary: type[S]) -> S:
        stand_in = self.design.stand_in
        expansion = stand_in.expansion if stand_in else self.design.expansion
        shared = self.design.shared and can_share(self.rows, expansion.size)
        measure = _Measure(summary, expansion.key, expansion)
        measured = self.rows.statistic(measure, self.monitor, shared=shared)
        return measured.mapped(stand_in.matrix, stand_in.shift) if stand_in else measured


def can_share(rows: Rows, terms: int) -> bool:
    return 8 * terms**2 * len(rows.source.partition.sizes) <= SHARED_BYTES


def input_scaling(rows: Rows, monitor: Monitor) -> tuple[Floats, Floats]:
    """The mean of each encoded input, and the factor that standardises it."""
    sums = Sums(NoBasis().design(rows, monitor), rows, monitor)
    return sums.mean, standardising_factor(sums.variance)


def standardising_factor(variance: Floats) -> Floats:
    """1/√variance, or 0 for a constant."""
    factor: Floats = np.where(variance > 0, variance, np.inf) ** -0.5
    return factor


def shape_of(rows: Rows) -> Shape:
    continuous = rows.encoding.continuous
    return Shape(len(rows), len(continuous), int(continuous.sum()), parts=1, fits=1)
