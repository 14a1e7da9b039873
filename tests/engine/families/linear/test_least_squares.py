import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import scale

from app.engine.data.examples import Examples
from app.engine.families.linear.moments import Factor, Moments
from tests.engine.building import NO_VALIDATION, fit, predict, table
from tests.engine.families.linear.cases import codes, correlated, linear

STEPS = np.arange(1.0, 21) ** 1.1


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(3, 40), st.integers(1, 12), st.integers(-30, 30), st.integers(1, 40))
def test_weights_are_those_of_least_norm_in_any_units_and_blocks(rows, width, power, block_rows):
    X, y = correlated(rows, width, seed=rows)
    model = linear(X * 10.0**power, y, block_rows)
    expected = np.linalg.lstsq(scale(X), y - y.mean(), rcond=1e-10)[0]
    assert model.report.weights == pytest.approx(expected, abs=1e-7)
    assert ("collinear" in codes(model)) == (width >= rows)


@pytest.mark.parametrize("summary", [Moments, Factor])
def test_summaries_merge_without_losing_digits_to_an_offset(summary):
    X = np.random.default_rng(0).integers(0, 50, (60, 2)).astype(float)
    examples = Examples.of(X[:, :1] + 1e15, X[:, 1])
    merged = summary.of(examples.take(slice(7))) + summary.of(examples.take(slice(7, None)))
    scatter = merged.spread if summary is Moments else merged.spread.T @ merged.spread
    assert scatter == pytest.approx(np.cov(X.T) * 59, rel=1e-12)


def test_default_history_falls_to_the_optimum():
    model = linear(*correlated())
    history = model.history.train
    assert len(history) > 3
    assert history == sorted(history, reverse=True)
    assert history[-1] == pytest.approx(model.report.metrics.train.mse)
    assert len(linear(*correlated(), solver={"kind": "exact"}).history.train) == 1


def test_a_term_constant_in_the_training_rows_has_no_weight():
    data = table(x=STEPS, c=[0.1] * 19 + [7], y=2 * STEPS + 1)
    holdout = {"kind": "holdout", "size": 1, "shuffle": False}
    model = fit(data, features=["x", "c"], validation=holdout)
    assert (model.report.weights[1], model.report.variance[1]) == (0, 0)
    assert predict(model, [[4, 1e50]]) == pytest.approx([9])


def test_a_huge_offset_costs_no_accuracy():
    x = 1e15 + np.array([0.0, 1, 5, 9, 20, 33, 47])
    model = linear(x[:, None], 3 * (x - 1e15))
    assert predict(model, [[1e15 + 10]]) == pytest.approx([30], abs=1e-9)


def test_columns_that_differ_by_rounding_are_collinear():
    model = linear(np.column_stack([STEPS, STEPS + 1e9]), 3 * STEPS)
    assert "collinear" in codes(model)
    assert model.report.weights[0] == pytest.approx(model.report.weights[1])


def test_nearly_collinear_columns_are_told_apart():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((50, 1)) + 1e-9 * rng.standard_normal((50, 2))
    model = linear(X, X @ [1, 2])
    assert [term.estimate for term in model.coefficients().terms] == pytest.approx([1, 2], abs=1e-5)


def test_no_intercept_passes_through_the_origin():
    X, y = correlated()
    oracle = LinearRegression(fit_intercept=False).fit(X, y)
    assert predict(linear(X, y, intercept=False), X) == pytest.approx(oracle.predict(X))
    curved = linear(X, y, intercept=False, basis={"kind": "polynomial"})
    assert predict(curved, np.zeros((1, 4))) == pytest.approx([0], abs=1e-9)


@pytest.mark.parametrize(
    "estimator",
    [
        {},
        {"basis": {"kind": "polynomial"}, "prune": True},
        {"basis": {"kind": "bspline"}, "penalty": {"kind": "ridge"}},
        {"basis": {"kind": "gaussian"}, "penalty": {"kind": "lasso"}},
        {"solver": {"kind": "gradient_descent", "batch_size": 2}},
    ],
)
@pytest.mark.parametrize("column", [["a"] * 11 + ["b"], [1.5] * 11 + [9]])
def test_training_rows_with_nothing_to_learn_from_give_their_mean(estimator, column):
    holdout = {"kind": "holdout", "size": 1, "shuffle": False}
    model = fit(table(x=column, y=[4, 6] * 5 + [5, 8]), estimator=estimator, validation=holdout)
    assert model.report.bias == pytest.approx(5, abs=0.05)
    assert model.coefficients().intercept.estimate == pytest.approx(5, abs=0.05)


def test_categories_and_gaps_are_fitted_with_the_numbers():
    kinds = ["a", "b", "a", "c"] * 5
    y = STEPS + np.array([{"a": 0, "b": 10, "c": -3}[kind] for kind in kinds])
    model = fit(table(x=STEPS, kind=kinds, y=y), validation=NO_VALIDATION)
    assert model.report.metrics.train.mse < 1e-20


def test_the_default_fit_needs_no_numba():
    script = (
        "import sys; from tests.engine.families.linear.cases import correlated, linear; "
        "linear(*correlated()); sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
