"""A verdict on a validated model, with the next step.

The first that holds decides: suspect, overfit, underfit, no_signal, good. "Good" does not mean
accurate, since a target may be noisy: it means that no test found anything left to fit.
"""

import json
from dataclasses import replace

import numpy as np

from app.engine.model.report import Diagnosis, MetricsPair
from app.engine.objectives.metrics import Metrics
from app.engine.trust import advice
from app.engine.trust.evidence import Evidence
from app.engine.trust.leaks import Leak
from app.engine.trust.structure import Pattern, strongest_pattern, strongest_wave

# A model overfits only if its MSE on unseen rows is this many times its MSE in training.
OVERFIT_RATIO = 2.0
# On few rows the ratio must also be this many standard errors of an MSE above 1.
OVERFIT_STANDARD_ERRORS = 4.0
# The two must also differ by this share of the target's variance, or both are just small.
OVERFIT_GAP = 0.02
# Where cross-validation chose the model's size, a smaller gap is the price of the best error.
TUNED_OVERFIT_GAP = 0.2

# The least R² that counts as a gain on predicting the average.
MIN_SKILL = 0.01
# On n rows luck alone can reach an R² of about this over n, so that is asked for instead...
LUCKY_SKILL_ROWS = 3
# ...but never more than this, or a handful of rows could show no skill at all.
MAX_SKILL_ASKED = 0.5


def diagnose(evidence: Evidence, metrics: MetricsPair, leak: Leak | None) -> Diagnosis | None:
    if metrics.validation is None:
        return None
    if leak:
        return _suspect(evidence, leak)
    if np.ptp(evidence.sample.actual) == 0:
        message = f"{evidence.spec.target!r} does not vary, so there is nothing to learn."
        return Diagnosis(verdict="no_signal", message=message)
    return _judge_fit(evidence, metrics.train, metrics.validation)


def _judge_fit(evidence: Evidence, train: Metrics, validation: Metrics) -> Diagnosis:
    unseen = evidence.unseen.errors.metrics()
    where = "unseen rows" if unseen.n == validation.n else "the latest periods"
    # A trend spans less of the latest periods than of them all, which lowers their R².
    skilled = _is_skilled(evidence, unseen) or _is_skilled(evidence, validation)
    score = f"On {where} R² is {_skill(evidence, unseen):.3g}"
    if not skilled and _tuned_on_noise(evidence):
        return _no_signal(score)
    if _overfits(evidence, train, unseen):
        return _overfit(evidence, train, unseen, where)
    pattern = None if evidence.is_exact else _pattern(evidence, look_closer=not skilled)
    if pattern:
        return _underfit(evidence, pattern)
    return _good(evidence, score) if skilled else _no_signal(score)


def _skill(evidence: Evidence, errors: Metrics) -> float:
    """R², measured against the whole sample's variance where these rows have none of their own."""
    if errors.r2 is not None:
        return errors.r2
    return 1 - errors.mse / float(evidence.sample.actual.var())


def _is_skilled(evidence: Evidence, errors: Metrics) -> bool:
    by_luck = min(LUCKY_SKILL_ROWS / errors.n, MAX_SKILL_ASKED)
    return _skill(evidence, errors) >= max(MIN_SKILL, by_luck)


def _overfits(evidence: Evidence, train: Metrics, unseen: Metrics) -> bool:
    # Under normal noise, an MSE of n rows has a standard error of √(2/n) times itself.
    standard_error = (2 / unseen.n) ** 0.5
    ratio = max(OVERFIT_RATIO, 1 + OVERFIT_STANDARD_ERRORS * standard_error)
    gap_share = TUNED_OVERFIT_GAP if evidence.tuned else OVERFIT_GAP
    gap = gap_share * evidence.sample.actual.var()
    return bool(unseen.mse > max(ratio * train.mse, train.mse + gap))


def _tuned_on_noise(evidence: Evidence) -> bool:
    """Whether options were tuned on a target that itself shows no pattern.

    With nothing to find, tuning may as well pick a fit that memorises the rows, and the fault is
    then not the fit's.
    """
    if not evidence.tuned:
        return False
    # The residuals of a constant prediction are the target itself.
    constant_fit = evidence.sample.model_copy(update={"fitted": np.ones_like(evidence.y)})
    return _pattern(replace(evidence, sample=constant_fit), look_closer=True) is None


def _pattern(evidence: Evidence, look_closer: bool) -> Pattern | None:
    """Before a table is said to hold no signal, it gets a closer look."""
    pattern = strongest_pattern(evidence)
    if pattern is None and look_closer:
        return strongest_wave(evidence)
    return pattern


def _suspect(evidence: Evidence, leak: Leak) -> Diagnosis:
    exclude = json.dumps([*evidence.spec.exclude, *leak.columns], ensure_ascii=False)
    message = (
        f"{leak.finding}, so the score may not hold in use. Unless that is known before the "
        f'outcome, train again with "exclude": {exclude}.'
    )
    return Diagnosis(verdict="suspect", message=message)


def _overfit(evidence: Evidence, train: Metrics, unseen: Metrics, where: str) -> Diagnosis:
    message = (
        f"The RMSE is {unseen.rmse:.3g} on {where} but {train.rmse:.3g} on the training rows. "
        f"{advice.against_overfit(evidence)}"
    )
    return Diagnosis(verdict="overfit", message=message)


def _underfit(evidence: Evidence, pattern: Pattern) -> Diagnosis:
    # Two terms may come from one column, which is then named once.
    names = dict.fromkeys(repr(evidence.name_of(term)) for term in pattern.terms)
    followed = " times ".join(names) if names else "the prediction itself"
    message = (
        f"The errors still follow {followed}, which accounts for {pattern.share:.0%} of them. "
        f"{advice.against_underfit(evidence, pattern)}"
    )
    return Diagnosis(verdict="underfit", message=message)


def _no_signal(score: str) -> Diagnosis:
    message = f"{score}, no clear gain on the average. Try other columns or more rows."
    return Diagnosis(verdict="no_signal", message=message)


def _good(evidence: Evidence, score: str) -> Diagnosis:
    message = f"{score}, and the errors show no clear pattern. {advice.for_a_good_fit(evidence)}"
    return Diagnosis(verdict="good", message=message)
