"""Weights for a blend, from its candidates' out-of-fold predictions."""

import numpy as np

from app.engine.base import Floats

_VOTES = 10
# A blend is served only if it lowers the best single error by this share.
_WORTH_BLENDING = 0.002
# Skill counts if the gain over predicting the mean is this many standard errors, or this share
# of its error: a long-tailed target makes even a large gain look uncertain.
_SIGNIFICANT = 2.0
_SUBSTANTIAL = 0.05


def blend_weights(predictions: Floats, actual: Floats) -> Floats:
    """Weights that sum to one, for predictions of shape (candidates, rows), the mean's first.

    Votes go one by one to the candidate that helps most (Caruana et al., 2004), which is far
    harder to overfit than least squares.
    """
    residuals = predictions - actual
    residuals /= np.abs(residuals[0]).max() or 1.0
    products = residuals @ residuals.T
    alone = np.eye(len(products))[products.diagonal().argmin()]
    votes = alone.copy()
    for _ in range(_VOTES - 1):
        votes[np.argmin(2 * products @ votes + products.diagonal())] += 1
    blend = votes / _VOTES
    better = blend @ products @ blend < alone @ products @ alone * (1 - _WORTH_BLENDING)
    weights: Floats = blend if better else alone
    gains = residuals[0] ** 2 - (weights @ residuals) ** 2
    bar = min(_SIGNIFICANT * gains.std() * np.sqrt(len(gains)), _SUBSTANTIAL * products[0, 0])
    return weights if gains.sum() > bar else np.eye(len(products))[0]
