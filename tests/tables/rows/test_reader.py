"""Rows for a model are read by its stored schema, alone or in a batch, in any format."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.engine.data.table import ColumnSchema
from app.errors import InvalidInput
from app.tables.options import ReadOptions
from app.tables.rows.reader import RowReader
from app.tables.values import spelling

X, Z = (ColumnSchema(name=name, type="number", decimal=".") for name in "xz")
KIND = ColumnSchema(name="kind", type="category")
DAY = ColumnSchema(name="day", type="date", date_format="%d/%m/%Y")


def read(files, rows, columns):
    return files.cells_of([RowReader(columns).read_json(rows)], columns)


def test_lists_and_objects_read_alike(files):
    rows = [[1, "a", "02/01/2024"], {"DAY ": "2024-01-02", "Kind": " a", "x": "1", "other": [0]}]
    expected = {"x": [1, 1], "kind": ["a", "a"], "day": ["2024-01-02"] * 2}
    assert read(files, rows, [X, KIND, DAY]) == expected


def test_labels_have_one_spelling(files):
    cells = [7, 7.0, "7", "7.0", 7.5, "007", True, "TRUE", 1, None, "NA"]
    expected = ["7", "7", "7", "7", "7.5", "007", "true", "true", "1", None, None]
    assert read(files, [[cell] for cell in cells], [KIND])["kind"] == expected


def test_nulls_and_stored_markers_are_gaps(files):
    marked = X.model_copy(update={"markers": ("-200",)})
    assert read(files, [[-200], [1]], [marked])["x"] == [None, 1]
    assert read(files, [[None], ["-200.0"], ["?"]], [marked])["x"] == [None] * 3
    never = DAY.model_copy(update={"markers": ("31/12/9999",)})
    assert read(files, [["9999-12-31"]], [never])["day"] == [None]


def test_large_numbers_are_not_mistaken_for_infinity(files):
    assert read(files, [[1e308, 1e308]], [X, Z]) == {"x": [1e308], "z": [1e308]}


@pytest.mark.parametrize(
    "cell",
    [True, "heavy", [2], {}, math.inf, 10**400, "1e999", "1,234"],
    ids=lambda cell: str(cell)[:9],
)
@pytest.mark.parametrize("as_object", [False, True])
def test_a_bad_number_names_its_row_and_column(cell, as_object):
    rows = [[1, 2]] * 11 + [[3, cell]]
    rows = [dict(zip("xz", row, strict=True)) for row in rows] if as_object else rows
    with pytest.raises(InvalidInput, match=r"'z' .* row 11 "):
        RowReader([X, Z]).read_json(rows)


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ([1], "Row 1 .* has 1 values"),
        ("ab", "Row 1 .* is not an object"),
        ({"x": 1}, "Row 1 .* no column 'kind'"),
        ({"x": 1, "Kind": "a", "KIND": "b"}, "could mean"),
    ],
)
def test_a_bad_row_is_named(row, words):
    with pytest.raises(InvalidInput, match=words):
        RowReader([X, KIND]).read_json([[1, "a"], row])


def test_one_cell_does_not_serve_two_features():
    with pytest.raises(InvalidInput, match="no column 'X'"):
        RowReader([X, X.model_copy(update={"name": "X"})]).read_json([{"x": 1}])


@pytest.mark.usefixtures("any_size")
def test_kept_columns_are_verbatim(files):
    kept = [ColumnSchema(name=name, type="text") for name in ("X", "key")]
    cells = files.conform("key,x\n" + "007,1.50\nNA,2.0\n" * 100, [X, *kept])
    assert cells == {"x": [1.5, 2] * 100, "X": ["1.50", "2.0"] * 100, "key": ["007", "NA"] * 100}


@pytest.mark.parametrize("name", ["x", "X"])
def test_a_feature_can_be_kept_from_lists_and_objects(name):
    reader = RowReader([X, ColumnSchema(name=name, type="text")])
    for rows in ([[1.5]], [{"x": 1.5}]):
        block = reader.read_json(rows)
        assert (block.numbers.tolist(), block.labels[0].values) == ([[1.5]], ["1.5"])


@pytest.mark.parametrize(
    ("content", "column", "expected"),
    [
        ("x\n1,5\n", X, [1.5]),
        ("x\n1,234\n2,5\n", X, [1.234, 2.5]),
        ("x;z\n1,234;2,5\n", X, [1.234]),
        ('x,sizes\n1.234,"1,5"\n', X, [1.234]),
        ("x\n1,234\n", X.model_copy(update={"grouped": True}), [1234]),
        ("x\n1,234\n", X.model_copy(update={"decimal": ","}), [1.234]),
        ("x\n1.234\n", X.model_copy(update={"decimal": ","}), [1.234]),
        ("kind\nPau, Sud\n", KIND, ["Pau, Sud"]),
        ("kind,z\n1.10,1\n1.1,2\n", KIND, ["1.10", "1.1"]),
        ("day\n01/02/2024 10:00\n", DAY, ["2024-02-01T10:00:00"]),
        ("[[1], [2]]", X, [1, 2]),
    ],
)
def test_one_column_and_one_row(files, content, column, expected):
    assert files.conform(content, [column])[column.name] == expected


@pytest.mark.usefixtures("any_size")
def test_an_empty_line_in_one_column_is_a_gap(files):
    assert files.conform("x\n" + "\n1\n\n2\n" * 200 + "\n", [X])["x"] == [None, 1, None, 2] * 200


@pytest.mark.usefixtures("any_size")
def test_a_late_decimal_comma_settles_the_first_rows_too(files):
    content = "x;z\n" + "1.234;2\n" * 300 + "1,5;2\n"
    assert files.conform(content, [X, Z])["x"] == [1234] * 300 + [1.5]


@pytest.mark.usefixtures("any_size")
def test_a_comma_settles_the_points_around_it_far_into_a_file(files):
    content = "x;z\n" + "7;2\n" * 300 + "1.234;2\n1,5;2\n"
    assert files.conform(content, [X, Z])["x"] == [7] * 300 + [1234, 1.5]


def test_a_stored_marker_shows_no_decimal_mark(files):
    marked = X.model_copy(update={"markers": ("-999.9",)})
    cells = ["-999.9", "1.234", "1,234", "2,5"]
    expected = {"x": [None, 1234, 1.234, 2.5]}
    assert read(files, [[cell] for cell in cells], [marked]) == expected
    assert files.conform("x;z\n" + "".join(f"{cell};1\n" for cell in cells), [marked]) == expected


def test_keeping_a_column_changes_no_number(files):
    kept = ColumnSchema(name="z", type="text")
    assert files.conform("x;z\n1.234;2,5\n", [X, kept]) == {"x": [1234], "z": ["2,5"]}


def test_options_apply_to_json_rows_as_to_a_file(files):
    options = {"decimal": ",", "missing": ["-1"]}
    block = RowReader([X]).read_json([["1.234"], ["2.5"], [-1]], ReadOptions(**options))
    in_file = files.conform("x\n1.234\n2.5\n-1\n", [X], **options)
    assert files.cells_of([block], [X]) == in_file == {"x": [1234, 2.5, None]}


def test_an_infinity_can_be_marked_as_a_gap_where_it_is_a_float(files):
    marked = X.model_copy(update={"markers": ("inf",)})
    block = RowReader([marked]).read_matrix(np.array([[np.inf], [1]]))
    assert files.cells_of([block], [marked]) == files.conform("x\ninf\n1\n", [marked])


def test_a_file_cannot_overrule_the_stored_date_order(files):
    content = "day\n01/02/2024\n01/13/2024\n"
    assert "'01/13/2024' in row 3" in files.refusal(content, [DAY])
    assert files.conform(content, [DAY], date_format="%m/%d/%Y")["day"][0] == "2024-01-02"


def test_headerless_files_match_by_place(files):
    target, first, second, _ = files.upload("9,1,2,a\n8,3,4,b\n").schema
    expected = {"c3": [6], "c2": [5]}
    for content in ("7,5,6,a\n", "5,6\n", "c2,c3\n5,6\n", "Sales,,,\n,,,\n7,5,6,a\n"):
        assert files.conform(content, [second, first]) == expected
    assert "no header" in files.refusal("5,6,7\n", [first, second])
    assert files.conform("5,6,7\n", [target]) == {"c1": [5]}


def test_headerless_datasets_match_as_their_files_do(files):
    _, *features, _ = files.upload("9,1,2,a\n8,3,4,b\n").schema
    reader = RowReader(features)
    for content in ("7,5,6,a\n7,5,6,b\n", "5,6\n5,6\n"):
        blocks = reader.read_dataset(files.upload(content, header_row=0).table)
        assert files.cells_of(blocks, features) == {"c2": [5, 5], "c3": [6, 6]}
    with pytest.raises(InvalidInput, match="no header"):
        reader.read_dataset(files.upload("5,6,7\n5,6,7\n", header_row=0).table)


@pytest.mark.usefixtures("any_size")
def test_a_dataset_is_read_to_its_last_block(files):
    stored = files.upload("x,z\n" + "1,2\n" * 300 + "3,4\n").table
    assert files.cells_of(RowReader([Z]).read_dataset(stored), [Z]) == {"z": [2] * 300 + [4]}


def test_named_columns_are_taken_by_place_only_on_request(files):
    assert "header_row=0" in files.refusal("5,7\n", [X, Z])
    assert files.conform("5,7\n", [X, Z], header_row=0) == {"x": [5], "z": [7]}


def test_a_dataset_is_read_by_the_models_types(files):
    stored = files.upload("KIND,x,day\n2,007,2024-01-02\n,12,2024-01-03\n").table
    columns = [X, KIND, DAY]
    assert files.cells_of(RowReader(columns).read_dataset(stored), columns) == {
        "x": [7, 12],
        "kind": ["2", None],
        "day": ["2024-01-02", "2024-01-03"],
    }
    with pytest.raises(InvalidInput, match="'2024-01-02' in row 1"):
        list(RowReader([ColumnSchema(name="day", type="number")]).read_dataset(stored))


LABELS = st.one_of(st.none(), st.booleans(), st.integers(), st.text("aT .07é", max_size=4))
VALUES = st.one_of(st.none(), st.integers(), st.floats(allow_nan=False, allow_infinity=False))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.fixed_dictionaries({"x": VALUES, "kind": LABELS}), min_size=1, max_size=5))
def test_a_row_reads_the_same_alone_in_a_batch_and_in_a_file(files, rows):
    columns = [X, KIND]
    batch = read(files, rows, columns)
    assert files.cells_of([RowReader(columns).read_json([row]) for row in rows], columns) == batch
    assert files.conform(json.dumps(rows), columns) == batch


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["a", " a", "NA", "", "7.0", "True", "e\u0301", "a\0", "b c"])))
def test_the_quick_label_test_never_skips_a_change(texts):
    assert spelling.are_labels(texts) == (list(map(spelling.label, texts)) == texts)
