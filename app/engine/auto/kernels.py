"""The kernel member: kernel ridge with a scale of its own for each feature."""

from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from app.engine.auto.clock import Clock
from app.engine.auto.member import Data, Fold, Member, Seen, best_column, in_turn
from app.engine.auto.predictor import Component
from app.engine.base import Floats
from app.engine.data.inputs import CategoryInput
from app.engine.families.kernel.functions import Kernel
from app.engine.families.kernel.predictor import KernelSum

MAX_EXACT_ROWS = 10_000
MAX_LANDMARKS = 4_000
FEWEST_LANDMARKS = 50
# Making one kernel value takes as long as this many operations of a matrix product.
_VALUE_COST = 400
_PROBE_SIZE = 200
_PROBE_SECONDS = 0.03
# What is planned to take this share of the time may take all of it.
_CAUTION = 0.7
_LEARNING_SHARE = 0.3


class KernelMember(Member):
    """Kernel ridge: exact where time allows, and otherwise on landmarks."""

    family: Literal["kernel_ridge"] = "kernel_ridge"
    kernel: Literal["rbf", "matern", "laplace"] = "matern"
    scales: dict[str, Annotated[float, Field(gt=0, le=1e9)]] = Field(default_factory=dict)
    """What each feature is multiplied by: the larger, the more it matters."""
    shift: float = Field(0.1, gt=0, le=1e12)
    """The penalty, as n·alpha."""

    def trial(self, folds: Sequence[Fold], clock: Clock) -> tuple[Self, Floats]:
        member = self._with_scales(folds[0].train, clock.part(_LEARNING_SHARE))
        shifts = member.shift * np.array([1.0, 0.3])
        paths = []
        for (train, held), turn in in_turn(folds, clock):
            seen = member._scaled(train)
            sums = member._solve(seen, shifts, turn)
            paths.append(seen.target.back(sums.predict(seen.view.apply(held.X))))
        best, predictions = best_column(paths, folds)
        return member.replace(shift=float(shifts[best])), predictions

    def fit(self, data: Data, clock: Clock) -> Component:
        seen = self._scaled(data)
        sums = self._solve(seen, np.array([self.shift]), clock)
        function = KernelSum(kernel=sums.kernel, centres=sums.centres, weights=sums.weights[:, 0])
        return Component(view=seen.view, target=seen.target, functions=[function])

    def _with_scales(self, data: Data, clock: Clock) -> Self:
        from app.engine.auto.relevance import learn_scales

        seen = self.see(data)
        names, groups = np.unique(_scale_names(seen), return_inverse=True)
        scales, noise = learn_scales(Kernel(name=self.kernel), seen, groups, clock)
        return self.replace(
            scales=dict(zip(names.tolist(), scales.tolist(), strict=False)), shift=noise
        )

    def _scaled(self, data: Data) -> Seen:
        seen = self.see(data)
        least = min(self.scales.values(), default=1.0)
        factor = seen.view.factor * [self.scales.get(name, least) for name in _scale_names(seen)]
        return replace(seen, view=seen.view.model_copy(update={"factor": factor}))

    def _solve(self, seen: Seen, shifts: Floats, clock: Clock) -> KernelSum:
        from app.engine.families.kernel.ridge_solver import exact, nystrom

        kernel = Kernel(name=self.kernel)
        n = len(seen)
        affordable = _operations_a_second() * clock.left * _CAUTION
        value = _VALUE_COST + 2 * seen.view.width
        exact_cost = len(shifts) * n**3 / 2.5 + value * n * (n / 2 + seen.data.table_rows / 2)
        if n <= FEWEST_LANDMARKS or (n <= MAX_EXACT_ROWS and exact_cost < affordable):
            return exact(kernel, *seen.take(slice(n)), shifts).sums
        counts = np.arange(FEWEST_LANDMARKS, min(n, MAX_LANDMARKS) + 1, dtype=float)
        costs = counts * (2 * counts * (n + counts) + value * (n + seen.data.table_rows / 2))
        count = int(counts[costs < affordable].max(initial=FEWEST_LANDMARKS))
        blocks = clock.part(0.9).while_time_lasts(seen.blocks(count))
        return nystrom(kernel, seen.take(slice(count))[0], blocks, shifts).sums


def _scale_names(seen: Seen) -> list[str]:
    """The indicators of one category share its name, and so one scale."""
    names = [
        feature.column.name if isinstance(feature, CategoryInput) else term
        for feature in seen.data.encoding.inputs
        for term in feature.terms
    ]
    return [names[column] for column in seen.view.columns]


def _operations_a_second() -> float:
    """Measured now, since it depends on the machine and on what else runs there."""
    matrix = np.ones((_PROBE_SIZE, _PROBE_SIZE))
    started = perf_counter()
    products = 0
    while (spent := perf_counter() - started) < _PROBE_SECONDS or not products:
        np.matmul(matrix, matrix)
        products += 1
    return 2 * _PROBE_SIZE**3 * products / spent
