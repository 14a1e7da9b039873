"""Ranks terms by how much the fit needs them: forward selection, then backward elimination."""

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.families.linear.problem import Problem
from app.engine.monitor import Monitor

# Elimination costs the cube of the terms that it starts from.
MAX_RANKED = 300
# A term with less of its variance left unexplained than this repeats those already chosen.
REDUNDANT = 1e-10
# Errors, relative to an empty model's, that differ by less than this differ only by rounding.
ERROR_ROUNDING = 1e-12


def pruning_path(problem: Problem, ridge: float, monitor: Monitor) -> tuple[Integers, Floats]:
    """Terms, the most needed first; and in row k, the weights when the first k are kept."""
    gram = problem.gram + ridge * np.eye(problem.size)
    # Elimination needs a start that the rows determine well: two terms to three rows at most.
    well_determined = max(1, problem.count * 2 // 3)
    limit = min(problem.size, MAX_RANKED, well_determined)
    ranked = _forward_selection(gram, problem.target, limit)
    inverse = np.linalg.inv(gram[np.ix_(ranked, ranked)])
    weights = inverse @ problem.target[ranked]
    path = np.zeros((len(ranked) + 1, problem.size))
    for size in range(len(ranked), 0, -1):
        monitor.advance()
        path[size, ranked[:size]] = weights
        cost_of_dropping = weights**2 / inverse.diagonal()
        weakest = int(cost_of_dropping.argmin())
        last = size - 1
        # Move the weakest term to the end: in the ranking, the weights, the rows and the columns.
        for array in (ranked, weights, inverse, inverse.T):
            array[[weakest, last]] = array[[last, weakest]]
        weights, inverse = _without_last(weights, inverse)
    return ranked, path


def _without_last(weights: Floats, inverse: Floats) -> tuple[Floats, Floats]:
    """The best weights and the inverse Gram matrix of all terms but the last, with no new solve."""
    share = inverse[:-1, -1] / inverse[-1, -1]
    other_weights = weights[:-1] - share * weights[-1]
    other_inverse = inverse[:-1, :-1] - share[:, None] * inverse[-1, :-1]
    return other_weights, other_inverse


def _forward_selection(gram: Floats, target: Floats, limit: int) -> Integers:
    """Greedily add the term that lowers the error most: a pivoted Cholesky factorisation."""
    chosen: list[int] = []
    factor = np.zeros((limit, len(gram)))
    # Of each term, given those chosen: its variance, and its covariance with the residual.
    unexplained = gram.diagonal().copy()
    covariance = target.copy()
    for size in range(limit):
        useful = np.flatnonzero(unexplained > REDUNDANT * gram.diagonal())
        if not len(useful):
            break
        gains = covariance[useful] ** 2 / unexplained[useful]
        best = int(useful[gains.argmax()])
        pivot = unexplained[best] ** 0.5
        factor[size] = (gram[best] - factor[:size, best] @ factor[:size]) / pivot
        covariance -= factor[size] * (covariance[best] / pivot)
        unexplained -= factor[size] ** 2
        chosen.append(best)
    return np.array(chosen, dtype=int)


def fewest_supported(errors: Floats, shares: Floats) -> int:
    """The first column within one standard error of the best, of errors by (fold, column).

    The `shares` are the folds' weights. Columns are compared fold by fold, so that a fold which
    is hard for all of them adds nothing to the standard error.
    """
    best = (shares @ errors).argmin()
    excess = errors - errors[:, [best]]
    mean_excess = shares @ excess
    degrees = max(1, len(shares) - 1)
    standard_error = np.sqrt(shares @ np.square(excess - mean_excess) / degrees)
    supported = mean_excess <= standard_error + ERROR_ROUNDING
    return int(supported.argmax())
