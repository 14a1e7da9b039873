"""What a linear model knows beyond its steps: its terms, and how uncertain their weights are."""

import numpy as np

from app.engine.base import Array, Floats, Learned

# A combination of weights with more than this outside the known axes is left open by the rows.
UNDETERMINED = 1e-12


class Covariance(Learned):
    """The weights of the terms `columns` have the covariance axesᵀ·diag(deviations²)·axes.

    It assumes independent noise of one variance.
    """

    residual_sd: float
    degrees_of_freedom: int
    columns: Array
    origin: Array
    """The standardised terms at which only the intercept is uncertain."""
    origin_sd: float
    axes: Array
    deviations: Array

    def margin(self, standardised: Floats, level: float) -> Floats:
        """Half the prediction interval of rows of standardised terms."""
        from_origin = standardised[:, self.columns] - self.origin
        along = from_origin @ self.axes.T * self.deviations
        variance: Floats = np.vecdot(along, along) + self.origin_sd**2 + self.residual_sd**2
        return self.critical_t(level) * np.sqrt(variance)

    def standard_errors(self, of_weights: Floats, of_bias: Floats) -> Floats:
        """Of `of_weights @ weights + of_bias·bias`; NaN where the rows do not determine it."""
        combinations = of_weights - np.outer(of_bias, self.origin)
        # Scaled, since the squares of coefficients in the data's units may overflow.
        size = np.abs(np.column_stack([combinations, of_bias])).max(axis=1)
        combinations /= size[:, None]
        along = combinations @ self.axes.T
        missed = np.square(combinations - along @ self.axes).sum(axis=1)
        variance = np.square(along * self.deviations).sum(axis=1)
        variance += np.square(of_bias / size * self.origin_sd)
        return np.where(missed < UNDETERMINED, size * np.sqrt(variance), np.nan)

    def p_value(self, estimate: float, error: float) -> float:
        """Two-sided, against zero."""
        from scipy.special import stdtr

        if error == 0:
            return 0.0 if estimate else 1.0
        return 2 * float(stdtr(self.degrees_of_freedom, -abs(estimate) / error))

    def critical_t(self, level: float) -> float:
        """How many standard errors a two-sided interval of this level reaches."""
        from scipy.special import stdtrit

        return -float(stdtrit(self.degrees_of_freedom, (1 - level) / 2))


class LinearForm(Learned):
    """Of a pipeline that is an optional Expansion, a Standardise and a Dense."""

    terms: list[str]
    variance: Array
    intercept: bool
    covariance: Covariance | None
    """Only for an unpenalised, unpruned fit that reached its optimum."""
