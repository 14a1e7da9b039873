"""Contests of uploading and fitting."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks import inputs, launchers
from benchmarks.contest import Contest, Measurement, Peer, timed
from benchmarks.service import UNVALIDATED, Service, parquet
from benchmarks.workbench import ROOT, Workbench

FRESH_ROWS = 5000
# By environment: the name shown and the module that holds the estimators.
LIBRARIES = {
    "sklearn": ("scikit-learn", "sklearn"),
    "intelex": ("scikit-learn-intelex", "sklearnex"),
    "glum": ("glum", "glum"),
}


@dataclass(frozen=True)
class Fit:
    """One request against the libraries that have its method, checked by the error on fresh rows.

    `tolerance` is wider where the sides shuffle differently or stop at an approximate optimum.
    """

    name: str
    title: str
    table: Callable[[int], pl.DataFrame]
    rows: int
    request: dict[str, Any]
    goals: dict[str, float]
    """For each library's environment, the least ratio of its time to ours."""
    tolerance: float = 1e-6
    least_rows: int = 300

    def __call__(self, bench: Workbench) -> Contest:
        table = self.table(bench.size(self.rows, self.least_rows) + FRESH_ROWS)
        known = table.head(-FRESH_ROWS)
        fresh = table.tail(FRESH_ROWS)
        service = Service(bench)
        dataset = service.upload(known)

        def ours(**validation: Any) -> Measurement:
            seconds, record = timed(lambda: service.train(dataset, **self.request, **validation))
            score = service.post(f"/models/{record['id']}/score", content=parquet(fresh))
            return Measurement(seconds, score.json()["mse"])

        title = self.title.format(rows=f"{known.height:,}")
        peers = self._peers(bench, known, fresh)
        unvalidated = partial(ours, **UNVALIDATED)
        return Contest(title, unvalidated, peers, validated=ours, tolerance=self.tolerance)

    def _peers(self, bench: Workbench, known: pl.DataFrame, fresh: pl.DataFrame) -> list[Peer]:
        file = bench.folder / "rows.npz"
        np.savez(file, *_arrays(known), *_arrays(fresh))
        peers = []
        for environment, goal in self.goals.items():
            name, module = LIBRARIES[environment]
            arguments = (module, self.name, json.dumps(self.request), file)
            run = launchers.in_process(bench, environment, "fits", *arguments)
            peers.append(Peer(name, run, goal))
        return peers


