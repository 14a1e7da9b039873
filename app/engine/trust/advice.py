"""The next step that a diagnosis suggests, among the options that the model has."""

import json

import numpy as np

from app.engine.data.target import TargetTransform
from app.engine.families.linear.spec import Linear
from app.engine.numerics.standardising import standardised
from app.engine.trust.evidence import Evidence, ranks
from app.engine.trust.structure import Pattern, number_codes

_AUTO = '"kind": "auto"'

# Errors grow with the prediction if their ranks correlate this much, and beyond chance.
LEAST_GROWTH = 0.1
GROWTH_STANDARD_ERRORS = 3
# A logarithm is advised if it leaves a plain linear fit less than this share of its error.
LOG_ERROR_SHARE = 0.85
# That fit takes only as many terms as the sample supports, and a penalty that keeps it solvable.
ROWS_PER_TERM = 4
SLIGHT_PENALTY = 1e-6


def against_overfit(evidence: Evidence) -> str:
    estimator = evidence.spec.estimator
    steps = ["a longer history" if evidence.clock else "more rows"]
    if isinstance(estimator, Linear):
        steps += ["fewer terms", "a stronger penalty" if estimator.penalty else "a penalty"]
    elif estimator.searches_itself:
        steps += ["fewer features"]
    else:
        steps += ["fewer features", "a stronger penalty"]
    return _try([*_hints(evidence), *steps])


def against_underfit(evidence: Evidence, pattern: Pattern) -> str:
    estimator = evidence.spec.estimator
    if estimator.searches_itself:
        steps = ["a larger time_budget"]
    elif isinstance(estimator, Linear):
        weaker = ["a smaller alpha"] if estimator.penalty and not evidence.tuned else []
        steps = [*weaker, *_richer_basis(evidence, estimator, pattern), _AUTO]
    else:
        steps = ["a weaker penalty", _AUTO]
    return _try([*_hints(evidence), *steps])


def for_a_good_fit(evidence: Evidence) -> str:
    return _try(_hints(evidence)) or "Predict with interval=0.9 to get error bars."


def _richer_basis(evidence: Evidence, estimator: Linear, pattern: Pattern) -> list[str]:
    if not evidence.encoding.continuous[list(pattern.terms)].all():
        return ['"kind": "kernel_ridge"']  # no basis expands a category or a season
    if len(pattern.terms) > 1:
        return ["a polynomial basis with interactions"]
    return ["a basis with more terms" if estimator.basis else "a polynomial or bspline basis"]


def _try(steps: list[str]) -> str:
    if not steps:
        return ""
    *first, last = steps
    return f"Try {', '.join(first)} or {last}." if first else f"Try {last}."


def _hints(evidence: Evidence) -> list[str]:
    hints: list[str] = []
    if evidence.is_exact:
        return hints
    if not evidence.spec.estimator.searches_itself and _log_would_help(evidence):
        negative = evidence.sample.fitted.min() < 0
        reason = "some predictions are negative" if negative else "errors grow with the target"
        hints.append(f'"target_transform": "log" ({reason})')
    codes = number_codes(evidence)
    if codes:
        listed = json.dumps([*evidence.spec.categorical, *codes], ensure_ascii=False)
        hints.append(f'"categorical": {listed} (the numbers act as codes)')
    return hints


def _log_would_help(evidence: Evidence) -> bool:
    """Errors grow with the prediction, and Box and Cox's likelihood prefers the logarithm."""
    if evidence.spec.target_transform is not TargetTransform.NONE:
        return False
    if evidence.sample.actual.min() <= 0:
        return False
    predicts_negative = evidence.fitted.min() < 0
    return bool(predicts_negative or _errors_grow(evidence)) and _log_fits_better(evidence)


def _errors_grow(evidence: Evidence) -> bool:
    growth = np.corrcoef(ranks(np.abs(evidence.residuals)), ranks(evidence.fitted))[0, 1]
    by_chance = GROWTH_STANDARD_ERRORS / np.sqrt(len(evidence.y))
    return bool(growth > max(LEAST_GROWTH, by_chance))


def _log_fits_better(evidence: Evidence) -> bool:
    y = evidence.sample.actual
    logs = np.log(y)
    # Times the geometric mean, the logarithm's errors compare with those of the target itself.
    targets = np.column_stack([y - y.mean(), (logs - logs.mean()) * np.exp(logs.mean())])
    inputs = standardised(evidence.X[:, : len(y) // ROWS_PER_TERM])
    gram = inputs.T @ inputs + SLIGHT_PENALTY * len(y) * np.eye(inputs.shape[1])
    residuals = targets - inputs @ np.linalg.solve(gram, inputs.T @ targets)
    plain_error, log_error = np.square(residuals).sum(axis=0)
    return bool(log_error < LOG_ERROR_SHARE * plain_error)
