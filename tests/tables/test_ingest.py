"""Types, refusals and statistics of an upload."""

import csv
import io
import pickle
import subprocess
import sys
from datetime import datetime, timedelta

import fsspec
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app.errors import Conflict, InvalidInput, OrdinateError
from app.tables.ingest import ingest_file, ingest_rows
from app.tables.options import ReadOptions
from app.tables.schema import distinct
from app.tables.stored import StoredTable

seeded = settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


def table(sep=",", **columns):
    out = io.StringIO()
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    csv.writer(out, delimiter=sep, lineterminator="\n").writerows(rows)
    return out.getvalue()


def beside_y(cells, sep=",", name="x"):
    return table(sep, **{name: cells}, y=[at * 7 % 5 for at in range(len(cells))])


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["1", "NA", "?", "#DIV/0!", "-", "None", " 2 "], "number", [1, *[None] * 5, 2]),
        (["None", "Brick", "NA", "-"], "category", ["None", "Brick", None, "-"]),
        (["007", "7", "070", "7"], "category", ["007", "7", "070", "7"]),
        (["TRUE", "False", "true"], "category", ["true", "false", "true"]),
        (["0", "1", "2", "3+"] * 4, "category", ["0", "1", "2", "3+"] * 4),
        (["Studio", "1", "2"] * 4, "category", ["Studio", "1", "2"] * 4),
        (["2010-11", "2011-12", "2012-13"], "category", ["2010-11", "2011-12", "2012-13"]),
        (["1 Room", "2 Rooms", "3 Rooms"], "category", ["1 Room", "2 Rooms", "3 Rooms"]),
        (["1.2.10", "1.3.11"], "category", ["1.2.10", "1.3.11"]),
        (["−1.5", "１２", "(3)", "+.5"], "number", [-1.5, 12, -3, 0.5]),
        (["12,34,567", "1,234"], "number", [1234567, 1234]),
        (["12 kg", "7.5kg"], "number", [12, 7.5]),
        (["45%", "-2.5%"], "number", [45, -2.5]),
        (["$5", "($1,200.50)", "-$3"], "number", [5, -1200.5, -3]),
        (["2024-01", "Feb 2024"], "date", ["2024-01-01", "2024-02-01"]),
        (["13/1/2024 9:05 pm", "2/1/2024"], "date", ["2024-01-13T21:05:00", "2024-01-02"]),
        (["2024-01-02T03:00+02:00", "3-Feb-24"], "date", ["2024-01-02T01:00:00", "2024-02-03"]),
        (["20141013T000000", "Monday, 1st July 2024"], "date", ["2014-10-13", "2024-07-01"]),
    ],
)
def test_spellings(files, cells, kind, expected):
    upload = files.upload(beside_y(cells))
    assert (upload.columns["x"].type, upload.cells["x"]) == (kind, expected)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty_table"),
        ("x,y\n", "empty_table"),
        ("x,x ,y\n1,2,3\n", "Columns 1 and 2 are both named 'x'"),
        ("x,y\n1,2\n3\n4,5\n", "ragged_row: Row 3"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "ragged_row: Row 3"),
        ("x,y\n1,2,3\n4,5,6\n", "ragged_row: Row 2"),
        ('x,y\n1,a\n2,"b\n3,c\n', "broken_quotes: Row 3"),
        ("5,oops,2,9\n1,2,3,4\n5,6,7,8\n", "header_row=0"),
        (b"x,y\n1,a\n2,\xe9\n", "line 3 has the byte 0xE9"),
        (beside_y(["1,234", "2,345"]), "decimal=."),
        (beside_y(["1.234", "2.345"], ";"), "decimal=,"),
        (beside_y(["1.5", "2.5", "3,5"]), "'3,5' in row 4"),
        (beside_y(["01/02/2024", "03/04/2024"]), "date_format"),
        (beside_y(["24-01-31", "24-02-15"]), "date_format"),
        (beside_y(["13/01/2024", "14/01/2024", "01/15/2024"]), "'01/15/2024' in row 4"),
        (beside_y(["2024-01-01", "2024-01-02", "2024-02-30"]), "'2024-02-30' in row 4"),
        (beside_y([1.5, 2.5, "about 3"]), "'about 3' in row 4"),
        (beside_y([1.5, 2.5, "3 million"]), "'3 million' in row 4"),
        (beside_y(["1 kg", "2 kg", "300 g"]), "'300 g' in row 4"),
        (beside_y([1.5, 2.5, "inf"]), "'inf' in row 4"),
        (beside_y([*range(20), *["pending"] * 30]), "missing=pending"),
        (beside_y([1, 2, 3] * 8 + ["unknown"] * 2), "'unknown' in row 26"),
        (beside_y([at + 0.5 for at in range(30)] + list("abcdefg")), "'a' in row 32"),
        ("x,y\n" + ("1,2\n2,3\n" * 5 + "x,y\n") * 2 + "1,2\n", "'x' in row 12"),
        ("oops,2\n1,5\n3,4\n", "header_row=0"),
        ("0,1,2\n1,2,5\n2,3,8\n", "header_row=0"),
        (beside_y(["a" * 110_000, "b"]), "cell_too_long"),
        (beside_y(["a" * 200_000, "b"]), "cell_too_long"),
        (",".join(["1"] * 10_001), "too_many_columns"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_what_is_ambiguous_or_broken_is_named(files, content, words):
    assert words in files.refusal(content)


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,234", "2,345"], {"decimal": "."}, [1234, 2345]),
        (["1,234", "2,345"], {"decimal": ","}, [1.234, 2.345]),
        (["1.234", "5"], {"decimal": ","}, [1234, 5]),
        (["01/02/2024"], {"date_format": "%m/%d/%Y"}, ["2024-01-02"]),
        (["24-01-31"], {"date_format": "%y-%m-%d"}, ["2024-01-31"]),
        ([20240131, 20240201], {"date_format": "%Y%m%d"}, ["2024-01-31", "2024-02-01"]),
        (["-200,0", "-200", "1,5", "Gone"], {"missing": ["-200", "gone"]}, [None, None, 1.5, None]),
        (["1900-01-01 00:00", "2024-01-02"], {"missing": ["1900-01-01"]}, [None, "2024-01-02"]),
        ([1, 2, "3b"], {"labels": ["X"]}, ["1", "2", "3b"]),
    ],
)
def test_options_settle_it(files, cells, options, expected):
    assert files.upload(beside_y(cells), **options).cells["x"] == expected


