"""What every family promises. One that is added to the registry is checked here by itself."""

import json
import pickle

import numpy as np
import pytest

from app.engine.auto.spec import Auto
from app.engine.budget import UNLIMITED, Budget
from app.engine.families.estimator import Shape
from app.engine.families.registry import FAMILIES
from app.engine.model.model import Model
from app.engine.model.serving import predict as serve
from app.engine.monitor import Cancelled, Monitor
from app.engine.selection.planning import plan
from app.engine.selection.recipe import Recipe
from app.engine.training import train
from app.errors import InvalidInput
from tests.engine.building import NO_VALIDATION, fit, matrix_table, predict, rows_of, table

X = np.random.default_rng(0).uniform(-3, 3, (150, 1))
NOISE = 0.1 * np.random.default_rng(1).standard_normal(150)
GRID = np.linspace(-2.9, 2.9, 50)[:, None]


def truth(X):
    return np.sin(2 * X[:, 0])


Y = truth(X) + NOISE

# Each family as it comes, as `auto` tries it, and `auto` with more time than it can use.
ESTIMATORS = [
    *(family() for family in FAMILIES),
    *(each for family in FAMILIES for each in family.candidates(Shape(len(X), 1, 1))),
    Auto(time_budget=3600),
]


def name_of(estimator):
    options = estimator.model_dump(include={"kernel", "scaling", "ramps"}, exclude_defaults=True)
    return "-".join(map(str, [estimator.kind, *options.values()]))


each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=name_of)


def is_straight(estimator):
    """These are held to a line, and all others to a curve."""
    return estimator.kind in {"linear"} and not estimator.ramps


def fitted(estimator, rows, budget=UNLIMITED):
    tuned = estimator.tune(rows, Monitor(), budget).estimator
    return tuned.fit(rows, Monitor(), budget).predictor


@each_estimator
@pytest.mark.parametrize("unit", [1e-30, 1e90])
def test_it_finds_the_signal_in_any_units(estimator, unit):
    signal = (lambda X: X[:, 0]) if is_straight(estimator) else truth
    data = matrix_table((X + 1e4) * unit, (signal(X) + NOISE) * unit)
    model = fit(data, estimator=estimator, validation=NO_VALIDATION)
    assert np.mean((predict(model, (GRID + 1e4) * unit) / unit - signal(GRID)) ** 2) < 0.01


@each_estimator
def test_predictions_survive_saving_splitting_and_refitting_from_the_spec(estimator):
    data = matrix_table(X, Y)
    model = fit(data, estimator=estimator, validation=NO_VALIDATION)
    expected = predict(model, GRID)
    assert predict(Model.from_parts(*model.to_parts()), GRID).tolist() == expected.tolist()
    assert predict(pickle.loads(pickle.dumps(model)), GRID).tolist() == expected.tolist()
    assert [predict(model, [row])[0] for row in GRID] == pytest.approx(expected, abs=1e-7)
    again = train(Recipe.model_validate_json(model.spec.model_dump_json()), data, Monitor())
    assert predict(again, GRID) == pytest.approx(expected, abs=1e-7)


@each_estimator
def test_the_record_and_the_explanations_are_true_of_the_model(estimator):
    kinds = ["a", "b", "c"] * 50
    y = np.exp(Y + np.array([0.0, 0.5, 1.0] * 50))
    data = table(block_rows=64, x=X[:, 0], kind=kinds, y=y)
    model = fit(data, estimator=estimator, target_transform="log", validation=NO_VALIDATION)
    rows = data.whole(["x", "kind"])
    assert model.report.metrics.train.mse == pytest.approx(np.mean((model.predict(rows) - y) ** 2))
    assert model.report.terms == ["x", "kind=b", "kind=c"]
    assert model.report.mean == pytest.approx([X.mean(), 1 / 3, 1 / 3])
    assert model.report.variance == pytest.approx([X.var(), 2 / 9, 2 / 9])
    assert model.history.train
    answer = serve(model, [rows.take(slice(5))], explain=True)
    assert answer.baseline + answer.contributions.sum(axis=1) == pytest.approx(answer.predictions)


