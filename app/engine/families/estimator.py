"""What every family provides: a spec that checks, tunes and fits itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, Self, TypeVar

from pydantic import BaseModel, JsonValue

from app.engine.base import Floats, Spec
from app.engine.budget import UNLIMITED, Budget
from app.engine.data.rows import Rows
from app.engine.families.scoring import scoring_folds
from app.engine.monitor import Monitor
from app.engine.objectives.objective import Objective, SquaredError
from app.engine.steps.linear_form import LinearForm
from app.engine.steps.pipeline import Pipeline
from app.errors import FitFailed, Notice

# Of a try-out's time. The fits need more, since they alone see every row.
TRY_OUT_TUNING_SHARE = 0.4

Outcome = float | FitFailed
"""A candidate's error, or why it has none."""


@dataclass(frozen=True)
class Shape:
    """The size of a job, known before any row is read."""

    rows: int
    width: int
    """Encoded inputs, at most."""
    continuous: int
    """How many of them a basis may expand."""
    parts: int = 1
    """How many separate statistics a pass over the rows keeps."""
    fits: int = 1
    """Trials times folds: how often the estimator is fitted, its own tuning aside."""
    features: Sequence[str] = ()

    @classmethod
    def of(cls, rows: Rows) -> "Shape":
        return cls(len(rows), len(rows.terms), int(rows.terms.continuous.sum()))


class Trial(BaseModel):
    params: dict[str, JsonValue]
    mse: float | None
    """The inner cross-validation error; null if the trial failed."""
    error: str | None = None

    @classmethod
    def of(cls, params: dict[str, JsonValue], outcome: Outcome) -> "Trial":
        if isinstance(outcome, FitFailed):
            return cls(params=params, mse=None, error=outcome.detail)
        return cls(params=params, mse=outcome)


@dataclass(frozen=True)
class Fit:
    predictor: Pipeline
    """From encoded inputs to scores, less the rows' offsets."""
    notices: Sequence[Notice] = ()
    fitted: Floats | None = None
    """What the predictor gives for the training rows, where the solver has it at no cost."""
    linear: LinearForm | None = None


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
    is_quick: ClassVar[bool] = False
    """Whether `auto` tries the family first, as the mark for the slower ones to beat."""

    @classmethod
    def candidates(cls, shape: Shape) -> Sequence[Self]:
        """What `auto` tries of this family, the most promising first."""
        return ()

    @classmethod
    def warm_up(cls) -> None:
        """Import the solver and load its compiled loops."""

    @property
    def tunes(self) -> bool:
        """Whether `tune` or `fit` splits the rows."""
        return False

    @property
    def time_limit(self) -> float:
        """Seconds for the whole job."""
        return math.inf

    def takes(self, objective: Objective) -> bool:
        return isinstance(objective, SquaredError)

    def check(self, shape: Shape) -> None:
        """Raise InvalidInput, saying what to lower, if the job would be too large."""

    def is_costly(self, shape: Shape) -> bool:
        """Whether tuning again in every fold takes so long that one hold-out is the default."""
        return False

    def summary(self) -> dict[str, JsonValue]:
        """The options that were given or chosen, short enough for a list of trials."""
        return self.model_dump(mode="json", exclude_unset=True)

    def tune(self, rows: Rows, monitor: Monitor, budget: Budget) -> Tuned[Self]:
        """Fill in every left-out option, using these rows alone."""
        return Tuned(self)

    def fit(self, rows: Rows, monitor: Monitor, budget: Budget, held: Rows | None = None) -> Fit:
        """Fit a tuned spec, recording at least one point of history.

        Short of time it makes do with a smaller fit. `held` only adds the validation curve to
        the history: it never steers the fit.
        """
        raise NotImplementedError

    def try_out(self, rows: Rows, monitor: Monitor, budget: Budget) -> tuple[Self, list[Floats]]:
        """The tuned spec, and its scores for the held rows of each of the `scoring_folds`."""
        share = TRY_OUT_TUNING_SHARE
        tuned = self.tune(rows, monitor.portion(share), budget.share(share)).estimator
        folds = scoring_folds(rows)
        scores = []
        for fold, its_budget in budget.shared_among(folds):
            fit = tuned.fit(fold.train, monitor.portion((1 - share) / len(folds)), its_budget)
            scores.append(fit.predictor.apply(fold.held.inputs))
        return tuned, scores

    @classmethod
    def held_out_errors(
        cls, candidates: Sequence[Self], train: Rows, held: Rows, monitor: Monitor
    ) -> list[Outcome]:
        """Each tuned candidate's error on `held`. A family overrides this to share work."""
        errors: list[Outcome] = []
        for candidate in candidates:
            try:
                fit = candidate.fit(train, monitor.portion(1 / len(candidates)), UNLIMITED)
                errors.append(held.error_of(fit.predictor))
            except FitFailed as failure:
                errors.append(failure)
        return errors
