"""A column's type follows from how its cells are spelled."""

import pytest

from tests.tables.writing import beside_y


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


@pytest.mark.usefixtures("any_size")
@pytest.mark.parametrize("unit", [" kg", "%"])
def test_a_unit_holds_throughout_a_long_column(files, unit):
    assert files.upload(beside_y([f"{n}{unit}" for n in range(400)])).cells["x"] == [*range(400)]


def test_doubtful_columns_are_reported(files):
    assert files.upload(beside_y(["Lyon", "lyon", "Pau"] * 3)).codes == ["similar_labels"]
    assert files.upload(beside_y([1, 2, "3+"] * 3)).codes == ["mixed_column"]
    assert files.upload("land,2019,2020\nPeru,5,7\n").codes == ["numbers_as_names"]
    assert files.upload(beside_y([45292, 45300], name="Order date")).codes == ["possible_dates"]
