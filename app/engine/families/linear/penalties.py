"""alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)·‖w‖²/2), and the optimum under it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from app.engine.base import Floats, Spec
from app.engine.families.linear.problem import CANCELLATION, Problem
from app.engine.monitor import Monitor

PATH_LENGTH = 100
LASSO_PATH_DEPTH = 1e-5
STRONGEST_RIDGE = 1e4


class Strength(NamedTuple):
    """The penalty l1·‖w‖₁ + l2·‖w‖²/2."""

    l1: float = 0.0
    l2: float = 0.0

    def cost(self, weights: Floats) -> float:
        if not any(self):
            return 0.0
        return float(self.l1 * np.abs(weights).sum() + self.l2 * (weights @ weights) / 2)


class Penalty(Spec):
    alpha: float | None = Field(None, ge=0, le=1e150)
    """The penalty's strength. Left out, it is chosen by cross-validation."""

    @property
    def l1_share(self) -> float:
        raise NotImplementedError

    def strength(self, alpha: float | None = None) -> Strength:
        alpha = (self.alpha or 0.0) if alpha is None else alpha
        return Strength(alpha * self.l1_share, alpha * (1 - self.l1_share))

    def path(self, problem: Problem) -> Floats:
        """Falling alphas, from an empty model to a nearly free one.

        The L1 part has the target's units and the L2 part has none, so each sets its own end.
        """
        share = self.l1_share
        weakest_ridge = 2 * CANCELLATION * max(1, problem.size)
        emptying = float(np.abs(problem.target).max(initial=0.0))
        if share == 0 or emptying == 0:
            return np.geomspace(STRONGEST_RIDGE, weakest_ridge, PATH_LENGTH)
        first = emptying / share
        last = emptying / share * LASSO_PATH_DEPTH
        if share < 1:
            first = min(first, STRONGEST_RIDGE / (1 - share))
            last = min(last, LASSO_PATH_DEPTH / (1 - share))
        return np.geomspace(first, last, PATH_LENGTH)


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
        from app.engine.families.linear.lasso import lasso_path

        weights[~smooth], reached = lasso_path(problem, l1[~smooth], l2[~smooth], monitor)
    return problem.solutions(weights), reached
