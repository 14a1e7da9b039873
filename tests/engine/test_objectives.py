"""An objective is written once, and the engine takes its loss from there."""

import numpy as np
import pytest

from app.engine.budget import UNLIMITED
from app.engine.families.mlp.spec import MLP
from app.engine.families.registry import FAMILIES
from app.engine.monitor import Monitor
from app.engine.objectives.objective import Objective, SquaredError
from app.engine.selection import planning
from app.engine.selection.cross_validation import cross_validate
from app.errors import InvalidInput
from tests.engine.building import fit, matrix_table, predict, rows_of


class UpperQuantile(Objective):
    level: float = 0.9

    @property
    def parameter(self):
        return self.level

    def loss(self, target, score):
        return (score - target) * self.gradient(target, score, self.level)

    @staticmethod
    def gradient(target, score, level):
        return (score > target) - level

    def best_constant(self, target, weight, offset):
        return np.quantile(target - offset, self.level, weights=weight, method="inverted_cdf")


class Huber(Objective):
    """With a threshold of one unit of the target."""

    def loss(self, target, score):
        size = np.abs(score - target)
        return np.where(size < 1, size**2 / 2, size - 0.5)

    @staticmethod
    def gradient(target, score, _):
        return max(-1.0, min(score - target, 1.0))


RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(0, 4, (2000, 1))
Y = X[:, 0] + RANDOM.standard_normal(2000)


def test_the_gradient_and_the_best_constant_follow_from_the_loss():
    objective = SquaredError()
    target, score, offset = RANDOM.standard_normal((3, 50))
    weight = RANDOM.random(50)
    slope = (objective.loss(target, score + 1e-5) - objective.loss(target, score - 1e-5)) / 2e-5
    assert objective.gradient(target, score, 0) == pytest.approx(slope, abs=1e-8)
    best = objective.best_constant(target, weight, offset)
    assert weight @ objective.gradient(target, best + offset, 0) == pytest.approx(0, abs=1e-12)


def test_the_network_and_the_search_follow_a_new_objective():
    rows = rows_of(matrix_table(X, Y), objective=UpperQuantile())
    network = MLP(hidden=(16,), epochs=40)
    predictor = network.fit(rows, Monitor(), UNLIMITED).predictor
    assert np.mean(predictor.apply(X) > Y) == pytest.approx(0.9, abs=0.02)
    [error] = cross_validate([network], rows, Monitor())
    least_possible = 2 * 0.1755  # the normal density at its 0.9 quantile
    assert error == pytest.approx(least_possible, rel=0.05)


@pytest.mark.parametrize(("unit", "shift"), [(1e-3, 2.0), (1e3, 0.0)])
def test_a_loss_is_taken_in_the_targets_own_units(unit, shift):
    """In small units every error is under the threshold, and the outliers shift the fit."""
    y = X[:, 0] + 20 * (np.arange(len(X)) % 10 == 0)
    rows = rows_of(matrix_table(X, y * unit), objective=Huber())
    predictor = MLP(hidden=(16,), epochs=40).fit(rows, Monitor(), UNLIMITED).predictor
    assert np.mean(predictor.apply(X) / unit - X[:, 0]) == pytest.approx(shift, abs=0.4)


def test_auto_tries_the_families_that_take_it(monkeypatch):
    monkeypatch.setattr(planning, "SquaredError", UpperQuantile)
    model = fit(matrix_table(X[:600], Y[:600]), estimator={"kind": "auto", "time_budget": 3600})
    assert {member.estimator.kind for member in model.spec.estimator.members} == {"mlp"}
    assert np.mean(predict(model, X) > Y) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("family", [family for family in FAMILIES if family is not MLP])
def test_a_family_that_cannot_take_it_refuses_by_name(family, monkeypatch):
    monkeypatch.setattr(planning, "SquaredError", UpperQuantile)
    with pytest.raises(InvalidInput, match=f"{family.__name__} cannot minimise UpperQuantile"):
        fit(matrix_table(X, Y), estimator=family())
