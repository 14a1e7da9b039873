"""Excel workbooks."""

import io
import zipfile
from datetime import datetime, time

import xlsxwriter

from tests.tables.formats.forms import (
    HEADER,
    ROWS,
    text,
    workbook,
)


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


def test_an_archive_is_not_a_workbook(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("sales.csv", text())
    assert "unpack" in files.refusal(out.getvalue())