@pytest.mark.parametrize(
    "options",
    [
        {"delimiter": "ab"},
        {"encoding": "base64"},
        {"encoding": "unicode_escape"},
        {"date_format": "%Q"},
        {"date_format": "%Y%Y"},
        {"date_format": "dd/mm/yyyy"},
    ],
)
def test_unusable_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ReadOptions(**options)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("M,1\nF,2\n", {}, {"c1": ["M", "F"], "c2": [1, 2]}),
        ("1,2\n3,4\n", {"header_row": 1}, {"1": [3], "2": [4]}),
        ("x\n5\n", {"header_row": 0, "labels": ["c1"]}, {"c1": ["x", "5"]}),
        ("a,b\nx,y\n1,2\n", {"header_row": 2}, {"x": [1], "y": [2]}),
        (",x\n5,1\n9,2\n", {}, {"c1": [5, 9], "x": [1, 2]}),
        ("land,2019,2020\nPeru,5,7\n", {}, {"land": ["Peru"], "2019": [5], "2020": [7]}),
        ("land,Jan 2024\nPeru,5\n", {}, {"land": ["Peru"], "Jan 2024": [5]}),
        ("2001,2002\n1999,2005\n", {}, {"c1": [2001, 1999], "c2": [2002, 2005]}),
        ("Report,2024\nx,y\n1,2\n3,4\n5,6\n", {}, {"x": [1, 3, 5], "y": [2, 4, 6]}),
        ("Made,2024-01-05\nx,y\n1,2\n3,4\n5,6\n", {}, {"x": [1, 3, 5], "y": [2, 4, 6]}),
        ("x,\ty\n1,\t2\n3,\t4\n", {}, {"x": [1, 3], "y": [2, 4]}),
        ("Report\n\nx,y\n" + "1,2\n" * 9, {}, {"x": [1] * 9, "y": [2] * 9}),
        ("Report\n\nx y\n" + "1 200\n" * 9, {}, {"x": [1] * 9, "y": [200] * 9}),
        ("a note, again\n" * 25 + "x;y\n" + "1;2\n" * 60, {}, {"x": [1] * 60, "y": [2] * 60}),
        ("2001,2002\n7,5\n", {}, {"2001": [7], "2002": [5]}),
        ("0,1,2\n.5,7,2\n", {}, {"0": [0.5], "1": [7], "2": [2]}),
        ('[{"x": 1}, {"X ": 2}]', {}, {"x": [1, 2]}),
        ('[{"x": 1}, {"x": 2, "X": 3}]', {}, {"x": [1, 2], "X": [None, 3]}),
        ("0,1,y\n5,7,2\n", {}, {"0": [5], "1": [7], "y": [2]}),
        ("By,Ann\nOn,Monday\n\nx,y\n1,2\n3,4\n5,6\n", {}, {"x": [1, 3, 5], "y": [2, 4, 6]}),
        ("x\n1,5\n\n2,5\n", {"decimal": ","}, {"x": [1.5, None, 2.5]}),
        ("1,5;2\n2,5;3\n", {}, {"c1": [1.5, 2.5], "c2": [2, 3]}),
        ("  x    y\n  1   20\n 30    4\n", {}, {"x": [1, 30], "y": [20, 4]}),
        ("# by Ann, Bo\n# 2024\nx,y\n1,2\n3,4\n5,6\n", {}, {"x": [1, 3, 5], "y": [2, 4, 6]}),
        ("| x | y |\n|---|---|\n| 1 | 2 |\n| 3 | 4 |\n", {}, {"x": [1, 3], "y": [2, 4]}),
        (
            "x\ty\n1\t5\t9\n2\t6\t8\n3\t7\t4\n",
            {},
            {"c1": [1, 2, 3], "x": [5, 6, 7], "y": [9, 8, 4]},
        ),
        ("// a     \n" * 40, {"labels": ["// a"]}, {"// a": ["// a"] * 39}),
        ("[kg],y\n1,2\n", {}, {"[kg]": [1], "y": [2]}),
        ('x,y\n5" nail,1\n"a\nb",2\n', {}, {"x": ['5" nail', "a\nb"], "y": [1, 2]}),
    ],
)
def test_layouts(files, content, options, expected):
    assert files.upload(content, **options).cells == expected


