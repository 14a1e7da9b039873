"""The quick members: ridge regression on the columns, or on a linear spline of each."""

from collections.abc import Sequence
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from app.engine.auto.clock import Clock
from app.engine.auto.member import Data, Fold, Member, Seen, best_column, in_turn
from app.engine.auto.predictor import Component, Plane
from app.engine.base import Floats

_SHIFTS = np.array([*np.logspace(4, -2, 19), 1e-4, 1e-7])


class _Ridge(Member):
    shift: float = Field(1.0, gt=0, le=1e12)
    """The penalty, as n·alpha."""

    def trial(self, folds: Sequence[Fold], clock: Clock) -> tuple[Self, Floats]:
        paths = []
        for (train, held), turn in in_turn(folds, clock):
            seen = self.see(train)
            slopes, intercepts = _solve(seen, _SHIFTS, turn)
            paths.append(seen.target.back(seen.view.apply(held.X) @ slopes + intercepts))
        best, predictions = best_column(paths, folds)
        return self.replace(shift=float(_SHIFTS[best])), predictions

    def fit(self, data: Data, clock: Clock) -> Component:
        seen = self.see(data)
        slopes, intercepts = _solve(seen, np.array([self.shift]), clock)
        plane = Plane(slopes=slopes[:, 0], intercept=intercepts[0])
        return Component(view=seen.view, target=seen.target, functions=[plane])


class LinearMember(_Ridge):
    """Ridge regression on the columns as they are, so that a trend goes on past the data."""

    tames: ClassVar[bool] = False
    family: Literal["linear"] = "linear"


class SplineMember(_Ridge):
    """A curve for each number column. The penalty is on its rise between neighbouring knots."""

    family: Literal["spline"] = "spline"

    def see(self, data: Data, pieces: int = 32) -> Seen:
        return super().see(data, pieces)


def _solve(seen: Seen, shifts: Floats, clock: Clock) -> tuple[Floats, Floats]:
    """Slopes of shape (width, shifts), and the intercepts."""
    products = np.zeros((seen.view.width + 1,) * 2)
    sums = np.zeros(seen.view.width + 1)
    count = 0
    for block in map(np.column_stack, clock.while_time_lasts(seen.blocks())):
        products += block.T @ block
        sums += block.sum(axis=0)
        count += len(block)
    products -= np.outer(sums, sums / count)
    values, vectors = np.linalg.eigh(products[:-1, :-1])
    rotated = products[-1, :-1] @ vectors
    slopes = vectors @ (rotated[:, None] / (values.clip(0.0)[:, None] + shifts))
    return slopes, (sums[-1] - sums[:-1] @ slopes) / count
