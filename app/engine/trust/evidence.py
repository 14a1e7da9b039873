"""A model's sample, in the forms that diagnosis and calibration share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.engine.base import Floats, Integers
from app.engine.encoding import Encoding
from app.engine.recipe import Recipe
from app.engine.sample import Sample


@dataclass(frozen=True)
class Evidence:
    """Targets and predictions here are on the scale that was fitted."""

    spec: Recipe
    encoding: Encoding
    sample: Sample
    tuned: bool
    """Whether cross-validation chose any of the options."""

    @cached_property
    def X(self) -> Floats:
        return np.asfortranarray(self.encoding.encode(self.sample.features))

    @cached_property
    def y(self) -> Floats:
        return self.spec.target_transform.forward(self.sample.actual)

    @cached_property
    def fitted(self) -> Floats:
        return self._on_fitted_scale(self.sample.fitted)

    @cached_property
    def out_of_fold(self) -> Floats:
        return self._on_fitted_scale(self.sample.out_of_fold)

    @cached_property
    def residuals(self) -> Floats:
        residuals = self.y - self.fitted
        return residuals - residuals.mean()  # type: ignore[no-any-return]

    def name_of(self, term: int) -> str:
        """The column behind an encoded input."""
        return self.encoding.columns[int(self.encoding.owners[term])].name

    def _on_fitted_scale(self, predictions: Floats) -> Floats:
        fitted = self.spec.target_transform.forward(predictions)
        return np.nan_to_num(fitted, nan=np.nan, neginf=-1e3)  # the log of an underflow


def quantile_bins(values: Floats, count: int) -> Integers:
    """Bin numbers from 0, of about equal sizes. Equal values share a bin; a bin may be empty."""
    edges = np.sort(values)[np.arange(1, count) * len(values) // count - 1]
    return np.searchsorted(edges, values)


def ranks(values: Floats) -> Floats:
    """From 0 to 1, with ties at their middle."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    middles: Floats = (np.cumsum(counts) - counts / 2) / len(values)
    return middles[places]


def standardised(columns: Floats) -> Floats:
    """Constant columns become zeros."""
    centred = columns - columns[0]
    centred -= centred.mean(axis=0)
    scale = np.sqrt(np.square(centred).mean(axis=0))
    return centred / np.where(scale > 0, scale, 1)  # type: ignore[no-any-return]


def chance_of(statistic: float, degrees: int) -> float:
    """The upper tail of χ²."""
    from scipy.special import chdtrc

    return float(chdtrc(max(degrees, 1), statistic))
