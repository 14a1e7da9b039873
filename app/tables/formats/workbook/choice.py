"""Which sheet of a workbook is read."""

from typing import NamedTuple

import fastexcel
import polars as pl

from app.errors import InvalidInput, Notice
from app.tables.limits import check_width
from app.tables.sheet import empty_table

GLANCED_ROWS = 200
"""How many rows of each sheet are searched for numbers."""
LEAST_NUMBERS = 5
"""A sheet holds a table, and not just notes, if one of its columns has this many."""
SHOWN_SHEETS = 20
"""How many sheets a message names."""


class Worksheet(NamedTuple):
    name: str
    text: pl.DataFrame
    """Every cell from A1 on, as text."""


def load_sheet(
    book: fastexcel.ExcelReader, name: str, kind: fastexcel.DType
) -> fastexcel.ExcelSheet:
    """From its first row, with every cell read as one type; null where it cannot be."""
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)


def choose_sheet(book: fastexcel.ExcelReader, given: str | None) -> tuple[Worksheet, list[Notice]]:
    if given is not None:
        name = _named_sheet(book.sheet_names, given)
        return _first_table(book, [name], hidden_too=True), []
    chosen = _first_table(book, book.sheet_names, hidden_too=False)
    others = [repr(name) for name in book.sheet_names[:SHOWN_SHEETS] if name != chosen.name]
    if not others:
        return chosen, []
    message = f"Sheet {chosen.name!r} was read; send sheet to read one of {', '.join(others)}."
    return chosen, [Notice(code="sheet_chosen", message=message)]


def _first_table(book: fastexcel.ExcelReader, names: list[str], *, hidden_too: bool) -> Worksheet:
    """The first of these sheets that holds a table, and failing that the largest."""
    filled = []
    for name in names:
        sheet = load_sheet(book, name, "string")
        check_width(sheet.width)
        is_allowed = hidden_too or sheet.visible == "visible"
        if sheet.width and is_allowed:
            worksheet = Worksheet(name, sheet.to_polars())
            if _holds_table(worksheet.text):
                return worksheet
            filled.append(worksheet)
    if not filled:
        raise empty_table()
    return max(filled, key=lambda worksheet: worksheet.text.height * worksheet.text.width)


def _holds_table(text: pl.DataFrame) -> bool:
    numbers = text.head(GLANCED_ROWS).select(pl.all().cast(pl.Float64, strict=False))
    return text.width > 1 and max(numbers.count().row(0)) >= LEAST_NUMBERS


def _named_sheet(names: list[str], given: str) -> str:
    """A sheet that is called 2 wins over the second sheet."""
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    by_name = {name.strip().casefold(): name for name in names}
    found = (by_number | by_name).get(given.strip().casefold())
    if found is None:
        choices = ", ".join(map(repr, names[:SHOWN_SHEETS]))
        raise InvalidInput("unknown_sheet", f"There is no sheet {given!r}; choose from {choices}.")
    return found
