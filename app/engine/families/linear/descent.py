"""Gradient descent with a learning rate, in full or small batches, with proximal L1 steps."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
from pydantic import Field

from app.engine.base import Floats
from app.engine.families.estimator import Shape
from app.engine.families.linear.design import expanded
from app.engine.families.linear.penalties import optima
from app.engine.families.linear.problem import Problem
from app.engine.families.linear.solvers import Solver, SolverResult, SolverTask
from app.errors import FitFailed, InvalidInput, Notice

MAX_BATCHED_BYTES = 2**31
# More cells than this no longer fit the processor's caches.
MOST_DOUBLE_CELLS = 2**23
# The "bold driver" rule: back off sharply, and speed up gently.
RATE_CUT = 0.5
RATE_GROWTH = 1.05
# Where nothing moves any more, the rate would grow until it overflowed.
MAX_RATE = 1e100
# A run that ends within this share of the best objective has converged.
NEAR_OPTIMUM = 0.01
# So has one whose excess is lost beside the target's variance, or in the rounding of its mean.
NEGLIGIBLE_OF_VARIANCE = 1e-6
NEGLIGIBLE_OF_LEVEL = 1e-12
ROUNDING = 1e-9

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
        numbers_a_row = terms + 3  # with the intercept, the target and the shuffle
        needed = np.dtype(float).itemsize * shape.rows * numbers_a_row
        if not self._takes_whole(shape.rows) and needed > MAX_BATCHED_BYTES:
            raise InvalidInput(
                "too_large",
                f"Small batches keep every row in memory, and {shape.rows:,} rows of {terms:,} "
                f"terms take {needed / 2**30:.1f} GiB, over the limit of "
                f"{MAX_BATCHED_BYTES // 2**30} GiB; leave out batch_size, or use fewer terms.",
            )

    def solve(self, task: SolverTask) -> SolverResult:
        with np.errstate(over="ignore", invalid="ignore"):
            solution = self._descend(task)
        errors = task.problem.loss.errors
        if errors(solution) > errors(np.zeros_like(solution)) * (1 + ROUNDING):
            raise self._diverged("ended worse than predicting zero")
        return SolverResult(solution, _shortfall(task, solution))

    def _descend(self, task: SolverTask) -> Floats:
        problem = task.problem
        one_pass = self._pass(task)
        state = np.zeros(problem.size + 1)
        rate = self.learning_rate
        previous = math.nan
        for done in task.budget.while_time_lasts(range(1, self.iterations + 1)):
            one_pass(state, rate)
            solution = problem.solutions(state[:-1], state[-1])
            error = float(problem.loss.errors(solution))
            objective = error / 2 + task.strength.cost(state[:-1])
            if not math.isfinite(objective):
                raise self._diverged(f"overflowed in pass {done}")
            task.monitor.record(error, task.held_errors(solution[None])[0], rate)
            task.monitor.advance(done / self.iterations)
            if abs(previous - objective) < self.tolerance * previous:
                break
            if self.schedule == "adaptive" and done > 1:
                change = RATE_CUT if objective > previous else RATE_GROWTH
                rate = min(rate * change, MAX_RATE)
            previous = objective
        return solution

    def _pass(self, task: SolverTask) -> Pass:
        if self._takes_whole(task.problem.count):
            return _full_batch(task)
        return _small_batches(task, self.batch_size or 0, self.shuffle)

    def _takes_whole(self, rows: int) -> bool:
        return self.batch_size is None or self.batch_size >= rows

    def _diverged(self, what: str) -> FitFailed:
        return FitFailed(
            "diverged",
            f"Gradient descent {what}; lower learning_rate from {self.learning_rate:g}, or leave "
            "out the solver, which then needs no rate.",
        )


def _full_batch(task: SolverTask) -> Pass:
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


def _small_batches(task: SolverTask, size: int, shuffle: bool) -> Pass:
    from app.engine.families.linear import loops

    problem = task.problem
    unit = problem.empty_error**0.5 or 1.0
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
    """Row-major [terms less the origin, 1 if there is an intercept, (y − level) / unit].

    Each is multiplied by the root of its relative weight, which weights its squared error.
    """
    loss = problem.loss
    sums = loss.sums
    origin = loss.mean + problem.origin * loss.scale
    mean_weight = sums.moments.weight / problem.count
    rows = np.empty((problem.count, problem.size + 2), precision)
    start = 0
    for examples in sums.rows.examples():
        sums.monitor.advance()
        for piece in expanded(sums.design.expansion, examples):
            terms = piece.inputs.T[loss.columns].T
            terms -= origin
            terms *= 1 / loss.scale
            place = rows[start : start + len(piece)]
            place[:, :-2] = terms
            place[:, -2] = problem.intercept
            place[:, -1] = (piece.net_target - problem.level) / unit
            if piece.is_weighted or mean_weight != 1:
                place *= np.sqrt(piece.weight / mean_weight)[:, None]
            start += len(piece)
    return rows


def _shortfall(task: SolverTask, solution: Floats) -> Notice | None:
    problem = task.problem
    [optimum], _ = optima(problem, [task.strength], task.monitor)
    reached, best = (
        float(problem.loss.errors(each)) + 2 * task.strength.cost(each[:-1])
        for each in (solution, optimum)
    )
    negligible = (
        NEGLIGIBLE_OF_VARIANCE * problem.empty_error + NEGLIGIBLE_OF_LEVEL * problem.level**2
    )
    if reached <= best * (1 + NEAR_OPTIMUM) + negligible:
        return None
    measure = "penalised error" if any(task.strength) else "MSE"
    return Notice(
        code="not_converged",
        message=f"Gradient descent stopped with a training {measure} of {reached:.4g}, where "
        f"{best:.4g} is possible; raise iterations, change learning_rate or leave out the solver.",
    )
