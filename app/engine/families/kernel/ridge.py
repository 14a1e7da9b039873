"""Kernel ridge regression."""

from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module
from itertools import starmap
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field

from app.engine.base import Floats
from app.engine.data.rows import Rows
from app.engine.families.estimator import Fit, Shape, Tuned, mean_squared_error
from app.engine.families.kernel.functions import Kernel
from app.engine.families.kernel.predictor import KernelSum
from app.engine.families.kernel.scaling import Scaling
from app.engine.families.kernel.spec import KernelEstimator
from app.engine.families.kernel.tuning import Point, Split, descend, pooled, sample_splits
from app.engine.monitor import Monitor
from app.errors import FitFailed, Notice

if TYPE_CHECKING:
    from app.engine.families.kernel.ridge_solver import Solution

EXACT_ROWS = 10_000
FEWEST_LANDMARKS = 500
MOST_LANDMARKS = 2_000
_LANDMARK_WORK = 2e11
# The values of n·alpha that tuning tries. The largest comes first, to win a tie.
_SHIFTS = np.logspace(4, -7, 45)


class KernelRidge(KernelEstimator):
    """Solves (K + n·alpha·I)c = y − ȳ. Past 10,000 rows it uses a Nyström approximation."""

    kind: Literal["kernel_ridge"] = "kernel_ridge"
    alpha: float | None = Field(None, gt=0, le=1e12)
    """Chosen by cross-validation if left out."""

    @property
    def tunes(self) -> bool:
        return self.alpha is None or self._lacks_gamma

    def tune(self, rows: Rows, monitor: Monitor) -> Tuned[Self]:
        if not self.tunes:
            return Tuned(self)
        splits = sample_splits(rows)
        alphas = np.array([self.alpha]) if self.alpha else _SHIFTS / len(rows)

        @cache
        def path(point: Point) -> Floats:
            kernel = self._with_gamma(point[0], rows)._function
            return pooled(partial(_path_errors, kernel, alphas), splits, monitor)

        best = descend(lambda point: float(path(point).min()), [self._gamma_axis])
        alpha = float(alphas[path(best).argmin()])
        return Tuned(self._with_gamma(best[0], rows).replace(alpha=alpha))

    def fit(self, rows: Rows, monitor: Monitor, held: Rows | None = None) -> Fit:
        scaling = Scaling.of(rows.blocks())
        sums, errors, fitted = self._solve(rows, scaling, [self], monitor)
        if not np.isfinite(errors[0]):
            raise _unsolvable()
        predictor = self._predictor(rows, scaling, sums.centres, sums.weights[:, 0])
        validation = mean_squared_error(predictor, held) if held and monitor.records else None
        monitor.record(float(errors[0]) * scaling.target_variance, validation)
        monitor.advance(1.0)
        if fitted is None:
            return Fit(predictor, [_approximated(len(rows), len(sums.centres))])
        return Fit(predictor, fitted=scaling.restore(fitted[:, 0]))

    @classmethod
    def held_out_errors(
        cls, candidates: Sequence[Self], train: Rows, held: Rows, monitor: Monitor
    ) -> list[float | FitFailed]:
        """Candidates with one kernel share its matrix and one factorisation."""
        scaling = Scaling.of(train.blocks())
        errors = dict[Self, float]()
        for kernel in dict.fromkeys(candidate._function for candidate in candidates):
            alike = [candidate for candidate in candidates if candidate._function == kernel]
            step = monitor.portion(len(alike) / len(candidates))
            solution = alike[0]._solve(train, scaling, alike, step)
            errors.update(zip(alike, _errors(solution.sums, scaling, held), strict=True))
            step.advance(1.0)
        return [errors[each] if np.isfinite(errors[each]) else _unsolvable() for each in candidates]

    @classmethod
    def warm_up(cls) -> None:
        import_module("app.engine.families.kernel.ridge_solver")

    def _work(self, shape: Shape) -> float:
        if shape.rows <= EXACT_ROWS:
            return shape.rows**2 * (shape.rows / 3 + shape.width) + 1e6
        landmarks = landmark_count(shape.rows)
        return 2.0 * shape.rows * landmarks * (landmarks + shape.width)

    def _solve(
        self, rows: Rows, scaling: Scaling, alike: Sequence[Self], monitor: Monitor
    ) -> "Solution":
        from app.engine.families.kernel.ridge_solver import exact, nystrom

        monitor.advance()
        shifts = len(rows) * np.array([candidate.alpha for candidate in alike])
        if len(rows) <= EXACT_ROWS:
            return exact(self._function, *scaling.apply(*rows.arrays()), shifts)
        landmarks, _ = scaling.apply(*rows.sample(landmark_count(len(rows))))
        blocks = starmap(scaling.apply, rows.blocks())
        return nystrom(
            self._function,
            landmarks,
            blocks,
            shifts,
            lambda done: monitor.advance(done / len(rows)),
        )


def landmark_count(rows: int) -> int:
    """A pass costs rows × landmarks², so larger tables get fewer."""
    return int(np.clip(np.sqrt(_LANDMARK_WORK / rows), FEWEST_LANDMARKS, MOST_LANDMARKS))


def _path_errors(kernel: Kernel, alphas: Floats, split: Split) -> Floats:
    from app.engine.families.kernel.ridge_solver import exact, is_low_rank, nystrom

    # n·alpha is the ratio of noise to signal, which a sample shares with the whole.
    Z = split.Z
    y = split.y
    shifts = split.rows * alphas
    low_rank = is_low_rank(kernel, Z)
    solution = nystrom(kernel, Z, [(Z, y)], shifts) if low_rank else exact(kernel, Z, y, shifts)
    return split.squared_errors(solution.sums.predict(split.held_Z))


def _errors(sums: KernelSum, scaling: Scaling, held: Rows) -> list[float]:
    totals = np.zeros(sums.weights.shape[1])
    for X, y in held.blocks():
        predictions = scaling.restore(sums.predict(scaling.apply(X, y)[0]))
        totals += np.sum((predictions - y[:, None]) ** 2, axis=0)
    return [float(total) / len(held) for total in totals]


def _unsolvable() -> FitFailed:
    return FitFailed(
        "singular",
        "The kernel matrix is singular to working precision; raise alpha or lower gamma.",
    )


def _approximated(rows: int, landmarks: int) -> Notice:
    return Notice(
        code="approximated",
        message=f"Kernel ridge is exact up to {EXACT_ROWS:,} rows. All {rows:,} rows were fitted, "
        f"through a Nyström approximation with {landmarks:,} landmarks.",
    )
