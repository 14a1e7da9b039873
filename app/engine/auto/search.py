"""The search: the quick families first, then the slow ones for as long as they pay."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle

import numpy as np
from pydantic import JsonValue

from app.engine.auto.blending import blend_weights
from app.engine.auto.member import Member
from app.engine.auto.pool import Pool, best_constant
from app.engine.auto.schedule import in_lanes, lanes_by_family, lanes_in_turn
from app.engine.base import Floats
from app.engine.budget import Budget
from app.engine.data.examples import Examples
from app.engine.data.target import TargetTransform
from app.engine.families.estimator import Estimator, Shape, Trial
from app.engine.families.registry import FAMILIES
from app.engine.families.scoring import scoring_folds
from app.engine.monitor import Monitor
from app.engine.numerics.standardising import standardised
from app.errors import FitFailed

# The quick candidates mostly end long before this share of the time.
QUICK_SHARE = 0.2
# Of a lane's time left. The first candidates are the likeliest, so each gets most of it.
TRY_OUT_SHARE = 0.7
# With less than this share of the mean's error left, there is nothing to gain.
EXACT = 1e-10
# With more than this share left after a slow candidate, the table holds only noise.
ONLY_NOISE = 0.995
# A lane ends once two of its candidates have this many times the error of a quick one.
OUTCLASSED = 1.15
# From this skewness on, the target's logarithm is tried too.
SKEWED = 0.5


@dataclass(frozen=True)
class Tried:
    member: Member
    error: float
    scores: Floats | FitFailed

    def trial(self) -> Trial:
        estimator = self.member.estimator
        params: dict[str, JsonValue] = {"family": estimator.kind, **estimator.summary()}
        if self.member.target_transform is not TargetTransform.NONE:
            params["target_transform"] = self.member.target_transform.value
        return Trial.of(params, self.scores if isinstance(self.scores, FitFailed) else self.error)


class Search:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._objective = pool.rows.objective
        folds = scoring_folds(pool.rows)
        no_inputs = [fold.held.with_inputs(fold.held.inputs[:, :0]) for fold in folds]
        self._held = Examples.joined(no_inputs, sum(map(len, no_inputs)), 0, np.float64)
        constants = [best_constant(fold.train) for fold in folds]
        self._mean_scores = np.repeat(constants, list(map(len, no_inputs)))
        self._mean_error = self._error(self._mean_scores)

    def run(self, monitor: Monitor, budget: Budget) -> tuple[list[Member], list[Trial]]:
        """The members of the best blend, with their weights, and everything that was tried."""
        lanes = lanes_in_turn(self._quick_members())
        step = monitor.portion(QUICK_SHARE)
        tried = in_lanes(self._try_quick, lanes, step, budget.share(QUICK_SHARE))
        to_beat = min([self._mean_error, *(each.error for each in tried)])
        if to_beat > EXACT * self._mean_error and budget.seconds_left:
            lanes = lanes_by_family(self._slow_members(tried))
            step = monitor.portion(1 - QUICK_SHARE)
            tried += in_lanes(partial(self._try_slow, to_beat), lanes, step, budget)
        return self._blend(tried)

    def _quick_members(self) -> list[Member]:
        return [
            Member.model_validate({"estimator": estimator, "target_transform": transform})
            for family in FAMILIES
            if family.is_quick
            for estimator in self._candidates(family)
            for transform in self._transforms()
        ]

    def _try_quick(self, lane: list[Member], monitor: Monitor, budget: Budget) -> list[Tried]:
        return [
            self._try(member, monitor.portion(1 / len(lane)), its_budget)
            for member, its_budget in budget.while_time_lasts(budget.shared_among(lane))
        ]

    def _slow_members(self, quick: Sequence[Tried]) -> list[Member]:
        """A family's candidates take the target's scales in turn, the better one first."""
        ranked = sorted(quick, key=lambda each: each.error)
        best_first = [each.member.target_transform for each in ranked]
        transforms = list(dict.fromkeys([*best_first, *self._transforms()]))
        return [
            Member.model_validate({"estimator": estimator, "target_transform": transform})
            for family in FAMILIES
            if not family.is_quick
            for estimator, transform in zip(self._candidates(family), cycle(transforms))
        ]

    def _try_slow(
        self, to_beat: float, lane: list[Member], monitor: Monitor, budget: Budget
    ) -> list[Tried]:
        tried = []
        for member in budget.while_time_lasts(lane):
            step = monitor.portion(1 / len(lane))
            tried.append(self._try(member, step, budget.share(TRY_OUT_SHARE)))
            least = min(each.error for each in tried)
            is_only_noise = min(least, to_beat) > ONLY_NOISE * self._mean_error
            is_outclassed = len(tried) > 1 and least > OUTCLASSED * to_beat
            if is_only_noise or is_outclassed:
                break
        return tried

    def _try(self, member: Member, monitor: Monitor, budget: Budget) -> Tried:
        try:
            member, scores = member.try_out(self._pool, monitor, budget)
        except FitFailed as failure:
            return Tried(member, math.inf, failure)
        monitor.advance(1.0)
        error = self._error(scores)
        if not math.isfinite(error):
            overflow = FitFailed("diverged", "Its predictions for the held rows overflow.")
            return Tried(member, math.inf, overflow)
        return Tried(member, error, scores)

    def _blend(self, tried: Sequence[Tried]) -> tuple[list[Member], list[Trial]]:
        viable = [each for each in tried if math.isfinite(each.error)]
        scores = np.array([self._mean_scores, *(each.scores for each in viable)])
        weights = blend_weights(scores, partial(self._held.errors, self._objective))
        members = [
            each.member.replace(weight=weight)
            for each, weight in zip(viable, weights[1:].tolist(), strict=True)
            if weight
        ]
        trials = [Trial.of({"family": "mean"}, self._mean_error)]
        if np.count_nonzero(weights) > 1:
            params: dict[str, JsonValue] = {"family": "blend", "members": len(members)}
            trials.append(Trial.of(params, self._error(weights @ scores)))
        return members, trials + [each.trial() for each in tried]

    def _candidates(self, family: type[Estimator]) -> list[Estimator]:
        candidates = family.candidates(Shape.of(self._pool.rows))
        return [each for each in candidates if each.takes(self._objective)]

    def _transforms(self) -> list[TargetTransform]:
        """A logarithm is tried on a target that is never negative and has a long right tail."""
        target = self._pool.target
        skewness = np.mean(standardised(target) ** 3)
        # An offset is added on the blend's scale, and would be wrong on another.
        if skewness <= SKEWED or target.min() < 0 or self._pool.has_offsets:
            return [TargetTransform.NONE]
        # Shifted if need be: the rows of a later fit may go lower than these.
        return [TargetTransform.NONE, TargetTransform.SHIFTED_LOG]

    def _error(self, scores: Floats) -> float:
        return self._held.mean_error(self._objective, scores)
