"""Budgets here are far more than the work needs, so that no result depends on the clock."""

import numpy as np
import pytest

from app.engine.auto.blending import blend_weights
from app.engine.auto.clock import Clock
from app.engine.auto.relevance import likelihood_gradient
from app.engine.families.kernel.functions import Kernel
from tests.engine.building import NO_VALIDATION, fit, matrix_table, predict, table

AUTO = {"kind": "auto", "time_budget": 3600}


def draw(rows, seed, truth):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (rows, 5))
    return X, truth(X) + 0.1 * rng.standard_normal(rows)


def wave(X):
    return np.sin(2 * X[:, 0]) * X[:, 1]


def fresh_error(model):
    X, y = draw(1000, 1, wave)
    return np.mean((predict(model, X) - y) ** 2)


def test_finds_an_interaction_among_idle_columns_and_lists_its_trials():
    model = fit(matrix_table(*draw(200, 0, wave)), estimator=AUTO)
    assert fresh_error(model) < 0.02
    families = {trial.params["family"] for trial in model.search.trials}
    assert families >= {"mean", "linear", "spline", "kernel_ridge", "mlp"}


def test_a_wild_input_and_a_wild_target_spoil_nothing():
    X, y = draw(200, 0, wave)
    X[0, 0] = 1e30
    y[1] = 1e6
    model = fit(matrix_table(X, y), estimator=AUTO)
    assert fresh_error(model) < 0.06
    assert "outliers_ignored" in [notice.code for notice in model.report.warnings]


def test_an_exact_line_ends_the_search_and_goes_on_past_the_data():
    x = np.arange(40.0)
    model = fit(table(x=x, y=3 * x - 7), estimator=AUTO)
    assert predict(model, [[100]]) == pytest.approx([293])
    assert "mlp" not in {trial.params["family"] for trial in model.search.trials}


def test_a_multiplicative_target_is_learned_as_its_logarithm():
    X, y = draw(150, 0, lambda X: X[:, 0] + X[:, 1])
    members = fit(matrix_table(X, np.exp(y)), estimator=AUTO).spec.estimator.members
    assert sum(member.weight for member in members if member.target == "log") > 0.5


def test_pure_noise_shows_no_skill():
    tables = (matrix_table(*draw(60, seed, lambda X: 0)) for seed in range(4))
    assert np.mean([fit(t, estimator=AUTO).report.metrics.validation.r2 for t in tables]) < 0.02


def test_there_is_a_model_even_with_no_time_at_all(monkeypatch):
    monkeypatch.setattr(Clock, "left", 0.0)
    data = matrix_table(*draw(200, 0, lambda X: X[:, 0]))
    assert fit(data, estimator=AUTO).report.metrics.validation.r2 > 0.95
    members = [{"family": name, "weight": 0.3} for name in ("spline", "kernel_ridge", "mlp")]
    model = fit(data, estimator={**AUTO, "members": members}, validation=NO_VALIDATION)
    assert model.report.metrics.train.r2 > 0.5


def test_a_blend_takes_errors_that_cancel_and_leaves_the_rest():
    actual, error = np.random.default_rng(0).standard_normal((2, 500))
    predictions = np.array([0 * actual, actual + error / 3, actual - error / 3, error])
    assert blend_weights(predictions, actual) == pytest.approx([0, 0.5, 0.5, 0])


@pytest.mark.parametrize("name", ["rbf", "matern", "laplace"])
def test_likelihood_gradients_match_finite_differences(name):
    kernel = Kernel(name=name)
    Z, y = draw(30, 0, wave)

    def likelihood(logs):
        scaled = Z * np.exp(logs[:-1])
        K = kernel.between(scaled, kernel.lift(scaled)) + 0.1 * np.exp(logs[-1]) * np.eye(len(y))
        return -(len(y) * np.log(y @ np.linalg.solve(K, y)) + np.linalg.slogdet(K)[1]) / 2

    expected = [(likelihood(step) - likelihood(-step)) / 2e-4 for step in 1e-4 * np.eye(6)]
    assert np.append(*likelihood_gradient(kernel, Z, y, 0.1)) == pytest.approx(expected, abs=1e-5)


def test_a_gain_within_the_noise_goes_to_the_mean_and_a_large_one_does_not():
    actual, luck = np.random.default_rng(0).standard_normal((2, 500))
    slight = np.array([0 * actual, 0.1 * luck * np.sign(luck @ actual) + 0.006 * actual])
    assert np.sum((slight[1] - actual) ** 2) < np.sum(actual**2)
    assert blend_weights(slight, actual).tolist() == [1, 0]
    actual[0] = 100
    assert blend_weights(np.array([0 * actual, 0.9 * actual]), actual).tolist() == [0, 1]
