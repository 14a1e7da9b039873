"""Minimises wᵀGw/2 − cᵀw + l1·‖w‖₁ + l2·‖w‖²/2 along a path of penalties.

Coordinate descent with warm starts (Friedman, Hastie and Tibshirani, 2010) finds the terms in
use. It crawls where terms are alike, as a basis's are, so Newton steps then settle their weights.
"""

import numpy as np
from scipy.linalg.lapack import dposv

from app.engine.base import Floats
from app.engine.families.linear.loops import descend_coordinates
from app.engine.families.linear.problem import Problem
from app.engine.monitor import Monitor

GAP_TOLERANCE = 1e-11
PLAIN_SWEEPS = 40
SWEEPS_PER_ROUND = 2
MAX_ROUNDS = 200
# The largest fall in l1 that still counts as a warm start.
WARM_RATIO = 0.6
MOST_WARM_STEPS = 40
DAMPING = 1e-13


def lasso_path(problem: Problem, l1: Floats, l2: Floats, monitor: Monitor) -> tuple[Floats, bool]:
    """The weights for each pair of strengths, and whether every duality gap was closed."""
    descent = _Descent(problem, monitor)
    reached = True
    weights = np.empty((len(l1), problem.size))
    previous = float(np.abs(problem.target).max(initial=0.0))
    for done, index in enumerate(np.argsort(-l1, kind="stable"), start=1):
        for _ in range(MOST_WARM_STEPS):
            if (previous := previous * WARM_RATIO) <= l1[index]:
                break
            descent.settle(previous, l2[index])
        reached &= descent.settle(l1[index], l2[index])
        weights[index] = descent.weights
        previous = float(l1[index])
        monitor.advance(done / len(l1))
    return weights, reached


class _Descent:
    def __init__(self, problem: Problem, monitor: Monitor) -> None:
        self.weights = np.zeros(problem.size)
        self._gram = problem.gram
        self._target = problem.target.copy()
        self._total = float(problem.products[-1, -1])
        self._monitor = monitor
        self._crawls = False

    def settle(self, l1: float, l2: float) -> bool:
        """Move to the optimum; False if the duality gap stays open."""
        if not self._crawls and self._sweep(l1, l2, PLAIN_SWEEPS):
            return True
        self._crawls = True
        for _ in range(MAX_ROUNDS):
            self._monitor.advance()
            self._solve_with_these_signs(l1, l2)
            if self._sweep(l1, l2, SWEEPS_PER_ROUND):
                return True
        return False

    def _sweep(self, l1: float, l2: float, sweeps: int) -> bool:
        arrays = self._gram, self._target, self.weights
        return bool(descend_coordinates(*arrays, self._total, l1, l2, GAP_TOLERANCE, sweeps))

    def _solve_with_these_signs(self, l1: float, l2: float) -> None:
        """Newton steps on the weights in use, each cut short where a weight reaches zero."""
        while len(used := self.weights.nonzero()[0]):
            weights = self.weights[used]
            gram = self._gram.take(used, axis=0).take(used, axis=1)
            slope = self._target[used] - gram @ weights - l2 * weights - l1 * np.sign(weights)
            gram.flat[:: len(used) + 1] += l2 + DAMPING * gram.trace()
            _, step, failed = dposv(gram.T, slope, overwrite_a=True)
            if failed:
                return
            towards_zero = -step / weights
            first = towards_zero.argmax()
            self.weights[used] += step / max(1.0, towards_zero[first])
            if towards_zero[first] < 1:
                return
            self.weights[used[first]] = 0.0
