"""From a survey to a schema.

Each question is settled by the sender's option, failing that by the column's own cells, and
failing those by the file's other columns.
"""

from app.engine.data.table import ColumnSchema
from app.tables.matching import positions
from app.tables.options import ReadOptions
from app.tables.schema.column_type import holds_codes, holds_dates, holds_numbers, own_unit
from app.tables.schema.date_order import needs_order, own_order
from app.tables.schema.decimal_mark import is_grouped, own_mark
from app.tables.schema.style import Style, file_style
from app.tables.schema.survey import ColumnSurvey, Survey
from app.tables.sheet import Sheet


def decide_schema(sheet: Sheet, survey: Survey) -> list[ColumnSchema]:
    """The best schema so far. It refuses no cell: conversion does, where one does not fit."""
    options = survey.options
    style = file_style(survey.columns)
    names = sheet.names
    asked_as_labels = [ColumnSchema(name=name, type="text") for name in options.labels]
    kept_as_labels = positions(asked_as_labels, names, "The table")
    headerless_width = len(names) if sheet.is_headerless else None
    schemas = []
    for at, (name, column) in enumerate(zip(names, survey.columns, strict=True)):
        schema = ColumnSchema(
            name=name,
            type="category",
            markers=tuple(options.missing),
            headerless_width=headerless_width,
        )
        if at not in kept_as_labels:
            schema = schema.model_copy(update=_value_fields(name, column, options, style))
        schemas.append(schema)
    return schemas


def _value_fields(
    name: str, column: ColumnSurvey, options: ReadOptions, style: Style
) -> dict[str, object]:
    """What sets the schema of dates or numbers apart from that of labels."""
    if holds_dates(column):
        order = options.date_format or own_order(column)
        if order is None and needs_order(column):
            order = style.date_format
        return {"type": "date", "date_format": order}
    if holds_numbers(column) and not holds_codes(name, column):
        mark = options.decimal or own_mark(column) or style.decimal
        return {
            "type": "number",
            "decimal": mark,
            "grouped": is_grouped(column, mark),
            "unit": own_unit(column),
        }
    return {}