def _arrays(table: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return table.drop("y").to_numpy(order="c"), table["y"].to_numpy()


def _alphas(largest: float, smallest: float, count: int) -> list[float]:
    return [float(alpha) for alpha in np.geomspace(largest, smallest, count)]


FIFTY_COLUMNS = partial(inputs.linear, columns=50)
RIDGE = {"kind": "linear", "penalty": {"kind": "ridge", "alpha": 0.01}}
KERNEL_RIDGE = {"kind": "kernel_ridge", "gamma": 0.05, "alpha": 1e-4}
ONE_ROW_STEPS = {
    "kind": "gradient_descent",
    "batch_size": 1,
    "iterations": 10,
    "learning_rate": 1e-4,
    "schedule": "constant",
}
NETWORK = {
    "kind": "mlp",
    "hidden": [64, 64],
    "activation": "relu",
    "epochs": 20,
    "batch_size": 200,
    "learning_rate": 1e-3,
    "alpha": 0,
    "early_stopping": False,
}

FITS = [
    Fit(
        name="ridge",
        title="Ridge, {rows} × 50",
        table=FIFTY_COLUMNS,
        rows=1_000_000,
        request={"estimator": RIDGE},
        goals={"sklearn": 2, "intelex": 2, "glum": 2},
    ),
    Fit(
        name="lasso",
        title="Lasso, 100 alphas × 5 folds, {rows} × 50",
        table=FIFTY_COLUMNS,
        rows=1_000_000,
        request={
            "estimator": {"kind": "linear", "penalty": {"kind": "lasso"}},
            "search": {"penalty.alpha": _alphas(1, 1e-3, 100)},
        },
        goals={"sklearn": 10},  # glum's search would take minutes a run, and intelex has none
        tolerance=0.005,
    ),
    Fit(
        name="sgd",
        title="SGD, one row a step, 10 passes, {rows} × 50",
        table=FIFTY_COLUMNS,
        rows=1_000_000,
        request={"estimator": {"kind": "linear", "solver": ONE_ROW_STEPS}},
        goals={"sklearn": 3},
        tolerance=0.01,
    ),
    Fit(
        name="polynomial-search",
        title="10 degrees × 10 alphas × 5 folds, {rows} rows",
        table=inputs.quartic,
        rows=100_000,
        request={
            "estimator": RIDGE | {"basis": {"kind": "polynomial", "degree": 1}},
            "search": {"basis.degree": list(range(1, 11)), "penalty.alpha": _alphas(1, 1e-6, 10)},
        },
        goals={"sklearn": 30, "intelex": 30},
        tolerance=0.01,
    ),
    Fit(
        name="kernel-ridge",
        title="Kernel ridge, {rows} × 10",
        table=inputs.friedman,
        rows=5000,
        request={"estimator": KERNEL_RIDGE},
        goals={"sklearn": 2},
    ),
    Fit(
        name="kernel-search",
        title="Kernel ridge, 20 alphas × 5 folds, {rows} × 10",
        table=inputs.friedman,
        rows=2000,
        request={"estimator": KERNEL_RIDGE, "search": {"alpha": _alphas(1e-2, 1e-6, 20)}},
        goals={"sklearn": 4},
        tolerance=0.03,
    ),
    Fit(
        name="svr",
        title="SVR, {rows} × 10",
        table=inputs.friedman,
        rows=20_000,
        request={"estimator": {"kind": "svr", "gamma": 0.1, "C": 1, "epsilon": 0.1}},
        goals={"sklearn": 6, "intelex": 2},
        tolerance=0.005,
    ),
    Fit(
        name="mlp",
        title="MLP 64 × 64, 20 epochs, batches of 200, {rows} × 10",
        table=inputs.friedman,
        rows=20_000,
        request={"estimator": NETWORK},
        goals={"sklearn": 2},
        tolerance=0.1,
        least_rows=20_000,  # with fewer steps, the error depends on the random start
    ),
]


def cars(bench: Workbench) -> Contest:
    columns = ["mpg", "horsepower", "weight", "displacement"]
    return _upload_and_train(bench, "Cars", ROOT / "data/cars.csv", columns, goal=10)


def large_csv(bench: Workbench) -> Contest:
    title, file, features = _large_csv(bench)
    return _upload_and_train(bench, title, file, ["y", *features], goal=2)


def upload(bench: Workbench) -> Contest:
    title, file, _ = _large_csv(bench)
    service = Service(bench)

    def ours() -> Measurement:
        seconds, dataset = timed(partial(service.upload_file, file))
        return Measurement(seconds, [column["mean"] for column in dataset["columns"]])

    def bare() -> Measurement:
        seconds, table = timed(partial(pl.read_csv, file))
        return Measurement(seconds, table.mean().row(0))

    return Contest(f"{title}: upload", ours, [Peer("bare `polars.read_csv`", bare, goal=1 / 3)])


def _large_csv(bench: Workbench) -> tuple[str, Path, list[str]]:
    table = inputs.linear(bench.size(1_000_000), 20)
    file = bench.folder / "large.csv"
    table.write_csv(file)
    return f"{table.height:,} × 20 CSV", file, table.columns[:-1]


def _upload_and_train(
    bench: Workbench, title: str, file: Path, columns: list[str], goal: float
) -> Contest:
    """Least squares of the first column on the others, checked by the training error."""
    service = Service(bench)

    def train(**validation: Any) -> dict[str, Any]:
        dataset = service.upload_file(file)["id"]
        return service.train(dataset, target=columns[0], features=columns[1:], **validation)

    def ours(**validation: Any) -> Measurement:
        seconds, record = timed(partial(train, **validation))
        return Measurement(seconds, record["metrics"]["train"]["mse"])

    h2o = None
    start_h2o = launchers.h2o(bench)
    if start_h2o:
        server = start_h2o()
        h2o = launchers.in_process(bench, "h2o", "h2o_glm", server.url, file, *columns)
    peers = [Peer("H2O", h2o, goal)]
    return Contest(
        f"{title}: upload, train, ready", partial(ours, **UNVALIDATED), peers, validated=ours
    )


CASES = {"cars": cars, "csv": large_csv, "upload": upload} | {fit.name: fit for fit in FITS}
