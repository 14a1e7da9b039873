"""Whether a first row with numbers in it is a header or data."""

from collections.abc import Sequence
from itertools import pairwise

from app.errors import InvalidInput
from app.tables.layout.grid import SampledRows

FIRST_YEAR = 1900
LAST_YEAR = 2100
LEAST_POSITIONS = 3
"""A row of just 0, 1 is too common as data to be taken for the positions of columns."""


def has_numbers_for_names(rows: SampledRows, index: int) -> bool:
    """Refuses a row that could as well be either, since a wrong guess loses or adds a row."""
    numbers = rows.numbers(index)
    last_row = rows.filled[-1]
    data = rows.numbers(last_row) if last_row > index else []
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    are_years = _are_years(numbers) and not _are_years(data)

    if rows.content(index).words:
        # A word above numbers is a name, but beside numbers in no order it may be a stray cell.
        is_rising_scale = bool(steps) and all(step > 0 for step in steps)
        is_one_year = are_years and len(numbers) == 1
        if is_rising_scale or is_one_year:
            return True
        raise _ambiguous_header(index)

    if steps != {1}:
        return False
    if numbers[0] == 0 and len(numbers) >= LEAST_POSITIONS:
        # A data frame names its columns 0, 1, 2, …, which stand out only above fractions.
        if any(value % 1 for value in data):
            return True
        raise _ambiguous_header(index)
    return are_years


def _are_years(numbers: Sequence[float]) -> bool:
    return bool(numbers) and all(FIRST_YEAR <= number <= LAST_YEAR for number in numbers)


def _ambiguous_header(index: int) -> InvalidInput:
    return InvalidInput(
        "ambiguous_header",
        f"Row {index + 1} could be names or data; send header_row={index + 1} if it is the "
        "header, or header_row=0 if there is none.",
    )