@pytest.mark.parametrize(
    "content",
    [
        table(firm=["BP", "Eni", "Omv", "Mol", "Shell", "Total"], y=[4, 7, 2, 1, 9, 8]),
        table(grade=["Poor", "Good", "Average"] * 10, same=[3] * 30, y=[1, 9, 5] * 10),
        table(firm=["BP", "Eni", "Omv", "Mol", "Shell", "Total Wine"], y=[4, 7, 2, 1, 9, 80]),
        table(firm=["Total", "BP", "Eni", "Omv", "Mol", "Shell"], y=[20, 9, 8, 7, 6, 5]),
        table(grade=["Poor", "Good"] * 3 + ["Average"], x=[*range(6), ""], y=[1, 9] * 3 + [7]),
        table(x=[0, 1, 2, 3], y=[0, 2, 4, 6]),
        table(x=[1, 1, 2, 4, 8, 16, 32], y=[2, 2, 4, 8, 16, 32, 64]),
    ],
)
def test_rows_that_only_look_like_totals_stay(files, content):
    assert files.upload(content).profile.rows == content.count("\n") - 1


def test_subtotals_are_dropped(files):
    content = table(
        who=["a", "b", "N total", "a", "b", "S total", "Total"], y=[1, 2, 3, 4, 5, 9, 12]
    )
    assert files.upload(content).cells["y"] == [1, 2, 4, 5]


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize(
    ("above", "below"), [("Total,600\n", ""), ("", "Total,600\nMin,1\nMax,5\n")]
)
def test_a_summary_at_either_end_is_dropped(files, above, below):
    upload = files.upload("who,y\n" + above + "Ann,1\nMax,5\n" * 100 + below)
    assert (upload.cells["y"], upload.codes) == ([1, 5] * 100, ["totals_dropped"])


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("unit", [" kg", "%"])
def test_a_unit_holds_throughout_a_long_column(files, unit):
    assert files.upload(beside_y([f"{n}{unit}" for n in range(400)])).cells["x"] == [*range(400)]


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("marker", ["NA", "nan"])
def test_a_row_of_markers_is_not_blank(files, marker):
    content = "x,y\n" + f"1.5,2\n{marker},{marker}\n,\n\n3,\n" * 100
    assert files.upload(content).cells == {"x": [1.5, None, 3] * 100, "y": [2, None, None] * 100}


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize(
    "pattern",
    ["%d/%m/%Y %H:%M", "%m/%d/%y %I:%M:%S %p", "%FT%T.%fZ", "%F %T", "%a, %d %b %Y %T +0000"],
)
def test_timestamps(files, pattern):
    moments = [datetime(2024, 1, 1, 0, 1) + timedelta(minutes=70 * at) for at in range(400)]
    cells = [moment.strftime(pattern) for moment in moments]
    expected = [moment.isoformat() for moment in moments]
    assert files.upload(beside_y(cells)).cells["x"] == expected
    assert files.upload(beside_y(cells), missing=[cells[-1]]).cells["x"] == [*expected[:-1], None]
    assert "in row 402" in files.refusal(beside_y([*cells, "31/02/2024 10:00"]))


