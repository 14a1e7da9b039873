"""Parquet files, a slice at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from app.errors import InvalidInput, Notice, TooLarge
from app.tables.formats.frames import parse_in_bulk, to_cells
from app.tables.limits import MAX_PARQUET_CELLS, check_width
from app.tables.sheet import Chunk, Expected, Sheet, empty_table, rows_per_block

HEAD_ROWS = 1000


def read_parquet(source: Path) -> Sheet:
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
        _check_size(frame.select(pl.len()).collect().item() * len(names))
        first = frame.head(HEAD_ROWS).collect()
        head = _chunk(first, [None] * len(names), 1)
    notices = [
        Notice(code="column_dropped", message=f"Column {name!r} holds {kind} values.", column=name)
        for name, kind in schema.items()
        if not _is_flat(kind)
    ]
    read_all = partial(_read_all, frame) if first.height == HEAD_ROWS else None
    return Sheet(names, head, read_all, notices=notices)


def _check_size(cells: int) -> None:
    """A small file can unpack to any size."""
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
        parse_in_bulk(series, column)
        if series.dtype == pl.String
        else to_cells(series, exact=column is None or not column.is_numeric)
        for series, column in zip(frame.get_columns(), expected, strict=True)
    ]
    return Chunk(columns, np.arange(frame.height) + first_row)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise InvalidInput(
            "broken_file", f"The Parquet file cannot be read ({reason}); export it again."
        ) from None
