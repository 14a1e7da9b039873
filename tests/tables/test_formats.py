"""The same table, however it was saved, gives the same cells."""

import io
import json
import zipfile
from datetime import date, datetime, time
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter

from app.tables.formats import parquet as parquet_reader
from app.tables.formats.workbook import size as workbook_size

HEADER = ["town", "sold", "new", "area", "price"]
ROWS = [
    [
        ["Évry", "Le Mans", "Pau, Sud"][i % 3],
        date(2023, i % 12 + 1, i % 28 + 1),
        i % 4 == 0,
        950.25 + 13 * (i * 7 % 31),
        120_000 + 911 * (i * 5 % 43),
    ]
    for i in range(130)
]
EXPECTED = {
    "town": [row[0] for row in ROWS],
    "sold": [row[1].isoformat() for row in ROWS],
    "new": [str(row[2]).lower() for row in ROWS],
    "area": [row[3] for row in ROWS],
    "price": [row[4] for row in ROWS],
}
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def text(sep=",", end="\n", number=str, day="%Y-%m-%d", quote=False):
    def field(cell):
        return f'"{cell}"' if quote or (sep.strip() or sep) in cell else cell

    body = [[t, d.strftime(day), str(n), number(a), number(p)] for t, d, n, a, p in ROWS]
    return "".join(sep.join(map(field, row)) + end for row in [HEADER, *body])


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def workbook(*sheets, top=0, left=0):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"default_date_format": "yyyy-mm-dd"}) as book:
        for rows in sheets:
            page = book.add_worksheet()
            for at, row in enumerate(rows):
                page.write_row(top + at, left, row)
    return out.getvalue()


def parquet(frame):
    out = io.BytesIO()
    frame.write_parquet(out)
    return out.getvalue()


def with_line(content, at, line):
    lines = content.splitlines(keepends=True)
    return "".join([*lines[:at], line, *lines[at:]])


TOTALS = ["Total", "", "", sum(EXPECTED["area"]), sum(EXPECTED["price"])]
FORMS = {
    "clean": text(),
    "bom and crlf": "\ufeff" + text(end="\r\n"),
    "bare cr": text(end="\r"),
    "doubled line ends": text(end="\r\r\n"),
    "no last newline": text()[:-1],
    "tabs": text("\t"),
    "pipes": text("|"),
    "spaces": text(" "),
    "padded": text(" , ", quote=True),
    "all quoted": text(quote=True),
    "trailing separators": text(end=",,\n") + ",,,,,,\n",
    "trailing separator in the rows only": text(end=",\n").replace("price,", "price"),
    "blank rows": with_line(with_line(text(), 90, "\n,,,,\n  \n"), 3, "\n") + "\n\n",
    "title": "Sales, by town\n\n" + text(),
    "export details": "Made,2024-01-01\nRows,130\n\n" + text(),
    "separator line": "sep=;\n" + text(";"),
    "group names": "Where,When,What,What,What\n" + text(),
    "units": with_line(text(), 1, ",,,m²,EUR\n"),
    "decimal comma": text(";", number=lambda v: str(v).replace(".", ",")),
    "thousands commas": text(number="{:,}".format),
    "thousands points": text(";", number=german),
    "thousands spaces": text(";", number=lambda v: german(v).replace(".", "\u202f")),
    "currency": text(number="${:,}".format),
    "exponents": text(number="{:.8E}".format),
    "day first": text(day="%d/%m/%Y"),
    "month first": text(day="%m/%d/%y"),
    "dotted dates": text(";", day="%d.%m.%Y"),
    "month names": text(day="%b %d, %Y"),
    "midnight": text(day="%m/%d/%Y 12:00:00 AM"),
    "decomposed accents": text().replace("É", "E\u0301"),
    "json": json.dumps(RECORDS, default=str),
    "json rows": "\ufeff" + json.dumps({"rows": RECORDS}, default=str, indent=1),
    "json lines": "\r\n".join(json.dumps(record, default=str) for record in RECORDS),
    "parquet": parquet(pl.DataFrame(RECORDS)),
    "parquet of text": parquet(pl.DataFrame(RECORDS).cast(pl.String)),
    "workbook": workbook([HEADER, *ROWS]),
    "workbook off centre": workbook([["Sales"], [], HEADER, *ROWS], top=2, left=1),
    "workbook behind notes": workbook([["Read me"], ["Prices in euros"]], [HEADER, *ROWS]),
    "workbook of text": workbook([HEADER, *([*r[:3], *map(german, r[3:])] for r in ROWS)]),
}


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("form", FORMS)
def test_every_form_uploads_and_predicts_alike(files, form):
    upload = files.upload(FORMS[form])
    assert upload.cells == EXPECTED
    assert files.conform(FORMS[form], files.upload(text()).schema) == EXPECTED
    assert files.conform(text(), upload.schema) == EXPECTED


