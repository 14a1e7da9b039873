"""A grid over an estimator's options, and the choice among its trials."""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from pydantic import BaseModel, JsonValue, TypeAdapter, ValidationError

from app.engine.auto.spec import AnyEstimator
from app.engine.budget import UNLIMITED, Budget
from app.engine.data.rows import Rows
from app.engine.families.estimator import Estimator, Trial, Tuned
from app.engine.monitor import Monitor
from app.engine.numerics.parallel import parallel_map
from app.engine.selection.cross_validation import best_of, cross_validate
from app.errors import FitFailed, InvalidInput

MAX_TRIALS = 1000
# For the progress bar: where trials tune, that takes longer than scoring them.
TUNING_PROGRESS = 0.7

_ESTIMATOR: TypeAdapter[Estimator] = TypeAdapter(AnyEstimator)


class Candidate(NamedTuple):
    params: dict[str, JsonValue]
    estimator: Estimator


class SearchResult(BaseModel):
    trials: list[Trial]
    """Best first, failed ones last."""
    best: dict[str, JsonValue]

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "SearchResult":
        ranked = sorted(trials, key=lambda trial: math.inf if trial.mse is None else trial.mse)
        return cls(trials=ranked, best=ranked[0].params)


def expand_grid(estimator: Estimator, grid: Mapping[str, Sequence[JsonValue]]) -> list[Candidate]:
    """One candidate for each combination; with no grid, the estimator alone."""
    if not grid:
        return [Candidate({}, estimator)]
    trials = math.prod(map(len, grid.values()))
    if trials > MAX_TRIALS:
        raise InvalidInput(
            "too_many_trials",
            f"The search has {trials:,} trials, over the limit of {MAX_TRIALS:,}; list fewer.",
        )
    options = _given_options(estimator)
    combinations = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
    return [Candidate(params, _with(options, params)) for params in combinations]


def choose(
    candidates: Sequence[Candidate], rows: Rows, monitor: Monitor, budget: Budget
) -> Tuned[Estimator]:
    """Make every choice, searched or left out, from these rows alone. A grid has no time limit."""
    if not candidates[0].params:
        return candidates[0].estimator.tune(rows, monitor, budget)
    estimators = [candidate.estimator for candidate in candidates]
    share = TUNING_PROGRESS if any(estimator.tunes for estimator in estimators) else 0.0
    tuned = list(parallel_map(partial(_tune, rows, monitor, share / len(estimators)), estimators))
    viable = [each for each in tuned if isinstance(each, Estimator)]
    if not viable:
        raise next(each for each in tuned if isinstance(each, FitFailed))
    errors = cross_validate(viable, rows, monitor.portion(1 - share))
    unlisted = iter(errors)
    trials = [
        Trial.of(candidate.params, each if isinstance(each, FitFailed) else next(unlisted))
        for candidate, each in zip(candidates, tuned, strict=True)
    ]
    return Tuned(best_of(viable, errors), trials)


def _tune(
    rows: Rows, monitor: Monitor, share: float, estimator: Estimator
) -> Estimator | FitFailed:
    try:
        return estimator.tune(rows, monitor.portion(share), UNLIMITED).estimator
    except FitFailed as failure:
        return failure


def _given_options(spec: BaseModel) -> dict[str, Any]:
    """Without the defaults, so that a search may change a `kind` to one with other options."""
    return {
        name: _given_options(value) if isinstance(value, BaseModel) else value
        for name, value in spec
        if name == "kind" or value != type(spec).model_fields[name].default
    }


def _with(options: dict[str, Any], params: dict[str, JsonValue]) -> Estimator:
    options = deepcopy(options)
    for path in sorted(params, key=len):  # a whole part before the options inside it
        _assign(options, path, deepcopy(params[path]))
    try:
        estimator = _ESTIMATOR.validate_python(options)
    except ValidationError as invalid:
        reason = invalid.errors()[0]["msg"]
        raise InvalidInput("invalid_search", f"The search cannot try {params}: {reason}.") from None
    if estimator.searches_itself:
        raise InvalidInput("invalid_search", "This estimator does its own search; remove search.")
    return estimator


def _assign(options: dict[str, Any], path: str, value: JsonValue) -> None:
    *parents, leaf = path.split(".")
    for name in parents:
        options = options.setdefault(name, {})
        if not isinstance(options, dict):
            raise InvalidInput(
                "invalid_search", f"The search path {path!r} is wrong: {name!r} has no options."
            )
    options[leaf] = value
