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
from tests.engine.building import fit, matrix_table, rows_of


class UpperQuantile(Objective):
    def loss(self, target, score):
        return (score - target) * self.gradient(target, score)

    @staticmethod
    def gradient(target, score):
        return (score > target) - 0.9


RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(0, 4, (2000, 1))
Y = X[:, 0] + RANDOM.standard_normal(2000)


def test_the_gradient_and_the_best_constant_follow_from_the_loss():
    objective = SquaredError()
    target, score, offset = RANDOM.standard_normal((3, 50))
    weight = RANDOM.random(50)
    slope = (objective.loss(target, score + 1e-5) - objective.loss(target, score - 1e-5)) / 2e-5
    assert objective.gradient(target, score) == pytest.approx(slope, abs=1e-8)
    best = objective.best_constant(target, weight, offset)
    assert weight @ objective.gradient(target, best + offset) == pytest.approx(0, abs=1e-12)


def test_the_network_and_the_search_follow_a_new_objective():
    rows = rows_of(matrix_table(X, Y), objective=UpperQuantile())
    network = MLP(hidden=(16,), epochs=40)
    predictor = network.fit(rows, Monitor(), UNLIMITED).predictor
    assert np.mean(predictor.apply(X) > Y) == pytest.approx(0.9, abs=0.02)
    [error] = cross_validate([network], rows, Monitor())
    least_possible = 2 * 0.1755  # the normal density at its 0.9 quantile
    assert error == pytest.approx(least_possible, rel=0.05)


@pytest.mark.parametrize("family", [family for family in FAMILIES if family is not MLP])
def test_a_family_that_cannot_take_it_refuses_by_name(family, monkeypatch):
    monkeypatch.setattr(planning, "SquaredError", UpperQuantile)
    with pytest.raises(InvalidInput, match=f"{family.__name__} cannot minimise UpperQuantile"):
        fit(matrix_table(X, Y), estimator=family())
