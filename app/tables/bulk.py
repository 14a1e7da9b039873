"""Large pieces of delimited text through Polars, wherever that reads as the `csv` module does."""

import numpy as np
import polars as pl

from app.engine.table import ColumnSchema
from app.tables.frames import lift, to_cells
from app.tables.sheet import Chunk, Expected

NEWLINE, QUOTE = ord("\n"), ord('"')


def read_even_rows(
    text: str, separator: str, fields: int, expected: Expected, first_row: int
) -> tuple[Chunk, int] | None:
    """The chunk and how many records it spans, or None if the text needs the careful reader."""
    if text.startswith("\ufeff") or _is_padded(text, separator):
        return None
    blank_lines = len(text) - len(text := text.lstrip("\n")) if len(expected) > 1 else 0
    data = text.encode()
    commas = "." not in text and all(c.decimal == "," for c in expected if c and c.type == "number")
    types = [_type_of(column, separator, commas) for column in expected]
    frame = None
    if not _has_leading_zero(text, separator):
        frame = _parse(data, separator, fields, types, commas and separator != ",")
    if frame is None:
        frame = _parse(data, separator, fields, [], False)
    if frame is None or not _is_even(frame, data, separator, len(expected)):
        return None
    columns = [
        lift(series, column) if series.dtype == pl.String else to_cells(series)
        for series, column in zip(frame.get_columns(), expected, strict=False)
    ]
    chunk = Chunk(columns, np.arange(frame.height) + first_row + blank_lines)
    return chunk.without_blank_rows(), frame.height + blank_lines


def _is_padded(text: str, separator: str) -> bool:
    """Polars does not see a quote behind a space, nor a run of spaces as one separator."""
    if separator == " ":
        return text.startswith(" ") or any(run in text for run in ("  ", "\n ", " \n"))
    return '"' in text and (text.startswith(" ") or f'{separator} "' in text or '\n "' in text)


def _type_of(column: ColumnSchema | None, separator: str, commas: bool) -> pl.DataType:
    """Numbers are parsed as they are read, unless that could mistake a thousands mark."""
    if column is None or column.type != "number" or column.unit:
        return pl.String()
    is_point = column.decimal == "." or (column.decimal is None and separator != ";")
    return pl.Float64() if is_point or commas else pl.Int64()


def _has_leading_zero(text: str, separator: str) -> bool:
    edge = rf'[\n" \x{ord(separator):02x}]'
    return bool(pl.Series([text]).str.contains(f"(^|{edge})0[0-9]+({edge}|$)")[0])


def _parse(
    data: bytes, separator: str, fields: int, types: list[pl.DataType], commas: bool
) -> pl.DataFrame | None:
    padded = [*types, *[pl.String()] * (fields - len(types))]
    try:
        return pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            schema={f"column_{at}": kind for at, kind in enumerate(padded)},
            decimal_comma=commas,
        )
    except pl.exceptions.PolarsError:
        return None


def _is_even(frame: pl.DataFrame, data: bytes, separator: str, width: int) -> bool:
    """Polars pads a short row with nulls, so where the last field is null, count the fields."""
    if any(spare.null_count() < frame.height for spare in frame.get_columns()[width:]):
        return False
    if not frame.to_series(-1).null_count():
        return True
    octets = np.frombuffer(data, np.uint8)
    ends, marks = np.flatnonzero(octets == NEWLINE), np.flatnonzero(octets == ord(separator))
    if len(quotes := np.flatnonzero(octets == QUOTE)):
        ends, marks = (at[np.searchsorted(quotes, at) % 2 == 0] for at in (ends, marks))
    ends = np.append(ends, len(data))
    counts = np.diff(np.searchsorted(marks, ends), prepend=0)
    is_empty = np.diff(ends, prepend=-1) == 1
    return bool(((counts == frame.width - 1) | is_empty).all())
