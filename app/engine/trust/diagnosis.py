"""A verdict on a validated model, with the next step."""

import json
from dataclasses import replace

import numpy as np

from app.engine.metrics import Metrics
from app.engine.model.report import Diagnosis, MetricsPair
from app.engine.trust import advice
from app.engine.trust.evidence import Evidence
from app.engine.trust.leaks import Leak
from app.engine.trust.structure import Pattern, strongest_pattern, strongest_wave

OVERFIT_RATIO = 2.0
# On few rows the ratio must also be this many standard errors of an MSE above 1.
OVERFIT_ERRORS = 4.0
# Shares of the target's variance: the least gap that counts as overfitting, and the least skill.
OVERFIT_GAP = 0.02
LEAST_SKILL = 0.01
# Where cross-validation chose the model's size, a smaller gap is the price of the best error.
TUNED_OVERFIT_GAP = 0.2


def diagnose(evidence: Evidence, metrics: MetricsPair, leak: Leak | None) -> Diagnosis | None:
    train = metrics.train
    validation = metrics.validation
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
    unseen = evidence.unseen.errors.metrics()
    where = "unseen rows" if unseen.n == validation.n else "the latest periods"
    # A trend spans less of the latest periods than of them all, which lowers their R².
    skilled = _is_skilled(evidence, unseen) or _is_skilled(evidence, validation)
    if skilled or not _tuned_on_noise(evidence):
        if _overfits(evidence, train, unseen):
            return _overfit(evidence, train, unseen, where)
        if not evidence.is_exact and (pattern := _pattern(evidence, skilled)):
            return _underfit(evidence, pattern)
    score = f"On {where} R² is {_skill(evidence, unseen):.3g}"
    if skilled:
        step = advice.for_a_good_fit(evidence)
        message = f"{score}, and the errors show no clear pattern. {step}"
        return Diagnosis(verdict="good", message=message)
    message = f"{score}, no clear gain on the average. Try other columns or more rows."
    return Diagnosis(verdict="no_signal", message=message)


def _skill(evidence: Evidence, errors: Metrics) -> float:
    return 1 - errors.mse / float(evidence.sample.actual.var()) if errors.r2 is None else errors.r2


def _is_skilled(evidence: Evidence, errors: Metrics) -> bool:
    return _skill(evidence, errors) >= max(LEAST_SKILL, min(3 / errors.n, 0.5))


def _overfits(evidence: Evidence, train: Metrics, unseen: Metrics) -> bool:
    ratio = max(OVERFIT_RATIO, 1 + OVERFIT_ERRORS * (2 / unseen.n) ** 0.5)
    gap = (TUNED_OVERFIT_GAP if evidence.tuned else OVERFIT_GAP) * evidence.sample.actual.var()
    return bool(unseen.mse > max(ratio * train.mse, train.mse + gap))


def _tuned_on_noise(evidence: Evidence) -> bool:
    """With nothing to find, tuning may as well pick a fit that memorises the rows. Then the
    fault is not the fit's: the target itself shows no pattern."""
    flat = evidence.sample.model_copy(update={"fitted": np.ones_like(evidence.y)})
    return evidence.tuned and not _pattern(replace(evidence, sample=flat), skilled=False)


def _pattern(evidence: Evidence, skilled: bool) -> Pattern | None:
    """Before a table is said to hold no signal, it gets a closer look."""
    return strongest_pattern(evidence) or (None if skilled else strongest_wave(evidence))


def _overfit(evidence: Evidence, train: Metrics, unseen: Metrics, where: str) -> Diagnosis:
    message = (
        f"The RMSE is {unseen.rmse:.3g} on {where} but {train.rmse:.3g} on the training rows. "
        f"{advice.against_overfit(evidence)}"
    )
    return Diagnosis(verdict="overfit", message=message)


def _underfit(evidence: Evidence, pattern: Pattern) -> Diagnosis:
    names = dict.fromkeys(repr(evidence.name_of(term)) for term in pattern.terms)
    message = (
        f"The errors still follow {' times '.join(names) or 'the prediction itself'}, which "
        f"accounts for {pattern.share:.0%} of them. {advice.against_underfit(evidence, pattern)}"
    )
    return Diagnosis(verdict="underfit", message=message)
