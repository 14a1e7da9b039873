"""Additive B-splines with knots at quantiles, which go on as straight lines past their ends."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from app.engine.base import Floats, Integers
from app.engine.data.rows import Rows
from app.engine.families.estimator import Shape
from app.engine.families.linear.design import Basis, Design, input_scaling
from app.engine.families.preparation import KNOT_RESOLUTION, SAMPLE_ROWS
from app.engine.monitor import Monitor
from app.engine.steps.splines import UNUSED, Splines

# The default count of knots is this times the cube root of the rows for each number column.
KNOTS_PER_CUBE_ROOT = 1.5
MOST_DEFAULT_KNOTS = 20
# Both ends and one between them: with fewer, a column can only be a line.
KNOTS_OF_A_CURVE = 3
# Tukey's "far out": this many interquartile ranges beyond the quartiles.
FAR_OUT = 3.0
# A free spline swings where rows are sparse, as they are towards an outlier.
DEFAULT_TRIM = 0.01


class _Curve(NamedTuple):
    """One input's share of the fields of `Splines`."""

    knots: Floats
    polynomials: Floats
    targets: Integers


class BSpline(Basis):
    """A smooth curve for each number column. Categories stay as they are."""

    kind: Literal["bspline"] = "bspline"
    knots: int | None = Field(None, ge=2, le=1000)
    """For each column, both ends included. Left out, it grows with the number of rows."""
    degree: int = Field(3, ge=1, le=5)
    """The degree of the polynomial between two knots."""
    trim: float | None = Field(None, ge=0, le=0.25)
    """The share of rows that the knots leave out at an end that has outliers.
    Left out, it is 0.01, or 0 where `knots` is given."""

    def terms(self, shape: Shape) -> int:
        return shape.width + shape.continuous * (self._knot_count(shape) + self.degree - 3)

    def filled(self, rows: Rows, monitor: Monitor) -> Self:
        return self.replace(knots=self._knot_count(Shape.of(rows)), trim=self._trim)

    def design(self, rows: Rows, monitor: Monitor) -> Design:
        continuous = rows.terms.continuous
        _, factor = input_scaling(rows, monitor)
        sample = rows.sample(SAMPLE_ROWS).inputs
        count = self._knot_count(Shape.of(rows))
        # A column that the sample shows as constant may still vary, so it stays as it is.
        curved = continuous & (np.ptp(sample, axis=0) * factor > KNOT_RESOLUTION)
        expanded = np.flatnonzero(curved)
        passed = np.flatnonzero(~curved & (factor > 0))
        curves = [self._curve(np.sort(sample[:, i]), factor[i], count) for i in expanded]
        inputs = {"inputs": len(factor), "expanded": expanded, "passed": passed}
        fields = {**inputs, "factor": factor[expanded], **_joined(curves, self.degree)}
        return Design(Splines.model_validate(fields))

    def _knot_count(self, shape: Shape) -> int:
        suited = round(KNOTS_PER_CUBE_ROOT * math.cbrt(shape.rows / max(1, shape.continuous)))
        return self.knots or min(max(suited, 2), MOST_DEFAULT_KNOTS)

    @property
    def _trim(self) -> float:
        if self.trim is not None:
            return self.trim
        return 0.0 if self.knots else DEFAULT_TRIM

    def _curve(self, ordered: Floats, factor: float, count: int) -> _Curve:
        inliers = _without_outliers(ordered, self._trim)
        knots = _distinct(np.quantile(inliers, np.linspace(0, 1, count)), factor)
        values = _distinct(inliers, factor)
        degree = self.degree
        if self._trim and len(knots) < min(count, KNOTS_OF_A_CURVE):
            # Nearly all rows have one value, and a curve through the few others would swing.
            knots = ordered[[0, -1]]
            degree = 1
        elif len(values) < len(knots) + degree - 1:
            # Too few values to settle a curve: join them with straight lines.
            knots = values
            degree = 1
        return _Curve(knots, *_tabulated((knots - knots[0]) * factor, degree, self.degree + 1))


def _without_outliers(ordered: Floats, trim: float) -> Floats:
    """An end with an outlier loses its whole share, so that enough rows set the line there."""
    cut = int(trim * len(ordered))
    quarter = (len(ordered) - 1) // 4
    low = ordered[quarter]
    high = ordered[-1 - quarter]
    reach = FAR_OUT * (high - low)
    start = cut if ordered[0] < low - reach else 0
    end = len(ordered) - (cut if ordered[-1] > high + reach else 0)
    return ordered[start:end]


def _distinct(ordered: Floats, factor: float) -> Floats:
    return ordered[np.diff(ordered, prepend=-np.inf) * factor > KNOT_RESOLUTION]


def _tabulated(knots: Floats, degree: int, slots: int) -> tuple[Floats, Integers]:
    """The Taylor coefficients, on each piece, of the B-splines that are not zero there."""
    from scipy.interpolate import BSpline as Evaluator

    splines = Evaluator(np.pad(knots, degree, "edge"), np.eye(len(knots) + degree - 1), degree)
    starts = np.append(knots[0], knots)
    pieces = np.arange(len(knots) + 1)
    active = np.arange(degree + 1)[:, None] + np.clip(pieces - 1, 0, len(knots) - 2)
    polynomials = np.zeros((slots, slots, len(pieces)))
    for power in range(degree + 1):
        derivatives = splines(starts, nu=power)[pieces, active]
        polynomials[-1 - power, : degree + 1] = derivatives / math.factorial(power)
    polynomials[:-2, :, [0, -1]] = 0.0
    # The splines add up to one, as the intercept does, so the first is left out.
    targets = np.full((slots, len(pieces)), UNUSED)
    targets[: degree + 1] = active - 1
    return polynomials, targets


def _joined(curves: Sequence[_Curve], degree: int) -> dict[str, Floats | Integers]:
    counts = np.array([curve.targets.max() + 1 for curve in curves], dtype=int)
    knots = np.full((max((len(c.knots) for c in curves), default=0), len(curves), 1), np.inf)
    starts: list[Floats] = [np.empty(0)]
    polynomials: list[Floats] = [np.empty((degree + 1, degree + 1, 0))]
    targets: list[Integers] = [np.empty((degree + 1, 0), dtype=int)]
    for index, curve in enumerate(curves):
        knots[: len(curve.knots), index, 0] = curve.knots
        starts += [curve.knots[:1], curve.knots]
        polynomials += [curve.polynomials]
        first_term = counts[:index].sum()
        targets += [np.where(curve.targets == UNUSED, UNUSED, curve.targets + first_term)]
    return {
        "knots": knots,
        "counts": counts,
        "starts": np.concatenate(starts),
        "polynomials": np.concatenate(polynomials, axis=-1),
        "targets": np.concatenate(targets, axis=-1),
    }
