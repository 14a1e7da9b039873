"""The one reader of rows to predict or score."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from app.engine.data.table import Block, ColumnSchema, Table
from app.tables.options import ReadOptions
from app.tables.rows.dialect import Dialect
from app.tables.rows.shortcuts import Shortcuts
from app.tables.rows.sources import DatasetSource, FileSource, JsonSource, RowSource
from app.tables.sheet import to_block

NO_OPTIONS = ReadOptions()


class RowReader:
    """Turns rows into blocks of the given columns. A `text` column is copied as it is written."""

    def __init__(self, columns: Sequence[ColumnSchema]) -> None:
        self.columns = columns

    def read(self, source: RowSource, options: ReadOptions = NO_OPTIONS) -> Iterator[Block]:
        """The general path, which every method below takes or provably agrees with."""
        dialect = Dialect(self.columns, options, source.bystanders)
        dialect.observe(source.head)
        if not source.is_whole:
            _look_ahead(source, dialect)
        columns = dialect.columns()
        for chunk in source.chunks(columns):
            if not source.is_whole:
                dialect.observe(chunk)
                columns = dialect.columns()
            yield to_block(chunk, enumerate(columns), verbatim_text=True)

    def read_file(self, path: Path, options: ReadOptions) -> Iterator[Block]:
        return self.read(FileSource(path, options, self.columns), options)

    def read_dataset(self, table: Table) -> Iterator[Block]:
        return self.read(DatasetSource(table, self.columns))

    def read_json(self, rows: list[Any], options: ReadOptions | None = None) -> Block:
        """Objects by column name, and lists in the order of the columns."""
        block = self.shortcuts.json_rows(rows) if options is None else None
        if block is None:
            [block] = self.read(JsonSource(rows, self.columns), options or NO_OPTIONS)
        return block

    def read_matrix(self, cells: NDArray[Any]) -> Block:
        """Shape (rows, columns), of any type. NaN is a gap."""
        block = self.shortcuts.matrix(cells)
        return self.read_json(cells.tolist()) if block is None else block

    @cached_property
    def shortcuts(self) -> Shortcuts:
        return Shortcuts(self.columns)


@lru_cache(maxsize=64)
def with_columns(reader: RowReader, more: tuple[ColumnSchema, ...]) -> RowReader:
    """A reader of further columns. It is kept, since preparing one costs more than a row does."""
    return RowReader([*reader.columns, *more])


def _look_ahead(source: RowSource, dialect: Dialect) -> None:
    """A row that is answered cannot be read again, so a 1.234 waits for the last row."""
    unsettled = dialect.unsettled()
    if unsettled:
        as_text = [None if at in unsettled else c for at, c in enumerate(dialect.columns())]
        for chunk in source.preview(as_text):
            dialect.observe(chunk)
