"""Kernel ridge regression."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field

from app.engine.base import Floats
from app.engine.budget import UNLIMITED, Budget
from app.engine.data.examples import Examples
from app.engine.data.rows import Rows
from app.engine.families.estimator import Fit, Outcome, Shape, Tuned
from app.engine.families.kernel import sizing
from app.engine.families.kernel.spec import OVERHEAD, KernelEstimator
from app.engine.families.kernel.tuning import Point, SampledFold, compass_search, pooled
from app.engine.families.scaling import Scaling, measure_spread
from app.engine.monitor import Monitor
from app.engine.steps.kernel import Kernel, KernelName, KernelSum
from app.errors import FitFailed, Notice

if TYPE_CHECKING:
    from app.engine.families.kernel.ridge_solver import Solution

MAX_LANDMARKS = 4_000
# The values of n·alpha that tuning tries. The largest comes first, to win a tie.
SHIFTS = np.logspace(4, -7, 45)
# With learned scales it tries these multiples of their noise, which a sample tends to overstate.
NOISE_MULTIPLES = np.array([1.0, 0.3])
# The features of a Nyström pass are made this many at a time: enough for BLAS to run at speed.
FEATURE_CELLS = 2**20
# Of the time, what a Nyström pass may take. The solve needs the rest.
PASS_SHARE = 0.9


class KernelRidge(KernelEstimator):
    """Solves (K + n·alpha·I)c = y − ȳ. Past 10,000 rows it uses a Nyström approximation."""

    kind: Literal["kernel_ridge"] = "kernel_ridge"
    alpha: float | None = Field(None, gt=0, le=1e12)
    """Chosen by cross-validation if left out."""
    landmarks: int | None = Field(None, ge=1, le=MAX_LANDMARKS)
    """The most rows that the approximation is built on. Left out, larger tables get fewer."""

    @classmethod
    def candidates(cls, shape: Shape) -> Sequence[Self]:
        kernels: list[KernelName] = ["matern", "laplace", "rbf"]
        return [
            cls(kernel=kernel, scales="learned", scaling="robust", landmarks=MAX_LANDMARKS)
            for kernel in kernels
        ]

    @classmethod
    def warm_up(cls) -> None:
        super().warm_up()
        import_module("app.engine.families.kernel.ridge_solver")

    @property
    def tunes(self) -> bool:
        return self.alpha is None or super().tunes

    def tune(self, rows: Rows, monitor: Monitor, budget: Budget) -> Tuned[Self]:
        if not self.tunes:
            return Tuned(self)
        rows = self.prepare(rows)
        spec = self
        shifts = SHIFTS
        if self.scales == "learned":
            spec, noise = self._with_learned_scales(rows, monitor, budget)
            shifts = noise * NOISE_MULTIPLES
        alphas = np.array([self.alpha]) if self.alpha else shifts / rows.total_weight()
        folds = spec._sampled_folds(rows, budget)

        @cache
        def errors_by_alpha(point: Point) -> Floats:
            kernel = spec._with_gamma(point[0], rows)._function
            return pooled(partial(_path_errors, kernel, alphas), folds, monitor)

        best = compass_search(lambda p: float(errors_by_alpha(p).min()), [spec._gamma_axis], budget)
        alpha = float(alphas[errors_by_alpha(best).argmin()])
        return Tuned(spec._with_gamma(best[0], rows).replace(alpha=alpha))

    def fit(self, rows: Rows, monitor: Monitor, budget: Budget, held: Rows | None = None) -> Fit:
        rows = self.prepare(rows)
        scaling = self._scaling(rows, measure_spread(rows, monitor))
        solution = self._solve(rows, scaling, [self], monitor, budget)
        [train_error] = solution.train_errors
        if not np.isfinite(train_error):
            raise _unsolvable()
        sums = solution.sums
        predictor = self._pipeline(rows, scaling, sums.centres, sums.weights[:, 0])
        held_error = held.error_of(predictor) if held and monitor.records else None
        monitor.record(float(train_error) * scaling.target_sd**2, held_error)
        monitor.advance(1.0)
        if solution.fitted is None:
            return Fit(predictor, [_approximated(solution)])
        return Fit(predictor, fitted=scaling.restore(solution.fitted[:, 0]))

    @classmethod
    def held_out_errors(
        cls, candidates: Sequence[Self], train: Rows, held: Rows, monitor: Monitor
    ) -> list[Outcome]:
        """Candidates that differ only in alpha share one matrix and one factorisation."""
        alike: dict[str, list[int]] = defaultdict(list)
        for index, candidate in enumerate(candidates):
            alike[candidate.model_dump_json(exclude={"alpha"})].append(index)
        errors = np.empty(len(candidates))
        for indices in alike.values():
            specs = [candidates[index] for index in indices]
            step = monitor.portion(len(specs) / len(candidates))
            rows = specs[0].prepare(train)
            scaling = specs[0]._scaling(rows, measure_spread(rows, step))
            solution = specs[0]._solve(rows, scaling, specs, step, UNLIMITED)
            errors[indices] = _mean_errors(solution.sums, scaling, held.seen_as(rows))
            step.advance(1.0)
        return [float(error) if np.isfinite(error) else _unsolvable() for error in errors]

    def _work(self, shape: Shape) -> float:
        if shape.rows <= sizing.EXACT_ROWS:
            return shape.rows**2 * (shape.rows / 3 + shape.width) + OVERHEAD
        landmarks = self._most_landmarks(shape.rows)
        return 2.0 * shape.rows * landmarks * (landmarks + shape.width)

    def _most_landmarks(self, rows: int) -> int:
        return self.landmarks or sizing.default_landmarks(rows)

    def _solve(
        self, rows: Rows, scaling: Scaling, alike: Sequence[Self], monitor: Monitor, budget: Budget
    ) -> "Solution":
        from app.engine.families.kernel.ridge_solver import exact, nystrom

        monitor.advance()
        shifts = scaling.total_weight * np.array([candidate.alpha for candidate in alike])
        width = len(rows.terms)
        # Held rows are a fifth of the table and training rows all of it, so half is typical.
        size = sizing.Size(len(rows), width, predicted_rows=rows.source.table_rows / 2)
        count = size.landmarks(self._most_landmarks(len(rows)), budget.operations_left)
        scaled = map(scaling.apply, rows.examples())
        if count is None:
            examples = Examples.joined(scaled, len(rows), width, np.float64)
            return exact(self._function, examples, shifts)
        landmarks = scaling.apply(rows.sample(count)).inputs
        pieces = _pieces(scaled, count, len(rows), monitor)
        in_time = budget.share(PASS_SHARE).while_time_lasts(pieces)
        return nystrom(self._function, landmarks, in_time, shifts)


def _pieces(
    scaled: Iterator[Examples], landmarks: int, rows: int, monitor: Monitor
) -> Iterator[Examples]:
    done = 0
    for examples in scaled:
        for piece in examples.split(landmarks, FEATURE_CELLS):
            yield piece
            done += len(piece)
            monitor.advance(done / rows)


def _path_errors(kernel: Kernel, alphas: Floats, fold: SampledFold) -> Floats:
    from app.engine.families.kernel.ridge_solver import exact, is_low_rank, nystrom

    # n·alpha is the ratio of noise to signal, which a sample shares with the whole.
    shifts = fold.total_weight * alphas
    Z = fold.train.inputs
    if is_low_rank(kernel, Z):
        solution = nystrom(kernel, Z, [fold.train], shifts)
    else:
        solution = exact(kernel, fold.train, shifts)
    return fold.total_error(solution.sums.apply(fold.held.inputs).T)


def _mean_errors(sums: KernelSum, scaling: Scaling, held: Rows) -> Floats:
    totals = np.zeros(sums.weights.shape[1])
    weight = 0.0
    for examples in held.examples():
        scores = scaling.restore(sums.apply(scaling.apply(examples).inputs))
        totals += examples.errors(held.objective, scores.T).sum(axis=1)
        weight += examples.total_weight
    return totals / weight


def _unsolvable() -> FitFailed:
    return FitFailed(
        "singular",
        "The kernel matrix is singular to working precision; raise alpha or lower gamma.",
    )


def _approximated(solution: "Solution") -> Notice:
    return Notice(
        code="approximated",
        message=f"Kernel ridge is exact up to {sizing.EXACT_ROWS:,} rows. It fitted "
        f"{solution.rows:,} rows through a Nyström approximation with "
        f"{len(solution.sums.centres):,} landmarks.",
    )
