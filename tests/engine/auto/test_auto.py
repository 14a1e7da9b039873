"""Budgets here are far more than the work needs, so that no result depends on the clock."""

import numpy as np
import pytest

from app.engine.auto.blending import blend_weights
from app.engine.budget import Budget
from app.engine.families.registry import FAMILIES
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
    assert families >= {"mean", *(family().kind for family in FAMILIES)}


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
    assert sum(member.weight for member in members if member.target_transform != "none") > 0.5


def test_a_zero_that_only_the_refit_sees_spoils_no_logarithm():
    X, y = draw(150, 0, lambda X: X[:, 0] + X[:, 1])
    target = np.append(np.exp(y[:-1]), 0)
    validation = {"kind": "holdout", "shuffle": False, "refit": True}
    model = fit(matrix_table(X, target), estimator=AUTO, validation=validation)
    assert any(member.target_transform != "none" for member in model.spec.estimator.members)
    assert np.median(np.abs(predict(model, X[:-1]) / target[:-1] - 1)) < 0.25


def test_pure_noise_shows_no_skill():
    tables = (matrix_table(*draw(60, seed, lambda X: 0)) for seed in range(4))
    assert np.mean([fit(t, estimator=AUTO).report.metrics.validation.r2 for t in tables]) < 0.02


def test_there_is_a_model_even_with_no_time_at_all(monkeypatch):
    monkeypatch.setattr(Budget, "seconds_left", 0.0)
    data = matrix_table(*draw(200, 0, lambda X: X[:, 0]))
    assert fit(data, estimator=AUTO).report.metrics.validation.r2 > 0.95
    kinds = ["linear", "kernel_ridge", "mlp"]
    members = [{"estimator": {"kind": kind}, "weight": 0.3} for kind in kinds]
    model = fit(data, estimator={**AUTO, "members": members}, validation=NO_VALIDATION)
    assert model.report.metrics.train.r2 > 0.5


def weights_for(predictions, actual):
    return blend_weights(predictions, lambda scores: (scores - actual) ** 2)


def test_a_blend_takes_errors_that_cancel_and_leaves_the_rest():
    actual, error = np.random.default_rng(0).standard_normal((2, 500))
    predictions = np.array([0 * actual, actual + error / 3, actual - error / 3, error])
    assert weights_for(predictions, actual) == pytest.approx([0, 0.5, 0.5, 0])


def test_a_member_sent_as_a_request_of_its_own_gives_the_same_model():
    X, y = draw(150, 0, wave)
    data = matrix_table(X, np.exp(y))
    members = fit(data, estimator=AUTO, validation=NO_VALIDATION).spec.estimator.members
    for member in members:
        request = member.model_dump(mode="json", exclude={"weight"})
        alone = fit(data, **request, validation=NO_VALIDATION)
        blend = fit(data, estimator={**AUTO, "members": [request]}, validation=NO_VALIDATION)
        difference = predict(alone, X) - predict(blend, X)
        assert difference.std() < 0.1 * np.exp(y).std()
    assert members


def test_of_very_many_terms_it_keeps_those_that_matter(monkeypatch):
    monkeypatch.setattr("app.engine.auto.pool.MAX_TERMS", 2)
    X, y = draw(200, 0, lambda X: X[:, 1] - X[:, 4])
    model = fit(matrix_table(X, y), estimator=AUTO)
    assert model.report.metrics.validation.r2 > 0.98
    assert predict(model, X * [9, 1, 9, 9, 1]).tolist() == predict(model, X).tolist()


def test_a_gain_within_the_noise_goes_to_the_mean_and_a_large_one_does_not():
    actual, luck = np.random.default_rng(0).standard_normal((2, 500))
    slight = np.array([0 * actual, 0.1 * luck * np.sign(luck @ actual) + 0.006 * actual])
    assert np.sum((slight[1] - actual) ** 2) < np.sum(actual**2)
    assert weights_for(slight, actual).tolist() == [1, 0]
    actual[0] = 100
    assert weights_for(np.array([0 * actual, 0.9 * actual]), actual).tolist() == [0, 1]