@pytest.mark.usefixtures("small_blocks")
class TestALateSurprise:
    @pytest.mark.parametrize(
        ("early", "late", "sep", "first", "last"),
        [
            ("7", "007", ",", "7", "007"),
            ("7", "7.5", ",", 7, 7.5),
            ("7", "NA", ",", 7, None),
            ("", "red", ",", None, "red"),
            ("", "2024-01-02", ",", None, "2024-01-02"),
            ("1.234", "2,5", "\t", 1234, 2.5),
            ("1.234", "2.5", ";", 1.234, 2.5),
            ("1,234", "2,5", ";", 1.234, 2.5),
            ("2,5", "1.234", ";", 2.5, 1234),
            ("2.5", "1,234", ",", 2.5, 1234),
            ("01/02/2024", "02/13/2024", ",", "2024-01-02", "2024-02-13"),
        ],
    )
    def test_changes_the_whole_column(self, files, early, late, sep, first, last):
        assert files.upload(beside_y([early] * 300 + [late], sep)).cells["x"] == [first] * 300 + [
            last
        ]

    @pytest.mark.parametrize(
        ("line", "words"),
        [
            (b"oops,1", "'oops' in row 303"),
            (b"inf,1", "row 303"),
            (b"1", "ragged_row: Row 303"),
            (b"1,2,3", "ragged_row: Row 303"),
            (b'1,"2', "broken_quotes: Row 303"),
            (b"1,\xff", "line 303"),
        ],
    )
    def test_is_refused_with_its_row(self, files, line, words):
        content = beside_y([2.5] * 300).encode() + b"\n" + line + b"\n" + b"1,2\n" * 100
        assert words in files.refusal(content)


CELLS = st.sampled_from(["", "a", "b c", " d", 'e"f', "g,h", "i\nj", "\n", "NA", "7", "é", '"'])
NUMBERS = st.sampled_from(["", "1", "-2.5", " 3", "4 ", "1e3", "NA", "nan", "1,234.5", "+5", ".5"])


