"""The `auto` estimator, and the union of all estimators."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal, Self, TypeVar

import numpy as np
from pydantic import Field

from app.engine.auto.member import Member
from app.engine.auto.pool import MAX_TERMS, Pool, best_constant
from app.engine.auto.schedule import in_lanes, lanes_by_family
from app.engine.auto.search import Search
from app.engine.base import default_kind
from app.engine.budget import Budget
from app.engine.data.rows import Rows
from app.engine.families.estimator import Estimator, Fit, Shape, Tuned
from app.engine.families.registry import FAMILIES, Family
from app.engine.families.sampling import FEWEST_ROWS
from app.engine.monitor import Monitor
from app.engine.objectives.objective import Objective
from app.engine.steps.pipeline import Pipeline, WeightedSum

# The search fits many members on its rows, so it takes no more than this share of its time allows.
SEARCH_POOL_SHARE = 0.6
# The history's one point is measured on at most this many rows.
MEASURED_ROWS = 5_000
# Weights in tenths do not add up to exactly 1.
WEIGHT_DIGITS = 12

Result = TypeVar("Result")


class Auto(Estimator):
    """Tries linear, kernel and network models, and serves the best one or a blend."""

    kind: Literal["auto"] = "auto"
    time_budget: float = Field(30.0, ge=1, le=86_400)
    """Seconds for the whole job. It ends sooner when there is nothing left to gain."""
    members: tuple[Member, ...] | None = Field(None, max_length=16)
    """What the search chose. Send it again to refit the same blend with no search."""

    searches_itself = True

    @property
    def tunes(self) -> bool:
        return True

    @property
    def time_limit(self) -> float:
        return self.time_budget

    def takes(self, objective: Objective) -> bool:
        if self.members is None:
            return any(family().takes(objective) for family in FAMILIES)
        return all(member.estimator.takes(objective) for member in self.members)

    def check(self, shape: Shape) -> None:
        """Members take only the rows that they have time for, so they must suit just the fewest."""
        width = min(shape.width, MAX_TERMS)
        least = Shape(min(shape.rows, FEWEST_ROWS), width, min(shape.continuous, width))
        for member in self.members or ():
            member.estimator.check(least)

    def is_costly(self, shape: Shape) -> bool:
        return True

    def tune(self, rows: Rows, monitor: Monitor, budget: Budget) -> Tuned[Self]:
        pool = Pool.of(rows, budget.share(SEARCH_POOL_SHARE))
        if self.members is None:
            members, trials = Search(pool).run(monitor, budget)
            return Tuned(self.replace(members=tuple(members)), trials)
        tuned = _one_by_one(Member.tune, pool, list(self.members), monitor, budget)
        return Tuned(self.replace(members=tuple(each for _, each in tuned)))

    def fit(self, rows: Rows, monitor: Monitor, budget: Budget, held: Rows | None = None) -> Fit:
        pool = Pool.of(rows, budget)
        # The quick and the light go first, and leave their spare time to the others.
        members = sorted(self.members or (), key=lambda m: (not m.estimator.is_quick, m.weight))
        work = partial(_one_by_one, Member.fit, pool)
        fitted = in_lanes(work, lanes_by_family(members), monitor, budget)
        weights = [member.weight for member, _ in fitted]
        weight_of_mean = round(1 - sum(weights), WEIGHT_DIGITS)
        blend = WeightedSum(
            branches=[branch for _, branch in fitted],
            weights=weights,
            bias=weight_of_mean * best_constant(pool.rows),
        )
        predictor = Pipeline.of(blend)
        if monitor.records:
            monitor.record(_error(predictor, rows), _error(predictor, held) if held else None)
        monitor.advance(1.0)
        return Fit(predictor, pool.notices())


AnyEstimator = Annotated[Family | Auto, Field(discriminator="kind"), default_kind("linear")]


def _one_by_one(
    work: Callable[[Member, Pool, Monitor, Budget], Result],
    pool: Pool,
    members: list[Member],
    monitor: Monitor,
    budget: Budget,
) -> list[tuple[Member, Result]]:
    return [
        (member, work(member, pool, monitor.portion(1 / len(members)), its_budget))
        for member, its_budget in budget.shared_among(members)
    ]


def _error(predictor: Pipeline, rows: Rows) -> float:
    sample = rows.encoded(rows.sample_batch(MEASURED_ROWS))
    error = sample.mean_error(rows.objective, predictor.apply(sample.inputs))
    return float(np.nan_to_num(error, nan=np.finfo(float).max))
