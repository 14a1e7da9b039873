"""Classical inference for least squares, which assumes independent noise of one variance."""

import numpy as np

from app.engine.base import Array, Floats, Learned
from app.engine.families.estimator import Coefficient
from app.engine.families.linear.problem import Problem

# The covariance grows with the square of this, and is stored with the model.
MOST_TERMS = 1000
CONFIDENCE = 0.95
UNDETERMINED = 1e-12


class Inference(Learned):
    """The weights of the terms `columns` have the covariance axesᵀ·diag(deviations²)·axes."""

    residual_sd: float
    degrees_of_freedom: int
    columns: Array
    origin: Array
    """The standardised terms at which only the intercept is uncertain."""
    origin_sd: float
    axes: Array
    deviations: Array

    @classmethod
    def of(cls, problem: Problem, solution: Floats) -> "Inference | None":
        """None where no residuals are left over to measure the noise by."""
        values, axes, _ = problem.spectrum
        freedom = problem.count - len(values) - problem.intercept
        if freedom < 1 or problem.size > MOST_TERMS:
            return None
        of_the_mean = (float(problem.loss.errors(solution)) / freedom) ** 0.5
        return cls(
            residual_sd=of_the_mean * problem.count**0.5,
            degrees_of_freedom=freedom,
            columns=problem.loss.columns,
            origin=problem.origin,
            origin_sd=of_the_mean * problem.intercept,
            axes=axes,
            deviations=of_the_mean / np.sqrt(values),
        )

    def margin(self, standardised: Floats, level: float) -> Floats:
        """Half the prediction interval of rows of standardised terms."""
        along = (standardised[:, self.columns] - self.origin) @ self.axes.T * self.deviations
        variance: Floats = np.vecdot(along, along) + self.origin_sd**2 + self.residual_sd**2
        return self._quantile(level) * np.sqrt(variance)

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

    def coefficient(self, name: str, estimate: float, error: float) -> Coefficient:
        from scipy.special import stdtr

        margin = self._quantile(CONFIDENCE) * error
        if not np.isfinite(abs(estimate) + margin):
            return Coefficient(name=name, estimate=estimate)
        t = abs(estimate) / error if error else np.inf if estimate else 0.0
        return Coefficient(
            name=name,
            estimate=estimate,
            std_error=error,
            p_value=2 * stdtr(self.degrees_of_freedom, -t),
            lower=estimate - margin,
            upper=estimate + margin,
        )

    def _quantile(self, level: float) -> float:
        from scipy.special import stdtrit

        return -float(stdtrit(self.degrees_of_freedom, (1 - level) / 2))
