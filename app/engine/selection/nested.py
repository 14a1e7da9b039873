"""Fits the served model, and scores the same procedure on each fold of the validation.

Choosing is part of fitting: each fold makes its own choices, on an inner split of its own rows.
"""

from dataclasses import dataclass
from functools import partial

from app.engine.base import Integers
from app.engine.budget import Budget
from app.engine.data.partition import Fold
from app.engine.data.rows import Rows
from app.engine.families.estimator import Estimator, Fit, Tuned
from app.engine.monitor import Monitor
from app.engine.numerics.parallel import parallel_map
from app.engine.selection.assessment import Assessment, assess
from app.engine.selection.planning import Plan
from app.engine.selection.search import choose

# For the progress bar alone: tuning is about five fits, and a refit one more.
TUNING_PROGRESS = 0.84
REFIT_PROGRESS = 0.17

# Of the time left, what tuning takes before one fit, and before a scored fit and a refit.
TUNING_TIME = 0.65
TUNING_TIME_BEFORE_REFIT = 0.5
# The scored fit gets less than the refit, so that its score does not flatter the served model.
SCORED_FIT_TIME = 0.44


@dataclass(frozen=True)
class Validated:
    tuned: Tuned[Estimator]
    fit: Fit
    assessments: list[Assessment]
    """One for each fold."""


def fit_and_validate(
    plan: Plan, served: Rows, sampled: Integers, monitor: Monitor, budget: Budget
) -> Validated:
    """`sampled` are the numbers of the rows whose predictions are kept."""
    folds = served.source.partition.folds
    if plan.validation.refits:
        return _score_then_refit(plan, served, sampled, monitor, budget)
    if folds and folds[0].train == served.parts:
        return _fit_fold(plan, served, sampled, folds[0], monitor, budget)
    # The served model goes first: its history is the one that users watch.
    share = 1 / (len(folds) + 1)
    seconds = share * budget.seconds_left
    step = monitor.portion(share, records=True)
    tuned, fit = _tune_and_fit(plan, served, None, step, Budget(seconds))
    assessments = []
    work = partial(_score_fold, plan, served, sampled, monitor, share, seconds)
    for done, assessment in enumerate(parallel_map(work, folds), start=2):
        assessments.append(assessment)
        monitor.advance(done * share)
    return Validated(tuned, fit, assessments)


def _score_then_refit(
    plan: Plan, served: Rows, sampled: Integers, monitor: Monitor, budget: Budget
) -> Validated:
    [fold] = served.source.partition.folds
    train, held = served.split(fold)
    scoring = monitor.portion(1 - REFIT_PROGRESS)
    tuned = _tune(plan, train, scoring, budget.share(TUNING_TIME_BEFORE_REFIT))
    step = scoring.portion(1 - scoring.progress)
    scored = tuned.estimator.fit(train, step, budget.share(SCORED_FIT_TIME))
    assessment = assess(scored.predictor, held, sampled, scoring)
    scoring.advance(1.0)
    fit = tuned.estimator.fit(served, monitor.portion(REFIT_PROGRESS, records=True), budget)
    return Validated(tuned, fit, [assessment])


def _score_fold(
    plan: Plan,
    served: Rows,
    sampled: Integers,
    monitor: Monitor,
    share: float,
    seconds: float,
    fold: Fold,
) -> Assessment:
    validated = _fit_fold(plan, served, sampled, fold, monitor.portion(share), Budget(seconds))
    return validated.assessments[0]


def _fit_fold(
    plan: Plan, served: Rows, sampled: Integers, fold: Fold, monitor: Monitor, budget: Budget
) -> Validated:
    train, held = served.split(fold)
    tuned, fit = _tune_and_fit(plan, train, held if monitor.records else None, monitor, budget)
    return Validated(tuned, fit, [assess(fit.predictor, held, sampled, monitor)])


def _tune_and_fit(
    plan: Plan, rows: Rows, held: Rows | None, monitor: Monitor, budget: Budget
) -> tuple[Tuned[Estimator], Fit]:
    tuned = _tune(plan, rows, monitor, budget.share(TUNING_TIME))
    step = monitor.portion(1 - monitor.progress, records=True)
    fit = tuned.estimator.fit(rows, step, budget, held)
    monitor.advance(1.0)
    return tuned, fit


def _tune(plan: Plan, rows: Rows, monitor: Monitor, budget: Budget) -> Tuned[Estimator]:
    share = TUNING_PROGRESS if plan.tunes else 0.0
    tuned = choose(plan.candidates, rows, monitor.portion(share), budget)
    monitor.advance(share)
    return tuned
