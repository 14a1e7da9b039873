"""Steps that make many terms of a few inputs."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from app.engine.base import Array, Floats, Integers
from app.engine.steps.step import Step


class Expansion(Step):
    """A linear model's basis, as learned from training rows."""

    inputs: int
    """How many columns it takes."""

    resolution: ClassVar[float] = 0.0
    """A term whose standard deviation is at most this holds only rounding."""
    vanishes_at_origin: ClassVar[bool] = True
    """Whether the terms of `in_data_units` are all zero where the inputs are."""

    def names(self, inputs: Sequence[str]) -> list[str]:
        raise NotImplementedError

    def in_data_units(self, coefficients: Floats) -> Floats:
        """Coefficients of [1, terms], one row each, as those of terms in the data's own units."""
        return coefficients

    @cached_property
    def key(self) -> Hashable:
        """Equal for expansions that make the same terms."""
        fields = (getattr(self, name) for name in type(self).model_fields)
        return tuple(v.tobytes() if isinstance(v, np.ndarray) else v for v in fields)


class Unexpanded(Expansion):
    """Stands in where there is no basis. No pipeline holds it."""

    @property
    def width(self) -> int:
        return self.inputs

    def apply(self, X: Floats) -> Floats:
        return X

    def names(self, inputs: Sequence[str]) -> list[str]:
        return list(inputs)


class LocalExpansion(Expansion):
    """Local functions of the `expanded` inputs, followed by the `passed` inputs as they are."""

    expanded: Array
    passed: Array

    resolution = 1e-12
    vanishes_at_origin = False

    def _zeros_then_passed(self, X: Floats, zeros: int) -> Floats:
        """Shape (terms, rows)."""
        terms = np.zeros((zeros + len(self.passed), len(X)))
        terms[zeros:] = X.T[self.passed]
        return terms


class Ramps(Step):
    """The inputs, and then ramps: each rises from −½ to ½ between two knots of one input."""

    kind: Literal["ramps"] = "ramps"
    inputs: int
    columns: Array
    """The input behind each ramp."""
    middles: Array
    slopes: Array

    @property
    def width(self) -> int:
        return self.inputs + len(self.columns)

    def owners(self, inputs: int) -> Integers:
        return np.append(np.arange(inputs), self.columns)

    def apply(self, X: Floats) -> Floats:
        terms = X.take(self._owners, axis=1)
        ramps = terms[:, self.inputs :]
        ramps -= self.middles
        ramps *= self.slopes
        ramps.clip(-0.5, 0.5, out=ramps)
        return terms

    @cached_property
    def _owners(self) -> Integers:
        return self.owners(self.inputs)


def pick(names: Sequence[str], places: Integers) -> list[str]:
    return [names[place] for place in places]
