"""The errors that a record reports, in the target's units, summed batch by batch."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from app.engine.base import Floats
from app.engine.numerics.standardising import Spread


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
    labels: Spread | None = None

    @classmethod
    def of(cls, actual: Floats, predicted: Floats) -> "Errors":
        residuals = actual - predicted
        return cls(
            count=len(actual),
            squared=float(np.square(residuals).sum()),
            absolute=float(np.abs(residuals).sum()),
            labels=Spread.of(actual[:, None]),
        )

    def __add__(self, other: "Errors") -> "Errors":
        if self.labels is None:
            return other
        if other.labels is None:
            return self
        return Errors(
            count=self.count + other.count,
            squared=self.squared + other.squared,
            absolute=self.absolute + other.absolute,
            labels=self.labels + other.labels,
        )

    @property
    def finite(self) -> bool:
        return math.isfinite(self.squared + self._label_squares)

    def metrics(self) -> Metrics:
        mse = self.squared / self.count
        r2 = 1 - self.squared / self._label_squares if self._label_squares else math.nan
        return Metrics(
            n=self.count,
            mse=mse,
            rmse=math.sqrt(mse),
            mae=self.absolute / self.count,
            r2=r2 if math.isfinite(r2) else None,
        )

    @property
    def _label_squares(self) -> float:
        return float(self.labels.squares[0]) if self.labels else 0.0
