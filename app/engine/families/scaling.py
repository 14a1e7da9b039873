"""Examples in standard units, for the solvers that work on whole rows."""

from dataclasses import dataclass

import numpy as np

from app.engine.base import Floats
from app.engine.data.examples import Examples
from app.engine.data.rows import Rows
from app.engine.data.statistics import summed
from app.engine.monitor import Monitor
from app.engine.numerics.standardising import Spread, standard_unit
from app.engine.objectives.objective import Objective
from app.engine.steps.basic import Standardise

# Keeps squares finite, in single precision too. Training rows lie within √n.
FARTHEST = 1e15


def spread_of(examples: Examples) -> Spread:
    """Of each input, and last of the net target."""
    return Spread.of(np.column_stack([examples.inputs, examples.net_target]), examples.weight)


def measure_spread(rows: Rows, monitor: Monitor) -> Spread:
    return summed(rows, spread_of, monitor.portion(0), shared=False)


@dataclass(frozen=True)
class Scaling:
    """For an objective with the identity link."""

    inputs: Standardise
    target_mean: float
    target_sd: float
    total_weight: float
    objective: Objective

    @classmethod
    def of(cls, rows: Rows, spread: Spread) -> "Scaling":
        mean = spread.mean
        variance = spread.variance
        unit = np.ones(len(rows.terms)) if rows.terms.scaled else standard_unit(variance[:-1])
        return cls(
            inputs=Standardise(center=mean[:-1], unit=unit),
            target_mean=float(mean[-1]),
            target_sd=float(np.sqrt(variance[-1])),
            total_weight=spread.weight,
            objective=rows.objective,
        )

    def apply(self, examples: Examples) -> Examples:
        inputs = np.ascontiguousarray(self.inputs.apply(examples.inputs))
        unit = self.target_sd or np.inf
        return Examples(
            inputs.clip(-FARTHEST, FARTHEST, out=inputs),
            (examples.target - self.target_mean) / unit,
            examples.weight,
            examples.offset / unit,
        )

    def restore(self, standardised: Floats) -> Floats:
        """A target or a score in its own units."""
        return standardised.astype(np.float64) * self.target_sd + self.target_mean

    def errors(self, scaled: Examples, scores: Floats) -> Floats:
        """`Examples.errors` in the target's own units, of examples and scores in standard ones."""
        restored = self.restore(scores + scaled.offset)
        return scaled.weight * self.objective.error(self.restore(scaled.target), restored)

    def mean_error(self, scaled: Examples, scores: Floats) -> float:
        return float(self.errors(scaled, scores).sum()) / scaled.total_weight
