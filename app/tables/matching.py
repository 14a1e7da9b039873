"""Finds a model's columns among those of a table, a row or a set of tensors."""

from collections.abc import Sequence

from app.engine.data.table import ColumnSchema, match_name
from app.errors import InvalidInput
from app.tables.sheet import repeated_column
from app.tables.values.spelling import quoted, trim

# How many names a refusal lists: of those that were sent, and of those to send.
SHOWN_GIVEN = 12
SHOWN_WANTED = 30


def positions(columns: Sequence[ColumnSchema], given: Sequence[str], holder: str) -> list[int]:
    """Where each column is among the given names. `holder` says whose they are, in a refusal."""
    names = [trim(name) for name in given]
    places: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        places.setdefault(name, []).append(place)
    # A name that is exactly one wanted column's cannot stand in for another as well.
    wanted = {column.name for column in columns}
    unclaimed = [name for name in places if name not in wanted]

    found = []
    for column in columns:
        match = column.name if column.name in places else _loose_match(column, unclaimed, names)
        if match is None:
            shown = _listed([quoted(name) for name in names], SHOWN_GIVEN)
            raise InvalidInput(
                "missing_column",
                f"{holder} has no column {column.name!r}, only [{shown}]; add or rename it.",
            )
        if len(places[match]) > 1:
            raise repeated_column(match, names)
        found.append(places[match][0])
    return found


def _loose_match(column: ColumnSchema, unclaimed: list[str], names: list[str]) -> str | None:
    match = match_name(trim(column.name), unclaimed)
    if match is None and column.type == "text":  # A column to keep may be a feature too.
        return match_name(column.name, names)
    return match


def list_columns(columns: Sequence[ColumnSchema]) -> list[ColumnSchema]:
    """The columns of a row that is a list, in order. A feature that is also kept comes once."""
    features = [column.name for column in columns if column.type != "text"]
    return [
        column
        for column in columns
        if column.type != "text" or match_name(column.name, features) is None
    ]


def list_positions(columns: Sequence[ColumnSchema]) -> list[int]:
    """Where each column is in a row that is a list."""
    return positions(columns, [column.name for column in list_columns(columns)], "A list")


def not_a_row(columns: Sequence[ColumnSchema], row: object, index: int) -> InvalidInput:
    names = [column.name for column in list_columns(columns)]
    fault = f"has {len(row)} values" if isinstance(row, list) else "is not an object or a list"
    return InvalidInput(
        "ragged_row",
        f"Row {index} (from 0) {fault}; give an object, or a list of {len(names)}: "
        f"{_listed(names, SHOWN_WANTED)}.",
    )


def headerless_positions(
    columns: Sequence[ColumnSchema], width: int, holder: str, *, in_order: bool = False
) -> list[int]:
    """With no header a column is known by its place, so that place must be beyond doubt.

    `in_order` is the sender's word that the table holds the model's columns in their order.
    """
    names = [column.name for column in list_columns(columns)]
    trained_width = columns[0].headerless_width
    if trained_width and all(name[1:].isdecimal() for name in names):
        names.sort(key=lambda name: int(name[1:]))
        by_place = [f"c{number}" for number in range(1, width + 1)]
        are_leading = names == by_place[: len(names)]
        if width == trained_width or (width < trained_width and are_leading):
            return positions(columns, by_place, holder)
    if width == len(names) and (trained_width or in_order):
        return positions(columns, names, holder)
    raise InvalidInput(
        "missing_column",
        f"{holder} has {width} columns and no header, so {names[0]!r} cannot be found; add a "
        f"header, or send just {_listed(names, SHOWN_WANTED)} in that order with header_row=0.",
    )


def _listed(names: Sequence[str], most: int) -> str:
    shown = ", ".join(names[:most])
    return f"{shown}, …" if len(names) > most else shown
