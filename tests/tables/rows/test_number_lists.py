import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.engine.data.table import ColumnSchema
from app.tables.rows.reader import RowReader


def reader(width, **rules):
    return RowReader([ColumnSchema(name=f"x{i}", type="number", **rules) for i in range(width)])


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.sampled_from([1, 2, 15, 16, 300]), st.sampled_from([1, 3, 15, 16, 70]), st.integers(0, 99)
)
def test_the_one_step_path_reads_what_the_general_one_does(count, width, seed):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((count, width)) * 10.0 ** rng.integers(-20, 20, (count, width))
    rows = values.tolist()
    rows[-1][0] = values[-1, 0] = seed
    plain = reader(width).shortcuts.json_body(json.dumps({"rows": rows}).encode())
    assert np.array_equal(plain.numbers, values)
    assert np.array_equal(reader(width).read_json(rows).numbers, values)


@pytest.mark.parametrize(
    "rows",
    [b"[]", b"[[1]]", b"[[1, 2], [1, 2, 3]]", b"[[1, true]]", b"[[1, null]]", b'[[1, "2"]]',
     b"[[1, 1e999]]", b"[[1, NaN]]", b"[[1, [2]]]", b'[[1, 2]], "more": 1', b'[[1, 2]], "\xff": 1',
     b"[[1, 1" + b"0" * 400 + b"]]", b"[" * 100_000],
    ids=lambda rows: repr(rows[:24]),
)  # fmt: skip
def test_anything_else_is_left_to_the_general_path(rows):
    assert reader(2).shortcuts.json_body(b'{"rows": %b}' % rows) is None


@pytest.mark.parametrize("rules", [{"markers": ("-200",)}, {"unit": "%"}])
def test_columns_with_rules_take_the_general_path(rules):
    assert reader(1, **rules).shortcuts.json_body(b'{"rows": [[-200]]}') is None
