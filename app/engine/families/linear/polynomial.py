"""Powers and products of the standardised inputs."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import combinations_with_replacement, product
from typing import Any, Literal

import numpy as np
from pydantic import Field

from app.engine.base import Array, Floats, Integers
from app.engine.data.rows import Rows
from app.engine.families.estimator import Shape
from app.engine.families.linear.design import Basis, Design, StandIn, can_share, input_scaling
from app.engine.families.linear.expansion import Expansion
from app.engine.monitor import Monitor

Monomial = tuple[int, ...]
"""The inputs that are multiplied, in order, each as often as its power."""

# Moving powers to another centre loses digits, unless it is this few standard deviations away.
NEAR = 0.25
ROWS_WORTH_SHARING = 2000


class Powers(Expansion):
    """Monomials of z = (x − center)·factor: every input, then each higher degree in turn."""

    kind: Literal["polynomial"] = "polynomial"
    degree: int
    interactions: bool
    raised: Array
    """The inputs that have powers above the first."""
    center: Array
    factor: Array

    resolution = 1e-6

    @property
    def size(self) -> int:
        return len(self._places)

    @property
    def owners(self) -> Integers | None:
        if any(term[0] != term[-1] for term in self._places):
            return None
        return np.array([term[0] for term in self._places], dtype=int)

    def expand(self, X: Floats) -> Floats:
        terms = np.empty((self.size, len(X)))
        np.multiply((X - self.center).T, self.factor[:, None], out=terms[: self.width])
        for level, parents, inputs in self._levels:
            np.multiply(terms[parents], terms[inputs], out=terms[level])
        return terms.T

    def names(self, inputs: Sequence[str]) -> list[str]:
        return [
            "*".join(inputs[i] + f"^{power}" * (power > 1) for i, power in Counter(term).items())
            for term in self._places
        ]

    def in_data_units(self, coefficients: Floats) -> Floats:
        converted: Floats = self._rewritten(self.factor, -self.center * self.factor) @ coefficients
        return converted

    def through(self, other: "Powers") -> StandIn:
        """These terms as a linear map of `other`, which differs only in centre and factor."""
        slope = self.factor / np.where(other.factor > 0, other.factor, np.inf)
        rewritten = self._rewritten(slope, (other.center - self.center) * self.factor).toarray()
        matrix = np.eye(self.size + 1)
        matrix[:-1, :-1] = rewritten[1:, 1:]
        return StandIn(other, matrix, np.append(rewritten[0, 1:], 0.0))

    def _rewritten(self, slope: Floats, shift: Floats) -> Any:
        """A sparse M: [1, monomials of z] = [1, monomials of u] @ M, for z = slope·u + shift."""
        from scipy.sparse import csr_array

        place = {term: index for index, term in enumerate([(), *self._places])}
        entries = [
            (weight, place[divisor], column)
            for term, column in place.items()
            for divisor, weight in _multiplied_out(term, slope, shift)
        ]
        weights, rows, columns = zip(*entries, strict=True)
        return csr_array((weights, (rows, columns)), shape=(len(place), len(place)), dtype=float)

    @cached_property
    def _places(self) -> dict[Monomial, int]:
        terms: list[Monomial] = [(index,) for index in range(self.width)]
        for degree in range(2, self.degree + 1):
            terms += self._of_degree(degree)
        return {term: place for place, term in enumerate(terms)}

    @cached_property
    def _levels(self) -> list[tuple[slice, Integers, Integers]]:
        """Each degree's terms, as terms of the degree below times one input."""
        levels = []
        for degree in range(2, self.degree + 1):
            if terms := self._of_degree(degree):
                start = self._places[terms[0]]
                parents = np.array([self._places[term[:-1]] for term in terms])
                inputs = np.array([term[-1] for term in terms])
                levels.append((slice(start, start + len(terms)), parents, inputs))
        return levels

    def _of_degree(self, degree: int) -> list[Monomial]:
        if self.interactions:
            return list(combinations_with_replacement(self.raised.tolist(), degree))
        return [(index,) * degree for index in self.raised.tolist()]


def _multiplied_out(
    term: Monomial, slope: Floats, shift: Floats
) -> Iterator[tuple[Monomial, float]]:
    """The monomials of u in a product of (slope·u + shift), by the binomial theorem."""
    binomials = [
        [((i,) * k, math.comb(n, k) * slope[i] ** k * shift[i] ** (n - k)) for k in range(n + 1)]
        for i, n in Counter(term).items()
    ]
    for choice in product(*binomials):
        yield sum((powers for powers, _ in choice), ()), math.prod(w for _, w in choice)


class Polynomial(Basis):
    """Powers of the number columns. Categories stay as they are."""

    kind: Literal["polynomial"] = "polynomial"
    degree: int = Field(2, ge=1, le=30)
    """The highest total power."""
    interactions: bool = True
    """Whether to include products of different columns."""

    def terms(self, shape: Shape) -> int:
        if not self.interactions:
            return shape.width + shape.continuous * (self.degree - 1)
        monomials = math.comb(shape.continuous + self.degree, self.degree) - 1
        return shape.width - shape.continuous + monomials

    @property
    def nest(self) -> Hashable:
        return self.replace(degree=1)

    def design(self, rows: Rows, monitor: Monitor) -> Design:
        own = self._powers(rows, monitor)
        if len(rows) < max(ROWS_WORTH_SHARING, 10 * own.size) or not can_share(rows, own.size):
            return Design(own)
        # The whole table only sets the coordinates of the pass: the map takes them out again.
        common = self._powers(rows.whole_table(), monitor)
        if common.key == own.key:
            return Design(own, shared=True)
        if _is_near(own, common):
            return Design(own, shared=True, stand_in=own.through(common))
        return Design(own)

    def _powers(self, rows: Rows, monitor: Monitor) -> Powers:
        center, factor = input_scaling(rows, monitor)
        return Powers(
            width=len(center),
            degree=self.degree,
            interactions=self.interactions,
            raised=np.flatnonzero(rows.encoding.continuous),
            center=center,
            factor=factor,
        )


def _is_near(own: Powers, common: Powers) -> bool:
    """False where held rows, such as outliers, move the centre or double the spread."""
    distance = np.abs(own.center - common.center) * own.factor
    return bool((distance <= NEAR).all() and (own.factor <= 2 * common.factor).all())
