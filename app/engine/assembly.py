"""Puts a model together from its fit: the sample of rows, the calibration and the report."""

import numpy as np

from app.engine.data.rows import Rows
from app.engine.data.source import Batch
from app.engine.data.table import Table
from app.engine.families.estimator import Fit
from app.engine.families.scaling import measure_spread
from app.engine.model.coefficients import LinearModel
from app.engine.model.model import Model
from app.engine.model.report import MetricsPair, Report, RowCounts, TermSummary
from app.engine.model.sample import Sample
from app.engine.monitor import Monitor
from app.engine.selection.assessment import Assessment, assess
from app.engine.selection.nested import Validated
from app.engine.selection.planning import Plan
from app.engine.selection.search import SearchResult
from app.engine.selection.splitting import groups_of
from app.engine.trust.calibration import calibrate
from app.engine.trust.diagnosis import diagnose
from app.engine.trust.evidence import Evidence, comparable_folds
from app.engine.trust.leaks import find_leak

# Enough for a 99.9% interval, in a few megabytes. Wide tables keep fewer rows.
MOST_SAMPLE_ROWS = 5000
FEWEST_SAMPLE_ROWS = 500
SAMPLE_CELLS = 500_000
# Beside the scored rows, at least this share more of those that are only trained on.
# Together they make the 6,000 rows that the manual promises at most.
UNSCORED_SHARE = 0.2


def draw_sample(served: Rows) -> Batch:
    """Scored rows first, since intervals need them, and enough others to draw the fit."""
    source = served.source
    fitting = SAMPLE_CELLS // max(1, len(served.terms))
    limit = int(np.clip(fitting, FEWEST_SAMPLE_ROWS, MOST_SAMPLE_ROWS))
    held = tuple(part for fold in source.partition.folds for part in fold.held)
    others = tuple(part for part in served.parts if part not in held)
    batches = [source.sample(held, limit)] if held else []
    if source.partition.count(others):
        room = limit - sum(map(len, batches))
        batches.append(source.sample(others, max(room, int(UNSCORED_SHARE * limit))))
    batch = Batch.joined(batches)
    return batch.take(np.argsort(batch.row_numbers))


def assemble(
    plan: Plan, table: Table, served: Rows, batch: Batch, validated: Validated, monitor: Monitor
) -> Model:
    fit = validated.fit
    numbers = batch.row_numbers
    training = assess(fit.predictor, served, numbers, monitor, fit.fitted)
    validation = sum(validated.assessments, Assessment())
    comparable = [validated.assessments[fold] for fold in comparable_folds(served)]

    out_of_fold = validation.at(numbers)
    fitted = training.at(numbers)
    # Rows that the served model never saw are its hold-out, which validation has predicted.
    fitted = np.where(np.isnan(fitted), out_of_fold, fitted)
    evidence = Evidence(
        spec=plan.recipe.replace(estimator=validated.tuned.estimator),
        scale=served.source.target_scale,
        encoding=served.encoding,
        sample=Sample.of(batch, fitted, out_of_fold),
        tuned=plan.tunes,
        unseen=sum(comparable, Assessment()),
        row_numbers=numbers,
        groups=groups_of(plan, table, numbers),
    )
    metrics = MetricsPair(
        train=training.errors.metrics(),
        validation=validation.errors.metrics() if validated.assessments else None,
    )
    trials = validated.tuned.trials
    return Model(
        spec=evidence.spec,
        target=plan.target_profile.to_schema(),
        never_negative=(plan.target_profile.min or 0) >= 0,
        encoding=served.encoding,
        predictor=fit.predictor,
        output=served.source.output,
        linear=fit.linear,
        calibration=calibrate(evidence),
        report=_report(plan, fit, _term_summary(fit, served, monitor), metrics, evidence),
        history=monitor.history(),
        search=SearchResult.of(trials) if trials else None,
        sample=evidence.sample,
    )


def _term_summary(fit: Fit, served: Rows, monitor: Monitor) -> TermSummary:
    if fit.linear:
        return LinearModel(fit.predictor, fit.linear).summary()
    spread = measure_spread(served, monitor)
    return TermSummary(
        terms=served.terms.names,
        mean=spread.mean[:-1].tolist(),
        variance=spread.variance[:-1].tolist(),
        weights=None,
        bias=None,
    )


def _report(
    plan: Plan, fit: Fit, terms: TermSummary, metrics: MetricsPair, evidence: Evidence
) -> Report:
    leak = find_leak(evidence)
    return Report(
        rows=RowCounts(
            train=metrics.train.n,
            validation=metrics.validation.n if metrics.validation else 0,
            dropped=plan.target_profile.missing,
        ),
        **terms._asdict(),
        metrics=metrics,
        diagnosis=diagnose(evidence, metrics, leak),
        warnings=[*plan.notices, *fit.notices, *(leak.notices() if leak else ())],
    )
