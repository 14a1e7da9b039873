"""What a sender may say about a file."""

import pytest

from app.tables.options import ReadOptions
from tests.tables.writing import beside_y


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
