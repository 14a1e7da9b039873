"""Support vector regression."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from app.engine.base import Floats
from app.engine.data.rows import Rows
from app.engine.families.estimator import Fit, Shape, Tuned
from app.engine.families.kernel.scaling import Scaling
from app.engine.families.kernel.spec import KernelEstimator
from app.engine.families.kernel.tuning import (
    FIXED,
    Axis,
    Point,
    Split,
    descend,
    pooled,
    sample_splits,
)
from app.engine.monitor import Monitor
from app.errors import FitFailed, Notice

if TYPE_CHECKING:
    from app.engine.families.kernel.smo import Dual

MAX_ROWS = 100_000
MAX_CELLS = 2**23
MAX_WATCHED_ROWS = 10_000
TOLERANCE = 1e-3
# Operations after which a fit stops short: a few minutes, and a fraction of a second in tuning.
WORK_LIMIT = 1e13
_TUNING_WORK_LIMIT = 1e10
_TUNING_TOLERANCE = 0.02
# Up to this many kernel values, training predictions are worth redoing in double precision.
_CHEAP_VALUES = 2**24
_C_AXIS = Axis(-8, 8, [1, 5])


class SVR(KernelEstimator):
    """Minimises ‖f‖²/2 + C·Σ max(0, |y − f(x)| − epsilon), on a standardised target."""

    kind: Literal["svr"] = "svr"
    C: float | None = Field(None, ge=1e-6, le=1e6)
    """Chosen by cross-validation if left out."""
    epsilon: float = Field(0.1, ge=0, le=1e3)
    """Errors below this many standard deviations of the target cost nothing."""

    @property
    def tunes(self) -> bool:
        return self.C is None or self._lacks_gamma

    def tune(self, rows: Rows, monitor: Monitor) -> Tuned["SVR"]:
        if not self.tunes:
            return Tuned(self)
        splits = sample_splits(rows)

        def at(point: Point) -> SVR:
            return self._with_gamma(point[0], rows).replace(C=self.C or 2.0 ** point[1])

        def error(point: Point) -> float:
            return float(pooled(at(point)._split_error, splits, monitor))

        return Tuned(at(descend(error, [self._gamma_axis, FIXED if self.C else _C_AXIS])))

    def fit(self, rows: Rows, monitor: Monitor, held: Rows | None = None) -> Fit:
        scaling = Scaling.of(rows.blocks())
        Z, y = scaling.apply(*rows.sample(_row_limit(len(rows.encoding.terms))))
        watched = None
        if held and monitor.records:
            watched = scaling.apply(*held.sample(min(MAX_WATCHED_ROWS, _row_limit(Z.shape[1]))))
        dual = self._dual((Z, y), watched)
        _solve(dual, scaling.target_variance, monitor)
        support = np.flatnonzero(dual.beta)
        predictor = self._predictor(rows, scaling, Z[support], dual.beta[support], dual.bias)
        notices = [_sampled(len(rows), len(y))] if len(y) < len(rows) else []
        free = not notices and len(y) * len(support) > _CHEAP_VALUES
        if dual.violation >= TOLERANCE:
            notices.append(_stopped_short(dual.violation))
        return Fit(predictor, notices, scaling.restore(y - dual.residuals()[0]) if free else None)

    @classmethod
    def warm_up(cls) -> None:
        rows = np.eye(2), np.arange(2.0)
        next(cls(gamma=1.0, C=1.0)._dual(rows, None).rounds(TOLERANCE, WORK_LIMIT))

    def _work(self, shape: Shape) -> float:
        rows = min(shape.rows, _row_limit(shape.width))
        return min(10.0 * rows**2 * (shape.width + 10), WORK_LIMIT) + 1e6

    def _dual(self, train: tuple[Floats, Floats], watched: tuple[Floats, Floats] | None) -> "Dual":
        from app.engine.families.kernel.smo import Dual

        assert self.C is not None
        watched = watched or (train[0][:0], train[1][:0])
        return Dual(self._function, train, watched, self.C, self.epsilon)

    def _split_error(self, split: Split) -> Floats:
        try:
            dual = self._dual((split.Z, split.y), (split.held_Z, split.held_y))
        except FitFailed:
            return np.array(np.inf)
        for _ in dual.rounds(_TUNING_TOLERANCE, _TUNING_WORK_LIMIT):
            pass
        return split.squared_errors(split.held_y - dual.residuals()[1])


def _row_limit(width: int) -> int:
    return min(MAX_ROWS, MAX_CELLS // max(1, width))


def _solve(dual: "Dual", target_variance: float, monitor: Monitor) -> None:
    start = max(dual.violation, 2 * TOLERANCE)
    for _ in dual.rounds(TOLERANCE, WORK_LIMIT):
        errors = (float(np.mean(r**2)) * target_variance for r in dual.residuals() if len(r))
        monitor.record(*errors)
        digits_won = np.log(start / max(dual.violation, TOLERANCE)) / np.log(start / TOLERANCE)
        monitor.advance(max(digits_won, dual.work / WORK_LIMIT))


def _sampled(rows: int, used: int) -> Notice:
    return Notice(
        code="approximated",
        message=f"SVR was fitted on a random {used:,} of the {rows:,} rows; kernel_ridge and mlp "
        "use them all.",
    )


def _stopped_short(violation: float) -> Notice:
    return Notice(
        code="not_converged",
        message=f"SVR reached its limit of work {violation:.2g} standard deviations from the "
        "optimum; lower C or raise epsilon.",
    )