@settings(seeded, max_examples=60)
@given(st.lists(st.tuples(CELLS, NUMBERS, CELLS), min_size=1, max_size=6), st.data())
def test_the_bulk_reader_agrees_with_the_careful_one(files, rows, data):
    rows = [("word", 0.5, "word")] * 60 + rows * 30
    content = table(
        data.draw(st.sampled_from(",;\t")), **dict(zip("abc", zip(*rows, strict=True), strict=True))
    )
    options = {"labels": ["a", "c"]}
    careful = files.upload(content, **options).cells
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("app.tables.formats.delimited.reader.HEAD_CHARACTERS", 1)
        patch.setattr("app.tables.sheet.BLOCK_CELLS", 150)
        assert files.upload(content, **options).cells == careful


@settings(seeded, max_examples=200)
@given(st.text('01,;\t .\n\r"ax-/:[{', max_size=40))
def test_any_text_is_read_or_refused(files, content):
    try:
        upload = files.upload(content)
    except OrdinateError:
        return
    assert {len(cells) for cells in upload.cells.values()} == {upload.profile.rows}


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


def test_doubtful_columns_are_reported(files):
    assert files.upload(beside_y(["Lyon", "lyon", "Pau"] * 3)).codes == ["similar_labels"]
    assert files.upload(beside_y([1, 2, "3+"] * 3)).codes == ["mixed_column"]
    assert files.upload("land,2019,2020\nPeru,5,7\n").codes == ["numbers_as_names"]
    assert files.upload(beside_y([45292, 45300], name="Order date")).codes == ["possible_dates"]


def test_inline_rows(tmp_path):
    profile = ingest_rows([{"x": 1, "c": True}, {"x": 2.5}], ReadOptions(), tmp_path / "rows")
    assert [(c.type, c.missing, c.max) for c in profile.columns] == [
        ("number", 0, 2.5),
        ("category", 1, None),
    ]


def test_deeply_nested_cells_are_refused(tmp_path):
    cell = []
    for _ in range(1000):
        cell = [cell]
    with pytest.raises(InvalidInput, match="nested"):
        ingest_rows([{"x": cell}], ReadOptions(), tmp_path / "rows")


def test_a_refused_upload_leaves_no_file(files, tmp_path):
    with pytest.raises(InvalidInput):
        ingest_file(files.save(beside_y([1, 2, "oops"])), ReadOptions(), tmp_path / "table")
    assert not list(tmp_path.iterdir())


class TestTheStoredFile:
    CONTENT = "a,b,kind,c\n1,2,x,3\n4,5,,6\n"

    def test_neighbouring_columns_are_views(self, files):
        stored = files.upload(self.CONTENT).table
        run = stored.block(0, ["b", "c"])
        whole = stored.block(0, ["a", "b", "c"])
        assert np.shares_memory(run.numbers, whole.numbers)
        assert stored.block(0, ["c", "a", "c"]).numbers.tolist() == [[3, 1, 3], [6, 4, 6]]

    def test_reads_by_range_and_after_pickling(self, files, tmp_path):
        ingest_file(files.save(self.CONTENT), ReadOptions(), tmp_path / "table")
        remote = fsspec.filesystem("memory")
        remote.put_file(str(tmp_path / "table"), "/table")
        block = pickle.loads(pickle.dumps(StoredTable(remote, "/table"))).block(0, ["kind", "c"])
        assert (block.numbers.tolist(), block.labels[0].codes.tolist()) == ([[3], [6]], [0, -1])

    @pytest.mark.parametrize("size", [0, 5, 100])
    def test_another_file_is_refused(self, files, size):
        with pytest.raises(Conflict):
            StoredTable(fsspec.filesystem("file"), str(files.save("x" * size))).block(0, [])


def test_a_small_file_is_read_without_polars(files, tmp_path):
    script = (
        "import sys, pathlib, app.tables.rows.reader; from app.tables.ingest import *;"
        "ingest_file(pathlib.Path(sys.argv[1]), ReadOptions(), pathlib.Path(sys.argv[2]));"
        "sys.exit('polars' in sys.modules)"
    )
    arguments = [files.save("x,y\n1,2\n"), tmp_path / "table"]
    assert subprocess.run([sys.executable, "-c", script, *arguments], check=False).returncode == 0
