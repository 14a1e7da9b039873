"""The next step that a diagnosis suggests, among the options that the model has."""

import json

import numpy as np

from app.engine.data.target import TargetTransform
from app.engine.families.linear.spec import Linear
from app.engine.trust.evidence import Evidence, ranks, standardised
from app.engine.trust.structure import Pattern, number_codes

_AUTO = '"kind": "auto"'


def against_overfit(evidence: Evidence) -> str:
    estimator = evidence.spec.estimator
    steps = ["a longer history" if evidence.clock else "more rows"]
    if isinstance(estimator, Linear):
        steps += ["fewer terms", "a stronger penalty" if estimator.penalty else "a penalty"]
    else:
        steps += ["fewer features", *["a stronger penalty"] * (not estimator.searches_itself)]
    return _try([*_hints(evidence), *steps])


def against_underfit(evidence: Evidence, pattern: Pattern) -> str:
    estimator = evidence.spec.estimator
    if estimator.searches_itself:
        steps = ["a larger time_budget"]
    elif isinstance(estimator, Linear):
        weaker = ["a smaller alpha"] * bool(estimator.penalty and not evidence.tuned)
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
    *first, last = steps or [""]
    return last and f"Try {', '.join(first)}{' or ' if first else ''}{last}."


def _hints(evidence: Evidence) -> list[str]:
    hints: list[str] = []
    if evidence.is_exact:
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
    y = evidence.sample.actual
    rows = len(evidence.y)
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
