"""Rows to predict or score, read by the schema that a model stored."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from app.engine.data.table import Block, ColumnSchema, Table
from app.errors import InvalidInput
from app.tables.formats.detection import open_sheet
from app.tables.layout.totals import Totals
from app.tables.options import ReadOptions
from app.tables.rows.json_rows import RowReader
from app.tables.rows.matching import positions, sheet_positions
from app.tables.schema.style import Style, file_style, is_unsettled, restyle
from app.tables.schema.survey import Survey
from app.tables.sheet import Chunk, Expected, Sheet, empty_table, to_block
from app.tables.values.cells import Cells
from app.tables.values.numbers import SHARES

__all__ = ["RowReader", "file_blocks", "table_blocks"]

Placed = list[tuple[int, ColumnSchema]]


def file_blocks(
    source: Path, options: ReadOptions, columns: Sequence[ColumnSchema]
) -> Iterator[Block]:
    sheet = open_sheet(source, options, columns)
    found = sheet_positions(columns, sheet, options.header_row == 0)
    styling = Styling(sheet, options, list(zip(found, columns, strict=True)))
    expected = styling.expected()
    summed = [at in styling.numeric or bool(c and c.is_numeric) for at, c in enumerate(expected)]
    totals = Totals(summed, options)
    is_empty = True
    for chunk in sheet.chunks(expected):
        _refuse_totals(totals, chunk)
        if sheet.read_all:
            styling.survey.add(chunk, only=styling.numeric)
        is_empty = False
        yield to_block(chunk, styling.columns(), verbatim_text=True)
    if is_empty:
        raise empty_table()


class Styling:
    """A model's columns as one file spells them."""

    def __init__(self, sheet: Sheet, options: ReadOptions, placed: Placed) -> None:
        self._placed = placed
        self.numeric = {at for at, column in placed if column.is_numeric}
        self.survey = Survey(len(sheet.header), options)
        self.survey.add(sheet.head)
        # Between commas, a 1,5 in a column that the model ignores may well be a list.
        self._witnesses = self.numeric if sheet.delimiter == "," else range(len(sheet.header))
        if sheet.read_all and not options.decimal:
            self._look_ahead(sheet)

    def _look_ahead(self, sheet: Sheet) -> None:
        """A row that is answered cannot be read again, so a 1.234 waits for the whole file."""
        style = self._style()
        unsettled = {at for at in self.numeric if is_unsettled(self.survey.columns[at], style)}
        expected = [None if at in unsettled else c for at, c in enumerate(self.expected())]
        for chunk in sheet.chunks(expected) if unsettled else ():
            self.survey.add(chunk, only=self.numeric)

    def _style(self) -> Style:
        return file_style([self.survey.columns[at] for at in self._witnesses])

    def columns(self) -> Placed:
        survey = self.survey
        style = self._style()
        return [(at, restyle(c, survey.columns[at], survey, style)) for at, c in self._placed]

    def expected(self) -> Expected:
        """A column that is wanted as labels, even if also as numbers, must keep its text."""
        unwanted = ColumnSchema(name="", type="number", decimal=self._style().decimal)
        expected = [
            unwanted if column.values and not column.is_nominal else None
            for column in self.survey.columns
        ]
        for at, column in sorted(self.columns(), key=lambda pair: not pair[1].is_numeric):
            expected[at] = column
        return expected


def _refuse_totals(totals: Totals, chunk: Chunk) -> None:
    """Dropping the row would leave the answer shorter than the file."""
    totals.remove(chunk)
    if totals.rows:
        raise InvalidInput(
            "totals_row", f"Row {totals.rows[0]} holds totals of other rows; remove it."
        )


def table_blocks(table: Table, columns: Sequence[ColumnSchema]) -> Iterator[Block]:
    stored = table.profile.columns
    found = [stored[at] for at in positions(columns, [c.name for c in stored], "The dataset")]
    _check_places(columns, found)
    _check_shares(columns, found)
    start = 1
    for index, size in enumerate(table.block_sizes):
        block = table.block(index, [column.name for column in found])
        numbers = iter(block.numbers.T)
        labels = iter(block.labels)
        cells = [
            Cells(next(numbers), native_dates=column.type == "date", native_unit=column.unit)
            if column.is_numeric
            else Cells(text=next(labels))
            for column in found
        ]
        yield to_block(
            Chunk(cells, np.arange(size) + start), enumerate(columns), verbatim_text=True
        )
        start += size


def _check_shares(columns: Sequence[ColumnSchema], found: Sequence[ColumnSchema]) -> None:
    for trained, given in zip(columns, found, strict=True):
        if trained.type == "number" and given.unit in SHARES and given.unit != trained.unit:
            raise InvalidInput(
                "ambiguous_number",
                f"Column {given.name!r} is in {given.unit} from row 1 on, but the model's was "
                "not; upload it on the scale that the model was trained on.",
            )


def _check_places(columns: Sequence[ColumnSchema], found: Sequence[ColumnSchema]) -> None:
    trained = columns[0].headerless_width
    given = found[0].headerless_width
    names = {column.name for column in columns}
    are_leading = names == {f"c{number}" for number in range(1, len(names) + 1)}
    if trained and given and (given > trained or (given < trained and not are_leading)):
        raise InvalidInput(
            "missing_column",
            f"The dataset has {given} unnamed columns where the model's had {trained}, so "
            "they may have shifted; upload it with the same columns, or with a header.",
        )
