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
from app.engine.steps.basic import Clip
from app.engine.steps.pipeline import Pipeline
from app.errors import FitFailed

# A logarithm is predicted at most this many standard deviations above the highest in training,
# since exp would blow up a slight excess.
HEADROOM = 0.5


class Member(Spec):
    """`estimator` and `target_transform` are as in a training request."""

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
        if self.target_transform is TargetTransform.NONE:
            return pool.rows
        return pool.rows.rescaled(self._scale(pool))

    def _scale(self, pool: Pool) -> TargetScale:
        lowest = float(pool.target.min())
        if self.target_transform is TargetTransform.LOG and lowest <= 0:
            raise FitFailed(
                "invalid_target",
                f"A member's target_transform 'log' needs a positive target, but it goes down to "
                f"{lowest:g}; use 'shifted_log'.",
            )
        return self.target_transform.scale_for(lowest, float(pool.target.mean()))

    def _back(self, pool: Pool) -> Pipeline:
        """From the member's scale to the blend's."""
        if self.target_transform is TargetTransform.NONE:
            return Pipeline.of()
        scale = self._scale(pool)
        logarithms = scale.forward(pool.target)
        ceiling = logarithms.max() + HEADROOM * logarithms.std()
        return Pipeline.of(
            Clip(low=np.array(-np.inf), high=np.array(ceiling)), *scale.inverse.steps
        )
