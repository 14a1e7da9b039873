"""A model's sample, in the forms that diagnosis and calibration share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.data.encoding import Encoding
from app.engine.data.inputs import DateInput, Input, NumberInput
from app.engine.data.rows import Rows
from app.engine.data.target import TargetScale
from app.engine.model.sample import Sample
from app.engine.selection.assessment import Assessment
from app.engine.selection.recipe import Recipe

# As a share of the target's variance.
LEAST_ERROR = 1e-6
# Stands for the logarithm of a prediction that underflowed to zero.
LOWEST_LOGARITHM = -1e3


@dataclass(frozen=True)
class Evidence:
    """Targets and predictions here are on the scale that was fitted."""

    spec: Recipe
    scale: TargetScale
    encoding: Encoding
    sample: Sample
    tuned: bool
    """Whether cross-validation chose any of the options."""
    unseen: Assessment
    """Of the folds whose errors stand for the served model's."""
    row_numbers: Integers
    groups: Integers | None
    """Each row's validation group."""

    @cached_property
    def X(self) -> Floats:
        return np.asfortranarray(self.encoding.encode(self.sample.features))

    @cached_property
    def y(self) -> Floats:
        return self.scale.forward(self.sample.actual)

    @cached_property
    def fitted(self) -> Floats:
        return self._on_fitted_scale(self.sample.fitted)

    @cached_property
    def out_of_fold(self) -> Floats:
        return self._on_fitted_scale(self.unseen.at(self.row_numbers))

    @cached_property
    def residuals(self) -> Floats:
        residuals = self.y - self.fitted
        return residuals - residuals.mean()  # type: ignore[no-any-return]

    @cached_property
    def number_terms(self) -> list[int]:
        """The encoded inputs that are plain number columns."""
        return [t for t in range(self.X.shape[1]) if isinstance(self.feature_of(t), NumberInput)]

    @property
    def is_exact(self) -> bool:
        """Whether the residuals are so small that a pattern in them is only rounding."""
        return bool(self.residuals.var() <= LEAST_ERROR * self.y.var())

    @property
    def clock(self) -> str | None:
        """The column by which validation put the rows in time order."""
        validation = self.spec.validation
        return validation.key_column if validation and validation.in_time_order else None

    def feature_of(self, term: int) -> Input:
        return self.encoding.inputs[int(self.encoding.owners[term])]

    def name_of(self, term: int) -> str:
        return self.feature_of(term).column.name

    def _on_fitted_scale(self, predictions: Floats) -> Floats:
        fitted = self.scale.forward(predictions)
        return np.nan_to_num(fitted, nan=np.nan, neginf=LOWEST_LOGARITHM)


def comparable_folds(served: Rows) -> list[int]:
    """The folds whose fit is like the served one: all of them, except in time, where an early
    fold has little past and may not yet know the seasons."""
    source = served.source
    folds = served.source.partition.folds
    if not source.partition.in_time_order:
        return list(range(len(folds)))
    alike = [
        index
        for index, fold in enumerate(folds)
        if source.partition.count(fold.train) >= len(served) // 2
        and _cycles(Rows.of(source, fold.train).encoding) == _cycles(served.encoding)
    ]
    return alike or [len(folds) - 1]


def _cycles(encoding: Encoding) -> list[tuple[str, ...]]:
    return [feature.cycles for feature in encoding.inputs if isinstance(feature, DateInput)]


def variance_of_sums(bins: Integers, centred: Floats, groups: Integers | None) -> Floats:
    """How far each bin's sum strays by chance. The rows of one group stray together."""
    if groups is not None:
        count = int(bins.max()) + 1
        cells, cell_of_row = np.unique(groups * count + bins, return_inverse=True)
        bins = cells % count
        centred = np.bincount(cell_of_row, centred).astype(float)
    return np.bincount(bins, np.square(centred)).astype(float)


def quantile_bins(values: Floats, count: int) -> Integers:
    """Bin numbers from 0, of about equal sizes. Equal values share a bin; a bin may be empty."""
    edges = np.sort(values)[np.arange(1, count) * len(values) // count - 1]
    return np.searchsorted(edges, values)


def ranks(values: Floats) -> Floats:
    """From 0 to 1, with ties at their middle."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    middles: Floats = (np.cumsum(counts) - counts / 2) / len(values)
    return middles[places]


def chance_of(statistic: float, degrees: int) -> float:
    """The upper tail of χ²."""
    from scipy.special import chdtrc

    return float(chdtrc(max(degrees, 1), statistic))
