"""The linear family: ‖y − ŷ‖²/2n plus a penalty, over a basis's standardised terms."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.engine.base import Floats, default_kind
from app.engine.data.rows import Rows
from app.engine.families.estimator import Estimator, Fit, Shape, Tuned
from app.engine.families.linear.descent import GradientDescent
from app.engine.families.linear.design import Basis, NoBasis, shape_of
from app.engine.families.linear.gaussian import Gaussian
from app.engine.families.linear.inference import Inference
from app.engine.families.linear.penalties import ElasticNet, Lasso, Ridge, Strength, optima
from app.engine.families.linear.polynomial import Polynomial
from app.engine.families.linear.predictor import LinearPredictor
from app.engine.families.linear.problem import Problem
from app.engine.families.linear.pruning import pruning_path
from app.engine.families.linear.solvers import Automatic, Exact, Task
from app.engine.families.linear.spline import BSpline
from app.engine.families.linear.tuning import Setting, held_errors
from app.engine.monitor import Monitor
from app.errors import FitFailed, InvalidInput, Notice

MAX_TERMS = 5000
COSTLY_TERMS = 500
NAMED_TERMS = 8

_TAG = Field(discriminator="kind")
AnyBasis = Annotated[Polynomial | Gaussian | BSpline, _TAG, default_kind("polynomial")]
AnyPenalty = Annotated[Ridge | Lasso | ElasticNet, _TAG, default_kind("ridge")]
AnySolver = Annotated[Automatic | Exact | GradientDescent, _TAG, default_kind("gradient_descent")]


class Linear(Estimator):
    """A weighted sum of the columns, or of the terms that a basis makes of them."""

    kind: Literal["linear"] = "linear"
    basis: AnyBasis | None = None
    """Expands the number columns, so that the model can bend."""
    penalty: AnyPenalty | None = None
    """Holds the weights back, against overfitting."""
    solver: AnySolver = Automatic()
    """How the weights are found."""
    intercept: bool = True
    """False makes the model pass through the origin of the data's own units."""
    prune: bool = False
    """Whether to drop the terms that validation does not support."""
    max_terms: int | None = Field(None, ge=0)
    """How many terms `prune` keeps. Left out, it is chosen by cross-validation."""

    @model_validator(mode="after")
    def _only_pruning_limits_terms(self) -> Self:
        if self.max_terms is not None and not self.prune:
            raise ValueError("max_terms is an option of pruning; set prune to true")
        return self

    @property
    def tunes(self) -> bool:
        return self._needs_size or (self.penalty is not None and self.penalty.alpha is None)

    def check(self, shape: Shape) -> None:
        if (terms := self._basis.terms(shape)) > MAX_TERMS:
            lower = "lower the basis's degree, knots or centers, or " if self.basis else ""
            raise InvalidInput(
                "too_many_terms",
                f"This model would have {terms:,} terms, over the limit of {MAX_TERMS:,}; "
                f"{lower}use fewer features.",
            )
        self.solver.check(shape, terms)

    def is_costly(self, shape: Shape) -> bool:
        return self.tunes and min(self._basis.terms(shape), shape.rows) > COSTLY_TERMS

    def tune(self, rows: Rows, monitor: Monitor) -> Tuned[Self]:
        spec = self
        if self.basis:
            spec = spec.replace(basis=self.basis.filled(rows, monitor.portion(0.1)))
        if self.penalty and self.penalty.alpha is None:
            step = monitor.portion(0.45 if self._needs_size else 0.9)
            alpha = spec._setting.best_alpha(self.penalty, rows, step)
            spec = spec.replace(penalty=self.penalty.replace(alpha=alpha))
        if self._needs_size:
            step = monitor.portion(1 - monitor.progress)
            spec = spec.replace(max_terms=spec._setting.best_size(spec._strength.l2, rows, step))
        return Tuned(spec)

    def fit(self, rows: Rows, monitor: Monitor, held: Rows | None = None) -> Fit:
        reading = 0.8 if self.solver.ends_at_optimum else 0.1
        problem = self._pruned(self._setting.problem(rows, monitor.portion(reading)), monitor)
        held_loss = problem.loss_on(problem.held_sums(held, monitor.portion(0))) if held else None
        plain = not (self.basis or self.penalty)
        solving = monitor.portion(1 - reading, records=True)
        result = self.solver.solve(Task(problem, self._strength, plain, held_loss, solving))
        classical = not (any(self._strength) or self.prune or result.shortfall)
        predictor = _predictor(problem, result.solution, classical)
        collinear = None if any(self._strength) else _collinearity(problem, predictor.terms)
        monitor.advance(1.0)
        return Fit(predictor, [notice for notice in (collinear, result.shortfall) if notice])

    @classmethod
    def held_out_errors(
        cls, candidates: Sequence[Self], train: Rows, held: Rows, monitor: Monitor
    ) -> list[float | FitFailed]:
        """Candidates with nested bases share one pass, and their alphas one factorisation."""
        errors: dict[Linear, float | FitFailed] = {}
        nests: dict[Hashable, list[Self]] = defaultdict(list)
        for spec in candidates:
            direct = spec.solver.ends_at_optimum and not spec.prune
            nests[(spec._basis.nest, spec.intercept) if direct else None].append(spec)
        for key, nest in nests.items():
            score = _nested_errors if key else super().held_out_errors
            step = monitor.portion(len(nest) / len(candidates))
            errors.update(zip(nest, score(nest, train, held, step), strict=True))
        return [errors[spec] for spec in candidates]

    @classmethod
    def warm_up(cls) -> None:
        from app.engine.families.linear import loops

        loops.load()

    @property
    def _basis(self) -> Basis:
        return self.basis or NoBasis()

    @property
    def _setting(self) -> Setting:
        return Setting(self._basis, self.intercept)

    @property
    def _strength(self) -> Strength:
        return self.penalty.strength() if self.penalty else Strength()

    @property
    def _needs_size(self) -> bool:
        return self.prune and self.max_terms is None

    def _pruned(self, problem: Problem, monitor: Monitor) -> Problem:
        if self.max_terms is None or self.max_terms >= problem.size:
            return problem
        ranked, _ = pruning_path(problem, self._strength.l2, monitor)
        return problem.keeping(np.sort(ranked[: self.max_terms]))


