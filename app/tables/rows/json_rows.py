"""The JSON rows of a request, read by a model's columns."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, reduce
from operator import iadd, itemgetter
from typing import Any

import numpy as np

from app.engine.base import Floats
from app.engine.data.table import Block, ColumnSchema, Labels
from app.errors import InvalidInput
from app.tables.limits import MAX_CELL_CHARACTERS, cell_too_long
from app.tables.rows.matching import positions, with_kept_features
from app.tables.rows.number_lists import MatrixDecoder, finite_floats
from app.tables.values import spelling
from app.tables.values.cells import encode, json_text
from app.tables.values.numbers import SHARES

Picker = Callable[[Any], Sequence[Any]]


def _picker(keys: Sequence[Any]) -> Picker:
    if len(keys) > 1:
        return itemgetter(*keys)
    return lambda row: [row[key] for key in keys]


class RowReader:
    """Reads objects by column name, and lists in the order of the columns."""

    def __init__(self, columns: Sequence[ColumnSchema]) -> None:
        columns = self._columns = with_kept_features(columns)
        self._names = list(dict.fromkeys(column.name for column in columns))
        self._numbers = [column for column in columns if column.is_numeric]
        self._labels = [column for column in columns if not column.is_numeric]
        self._is_plain = all(c.type == "number" and c.unit not in SHARES for c in self._numbers)
        self._marked = [
            (at, values)
            for at, column in enumerate(self._numbers)
            if (values := spelling.marked_values(column))
        ]
        place = {name: at for at, name in enumerate(self._names)}
        self._by_name = self._pickers(lambda column: column.name)
        self._by_place = self._pickers(lambda column: place[column.name])
        self._lists_are_numbers = len(self._numbers) == len(self._names) == len(columns)
        self.takes_any_number = self._lists_are_numbers and self._is_plain and not self._marked
        """Whether rows of finite numbers are already the block."""

    @cached_property
    def _decoder(self) -> MatrixDecoder:
        return MatrixDecoder(len(self._names))

    def read_plain(self, body: bytes) -> Block | None:
        """The rows of a JSON body, if they are lists of numbers that need no further look."""
        numbers = self._decoder.decode(body) if self.takes_any_number else None
        return None if numbers is None else Block(numbers)

    def _pickers(self, key: Callable[[ColumnSchema], Any]) -> tuple[Picker, list[Any]]:
        labels = [itemgetter(key(column)) for column in self._labels]
        return _picker([key(column) for column in self._numbers]), labels

    def read(self, rows: list[Any], first: int = 0) -> Block:
        """`first` is the number by which a refusal names the first of these rows."""
        types = set(map(type, rows))
        if types == {list} and set(map(len, rows)) == {len(self._names)}:
            if self._lists_are_numbers:
                return Block(self._read_numbers(reduce(iadd, rows, []), len(rows), first))
            return self._pick(rows, *self._by_place, first)
        if types == {dict}:
            try:
                return self._pick(rows, *self._by_name, first)
            except KeyError:
                pass
        return self._pick(self._as_lists(rows, first), *self._by_place, first)

    def _as_lists(self, rows: list[Any], first: int) -> list[Sequence[Any]]:
        pickers: dict[tuple[str, ...], Picker] = {}
        lists: list[Sequence[Any]] = []
        for at, row in enumerate(rows, first):
            if isinstance(row, dict):
                if (keys := tuple(row)) not in pickers:
                    pickers[keys] = self._picker_for(keys, at)
                lists.append(pickers[keys](row))
            elif isinstance(row, list) and len(row) == len(self._names):
                lists.append(row)
            else:
                raise self._not_a_row(row, at)
        return lists

    def _picker_for(self, keys: Sequence[str], at: int) -> Picker:
        found = positions(self._columns, keys, f"Row {at} (from 0)")
        key_of = {column.name: keys[i] for column, i in zip(self._columns, found, strict=True)}
        return _picker([key_of[name] for name in self._names])

    def _not_a_row(self, row: object, at: int) -> InvalidInput:
        found = f"has {len(row)} values" if isinstance(row, list) else "is not an object or a list"
        names = ", ".join(self._names[:30]) + ", …" * (len(self._names) > 30)
        return InvalidInput(
            "ragged_row",
            f"Row {at} (from 0) {found}; give an object, or a list of {len(self._names)}: {names}.",
        )

    def _pick(self, rows: Sequence[Any], numbers: Picker, labels: list[Any], first: int) -> Block:
        pairs = zip(self._labels, labels, strict=True)
        return Block(
            self._read_numbers(reduce(iadd, map(numbers, rows), []), len(rows), first),
            [_read_labels(column, list(map(pick, rows)), first) for column, pick in pairs],
        )

    def _read_numbers(self, cells: list[Any], count: int, first: int) -> Floats:
        """`cells` holds the rows one after another."""
        width = len(self._numbers)
        values = finite_floats(cells) if self._is_plain else None
        if values is None:
            values = np.empty((count, width))
            for at, column in enumerate(self._numbers):
                values[:, at] = _read_column(column, cells[at::width], first)
        else:
            values = values.reshape(count, width)
        for at, marked in self._marked:
            values[np.isin(values[:, at], marked), at] = np.nan
        return values


def _read_column(column: ColumnSchema, cells: list[Any], first: int) -> Floats:
    is_number = column.type == "number"
    is_share = column.unit in SHARES
    floats = finite_floats(cells) if is_number else None
    if floats is not None and not (is_share and floats[np.abs(floats) < 1].any()):
        return floats
    known: dict[str, float] = {}
    values = []
    for at, cell in enumerate(cells, first):
        if cell is None:
            value = math.nan
        elif is_number and not is_share and type(cell) is float:
            value = cell if cell == cell else math.inf
        else:
            text = json_text(cell) or ""
            if text not in known:
                reading = spelling.read(text, column.markers, column.date_format)
                known[text] = spelling.value_in(column, reading)
            value = known[text]
        if math.isinf(value):
            raise spelling.misfit(column, json_text(cell) or "", f"row {at} (from 0)")
        values.append(value)
    return np.array(values)


def _read_labels(column: ColumnSchema, cells: list[Any], first: int) -> Labels:
    if len(cells) == 1 and type(cells[0]) is str and len(cells[0]) < 100 and column.type != "text":
        return _single_label(cells[0], column.markers)
    if (texts := _distinct_texts(cells)) is None:
        cells = [_scalar_text(column, cell, at) for at, cell in enumerate(cells, first)]
        texts = list(dict.fromkeys(cells))
    if len(longest := max(filter(None, texts), key=len, default="")) > MAX_CELL_CHARACTERS:
        raise cell_too_long(first + cells.index(longest))
    if column.type == "text":
        return encode(cells)
    labels = encode([text and spelling.label(text, column.markers) for text in texts])
    code_of = dict(zip(texts, labels.codes.tolist(), strict=True))
    return Labels(np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells)), labels.values)


def _distinct_texts(cells: list[Any]) -> list[str | None] | None:
    """None unless every cell is a string or null."""
    try:
        distinct = list(dict.fromkeys(cells))
    except TypeError:
        return None
    return distinct if set(map(type, distinct)) <= {str, type(None)} else None


@lru_cache(maxsize=4096)
def _single_label(text: str, markers: tuple[str, ...]) -> Labels:
    """One-row requests repeat a few values, and making their arrays is most of the cost."""
    labels = encode([spelling.label(text, markers)])
    labels.codes.setflags(write=False)
    return labels


def _scalar_text(column: ColumnSchema, cell: object, at: int) -> str | None:
    if isinstance(cell, list | dict) or (isinstance(cell, float) and not math.isfinite(cell)):
        raise InvalidInput(
            "not_a_label",
            f"Column {column.name!r} has {spelling.quoted(json_text(cell) or '')} in row {at} "
            "(from 0); give a string, a finite number or a boolean.",
        )
    return json_text(cell)
