import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import scale
from sklearn.svm import SVR

from app.engine.data.examples import Examples
from app.engine.families.kernel.relevance import likelihood_gradient
from app.engine.steps.kernel import Kernel
from app.errors import InvalidInput
from tests.engine.building import NO_VALIDATION, fit, matrix_table, predict

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-2, 2, (200, 5))
Y = np.sin(2 * X[:, 0]) * X[:, 1] + 0.1 * RANDOM.standard_normal(200)


def trained(**estimator):
    return fit(matrix_table(X, Y), estimator=estimator, validation=NO_VALIDATION)


@pytest.mark.parametrize(("kernel", "nu"), [("laplace", 0.5), ("matern", 1.5)])
def test_rough_kernels_with_given_scales_match_scikit_learn(kernel, nu):
    scales = {"x0": 2.0, "x1": 1.0, "x2": 0.25}
    Z = scale(X) * [2.0, 1.0, 0.25, 0.25, 0.25]
    K = Matern(length_scale=np.sqrt(2 * nu / 0.3), nu=nu)(Z)
    options = {"kernel": kernel, "gamma": 0.3, "scales": scales}

    ridge = KernelRidge(kernel="precomputed", alpha=0.01 * len(Y)).fit(K, Y - Y.mean())
    ours = predict(trained(kind="kernel_ridge", alpha=0.01, **options), X)
    assert ours == pytest.approx(ridge.predict(K) + Y.mean(), abs=1e-3)

    svr = SVR(kernel="precomputed", C=2, tol=1e-6).fit(K, scale(Y))
    ours = predict(trained(kind="svr", C=2, **options), X)
    assert ours == pytest.approx(svr.predict(K) * Y.std() + Y.mean(), abs=0.01)


@pytest.mark.parametrize("kind", ["kernel_ridge", "svr"])
def test_learned_scales_tell_idle_columns_from_useful_ones(kind):
    scales = trained(kind=kind, scales="learned").spec.estimator.scales
    assert min(scales["x0"], scales["x1"]) > 5 * max(scales["x2"], scales["x3"], scales["x4"])


def test_scales_that_cannot_be_meant_are_refused():
    with pytest.raises(InvalidInput, match="'X9', which is not a feature"):
        trained(kind="svr", scales={"X9": 2})
    with pytest.raises(ValidationError, match="can be learned only"):
        trained(kind="svr", kernel="linear", scales="learned")


@pytest.mark.parametrize("name", ["rbf", "matern", "laplace"])
def test_likelihood_gradients_match_finite_differences(name):
    kernel = Kernel(name=name)
    Z = X[:30]
    y = Y[:30]
    weight = np.linspace(0.5, 2, 30)

    def likelihood(logs):
        scaled = Z * np.exp(logs[:-1])
        K = kernel.between(scaled, kernel.lift(scaled)) + np.diag(0.1 * np.exp(logs[-1]) / weight)
        return -(len(y) * np.log(y @ np.linalg.solve(K, y)) + np.linalg.slogdet(K)[1]) / 2

    expected = [(likelihood(step) - likelihood(-step)) / 2e-4 for step in 1e-4 * np.eye(6)]
    gradient = likelihood_gradient(kernel, Examples(Z, y, weight, 0 * y), 0.1)
    assert np.append(*gradient) == pytest.approx(expected, abs=1e-5)
