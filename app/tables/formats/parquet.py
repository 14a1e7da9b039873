"""Parquet files, a slice at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from app.engine.data.table import ColumnSchema
from app.errors import InvalidInput, Notice, TooLarge
from app.tables.formats.frames import parse_in_bulk, to_cells
from app.tables.limits import MAX_PARQUET_CELLS, check_width
from app.tables.options import ReadOptions
from app.tables.sheet import Chunk, Expected, Sheet, brief_reason, empty_table, rows_per_block
from app.tables.values.cells import Cells

HEAD_ROWS = 1000
"""How many rows suggest the schema."""


def read(source: Path, _options: ReadOptions, _wanted: Sequence[ColumnSchema]) -> Sheet:
    with _refusing_damage():
        frame = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        schema = frame.collect_schema()
        check_width(len(schema))
        names = [name for name, kind in schema.items() if _is_flat(kind)]
        if not names:
            raise empty_table()
        # By position, because Polars takes a name such as ^a.*$ for a pattern.
        kept = [at for at, kind in enumerate(schema.values()) if _is_flat(kind)]
        frame = frame.select(pl.selectors.by_index(kept))
        height = frame.select(pl.len()).collect().item()
        _check_size(height * len(names))
        first = frame.head(HEAD_ROWS).collect()
        head = _chunk(first, [None] * len(names), first_row=1)
    notices = [
        Notice(code="column_dropped", message=f"Column {name!r} holds {kind} values.", column=name)
        for name, kind in schema.items()
        if not _is_flat(kind)
    ]
    read_all = partial(_read_all, frame) if first.height == HEAD_ROWS else None
    return Sheet(names, head, read_all, notices=notices)


def _check_size(cells: int) -> None:
    if cells > MAX_PARQUET_CELLS:
        raise TooLarge(
            "too_many_cells",
            f"The file has {cells:,} cells and the limit is {MAX_PARQUET_CELLS:,}; send fewer.",
        )


def _is_flat(kind: pl.DataType) -> bool:
    return not kind.is_nested() and kind not in (pl.Binary, pl.Object)


def _read_all(frame: pl.LazyFrame, expected: Expected) -> Iterator[Chunk]:
    row = 1
    with _refusing_damage():
        for piece in frame.collect_batches(chunk_size=rows_per_block(len(expected))):
            yield _chunk(piece, expected, row)
            row += piece.height


def _chunk(frame: pl.DataFrame, expected: Expected, first_row: int) -> Chunk:
    columns = [
        _cells(series, column) for series, column in zip(frame.get_columns(), expected, strict=True)
    ]
    return Chunk(columns, np.arange(frame.height) + first_row)


def _cells(series: pl.Series, column: ColumnSchema | None) -> Cells:
    if series.dtype == pl.String:
        return parse_in_bulk(series, column)
    may_be_labels = column is None or not column.is_numeric
    return to_cells(series, exact=may_be_labels)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InvalidInput(
            "broken_file",
            f"The Parquet file cannot be read ({brief_reason(error)}); export it again.",
        ) from None
