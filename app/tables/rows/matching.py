"""Finds a model's columns among those of a table or a row."""

from collections.abc import Sequence

from app.engine.data.table import ColumnSchema, match_name
from app.errors import InvalidInput
from app.tables.sheet import Sheet, repeated_column
from app.tables.values.spelling import quoted, trim


def with_kept_features(columns: Sequence[ColumnSchema]) -> list[ColumnSchema]:
    """A column to be kept that names a feature in another letter case is that feature."""
    features = [column.name for column in columns if column.type != "text"]
    return [
        column.model_copy(update={"name": match_name(column.name, features) or column.name})
        if column.type == "text"
        else column
        for column in columns
    ]


def positions(columns: Sequence[ColumnSchema], given: Sequence[str], holder: str) -> list[int]:
    """Where each column is among the given names. `holder` says whose they are."""
    names = [trim(name) for name in given]
    first = {name: at for at, name in reversed(list(enumerate(names)))}
    last = {name: at for at, name in enumerate(names)}
    claimed = {column.name for column in columns}
    found = []
    for column in columns:
        # A name that is exactly another wanted column's cannot stand in for this one as well.
        name = column.name if column.name in first else None
        name = name or match_name(trim(column.name), [n for n in first if n not in claimed])
        if name is None and column.type == "text":
            name = match_name(column.name, names)
        if name is None:
            raise _missing_column(column.name, names, holder)
        if first[name] != last[name]:
            raise repeated_column(name, names)
        found.append(first[name])
    return found


def _missing_column(name: str, names: Sequence[str], holder: str) -> InvalidInput:
    shown = ", ".join(map(quoted, names[:12])) + ", …" * (len(names) > 12)
    return InvalidInput(
        "missing_column", f"{holder} has no column {name!r}, only [{shown}]; add or rename it."
    )


def sheet_positions(columns: Sequence[ColumnSchema], sheet: Sheet, no_header: bool) -> list[int]:
    """With no header a column is known by its place, so that place must be beyond doubt."""
    if not sheet.is_headerless:
        return positions(columns, sheet.names, "The table")
    names = list(dict.fromkeys(column.name for column in columns))
    width = len(sheet.header)
    trained_width = columns[0].headerless_width
    if trained_width and all(name[1:].isdecimal() for name in names):
        names.sort(key=lambda name: int(name[1:]))
        if width == trained_width or (width < trained_width and names == sheet.names[: len(names)]):
            return positions(columns, sheet.names, "The table")
    if width == len(names) and (trained_width or no_header):
        return positions(columns, names, "The table")
    raise InvalidInput(
        "missing_column",
        f"The table has {width} columns and no header, so {names[0]!r} cannot be found; add a "
        f"header, or send just {', '.join(names[:30])} in that order with header_row=0.",
    )
