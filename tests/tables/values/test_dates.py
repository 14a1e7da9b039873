"""Dates with a time of day, in small tables and large."""

from datetime import datetime, timedelta

import pytest

from tests.tables.writing import beside_y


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
