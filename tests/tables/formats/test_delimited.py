"""Delimited text reads the same in bulk as row by row, and never crashes the reader."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import OrdinateError
from tests.tables.writing import seeded, table

CELLS = st.sampled_from(["", "a", "b c", " d", 'e"f', "g,h", "i\nj", "\n", "NA", "7", "é", '"'])
NUMBERS = st.sampled_from(["", "1", "-2.5", " 3", "4 ", "1e3", "NA", "nan", "1,234.5", "+5", ".5"])


@settings(seeded, max_examples=60)
@given(st.lists(st.tuples(CELLS, NUMBERS, CELLS), min_size=1, max_size=6), st.data())
def test_the_bulk_reader_agrees_with_the_careful_one(files, rows, data):
    rows = [("word", 0.5, "word")] * 60 + rows * 30
    a, b, c = zip(*rows, strict=True)
    content = table(data.draw(st.sampled_from(",;\t")), a=a, b=b, c=c)
    options = {"labels": ["a", "c"]}
    careful = files.upload(content, **options).cells
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("app.tables.formats.delimited.reader.HEAD_CHARACTERS", 1)
        patch.setattr("app.tables.sheet.BLOCK_CELLS", 150)
        assert files.upload(content, **options).cells == careful


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("marker", ["NA", "nan"])
def test_a_row_of_markers_is_not_blank(files, marker):
    content = "x,y\n" + f"1.5,2\n{marker},{marker}\n,\n\n3,\n" * 100
    assert files.upload(content).cells == {"x": [1.5, None, 3] * 100, "y": [2, None, None] * 100}


@settings(seeded, max_examples=200)
@given(st.text('01,;\t .\n\r"ax-/:[{', max_size=40))
def test_any_text_is_read_or_refused(files, content):
    try:
        upload = files.upload(content)
    except OrdinateError:
        return
    assert {len(cells) for cells in upload.cells.values()} == {upload.profile.rows}
