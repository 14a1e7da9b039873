"""Data and requests that the tests of the linear family share."""

import numpy as np

from tests.engine.building import NO_VALIDATION, fit, matrix_table


def linear(X, y, block_rows=None, **estimator):
    return fit(matrix_table(X, y, block_rows), estimator=estimator, validation=NO_VALIDATION)


def correlated(rows=200, width=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, width)) + 0.7 * rng.standard_normal((rows, 1))
    y = X @ (np.arange(width) % 3) + 5 + rng.standard_normal(rows)
    return X * np.geomspace(0.1, 100, width) + 3, y


def wave(rows, seed=0):
    """A curve with noise of variance 0.04."""
    rng = np.random.default_rng(seed)
    x = rng.random(rows)
    return x[:, None], np.sin(8 * x) + 0.2 * rng.standard_normal(rows)


def codes(model):
    return {notice.code for notice in model.report.warnings}