@each_estimator
def test_held_rows_never_steer_the_fit(estimator):
    def served(last_targets):
        data = matrix_table(X, np.append(Y[:120], last_targets))
        validation = {"kind": "holdout", "size": 30, "shuffle": False}
        return predict(fit(data, estimator=estimator, validation=validation), GRID)

    assert served(Y[120:]) == pytest.approx(served(Y[120:] + 5), abs=1e-7)


@each_estimator
def test_a_fit_follows_the_rows_that_weigh_most(estimator):
    light = np.arange(len(X)) % 2 == 1
    data = table(x=X[:, 0], y=X[:, 0] + NOISE + 3 * light, weight=np.where(light, 1.0, 1000.0))
    predictor = fitted(estimator, rows_of(data, weight="weight"))
    assert np.abs(predictor.apply(GRID) - GRID[:, 0]).mean() < 0.15


@each_estimator
def test_an_offset_is_known_and_not_learned(estimator):
    offset = 5 * np.random.default_rng(2).standard_normal(len(X))
    data = table(x=X[:, 0], y=X[:, 0] + NOISE + offset, offset=offset)
    predictor = fitted(estimator, rows_of(data, offset="offset"))
    assert np.abs(predictor.apply(GRID) - GRID[:, 0]).mean() < 0.1


@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ({"kind": "linear"}, 1e-9),
        ({"kind": "linear", "basis": {"degree": 12}}, 1e-7),
        ({"kind": "linear", "penalty": {"kind": "elastic_net", "alpha": 0.05}}, 1e-6),
        ({"kind": "linear", "solver": {"iterations": 5}}, 1e-9),
        ({"kind": "linear", "solver": {"batch_size": 20, "learning_rate": 0.01}}, 0.02),
        ({"kind": "kernel_ridge", "gamma": 1, "alpha": 0.01}, 1e-9),
        ({"kind": "svr", "gamma": 1, "C": 0.05}, 0.003),
        # The bias starts at its optimum, from which Adam's first step goes where rounding points.
        ({"kind": "mlp", "batch_size": 1000, "epochs": 30, "early_stopping": False}, 0.01),
    ],
    ids=json.dumps,
)
def test_a_weight_of_two_is_the_row_twice(options, tolerance):
    estimator = Recipe(target="y", estimator=options).estimator
    weight = np.where(Y > 0, 3, 1)
    weighted = rows_of(table(block_rows=40, x=X[:, 0], y=Y, weight=weight), weight="weight")
    repeated = rows_of(table(x=X[:, 0].repeat(weight), y=Y.repeat(weight)))
    expected = fitted(estimator, repeated).apply(GRID)
    assert fitted(estimator, weighted).apply(GRID) == pytest.approx(expected, abs=tolerance)
    unweighted = fitted(estimator, rows_of(matrix_table(X, Y))).apply(GRID)
    assert np.abs(unweighted - expected).mean() > 5 * tolerance


@each_estimator
def test_there_is_a_model_even_with_no_time_at_all(estimator):
    X = np.random.default_rng(0).uniform(-3, 3, (2000, 1))
    predictor = fitted(estimator, rows_of(matrix_table(X, X[:, 0])), Budget(0))
    assert np.mean((predictor.apply(GRID) - GRID[:, 0]) ** 2) < GRID.var()


@each_estimator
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


@each_estimator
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
        (
            {
                "estimator": {
                    "kind": "auto",
                    "members": [{"estimator": {"kind": "mlp", "hidden": [9000, 9000]}}],
                }
            },
            "lower hidden",
        ),
    ],
)
def test_an_oversized_job_is_refused_before_any_work(recipe, remedy):
    profile = matrix_table(X, Y).profile.model_copy(update={"rows": 10**6})
    with pytest.raises(InvalidInput, match=remedy):
        plan(Recipe(target="y", **recipe), profile)
