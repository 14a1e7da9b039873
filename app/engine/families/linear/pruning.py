"""Ranks terms by how much the fit needs them: forward selection, then backward elimination."""

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.families.linear.problem import Problem
from app.engine.monitor import Monitor

MOST_RANKED = 300
# A term with less of its variance left unexplained than this repeats those already chosen.
REDUNDANT = 1e-10


def pruning_path(problem: Problem, ridge: float, monitor: Monitor) -> tuple[Integers, Floats]:
    """Terms, the most needed first; and in row k, the weights when the first k are kept."""
    gram = problem.gram + ridge * np.eye(problem.size)
    # Elimination needs a start that the rows determine well.
    limit = min(problem.size, MOST_RANKED, max(1, problem.count * 2 // 3))
    kept = _forward(gram, problem.target, limit)
    inverse = np.linalg.inv(gram[np.ix_(kept, kept)])
    weights = inverse @ problem.target[kept]
    path = np.zeros((len(kept) + 1, problem.size))
    for size in range(len(kept), 0, -1):
        monitor.advance()
        path[size, kept[:size]] = weights
        weakest = int((weights**2 / inverse.diagonal()).argmin())
        last = size - 1
        for array in (kept, weights, inverse, inverse.T):
            array[[weakest, last]] = array[[last, weakest]]
        share = inverse[:last, last] / inverse[last, last]
        weights = weights[:last] - share * weights[last]
        inverse = inverse[:last, :last] - share[:, None] * inverse[last, :last]
    return kept, path


def _forward(gram: Floats, target: Floats, limit: int) -> Integers:
    """Greedily add the term that lowers the error most: a pivoted Cholesky factorisation."""
    chosen: list[int] = []
    factor = np.zeros((limit, len(gram)))
    unexplained = gram.diagonal().copy()
    pull = target.copy()
    for size in range(limit):
        useful = np.flatnonzero(unexplained > REDUNDANT * gram.diagonal())
        if not len(useful):
            break
        best = int(useful[(pull[useful] ** 2 / unexplained[useful]).argmax()])
        pivot = unexplained[best] ** 0.5
        factor[size] = (gram[best] - factor[:size, best] @ factor[:size]) / pivot
        pull -= factor[size] * (pull[best] / pivot)
        unexplained -= factor[size] ** 2
        chosen.append(best)
    return np.array(chosen, dtype=int)


def fewest_supported(errors: Floats, shares: Floats) -> int:
    """The first column within one standard error of the best, of errors by (fold, column)."""
    excess = errors - errors[:, [(shares @ errors).argmin()]]
    mean = shares @ excess
    standard_error = np.sqrt(shares @ np.square(excess - mean) / max(1, len(shares) - 1))
    return int((mean <= standard_error + 1e-12).argmax())
