"""What kernel ridge, SVR, the network and auto all promise."""

import numpy as np
import pytest

from app.engine.model.model import Model
from app.engine.monitor import Cancelled, Monitor
from app.engine.selection.planning import plan
from app.engine.selection.recipe import Recipe
from app.engine.training import train
from app.errors import InvalidInput
from tests.engine.building import NO_VALIDATION, fit, matrix_table, predict, table

ESTIMATORS = [
    {"kind": "kernel_ridge"},
    {"kind": "svr"},
    {"kind": "mlp"},
    {"kind": "auto", "time_budget": 3600},
]
each_family = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda each: each["kind"])

X = np.random.default_rng(0).uniform(-3, 3, (150, 1))
Y = np.sin(2 * X[:, 0]) + 0.1 * np.random.default_rng(1).standard_normal(150)
GRID = np.linspace(-2.9, 2.9, 50)[:, None]


@each_family
@pytest.mark.parametrize("unit", [1e-30, 1e90])
def test_defaults_find_a_curve_in_any_units(estimator, unit):
    data = matrix_table((X + 1e4) * unit, Y * unit)
    model = fit(data, estimator=estimator, validation=NO_VALIDATION)
    assert (
        np.mean((predict(model, (GRID + 1e4) * unit) / unit - np.sin(2 * GRID[:, 0])) ** 2) < 0.01
    )


@each_family
def test_predictions_survive_saving_splitting_and_refitting_from_the_spec(estimator):
    data = matrix_table(X, Y)
    model = fit(data, estimator=estimator, validation=NO_VALIDATION)
    expected = predict(model, GRID)
    assert predict(Model.from_parts(*model.to_parts()), GRID).tolist() == expected.tolist()
    assert [predict(model, [row])[0] for row in GRID] == pytest.approx(expected, abs=1e-7)
    again = train(Recipe.model_validate_json(model.spec.model_dump_json()), data, Monitor())
    assert predict(again, GRID) == pytest.approx(expected, abs=1e-7)


@each_family
@pytest.mark.parametrize(
    "columns",
    [
        {"x": [1, 2, 3], "y": [2, 4, 7]},
        {"x": range(12), "y": [0.1] * 12},
        {"x": [0.1] * 12, "y": range(12)},
        {"x": ["a"] * 12, "y": range(12)},
        {"x": [0.1] * 12, "z": range(12), "y": range(12)},
    ],
    ids=["three rows", "constant target", "constant input", "no terms", "one constant input"],
)
def test_degenerate_tables_give_a_sane_model(estimator, columns):
    data = table(**{name: list(values) for name, values in columns.items()})
    model = fit(data, estimator=estimator, features=list(columns)[:-1], validation=NO_VALIDATION)
    assert model.report.metrics.train.mse <= 1.5 * np.var(columns["y"]) + 1e-30


@each_family
def test_cancelling_stops_the_fit(estimator):
    monitor = Monitor()
    monitor.cancel()
    with pytest.raises(Cancelled):
        train(Recipe(target="y", estimator=estimator), matrix_table(X, Y), monitor)


@pytest.mark.parametrize(
    ("recipe", "remedy"),
    [
        ({"estimator": {"kind": "mlp", "hidden": [9000, 9000]}}, "lower hidden"),
        ({"estimator": {"kind": "mlp", "epochs": 100_000}}, "lower epochs"),
        ({"estimator": {"kind": "svr"}, "search": {"C": list(range(1, 99))}}, "fewer values"),
    ],
)
def test_an_oversized_job_is_refused_before_any_work(recipe, remedy):
    profile = matrix_table(X, Y).profile.model_copy(update={"rows": 10**6})
    with pytest.raises(InvalidInput, match=remedy):
        plan(Recipe(target="y", **recipe), profile)
