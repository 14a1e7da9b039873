"""B-splines of each input, as tables of polynomial pieces."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from app.engine.base import Array, Floats, Integers
from app.engine.steps.expansion import LocalExpansion, pick

UNUSED = -1


class Splines(LocalExpansion):
    """Each input's range is cut into pieces, on which a few terms are polynomials.

    The pieces of all inputs are listed together. An input's first and last piece are the
    straight lines outside its knots.
    """

    kind: Literal["bspline"] = "bspline"
    factor: Array
    knots: Array
    """Shape (most knots, expanded inputs, 1), in the data's units, padded with infinity."""
    counts: Array
    """The number of terms of each expanded input."""
    starts: Array
    """Where each piece begins."""
    polynomials: Array
    """Shape (powers, slots, pieces): in (x − start)·factor, the highest power first."""
    targets: Array
    """Shape (slots, pieces): the term that each polynomial gives, or UNUSED."""

    @property
    def width(self) -> int:
        return self._splines + len(self.passed)

    def owners(self, inputs: int) -> Integers:
        return np.append(self.expanded.repeat(self.counts), self.passed)

    def apply(self, X: Floats) -> Floats:
        inputs = X.T[self.expanded]
        pieces = self._first_pieces + (inputs >= self.knots).sum(axis=0, dtype=np.int16)
        along = (inputs - self.starts.take(pieces)) * self.factor[:, None]
        values = self.polynomials[0].take(pieces, axis=1)
        for coefficients in self.polynomials[1:]:
            values *= along
            values += coefficients.take(pieces, axis=1)
        # One spare term ahead of the others takes what is UNUSED.
        terms = self._zeros_then_passed(X, 1 + self._splines)
        term_starts = (self.targets + 1) * len(X)
        cells = term_starts.take(pieces, axis=1) + np.arange(len(X))
        terms.reshape(-1)[cells] = values
        return terms[1:].T

    def names(self, inputs: Sequence[str]) -> list[str]:
        counted = zip(pick(inputs, self.expanded), self.counts, strict=True)
        splines = [f"{name}:spline{i + 1}" for name, count in counted for i in range(count)]
        return splines + pick(inputs, self.passed)

    @cached_property
    def _splines(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def _first_pieces(self) -> Integers:
        pieces = np.isfinite(self.knots).sum(axis=0) + 1
        first: Integers = pieces.cumsum(axis=0) - pieces
        return first
