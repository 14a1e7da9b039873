"""What a solver is, and the two that end at the optimum."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from app.engine.base import Floats, Spec
from app.engine.budget import Budget
from app.engine.families.estimator import Shape
from app.engine.families.linear.penalties import Strength, optima
from app.engine.families.linear.problem import Loss, Problem
from app.engine.monitor import Monitor
from app.errors import Notice

# The curve is only for show, and this many points draw it well.
MAX_STEPS = 60
# Stopping short of the line's minimum breaks the zigzag (Raydan and Svaiter, 2002).
RELAXATION = 0.7
# As a share of all that the optimum gains over zero weights.
CLOSE_ENOUGH = 1e-6


@dataclass(frozen=True)
class SolverTask:
    problem: Problem
    strength: Strength
    plain: bool
    """Whether there is neither a basis nor a penalty."""
    held: Loss | None
    monitor: Monitor
    budget: Budget

    def record(self, solutions: Floats) -> None:
        """Add a point of history for each solution."""
        if not self.monitor.records:
            return
        train = self.problem.loss.errors(solutions).tolist()
        for error, held in zip(train, self.held_errors(solutions), strict=True):
            self.monitor.record(error, held)

    def held_errors(self, solutions: Floats) -> list[float] | list[None]:
        if self.held is None or not self.monitor.records:
            return [None] * len(solutions)
        with np.errstate(over="ignore", invalid="ignore"):
            errors = self.held.errors(solutions)
        finite: list[float] = np.fmin(errors, np.finfo(float).max).tolist()
        return finite


@dataclass(frozen=True)
class SolverResult:
    solution: Floats
    shortfall: Notice | None = None
    """Set if the solver stopped before the optimum."""


class Solver(Spec):
    ends_at_optimum: ClassVar[bool] = True

    def check(self, shape: Shape, terms: int) -> None:
        """Raise InvalidInput if the job is too large for this solver."""

    def solve(self, task: SolverTask) -> SolverResult:
        raise NotImplementedError


class Exact(Solver):
    """Straight to the optimum: by a factorisation, or with an L1 penalty by coordinate descent."""

    kind: Literal["exact"] = "exact"

    def solve(self, task: SolverTask) -> SolverResult:
        result = _optimum(task)
        task.record(result.solution[None])
        return result


class Automatic(Solver):
    """Ends at the optimum. A plain linear model first descends, so that its history is a curve."""

    kind: Literal["auto"] = "auto"

    def solve(self, task: SolverTask) -> SolverResult:
        result = _optimum(task)
        if task.plain and task.monitor.records:
            task.record(_steepest_descent(task.problem, result.solution))
        task.record(result.solution[None])
        return result


def _optimum(task: SolverTask) -> SolverResult:
    [solution], reached = optima(task.problem, [task.strength], task.monitor)
    if reached:
        return SolverResult(solution)
    message = "Coordinate descent stopped short of the optimum; raise alpha or use fewer terms."
    return SolverResult(solution, Notice(code="not_converged", message=message))


def _steepest_descent(problem: Problem, optimum: Floats) -> Floats:
    """The solutions on the way down from zero weights, until the optimum is near."""
    steps: list[Floats] = []
    gram = problem.gram
    weights = np.zeros(problem.size)
    slope = problem.target.copy()
    best = optimum[:-1]
    near = CLOSE_ENOUGH * (slope @ best)
    while len(steps) < MAX_STEPS and slope @ (best - weights) > near:
        bent = gram @ slope
        curvature = slope @ bent
        if not curvature > 0:
            break
        rate = RELAXATION * (slope @ slope) / curvature
        weights = weights + rate * slope
        slope = slope - rate * bent
        steps.append(weights)
    return problem.solutions(np.reshape(steps, (len(steps), problem.size)))
