"""A verdict on a validated model, with the next step."""

import json

import numpy as np

from app.engine.metrics import Metrics
from app.engine.report import Diagnosis, MetricsPair
from app.engine.target import TargetTransform
from app.engine.trust.evidence import Evidence, ranks, standardised
from app.engine.trust.leaks import Leak
from app.engine.trust.structure import number_codes, strongest_pattern

OVERFIT_RATIO = 2.0
# Shares of the target's variance: the least gap that counts as overfitting, the least skill,
# and the least error in which a pattern is more than rounding.
OVERFIT_GAP, LEAST_SKILL, LEAST_ERROR = 0.02, 0.01, 1e-6
# Where cross-validation chose the model's size, a smaller gap is the price of the best error.
TUNED_OVERFIT_GAP = 0.2


def diagnose(evidence: Evidence, metrics: MetricsPair, leak: Leak | None) -> Diagnosis | None:
    train, validation = metrics.train, metrics.validation
    if validation is None:
        return None
    if leak:
        exclude = json.dumps([*evidence.spec.exclude, *leak.columns], ensure_ascii=False)
        message = (
            f"{leak.finding}, so the score may not hold in use. Unless that is known before the "
            f'outcome, train again with "exclude": {exclude}.'
        )
        return Diagnosis(verdict="suspect", message=message)
    if np.ptp(evidence.sample.actual) == 0:
        message = f"{evidence.spec.target!r} does not vary, so there is nothing to learn."
        return Diagnosis(verdict="no_signal", message=message)
    return _judge_fit(evidence, train, validation)


def _judge_fit(evidence: Evidence, train: Metrics, validation: Metrics) -> Diagnosis:
    variance = float(evidence.sample.actual.var())
    gap = (TUNED_OVERFIT_GAP if evidence.tuned else OVERFIT_GAP) * variance
    if validation.mse > max(OVERFIT_RATIO * train.mse, train.mse + gap):
        step = _next_step(evidence, "more rows", "fewer terms", "a penalty")
        message = (
            f"The RMSE is {validation.rmse:.3g} on unseen rows but {train.rmse:.3g} on the "
            f"training rows. {step}"
        )
        return Diagnosis(verdict="overfit", message=message)
    if train.mse > LEAST_ERROR * variance and (pattern := strongest_pattern(evidence)):
        richer = 'a richer model (a polynomial or bspline basis, or "kind": "auto")'
        message = (
            f"The errors still follow {pattern.about}, which accounts for {pattern.share:.0%} of "
            f"them. {_next_step(evidence, richer)}"
        )
        return Diagnosis(verdict="underfit", message=message)
    return _judge_skill(evidence, validation, variance)


def _judge_skill(evidence: Evidence, validation: Metrics, variance: float) -> Diagnosis:
    skill = 1 - validation.mse / variance if validation.r2 is None else validation.r2
    if skill < max(LEAST_SKILL, min(3 / validation.n, 0.5)):
        message = (
            f"On unseen rows the model does no better than the average (R² {skill:.2f}), and its "
            "errors show no pattern. Try other columns or more rows."
        )
        return Diagnosis(verdict="no_signal", message=message)
    step = _try(_hints(evidence)) or "Predict with interval=0.9 to get error bars."
    message = f"On unseen rows R² is {skill:.3g}, and the errors show no clear pattern. {step}"
    return Diagnosis(verdict="good", message=message)


def _next_step(evidence: Evidence, *general: str) -> str:
    if evidence.spec.estimator.searches_itself:
        general = ("more rows", "a larger time_budget")
    return _try([*_hints(evidence), *general])


def _try(steps: list[str]) -> str:
    *first, last = steps or [""]
    return last and f"Try {', '.join(first)}{' or ' if first else ''}{last}."


def _hints(evidence: Evidence) -> list[str]:
    hints: list[str] = []
    if evidence.residuals.var() <= LEAST_ERROR * evidence.y.var():
        return hints
    if not evidence.spec.estimator.searches_itself and _log_would_help(evidence):
        negative = evidence.sample.fitted.min() < 0
        reason = "some predictions are negative" if negative else "errors grow with the target"
        hints.append(f'"target_transform": "log" ({reason})')
    if codes := number_codes(evidence):
        listed = json.dumps([*evidence.spec.categorical, *codes], ensure_ascii=False)
        hints.append(f'"categorical": {listed} (the numbers act as codes)')
    return hints


def _log_would_help(evidence: Evidence) -> bool:
    """Errors grow with the prediction, and Box and Cox's likelihood prefers the logarithm."""
    y, rows = evidence.sample.actual, len(evidence.y)
    if evidence.spec.target_transform is TargetTransform.LOG or y.min() <= 0:
        return False
    growth = np.corrcoef(ranks(np.abs(evidence.residuals)), ranks(evidence.fitted))[0, 1]
    if not (growth > max(0.1, 3 / np.sqrt(rows)) or evidence.fitted.min() < 0):
        return False
    logs = np.log(y)
    targets = np.column_stack([y - y.mean(), (logs - logs.mean()) * np.exp(logs.mean())])
    inputs = standardised(evidence.X[:, : rows // 4])
    gram = inputs.T @ inputs + 1e-6 * rows * np.eye(inputs.shape[1])
    left = np.square(targets - inputs @ np.linalg.solve(gram, inputs.T @ targets)).sum(axis=0)
    return bool(left[1] < 0.85 * left[0])
