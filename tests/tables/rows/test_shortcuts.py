"""A fast path gives the very block that the general path does, or declines."""

import json
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.engine.data.table import ColumnSchema
from app.errors import InvalidInput
from app.tables.formats.frames import parse_in_bulk
from app.tables.rows.reader import RowReader
from app.tables.rows.sources import JsonSource
from app.tables.values.cells import Cells, encode

NUMBERS = [0, 2, -200, 2.5, 0.07, -0.0, 1e308, 2**53 + 1]
NUMERALS = ["2", "2.5", "2,5", "1.234", "1,234", "1.234,5", "-200.0", "0.07", "007", "1e999", "inf"]
MEASURES = ["7%", "0.5 %", "%7", "$2", "$ 2", "2$", "$2$", "2 kg", "2kg", "kg2", "2 lb", "(5)"]
DATES = ["2024-01-02", "01/02/2024", "13/01/2024 10:30", "01/13/2024 10:30", "2024-01-02 10:30"]
TEXTS = [None, "", " ", "NA", "None", "a", " a", "TRUE", *NUMERALS, *MEASURES, *DATES]
ODDITIES = [True, [1], math.inf, math.nan, 10**400, "a" * 100_001]

NUMBER_RULES = [
    {},
    {"decimal": "."},
    {"decimal": ".", "grouped": True},
    {"decimal": ","},
    {"decimal": ",", "grouped": True},
    {"markers": ("-200", "0.07")},
    {"decimal": ".", "unit": "%"},
    {"decimal": ".", "unit": "%", "markers": ("0.07",)},
    {"decimal": ".", "unit": "$"},
    {"decimal": ".", "unit": "kg"},
]
NUMBER_COLUMNS = [{"type": "number", **rules} for rules in NUMBER_RULES]
DATE_COLUMNS = [{"type": "date"}, {"type": "date", "date_format": "%d/%m/%Y"}]
LABEL_COLUMNS = [{"type": "category"}, {"type": "category", "markers": ("2",)}, {"type": "text"}]

seeded = settings(derandomize=True, max_examples=400, deadline=None, database=None)


def columns_of(kinds):
    return st.lists(st.sampled_from(kinds), min_size=1, max_size=2).map(
        lambda chosen: [ColumnSchema(name=f"x{at}", **kind) for at, kind in enumerate(chosen)]
    )


@st.composite
def tables(draw, kinds, pools):
    columns = draw(columns_of(kinds))
    cells = [st.sampled_from(draw(st.sampled_from(pools))) for _ in columns]
    return columns, draw(st.lists(st.tuples(*cells).map(list), min_size=1, max_size=3))


def assert_general(block, columns, rows):
    """A refusal by the general path fails the test, as it should."""
    if block is None:
        return
    [general] = RowReader(columns).read(JsonSource(rows, columns))
    np.testing.assert_array_equal(block.numbers, general.numbers)
    assert list(map(spelled, block.labels)) == list(map(spelled, general.labels))


def spelled(labels):
    return [labels.values[code] if code >= 0 else None for code in labels.codes]


@seeded
@given(
    tables(
        NUMBER_COLUMNS + DATE_COLUMNS * 2 + LABEL_COLUMNS * 2,
        [NUMBERS, [None, *NUMBERS], NUMERALS, DATES, TEXTS, NUMBERS + TEXTS, NUMBERS + ODDITIES],
    )
)
def test_json_rows(table):
    columns, rows = table
    shortcuts = RowReader(columns).shortcuts
    objects = [{c.name: cell for c, cell in zip(columns, row, strict=True)} for row in rows]
    for sent in (rows, objects):
        assert_general(shortcuts.json_rows(sent), columns, sent)


@seeded
@given(st.lists(st.lists(st.sampled_from(["x", "X", " x", "z", "Z", "other"])), max_size=3))
def test_objects_with_any_keys(keys_of_rows):
    columns = [ColumnSchema(name="x", type="number"), ColumnSchema(name="Z", type="text")]
    rows = [{key: at for at, key in enumerate(["z", *keys])} for keys in keys_of_rows]
    assert_general(RowReader(columns).shortcuts.json_rows(rows), columns, rows)


@seeded
@given(tables(NUMBER_COLUMNS + DATE_COLUMNS + LABEL_COLUMNS, [[*NUMBERS, math.nan, math.inf]]))
def test_json_bodies_and_matrices(table):
    columns, rows = table
    shortcuts = RowReader(columns).shortcuts
    assert_general(shortcuts.json_body(json.dumps({"rows": rows}).encode()), columns, rows)
    matrix = np.array(rows)
    assert_general(shortcuts.matrix(matrix), columns, matrix.tolist())


def test_the_commonest_requests_take_a_shortcut():
    kinds = {"x": "number", "kind": "category", "day": "date", "id": "text"}
    columns = [ColumnSchema(name=name, type=kind) for name, kind in kinds.items()]
    row = {"X": None, "kind": "a", "day": "2024-01-02", "id": 7, "other": []}
    assert RowReader(columns).shortcuts.json_rows([row, row | {"X": 2}]) is not None
    assert RowReader(columns).shortcuts.json_rows([["2.5", 3, None, "a"]]) is not None
    numbers = RowReader(columns[:1]).shortcuts
    assert numbers.json_body(b'{"rows": [[1]]}') is not None
    assert numbers.matrix(np.array([[np.nan]])) is not None


def converted(cells, column):
    try:
        return [None if value != value else value for value in cells.to_numbers(column, str)]
    except InvalidInput as refusal:
        return refusal.code


@pytest.mark.parametrize("kind", NUMBER_COLUMNS + DATE_COLUMNS, ids=str)
def test_parsing_text_in_bulk(kind):
    column = ColumnSchema(name="x", **kind)
    for text in filter(None, TEXTS):
        for texts in ([text, text], ["10.25", text]):
            by_the_rules = converted(Cells(text=encode(texts)), column)
            assert converted(Cells.of_text(texts), column) == by_the_rules, texts
            assert converted(parse_in_bulk(pl.Series(texts), column), column) == by_the_rules, texts
