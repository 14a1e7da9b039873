import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from app.engine.selection.planning import plan
from app.engine.selection.recipe import Recipe
from app.engine.selection.splitting import partition_rows
from app.errors import InvalidInput
from tests.engine.building import NO_VALIDATION, fit, matrix_table, table

TUNED = {"penalty": {"kind": "ridge"}}


def noisy_plane(rows=103, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 3))
    return X, X @ [1, -2, 0.5] + rng.standard_normal(rows)


def partition(data, **recipe):
    return partition_rows(plan(Recipe(target="y", **recipe), data.profile), data)


def every_fold(parts):
    inner = [fold for outer in parts.folds for fold in parts.inner_folds(outer.train)]
    for fold in [*parts.folds, *inner, *parts.inner_folds(parts.served)]:
        yield np.isin(parts.part_of_row, fold.train), np.isin(parts.part_of_row, fold.held)


@pytest.mark.parametrize("folds", [2, 5, 103])
def test_kfold_pools_out_of_fold_predictions(folds):
    X, y = noisy_plane()
    model = fit(matrix_table(X, y), validation={"folds": folds, "shuffle": False})
    pooled = cross_val_predict(LinearRegression(), X, y, cv=KFold(folds))
    scores = model.report.metrics.validation
    assert scores.mse == pytest.approx(np.mean((pooled - y) ** 2))
    assert scores.mae == pytest.approx(np.mean(np.abs(pooled - y)))
    assert scores.r2 == pytest.approx(1 - scores.mse / y.var())
    assert model.sample.out_of_fold == pytest.approx(pooled)


def test_each_fold_fills_and_scales_from_its_own_rows():
    X, y = noisy_plane(100)
    X[::7, 0] = np.nan
    X[-1, 0] = 50
    ridge = {"penalty": {"kind": "ridge", "alpha": 0.5}}
    model = fit(matrix_table(X, y), estimator=ridge, validation={"shuffle": False})
    oracle = make_pipeline(SimpleImputer(), StandardScaler(), Ridge(0.5 * 80))
    assert model.sample.out_of_fold == pytest.approx(cross_val_predict(oracle, X, y, cv=KFold(5)))


@pytest.mark.parametrize(("size", "held"), [(50, 50), (0.2, 21), (1, 1)])
def test_holdout_rows_teach_the_model_nothing(size, held):
    X, y = noisy_plane()
    model = fit(matrix_table(X, y), validation={"kind": "holdout", "size": size, "shuffle": False})
    oracle = LinearRegression().fit(X[:-held], y[:-held])
    assert dict(model.report.rows) == {"train": 103 - held, "validation": held, "dropped": 0}
    assert model.encoding.inputs[0].high == X[:-held, 0].max()
    assert model.report.metrics.validation.mse == pytest.approx(
        np.mean((oracle.predict(X[-held:]) - y[-held:]) ** 2)
    )


def test_refit_serves_all_rows_and_keeps_the_holdout_score():
    data = matrix_table(*noisy_plane())
    plain, refitted = (fit(data, validation={"kind": "holdout", "refit": r}) for r in (False, True))
    assert refitted.report.metrics.validation == plain.report.metrics.validation
    assert refitted.report.weights == pytest.approx(
        fit(data, validation=NO_VALIDATION).report.weights
    )


def test_time_folds_match_an_expanding_window_whatever_the_row_order():
    X, y = noisy_plane()
    errors = [
        LinearRegression().fit(X[past], y[past]).predict(X[held]) - y[held]
        for past, held in TimeSeriesSplit(4).split(X)
    ]
    order = np.random.default_rng(1).permutation(103)
    data = table(a=X[order, 0], b=X[order, 1], c=X[order, 2], t=order, y=y[order])
    model = fit(data, exclude=["t"], validation={"kind": "time", "column": "T", "folds": 4})
    assert model.report.metrics.validation.mse == pytest.approx(
        np.mean(np.concatenate(errors) ** 2)
    )


def test_time_is_the_default_only_with_one_row_per_date():
    days = np.datetime64("2024-01-01") + np.arange(60)
    _, y = noisy_plane(60)
    assert fit(table(day=days, y=y)).spec.validation.kind == "time"
    assert fit(table(day=days[::2].repeat(2), y=y)).spec.validation.kind == "kfold"


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 1000), st.integers(2, 7), st.booleans())
def test_no_fold_splits_a_group(seed, folds, shuffle):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, 40, 200)
    data = table(20, x=rng.random(200), shop=[f"s{g}" for g in groups], y=rng.random(200))
    validation = {"group": "shop", "folds": folds, "shuffle": shuffle}
    for train, held in every_fold(partition(data, estimator=TUNED, validation=validation)):
        assert held.any()
        assert not set(groups[train]) & set(groups[held])


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 1000), st.integers(1, 6))
def test_no_fold_sees_its_present_or_future(seed, folds):
    rng = np.random.default_rng(seed)
    times = rng.integers(0, 60, 200)
    data = table(t=times, y=rng.random(200))
    validation = {"kind": "time", "column": "t", "folds": folds}
    for train, held in every_fold(partition(data, estimator=TUNED, validation=validation)):
        assert times[train].max() < times[held].min()


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(1, 60), st.sampled_from(["kfold", "holdout", "none"]))
def test_block_size_changes_nothing(block_rows, kind):
    X, y = noisy_plane()
    X[::9, 1] = np.nan
    y[::11] = np.nan
    columns = {"a": X[:, 0], "b": X[:, 1], "c": ["pqr"[i % 3] for i in range(103)], "y": y}
    whole, pieces = (
        fit(table(size, **columns), estimator=TUNED, validation={"kind": kind})
        for size in (None, block_rows)
    )
    assert pieces.report.weights == pytest.approx(whole.report.weights)
    assert pieces.report.rows == whole.report.rows
    assert pieces.sample.out_of_fold == pytest.approx(whole.sample.out_of_fold, nan_ok=True)


@pytest.mark.parametrize(
    ("validation", "words"),
    [
        ({"group": "shop"}, "2 groups"),
        ({"group": "gappy"}, "empty in 1 row"),
        ({"kind": "time", "column": "shop"}, "cannot order"),
        ({"kind": "time", "column": "same"}, "too few different values"),
        ({"kind": "holdout", "size": 9}, "validation.size"),
    ],
)
def test_impossible_splits_name_the_cause(validation, words):
    data = table(shop=["a", "b"] * 5, gappy=[None, *range(9)], same=[1] * 10, y=range(10))
    with pytest.raises(InvalidInput, match=words):
        fit(data, validation=validation)


def test_tuning_skips_a_time_fold_whose_past_is_one_moment():
    X, y = noisy_plane(90)
    data = table(x=X[:, 0], year=np.repeat([2021, 2022, 2023], 30), y=y)
    model = fit(data, estimator=TUNED, validation={"kind": "time", "column": "year"})
    assert model.report.rows.validation == 30


def test_two_rows_are_enough():
    model = fit(table(x=[1, 3], y=[2, 6]))
    assert model.spec.validation.folds == 2
    assert model.report.metrics.train.mse == pytest.approx(0)
