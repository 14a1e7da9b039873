"""From the evidence to a schema: each column's type, decimal mark and date order."""

from collections.abc import Iterator
from typing import NamedTuple

from app.engine.table import ColumnSchema
from app.errors import InvalidInput, Notice
from app.tables import dates
from app.tables.cells import EXACT_INTEGERS
from app.tables.numbers import Mark, is_currency
from app.tables.profiling import is_named_like_key
from app.tables.sheet import Sheet
from app.tables.spelling import DATES, NUMBERS, Kind, quoted
from app.tables.survey import Evidence, Survey

FRACTIONS = NUMBERS - {Kind.WHOLE, Kind.PADDED}


class Style(NamedTuple):
    """What a file's columns show together, which settles those that show nothing alone."""

    decimal: Mark | None
    date_format: str | None


def file_style(survey: Survey) -> Style:
    measured = [column for column in survey.columns if _is_number(column)]
    marks = {_own_mark(column) for column in measured} - {None}
    orders = {_own_order(column) for column in survey.columns if _is_date(column)} - {None}
    return Style(
        marks.pop() if len(marks) == 1 else None, orders.pop() if len(orders) == 1 else None
    )


def infer(sheet: Sheet, survey: Survey) -> list[ColumnSchema]:
    """The best schema so far. It refuses nothing: a cell that does not fit it does that."""
    style, options = file_style(survey), survey.options
    width = len(sheet.header) if sheet.is_headerless else None
    columns = []
    for name, evidence in zip(sheet.names, survey.columns, strict=True):
        fields: dict[str, object] = {"type": "category"}
        if _is_date(evidence):
            order = options.date_format or _own_order(evidence) or _shared_order(evidence, style)
            fields = {"type": "date", "date_format": order}
        elif _is_number(evidence) and not _is_code(name, evidence):
            fields = _number_fields(evidence, options.decimal, style)
        fields |= {"name": name, "markers": options.missing, "headerless_width": width}
        columns.append(ColumnSchema.model_validate(fields))
    return columns


def restyle(column: ColumnSchema, evidence: Evidence, survey: Survey, style: Style) -> ColumnSchema:
    """A stored schema, for a file that may spell its numbers or dates another way."""
    options = survey.options
    changes: dict[str, object] = {"markers": (*column.markers, *options.missing)}
    if column.type == "date":
        stored = (
            column.date_format if dates.puts_day_first(column.date_format) is not None else None
        )
        shown = stored or _own_order(evidence) or column.date_format
        changes["date_format"] = options.date_format or shown
    elif column.type == "number":
        if mark := options.decimal or _own_mark(evidence) or style.decimal:
            changes |= {"decimal": mark, "grouped": True}
        if column.unit is None and (unit := _own_unit(evidence)) and is_currency(unit):
            changes["unit"] = unit
    return column.model_copy(update=changes)


def _number_fields(evidence: Evidence, given: Mark | None, style: Style) -> dict[str, object]:
    mark = given or _own_mark(evidence) or style.decimal
    thousands = Kind.OPEN_POINT if mark == "," else Kind.OPEN_COMMA
    grouped = mark is not None and (evidence.both_marks or evidence.kinds[thousands] > 0)
    return {"type": "number", "decimal": mark, "grouped": grouped, "unit": _own_unit(evidence)}


def _own_mark(evidence: Evidence) -> Mark | None:
    points, commas = evidence.kinds[Kind.POINT], evidence.kinds[Kind.COMMA]
    return None if not (points or commas) else "." if points >= commas else ","


def _own_order(evidence: Evidence) -> str | None:
    days, months = evidence.kinds[Kind.DAY_FIRST], evidence.kinds[Kind.MONTH_FIRST]
    return (
        None if not (days or months) else dates.DAY_FIRST if days >= months else dates.MONTH_FIRST
    )


def _shared_order(evidence: Evidence, style: Style) -> str | None:
    return style.date_format if evidence.kinds[Kind.OPEN_DATE] else None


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
    if count == with_other_unit or (len(evidence.units) > 3 and 2 * with_other_unit > count):
        return others == 0
    return _are_strays(evidence, count - with_other_unit, others)


def _are_strays(evidence: Evidence, values: int, others: int) -> bool:
    """Whether the other cells are faults among values, as opposed to labels beside labels."""
    share = others / (values + others)
    different_values, different_words = len(evidence.values), len(evidence.words)
    if share <= 0.05 or (others == 1 and values > 1):
        return True
    is_scale = different_values <= 12 and values >= 2 * different_values  # 0, 1, 2, 3+
    is_varied = different_words > 5 and share > 0.15  # ticket codes, some all digits
    return not (is_scale or is_varied) and different_values > max(different_words, 2)


def _is_code(name: str, evidence: Evidence) -> bool:
    """Digits that would lose their meaning as numbers: 007, or a key too long for a float."""
    if evidence.count(FRACTIONS):
        return False
    is_long_key = evidence.longest_whole >= EXACT_INTEGERS and is_named_like_key(name)
    return is_long_key or evidence.kinds[Kind.PADDED] > 0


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


def assumptions(column: ColumnSchema, evidence: Evidence, survey: Survey) -> Iterator[Notice]:
    """What was taken for granted about a column."""

    def notice(code: str, message: str) -> Notice:
        return Notice(code=code, message=f"Column {column.name!r} {message}.", column=column.name)

    if column.unit:
        yield notice("unit_removed", f"is read as numbers, as written but without {column.unit!r}")
    if column.type == "date" and column.date_format and not survey.options.date_format:
        first = "day" if dates.puts_day_first(column.date_format) else "month"
        yield notice("date_order", f"is read with the {first} first")
    if (column.grouped or column.decimal == ",") and evidence.count(FRACTIONS):
        thousands = ", and the other mark between thousands" if column.grouped else ""
        yield notice("number_style", f"is read with {column.decimal!r} for decimals{thousands}")
    if not column.is_numeric and 5 * evidence.count(NUMBERS | DATES) > evidence.kinds.total():
        if word := evidence.first.get(Kind.WORD) or _first_with_unit(evidence):
            yield notice(
                "mixed_column",
                f"is read as labels because of cells like {quoted(word[1])} in row {word[0]}; "
                "if those mark gaps, name them with the missing option",
            )


def _first_with_unit(evidence: Evidence) -> tuple[int, str] | None:
    return next((evidence.first[unit] for unit in reversed(evidence.units)), None)
