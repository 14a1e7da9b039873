"""Scores candidates on the inner split that all tuning shares."""

import math
from collections.abc import Sequence
from functools import partial

from app.engine.data.rows import Rows
from app.engine.families.estimator import E, Estimator, Outcome
from app.engine.monitor import Monitor
from app.engine.numerics.parallel import parallel_map
from app.errors import FitFailed


def cross_validate(candidates: Sequence[Estimator], rows: Rows, monitor: Monitor) -> list[Outcome]:
    """Each tuned candidate's pooled out-of-fold error, or why it failed."""
    folds = rows.folds()
    weights = [held.total_weight() for _, held in folds]
    by_fold = []
    for errors in parallel_map(partial(_fold_errors, candidates, monitor, 1 / len(folds)), folds):
        by_fold.append(errors)
        monitor.advance(len(by_fold) / len(folds))
    return [_pool(errors, weights) for errors in zip(*by_fold, strict=True)]


def best_of(candidates: Sequence[E], outcomes: Sequence[Outcome]) -> E:
    """The candidate of least error, the earliest on a tie. If all failed, the first failure."""
    errors = [math.inf if isinstance(outcome, FitFailed) else outcome for outcome in outcomes]
    best = errors.index(min(errors))
    outcome = outcomes[best]
    if isinstance(outcome, FitFailed):
        raise outcome
    return candidates[best]


def _fold_errors(
    candidates: Sequence[Estimator], monitor: Monitor, weight: float, fold: tuple[Rows, Rows]
) -> list[Outcome]:
    errors: dict[int, Outcome] = {}
    for family in dict.fromkeys(type(each) for each in candidates):
        members = {i: each for i, each in enumerate(candidates) if type(each) is family}
        step = monitor.portion(weight * len(members) / len(candidates))
        outcomes = family.held_out_errors(list(members.values()), *fold, step)
        errors.update(zip(members, outcomes, strict=True))
    return [errors[index] for index in range(len(candidates))]


def _pool(errors: Sequence[Outcome], weights: Sequence[float]) -> Outcome:
    total = 0.0
    for error, weight in zip(errors, weights, strict=True):
        if isinstance(error, FitFailed):
            return error
        total += error * weight
    if not math.isfinite(total):
        return FitFailed(
            "diverged", "The fit's predictions overflow; use fewer terms or a penalty."
        )
    return total / sum(weights)
