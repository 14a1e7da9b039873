"""Left-out options, chosen by scoring a whole path of fits on each inner fold."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from app.engine.base import Floats
from app.engine.data.rows import Rows
from app.engine.families.linear.design import Basis, Sums
from app.engine.families.linear.penalties import Penalty, Strength, optima
from app.engine.families.linear.problem import Problem
from app.engine.families.linear.pruning import fewest_supported, pruning_path
from app.engine.monitor import Monitor
from app.engine.numerics.parallel import parallel_map

# Stands for an error that overflowed, and can still be squared and summed.
OVERFLOWED = 1e100

Path = Callable[[Problem, Monitor], Floats]
"""Gives the solutions to compare."""


@dataclass(frozen=True)
class Setting:
    """All that it takes to turn rows into a least-squares problem."""

    basis: Basis
    intercept: bool

    def problem(self, rows: Rows, monitor: Monitor) -> Problem:
        design = self.basis.design(rows, monitor.portion(0.2))
        return Problem.of(Sums(design, rows, monitor.portion(0.8)), self.intercept)


@dataclass(frozen=True)
class Tuning:
    setting: Setting
    rows: Rows
    folds: list[tuple[Rows, Rows]]

    def best_alpha(self, penalty: Penalty, monitor: Monitor) -> float:
        problem = self.setting.problem(self.rows, monitor.portion(0.3))
        alphas = penalty.path(problem).tolist()
        path = partial(_penalised, [penalty.strength(alpha) for alpha in alphas])
        errors, shares = self._fold_errors(path, problem, monitor.portion(0.7))
        return float(alphas[(shares @ errors).argmin()])

    def best_size(self, ridge: float, monitor: Monitor) -> int:
        """How many terms validation supports."""
        problem = self.setting.problem(self.rows, monitor.portion(0.3))
        path = partial(_pruned, ridge, problem.size)
        return fewest_supported(*self._fold_errors(path, problem, monitor.portion(0.7)))

    def _fold_errors(self, path: Path, whole: Problem, monitor: Monitor) -> tuple[Floats, Floats]:
        """Errors by (fold, solution), relative to an empty model's; and each fold's share."""
        work = partial(_score, self.setting, path, monitor, 1 / len(self.folds))
        errors, weights = zip(*parallel_map(work, self.folds), strict=True)
        relative = np.array(errors) / (whole.empty_error or 1.0)
        return np.fmin(relative, OVERFLOWED), np.array(weights) / sum(weights)


def _score(
    setting: Setting, path: Path, parent: Monitor, share: float, fold: tuple[Rows, Rows]
) -> tuple[Floats, float]:
    """The error of each solution, and the weight of the held rows."""
    train, held = fold
    monitor = parent.portion(share)
    problem = setting.problem(train, monitor.portion(0.5))
    solutions = path(problem, monitor.portion(0.5))
    monitor.advance(1.0)
    held_sums = problem.held_sums(held, monitor)
    return held_errors(problem, held_sums, solutions), held_sums.moments.weight


def held_errors(problem: Problem, held: Sums, solutions: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        return problem.loss_on(held).errors(solutions)


def _penalised(strengths: list[Strength], problem: Problem, monitor: Monitor) -> Floats:
    return optima(problem, strengths, monitor)[0]


def _pruned(ridge: float, terms: int, problem: Problem, monitor: Monitor) -> Floats:
    """The fits that keep 0, 1, … terms, and last of all the unpruned one."""
    _, path = pruning_path(problem, ridge, monitor)
    by_size = path[np.minimum(np.arange(terms), len(path) - 1)]
    return problem.solutions(np.vstack([by_size, problem.ridge(np.array([ridge]))]))
