"""The same table, however it was saved, gives the same cells."""

import pytest

from app.tables.formats import parquet as parquet_reader
from app.tables.formats.workbook import size as workbook_size
from tests.tables.formats.forms import EXPECTED, FORMS, HEADER, ROWS, TOTALS, text, workbook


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


def test_packed_files_are_limited_by_their_unpacked_size(files, monkeypatch):
    monkeypatch.setattr(workbook_size, "MAX_UNPACKED_BYTES", 20_000)
    monkeypatch.setattr(parquet_reader, "MAX_PARQUET_CELLS", 600)
    assert files.refusal(FORMS["workbook"]).startswith("workbook_too_large")
    assert files.refusal(FORMS["parquet"]).startswith("too_many_cells")


@pytest.mark.parametrize("form", ["workbook", "parquet"])
def test_a_cut_off_file_is_refused(files, form):
    assert files.refusal(FORMS[form][:-300]).startswith("broken_file")
