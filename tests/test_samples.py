"""The sample tables are what data/README.md says they are."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

DATA = Path(__file__).parents[1] / "data"
CARS = pl.read_csv(DATA / "cars.csv", infer_schema_length=None)


def test_cars_has_every_complete_row():
    assert CARS.shape == (392, 9)
    assert CARS.drop_nulls().height == 392
    assert CARS["year"].unique().sort().to_list() == list(range(1970, 1983))
    assert set(CARS["origin"]) == {"USA", "Europe", "Japan"}


def test_cars_gives_the_documented_prediction():
    design = np.c_[np.ones(CARS.height), CARS.select("horsepower", "weight", "displacement")]
    weights, *_ = np.linalg.lstsq(design, CARS["mpg"].to_numpy())
    assert weights @ [1, 120, 2, 380] == pytest.approx(16.26, abs=0.005)


def test_quartic_is_its_polynomial_plus_the_stated_noise():
    x, y = np.loadtxt(DATA / "quartic.csv", delimiter=",", skiprows=1, unpack=True)
    noise = y - np.polyval([145, -315, 218, -48, 1], x)
    assert len(x) == 500
    assert np.all((x >= 0) & (x <= 1))
    assert noise.mean() == pytest.approx(0, abs=0.07)
    assert noise.std() == pytest.approx(0.5, abs=0.05)


def test_the_synthetic_tables_are_what_their_code_writes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    readme = (DATA / "README.md").read_text("utf-8")
    for code in re.findall(r"^```python\n(.*?)^```", readme, re.M | re.S):
        exec(code, {})
    for name in ("quartic.csv", "houses.csv", "demand.csv"):
        assert (tmp_path / name).read_text() == (DATA / name).read_text(), name
