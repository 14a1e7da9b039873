"""Weights for a blend, from its candidates' out-of-fold scores."""

from collections.abc import Callable

import numpy as np

from app.engine.base import Floats

# Weights are tenths: finer ones would fit the noise, and serve more members.
VOTES = 10
# A blend is served only if it lowers the best single error by this share.
WORTH_BLENDING = 0.002
# Skill counts if the gain over predicting the mean is this many standard errors, or this share
# of its error: a long-tailed target makes even a large gain look uncertain.
SIGNIFICANT = 2.0
SUBSTANTIAL = 0.05

RowErrors = Callable[[Floats], Floats]
"""Each row's error, for each row of scores."""


def blend_weights(scores: Floats, errors: RowErrors) -> Floats:
    """Weights that sum to one, for scores of shape (candidates, rows), the mean's first."""
    each_alone = np.eye(len(scores))
    totals = errors(scores).sum(axis=1)
    best = int(totals.argmin())
    weights = _voted(scores, errors, best)
    if not errors(weights @ scores).sum() < totals[best] * (1 - WORTH_BLENDING):
        weights = each_alone[best]
    if not _beats(errors(weights @ scores), errors(scores[0])):
        weights = each_alone[0]
    return weights


def _voted(scores: Floats, errors: RowErrors, first: int) -> Floats:
    """Votes go one by one to the candidate that helps most (Caruana et al., 2004), which is far
    harder to overfit than least squares."""
    votes = np.zeros(len(scores))
    votes[first] = 1
    for cast in range(2, VOTES + 1):
        with_each = (votes @ scores + scores) / cast
        votes[errors(with_each).sum(axis=1).argmin()] += 1
    return votes / VOTES


def _beats(errors: Floats, errors_of_mean: Floats) -> bool:
    # As shares, since the squares of errors may overflow.
    gains = (errors_of_mean - errors) / (errors_of_mean.sum() or 1.0)
    standard_error = gains.std() * np.sqrt(len(gains))
    return bool(gains.sum() > min(SIGNIFICANT * standard_error, SUBSTANTIAL))
