"""A solution as steps, with what is known about its weights."""

from collections.abc import Sequence

import numpy as np

from app.engine.base import Floats
from app.engine.families.linear.problem import Problem
from app.engine.steps.basic import Dense, Standardise
from app.engine.steps.expansion import Unexpanded
from app.engine.steps.linear_form import Covariance, LinearForm
from app.engine.steps.pipeline import Pipeline
from app.errors import Notice

# The covariance grows with the square of this, and is stored with the model.
MOST_COVARIANCE_TERMS = 1000
NAMED_TERMS = 8
# A term is determined if all but this much of it lies along the axes that the rows settle.
DETERMINED = 1e-9


def pipeline_of(problem: Problem, solution: Floats) -> Pipeline:
    sums = problem.loss.sums
    weights = np.zeros(len(sums.mean))
    weights[problem.loss.columns] = solution[:-1]
    standardise = Standardise(center=sums.mean, unit=sums.unit)
    dense = Dense(weights=weights, bias=np.array(solution[-1]))
    if isinstance(sums.design.expansion, Unexpanded):
        return sums.rows.pipeline(standardise, dense)
    return sums.rows.pipeline(sums.design.expansion, standardise, dense)


def linear_form_of(problem: Problem, solution: Floats, classical: bool) -> LinearForm:
    """`classical` says that the fit is plain least squares, for which the errors are known."""
    sums = problem.loss.sums
    return LinearForm(
        terms=sums.design.expansion.names(sums.rows.terms.names),
        variance=sums.variance,
        intercept=problem.intercept,
        covariance=_covariance(problem, solution) if classical else None,
    )


def _covariance(problem: Problem, solution: Floats) -> Covariance | None:
    """None where no residuals are left over to measure the noise by."""
    values, axes, _ = problem.spectrum
    freedom = problem.count - len(values) - int(problem.intercept)
    if freedom < 1 or problem.size > MOST_COVARIANCE_TERMS:
        return None
    sd_of_the_mean = (float(problem.loss.errors(solution)) / freedom) ** 0.5
    return Covariance(
        residual_sd=sd_of_the_mean * problem.loss.sums.moments.weight**0.5,
        degrees_of_freedom=freedom,
        columns=problem.loss.columns,
        origin=problem.origin,
        origin_sd=sd_of_the_mean if problem.intercept else 0.0,
        axes=axes,
        deviations=sd_of_the_mean / np.sqrt(values),
    )


def collinearity(problem: Problem, names: Sequence[str]) -> Notice | None:
    axes = problem.spectrum.axes
    if len(axes) == problem.size:
        return None
    is_open = np.square(axes).sum(axis=0) < 1 - DETERMINED
    tied = [names[term] for term in problem.loss.columns[is_open]]
    more = f" and {len(tied) - NAMED_TERMS} more" if len(tied) > NAMED_TERMS else ""
    return Notice(
        code="collinear",
        message=f"In the training rows, the terms {', '.join(tied[:NAMED_TERMS])}{more} follow "
        "from one another, so they share their effect and no single weight of theirs is "
        "meaningful. Exclude the redundant columns, add rows or add a penalty.",
    )
