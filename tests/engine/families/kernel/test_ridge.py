import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.kernel_ridge import KernelRidge as Oracle
from sklearn.preprocessing import scale

from app.engine.families.estimator import Estimator
from app.engine.families.kernel import ridge, sizing
from app.engine.model.explanation import additive_parts
from app.engine.numerics import lapack
from app.errors import FitFailed
from tests.engine.building import NO_VALIDATION, fit, matrix_table, predict

X, Y = make_friedman1(200, n_features=5, noise=1, random_state=0)


def trained(**options):
    estimator = {"kind": "kernel_ridge", **options}
    return fit(matrix_table(X, Y, block_rows=64), estimator=estimator, validation=NO_VALIDATION)


@pytest.mark.parametrize("kernel", ["rbf", "polynomial", "linear"])
def test_matches_scikit_learn(kernel):
    model = trained(kernel=kernel, gamma=0.2, alpha=1e-3)
    oracle = Oracle(kernel=kernel, gamma=0.2, alpha=1e-3 * len(Y)).fit(scale(X), Y - Y.mean())
    expected = oracle.predict(scale(X)) + Y.mean()
    assert predict(model, X) == pytest.approx(expected, abs=1e-8)
    assert model.report.metrics.train.mse == pytest.approx(np.mean((expected - Y) ** 2))
    assert model.history.train == pytest.approx([model.report.metrics.train.mse])


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_nystrom_with_every_row_as_a_landmark_is_exact(kernel, monkeypatch):
    exact = trained(kernel=kernel, gamma=0.2, alpha=1e-3)
    monkeypatch.setattr(sizing, "EXACT_ROWS", 100)
    model = trained(kernel=kernel, gamma=0.2, alpha=1e-3)
    assert predict(model, X) == pytest.approx(predict(exact, X), abs=1e-6)
    assert model.history.train == pytest.approx(exact.history.train)
    assert [notice.code for notice in model.report.warnings] == ["approximated"]


@pytest.mark.parametrize("exact_rows", [100, 1000])
def test_a_shared_factorisation_gives_the_errors_of_separate_fits(exact_rows, monkeypatch):
    def errors():
        search = {"gamma": [0.1, 0.3], "alpha": np.logspace(-6, 0, 7).tolist()}
        recipe = {"estimator": {"kind": "kernel_ridge"}, "validation": NO_VALIDATION}
        return [t.mse for t in fit(matrix_table(X, Y), search=search, **recipe).search.trials]

    monkeypatch.setattr(sizing, "EXACT_ROWS", exact_rows)
    shared = errors()
    plain = classmethod(Estimator.held_out_errors.__func__)
    monkeypatch.setattr(ridge.KernelRidge, "held_out_errors", plain)
    assert shared == pytest.approx(errors(), rel=1e-7)


@pytest.mark.parametrize("count", [2, 8])
def test_only_a_shift_that_leaves_the_matrix_indefinite_fails(count):
    matrix = np.array([[1.0, 2.0], [2.0, 1.0]], order="F")
    solutions = lapack.solve_shifted(matrix, np.ones(2), np.array([0.5, *[2.0] * (count - 1)]))
    assert np.isnan(solutions[:, 0]).all()
    assert solutions[:, 1:] == pytest.approx(0.2)


def test_a_singular_matrix_names_the_remedy():
    with pytest.raises(FitFailed, match="raise alpha"):
        trained(kernel="linear", alpha=1e-300)


def test_a_linear_kernel_splits_its_predictions_exactly():
    model = trained(kernel="linear", alpha=0.1)
    baseline, parts = additive_parts(model.predictor, X)
    assert baseline + parts.sum(axis=1) == pytest.approx(predict(model, X))
