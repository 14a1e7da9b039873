"""The statistics, roles and labels of a column."""

import numpy as np
import pytest

from app.tables.schema import distinct
from tests.tables.writing import beside_y, table


@pytest.mark.usefixtures("any_size")
def test_statistics_are_exact(files):
    x = np.random.default_rng(0).normal(1e9, 1, 400)
    columns = files.upload(
        table(x=[*x.tolist(), ""], huge=[1.7e308, 1.5e308] * 200 + [""], y=range(401))
    ).columns
    assert (columns["x"].min, columns["x"].max, columns["x"].missing) == (x.min(), x.max(), 1)
    assert columns["x"].mean == pytest.approx(x.mean(), rel=1e-15)
    assert columns["huge"].mean == pytest.approx(1.6e308)


@pytest.mark.usefixtures("any_size")
def test_types_and_roles(files):
    count = range(200)
    scattered = [at * 37 % 1000 for at in count]
    content = table(
        n=count,
        year=range(1800, 2000),
        customerId=scattered,
        paid=scattered,
        shop_id=[at % 9 for at in count],
        name=[f"item {at}" for at in count],
        invoice=[f"C{at}" if at % 25 == 24 else 5000 + at for at in count],
        colour=["red", "blue"] * 100,
        day=np.datetime64("2020-01-01") + np.arange(200),
        week=np.datetime64("2020-01-01") + np.arange(200) % 199,
    )
    columns = files.upload(content).columns
    roles = {name: column.role for name, column in columns.items() if column.role}
    assert roles == {"n": "row_number", "customerId": "identifier"}
    assert [columns[name].type for name in ("name", "invoice", "colour")] == [
        "text",
        "text",
        "category",
    ]
    assert [columns[name].distinct for name in ("colour", "day", "week")] == [2, 200, 199]
    assert (columns["day"].unique, columns["week"].unique) == (True, False)


@pytest.mark.usefixtures("small_blocks")
def test_repeats_are_seen_past_the_tracked_values(files, monkeypatch):
    monkeypatch.setattr(distinct, "TRACKED_VALUES", 50)
    days = np.datetime64("2020-01-01") + np.arange(400) % 399
    assert not files.upload(beside_y(days)).columns["x"].unique


@pytest.mark.usefixtures("any_size")
def test_a_rare_slip_of_letter_case_joins_its_label(files):
    upload = files.upload(beside_y(["LYON", "mW", *["Lyon", "MW"] * 100]))
    assert upload.cells["x"] == ["Lyon", "mW", *["Lyon", "MW"] * 100]
    assert (upload.columns["x"].distinct, upload.codes) == (3, ["labels_merged", "similar_labels"])
