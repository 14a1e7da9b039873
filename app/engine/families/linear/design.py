"""The passes over the rows: a basis becomes a design, and a design a summary of its terms."""

import operator
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from app.engine.base import Floats, Spec
from app.engine.data.examples import Examples
from app.engine.data.rows import Rows
from app.engine.data.statistics import summed
from app.engine.families.estimator import Shape
from app.engine.families.linear.moments import Factor, Moments, Summary
from app.engine.monitor import Monitor
from app.engine.numerics.lazy import lazy
from app.engine.numerics.standardising import standard_unit
from app.engine.steps.expansion import Expansion, Unexpanded

EPSILON = float(np.finfo(np.float64).eps)
# Below this, a variance has lost digits to underflow.
SMALLEST_VARIANCE = 1e-300
# Merging two summaries costs as much as some hundreds of rows, so each takes at least this many.
FEWEST_SUMMARISED_ROWS = 1024
# Beyond that, it takes as many numbers as stay in the processor's cache.
SUMMARISED_CELLS = 2**18
# Above this size, a summary for each part of the table costs more than a pass for each fold.
SHARED_BYTES = 2**26

S = TypeVar("S", bound=Summary)


class StandIn(NamedTuple):
    """Terms that other folds measure too: [terms, y] = [their terms, y] @ matrix + constant."""

    expansion: Expansion
    matrix: Floats
    constant: Floats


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
        return Design(Unexpanded(inputs=len(rows.terms)), shared=True)


@dataclass(frozen=True)
class _Measure(Generic[S]):
    summary: type[S]
    key: Hashable
    expansion: Expansion = field(compare=False)

    def __call__(self, examples: Examples) -> S:
        # Powers of a far-off held row may overflow, which its error then shows.
        with np.errstate(over="ignore", invalid="ignore"):
            return reduce(operator.add, map(self.summary.of, expanded(self.expansion, examples)))


def expanded(expansion: Expansion, examples: Examples) -> Iterator[Examples]:
    """With terms for inputs, a few at a time."""
    width = expansion.width + 1
    for piece in examples.split(width, max(SUMMARISED_CELLS, FEWEST_SUMMARISED_ROWS * width)):
        yield piece.with_inputs(expansion.apply(piece.inputs))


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
        return (self.moments.origin + self.moments.shift)[:-1]

    @lazy
    def variance(self) -> Floats:
        """Zero for a term that differs from a constant only by rounding."""
        variance = self.moments.spread.diagonal()[:-1] / self.moments.weight
        rounding = 4 * EPSILON * np.abs(self.mean) + self.design.expansion.resolution
        return np.where(variance > rounding**2 + SMALLEST_VARIANCE, variance, 0.0)

    @lazy
    def unit(self) -> Floats:
        """What each term is divided by before its weight is penalised."""
        keeps_units = self.rows.terms.scaled and isinstance(self.design.expansion, Unexpanded)
        return np.ones_like(self.variance) if keeps_units else standard_unit(self.variance)

    def _summarise(self, summary: type[S]) -> S:
        stand_in = self.design.stand_in
        expansion = stand_in.expansion if stand_in else self.design.expansion
        shared = self.design.shared and can_share(self.rows, expansion.width)
        measure = _Measure(summary, expansion.key, expansion)
        measured = summed(self.rows, measure, self.monitor, shared=shared)
        return measured.mapped(stand_in.matrix, stand_in.constant) if stand_in else measured


def can_share(rows: Rows, terms: int) -> bool:
    summary_bytes = 8 * terms**2
    return summary_bytes * len(rows.source.partition.sizes) <= SHARED_BYTES


def input_scaling(rows: Rows, monitor: Monitor) -> tuple[Floats, Floats]:
    """The mean of each encoded input, and the factor that standardises it: 0 for a constant."""
    sums = Sums(NoBasis().design(rows, monitor), rows, monitor)
    return sums.mean, 1 / standard_unit(sums.variance)
