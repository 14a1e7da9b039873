"""The search: quick members first, then kernels and networks for as long as they pay."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pydantic import JsonValue

from app.engine.auto.additive import LinearMember, SplineMember
from app.engine.auto.blending import blend_weights
from app.engine.auto.clock import Clock
from app.engine.auto.kernels import KernelMember
from app.engine.auto.lanes import run_lanes
from app.engine.auto.member import Data, Fold, Member, held_targets
from app.engine.auto.networks import NetworkMember
from app.engine.auto.view import TargetScale
from app.engine.base import Floats
from app.engine.data.rows import Rows
from app.engine.families.estimator import Trial

ENOUGH_HELD_ROWS = 2_500
MOST_HELD_ROWS = 20_000
_QUICK_SHARE = 0.2
_TRIAL_SHARE = 0.7
# With less than this share of the variance left, there is nothing to gain.
_EXACT = 1e-10
# A family is dropped once its best error is this many times that of a quick member.
_OUTCLASSED = 1.15
# With more than this share of the variance left after its first trial, a family sees only noise.
_HOPELESS = 0.995
_SKEWED = 0.5
_LARGE = 5_000


class Result(NamedTuple):
    member: Member
    predictions: Floats
    mse: float


@dataclass(frozen=True)
class Study:
    folds: Sequence[Fold]

    @classmethod
    def of(cls, rows: Rows, clock: Clock) -> "Study":
        """As many inner folds as it takes to hold enough rows; in time order, the latest."""
        folds: list[Fold] = []
        for train, held in clock.part(0.02).while_time_lasts(reversed(rows.folds())):
            if sum(len(fold.held.y) for fold in folds) >= ENOUGH_HELD_ROWS:
                break
            held_rows = Data.of(held, clock.seconds / 8, MOST_HELD_ROWS)
            folds.append(Fold(Data.of(train, clock.seconds / 2), held_rows))
        return cls(folds)

    def search(self, clock: Clock) -> tuple[list[Member], list[Trial]]:
        """The members of the best blend, with their weights, and everything that was tried."""
        results = self._quick_results(clock.part(_QUICK_SHARE))
        best = min(results, key=lambda result: result.mse)
        if best.mse > _EXACT * self._error(self._means) and clock.left:
            lanes = [(members, best.mse) for members in self._lanes(results)]
            results += run_lanes(self._try_in_order, lanes, clock)
        viable = [result for result in results if math.isfinite(result.mse)]
        predictions = np.array([self._means, *(result.predictions for result in viable)])
        weights = blend_weights(predictions, self._actual)
        chosen = zip(viable, weights[1:].tolist(), strict=True)
        members = [result.member.replace(weight=weight) for result, weight in chosen if weight]
        trials = [Trial(params={"family": "mean"}, mse=self._error(self._means))]
        if np.count_nonzero(weights) > 1:
            params: dict[str, JsonValue] = {"family": "blend", "members": len(members)}
            trials.append(Trial(params=params, mse=self._error(weights @ predictions)))
        return members, [*trials, *map(_trial, results)]

    def _quick_results(self, clock: Clock) -> list[Result]:
        members = [kind(target=t) for kind in (LinearMember, SplineMember) for t in self._targets]
        return [
            self._try(member, clock.part(1 / (len(members) - done)))
            for done, member in enumerate(clock.while_time_lasts(members))
        ]

    def _lanes(self, quick: Sequence[Result]) -> list[list[Member]]:
        """Kernels and networks, each with the most promising first."""
        ranked = sorted(quick, key=lambda result: result.mse)
        targets = list(dict.fromkeys(result.member.target for result in ranked))
        first = targets[0]
        other = targets[-1]
        large = len(self.folds[0].train.y) >= _LARGE
        kernels: list[Member] = [
            KernelMember(kernel="matern", target=first),
            KernelMember(kernel="laplace", target=other),
            KernelMember(kernel="rbf", target=first),
        ]
        networks: list[Member] = [
            NetworkMember(width=128 if large else 64, pieces=32 if large else 0, target=first),
            NetworkMember(width=64, pieces=0 if large else 8, target=other),
        ]
        return [kernels, networks]

    def _try_in_order(self, lane: tuple[list[Member], float], clock: Clock) -> list[Result]:
        members, to_beat = lane
        results = []
        for member in clock.while_time_lasts(members):
            results.append(self._try(member, clock.part(_TRIAL_SHARE)))
            least = min(result.mse for result in results)
            hopeless = min(least, to_beat) > _HOPELESS * self._error(self._means)
            if hopeless or (len(results) > 1 and least > _OUTCLASSED * to_beat):
                break
        return results

    def _try(self, member: Member, clock: Clock) -> Result:
        member, predictions = member.trial(self.folds, clock)
        return Result(member, predictions, self._error(predictions))

    def _error(self, predictions: Floats) -> float:
        error = float(np.mean((predictions - self._actual) ** 2))
        return error if math.isfinite(error) else math.inf

    @cached_property
    def _actual(self) -> Floats:
        return held_targets(self.folds)

    @cached_property
    def _means(self) -> Floats:
        return np.concatenate([np.full(len(held.y), train.y.mean()) for train, held in self.folds])

    @cached_property
    def _targets(self) -> list[TargetScale]:
        """A logarithm is tried on a target that is never negative and has a long right tail."""
        y = self.folds[0].train.y
        skewed = y.std() > 0 and np.mean(((y - y.mean()) / y.std()) ** 3) > _SKEWED
        return ["plain", "log"] if skewed and y.min() >= 0 else ["plain"]


def _trial(result: Result) -> Trial:
    params = result.member.model_dump(mode="json", exclude={"weight", "scales"})
    if math.isfinite(result.mse):
        return Trial(params=params, mse=result.mse)
    return Trial(params=params, mse=None, error="Its predictions for the held rows overflow.")
