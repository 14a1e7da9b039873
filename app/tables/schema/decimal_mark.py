"""Whether a column's numbers have a decimal point or a decimal comma."""

from app.engine.data.table import ColumnSchema
from app.errors import InvalidInput
from app.tables.schema.survey import ColumnSurvey
from app.tables.values.numbers import Mark
from app.tables.values.spelling import Kind, quoted


def own_mark(column: ColumnSurvey) -> Mark | None:
    """The mark that most cells show. A cell such as 1,234 shows neither."""
    points = column.kinds[Kind.POINT]
    commas = column.kinds[Kind.COMMA]
    if not points and not commas:
        return None
    return "." if points >= commas else ","


def is_grouped(column: ColumnSurvey, mark: Mark | None) -> bool:
    """Whether the other mark than the decimal one stands between thousands."""
    if mark is None:
        return False
    with_other_mark = Kind.OPEN_POINT if mark == "," else Kind.OPEN_COMMA
    return column.both_marks or column.kinds[with_other_mark] > 0


def check_marks(schema: ColumnSchema, column: ColumnSurvey, delimiter: str | None) -> None:
    """Refuse what each cell allows alone but the column does not."""
    if schema.type != "number":
        return
    if schema.decimal:
        with_other_mark = Kind.POINT if schema.decimal == "," else Kind.COMMA
        if cell := column.first_of_kind.get(with_other_mark):
            raise InvalidInput(
                "mixed_decimals",
                f"Column {schema.name!r} has {quoted(cell.text)} in row {cell.row}, but its "
                f"decimal mark is {schema.decimal!r}; correct the cell, or the decimal option.",
            )
    # Semicolons are the habit of the very locales that write a thousand as 1.000.
    elif delimiter == ";" and Kind.OPEN_POINT in column.first_of_kind:
        cell = column.first_of_kind[Kind.OPEN_POINT]
        raise InvalidInput(
            "ambiguous_number",
            f"Column {schema.name!r} has {quoted(cell.text)} in row {cell.row}, which has two "
            "readings; send decimal=, if the point separates thousands, or decimal=. if not.",
        )
