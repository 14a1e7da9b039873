"""Gradient descent with a learning rate, in full or small batches, with proximal L1 steps."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
from pydantic import Field

from app.engine.base import Floats
from app.engine.families.estimator import Shape
from app.engine.families.linear.penalties import optima
from app.engine.families.linear.problem import Problem
from app.engine.families.linear.solvers import Result, Solver, Task
from app.errors import FitFailed, InvalidInput, Notice

MAX_BATCHED_BYTES = 2**31
MOST_DOUBLE_CELLS = 2**23
RATE_CUT = 0.5
RATE_GROWTH = 1.05
# Where nothing moves any more, the rate would grow until it overflowed.
MAX_RATE = 1e100
NEAR_OPTIMUM = 0.01

Pass = Callable[[Floats, float], None]
"""Moves the state, [weights, the prediction at the problem's origin], at a learning rate."""


class GradientDescent(Solver):
    """Starts at zero and steps against the gradient of each batch of rows."""

    kind: Literal["gradient_descent"] = "gradient_descent"
    learning_rate: float = Field(0.1, gt=0, le=MAX_RATE)
    """The rate of the first pass."""
    iterations: int = Field(100, ge=1, le=10_000_000)
    """Passes over the rows."""
    batch_size: int | None = Field(None, ge=1)
    """Rows in each step; null for all of them."""
    schedule: Literal["adaptive", "constant"] = "adaptive"
    """`adaptive` halves the rate after a pass that did worse, and otherwise raises it by 5%."""
    shuffle: bool = True
    """Whether each pass takes the rows in a new order."""
    tolerance: float = Field(0.0, ge=0)
    """Stop once a pass changes the objective by less than this fraction; 0 never stops early."""

    ends_at_optimum = False

    def check(self, shape: Shape, terms: int) -> None:
        needed = 8 * shape.rows * (terms + 3)
        if (self.batch_size or shape.rows) < shape.rows and needed > MAX_BATCHED_BYTES:
            raise InvalidInput(
                "too_large",
                f"Small batches keep every row in memory, and {shape.rows:,} rows of {terms:,} "
                f"terms take {needed / 2**30:.1f} GiB, over the limit of "
                f"{MAX_BATCHED_BYTES // 2**30} GiB; leave out batch_size, or use fewer terms.",
            )

    def solve(self, task: Task) -> Result:
        with np.errstate(over="ignore", invalid="ignore"):
            solution = self._descend(task)
        errors = task.problem.loss.errors
        if errors(solution) > errors(np.zeros_like(solution)) * (1 + 1e-9):
            raise self._diverged("ended worse than predicting zero")
        return Result(solution, _shortfall(task, solution))

    def _descend(self, task: Task) -> Floats:
        problem = task.problem
        one_pass = self._pass(task)
        state = np.zeros(problem.size + 1)
        rate = self.learning_rate
        previous = math.nan
        for done in range(1, self.iterations + 1):
            one_pass(state, rate)
            solution = problem.solutions(state[:-1], state[-1])
            error = float(problem.loss.errors(solution))
            if not math.isfinite(objective := error / 2 + task.strength.cost(state[:-1])):
                raise self._diverged(f"overflowed in pass {done}")
            task.monitor.record(error, task.held_errors(solution[None])[0], rate)
            task.monitor.advance(done / self.iterations)
            if abs(previous - objective) < self.tolerance * previous:
                break
            if self.schedule == "adaptive" and done > 1:
                rate = min(rate * (RATE_CUT if objective > previous else RATE_GROWTH), MAX_RATE)
            previous = objective
        return solution

    def _pass(self, task: Task) -> Pass:
        if self.batch_size is None or self.batch_size >= task.problem.count:
            return _full_batch(task)
        return _small_batches(task, self.batch_size, self.shuffle)

    def _diverged(self, what: str) -> FitFailed:
        return FitFailed(
            "diverged",
            f"Gradient descent {what}; lower learning_rate from {self.learning_rate:g}, or leave "
            "out the solver, which then needs no rate.",
        )


def _full_batch(task: Task) -> Pass:
    problem = task.problem
    l1, l2 = task.strength
    gram = problem.gram
    target = problem.target
    level = problem.level

    def one_pass(state: Floats, rate: float) -> None:
        weights = state[:-1]
        weights -= rate * (gram @ weights - target + l2 * weights)
        if l1:
            weights -= weights.clip(-rate * l1, rate * l1)
        state[-1] -= rate * (state[-1] - level)

    return one_pass


def _small_batches(task: Task, size: int, shuffle: bool) -> Pass:
    from app.engine.families.linear import loops

    problem = task.problem
    unit = float(task.problem.products[-1, -1]) ** 0.5 or 1.0
    # Fetching shuffled rows is bound by memory, and their noise dwarfs single precision's.
    compact = shuffle and problem.count * problem.size > MOST_DOUBLE_CELLS
    rows = _standardised_rows(problem, unit, np.float32 if compact else np.float64)
    order = np.arange(problem.count, dtype=np.int32)
    random = np.random.default_rng(problem.loss.sums.rows.seed)
    penalised = np.append(np.ones(problem.size), 0.0)
    l1 = task.strength.l1 / unit * penalised
    l2 = task.strength.l2 * penalised
    level = problem.level * (1 - penalised)

    def one_pass(state: Floats, rate: float) -> None:
        if shuffle:
            loops.shuffle(order, random.random(len(order)))
        scaled = (state - level) / unit
        loops.descend_batches(rows, order, scaled, size, rate, l1, l2)
        state[:] = scaled * unit + level

    return one_pass


def _standardised_rows(problem: Problem, unit: float, precision: type[np.floating]) -> Floats:
    """Row-major [terms less the origin, 1 if there is an intercept, (y − level) / unit]."""
    loss = problem.loss
    rows = np.empty((problem.count, problem.size + 2), precision)
    end = 0
    expansion = loss.sums.design.expansion
    zero = loss.mean + problem.origin * loss.scale
    for X, y in loss.sums.rows.blocks():
        loss.sums.monitor.advance()
        for chunk in expansion.chunks(len(y)):
            terms = expansion.expand(X[chunk]).T[loss.columns].T
            terms -= zero
            terms *= 1 / loss.scale
            start = end
            end = end + len(terms)
            rows[start:end, :-2] = terms
            rows[start:end, -2] = problem.intercept
            rows[start:end, -1] = (y[chunk] - problem.level) / unit
    return rows


def _shortfall(task: Task, solution: Floats) -> Notice | None:
    problem = task.problem
    [optimum], _ = optima(problem, [task.strength], task.monitor)
    reached, best = (
        float(problem.loss.errors(each)) + 2 * task.strength.cost(each[:-1])
        for each in (solution, optimum)
    )
    negligible = 1e-6 * problem.products[-1, -1] + 1e-12 * problem.level**2
    if reached <= best * (1 + NEAR_OPTIMUM) + negligible:
        return None
    measure = "penalised error" if any(task.strength) else "MSE"
    return Notice(
        code="not_converged",
        message=f"Gradient descent stopped with a training {measure} of {reached:.4g}, where "
        f"{best:.4g} is possible; raise iterations, change learning_rate or leave out the solver.",
    )
