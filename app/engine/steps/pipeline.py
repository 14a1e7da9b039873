"""Steps one after another, and side by side. `AnyStep` is all that a stored model may hold."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.engine.base import Floats, Integers, Learned
from app.engine.numerics.slices import FEWEST_SLICE_ROWS, row_slices
from app.engine.steps.basic import Clip, Dense, Elementwise, Rescale, Select, Standardise
from app.engine.steps.bumps import Bumps
from app.engine.steps.expansion import Ramps
from app.engine.steps.kernel import KernelSum
from app.engine.steps.powers import Powers
from app.engine.steps.splines import Splines
from app.engine.steps.step import Step

# Up to this many standard deviations from zero, columns need no centring to keep their digits.
HARMLESS_OFFSET = 100.0


class WeightedSum(Step):
    """bias + Σ weights·branches, each of which gives one number a row."""

    kind: Literal["weighted_sum"] = "weighted_sum"
    branches: list["Pipeline"]
    weights: list[float]
    bias: float = 0.0

    def apply(self, X: Floats) -> Floats:
        total = np.full(len(X), self.bias)
        for weight, branch in zip(self.weights, self.branches, strict=True):
            total += weight * branch.apply(X)
        return total


AnyStep = Annotated[
    Select
    | Clip
    | Standardise
    | Rescale
    | Elementwise
    | Dense
    | Ramps
    | Powers
    | Bumps
    | Splines
    | KernelSum
    | WeightedSum,
    Field(discriminator="kind"),
]


class Pipeline(Learned):
    steps: list[AnyStep]

    @classmethod
    def of(cls, *steps: Step) -> "Pipeline":
        return cls.model_validate({"steps": steps})

    def apply(self, X: Floats) -> Floats:
        """In bounded memory, however wide a step makes the rows."""
        if len(X) <= FEWEST_SLICE_ROWS or not self.steps:
            return self._run(X)
        return self.reduce(X, np.asarray)

    def reduce(self, X: Floats, finish: Callable[[Floats], Floats]) -> Floats:
        """`finish(apply(X))`, for a `finish` that takes each row by itself."""
        width = max(X[0].size, self._width)
        slices = row_slices(len(X), width)
        return np.concatenate([finish(self._run(X[rows])) for rows in slices])

    def owners(self, inputs: int) -> Integers | None:
        """The input column behind each output column, or None if an output mixes several."""
        owners: Integers = np.arange(inputs)
        for step in self.steps:
            of_step = step.owners(len(owners))
            if of_step is None:
                return None
            owners = owners[of_step]
        return owners

    @cached_property
    def without_last(self) -> "Pipeline":
        return Pipeline(steps=self.steps[:-1])

    def _run(self, X: Floats) -> Floats:
        for step in self._fused:
            X = step.apply(X)
        return X

    @cached_property
    def _width(self) -> int:
        return max((step.width for step in self.steps), default=0)

    @cached_property
    def _fused(self) -> Sequence[Step]:
        """The same function with fewer passes: a linear model is then one product."""
        fused: list[Step] = []
        for step in self.steps:
            previous = fused[-1] if fused else None
            if isinstance(step, Dense) and isinstance(previous, Standardise) and _is_near(previous):
                fused[-1] = _folded(previous, step)
            else:
                fused.append(step)
        return fused


WeightedSum.model_rebuild()


def _is_near(standardise: Standardise) -> bool:
    return bool((np.abs(standardise.center) <= HARMLESS_OFFSET * standardise.unit).all())


def _folded(standardise: Standardise, dense: Dense) -> Dense:
    slopes = (dense.weights.T / standardise.unit).T
    return Dense(weights=slopes, bias=np.asarray(dense.bias - standardise.center @ slopes))
