"""What every family provides: a spec that tunes and fits, and the predictor that it makes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, Self, TypeVar

import numpy as np
from pydantic import BaseModel, JsonValue

from app.engine.base import Array, Floats, Learned, Spec
from app.engine.data.rows import Rows
from app.engine.monitor import Monitor
from app.errors import FitFailed, InvalidInput, Notice


@dataclass(frozen=True)
class Shape:
    """The size of a job, known before any row is read."""

    rows: int
    width: int
    """Encoded inputs, at most."""
    continuous: int
    """How many of them a basis may expand."""
    parts: int
    """How many separate statistics a pass over the rows keeps."""
    fits: int
    """Trials times folds: how often the estimator is fitted, its own tuning aside."""


class Coefficient(BaseModel):
    name: str
    estimate: float
    std_error: float | None = None
    p_value: float | None = None
    lower: float | None = None
    upper: float | None = None


class Coefficients(BaseModel):
    """A linear model in the data's own units, with 95% bounds where they are valid."""

    intercept: Coefficient | None
    terms: list[Coefficient]
    residual_sd: float | None
    degrees_of_freedom: int | None


class Trial(BaseModel):
    params: dict[str, JsonValue]
    mse: float | None
    """The inner cross-validation error; null if the trial failed."""
    error: str | None = None


class Predictor(Learned):
    """Maps encoded inputs to the transformed target, with NumPy alone and in bounded memory."""

    terms: list[str]
    mean: Array
    variance: Array

    def predict(self, X: Floats) -> Floats:
        raise NotImplementedError

    def additive_parts(self, X: Floats) -> tuple[float, Floats] | None:
        """Where a prediction is a sum of one function of each input: the mean training
        prediction, and what each input adds to it, in the shape of X."""
        return None

    def linear_form(self) -> tuple[Floats, float] | None:
        """The weights and bias over the standardised `terms`, where there are such."""
        return None

    def coefficients(self) -> Coefficients:
        raise InvalidInput(
            "not_linear",
            "Only a linear model has coefficients; predict with explain=true to see what each "
            "column contributes.",
        )

    def classical_margin(self, X: Floats, level: float) -> Floats | None:
        """Half the width of the Student's t prediction interval, where that is valid."""
        return None


@dataclass(frozen=True)
class Fit:
    predictor: Predictor
    notices: Sequence[Notice] = ()
    fitted: Floats | None = None
    """Predictions for the training rows, where the solver has them at no cost."""


E = TypeVar("E", bound="Estimator", covariant=True)


@dataclass(frozen=True)
class Tuned(Generic[E]):
    estimator: E
    """With every choice made."""
    trials: Sequence[Trial] = ()
    """Listed by `/search`."""


class Estimator(Spec):
    """A family's options. Its module is imported by the server, so solvers are imported late."""

    searches_itself: ClassVar[bool] = False
    """Whether it chooses among families and transforms, leaving no options to search."""

    @property
    def tunes(self) -> bool:
        """Whether `tune` or `fit` needs `rows.folds()`."""
        return False

    def check(self, shape: Shape) -> None:
        """Raise InvalidInput, saying what to lower, if the job would be too large."""

    def is_costly(self, shape: Shape) -> bool:
        """Whether tuning again in every fold takes so long that one hold-out is the default."""
        return False

    def tune(self, rows: Rows, monitor: Monitor) -> Tuned[Self]:
        """Fill in every left-out option, using these rows alone."""
        return Tuned(self)

    def fit(self, rows: Rows, monitor: Monitor, held: Rows | None = None) -> Fit:
        """Fit a tuned spec, recording at least one point of history.

        `held` only adds the validation curve to the history: it never steers the fit.
        """
        raise NotImplementedError

    @classmethod
    def held_out_errors(
        cls, candidates: Sequence[Self], train: Rows, held: Rows, monitor: Monitor
    ) -> list[float | FitFailed]:
        """Each tuned candidate's MSE on `held`. A family overrides this to share work."""
        errors: list[float | FitFailed] = []
        for candidate in candidates:
            try:
                fit = candidate.fit(train, monitor.portion(1 / len(candidates)))
                errors.append(mean_squared_error(fit.predictor, held))
            except FitFailed as failure:
                errors.append(failure)
        return errors

    @classmethod
    def warm_up(cls) -> None:
        """Import the solver and load its compiled loops."""


def mean_squared_error(predictor: Predictor, rows: Rows) -> float:
    squares = (np.square(predictor.predict(X) - y).sum() for X, y in rows.blocks())
    return float(sum(squares)) / len(rows)
