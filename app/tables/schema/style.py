"""How a whole file spells numbers and dates, which settles the columns that show nothing alone."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from app.engine.data.table import ColumnSchema
from app.tables.schema.column_type import holds_dates, holds_numbers, own_unit
from app.tables.schema.date_order import own_order
from app.tables.schema.decimal_mark import own_mark
from app.tables.schema.survey import ColumnSurvey, Survey
from app.tables.values.numbers import Mark, is_currency
from app.tables.values.spelling import Kind

Finding = TypeVar("Finding")


class Style(NamedTuple):
    """Each is None if no column shows it, or if columns disagree."""

    decimal: Mark | None
    date_format: str | None


def file_style(columns: Sequence[ColumnSurvey]) -> Style:
    marks = [own_mark(column) for column in columns if holds_numbers(column)]
    orders = [own_order(column) for column in columns if holds_dates(column)]
    return Style(_agreed(marks), _agreed(orders))


def _agreed(findings: Iterable[Finding | None]) -> Finding | None:
    different = set(findings) - {None}
    return different.pop() if len(different) == 1 else None


def is_unsettled(column: ColumnSurvey, style: Style) -> bool:
    """Whether it has numbers such as 1.234, and nothing yet to say how they are meant."""
    if own_mark(column) or style.decimal:
        return False
    return column.count((Kind.OPEN_POINT, Kind.OPEN_COMMA)) > 0


def restyle(
    stored: ColumnSchema, column: ColumnSurvey, survey: Survey, style: Style
) -> ColumnSchema:
    """A model's column, for a file that may spell its numbers or dates another way."""
    options = survey.options
    changes: dict[str, object] = {"markers": (*stored.markers, *options.missing)}
    if stored.type == "date":
        # A stored order outranks the file's, or a row could read one way alone and another here.
        changes["date_format"] = options.date_format or stored.date_format or own_order(column)
    elif stored.type == "number":
        mark = options.decimal or own_mark(column) or style.decimal
        if mark:
            changes["decimal"] = mark
            changes["grouped"] = True
        unit = own_unit(column)
        if stored.unit is None and unit and is_currency(unit):
            changes["unit"] = unit
    return stored.model_copy(update=changes)
