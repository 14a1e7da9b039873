"""How encoded inputs become the terms that a linear model weighs."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from app.engine.base import Array, Floats, Integers, Learned

# Terms are made this many numbers at a time, which stay in the processor's cache.
CHUNK_CELLS = 2**18
MIN_CHUNK_ROWS = 1024


class Expansion(Learned):
    """A basis as learned from training rows. It needs NumPy alone."""

    width: int
    """The number of encoded inputs."""

    resolution: ClassVar[float] = 0.0
    """A term whose standard deviation is at most this holds only rounding."""
    in_powers: ClassVar[bool] = True
    """Whether the terms of `in_data_units` all vanish at the data's origin."""

    @property
    def size(self) -> int:
        """The number of terms."""
        raise NotImplementedError

    @property
    def owners(self) -> Integers | None:
        """The input behind each term, or None if a term depends on several."""
        raise NotImplementedError

    def expand(self, X: Floats) -> Floats:
        """Shape (rows, size)."""
        raise NotImplementedError

    def names(self, inputs: Sequence[str]) -> list[str]:
        raise NotImplementedError

    def in_data_units(self, coefficients: Floats) -> Floats:
        """Coefficients of [1, terms], one row each, as those of terms in the data's own units."""
        return coefficients

    def chunks(self, rows: int) -> Iterator[slice]:
        step = max(MIN_CHUNK_ROWS, CHUNK_CELLS // (self.size + 1))
        return (slice(start, start + step) for start in range(0, rows, step))

    @cached_property
    def key(self) -> Hashable:
        """Equal for expansions that make the same terms."""
        fields = (getattr(self, name) for name in type(self).model_fields)
        return tuple(v.tobytes() if isinstance(v, np.ndarray) else v for v in fields)


class Unexpanded(Expansion):
    kind: Literal["none"] = "none"

    @property
    def size(self) -> int:
        return self.width

    @property
    def owners(self) -> Integers:
        return np.arange(self.width)

    def expand(self, X: Floats) -> Floats:
        return X

    def names(self, inputs: Sequence[str]) -> list[str]:
        return list(inputs)


class LocalExpansion(Expansion):
    """Bumps over the `expanded` inputs, followed by the `passed` inputs as they are."""

    expanded: Array
    passed: Array

    resolution = 1e-12
    in_powers = False

    def _with_passed(self, X: Floats, bumps: int) -> Floats:
        """A zeroed (terms, rows) matrix whose last terms are already filled in."""
        terms = np.zeros((bumps + len(self.passed), len(X)))
        terms[bumps:] = X.T[self.passed]
        return terms


def pick(names: Sequence[str], places: Integers) -> list[str]:
    return [names[place] for place in places]
