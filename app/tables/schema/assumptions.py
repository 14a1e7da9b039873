"""The warnings that say what was taken for granted about a column."""

import re
from collections.abc import Iterator

from app.engine.data.table import ColumnProfile
from app.errors import Notice
from app.tables.options import ReadOptions
from app.tables.schema.survey import ColumnSurvey
from app.tables.values import dates
from app.tables.values.spelling import DATES, FRACTIONS, NUMBERS, Kind, quoted

DATE_NAME = re.compile(r"date|datum|fecha|\bday\b", re.IGNORECASE)
DATES_IN_DIGITS = (1900_01_01, 2100_12_31)
SERIAL_DATES = (20_000, 60_000)
"""The years 1954 to 2064, as a spreadsheet counts days."""
MIXED_SHARE = 0.1
"""With more numbers and dates than this among its labels, a column may be meant as values."""


def assumptions(
    profile: ColumnProfile, column: ColumnSurvey, options: ReadOptions
) -> Iterator[Notice]:
    """A date order or a type that the sender gave is no assumption."""
    if profile.type == "number":
        yield from _about_numbers(profile, column)
        yield from _about_dates_as_numbers(profile)
    elif profile.type == "date":
        if profile.date_format and not options.date_format:
            first = "day" if dates.puts_day_first(profile.date_format) else "month"
            yield _notice(profile, "date_order", f"is read with the {first} first")
    elif profile.name not in options.labels:
        yield from _about_labels(profile, column)


def _notice(profile: ColumnProfile, code: str, finding: str) -> Notice:
    return Notice(code=code, message=f"Column {profile.name!r} {finding}.", column=profile.name)


def _about_numbers(profile: ColumnProfile, column: ColumnSurvey) -> Iterator[Notice]:
    if profile.unit:
        finding = f"is read as numbers, as written but without {profile.unit!r}"
        yield _notice(profile, "unit_removed", finding)
    is_plain = profile.decimal != "," and not profile.grouped
    if column.count(FRACTIONS) and not is_plain:
        finding = f"is read with {profile.decimal!r} for decimals"
        if profile.grouped:
            finding += ", and the other mark between thousands"
        yield _notice(profile, "number_style", finding)


def _about_dates_as_numbers(profile: ColumnProfile) -> Iterator[Notice]:
    if not DATE_NAME.search(profile.name):
        return
    if _lies_within(profile, *DATES_IN_DIGITS):
        remedy = "send date_format=%Y%m%d"
    elif _lies_within(profile, *SERIAL_DATES):
        remedy = "format them as dates"
    else:
        return
    yield _notice(profile, "possible_dates", f"is read as numbers; if they are dates, {remedy}")


def _lies_within(profile: ColumnProfile, low: float, high: float) -> bool:
    if profile.min is None or profile.max is None:
        return False
    return profile.min >= low and profile.max <= high


def _about_labels(profile: ColumnProfile, column: ColumnSurvey) -> Iterator[Notice]:
    last_unit = next(reversed(column.units), "")
    cell = column.first_of_kind.get(Kind.WORD) or column.first_with_unit.get(last_unit)
    if cell is None:
        return
    if column.count(NUMBERS | DATES) / column.kinds.total() > MIXED_SHARE:
        finding = (
            f"is read as labels because of cells like {quoted(cell.text)} in row {cell.row}; "
            "if those mark gaps, name them with the missing option"
        )
        yield _notice(profile, "mixed_column", finding)
