"""From a recipe and a table to a model."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from app.engine.base import Integers
from app.engine.data.partition import Fold
from app.engine.data.rows import Rows
from app.engine.data.source import Batch, Source, join_batches
from app.engine.data.table import Table
from app.engine.families.estimator import Estimator, Fit, Tuned
from app.engine.families.registry import FAMILIES
from app.engine.model.model import Model
from app.engine.model.report import MetricsPair, Report, RowCounts
from app.engine.model.sample import Sample
from app.engine.monitor import Monitor
from app.engine.numerics.parallel import spread
from app.engine.selection.assessment import Assessment, assess
from app.engine.selection.planning import Plan, plan
from app.engine.selection.recipe import Recipe
from app.engine.selection.search import SearchResult, choose
from app.engine.selection.splitting import groups_of, partition_rows
from app.engine.trust.calibration import calibrate
from app.engine.trust.diagnosis import diagnose
from app.engine.trust.evidence import Evidence, comparable_folds
from app.engine.trust.leaks import find_leak

SAMPLE_ROWS = 5000
SAMPLE_CELLS = 500_000
MIN_SAMPLE_ROWS = 500
# Of a fit that tunes, the share that tuning takes; and of a job, the share that a refit takes.
TUNING_SHARE = 0.84
REFIT_SHARE = 0.17


@dataclass(frozen=True)
class _Outcome:
    tuned: Tuned[Estimator]
    fit: Fit
    scores: list[Assessment]
    """One for each fold."""


def train(recipe: Recipe, table: Table, monitor: Monitor) -> Model:
    settled = plan(recipe, table.profile)
    source = Source(
        table,
        settled.features,
        settled.recipe.categorical,
        settled.target.name,
        recipe.target_transform,
        partition_rows(settled, table),
        recipe.seed,
    )
    served = Rows.of(source, source.partition.served)
    settled.check(len(served.encoding.terms))
    # Solvers and diagnosis test their results for overflow themselves.
    with np.errstate(all="ignore"):
        batch = _draw_sample(served)
        outcome = _fit_and_validate(settled, served, batch.row_numbers, monitor)
        return _assemble(settled, served, batch, outcome, monitor)


def warm_up() -> None:
    """Import every solver and load its compiled loops, so that the first job does not wait."""
    for family in FAMILIES:
        family.warm_up()


def _draw_sample(served: Rows) -> Batch:
    """Scored rows first, since intervals need them, and enough others to draw the fit."""
    source = served.source
    width = max(1, len(served.encoding.terms))
    limit = min(SAMPLE_ROWS, max(MIN_SAMPLE_ROWS, SAMPLE_CELLS // width))
    held = tuple(part for fold in source.partition.folds for part in fold.held)
    others = tuple(part for part in served.parts if part not in held)
    batches = [source.sample(held, limit)] if held else []
    if source.partition.count(others):
        scored = len(batches[0].actual) if held else 0
        batches.append(source.sample(others, max(limit - scored, limit // 5)))
    batch = join_batches(batches)
    return batch.take(np.argsort(batch.row_numbers))


def _fit_and_validate(plan: Plan, served: Rows, sampled: Integers, monitor: Monitor) -> _Outcome:
    source = served.source
    folds = served.source.partition.folds
    if plan.validation.refits:
        scored = _fit_fold(plan, source, sampled, folds[0], monitor.portion(1 - REFIT_SHARE))
        fit = scored.tuned.estimator.fit(served, monitor.portion(REFIT_SHARE, records=True))
        return _Outcome(scored.tuned, fit, scored.scores)
    if folds and folds[0].train == served.parts:
        return _fit_fold(plan, source, sampled, folds[0], monitor)
    # The served model goes first: its history is the one that users watch.
    weight = 1 / (len(folds) + 1)
    tuned, fit = _tune_and_fit(plan, served, None, monitor.portion(weight, records=True))
    scores = []
    work = partial(_score_fold, plan, source, sampled, monitor, weight)
    for done, assessment in enumerate(spread(work, folds), start=2):
        scores.append(assessment)
        monitor.advance(done * weight)
    return _Outcome(tuned, fit, scores)


def _score_fold(
    plan: Plan, source: Source, sampled: Integers, monitor: Monitor, weight: float, fold: Fold
) -> Assessment:
    return _fit_fold(plan, source, sampled, fold, monitor.portion(weight)).scores[0]


def _fit_fold(
    plan: Plan, source: Source, sampled: Integers, fold: Fold, monitor: Monitor
) -> _Outcome:
    rows, held = Rows.of_fold(source, fold)
    tuned, fit = _tune_and_fit(plan, rows, held if monitor.records else None, monitor)
    return _Outcome(tuned, fit, [assess(fit.predictor, held, sampled, monitor)])


def _tune_and_fit(
    plan: Plan, rows: Rows, held: Rows | None, monitor: Monitor
) -> tuple[Tuned[Estimator], Fit]:
    share = TUNING_SHARE if plan.tunes else 0.0
    tuned = choose(plan.candidates, rows, monitor.portion(share))
    monitor.advance(share)
    fit = tuned.estimator.fit(rows, monitor.portion(1 - share, records=True), held)
    monitor.advance(1.0)
    return tuned, fit


def _assemble(plan: Plan, served: Rows, batch: Batch, outcome: _Outcome, monitor: Monitor) -> Model:
    fit = outcome.fit
    numbers = batch.row_numbers
    validation = sum(outcome.scores, Assessment())
    training = assess(fit.predictor, served, numbers, monitor, fit.fitted)
    out_of_fold = validation.at(numbers)
    # Rows that the served model never saw are its hold-out, which validation has predicted.
    fitted = training.at(numbers)
    sample = Sample.of(batch, np.where(np.isnan(fitted), out_of_fold, fitted), out_of_fold)
    spec = plan.recipe.replace(estimator=outcome.tuned.estimator)
    comparable = sum((outcome.scores[fold] for fold in comparable_folds(served)), Assessment())
    groups = groups_of(plan, served.source.table, numbers)
    evidence = Evidence(spec, served.encoding, sample, plan.tunes, comparable, numbers, groups)
    metrics = MetricsPair(
        train=training.errors.metrics(),
        validation=validation.errors.metrics() if outcome.scores else None,
    )
    return Model.model_validate(
        {
            "spec": spec,
            "target": plan.target.to_schema(),
            "never_negative": (plan.target.min or 0) >= 0,
            "encoding": served.encoding,
            "predictor": fit.predictor,
            "calibration": calibrate(evidence),
            "report": _report(plan, fit, metrics, evidence),
            "history": monitor.history(),
            "search": SearchResult.of(trials) if (trials := outcome.tuned.trials) else None,
            "sample": sample,
        }
    )


def _report(plan: Plan, fit: Fit, metrics: MetricsPair, evidence: Evidence) -> Report:
    predictor = fit.predictor
    leak = find_leak(evidence)
    form = predictor.linear_form()
    return Report(
        rows=RowCounts(
            train=metrics.train.n,
            validation=metrics.validation.n if metrics.validation else 0,
            dropped=plan.target.missing,
        ),
        terms=predictor.terms,
        mean=predictor.mean.tolist(),
        variance=predictor.variance.tolist(),
        weights=form[0].tolist() if form else None,
        bias=form[1] if form else None,
        metrics=metrics,
        diagnosis=diagnose(evidence, metrics, leak),
        warnings=[*plan.notices, *fit.notices, *(leak.notices() if leak else ())],
    )
