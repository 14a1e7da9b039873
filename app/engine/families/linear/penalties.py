"""alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)·‖w‖²/2), and the optimum under it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from app.engine.base import Floats, Spec
from app.engine.families.linear.problem import CANCELLATION, Problem
from app.engine.monitor import Monitor

# How many alphas tuning compares. They are evenly spaced in the logarithm, between ends that come
# from the problem, so that the choice works in any units.
PATH_LENGTH = 100
# The weakest L1 penalty tried, as a share of the one that empties the model.
LASSO_PATH_DEPTH = 1e-5
# Standardised terms have a variance of 1, so this L2 penalty leaves the model nearly empty.
STRONGEST_RIDGE = 1e4


class Strength(NamedTuple):
    """The penalty l1·‖w‖₁ + l2·‖w‖²/2."""

    l1: float = 0.0
    l2: float = 0.0

    def cost(self, weights: Floats) -> float:
        if self.l1 == 0 and self.l2 == 0:  # even where the weights have overflowed
            return 0.0
        return float(self.l1 * np.abs(weights).sum() + self.l2 * (weights @ weights) / 2)


class Penalty(Spec):
    alpha: float | None = Field(None, ge=0, le=1e150)
    """The penalty's strength. Left out, it is chosen by cross-validation."""

    @property
    def l1_share(self) -> float:
        raise NotImplementedError

    def strength(self, alpha: float | None = None) -> Strength:
        """At this alpha, or else at the penalty's own."""
        if alpha is None:
            alpha = self.alpha or 0.0
        return Strength(alpha * self.l1_share, alpha * (1 - self.l1_share))

    def path(self, problem: Problem) -> Floats:
        """Falling alphas, from an empty model to a nearly free one.

        The L1 part has the target's units and the L2 part has none, so each sets its own end.
        """
        l1_share = self.l1_share
        l2_share = 1 - l1_share
        emptying_l1 = float(np.abs(problem.target).max(initial=0.0))
        if l1_share == 0 or emptying_l1 == 0:
            # Any weaker, and the moments would have too few digits to solve with.
            weakest_ridge = 2 * CANCELLATION * max(1, problem.size)
            return np.geomspace(STRONGEST_RIDGE, weakest_ridge, PATH_LENGTH)
        strongest = emptying_l1 / l1_share
        weakest = strongest * LASSO_PATH_DEPTH
        if l2_share > 0:
            strongest = min(strongest, STRONGEST_RIDGE / l2_share)
            weakest = min(weakest, LASSO_PATH_DEPTH / l2_share)
        return np.geomspace(strongest, weakest, PATH_LENGTH)


class Ridge(Penalty):
    """alpha·‖w‖²/2: shrinks every weight."""

    kind: Literal["ridge"] = "ridge"

    @property
    def l1_share(self) -> float:
        return 0.0


class Lasso(Penalty):
    """alpha·‖w‖₁: sets weak weights to zero."""

    kind: Literal["lasso"] = "lasso"

    @property
    def l1_share(self) -> float:
        return 1.0


class ElasticNet(Penalty):
    """A mix of lasso and ridge, which keeps or drops correlated terms together."""

    kind: Literal["elastic_net"] = "elastic_net"
    l1_ratio: float = Field(0.5, ge=0, le=1)
    """The lasso's share."""

    @property
    def l1_share(self) -> float:
        return self.l1_ratio


def optima(
    problem: Problem, strengths: Sequence[Strength], monitor: Monitor
) -> tuple[Floats, bool]:
    """The best solution under each penalty, and whether every one was reached."""
    l1, l2 = np.array(strengths).T
    weights = np.empty((len(strengths), problem.size))
    reached = True
    smooth = l1 == 0
    if smooth.any():
        weights[smooth] = problem.ridge(l2[smooth])
    if not smooth.all():
        # Imported here, so that only a fit with an L1 penalty loads Numba.
        from app.engine.families.linear.lasso import lasso_path

        weights[~smooth], reached = lasso_path(problem, l1[~smooth], l2[~smooth], monitor)
    return problem.solutions(weights), reached
