"""Prediction intervals: normalised conformal where residuals allow it, else Student's t."""

import math
from typing import Literal

import numpy as np

from app.engine.base import Array, Floats, Learned
from app.engine.model.coefficients import LinearModel
from app.errors import InvalidInput

PREDICTION = -1
# Keeps a product such as 10 × 0.9 from rounding up to the next whole number.
ROUNDING = 1e-9

Method = Literal["conformal", "student_t"]


class NoiseCurve(Learned):
    """How the noise grows along one encoded input, or along the PREDICTION's score."""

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
        rank = max(1, math.ceil((len(self.scores) + 1) * level - ROUNDING))
        if rank > len(self.scores):
            return None
        margin = np.full(len(fitted), self.scores[rank - 1])
        for curve in self.curves:
            margin *= curve.factor(fitted if curve.term == PREDICTION else X[:, curve.term])
        return margin


def interval_margin(
    calibration: Calibration | None,
    linear: LinearModel | None,
    X: Floats,
    fitted: Floats,
    level: float,
) -> tuple[Floats, Method]:
    """Half the interval's width on the fitted scale."""
    conformal = calibration.margin(X, fitted, level) if calibration else None
    if conformal is not None:
        return conformal, "conformal"
    classical = linear.margin(X, level) if linear else None
    if classical is not None:
        return classical, "student_t"
    if calibration is None:
        raise InvalidInput(
            "interval_unavailable",
            "This model has no validation errors to calibrate an interval on; train it again "
            "with validation.",
        )
    kept = len(calibration.scores)
    needed = math.ceil(level / (1 - level) - ROUNDING)
    highest = math.floor(1e4 * kept / (kept + 1)) / 1e4  # rounded down, so that it can be asked for
    raise InvalidInput(
        "interval_unavailable",
        f"An interval of {level:g} needs {needed:,} validated rows and this model keeps {kept:,}; "
        f"ask for at most {highest:g}, or validate on more rows.",
    )
