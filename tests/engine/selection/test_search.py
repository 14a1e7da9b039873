import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.engine.building import fit, matrix_table

RNG = np.random.default_rng(0)
X = RNG.standard_normal((100, 20))
Y = X[:, 0] + 2 * RNG.standard_normal(100)


def test_trials_report_inner_errors_best_first():
    model = fit(
        matrix_table(X, Y),
        estimator={"penalty": {"kind": "ridge"}},
        search={"penalty.alpha": [0.001, 1, 1000]},
        validation={"shuffle": False},
    )
    errors = [trial.mse for trial in model.search.trials]
    assert errors == sorted(errors)
    assert model.search.best == {"penalty.alpha": model.spec.estimator.penalty.alpha}
    for trial in model.search.trials:
        oracle = make_pipeline(StandardScaler(), Ridge(80 * trial.params["penalty.alpha"]))
        pooled = cross_val_predict(oracle, X, Y, cv=KFold(5))
        assert trial.mse == pytest.approx(np.mean((pooled - Y) ** 2))


def test_a_failed_trial_is_listed_and_the_rest_go_on():
    solver = {"kind": "gradient_descent", "schedule": "constant"}
    search = {"solver.learning_rate": [1000, 0.1]}
    model = fit(matrix_table(X, Y), estimator={"solver": solver}, search=search)
    good, failed = model.search.trials
    assert good.params == {"solver.learning_rate": 0.1}
    assert failed.mse is None
    assert failed.error


def test_a_search_may_change_a_kind():
    x = X[:, :1]
    search = {"basis.kind": ["polynomial", "bspline"]}
    data = matrix_table(x, np.sin(3 * x[:, 0]))
    model = fit(data, estimator={"basis": {"kind": "bspline"}}, search=search)
    assert model.search.best == {"basis.kind": "bspline"}


def test_held_out_labels_take_no_part_in_any_choice():
    def first_fold(y):
        recipe = {"estimator": {"penalty": {"kind": "lasso"}}, "validation": {"shuffle": False}}
        return fit(matrix_table(X, y), search={"prune": [False, True]}, **recipe).sample.out_of_fold

    changed = np.r_[50 * X[:20, 5], Y[20:]]
    assert first_fold(changed)[:20] == pytest.approx(first_fold(Y)[:20])
