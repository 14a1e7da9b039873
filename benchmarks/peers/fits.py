"""A library's equal of an Ordinate request: scale, fit, and take the training error.

Arguments: the library's module, the case, the request as JSON, and the rows as an .npz file.
Searches use every core, as Ordinate's do.
"""

import json
import sys
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LassoCV, SGDRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from benchmarks.peers.protocol import time_on_request

library = sys.argv[1]
case = sys.argv[2]
request = json.loads(sys.argv[3])
rows = sys.argv[4]
estimator = request["estimator"]
search = request.get("search")
X, y, fresh_X, fresh_y = np.load(rows).values()


def ridge() -> Any:
    alpha = estimator["penalty"]["alpha"]
    if library == "glum":
        return import_module("glum").GeneralizedLinearRegressor(alpha=alpha, l1_ratio=0)
    return import_module(f"{library}.linear_model").Ridge(alpha=alpha * len(y))


def lasso() -> Any:
    return LassoCV(alphas=search["penalty.alpha"], cv=5, n_jobs=-1)


def sgd() -> Any:
    solver = estimator["solver"]
    steps = {"eta0": solver["learning_rate"], "max_iter": solver["iterations"]}
    return SGDRegressor(penalty=None, learning_rate="constant", tol=None, random_state=0, **steps)


def polynomial_search() -> Any:
    basis = PolynomialFeatures(include_bias=False)
    steps = Pipeline([("basis", basis), ("scale", StandardScaler()), ("ridge", ridge())])
    alphas = [alpha * len(y) for alpha in search["penalty.alpha"]]
    return _searched(steps, {"basis__degree": search["basis.degree"], "ridge__alpha": alphas})


def kernel_ridge() -> Any:
    model = KernelRidge(kernel="rbf", gamma=estimator["gamma"], alpha=estimator["alpha"] * len(y))
    return _on_scaled_target(model)


def kernel_search() -> Any:
    return _searched(kernel_ridge(), {"regressor__alpha": [a * len(y) for a in search["alpha"]]})


def svr() -> Any:
    options = {name: estimator[name] for name in ("gamma", "C", "epsilon")}
    return _on_scaled_target(import_module(f"{library}.svm").SVR(**options))


def mlp() -> Any:
    network = MLPRegressor(
        hidden_layer_sizes=estimator["hidden"],
        alpha=estimator["alpha"],
        batch_size=estimator["batch_size"],
        learning_rate_init=estimator["learning_rate"],
        max_iter=estimator["epochs"],
        n_iter_no_change=estimator["epochs"],
        random_state=0,
    )
    return _on_scaled_target(network)


def _searched(model: Any, grid: dict[str, Any]) -> Any:
    return GridSearchCV(model, grid, cv=5, scoring="neg_mean_squared_error", n_jobs=-1)


def _on_scaled_target(model: Any) -> Any:
    return TransformedTargetRegressor(model, transformer=StandardScaler(), check_inverse=False)


def _error(model: Any, features: np.ndarray, target: np.ndarray) -> float:
    return float(np.mean((model.predict(features) - target) ** 2))


MODELS = {
    "ridge": ridge,
    "lasso": lasso,
    "sgd": sgd,
    "polynomial-search": polynomial_search,
    "kernel-ridge": kernel_ridge,
    "kernel-search": kernel_search,
    "svr": svr,
    "mlp": mlp,
}


def _fit() -> Any:
    model = make_pipeline(StandardScaler(), MODELS[case]())
    model.fit(X, y)
    _error(model, X, y)
    return model


import_module(library)
time_on_request(_fit, lambda model: _error(model, fresh_X, fresh_y))
