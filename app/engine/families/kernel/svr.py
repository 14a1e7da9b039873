"""Support vector regression."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field

from app.engine.base import Floats
from app.engine.budget import Budget
from app.engine.data.examples import Examples
from app.engine.data.rows import Rows
from app.engine.families.estimator import Fit, Shape, Tuned
from app.engine.families.kernel.spec import OVERHEAD, KernelEstimator
from app.engine.families.kernel.tuning import (
    FIXED,
    USUAL_EVALUATIONS,
    Axis,
    Point,
    SampledFold,
    compass_search,
    pooled,
)
from app.engine.families.sampling import FEWEST_ROWS, sampling_notices
from app.engine.families.scaling import Scaling, measure_spread
from app.engine.monitor import Monitor
from app.errors import FitFailed, Notice

if TYPE_CHECKING:
    from app.engine.families.kernel.smo import Dual

# The work grows with the square of the rows, and past these it would take hours.
MAX_ROWS = 100_000
MAX_CELLS = 2**23
MAX_WATCHED_ROWS = 10_000
# In standard deviations of the target, as in LIBSVM. Tuning only compares, so it needs less.
TOLERANCE = 1e-3
TUNING_TOLERANCE = 0.02
# Operations after which a fit stops short: a few minutes, and a fraction of a second in tuning.
WORK_LIMIT = 1e13
TUNING_WORK_LIMIT = 1e10
# A solve makes each kernel value about this often, at about this cost beside that of its terms.
VISITS_PER_VALUE = 10
VALUE_COST = 10
# Up to this many kernel values, training predictions are worth redoing in double precision.
CHEAP_VALUES = 2**24
C_AXIS = Axis(-8, 8, [1, 5])


class SVR(KernelEstimator):
    """Minimises ‖f‖²/2 + C·Σ max(0, |y − f(x)| − epsilon), on a standardised target."""

    kind: Literal["svr"] = "svr"
    C: float | None = Field(None, ge=1e-6, le=1e6)
    """Chosen by cross-validation if left out."""
    epsilon: float = Field(0.1, ge=0, le=1e3)
    """Errors below this many standard deviations of the target cost nothing."""

    @classmethod
    def candidates(cls, shape: Shape) -> Sequence[Self]:
        return [cls(kernel="matern", scales="learned", scaling="robust")]

    @classmethod
    def warm_up(cls) -> None:
        super().warm_up()
        examples = Examples.of(np.eye(2), np.arange(2.0))
        next(cls(gamma=1.0, C=1.0)._dual(examples, None).rounds(TOLERANCE, WORK_LIMIT))

    @property
    def tunes(self) -> bool:
        return self.C is None or super().tunes

    def tune(self, rows: Rows, monitor: Monitor, budget: Budget) -> Tuned["SVR"]:
        if not self.tunes:
            return Tuned(self)
        rows = self.prepare(rows)
        spec = self
        if self.scales == "learned":
            spec, _ = self._with_learned_scales(rows, monitor, budget)
        folds = spec._sampled_folds(rows, budget.share(1 / USUAL_EVALUATIONS))

        def at(point: Point) -> SVR:
            gamma_power, c_power = point
            return spec._with_gamma(gamma_power, rows).replace(C=self.C or 2.0**c_power)

        def error(point: Point) -> float:
            return float(pooled(partial(at(point)._fold_error, budget), folds, monitor))

        axes = [spec._gamma_axis, FIXED if self.C else C_AXIS]
        return Tuned(at(compass_search(error, axes, budget)))

    def fit(self, rows: Rows, monitor: Monitor, budget: Budget, held: Rows | None = None) -> Fit:
        rows = self.prepare(rows)
        scaling = self._scaling(rows, measure_spread(rows, monitor))
        width = len(rows.terms)
        affordable = np.sqrt(budget.operations_left / _cost_per_pair(width))
        most_rows = min(_row_limit(width), max(FEWEST_ROWS, affordable))
        train = scaling.apply(rows.sample(int(most_rows)))
        watched = None
        if held and monitor.records:
            limit = min(MAX_WATCHED_ROWS, _row_limit(width))
            watched = scaling.apply(held.seen_as(rows).sample(limit))
        dual = self._dual(train, watched)
        _solve(dual, scaling, train, watched, monitor, budget)

        support = np.flatnonzero(dual.beta)
        centres = train.inputs[support]
        predictor = self._pipeline(rows, scaling, centres, dual.beta[support], dual.bias)
        remedy = "; kernel_ridge and mlp use them all"
        notices = sampling_notices("SVR", len(train), len(rows), remedy)
        if dual.violation >= TOLERANCE:
            notices.append(_stopped_short(dual.violation))
        if len(train) < len(rows) or len(train) * len(support) <= CHEAP_VALUES:
            return Fit(predictor, notices)
        return Fit(predictor, notices, fitted=scaling.restore(dual.train_scores))

    def _work(self, shape: Shape) -> float:
        rows = min(shape.rows, _row_limit(shape.width))
        return min(rows**2 * _cost_per_pair(shape.width), WORK_LIMIT) + OVERHEAD

    def _dual(self, train: Examples, watched: Examples | None) -> "Dual":
        from app.engine.families.kernel.smo import Dual

        assert self.C is not None
        return Dual(self._function, train, watched or train.take(slice(0)), self.C, self.epsilon)

    def _fold_error(self, budget: Budget, fold: SampledFold) -> Floats:
        try:
            dual = self._dual(fold.train, fold.held)
        except FitFailed:
            return np.array(np.inf)
        for _ in budget.while_time_lasts(dual.rounds(TUNING_TOLERANCE, TUNING_WORK_LIMIT)):
            pass
        return fold.total_error(dual.watched_scores)


def _row_limit(width: int) -> int:
    return min(MAX_ROWS, MAX_CELLS // max(1, width))


def _cost_per_pair(width: int) -> float:
    return VISITS_PER_VALUE * (width + VALUE_COST)


def _solve(
    dual: "Dual",
    scaling: Scaling,
    train: Examples,
    watched: Examples | None,
    monitor: Monitor,
    budget: Budget,
) -> None:
    first_violation = max(dual.violation, 2 * TOLERANCE)
    digits_needed = np.log(first_violation / TOLERANCE)
    for _ in budget.while_time_lasts(dual.rounds(TOLERANCE, WORK_LIMIT)):
        if monitor.records:
            held_error = scaling.mean_error(watched, dual.watched_scores) if watched else None
            monitor.record(scaling.mean_error(train, dual.train_scores), held_error)
        digits_won = np.log(first_violation / max(dual.violation, TOLERANCE))
        monitor.advance(max(digits_won / digits_needed, dual.work / WORK_LIMIT))


def _stopped_short(violation: float) -> Notice:
    return Notice(
        code="not_converged",
        message=f"SVR reached its limit of work {violation:.2g} standard deviations from the "
        "optimum; lower C or raise epsilon.",
    )
