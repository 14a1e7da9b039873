"""Prediction intervals: normalised conformal where residuals allow it, else Student's t."""

import math
from typing import Literal

import numpy as np

from app.engine.base import Array, Floats, Learned
from app.engine.families.estimator import Predictor
from app.errors import InvalidInput

PREDICTION = -1

Method = Literal["conformal", "student_t"]


class NoiseCurve(Learned):
    """How the noise grows along one encoded input, or along the PREDICTION."""

    term: int
    knots: Array
    factors: Array

    def factor(self, values: Floats) -> Floats:
        return np.interp(values, self.knots, self.factors)


class Calibration(Learned):
    curves: list[NoiseCurve]
    scores: Array
    """Out-of-fold absolute residuals over their local noise, in rising order."""

    def margin(self, X: Floats, fitted: Floats, level: float) -> Floats | None:
        """None if there are too few scores for this level."""
        rank = max(1, math.ceil((len(self.scores) + 1) * level - 1e-9))
        if rank > len(self.scores):
            return None
        margin = np.full(len(fitted), self.scores[rank - 1])
        for curve in self.curves:
            margin *= curve.factor(fitted if curve.term == PREDICTION else X[:, curve.term])
        return margin


def interval_margin(
    predictor: Predictor, calibration: Calibration | None, X: Floats, fitted: Floats, level: float
) -> tuple[Floats, Method]:
    """Half the interval's width on the fitted scale."""
    if calibration and (margin := calibration.margin(X, fitted, level)) is not None:
        return margin, "conformal"
    if (margin := predictor.classical_margin(X, level)) is not None:
        return margin, "student_t"
    if calibration is None:
        raise InvalidInput(
            "interval_unavailable",
            "This model has no validation errors to calibrate an interval on; train it again "
            "with validation.",
        )
    scores = len(calibration.scores)
    raise InvalidInput(
        "interval_unavailable",
        f"An interval of {level:g} needs {math.ceil(level / (1 - level) - 1e-9):,} validated rows "
        f"and this model keeps {scores:,}; ask for at most "
        f"{math.floor(1e4 * scores / (scores + 1)) / 1e4:g}, or validate on more rows.",
    )
