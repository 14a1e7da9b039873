"""Totals are dropped, and rows that only look like them stay."""

import pytest

from tests.tables.writing import table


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
