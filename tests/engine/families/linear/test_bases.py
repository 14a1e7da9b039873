import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer, StandardScaler, scale

from app.engine.families.estimator import Shape
from app.engine.families.linear.spec import Linear
from app.engine.model.explanation import additive_parts
from app.engine.model.model import Model
from app.errors import InvalidInput
from tests.engine.building import NO_VALIDATION, fit, matrix_table, predict, table
from tests.engine.families.linear.cases import codes, correlated, linear, wave

BASES = [{"kind": "polynomial", "degree": 7}, {"kind": "gaussian"}, {"kind": "bspline"}]


@pytest.mark.parametrize("drift", [0, 40], ids=["one pass", "a pass for each fold"])
def test_polynomial_folds_are_scaled_on_their_own_rows(drift):
    X, y = correlated(3000, 2)
    X[:, 0] += np.linspace(0, drift, 3000)
    estimator = {"basis": {"degree": 3}, "penalty": {"alpha": 0.5}}
    folds = {"kind": "kfold", "shuffle": False}
    model = fit(matrix_table(X, y, 700), estimator=estimator, validation=folds)
    steps = StandardScaler(), PolynomialFeatures(3), StandardScaler(), Ridge(0.5 * 2400)
    pooled = cross_val_predict(make_pipeline(*steps), X, y, cv=KFold(5))
    assert model.report.metrics.validation.mse == pytest.approx(
        np.mean((pooled - y) ** 2), rel=1e-9
    )


def test_held_outliers_do_not_reach_a_polynomial_fit():
    x, y = wave(2500)
    x[-2:, 0] = 2.0**200, -(2.0**200)
    holdout = {"kind": "holdout", "size": 2, "shuffle": False}
    model = fit(matrix_table(x, y), estimator={"basis": {"degree": 8}}, validation=holdout)
    alone = linear(x[:-2], y[:-2], basis={"degree": 8})
    assert model.report.weights == pytest.approx(alone.report.weights)


def test_terms_are_named_and_categories_are_not_raised():
    X, y = correlated(60, 2)
    data = table(a=X[:, 0], k=["u", "u", "v"] * 20, b=X[:, 1], y=y)

    def terms(**basis):
        return fit(data, estimator={"basis": basis}, validation=NO_VALIDATION).report.terms

    assert terms(degree=2) == ["a", "k=v", "b", "a^2", "a*b", "b^2"]
    assert terms(degree=3, interactions=False)[3:] == ["a^2", "b^2", "a^3", "b^3"]
    assert terms(kind="bspline", knots=2, degree=1) == ["a:spline1", "b:spline1", "k=v"]
    assert terms(kind="gaussian", centers=3)[3:] == ["k=v"]


def test_the_square_of_a_two_level_column_is_constant():
    x = np.array([1000.1, 1000.3] * 10)
    model = linear(x[:, None], 5 * (x - 1000), basis={"degree": 2})
    assert predict(model, [[1000.2]]) == pytest.approx([1])


@pytest.mark.parametrize("degree", [1, 2, 3, 5])
def test_splines_match_scikit_learn_inside_and_outside(degree):
    X, y = correlated(150, 2)
    model = linear(X, y, basis={"kind": "bspline", "knots": 5, "degree": degree})
    splines = SplineTransformer(5, degree, knots="quantile", extrapolation="linear")
    oracle = make_pipeline(splines, LinearRegression(tol=1e-12)).fit(X, y)
    points = 3 * X - 2 * X.mean(axis=0)
    assert predict(model, points) == pytest.approx(oracle.predict(points), rel=1e-6, abs=1e-6)
    assert not codes(model) & {"collinear"}


def test_a_column_of_few_values_is_joined_by_lines():
    x = np.array([0.0, 1, 4] * 10)
    model = linear(x[:, None], x**2, basis={"kind": "bspline"})
    assert predict(model, [[-1], [0.5], [2], [5]]) == pytest.approx([-1, 0.5, 6, 21])


def test_gaussians_sit_on_the_rows():
    X, y = correlated(40, 3)
    basis = {"kind": "gaussian", "centers": "rows", "width": 0.8}
    model = linear(X, y, basis=basis, penalty={"alpha": 0.1})
    terms = scale(np.exp(-np.square(scale(X)[:, None] - scale(X)).sum(axis=2) / (2 * 0.8**2)))
    assert predict(model, X) == pytest.approx(Ridge(4).fit(terms, y).predict(terms))


@pytest.mark.parametrize("basis", BASES)
def test_defaults_fit_a_curve_in_any_blocks_and_survive_storing(basis):
    x, y = wave(2500)
    fresh_x, fresh_y = wave(30_000, seed=1)
    model = linear(x, y, basis=basis)
    predictions = predict(model, fresh_x)
    assert np.mean((predictions - fresh_y) ** 2) < 0.04 * 1.1
    assert np.allclose(predict(linear(x, y, 333, basis=basis), fresh_x), predictions, atol=1e-7)
    assert np.array_equal(predict(Model.from_parts(*model.to_parts()), fresh_x), predictions)
    assert predict(model, fresh_x[-1:]) == pytest.approx(predictions[-1:])
    assert Linear.model_validate(model.spec.estimator.model_dump()) == model.spec.estimator


@pytest.mark.parametrize("basis", [None, {"interactions": False}, {"kind": "bspline"}])
def test_additive_parts_belong_to_their_inputs(basis):
    X, _ = correlated(80, 3)
    baseline, parts = additive_parts(linear(X, 2 * X[:, 1], basis=basis).predictor, X)
    assert baseline + parts[:, 1] == pytest.approx(2 * X[:, 1])
    assert parts[:, [0, 2]] == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("basis", BASES[:2])
def test_terms_of_several_inputs_are_not_additive(basis):
    X, y = correlated(80, 2)
    assert additive_parts(linear(X, y, basis=basis).predictor, X) is None


@pytest.mark.parametrize(
    "basis",
    [{"degree": 10}, {"kind": "gaussian", "centers": "rows"}, {"kind": "bspline", "knots": 99}],
)
def test_too_many_terms_are_refused(basis):
    with pytest.raises(InvalidInput, match="terms"):
        Linear(basis=basis).check(Shape(rows=10_000, width=60, continuous=60, parts=5, fits=5))


def test_default_splines_do_not_swing_at_outliers_or_in_sparse_columns():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(600)
    rare = np.zeros(600)
    x[:2] = [40, 90]
    rare[2:8] = [1, 1.1, 1.2, 1.3, 1.4, 9]
    X = np.c_[x, rare]
    y = x + rare + 0.3 * rng.standard_normal(600)
    model = linear(X, y, basis={"kind": "bspline"})
    assert model.spec.estimator.basis.trim == 0.01
    knots = model.predictor.steps[0].knots[:, 0]
    assert knots.max() < 5
    assert predict(model, [[0, 5], [0, 20], [65, 0]]) == pytest.approx([5, 20, 65], rel=0.1)