def _nested_errors(
    nest: Sequence[Linear], train: Rows, held: Rows, monitor: Monitor
) -> list[float]:
    shape = shape_of(train)
    errors = np.empty(len(nest))
    sizes = np.array([spec._basis.terms(shape) for spec in nest])
    largest = nest[int(sizes.argmax())]._setting.problem(train, monitor.portion(0.5))
    held_sums = largest.held_sums(held, monitor.portion(0))
    for size in np.unique(sizes):
        members = np.flatnonzero(sizes == size).tolist()
        problem = largest.keeping(np.flatnonzero(largest.loss.columns < size))
        step = monitor.portion(0.5 * len(members) / len(nest))
        solutions, _ = optima(problem, [nest[index]._strength for index in members], step)
        errors[members] = held_errors(problem, held_sums, solutions)
        step.advance(1.0)
    return list(map(float, errors))


def _predictor(problem: Problem, solution: Floats, classical: bool) -> LinearPredictor:
    sums = problem.loss.sums
    expansion = sums.design.expansion
    weights = np.zeros(len(sums.mean))
    weights[problem.loss.columns] = solution[:-1]
    return LinearPredictor(
        terms=expansion.names(sums.rows.encoding.terms),
        mean=sums.mean,
        variance=sums.variance,
        expansion=expansion,
        weights=weights,
        bias=solution[-1],
        intercept=problem.intercept,
        inference=Inference.of(problem, solution) if classical else None,
    )


def _collinearity(problem: Problem, names: Sequence[str]) -> Notice | None:
    axes = problem.spectrum.axes
    if len(axes) == problem.size:
        return None
    tied = [names[term] for term in problem.loss.columns[np.square(axes).sum(axis=0) < 1 - 1e-9]]
    more = f" and {len(tied) - NAMED_TERMS} more" if len(tied) > NAMED_TERMS else ""
    return Notice(
        code="collinear",
        message=f"In the training rows, the terms {', '.join(tied[:NAMED_TERMS])}{more} follow "
        "from one another, so they share their effect and no single weight of theirs is "
        "meaningful. Exclude the redundant columns, add rows or add a penalty.",
    )
