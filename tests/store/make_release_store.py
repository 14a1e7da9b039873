"""Makes the store that this release hands to every later one.

Run `python -m tests.store.make_release_store` before a release. Once that is out, never change
its folder under `releases/`.
"""

import json
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np

from tests.server import Server, answer

RELEASES = Path(__file__).with_name("releases")
RIDGE = {"kind": "ridge", "alpha": 0.01}
RECIPES = {
    "linear": {},
    "log-target": {"target_transform": "log"},
    "polynomial": {"estimator": {"kind": "linear", "basis": {"kind": "polynomial", "degree": 2}}},
    "gaussian": {"estimator": {"kind": "linear", "basis": {"kind": "gaussian"}, "penalty": RIDGE}},
    "bspline": {"estimator": {"kind": "linear", "basis": {"kind": "bspline"}, "penalty": RIDGE}},
    "kernel-ridge": {"estimator": {"kind": "kernel_ridge"}},
    "svr": {"estimator": {"kind": "svr"}},
    "mlp": {"estimator": {"kind": "mlp", "hidden": [8], "epochs": 30}},
    "networks": {
        "target_transform": "shifted_log",
        "estimator": {"kind": "mlp", "hidden": [8], "scaling": "robust", "ramps": 4, "networks": 2},
    },
    "auto": {"estimator": {"kind": "auto", "time_budget": 5}},
}
PROBES = [
    {"area": 64.5, "kind": "flat", "sold": "2023-06-01"},
    {"area": None, "kind": "house", "sold": "2022-02-15"},
    {"area": 400, "kind": "barn", "sold": "2026-01-01"},
]


def table():
    """A number with gaps, a category and a date: every part of the encoding."""
    random = np.random.default_rng(0)
    lines = ["area,kind,sold,price"]
    for index in range(80):
        area = random.uniform(30, 200)
        kind = index % 3
        sold = np.datetime64("2021-01-01") + 28 * (index // 2)
        price = 30 * area**0.5 + 40 * kind + random.normal(0, 5)
        shown = "" if index % 20 == 7 else f"{area:.1f}"
        lines.append(f"{shown},{('flat', 'house', 'barn')[kind]},{sold},{price:.1f}")
    return "\n".join(lines).encode()


def fill(server):
    """What each model answers, by its alias."""
    dataset = server.upload(table(), name="sales")
    expected = {}
    for alias, recipe in RECIPES.items():
        model = server.train(dataset, "price", **recipe)
        answer(server.http.put(f"/aliases/{alias}", json={"model": model["id"]}))
        predicted = answer(server.post(model, "/predict", PROBES, interval=0.8))
        expected[alias] = {key: predicted[key] for key in ("predictions", "lower", "upper")}
    return {"rows": PROBES, "dataset": dataset["id"], "answers": expected}


def main():
    release = RELEASES / version("ordinate")
    with tempfile.TemporaryDirectory() as folder:
        with Server(Path(folder)) as server:
            expected = fill(server)
        shutil.rmtree(release, ignore_errors=True)
        shutil.copytree(folder, release, ignore=shutil.ignore_patterns("scratch", "*-journal"))
    (release / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
