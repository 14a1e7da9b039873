"""Splits predictions into a baseline and what each feature adds."""

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.data.encoding import PIECE_CELLS
from app.engine.model.model import Model
from app.engine.numerics.slices import row_slices
from app.engine.steps.basic import Standardise
from app.engine.steps.pipeline import Pipeline
from app.errors import InvalidInput

# Each costs two predictions for every feature of every explained row.
BACKGROUND_ROWS = 32
# Rows times features in one request.
MAX_EXACT_CELLS = 2_000_000
MAX_ESTIMATED_CELLS = 10_000
# Over a smaller change in score, the output's slope would be mostly rounding.
LEAST_CHANGE = 1e-7


def explain_rows(model: Model, X: Floats, rows_before: int) -> tuple[float, Floats]:
    """The baseline, and contributions of shape (rows, features), in the target's units."""
    exact = additive_parts(model.predictor, X)
    cells = MAX_EXACT_CELLS if exact else MAX_ESTIMATED_CELLS
    allowed = max(1, cells // len(model.columns))
    if rows_before + len(X) > allowed:
        raise InvalidInput(
            "too_many_rows", f"This model explains at most {allowed:,} rows a request; send fewer."
        )
    if exact:
        baseline, by_input = exact
        parts = _summed_by(model.encoding.owners, len(model.columns), by_input)
    else:
        baseline, parts = _shapley(model, X)
    return _through(model.output, baseline, parts)


def additive_parts(predictor: Pipeline, X: Floats) -> tuple[float, Floats] | None:
    """Where the steps make centred terms of one input each and then weigh them: the mean
    training score, and what each input adds to it, in the shape of X."""
    terms = predictor.without_last
    if not terms.steps or not isinstance(terms.steps[-1], Standardise):
        return None
    form = predictor.steps[-1].linear_form()
    owners = terms.owners(X.shape[1])
    if form is None or owners is None:
        return None
    slopes, constant = form
    return constant, terms.reduce(X, lambda Z: _summed_by(owners, X.shape[1], Z * slopes))


def _summed_by(owners: Integers, count: int, parts: Floats) -> Floats:
    sums = np.zeros((count, len(parts)))
    np.add.at(sums, owners, parts.T)
    return sums.T


def _shapley(model: Model, X: Floats) -> tuple[float, Floats]:
    """Shapley values by sampled orders (Štrumbelj and Kononenko).

    Each background row is turned into the explained row one feature at a time, in a seeded
    order and in its reverse. A walk's steps add up exactly, so the estimates do too.
    """
    background = _background(model)
    features = len(model.columns)
    random = np.random.default_rng(model.spec.seed)
    parts = np.zeros((len(X), features))
    for start in background:
        turns = random.permutation(features)
        for order in (turns, features - 1 - turns):
            scores = _walk(model, start, X, order[model.encoding.owners])
            parts += np.diff(scores, axis=1)[:, order]
    baseline = float(model.predictor.apply(background).mean())
    return baseline, parts / (2 * len(background))


def _walk(model: Model, start: Floats, X: Floats, turn_of_term: Integers) -> Floats:
    """Scores of shape (rows, features + 1), as each feature in turn takes its value in X."""
    stops = len(model.columns) + 1
    row, stop = np.divmod(np.arange(len(X) * stops), stops)
    scores = np.empty(len(row))
    for piece in row_slices(len(row), X.shape[1], PIECE_CELLS):
        has_turned = turn_of_term < stop[piece, None]
        scores[piece] = model.predictor.apply(np.where(has_turned, X[row[piece]], start))
    return scores.reshape(len(X), stops)


def _background(model: Model) -> Floats:
    """Sample rows spread evenly over the predictions, so that their mean is near the model's."""
    order = np.argsort(model.sample.fitted, kind="stable")
    count = min(BACKGROUND_ROWS, len(order))
    middles = (2 * np.arange(count) + 1) * len(order) // (2 * count)
    return model.encoding.encode(model.sample.features.take(order[middles]))


def _through(output: Pipeline, baseline: float, parts: Floats) -> tuple[float, Floats]:
    """Shares the change in the target out in proportion to the changes in the score."""
    if not output.steps:
        return baseline, parts
    change = parts.sum(axis=1)
    change[np.abs(change) < LEAST_CHANGE] = LEAST_CHANGE
    [start] = output.apply(np.array([baseline]))
    slope = (output.apply(baseline + change) - start) / change
    return float(start), parts * slope[:, None]
