"""What has two readings is settled by evidence or refused, in a file of any size."""

import random
from datetime import date, timedelta

import pytest

from app.engine.data.table import ColumnSchema
from app.errors import InvalidInput
from app.tables.rows.reader import RowReader

pytestmark = pytest.mark.usefixtures("any_size")
PERCENT = ColumnSchema(name="x", type="number", unit="%")
PLAIN = ColumnSchema(name="x", type="number")
DAILY = [date(2024, 1, 1) + timedelta(at) for at in range(300)]
SCATTERED = random.Random(0).sample([date(2008, 1, 1) + timedelta(at) for at in range(6000)], 300)
MONTHLY = [date(2015 + at // 12, at % 12 + 1, 15) for at in range(100)]


def column(cells, sep=","):
    return f"x{sep}y\n" + "".join(f"{cell}{sep}{at % 5}\n" for at, cell in enumerate(cells))


def test_a_bare_fraction_among_percentages_is_refused(files):
    cells = ["5%", "0.5%"] * 150
    assert "'0.07' in row 302" in files.refusal(column([*cells, "0.07"]))
    assert files.upload(column([*cells, 7, 0])).cells["x"] == [5, 0.5] * 150 + [7, 0]


@pytest.mark.parametrize(("schema", "cell"), [(PERCENT, 0.07), (PERCENT, "0.07"), (PLAIN, "5%")])
def test_a_model_refuses_the_other_scale(files, schema, cell):
    assert "in row 302" in files.refusal(column([7] * 300 + [cell]), [schema])
    with pytest.raises(InvalidInput, match=r"'x'.*row 1"):
        RowReader([schema]).read_json([[7], [cell]])
    with pytest.raises(InvalidInput, match=r"'x'.*row 1"):
        list(RowReader([schema]).read_dataset(files.upload(column([cell] * 3)).table))


def test_a_model_of_percentages_takes_them_with_or_without_the_sign(files):
    assert RowReader([PERCENT]).read_json([[7], ["0.5%"], [0]]).numbers.tolist() == [
        [7],
        [0.5],
        [0],
    ]
    assert files.conform(column([7] * 300 + ["0.5%"]), [PERCENT])["x"] == [7] * 300 + [0.5]
    stored = files.upload(column(["0.5%"] * 3)).table
    assert files.cells_of(RowReader([PERCENT]).read_dataset(stored), [PERCENT])["x"] == [0.5] * 3


@pytest.mark.parametrize("days", [DAILY, DAILY[12:16], DAILY[30::15][:3], SCATTERED, MONTHLY])
def test_short_years(files, days):
    expected = [day.isoformat() for day in days]
    assert files.upload(column(f"{day:%d/%m/%y}" for day in days)).cells["x"] == expected
    year_first = column(f"{day:%y/%m/%d}" for day in days)
    assert "date_format=" in files.refusal(year_first)
    assert files.upload(year_first, date_format="%y/%m/%d").cells["x"] == expected


@pytest.mark.parametrize(("sep", "late"), [("\t", "2,5"), (",", '"2,5"')])
def test_a_late_comma_settles_the_points_before_it(files, sep, late):
    content = column([7] * 150 + ["1.234"] + [7] * 150 + [late], sep)
    assert files.upload(content).cells["x"] == [7] * 150 + [1234] + [7] * 150 + [2.5]
    assert "mixed_decimals" in files.refusal(content.replace("1.234", "1.5"))


def test_a_title_over_pairs_of_integers(files):
    content = "Report\n" + "1,20\n3,4\n" * 100
    assert "Row 2 has '1,20'" in files.refusal(content)
    assert files.upload(content, delimiter="comma").cells == {
        "c1": [1, 3] * 100,
        "c2": [20, 4] * 100,
    }
    assert files.upload(content, decimal=",").cells == {"Report": [1.2, 3.4] * 100}
    assert files.upload("x\n1,05\n2,5\n").cells == {"x": [1.05, 2.5]}
