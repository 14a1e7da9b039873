"""What brings rows. A source hands over raw cells, and has no say in what they mean."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from app.engine.base import Floats
from app.engine.data.encoding import split_columns
from app.engine.data.table import ColumnSchema, Labels, Table
from app.errors import InvalidInput
from app.tables import matching
from app.tables.formats.detection import open_sheet
from app.tables.layout.totals import Totals
from app.tables.options import ReadOptions
from app.tables.schema.style import file_style
from app.tables.schema.survey import ColumnSurvey, Survey
from app.tables.sheet import Chunk, Expected, empty_table
from app.tables.values.cells import Cells, are_texts
from app.tables.values.numbers import Mark, with_unit
from app.tables.values.spelling import Kind

_KIND_OF_MARK = {".": Kind.POINT, ",": Kind.COMMA}


class RowSource(ABC):
    """Its chunks have one column of cells for each of the model's columns, in their order."""

    head: Chunk
    """The first rows."""
    is_whole = True
    """Whether `head` has every row."""
    bystanders: Sequence[ColumnSurvey] = ()
    """How the columns that the model ignores are spelled, where that says how its own are."""

    @abstractmethod
    def chunks(self, expected: Expected) -> Iterator[Chunk]:
        """Every row, from the first. `expected` lets a format parse plain cells in bulk."""

    def preview(self, expected: Expected) -> Iterator[Chunk]:
        """`chunks`, for a look at their spelling only."""
        return self.chunks(expected)


class ListedChunk(Chunk):
    """Rows of a request's own list, which are numbered as its answer numbers them."""

    def place(self, row: int) -> str:
        return f"row {self.rows[row]} (from 0)"


class JsonSource(RowSource):
    """Objects, each with its own keys, or lists in the order of the columns."""

    def __init__(self, rows: Sequence[Any], columns: Sequence[ColumnSchema]) -> None:
        self._columns = columns
        self._list_width = len(matching.list_columns(columns))
        self._list_places = matching.list_positions(columns)
        self._wanted_keys: dict[tuple[str, ...], list[str]] = {}
        picked = [self._pick(row, index) for index, row in enumerate(rows)]
        by_column = zip(*picked, strict=True) if picked else [()] * len(columns)
        cells = list(map(_json_cells, by_column, columns))
        self.head = ListedChunk(cells, np.arange(len(rows)))

    def chunks(self, expected: Expected) -> Iterator[Chunk]:
        yield self.head

    def _pick(self, row: object, index: int) -> list[Any]:
        if isinstance(row, dict):
            return [row[key] for key in self._keys_to_pick(tuple(row), index)]
        if isinstance(row, list) and len(row) == self._list_width:
            return [row[place] for place in self._list_places]
        raise matching.not_a_row(self._columns, row, index)

    def _keys_to_pick(self, keys: tuple[str, ...], index: int) -> list[str]:
        if keys not in self._wanted_keys:
            places = matching.positions(self._columns, keys, f"Row {index} (from 0)")
            self._wanted_keys[keys] = [keys[place] for place in places]
        return self._wanted_keys[keys]


def _json_cells(values: Sequence[Any], column: ColumnSchema) -> Cells:
    if column.type == "number" and are_texts(values):
        return Cells.of_text(values)  # The same cells, with the plain numbers parsed at once.
    return Cells.of_json(values)


class DatasetSource(RowSource):
    """An uploaded table. Its numbers and dates come as such, each with the unit that it had."""

    def __init__(self, table: Table, columns: Sequence[ColumnSchema]) -> None:
        self._table = table
        self._columns = columns
        stored = table.profile.columns
        names = [column.name for column in stored]
        width = stored[0].headerless_width
        sought = columns
        # To a model that was trained with a header, c1 and c2 are names like any other.
        if width and columns[0].headerless_width:
            places = matching.headerless_positions(columns, width, "The dataset")
            # An empty column with no name was dropped, so a place is found by the name it gave.
            sought = [ColumnSchema(name=f"c{place + 1}", type="text") for place in places]
        self._stored = [stored[at] for at in matching.positions(sought, names, "The dataset")]
        self.head = self._chunk(0, first_row=1)
        self.is_whole = len(table.block_sizes) == 1
        # Its numbers are no longer text, so the marks that they showed speak for them.
        marks = {column.decimal for column in stored if column.decimal}
        self.bystanders = [ColumnSurvey(Counter([_KIND_OF_MARK[mark]])) for mark in marks]

    def chunks(self, expected: Expected) -> Iterator[Chunk]:
        chunk = self.head
        yield chunk
        for index in range(1, len(self._table.block_sizes)):
            chunk = self._chunk(index, first_row=chunk.rows[-1] + 1)
            yield chunk

    def _chunk(self, index: int, first_row: int) -> Chunk:
        block = self._table.block(index, [column.name for column in self._stored])
        cells = map(_stored_cells, split_columns(block, self._stored), self._stored, self._columns)
        return Chunk(list(cells), np.arange(len(block)) + first_row)


