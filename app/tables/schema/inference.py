"""From the evidence to a schema: each column's type, decimal mark and date order."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from app.engine.data.table import ColumnSchema
from app.errors import InvalidInput
from app.tables.options import ReadOptions
from app.tables.rows.matching import positions
from app.tables.schema.profiling import is_named_like_key
from app.tables.schema.survey import Evidence, Survey
from app.tables.sheet import Sheet
from app.tables.values import dates
from app.tables.values.cells import EXACT_INTEGERS
from app.tables.values.numbers import Mark, is_currency, is_unit
from app.tables.values.spelling import DATES, DIGIT, FRACTIONS, NUMBERS, Kind, quoted

_CODE = re.compile(r"[0-9]{0,20}[A-Z][-A-Z]{0,9}[0-9]+[-A-Z0-9]*|[0-9]+[A-Z]{1,3}|[0-9]+-[0-9]{4}")
_CODE_NAME = re.compile(r"code|zip|postal", re.IGNORECASE)


class Style(NamedTuple):
    """What a file's columns show together, which settles those that show nothing alone."""

    decimal: Mark | None
    date_format: str | None


def file_style(columns: Sequence[Evidence]) -> Style:
    measured = [column for column in columns if _is_number(column)]
    marks = {_own_mark(column) for column in measured} - {None}
    orders = {_own_order(column) for column in columns if _is_date(column)} - {None}
    return Style(
        marks.pop() if len(marks) == 1 else None, orders.pop() if len(orders) == 1 else None
    )


def infer(sheet: Sheet, survey: Survey) -> list[ColumnSchema]:
    """The best schema so far. It refuses no cell: conversion does, where one does not fit."""
    style = file_style(survey.columns)
    options = survey.options
    names = sheet.names
    asked = [ColumnSchema(name=name, type="text") for name in options.labels]
    as_labels = positions(asked, names, "The table")
    shared = {
        "markers": options.missing,
        "headerless_width": len(names) * sheet.is_headerless or None,
    }
    return [
        ColumnSchema.model_validate(
            {"name": name, "type": "category", **shared}
            | ({} if at in as_labels else _value_fields(name, evidence, options, style))
        )
        for at, (name, evidence) in enumerate(zip(names, survey.columns, strict=True))
    ]


def _value_fields(
    name: str, evidence: Evidence, options: ReadOptions, style: Style
) -> dict[str, object]:
    if _is_date(evidence):
        order = options.date_format or _own_order(evidence) or _shared_order(evidence, style)
        return {"type": "date", "date_format": order}
    if _is_number(evidence) and not _is_code(name, evidence):
        return _number_fields(evidence, options.decimal, style)
    return {}


def restyle(column: ColumnSchema, evidence: Evidence, survey: Survey, style: Style) -> ColumnSchema:
    """A stored schema, for a file that may spell its numbers or dates another way."""
    options = survey.options
    changes: dict[str, object] = {"markers": (*column.markers, *options.missing)}
    if column.type == "date":
        # A stored order outranks the file's, or a row could read one way alone and another here.
        changes["date_format"] = options.date_format or column.date_format or _own_order(evidence)
    elif column.type == "number":
        if mark := options.decimal or _own_mark(evidence) or style.decimal:
            changes |= {"decimal": mark, "grouped": True}
        if column.unit is None and (unit := _own_unit(evidence)) and is_currency(unit):
            changes["unit"] = unit
    return column.model_copy(update=changes)


def is_unsettled(evidence: Evidence, style: Style) -> bool:
    """Whether it has numbers such as 1.234, and nothing yet to say how they are meant."""
    is_open = evidence.count((Kind.OPEN_POINT, Kind.OPEN_COMMA)) > 0
    return is_open and not (_own_mark(evidence) or style.decimal)


def _number_fields(evidence: Evidence, given: Mark | None, style: Style) -> dict[str, object]:
    mark = given or _own_mark(evidence) or style.decimal
    thousands = Kind.OPEN_POINT if mark == "," else Kind.OPEN_COMMA
    grouped = mark is not None and (evidence.both_marks or evidence.kinds[thousands] > 0)
    return {"type": "number", "decimal": mark, "grouped": grouped, "unit": _own_unit(evidence)}


def _own_mark(evidence: Evidence) -> Mark | None:
    points = evidence.kinds[Kind.POINT]
    commas = evidence.kinds[Kind.COMMA]
    return None if not (points or commas) else "." if points >= commas else ","