@pytest.mark.parametrize(
    ("form", "codes"),
    [
        ("clean", []),
        ("title", ["rows_skipped"]),
        ("units", ["rows_skipped"]),
        ("day first", ["date_order"]),
        ("decimal comma", ["number_style"]),
        ("workbook behind notes", ["sheet_chosen"]),
    ],
)
def test_assumptions_are_reported(files, form, codes):
    assert files.upload(FORMS[form]).codes == codes


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("label", ["Total", "Yhteensä", ""])
def test_a_totals_row_is_dropped_from_uploads_and_refused_in_predictions(files, label):
    row = [label, *TOTALS[1:]]
    for content in (text() + ",".join(map(str, row)), workbook([HEADER, *ROWS, row])):
        upload = files.upload(content)
        assert (upload.cells, upload.codes) == (EXPECTED, ["totals_dropped"])
        assert "Row 132" in files.refusal(content, upload.schema)


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(files, encoding):
    content = text().encode(encoding)
    assert files.upload(content, encoding=encoding).cells == EXPECTED
    assert files.refusal(content).startswith("wrong_encoding")


def test_workbook_cells_keep_their_meaning(files):
    rows = [
        ["x", "code", "at", "clock"],
        [1e-12, "007", datetime(2024, 1, 2, 3, 4, 5), time(9, 30)],
    ]
    rows.append([0.1234567890123456, 7, "2024-02-03", time(9, 30)])
    assert files.upload(workbook(rows)).cells == {
        "x": [1e-12, 0.1234567890123456],
        "code": ["007", "7"],
        "at": ["2024-01-02T03:04:05", "2024-02-03"],
        "clock": ["09:30:00", "09:30:00"],
    }


def test_workbook_numbers_are_not_reread_by_the_style_of_its_text(files):
    rows = [["x", "y"], [1.234, "2,5"], [5.678, "1.234"]]
    assert files.upload(workbook(rows)).cells == {"x": [1.234, 5.678], "y": [2.5, 1234]}


def test_workbook_text_that_looks_like_a_number_stays_as_typed(files):
    codes = ["2E3", "1.10", "1.1", "Nan", "+5"] * 2
    content = workbook([["code", "y"], *([code, -1e-7] for code in codes)])
    assert files.upload(content, labels=["code"]).cells == {"code": codes, "y": [-1e-7] * 10}


def test_a_sheet_is_chosen_by_name_or_number(files):
    content = workbook([HEADER, *ROWS], [["a"], [1]])
    assert files.upload(content, sheet="sheet2").cells == {"a": [1]}
    assert files.upload(content, sheet="2").cells == {"a": [1]}
    assert "'Sheet1', 'Sheet2'" in files.refusal(content, sheet="other")


def test_a_far_off_cell_is_refused_before_the_sheet_is_loaded(files):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        page = book.add_worksheet()
        page.write("A1", 1)
        page.write("XFD1048576", 1)
    assert files.refusal(out.getvalue()).startswith("workbook_too_large")


def test_packed_files_are_limited_by_their_unpacked_size(files, monkeypatch):
    monkeypatch.setattr(workbook_size, "MAX_UNPACKED_BYTES", 20_000)
    monkeypatch.setattr(parquet_reader, "MAX_PARQUET_CELLS", 600)
    assert files.refusal(FORMS["workbook"]).startswith("workbook_too_large")
    assert files.refusal(FORMS["parquet"]).startswith("too_many_cells")


@pytest.mark.parametrize("form", ["workbook", "parquet"])
def test_a_cut_off_file_is_refused(files, form):
    assert files.refusal(FORMS[form][:-300]).startswith("broken_file")


def test_an_archive_is_not_a_workbook(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("sales.csv", text())
    assert "unpack" in files.refusal(out.getvalue())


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


def test_json_gaps_and_mixed_spellings(files):
    content = '[{"x": 1, "c": 7}, {"x": NaN, "c": "b"}, {"c": 7.0}, {"x": "2.5", "c": "a"}]'
    assert files.upload(content).cells == {"x": [1, None, None, 2.5], "c": ["7", "b", "7", "a"]}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("[]", "empty"),
        ('[{"x": 1},]', "trailing comma"),
        ("[[1, 2]]", "Row 1 is not an object"),
        ('{"rows": 7}', "not_rows"),
        ('{"rows": [{"x": 1}], "colour": 1}', "colour"),
        ('{"x": 1}\n{"x": 2}\n{"x": ', "Line 3"),
        ('[{"x": 1}, {"x": 2}, {"x": true}]', "'true' in row 3"),
        ('[{"x": 1}, {"x": 2}, {"x": [3]}]', "'[3]' in row 3"),
        ('[{"x": 1}, {"x": 1e999}]', "row 2"),
        ("[" * 100_000, "invalid_json"),
        ("<html><table>", "unknown_format"),
    ],
    ids=lambda value: value[:24],
)
def test_broken_json_names_its_fault(files, content, words):
    assert words in files.refusal(content)
