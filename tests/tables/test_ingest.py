"""An upload from end to end: its refusals, and rows that overturn what the first suggested."""

import subprocess
import sys

import pytest

from app.errors import InvalidInput
from app.tables.ingest import ingest_file, ingest_rows
from app.tables.options import ReadOptions
from tests.tables.writing import beside_y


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
        upload = files.upload(beside_y([early] * 300 + [late], sep))
        assert upload.cells["x"] == [first] * 300 + [last]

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


def test_a_small_file_is_read_without_polars(files, tmp_path):
    script = (
        "import sys, pathlib, app.tables.rows.reader; from app.tables.ingest import *;"
        "ingest_file(pathlib.Path(sys.argv[1]), ReadOptions(), pathlib.Path(sys.argv[2]));"
        "sys.exit('polars' in sys.modules)"
    )
    arguments = [files.save("x,y\n1,2\n"), tmp_path / "table"]
    assert subprocess.run([sys.executable, "-c", script, *arguments], check=False).returncode == 0
