"""Rows to predict or score, read by the schema that a model stored."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from app.engine.table import Block, ColumnSchema, Table
from app.errors import InvalidInput
from app.tables.cells import Cells
from app.tables.formats import open_sheet
from app.tables.inference import file_style, restyle
from app.tables.matching import positions, sheet_positions
from app.tables.options import ReadOptions
from app.tables.rows import RowReader
from app.tables.sheet import Chunk, Expected, empty_table, to_block
from app.tables.survey import Survey
from app.tables.totals import Totals

__all__ = ["RowReader", "file_blocks", "table_blocks"]

Placed = list[tuple[int, ColumnSchema]]


def file_blocks(
    source: Path, options: ReadOptions, columns: Sequence[ColumnSchema]
) -> Iterator[Block]:
    sheet = open_sheet(source, options, columns)
    width = len(sheet.header)
    placed = list(
        zip(sheet_positions(columns, sheet, options.header_row == 0), columns, strict=True)
    )
    survey = Survey(width, options)
    survey.add(sheet.head)
    expected = _expected(_restyled(placed, survey), survey)
    numeric = {at for at, column in placed if column.is_numeric}
    summed = [at in numeric or bool(c and c.is_numeric) for at, c in enumerate(expected)]
    totals, is_empty = Totals(summed, options), True
    for chunk in sheet.chunks(expected):
        _refuse_totals(totals, chunk)
        if sheet.read_all:
            survey.add(chunk, only=numeric)
        is_empty = False
        yield to_block(chunk, _restyled(placed, survey), verbatim_text=True)
    if is_empty:
        raise empty_table()


def _restyled(placed: Placed, survey: Survey) -> Placed:
    style = file_style(survey)
    return [(at, restyle(column, survey.columns[at], survey, style)) for at, column in placed]


def _expected(placed: Placed, survey: Survey) -> Expected:
    """A column that is wanted as labels, even if also as numbers, must keep its text."""
    unwanted = ColumnSchema(name="", type="number", decimal=file_style(survey).decimal)
    expected = [
        unwanted if column.values and not column.is_nominal else None for column in survey.columns
    ]
    for at, column in sorted(placed, key=lambda pair: not pair[1].is_numeric):
        expected[at] = column
    return expected


def _refuse_totals(totals: Totals, chunk: Chunk) -> None:
    """Dropping the row would leave the answer shorter than the file."""
    totals.remove(chunk)
    if totals.rows:
        raise InvalidInput(
            "totals_row", f"Row {totals.rows[0]} holds totals of the rows above it; remove it."
        )


def table_blocks(table: Table, columns: Sequence[ColumnSchema]) -> Iterator[Block]:
    stored = table.profile.columns
    found = [stored[at] for at in positions(columns, [c.name for c in stored], "The dataset")]
    _check_places(columns, found)
    start = 1
    for index, size in enumerate(table.block_sizes):
        block = table.block(index, [column.name for column in found])
        numbers, labels = iter(block.numbers.T), iter(block.labels)
        cells = [
            Cells(next(numbers), native_dates=column.type == "date")
            if column.is_numeric
            else Cells(text=next(labels))
            for column in found
        ]
        yield to_block(
            Chunk(cells, np.arange(size) + start), enumerate(columns), verbatim_text=True
        )
        start += size


def _check_places(columns: Sequence[ColumnSchema], found: Sequence[ColumnSchema]) -> None:
    trained, given = columns[0].headerless_width, found[0].headerless_width
    names = {column.name for column in columns}
    are_leading = names == {f"c{number}" for number in range(1, len(names) + 1)}
    if trained and given and (given > trained or (given < trained and not are_leading)):
        raise InvalidInput(
            "missing_column",
            f"The dataset has {given} unnamed columns where the model's had {trained}, so "
            "they may have shifted; upload it with the same columns, or with a header.",
        )
