"""The warnings that say what was taken for granted about a column."""

import re
from collections.abc import Iterator

from app.engine.data.table import ColumnProfile
from app.errors import Notice
from app.tables.options import ReadOptions
from app.tables.schema.survey import Evidence
from app.tables.values import dates
from app.tables.values.spelling import DATES, FRACTIONS, NUMBERS, Kind, quoted

DATE_NAME = re.compile(r"date|datum|fecha|\bday\b", re.IGNORECASE)
Finding = tuple[str, str]


def assumptions(column: ColumnProfile, evidence: Evidence, options: ReadOptions) -> list[Notice]:
    if column.type == "number":
        findings = [*_about_numbers(column, evidence), *_dates_as_numbers(column)]
    elif column.type == "date":
        findings = [] if options.date_format else list(_about_dates(column))
    else:
        findings = [] if column.name in options.labels else list(_about_labels(evidence))
    return [
        Notice(code=code, message=f"Column {column.name!r} {message}.", column=column.name)
        for code, message in findings
    ]


def _about_numbers(column: ColumnProfile, evidence: Evidence) -> Iterator[Finding]:
    if column.unit:
        yield "unit_removed", f"is read as numbers, as written but without {column.unit!r}"
    if (column.grouped or column.decimal == ",") and evidence.count(FRACTIONS):
        thousands = ", and the other mark between thousands" if column.grouped else ""
        yield "number_style", f"is read with {column.decimal!r} for decimals{thousands}"


def _dates_as_numbers(column: ColumnProfile) -> Iterator[Finding]:
    if column.min is None or column.max is None or not DATE_NAME.search(column.name):
        return
    if column.min >= 1900_01_01 and column.max <= 2100_12_31:
        yield "possible_dates", "is read as numbers; if they are dates, send date_format=%Y%m%d"
    elif column.min >= 20_000 and column.max <= 60_000:
        yield "possible_dates", "is read as numbers; if they are dates, format them as dates"


def _about_dates(column: ColumnProfile) -> Iterator[Finding]:
    if column.date_format:
        first = "day" if dates.puts_day_first(column.date_format) else "month"
        yield "date_order", f"is read with the {first} first"


def _about_labels(evidence: Evidence) -> Iterator[Finding]:
    last_unit = next(reversed(evidence.units), "")
    cell = evidence.first.get(Kind.WORD) or evidence.first.get(last_unit)
    if cell and 10 * evidence.count(NUMBERS | DATES) > evidence.kinds.total():
        yield (
            "mixed_column",
            f"is read as labels because of cells like {quoted(cell.text)} in row {cell.row}; "
            "if those mark gaps, name them with the missing option",
        )
