"""Large pieces of delimited text through Polars, wherever that reads as the `csv` module does."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from app.engine.data.table import ColumnSchema
from app.tables.formats.delimited.scanning import all_records_have, has_leading_zero, is_padded
from app.tables.formats.frames import parse_in_bulk, to_cells
from app.tables.sheet import Chunk, Expected
from app.tables.values import spelling
from app.tables.values.spelling import Kind

GLANCED_ROWS = 50
"""A fraction among this many first rows shows that a column is not codes."""


class BulkReader:
    """Reads the pieces of one file, and learns from each how to parse the next."""

    def __init__(self, separator: str, fields: int, expected: Expected) -> None:
        """`fields` counts the columns and any empty fields that end every row."""
        self._separator = separator
        self._fields = fields
        self._expected = expected
        self._numbers = {
            at: column
            for at, column in enumerate(expected)
            if column is not None and column.type == "number" and not column.unit
        }
        """By position, the columns that Polars is to parse as numbers while it reads."""
        self._gap_markers: dict[str, str] = {}
        """The marker, such as NA, that each of them has been seen to use."""
        marks = {column.decimal for column in self._numbers.values()}
        self._all_decimal_commas = marks == {","} and separator != ","

    def read(self, data: bytes, first_row: int) -> tuple[Chunk, int] | None:
        """The chunk and how many records it spans, or None if it needs the careful reader."""
        leading_blanks = 0
        if len(self._expected) > 1:  # In a table of one column, blank lines are gaps.
            stripped = data.lstrip(b"\n")
            leading_blanks = len(data) - len(stripped)
            data = stripped
        if is_padded(data, self._separator):
            return None
        frame = self._frame(data)
        if frame is None or not self._is_even(frame, data):
            return None
        columns = [
            parse_in_bulk(series, column) if series.dtype == pl.String else to_cells(series)
            for series, column in zip(frame.get_columns(), self._expected, strict=False)
        ]
        rows = np.arange(frame.height) + first_row + leading_blanks
        chunk = self._without_blank_lines(Chunk(columns, rows), data)
        if chunk is None:
            return None
        return chunk, leading_blanks + frame.height

    def _frame(self, data: bytes) -> pl.DataFrame | None:
        """Numbers are parsed as they are read, except in columns where that has failed before."""
        decimal_comma = self._all_decimal_commas and b"." not in data
        types = [self._type_of(self._numbers.get(at), decimal_comma) for at in range(self._fields)]
        frame = self._parse(data, types, decimal_comma)
        if frame is None:
            text = self._parse(data, [pl.String()] * self._fields, decimal_comma)
            if text is not None:
                self._learn_from(text, decimal_comma)
            return text
        # Parsing drops the zeros of 007, so columns that could hold such codes are read again.
        whole = [at for at, series in enumerate(frame.get_columns()) if _starts_whole(series)]
        if whole and has_leading_zero(data, self._separator):
            for at in whole:
                types[at] = pl.String()
            return self._parse(data, types, decimal_comma)
        return frame

    def _type_of(self, column: ColumnSchema | None, decimal_comma: bool) -> pl.DataType:
        if column is None:
            return pl.String()
        if decimal_comma or column.decimal == ".":
            return pl.Float64()
        # Where a point could separate thousands, only integers are safe.
        if column.decimal == "," or self._separator == ";":
            return pl.Int64()
        return pl.Float64()

    def _parse(
        self, data: bytes, types: Sequence[pl.DataType], decimal_comma: bool
    ) -> pl.DataFrame | None:
        schema = {str(at): kind for at, kind in enumerate(types)}
        try:
            return pl.read_csv(
                data,
                has_header=False,
                separator=self._separator,
                schema=schema,
                decimal_comma=decimal_comma,
                null_values=self._gap_markers or None,
            )
        except pl.exceptions.PolarsError:
            return None

    def _learn_from(self, frame: pl.DataFrame, decimal_comma: bool) -> None:
        """Polars can skip one marker in a column. With any other word, the column stays text."""
        for at in list(self._numbers):
            text = frame.to_series(at)
            words = _non_numbers(text, decimal_comma)
            if words.is_empty():
                continue
            is_one_marker = len(words) == 1 and spelling.read(words[0]).kind is Kind.GAP
            if is_one_marker and text.name not in self._gap_markers:
                self._gap_markers[text.name] = words[0]
            else:
                del self._numbers[at]

    def _is_even(self, frame: pl.DataFrame, data: bytes) -> bool:
        """Whether every row has a field for each column, and nothing in any field past them."""
        spares = frame.get_columns()[len(self._expected) :]
        if any(spare.null_count() < frame.height for spare in spares):
            return False
        # Polars pads a short row with nulls, so a null in the last field calls for a count.
        if frame.to_series(-1).null_count() == 0:
            return True
        return all_records_have(frame.width, data, self._separator)

    def _without_blank_lines(self, chunk: Chunk, data: bytes) -> Chunk | None:
        """Once parsed, a row of `NA` or `nan` looks blank too, so its line must be looked at.

        None if a quoted line break keeps the lines from being matched to the rows.
        """
        filled = chunk.filled_rows()
        if filled.all():
            return chunk
        lines = data.removesuffix(b"\n").split(b"\n")
        if len(lines) != len(chunk):
            return None
        for at in np.flatnonzero(~filled).tolist():
            content = lines[at].decode().replace(self._separator, "").replace('"', "")
            filled[at] = spelling.trim(content) != ""
        return chunk.take(filled)


def _non_numbers(text: pl.Series, decimal_comma: bool) -> pl.Series:
    """The different cells that Polars cannot parse."""
    plain = text.str.replace(",", ".", literal=True) if decimal_comma else text
    fails = plain.cast(pl.Float64, strict=False).is_null()
    return text.filter(fails).drop_nulls().unique()


def _starts_whole(series: pl.Series) -> bool:
    if series.dtype == pl.String:
        return False
    first = series.head(GLANCED_ROWS).to_numpy()
    return not (first > np.floor(first)).any()
