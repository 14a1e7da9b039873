"""Options that reshape the inputs before a solver sees them: tamed tails, and ramps."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import Field

from app.engine.base import Floats, Mask
from app.engine.data.encoding import PIECE_CELLS
from app.engine.data.rows import Rows
from app.engine.data.terms import Terms
from app.engine.families.estimator import Estimator, Shape
from app.engine.numerics.standardising import Spread, standard_unit
from app.engine.steps.basic import Clip, Elementwise, Standardise
from app.engine.steps.expansion import Ramps
from app.engine.steps.pipeline import Pipeline
from app.engine.steps.step import Step

# Quantiles and units are learned from this many rows, and from fewer if they are wide.
SAMPLE_ROWS = 20_000
# A column's bulk lies between these quantiles from either end, and its body between the next.
BULK_QUANTILE = 0.01
BODY_QUANTILE = 0.05
# A column is skewed if its body reaches this many times as far above the median as below it.
SKEWED = 2.5
# A skewed column turns logarithmic no sooner than this share of its bulk's span.
LEAST_UNIT_SHARE = 0.01
# What an indicator's two values differ by: about as much as two rows do in a standardised number.
INDICATOR_RANGE = 1.5
# Over all columns. With many columns each gets fewer, which bounds the cost of a fit.
MOST_RAMPS = 320
# Knots closer than this many standard deviations are one knot.
KNOT_RESOLUTION = 1e-9


class PreparedEstimator(Estimator):
    """A family that is sensitive to the scale and the shape of its inputs."""

    scaling: Literal["standard", "robust"] = "standard"
    """`robust` clips far outliers, shortens long tails, and lets rare categories weigh little."""
    ramps: int = Field(0, ge=0, le=64)
    """Each number column also enters as up to this many ramps, which let a model turn sharply.

    The columns share at most 320 between them.
    """

    @property
    def reshapes_inputs(self) -> bool:
        return self.scaling == "robust" or self.ramps > 0

    def prepare(self, rows: Rows) -> Rows:
        if not self.reshapes_inputs:
            return rows
        return rows.prepared(_Preparer(self.scaling == "robust", self.ramps))

    def prepared_shape(self, shape: Shape) -> Shape:
        return replace(shape, width=shape.width + min(self.ramps * shape.continuous, MOST_RAMPS))


@dataclass(frozen=True)
class _Preparer:
    robust: bool
    ramps: int

    def __call__(self, rows: Rows) -> tuple[list[Step], Terms]:
        terms = replace(rows.terms, scaled=True)
        sample = rows.sample(min(SAMPLE_ROWS, PIECE_CELLS // max(1, len(terms))))
        X = _showing_rare_values(sample.inputs, rows)
        steps = _taming(X, terms.continuous) if self.robust else []
        X = Pipeline.of(*steps).apply(X)
        spread = Spread.of(X, sample.weight)
        unit = standard_unit(spread.variance)
        if self.robust:
            # Standardised, a rare indicator would loom larger than any number.
            by_range = ~terms.continuous & np.isfinite(unit)
            unit[by_range] = np.ptp(X, axis=0)[by_range] / INDICATOR_RANGE
        standardise = Standardise(center=spread.mean, unit=unit)
        steps.append(standardise)
        if self.ramps:
            ramps = _ramps(standardise.apply(X), terms.continuous, self.ramps)
            steps.append(ramps)
            terms = terms.with_derived(ramps.columns, "ramp")
        return steps, terms


def _showing_rare_values(X: Floats, rows: Rows) -> Floats:
    """The sample, with the ends of each column that varies only in the rows that it lacks."""
    constant = np.flatnonzero(np.ptp(X, axis=0) == 0)
    if len(X) == len(rows) or not len(constant):
        return X
    X = X.copy()
    lowest, highest = X[:2]
    for examples in rows.examples():
        values = examples.inputs[:, constant]
        lowest[constant] = np.minimum(lowest[constant], values.min(axis=0))
        highest[constant] = np.maximum(highest[constant], values.max(axis=0))
    return X


def _taming(X: Floats, continuous: Mask) -> list[Step]:
    """Nearly straight for a compact column, and like a logarithm for one with a long right tail."""
    ordered = np.sort(X, axis=0)
    bottom, top = _ends(ordered, BULK_QUANTILE)
    low, high = _ends(ordered, BODY_QUANTILE)
    median, _ = _ends(ordered, 0.5)
    span = np.where(top > bottom, top - bottom, ordered[-1] - ordered[0])
    skewed = continuous & (high - median > SKEWED * (median - low))
    unit_if_skewed = np.maximum((median - bottom) / 2, LEAST_UNIT_SHARE * span)
    unit = np.where(skewed, unit_if_skewed, span)
    return [
        Clip(low=bottom - span, high=top + span),
        Standardise(center=np.where(skewed, bottom, median), unit=np.where(unit > 0, unit, np.inf)),
        Elementwise(function="arcsinh"),
    ]


def _ends(ordered: Floats, share: float) -> tuple[Floats, Floats]:
    """The values that lie this share of the rows in from each end."""
    last = len(ordered) - 1
    depth = min(int(np.ceil(share * last)), last // 2)
    return ordered[depth], ordered[last - depth]


def _ramps(Z: Floats, continuous: Mask, wanted: int) -> Ramps:
    """Between knots at quantiles."""
    columns = np.flatnonzero(continuous)
    count = min(wanted, MOST_RAMPS // max(1, len(columns)))
    shares = np.linspace(0, 1, count + 1)
    knots = np.quantile(Z[:, columns], shares, axis=0, method="nearest").T
    widths = np.diff(knots, axis=1)
    rising = widths > KNOT_RESOLUTION
    middles = knots[:, :-1] + widths / 2
    return Ramps(
        inputs=Z.shape[1],
        columns=columns[np.nonzero(rising)[0]],
        middles=middles[rising],
        slopes=1 / widths[rising],
    )
