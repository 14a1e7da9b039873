"""Large pieces of delimited text through Polars, wherever that reads as the `csv` module does."""

import codecs
from collections.abc import Sequence

import numpy as np
import polars as pl

from app.engine.data.table import ColumnSchema
from app.tables.formats.frames import parse_in_bulk, to_cells
from app.tables.sheet import Chunk, Expected
from app.tables.values.spelling import Kind, read, trim

NEWLINE, QUOTE, ZERO = b'\n"0'
SCAN_BYTES = 2**17
"""Small enough that several passes over it stay in the processor's cache."""


class BulkReader:
    def __init__(self, separator: str, fields: int, expected: Expected) -> None:
        self._separator = separator
        self._expected = expected
        self._numbers = [c if c and c.type == "number" and not c.unit else None for c in expected]
        self._numbers += [None] * (fields - len(expected))
        marks = {column.decimal for column in self._numbers if column}
        self._gaps: dict[str, str] = {}
        """The marker, such as NA, that each column of numbers has been seen to use."""
        self._all_commas = marks == {","} and separator != ","

    def read(self, data: bytes, first_row: int) -> tuple[Chunk, int] | None:
        """The chunk and how many records it spans, or None if it needs the careful reader."""
        blank_lines = len(data) - len(data := data.lstrip(b"\n")) if len(self._expected) > 1 else 0
        frame = None if self._is_padded(data) else self._frame(data)
        if frame is None or not self._is_even(frame, data):
            return None
        columns = [
            parse_in_bulk(series, column) if series.dtype == pl.String else to_cells(series)
            for series, column in zip(frame.get_columns(), self._expected, strict=False)
        ]
        chunk = Chunk(columns, np.arange(frame.height) + first_row + blank_lines)
        kept = self._without_blank_lines(chunk, data)
        return None if kept is None else (kept, frame.height + blank_lines)

    def _without_blank_lines(self, chunk: Chunk, data: bytes) -> Chunk | None:
        """Once parsed, a row of `NA` or `nan` looks blank too, but it is a row of gaps."""
        filled = chunk.filled_rows()
        if filled.all():
            return chunk
        lines = data.removesuffix(b"\n").split(b"\n")
        if len(lines) != len(chunk):
            return None
        for at in np.flatnonzero(~filled).tolist():
            filled[at] = bool(
                trim(lines[at].decode().replace(self._separator, "").replace('"', ""))
            )
        return chunk.take(filled)

    def _is_padded(self, data: bytes) -> bool:
        """Polars does not see a quote behind a space, nor a run of spaces as one separator."""
        if self._separator == " ":
            return data[:1] == b" " or any(run in data for run in (b"  ", b"\n ", b" \n"))
        if data.startswith(codecs.BOM_UTF8):
            return True
        return QUOTE in data and (b' "' in data or b'" ' in data)

    def _frame(self, data: bytes) -> pl.DataFrame | None:
        """Numbers are parsed as they are read, except in columns where that has failed before."""
        commas = self._all_commas and b"." not in data
        types = [self._type_of(column, commas) for column in self._numbers]
        frame = self._parse(data, types, commas)
        if frame is None:
            frame = self._parse(data, [pl.String()] * len(types), commas)
            self._learn_from(frame, commas)
            return frame
        whole = [_starts_whole(series) for series in frame.get_columns()]
        if any(whole) and _has_leading_zero(data, ord(self._separator)):
            types = [pl.String() if w else kind for w, kind in zip(whole, types, strict=True)]
            return self._parse(data, types, commas)
        return frame

    def _learn_from(self, frame: pl.DataFrame | None, commas: bool) -> None:
        """Polars can skip one marker in a column. With any other word, the column stays text."""
        for at, text in enumerate(frame.get_columns() if frame is not None else ()):
            if self._numbers[at] is None:
                continue
            plain = text.str.replace(",", ".", literal=True) if commas else text
            words = (
                text.filter(plain.cast(pl.Float64, strict=False).is_null()).drop_nulls().unique()
            )
            if len(words) == 1 and text.name not in self._gaps and read(words[0]).kind is Kind.GAP:
                self._gaps[text.name] = words[0]
            elif len(words):
                self._numbers[at] = None

    def _type_of(self, column: ColumnSchema | None, commas: bool) -> pl.DataType:
        """Where a point could separate thousands, only integers are safe."""
        if column is None:
            return pl.String()
        is_point = column.decimal == "." or (column.decimal is None and self._separator != ";")
        return pl.Float64() if is_point or commas else pl.Int64()

    def _parse(
        self, data: bytes, types: Sequence[pl.DataType], commas: bool
    ) -> pl.DataFrame | None:
        schema = {str(at): kind for at, kind in enumerate(types)}
        try:
            return pl.read_csv(
                data,
                has_header=False,
                separator=self._separator,
                schema=schema,
                decimal_comma=commas,
                null_values=self._gaps or None,
            )
        except pl.exceptions.PolarsError:
            return None

    def _is_even(self, frame: pl.DataFrame, data: bytes) -> bool:
        """Polars pads a short row with nulls, so where a last field is null, count the fields."""
        spares = frame.get_columns()[len(self._expected) :]
        if any(spare.null_count() < frame.height for spare in spares):
            return False
        if not frame.to_series(-1).null_count():
            return True
        octets = np.frombuffer(data, np.uint8)
        ends, marks = (np.flatnonzero(octets == sign) for sign in (NEWLINE, ord(self._separator)))
        if QUOTE in data:
            quotes = np.flatnonzero(octets == QUOTE)
            ends, marks = (at[np.searchsorted(quotes, at) % 2 == 0] for at in (ends, marks))
        ends = np.append(ends, len(data))
        counts = np.diff(np.searchsorted(marks, ends), prepend=0)
        is_empty = np.diff(ends, prepend=-1) == 1
        return bool(((counts == frame.width - 1) | is_empty).all())


def _starts_whole(series: pl.Series) -> bool:
    """Only a column of whole numbers can be codes."""
    if series.dtype == pl.String:
        return False
    first = series.head(50).to_numpy()
    return not (first > np.floor(first)).any()


def _has_leading_zero(data: bytes, separator: int) -> bool:
    """Whether a field may start like 007."""
    octets = np.frombuffer(data, np.uint8)
    for start in range(0, len(octets), SCAN_BYTES):
        part = octets[start : start + SCAN_BYTES + 2]
        before = part[:-2]
        is_zero = part[1:-1] == ZERO
        after = part[2:]
        if (is_zero & (after - ZERO < 10) & ((before == separator) | (before <= QUOTE))).any():
            return True
    return data[:1] == b"0" and data[1:2].isdigit()
