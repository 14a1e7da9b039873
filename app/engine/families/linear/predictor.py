"""A fitted linear model: bias + Σ weights·(term − mean)/√variance."""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.engine.base import Array, Floats
from app.engine.families.estimator import Coefficient, Coefficients, Predictor
from app.engine.families.linear.design import standardising_factor
from app.engine.families.linear.expansion import MIN_CHUNK_ROWS, Unexpanded
from app.engine.families.linear.gaussian import Bumps
from app.engine.families.linear.inference import Inference
from app.engine.families.linear.polynomial import Powers
from app.engine.families.linear.spline import Splines
from app.errors import InvalidInput

# Up to this many standard deviations from zero, terms need no centring to keep their digits.
HARMLESS_OFFSET = 100.0


class LinearPredictor(Predictor):
    kind: Literal["linear"] = "linear"
    expansion: Annotated[Unexpanded | Powers | Bumps | Splines, Field(discriminator="kind")]
    weights: Array
    bias: float
    intercept: bool
    inference: Inference | None
    """Only for an unpenalised, unpruned fit that reached its optimum."""

    def predict(self, X: Floats) -> Floats:
        return self._in_chunks(self._combine, X)

    def additive_parts(self, X: Floats) -> tuple[float, Floats] | None:
        if (owners := self.expansion.owners) is None:
            return None

        def by_input(terms: Floats) -> Floats:
            parts = np.zeros((X.shape[1], len(terms)))
            np.add.at(parts, owners, ((terms - self.mean) * self._slopes).T)
            return parts.T

        return self.bias, self._in_chunks(by_input, X)

    def linear_form(self) -> tuple[Floats, float]:
        return self.weights, self.bias

    def classical_margin(self, X: Floats, level: float) -> Floats | None:
        if (inference := self.inference) is None:
            return None
        return self._in_chunks(
            lambda terms: inference.margin((terms - self.mean) * self._factor, level), X
        )

    def coefficients(self) -> Coefficients:
        with np.errstate(all="ignore"):
            first, *rest = self._described(["intercept", *self.terms], self._estimates())
        inference = self.inference
        return Coefficients(
            intercept=first if self.intercept or not self.expansion.in_powers else None,
            terms=rest,
            residual_sd=inference.residual_sd if inference else None,
            degrees_of_freedom=inference.degrees_of_freedom if inference else None,
        )

    def _estimates(self) -> list[float]:
        estimates = self.expansion.in_data_units(np.append(self._constant, self._slopes))
        if not np.isfinite(estimates).all():
            raise InvalidInput(
                "overflow",
                "The coefficients overflow in the data's own units; rescale the columns or lower "
                "the degree. Predictions are not affected.",
            )
        return list(map(float, estimates))

    def _described(self, names: list[str], estimates: list[float]) -> list[Coefficient]:
        if self.inference is None:
            return [Coefficient(name=n, estimate=e) for n, e in zip(names, estimates, strict=True)]
        # Each column says what one weight, or last the bias, adds to the coefficients.
        used = self.inference.columns
        effects: Floats = np.zeros((len(names), len(used) + 1))
        effects[used + 1, np.arange(len(used))] = self._factor[used]
        effects[0] = np.append(-(self.mean * self._factor)[used], 1.0)
        effects = self.expansion.in_data_units(effects)
        errors = self.inference.standard_errors(effects[:, :-1], effects[:, -1])
        return list(map(self.inference.coefficient, names, estimates, errors.tolist()))

    def _in_chunks(self, function: Callable[[Floats], Floats], X: Floats) -> Floats:
        expand = self.expansion.expand
        if len(X) <= MIN_CHUNK_ROWS:
            return function(expand(X))
        return np.concatenate([function(expand(X[c])) for c in self.expansion.chunks(len(X))])

    def _combine(self, terms: Floats) -> Floats:
        constant = self._constant
        if self._needs_centring:
            terms = terms - self.mean
            constant = self.bias
        # `dot` starts sooner, but would copy a slice of a larger block.
        sums: Floats = terms.dot(self._slopes) if len(terms) == 1 else terms @ self._slopes
        return sums + constant

    @cached_property
    def _factor(self) -> Floats:
        return standardising_factor(self.variance)

    @cached_property
    def _slopes(self) -> Floats:
        slopes: Floats = self.weights * self._factor
        return slopes

    @cached_property
    def _constant(self) -> float:
        return self.bias - float(self._slopes @ self.mean)

    @cached_property
    def _needs_centring(self) -> bool:
        return bool((np.abs(self.mean) * self._factor > HARMLESS_OFFSET).any())
