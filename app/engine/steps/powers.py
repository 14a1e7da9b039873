"""Powers and products of the standardised inputs."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations_with_replacement, product
from typing import Any, Literal

import numpy as np

from app.engine.base import Array, Floats, Integers
from app.engine.steps.expansion import Expansion

Monomial = tuple[int, ...]
"""The inputs that are multiplied, in order, each as often as its power."""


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
    def width(self) -> int:
        return len(self._places)

    def owners(self, inputs: int) -> Integers | None:
        if any(len(set(term)) > 1 for term in self._places):
            return None
        return np.array([term[0] for term in self._places], dtype=int)

    def apply(self, X: Floats) -> Floats:
        terms = np.empty((self.width, len(X)))
        np.multiply((X - self.center).T, self.factor[:, None], out=terms[: self.inputs])
        for level, parents, inputs in self._levels:
            np.multiply(terms[parents], terms[inputs], out=terms[level])
        return terms.T

    def names(self, inputs: Sequence[str]) -> list[str]:
        return [_name(term, inputs) for term in self._places]

    def in_data_units(self, coefficients: Floats) -> Floats:
        converted: Floats = self.rewritten(self.factor, -self.center * self.factor) @ coefficients
        return converted

    def rewritten(self, slope: Floats, shift: Floats) -> Any:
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
        terms: list[Monomial] = [(index,) for index in range(self.inputs)]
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


def _name(term: Monomial, inputs: Sequence[str]) -> str:
    factors = [
        inputs[index] if power == 1 else f"{inputs[index]}^{power}"
        for index, power in Counter(term).items()
    ]
    return "*".join(factors)


def _multiplied_out(
    term: Monomial, slope: Floats, shift: Floats
) -> Iterator[tuple[Monomial, float]]:
    """The monomials of u in a product of (slope·u + shift), each with its coefficient."""
    binomials = [
        _binomial(index, power, slope[index], shift[index])
        for index, power in Counter(term).items()
    ]
    for choice in product(*binomials):
        monomials, coefficients = zip(*choice, strict=True) if choice else ((), ())
        yield sum(monomials, ()), math.prod(coefficients)


def _binomial(index: int, n: int, slope: float, shift: float) -> list[tuple[Monomial, float]]:
    """(slope·u + shift)ⁿ, by the binomial theorem."""
    return [((index,) * k, math.comb(n, k) * slope**k * shift ** (n - k)) for k in range(n + 1)]
