"""The linear family: ‖y − ŷ‖²/2n plus a penalty, over a basis's standardised terms."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.engine.base import default_kind
from app.engine.budget import Budget
from app.engine.data.rows import Rows
from app.engine.families.estimator import Fit, Outcome, Shape, Tuned
from app.engine.families.linear.descent import GradientDescent
from app.engine.families.linear.design import Basis, NoBasis
from app.engine.families.linear.fitted import collinearity, linear_form_of, pipeline_of
from app.engine.families.linear.gaussian import Gaussian
from app.engine.families.linear.penalties import ElasticNet, Lasso, Ridge, Strength, optima
from app.engine.families.linear.polynomial import Polynomial
from app.engine.families.linear.problem import Problem
from app.engine.families.linear.pruning import pruning_path
from app.engine.families.linear.solvers import Automatic, Exact, SolverTask
from app.engine.families.linear.spline import BSpline
from app.engine.families.linear.tuning import Setting, Tuning, held_errors
from app.engine.families.preparation import PreparedEstimator
from app.engine.families.sampling import at_most, sampling_notices
from app.engine.families.scoring import ENOUGH_HELD_ROWS
from app.engine.monitor import Monitor
from app.errors import InvalidInput

MAX_TERMS = 5000
# Past this many, a factorisation for every inner fold of every outer fold takes seconds.
COSTLY_TERMS = 500
# Making one term of one row takes as long as this many operations of a matrix product.
TERM_COST = 300
# A pass over all the rows, and about two over the folds.
TUNING_PASSES = 3

_TAG = Field(discriminator="kind")
AnyBasis = Annotated[Polynomial | Gaussian | BSpline, _TAG, default_kind("polynomial")]
AnyPenalty = Annotated[Ridge | Lasso | ElasticNet, _TAG, default_kind("ridge")]
AnySolver = Annotated[Automatic | Exact | GradientDescent, _TAG, default_kind("gradient_descent")]


class Linear(PreparedEstimator):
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

    is_quick = True

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.max_terms is not None and not self.prune:
            raise ValueError("max_terms is an option of pruning; set prune to true")
        if self.reshapes_inputs and not self.intercept:
            raise ValueError("robust scaling and ramps move the origin; leave intercept at true")
        return self

    @classmethod
    def candidates(cls, shape: Shape) -> Sequence[Self]:
        """A plane, whose trend goes on past the data; and a curve for each column."""
        return cls(penalty=Ridge()), cls(penalty=Ridge(), scaling="robust", ramps=32)

    @classmethod
    def warm_up(cls) -> None:
        from app.engine.families.linear import loops

        loops.load()

    @property
    def tunes(self) -> bool:
        return self._needs_size or self._needs_alpha

    def check(self, shape: Shape) -> None:
        terms = self._term_count(shape)
        if terms > MAX_TERMS:
            lower = "lower the basis's degree, knots or centers, or " if self.basis else ""
            raise InvalidInput(
                "too_many_terms",
                f"This model would have {terms:,} terms, over the limit of {MAX_TERMS:,}; "
                f"{lower}use fewer features.",
            )
        self.solver.check(shape, terms)

    def is_costly(self, shape: Shape) -> bool:
        return self.tunes and min(self._term_count(shape), shape.rows) > COSTLY_TERMS

    def tune(self, rows: Rows, monitor: Monitor, budget: Budget) -> Tuned[Self]:
        rows = self._affordable(rows, budget.share(1 / TUNING_PASSES))
        spec = self
        if self.basis:
            spec = spec.replace(basis=self.basis.filled(rows, monitor.portion(0.1)))
        if not self.tunes:
            return Tuned(spec)
        folds = rows.folds(ENOUGH_HELD_ROWS if budget.is_limited else None)
        tuning = Tuning(spec._setting, rows, folds)
        if self.penalty and self._needs_alpha:
            step = monitor.portion(0.45 if self._needs_size else 0.9)
            alpha = tuning.best_alpha(self.penalty, step)
            spec = spec.replace(penalty=self.penalty.replace(alpha=alpha))
        if self._needs_size:
            step = monitor.portion(1 - monitor.progress)
            spec = spec.replace(max_terms=tuning.best_size(spec._strength.l2, step))
        return Tuned(spec)

    def fit(self, rows: Rows, monitor: Monitor, budget: Budget, held: Rows | None = None) -> Fit:
        used = self._affordable(rows, budget)
        reading_share = 0.8 if self.solver.ends_at_optimum else 0.1
        problem = self._setting.problem(used, monitor.portion(reading_share))
        problem = self._pruned(problem, monitor)
        held_loss = None
        if held:
            held_sums = problem.held_sums(held.seen_as(used), monitor.portion(0))
            held_loss = problem.loss_on(held_sums)
        is_plain = not (self.basis or self.penalty)
        solving = monitor.portion(1 - reading_share, records=True)
        task = SolverTask(problem, self._strength, is_plain, held_loss, solving, budget)
        result = self.solver.solve(task)

        is_penalised = any(self._strength)
        is_classical = not (is_penalised or self.prune or result.shortfall)
        form = linear_form_of(problem, result.solution, is_classical)
        collinear = None if is_penalised else collinearity(problem, form.terms)
        notices = [notice for notice in (collinear, result.shortfall) if notice]
        notices += sampling_notices("The linear model", len(used), len(rows))
        monitor.advance(1.0)
        # Weights of reshaped columns would be no coefficients in the data's own units.
        linear = None if used.preparers else form
        return Fit(pipeline_of(problem, result.solution), notices, linear=linear)

    @classmethod
    def held_out_errors(
        cls, candidates: Sequence[Self], train: Rows, held: Rows, monitor: Monitor
    ) -> list[Outcome]:
        """Candidates with nested bases share one pass, and their alphas one factorisation."""
        nests: dict[Hashable, list[Self]] = defaultdict(list)
        for spec in candidates:
            nests[spec._nest].append(spec)
        errors: dict[Linear, Outcome] = {}
        for key, nest in nests.items():
            score = _nested_errors if key else super().held_out_errors
            step = monitor.portion(len(nest) / len(candidates))
            errors.update(zip(nest, score(nest, train, held, step), strict=True))
        return [errors[spec] for spec in candidates]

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
    def _needs_alpha(self) -> bool:
        return self.penalty is not None and self.penalty.alpha is None

    @property
    def _needs_size(self) -> bool:
        return self.prune and self.max_terms is None

    @property
    def _nest(self) -> Hashable:
        """Equal for specs that one pass can serve; None for one that needs a fit of its own."""
        if self.prune or not self.solver.ends_at_optimum:
            return None
        return self._basis.nest, self.intercept, self.scaling, self.ramps

    def _term_count(self, shape: Shape) -> int:
        return self._basis.terms(self.prepared_shape(shape))

    def _affordable(self, rows: Rows, budget: Budget) -> Rows:
        """Prepared, and as many as one pass can take in the time."""
        terms = self._term_count(Shape.of(rows)) + 1
        return self.prepare(at_most(rows, budget.operations_left / (terms * (terms + TERM_COST))))

    def _pruned(self, problem: Problem, monitor: Monitor) -> Problem:
        if self.max_terms is None or self.max_terms >= problem.size:
            return problem
        ranked, _ = pruning_path(problem, self._strength.l2, monitor)
        return problem.keeping(np.sort(ranked[: self.max_terms]))


def _nested_errors(
    nest: Sequence[Linear], train: Rows, held: Rows, monitor: Monitor
) -> list[float]:
    train = nest[0].prepare(train)
    sizes = np.array([spec._basis.terms(Shape.of(train)) for spec in nest])
    largest = nest[int(sizes.argmax())]._setting.problem(train, monitor.portion(0.5))
    held_sums = largest.held_sums(held.seen_as(train), monitor.portion(0))
    errors = np.empty(len(nest))
    for size in np.unique(sizes):
        members = np.flatnonzero(sizes == size).tolist()
        problem = largest.keeping(np.flatnonzero(largest.loss.columns < size))
        step = monitor.portion(0.5 * len(members) / len(nest))
        solutions, _ = optima(problem, [nest[index]._strength for index in members], step)
        errors[members] = held_errors(problem, held_sums, solutions)
        step.advance(1.0)
    return list(map(float, errors))
