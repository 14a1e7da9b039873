import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import ElasticNet, Ridge
from sklearn.preprocessing import scale

from app.engine.families.linear import lasso
from tests.engine.building import predict
from tests.engine.families.linear.cases import codes, correlated, linear, wave


@pytest.mark.parametrize("solver", [{"kind": "exact"}, {"iterations": 500}])
@pytest.mark.parametrize(
    ("penalty", "oracle"),
    [
        ({"kind": "ridge"}, Ridge(0.3 * 200)),
        ({"kind": "lasso"}, ElasticNet(0.3, l1_ratio=1, tol=1e-12)),
        ({"kind": "elastic_net", "l1_ratio": 0.6}, ElasticNet(0.3, l1_ratio=0.6, tol=1e-12)),
    ],
)
def test_both_solvers_match_scikit_learn(penalty, oracle, solver):
    X, y = correlated(200, 8)
    weights = linear(X, y, penalty={**penalty, "alpha": 0.3}, solver=solver).report.weights
    assert weights == pytest.approx(oracle.fit(scale(X), y).coef_, abs=1e-5)
    assert np.array_equal(np.equal(weights, 0), oracle.coef_ == 0)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    st.integers(8, 60),
    st.integers(1, 3),
    st.sampled_from([{"degree": 5}, {"kind": "gaussian", "centers": "rows"}, {"kind": "bspline"}]),
    st.sampled_from([1e-1, 1e-3, 1e-5]),
)
def test_lasso_meets_its_optimality_conditions(rows, width, basis, alpha):
    X, y = correlated(rows, width, seed=rows)
    model = linear(X, y, basis=basis, penalty={"kind": "lasso", "alpha": alpha})
    weights = np.array(model.report.weights)
    pull = model.predictor.without_last.apply(X).T @ (y - predict(model, X)) / rows
    assert "not_converged" not in codes(model)
    assert np.abs(pull).max() <= alpha * 1.001
    assert pull[weights != 0] == pytest.approx(alpha * np.sign(weights[weights != 0]), rel=1e-3)


@pytest.mark.parametrize("kind", ["ridge", "lasso", "elastic_net"])
@pytest.mark.parametrize("units", [1e-6, 1e6])
def test_a_left_out_alpha_works_in_any_units(kind, units):
    x, y = wave(300)
    fresh_x, fresh_y = wave(2000, seed=1)
    model = linear(x * units, y * units, basis={"kind": "gaussian"}, penalty={"kind": kind})
    assert model.spec.estimator.penalty.alpha > 0
    assert np.mean((predict(model, fresh_x * units) / units - fresh_y) ** 2) < 0.04 * 1.2


def test_lasso_finds_a_few_columns_among_more_than_there_are_rows():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((50, 120))
    model = linear(X, 3 * X[:, 5] - 2 * X[:, 9] + rng.normal(0, 0.3, 50), penalty={"kind": "lasso"})
    assert set(np.argsort(np.abs(model.report.weights))[-2:]) == {5, 9}
    assert np.count_nonzero(model.report.weights) < 40


def test_an_open_duality_gap_is_reported(monkeypatch):
    monkeypatch.setattr(lasso, "MAX_ROUNDS", 0)
    model = linear(*wave(100), basis={"degree": 9}, penalty={"kind": "lasso", "alpha": 1e-6})
    assert "not_converged" in codes(model)
