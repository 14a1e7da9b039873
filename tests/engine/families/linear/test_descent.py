import numpy as np
import pytest
from sklearn.preprocessing import scale

from app.engine.families.estimator import Shape
from app.engine.families.linear.spec import Linear
from app.errors import FitFailed, InvalidInput
from tests.engine.building import fit, matrix_table, predict
from tests.engine.families.linear.cases import codes, correlated, linear

X, Y = correlated(103)


def descent(**options):
    return {"kind": "gradient_descent", **options}


def by_the_rule(batch, rate, passes, l1, l2):
    Z = scale(X)
    w = np.zeros(4)
    bias = 0.0
    objectives = []
    history = []
    for _ in range(passes):
        for start in range(0, len(Y), batch):
            rows = slice(start, start + batch)
            residuals = Z[rows] @ w + bias - Y[rows]
            w = w - rate * (residuals @ Z[rows] / len(residuals) + l2 * w)
            w = np.sign(w) * np.maximum(np.abs(w) - rate * l1, 0)
            bias -= rate * residuals.mean()
        mse = np.mean((Z @ w + bias - Y) ** 2)
        history.append((mse, rate))
        objectives.append(mse / 2 + l1 * np.abs(w).sum() + l2 * w @ w / 2)
        if len(objectives) > 1:
            rate *= 0.5 if objectives[-1] > objectives[-2] else 1.05
    return w, *zip(*history, strict=True)


@pytest.mark.parametrize("alpha", [0, 0.4])
@pytest.mark.parametrize(("batch", "rate"), [(1, 0.02), (10, 0.2), (102, 0.1), (103, 0.9)])
def test_every_pass_follows_the_rule(batch, rate, alpha):
    solver = descent(batch_size=batch, learning_rate=rate, iterations=15, shuffle=False)
    penalty = {"kind": "elastic_net", "alpha": alpha, "l1_ratio": 0.75}
    model = linear(X, Y, block_rows=16, solver=solver, penalty=penalty)
    weights, errors, rates = by_the_rule(batch, rate, 15, 0.75 * alpha, 0.25 * alpha)
    assert model.report.weights == pytest.approx(weights)
    assert model.history.train == pytest.approx(errors, rel=1e-9)
    assert model.history.learning_rate == pytest.approx(rates)


def test_shuffling_depends_on_the_seed_alone():
    def weights(seed, block_rows):
        estimator = {"solver": descent(batch_size=5, iterations=3)}
        return fit(matrix_table(X, Y, block_rows), estimator=estimator, seed=seed).report.weights

    assert weights(1, None) == pytest.approx(weights(1, 9))
    assert weights(1, None) != pytest.approx(weights(2, None))


def test_single_precision_rows_change_little_in_any_units(monkeypatch):
    def weights():
        return linear(X, 1e60 * (Y + 1e6), solver=descent(batch_size=5)).report.weights

    double = weights()
    monkeypatch.setattr("app.engine.families.linear.descent.MOST_DOUBLE_CELLS", 0)
    assert weights() == pytest.approx(double, rel=1e-4)


def test_held_rows_add_a_validation_curve():
    model = fit(matrix_table(X, Y), estimator={"solver": descent()}, validation={"kind": "holdout"})
    assert len(model.history.validation) == 100
    assert model.history.validation[-1] == pytest.approx(model.report.metrics.validation.mse)


@pytest.mark.parametrize("batch", [None, 20])
def test_descent_without_an_intercept_reaches_the_optimum(batch):
    centred = X - X.mean(axis=0) + X.std(axis=0) / 2
    solver = descent(batch_size=batch, iterations=600, shuffle=False)
    model, exact = (
        linear(centred, Y, intercept=False, solver=s) for s in (solver, {"kind": "exact"})
    )
    assert model.report.metrics.train.mse == pytest.approx(exact.report.metrics.train.mse, rel=0.02)
    assert predict(model, np.zeros((1, 4))) == pytest.approx([0], abs=1e-9)


@pytest.mark.parametrize("options", [{}, {"iterations": 3}, {"batch_size": 1}])
def test_divergence_fails(options):
    with pytest.raises(FitFailed, match="learning_rate") as failure:
        linear(X, Y, solver=descent(learning_rate=1000, schedule="constant", **options))
    assert failure.value.code == "diverged"


def test_the_adaptive_rate_recovers_from_a_bad_start():
    assert not codes(linear(X, Y, solver=descent(learning_rate=20, iterations=300)))


def test_stopping_short_is_reported_and_tolerance_stops_early():
    assert "not_converged" in codes(linear(X, Y, solver=descent(iterations=3)))
    model = linear(X, Y, solver=descent(iterations=5000, tolerance=1e-8))
    assert len(model.history.train) < 200
    assert "not_converged" not in codes(model)


def test_a_tiny_error_is_recorded_without_rounding_noise():
    model = linear(X, X @ [1, 2, 3, 4], solver=descent(iterations=400))
    assert min(model.history.train) >= 0
    assert model.history.train[-1] < 1e-18


def test_only_small_batches_are_limited_by_memory():
    shape = Shape(rows=50_000_000, width=20, continuous=20, parts=5, fits=5)
    Linear(solver=descent()).check(shape)
    with pytest.raises(InvalidInput, match="batch_size"):
        Linear(solver=descent(batch_size=32)).check(shape)
