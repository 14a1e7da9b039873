"""A linear model in the data's own units, read from its steps."""

import numpy as np
from pydantic import BaseModel, Field

from app.engine.base import Floats
from app.engine.model.report import TermSummary
from app.engine.steps.basic import Dense, Standardise
from app.engine.steps.expansion import Expansion, Unexpanded
from app.engine.steps.linear_form import Covariance, LinearForm
from app.engine.steps.pipeline import Pipeline
from app.errors import InvalidInput

CONFIDENCE = 0.95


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
    target_shift: float | None = Field(None, exclude_if=lambda value: value is None)
    """Under `shifted_log`, what was added to the target before its logarithm was taken."""


class LinearModel:
    def __init__(self, predictor: Pipeline, form: LinearForm) -> None:
        self._predictor = predictor
        self._form = form
        match predictor.steps:
            case [Standardise() as standardise, Dense() as dense]:
                self._expansion: Expansion = Unexpanded(inputs=len(form.terms))
            case [Expansion() as expansion, Standardise() as standardise, Dense() as dense]:
                self._expansion = expansion
            case _:
                raise ValueError("not the steps of a linear model")
        self._mean = standardise.center
        self._unit = standardise.unit
        self._weights = dense.weights
        self._bias = float(dense.bias)

    def summary(self) -> TermSummary:
        return TermSummary(
            terms=self._form.terms,
            mean=self._mean.tolist(),
            variance=self._form.variance.tolist(),
            weights=self._weights.tolist(),
            bias=self._bias,
        )

    def margin(self, X: Floats, level: float) -> Floats | None:
        """Half the width of the Student's t prediction interval, where that is valid."""
        covariance = self._form.covariance
        if covariance is None:
            return None
        return self._predictor.without_last.reduce(X, lambda Z: covariance.margin(Z, level))

    @np.errstate(all="ignore")
    def coefficients(self) -> Coefficients:
        names = ["intercept", *self._form.terms]
        covariance = self._form.covariance
        errors = self._standard_errors(covariance) if covariance else np.full(len(names), np.nan)
        intercept, *terms = (
            _coefficient(name, float(estimate), float(error), covariance)
            for name, estimate, error in zip(names, self._estimates(), errors, strict=True)
        )
        has_constant = self._form.intercept or not self._expansion.vanishes_at_origin
        return Coefficients(
            intercept=intercept if has_constant else None,
            terms=terms,
            residual_sd=covariance.residual_sd if covariance else None,
            degrees_of_freedom=covariance.degrees_of_freedom if covariance else None,
        )

    def _estimates(self) -> Floats:
        slopes = self._weights / self._unit
        constant = self._bias - slopes @ self._mean
        estimates = self._expansion.in_data_units(np.append(constant, slopes))
        if not np.isfinite(estimates).all():
            raise InvalidInput(
                "overflow",
                "The coefficients overflow in the data's own units; rescale the columns or lower "
                "the degree. Predictions are not affected.",
            )
        return estimates

    def _standard_errors(self, covariance: Covariance) -> Floats:
        # Each column says what one weight, or last the bias, adds to the coefficients.
        used = covariance.columns
        effects: Floats = np.zeros((len(self._mean) + 1, len(used) + 1))
        effects[used + 1, np.arange(len(used))] = 1 / self._unit[used]
        effects[0] = np.append(-(self._mean / self._unit)[used], 1.0)
        effects = self._expansion.in_data_units(effects)
        return covariance.standard_errors(effects[:, :-1], effects[:, -1])


def _coefficient(
    name: str, estimate: float, error: float, covariance: Covariance | None
) -> Coefficient:
    if covariance is None:
        return Coefficient(name=name, estimate=estimate)
    margin = covariance.critical_t(CONFIDENCE) * error
    if not np.isfinite(abs(estimate) + margin):
        return Coefficient(name=name, estimate=estimate)
    return Coefficient(
        name=name,
        estimate=estimate,
        std_error=error,
        p_value=covariance.p_value(estimate, error),
        lower=estimate - margin,
        upper=estimate + margin,
    )
