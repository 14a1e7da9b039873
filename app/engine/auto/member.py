"""One part of a blend: an ordinary estimator, the scale of its target, and its weight."""

from typing import Annotated

import numpy as np
from pydantic import Field

from app.engine.auto.pool import Pool
from app.engine.base import Floats, Spec, default_kind
from app.engine.budget import Budget
from app.engine.data.rows import Rows
from app.engine.data.target import TargetScale, TargetTransform
from app.engine.families.registry import Family
from app.engine.monitor import Monitor
from app.engine.steps.pipeline import Pipeline


class Member(Spec):
    """`estimator` and `target_transform` are as in a training request.

    In a blend, a logarithm is shifted where it must be, and is capped near its training range.
    """

    estimator: Annotated[Family, Field(discriminator="kind"), default_kind("linear")]
    target_transform: TargetTransform = TargetTransform.NONE
    weight: float = Field(1.0, ge=0, le=10)
    """Its part in the blend. What the weights lack of 1 goes to the mean."""

    def tune(self, pool: Pool, monitor: Monitor, budget: Budget) -> "Member":
        tuned = self.estimator.tune(self._rows(pool), monitor, budget)
        return self.replace(estimator=tuned.estimator)

    def try_out(self, pool: Pool, monitor: Monitor, budget: Budget) -> tuple["Member", Floats]:
        """Tuned, and its scores for the pool's held rows."""
        tuned, scores = self.estimator.try_out(self._rows(pool), monitor, budget)
        return self.replace(estimator=tuned), self._back(pool).apply(np.concatenate(scores))

    def fit(self, pool: Pool, monitor: Monitor, budget: Budget) -> Pipeline:
        fit = self.estimator.fit(self._rows(pool), monitor, budget)
        return Pipeline.of(*fit.predictor.steps, *self._back(pool).steps)

    def _rows(self, pool: Pool) -> Rows:
        return pool.rows.rescaled(self._scale(pool))

    def _scale(self, pool: Pool) -> TargetScale:
        return self.target_transform.scale_for(float(pool.target.min()), pool.target)

    def _back(self, pool: Pool) -> Pipeline:
        """From the member's scale to the blend's."""
        return self._scale(pool).capped_inverse(pool.target)
