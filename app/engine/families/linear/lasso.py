"""Minimises wᵀGw/2 − cᵀw + l1·‖w‖₁ + l2·‖w‖²/2 along a path of penalties.

Coordinate descent with warm starts (Friedman, Hastie and Tibshirani, 2010) finds the terms in
use. It crawls where terms are alike, as a basis's are, so Newton steps then settle their weights.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg.lapack import dposv

from app.engine.base import Floats
from app.engine.families.linear.loops import descend_coordinates
from app.engine.families.linear.problem import Problem
from app.engine.monitor import Monitor

# The duality gap that counts as closed, as a share of the target's variance.
GAP_TOLERANCE = 1e-11
# Coordinate descent that needs more sweeps than this is crawling.
PLAIN_SWEEPS = 40
# From then on, each round is Newton steps and then a few sweeps, which let new terms enter.
SWEEPS_PER_ROUND = 2
MAX_ROUNDS = 200
# The largest fall in l1 that still counts as a warm start. A larger one is taken in steps.
WARM_RATIO = 0.6
MAX_WARM_STEPS = 40
# This share of the trace, added to the diagonal, lets a Newton step through on collinear terms.
DAMPING = 1e-13


def lasso_path(problem: Problem, l1: Floats, l2: Floats, monitor: Monitor) -> tuple[Floats, bool]:
    """The weights for each pair of strengths, and whether every duality gap was closed."""
    descent = _Descent(problem, monitor)
    reached = True
    weights = np.empty((len(l1), problem.size))
    # The descent starts with every weight at zero, which is the optimum from this l1 upwards.
    previous_l1 = float(np.abs(problem.target).max(initial=0.0))
    strongest_first = np.argsort(-l1, kind="stable")
    for done, index in enumerate(strongest_first, start=1):
        for step_l1 in _warm_steps(previous_l1, l1[index]):
            descent.settle(step_l1, l2[index])
        reached &= descent.settle(l1[index], l2[index])
        weights[index] = descent.weights
        previous_l1 = float(l1[index])
        monitor.advance(done / len(l1))
    return weights, reached


def _warm_steps(start: float, goal: float) -> Iterator[float]:
    """Falling values of l1 between the two, each a warm start for the next."""
    l1 = start
    for _ in range(MAX_WARM_STEPS):
        l1 *= WARM_RATIO
        if l1 <= goal:
            return
        yield l1


class _Descent:
    def __init__(self, problem: Problem, monitor: Monitor) -> None:
        self.weights = np.zeros(problem.size)
        self._gram = problem.gram
        self._target = problem.target.copy()
        self._variance = float(problem.products[-1, -1])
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
        return descend_coordinates(
            self._gram, self._target, self.weights, self._variance, l1, l2, GAP_TOLERANCE, sweeps
        )

    def _solve_with_these_signs(self, l1: float, l2: float) -> None:
        """Newton steps on the weights in use, each cut short where a weight reaches zero."""
        used = self.weights.nonzero()[0]
        while len(used):
            weights = self.weights[used]
            gram = self._gram.take(used, axis=0).take(used, axis=1)
            downhill = self._target[used] - gram @ weights - l2 * weights - l1 * np.sign(weights)
            diagonal = slice(None, None, len(used) + 1)
            gram.flat[diagonal] += l2 + DAMPING * gram.trace()
            _, step, failed = dposv(gram.T, downhill, overwrite_a=True)
            if failed:
                return
            # At 1, the whole step takes a weight exactly to zero; above 1, across it.
            towards_zero = -step / weights
            first = towards_zero.argmax()
            self.weights[used] += step / max(1.0, towards_zero[first])
            if towards_zero[first] < 1:
                return
            self.weights[used[first]] = 0.0
            used = self.weights.nonzero()[0]