def _stored_cells(values: Floats | Labels, stored: ColumnSchema, wanted: ColumnSchema) -> Cells:
    if isinstance(values, Labels):
        return Cells(text=values)
    cells = Cells(values, native_dates=stored.type == "date", native_unit=stored.unit)
    if wanted.type == "category" and stored.type == "number":
        # The label was `2 kg` or `2,5`, which a model may know apart from `2` and `2.5`.
        plain = cells.verbatim()
        return Cells(text=Labels(plain.codes, [_as_uploaded(n, stored) for n in plain.values]))
    return cells


def _as_uploaded(number: str, stored: ColumnSchema) -> str:
    return with_unit(number.replace(".", stored.decimal or "."), stored.unit)


class FileSource(RowSource):
    """A file in any format that can be uploaded."""

    def __init__(self, path: Path, options: ReadOptions, columns: Sequence[ColumnSchema]) -> None:
        self._options = options
        sheet = open_sheet(path, options, matching.list_columns(columns))
        self._sheet = sheet
        width = len(sheet.header)
        if sheet.is_headerless:
            in_order = options.header_row == 0
            places = matching.headerless_positions(columns, width, "The table", in_order=in_order)
        else:
            places = matching.positions(columns, sheet.names, "The table")
        self._places = places
        self._numeric = {at for at, c in zip(places, columns, strict=True) if c.is_numeric}

        # The reader surveys the model's numbers and dates itself.
        others = [at for at in range(width) if at not in self._numeric]
        survey = Survey(width, options)
        survey.add(sheet.head, only=others)
        self._others = {at: survey.columns[at] for at in others}

        self.head = self._select(sheet.head)
        self.is_whole = sheet.read_all is None
        # Between commas, a 1,5 in a column that the model ignores may well be a list.
        if sheet.delimiter != ",":
            features = {at for at, c in zip(places, columns, strict=True) if c.type != "text"}
            self.bystanders = [self._others[at] for at in others if at not in features]

    def chunks(self, expected: Expected) -> Iterator[Chunk]:
        in_file = self._expected_in_file(expected)
        may_be_summed = [
            at in self._numeric or (column is not None and column.is_numeric)
            for at, column in enumerate(in_file)
        ]
        totals = Totals(may_be_summed, self._options)
        is_empty = True
        for chunk in self._sheet.chunks(in_file):
            _refuse_totals(totals, chunk)
            is_empty = False
            yield self._select(chunk)
        if is_empty:
            raise empty_table()

    def preview(self, expected: Expected) -> Iterator[Chunk]:
        return map(self._select, self._sheet.chunks(self._expected_in_file(expected)))

    def _select(self, chunk: Chunk) -> Chunk:
        return Chunk([chunk.columns[at] for at in self._places], chunk.rows)

    def _expected_in_file(self, expected: Expected) -> Expected:
        """Ignored columns that look like numbers are parsed as such, which is quickest."""
        in_file: list[ColumnSchema | None] = [None] * len(self._sheet.header)
        ignored_number = ColumnSchema(name="", type="number", decimal=self._likely_mark(expected))
        for at, surveyed in self._others.items():
            if surveyed.values and not surveyed.is_nominal:
                in_file[at] = ignored_number
        # A column that is wanted as a number and also to keep must keep its text, and kept
        # columns come last.
        for at, column in zip(self._places, expected, strict=True):
            in_file[at] = column
        return in_file

    def _likely_mark(self, expected: Expected) -> Mark | None:
        shown = file_style(list(self._others.values())).decimal
        if shown:
            return shown
        marks = {column.decimal for column in expected if column and column.type == "number"}
        return marks.pop() if len(marks) == 1 else None


def _refuse_totals(totals: Totals, chunk: Chunk) -> None:
    """Dropping the row would leave the answer shorter than the file."""
    totals.remove(chunk)
    if totals.rows:
        raise InvalidInput(
            "totals_row", f"Row {totals.rows[0]} holds totals of other rows; remove it."
        )
