"""The options, limits and steps that the kernel families share."""

import math
from dataclasses import replace
from importlib import import_module
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, JsonValue, model_validator

from app.engine.base import Floats
from app.engine.budget import Budget
from app.engine.data.rows import Rows
from app.engine.families.estimator import Shape
from app.engine.families.kernel import tuning
from app.engine.families.kernel.tuning import FIXED, Axis, SampledFold
from app.engine.families.preparation import PreparedEstimator
from app.engine.families.scaling import Scaling, spread_of
from app.engine.monitor import Monitor
from app.engine.numerics.standardising import Spread
from app.engine.steps.basic import Standardise
from app.engine.steps.kernel import Kernel, KernelName, KernelSum
from app.engine.steps.pipeline import Pipeline
from app.errors import InvalidInput

# Arithmetic operations in one job: about an hour of one core.
MAX_WORK = 1e14
# What any fit costs in Python, in operations.
OVERHEAD = 1e6
# From this many rows on, tuning again in every fold is costly.
COSTLY_ROWS = 1_000
# Of tuning, in time and in progress. What is left to choose afterwards takes few fits.
LEARNING_SHARE = 0.75
# Scoring one setting on folds of n rows takes about this many times n³ operations.
EVALUATION_COST = 3
# Beyond the highest, every row is alone; beyond the lowest, the kernel is as good as linear.
RADIAL_GAMMA_AXIS = Axis(-10, 14, [-1, -5, 3])
POLYNOMIAL_GAMMA_AXIS = Axis(-10, 4, [-1, -5])

Scales = dict[str, Annotated[float, Field(gt=0, le=1e9)]]


class KernelEstimator(PreparedEstimator):
    kernel: KernelName = "rbf"
    """`rbf` is the smoothest, `matern` is rougher, and `laplace` follows kinks and steps."""
    gamma: float | None = Field(None, gt=0, le=1e9)
    """Chosen by cross-validation if left out. The linear kernel has none."""
    degree: int = Field(3, ge=1, le=10)
    """Of the polynomial kernel."""
    scales: Literal["learned"] | Scales | None = None
    """What each standardised feature is multiplied by; `learned` finds out which ones matter."""

    @model_validator(mode="after")
    def _learns_radial_scales_only(self) -> Self:
        if self.scales == "learned" and not Kernel(name=self.kernel).radial:
            raise ValueError("scales can be learned only for the rbf, matern and laplace kernels")
        return self

    @classmethod
    def warm_up(cls) -> None:
        import_module("app.engine.families.kernel.relevance")

    @property
    def tunes(self) -> bool:
        return self._lacks_gamma or self.scales == "learned"

    def check(self, shape: Shape) -> None:
        self._check_scales(shape)
        allowed = int(MAX_WORK / self._work(self.prepared_shape(shape)))
        if shape.fits > allowed:
            raise InvalidInput(
                "too_much_work",
                f"Trials times folds make {shape.fits:,} kernel fits, and a table of this size "
                f"allows {allowed:,}; search fewer values, or use fewer folds or features.",
            )

    def is_costly(self, shape: Shape) -> bool:
        return self.tunes and shape.rows >= COSTLY_ROWS

    def summary(self) -> dict[str, JsonValue]:
        return {name: value for name, value in super().summary().items() if name != "scales"}

    def _check_scales(self, shape: Shape) -> None:
        if not isinstance(self.scales, dict) or not shape.features:
            return
        for name in self.scales:
            column_of_date_term = name.rpartition(":")[0]
            if name not in shape.features and column_of_date_term not in shape.features:
                raise InvalidInput(
                    "unknown_column",
                    f"scales names {name[:200]!r}, which is not a feature; spell it as the table "
                    'does, or send "scales": "learned".',
                )

    def _work(self, shape: Shape) -> float:
        """Roughly how many operations one fit takes."""
        raise NotImplementedError

    @property
    def _function(self) -> Kernel:
        if self.kernel == "linear" or self.gamma is None:
            return Kernel(name="linear")
        return Kernel(name=self.kernel, gamma=self.gamma, degree=self.degree)

    def _scaling(self, rows: Rows, spread: Spread) -> Scaling:
        scaling = Scaling.of(rows, spread)
        if not isinstance(self.scales, dict):
            return scaling
        # A term that was not there to be learned from, such as a new season, counts for little.
        least = min(self.scales.values(), default=1.0)
        scales = [self.scales.get(group, least) for group in rows.terms.groups]
        inputs = Standardise(center=scaling.inputs.center, unit=scaling.inputs.unit / scales)
        return replace(scaling, inputs=inputs)

    def _pipeline(
        self, rows: Rows, scaling: Scaling, centres: Floats, weights: Floats, bias: float = 0.0
    ) -> Pipeline:
        """From weights and a bias that predict the standardised target."""
        kernel_sum = KernelSum(
            kernel=self._function,
            centres=centres,
            weights=weights * scaling.target_sd,
            bias=scaling.target_mean + bias * scaling.target_sd,
        )
        return rows.pipeline(scaling.inputs, kernel_sum)

    # Tuning.

    @property
    def _lacks_gamma(self) -> bool:
        return self.gamma is None and self.kernel != "linear"

    @property
    def _gamma_axis(self) -> Axis:
        if not self._lacks_gamma:
            return FIXED
        return POLYNOMIAL_GAMMA_AXIS if self.kernel == "polynomial" else RADIAL_GAMMA_AXIS

    def _with_gamma(self, power: int, rows: Rows) -> Self:
        """Squared distances between standardised rows grow with the number of terms."""
        gamma = 2.0**power / max(1, len(rows.terms))
        return self.replace(gamma=gamma) if self._lacks_gamma else self

    def _with_learned_scales(
        self, rows: Rows, monitor: Monitor, budget: Budget
    ) -> tuple[Self, float]:
        """And the ratio of noise to signal that was found with them."""
        from app.engine.families.kernel.relevance import SAMPLE_ROWS, learn_scales

        # Without the rows that are scored first, or their errors would flatter the scales.
        train, _ = rows.last_fold()
        sample = train.sample(SAMPLE_ROWS)
        sample = Scaling.of(train, spread_of(sample)).apply(sample)
        names, groups = np.unique(train.terms.groups, return_inverse=True)
        step = monitor.portion(LEARNING_SHARE)
        scales, noise = learn_scales(
            Kernel(name=self.kernel), sample, groups, rows.seed, step, budget.share(LEARNING_SHARE)
        )
        # The scales set the kernel's reach, so they must make up for a gamma that was given.
        gamma = self.gamma or 1.0
        by_name = dict(zip(names.tolist(), (scales / gamma**0.5).tolist(), strict=False))
        return self.replace(scales=by_name, gamma=gamma), noise

    def _sampled_folds(self, rows: Rows, budget: Budget) -> list[SampledFold]:
        folds = rows.folds(tuning.ENOUGH_HELD_ROWS)
        affordable = math.cbrt(budget.operations_left / (EVALUATION_COST * len(folds)))
        limit = int(np.clip(affordable, tuning.FEWEST_TRAIN_ROWS, tuning.MOST_TRAIN_ROWS))
        sampled = []
        for train, held in folds:
            sample = train.sample(limit)
            held_sample = held.sample(tuning.HELD_ROWS_PER_TRAIN_ROW * limit)
            scaling = self._scaling(train, spread_of(sample))
            total_weight = train.total_weight()
            sampled.append(
                SampledFold(
                    scaling.apply(sample), scaling.apply(held_sample), scaling, total_weight
                )
            )
        return sampled
