import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_friedman1
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale
from sklearn.svm import SVR as Oracle

from app.engine.data.examples import Examples
from app.engine.families.kernel import svr
from app.engine.families.kernel.smo import Dual
from app.engine.steps.kernel import Kernel
from tests.engine.building import NO_VALIDATION, fit, matrix_table, predict

X, Y = make_friedman1(300, n_features=5, noise=1, random_state=0)


def trained(validation=NO_VALIDATION, **options):
    estimator = {"kind": "svr", "gamma": 0.1, "C": 3, **options}
    return fit(matrix_table(X, Y), estimator=estimator, validation=validation)


@pytest.mark.parametrize(
    ("kernel", "name"), [("rbf", "rbf"), ("polynomial", "poly"), ("linear", "linear")]
)
def test_matches_scikit_learn_and_keeps_only_support_vectors(kernel, name):
    model = trained(kernel=kernel)
    oracle = Oracle(kernel=name, gamma=0.1, C=3, coef0=1, tol=1e-6).fit(scale(X), scale(Y))
    expected = oracle.predict(scale(X)) * Y.std() + Y.mean()
    assert predict(model, X) == pytest.approx(expected, abs=0.005 * Y.std())
    assert len(model.predictor.steps[-1].centres) == pytest.approx(len(oracle.support_), abs=5)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(
    rows=st.sampled_from([2, 7, 300, 2500]),
    C=st.sampled_from([0.01, 1, 20]),
    epsilon=st.sampled_from([0, 0.1, 5]),
)
def test_the_solution_meets_the_optimality_conditions(rows, C, epsilon):
    Z, y = map(scale, make_friedman1(rows, n_features=5, noise=1, random_state=rows))
    examples = Examples.of(Z, y)
    dual = Dual(Kernel(name="rbf", gamma=0.3), examples, examples.take(slice(0)), C, epsilon)
    list(dual.rounds(1e-3, np.inf))
    beta = dual.beta
    residuals = y - rbf_kernel(Z, gamma=0.3) @ dual.beta - dual.bias
    assert y - dual.train_scores == pytest.approx(residuals, abs=5e-4)
    assert beta.sum() == pytest.approx(0, abs=1e-8)
    assert (np.abs(beta) <= C).all()
    assert (np.abs(residuals[np.abs(beta) < C]) < epsilon + 2e-3).all()
    assert ((residuals * np.sign(beta))[beta != 0] > epsilon - 2e-3).all()


def test_the_history_ends_at_the_reported_errors():
    model = trained(validation={"kind": "holdout"})
    assert model.history.train[-1] == pytest.approx(model.report.metrics.train.mse, rel=1e-4)
    assert model.history.validation[-1] == pytest.approx(
        model.report.metrics.validation.mse, rel=1e-4
    )


@pytest.mark.parametrize(
    ("limit", "value", "code"),
    [("WORK_LIMIT", 1, "not_converged"), ("MAX_ROWS", 99, "approximated")],
)
def test_a_limit_that_binds_is_reported(limit, value, code, monkeypatch):
    monkeypatch.setattr(svr, limit, value)
    assert [notice.code for notice in trained().report.warnings] == [code]
