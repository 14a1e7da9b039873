"""Parquet files."""

from datetime import datetime
from decimal import Decimal

import polars as pl

from tests.tables.formats.forms import parquet


def test_parquet_types(files):
    frame = pl.DataFrame(
        {
            "exact": [Decimal("1.50"), None],
            "at": pl.Series([datetime(2024, 7, 1, 12)] * 2).dt.replace_time_zone("Europe/Paris"),
            "kind": pl.Series(["a", None], dtype=pl.Categorical),
            "user_id": [2**60 + 1, 2],
            "nothing": [None, None],
            "^a.*$": [1, 2],
            "nested": [[1], [2]],
        }
    )
    upload = files.upload(parquet(frame))
    assert upload.codes == ["column_dropped"]
    assert upload.cells == {
        "exact": [1.5, None],
        "at": ["2024-07-01T10:00:00"] * 2,
        "kind": ["a", None],
        "user_id": [str(2**60 + 1), "2"],
        "nothing": [None, None],
        "^a.*$": [1, 2],
    }
