"""Errors of predictions, summed block by block."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from app.engine.base import Floats


class Metrics(BaseModel):
    n: int
    mse: float
    rmse: float
    mae: float
    r2: float | None
    """Null where the labels do not vary."""


@dataclass(frozen=True)
class Errors:
    count: int = 0
    squared: float = 0.0
    absolute: float = 0.0
    mean: float = 0.0
    spread: float = 0.0
    """The labels' sum of squares about their mean."""

    @classmethod
    def of(cls, actual: Floats, predicted: Floats) -> "Errors":
        residuals = actual - predicted
        # Shifted by one label, so that equal labels have a spread of exactly zero.
        shifted = actual - actual[0]
        offset = shifted.mean()
        return cls(
            len(actual),
            float(np.square(residuals).sum()),
            float(np.abs(residuals).sum()),
            float(actual[0] + offset),
            float(np.square(shifted - offset).sum()),
        )

    def __add__(self, other: "Errors") -> "Errors":
        if not self.count or not other.count:
            return self if self.count else other
        count = self.count + other.count
        shift = other.mean - self.mean
        return Errors(
            count,
            self.squared + other.squared,
            self.absolute + other.absolute,
            self.mean + shift * other.count / count,
            self.spread + other.spread + shift * shift * self.count * other.count / count,
        )

    @property
    def finite(self) -> bool:
        return math.isfinite(self.squared + self.spread)

    def metrics(self) -> Metrics:
        mse = self.squared / self.count
        r2 = 1 - self.squared / self.spread if self.spread else math.nan
        return Metrics(
            n=self.count,
            mse=mse,
            rmse=math.sqrt(mse),
            mae=self.absolute / self.count,
            r2=r2 if math.isfinite(r2) else None,
        )
