"""Splits predictions into a baseline and what each feature adds."""

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.data.encoding import PIECE_CELLS
from app.engine.data.target import TargetTransform
from app.engine.model.model import Model
from app.errors import InvalidInput

BACKGROUND_ROWS = 32
# Rows times features in one request.
MAX_EXACT_CELLS = 2_000_000
MAX_ESTIMATED_CELLS = 10_000


def explain_rows(model: Model, X: Floats, rows_before: int) -> tuple[float, Floats]:
    """The baseline, and contributions of shape (rows, features), in the target's units."""
    features = len(model.columns)
    exact = model.predictor.additive_parts(X)
    allowed = max(1, (MAX_EXACT_CELLS if exact else MAX_ESTIMATED_CELLS) // features)
    if rows_before + len(X) > allowed:
        raise InvalidInput(
            "too_many_rows", f"This model explains at most {allowed:,} rows a request; send fewer."
        )
    if exact:
        baseline = exact[0]
        parts = _by_feature(model, exact[1])
    else:
        baseline, parts = _shapley(model, X)
    if model.spec.target_transform is TargetTransform.LOG:
        return _from_logs(baseline, parts)
    return baseline, parts


def _by_feature(model: Model, parts: Floats) -> Floats:
    sums = np.zeros((len(model.columns), len(parts)))
    for owner, column in zip(model.encoding.owners, parts.T, strict=True):
        sums[owner] += column
    return sums.T


def _shapley(model: Model, X: Floats) -> tuple[float, Floats]:
    """Shapley values by sampled orders (Štrumbelj and Kononenko).

    Each background row is turned into the explained row one feature at a time, in a seeded
    order and in its reverse. A walk's steps add up exactly, so the estimates do too.
    """
    background = _background(model)
    features = len(model.columns)
    rng = np.random.default_rng(model.spec.seed)
    parts = np.zeros((len(X), features))
    for start in background:
        turns = rng.permutation(features)
        for order in (turns, features - 1 - turns):
            parts += np.diff(_walk(model, start, X, order[model.encoding.owners]), axis=1)[:, order]
    return float(model.predictor.predict(background).mean()), parts / (2 * len(background))


def _walk(model: Model, start: Floats, X: Floats, turn_of_term: Integers) -> Floats:
    """Predictions of shape (rows, features + 1), as each feature in turn takes its value in X."""
    steps = len(model.columns) + 1
    row, step = np.divmod(np.arange(len(X) * steps), steps)
    size = max(1, PIECE_CELLS // max(1, X.shape[1]))
    pieces = (slice(at, at + size) for at in range(0, len(row), size))
    mixed = (np.where(turn_of_term < step[p, None], X[row[p]], start) for p in pieces)
    return np.concatenate(list(map(model.predictor.predict, mixed))).reshape(len(X), steps)


def _background(model: Model) -> Floats:
    """Sample rows spread evenly over the predictions, so that their mean is near the model's."""
    order = np.argsort(model.sample.fitted, kind="stable")
    count = min(BACKGROUND_ROWS, len(order))
    middles = (2 * np.arange(count) + 1) * len(order) // (2 * count)
    return model.encoding.encode(model.sample.features.take(order[middles]))


def _from_logs(baseline: float, parts: Floats) -> tuple[float, Floats]:
    """Shares the change in the target out in proportion to the changes in its logarithm."""
    change = parts.sum(axis=1, keepdims=True)
    growth = np.divide(np.expm1(change), change, out=np.ones_like(change), where=change != 0)
    return float(np.exp(baseline)), parts * growth * np.exp(baseline)