def _own_order(evidence: Evidence) -> str | None:
    days = evidence.kinds[Kind.DAY_FIRST]
    months = evidence.kinds[Kind.MONTH_FIRST]
    if not evidence.short_dates or dates.show_day_first(evidence.short_dates):
        days += evidence.kinds[Kind.DAY_OR_YEAR_FIRST]
    return (
        None if not (days or months) else dates.DAY_FIRST if days >= months else dates.MONTH_FIRST
    )


def _shared_order(evidence: Evidence, style: Style) -> str | None:
    return style.date_format if evidence.count((Kind.OPEN_DATE, Kind.DAY_OR_YEAR_FIRST)) else None


def _own_unit(evidence: Evidence) -> str | None:
    """A unit that is the column's habit. A rare `12 million` among plain numbers is not one."""
    for unit, count in evidence.units.most_common(1):
        if is_currency(unit) or 2 * count >= evidence.count(NUMBERS):
            return unit
    return None


def _is_date(evidence: Evidence) -> bool:
    count = evidence.count(DATES)
    others = evidence.count(NUMBERS) + evidence.kinds[Kind.WORD]
    if count == evidence.kinds[Kind.MONTH] and others:
        return False
    return count > evidence.count(NUMBERS) and _are_strays(evidence, count, others)


def _is_number(evidence: Evidence) -> bool:
    count = evidence.count(NUMBERS)
    with_other_unit = evidence.units.total() - evidence.units[_own_unit(evidence) or ""]
    others = evidence.count(DATES) + evidence.kinds[Kind.WORD] + with_other_unit
    # Like 1 Room and 2 Rooms, where 1 kg and 300 g would be a fault.
    is_varied = 7 * with_other_unit > count and 2 * evidence.units.total() > count
    are_phrases = is_varied and not all(map(is_unit, evidence.units))
    if count == with_other_unit or are_phrases:
        return others == 0
    return _are_strays(evidence, count - with_other_unit, others)


def _are_strays(evidence: Evidence, values: int, others: int) -> bool:
    """Whether the other cells are faults among values, as opposed to labels beside labels."""
    share = others / (values + others)
    different_values = len(evidence.values)
    different_words = len(evidence.words)
    if share <= 0.05 or (others == 1 and values > 1):
        return True
    if different_words > 5 and share > (0.15 if _could_be_tickets(evidence) else 0.5):
        return False
    is_rare = 2 * others * different_values <= values * different_words  # beside a usual level
    are_ranges = all(map(DIGIT.search, evidence.words))  # 0, 1, 2, 3+
    if is_rare and share < 0.25 and not are_ranges:
        return True
    is_scale = different_values <= 12 and values >= 2 * different_values
    return not is_scale and different_values > max(different_words, 2)


def _could_be_tickets(evidence: Evidence) -> bool:
    """Codes of which some are all digits: 113803 beside PC 17599."""
    with_digits = sum(bool(DIGIT.search(word)) for word in evidence.words)
    return 2 * with_digits > len(evidence.words) and all(v % 1 == 0 for v in evidence.values)


def _is_code(name: str, evidence: Evidence) -> bool:
    """Digits that name something: 007, a key too long for a float, or 536365 beside C536379."""
    if evidence.count(FRACTIONS):
        return False
    codes = [word for word in evidence.words if _CODE.fullmatch(word)]
    is_key = is_named_like_key(name) or _CODE_NAME.search(name) is not None
    is_long = evidence.longest_whole >= EXACT_INTEGERS
    return (
        evidence.kinds[Kind.PADDED] > 0 or len(codes) > 5 or (is_key and (is_long or bool(codes)))
    )


def check_marks(column: ColumnSchema, evidence: Evidence, delimiter: str | None) -> None:
    """Refuse what each cell allows alone but the column does not."""
    if column.type != "number":
        return
    against = evidence.first.get(Kind.POINT if column.decimal == "," else Kind.COMMA)
    if against and column.decimal:
        raise InvalidInput(
            "mixed_decimals",
            f"Column {column.name!r} has {quoted(against.text)} in row {against.row}, but its "
            f"decimal mark is {column.decimal!r}; correct the cell, or the decimal option.",
        )
    # Semicolons are the habit of the very locales that write a thousand as 1.000.
    if delimiter == ";" and not column.decimal and (cell := evidence.first.get(Kind.OPEN_POINT)):
        raise InvalidInput(
            "ambiguous_number",
            f"Column {column.name!r} has {quoted(cell.text)} in row {cell.row}, which has two "
            "readings; send decimal=, if the point separates thousands, or decimal=. if not.",
        )
