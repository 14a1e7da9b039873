"""Fast paths for the rows that most requests hold.

Each gives the very block that the general path would, or None, which sends the rows down that
path. So none refuses anything, and what a cell means is always asked of `values`.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, reduce
from operator import iadd, itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.engine.base import Floats
from app.engine.data.table import Block, ColumnSchema, Labels
from app.errors import InvalidInput
from app.tables import matching
from app.tables.limits import MAX_CELL_CHARACTERS
from app.tables.rows.number_lists import MatrixDecoder, to_floats, unless_infinite
from app.tables.values import spelling
from app.tables.values.cells import (
    Cells,
    are_texts,
    encode,
    has_native_rules,
    json_text,
    native_values,
)

# These bound the memory that remembering what senders repeat can take.
MOST_KEY_SETS = 16
MOST_KEY_CHARACTERS = 20_000
MOST_LABELS = 4096
LONGEST_LABEL = 100

FEW_NUMERALS = 64
"""The general path is quicker for a longer column of numbers that are sent as text."""


class Pickers(NamedTuple):
    """Take the model's cells out of a row."""

    numbers: Callable[[Any], Sequence[Any]]
    labels: list[Callable[[Any], Any]]
    used: int
    """How many of the row's cells they take."""


class Shortcuts:
    def __init__(self, columns: Sequence[ColumnSchema]) -> None:
        self._columns = columns
        self._numbers = [column for column in columns if column.is_numeric]
        self._labels = [column for column in columns if not column.is_numeric]
        self._has_dates = any(column.type == "date" for column in columns)
        self._only_numbers = not (self._labels or self._has_dates)
        self._ruled = [(at, c) for at, c in enumerate(self._numbers) if has_native_rules(c)]
        self._pickers_by_keys: dict[frozenset[str], Pickers] = {}

    def json_body(self, content: bytes) -> Block | None:
        """For `{"rows": [[…], …]}` with nothing but numbers, which is never made into lists."""
        if not self._only_numbers or self._ruled:
            return None
        numbers = self._decoder.decode(content)
        return None if numbers is None else Block(numbers)

    def matrix(self, cells: NDArray[Any]) -> Block | None:
        """For an array of integers or floats."""
        if not self._only_numbers or cells.dtype.kind not in "fiu":
            return None
        numbers = unless_infinite(cells.astype(np.float64))
        if numbers is None or not self._apply_native_rules(numbers):
            return None
        return Block(numbers)

    def json_rows(self, rows: list[Any]) -> Block | None:
        """For all lists or all objects, where no cell is refused or depends on another."""
        try:
            types = set(map(type, rows))
            if types == {list}:
                return self._lists(rows)
            if types == {dict}:
                return self._picked(rows, self._object_pickers(rows))
        except (KeyError, InvalidInput):
            pass  # The general path finds the first fault, and words it.
        return None

    def _lists(self, rows: list[list[Any]]) -> Block | None:
        pickers = self._list_pickers
        if set(map(len, rows)) != {pickers.used}:
            return None
        if self._labels:
            return self._picked(rows, pickers)
        numbers = self._read_numbers(reduce(iadd, rows, []), len(rows))
        return None if numbers is None else Block(numbers)

    def _picked(self, rows: list[Any], pickers: Pickers) -> Block | None:
        numbers = self._read_numbers(reduce(iadd, map(pickers.numbers, rows), []), len(rows))
        if numbers is None:
            return None
        labels = []
        for column, pick in zip(self._labels, pickers.labels, strict=True):
            found = _read_labels(column, list(map(pick, rows)))
            if found is None:
                return None
            labels.append(found)
        return Block(numbers, labels)

    def _object_pickers(self, rows: list[dict[str, Any]]) -> Pickers:
        """Keys that match among those of all rows match in each row that has them."""
        keys = frozenset(rows[0])
        pickers = self._pickers_for(keys)
        if len(rows) > 1 and sum(map(len, rows)) > len(rows) * pickers.used:
            return self._pickers_for(keys.union(*rows))
        return pickers

    def _pickers_for(self, keys: frozenset[str]) -> Pickers:
        if known := self._pickers_by_keys.get(keys):
            return known
        names = list(keys)
        places = matching.positions(self._columns, names, "A row")
        pickers = self._pickers([names[place] for place in places])
        if sum(map(len, keys)) <= MOST_KEY_CHARACTERS:
            if len(self._pickers_by_keys) >= MOST_KEY_SETS:
                self._pickers_by_keys.clear()
            self._pickers_by_keys[keys] = pickers
        return pickers

    @cached_property
    def _list_pickers(self) -> Pickers:
        return self._pickers(matching.list_positions(self._columns))

    def _pickers(self, keys: Sequence[str | int]) -> Pickers:
        """`keys` has each column's key in an object, or its place in a list."""
        pairs = list(zip(self._columns, keys, strict=True))
        return Pickers(
            numbers=_getter([key for column, key in pairs if column.is_numeric]),
            labels=[itemgetter(key) for column, key in pairs if not column.is_numeric],
            used=len(set(keys)),
        )

    @cached_property
    def _decoder(self) -> MatrixDecoder:
        return MatrixDecoder(len(self._columns))

    def _read_numbers(self, cells: list[Any], count: int) -> Floats | None:
        """`cells` holds the rows one after another."""
        width = len(self._numbers)
        floats = None if self._has_dates else to_floats(cells)
        if floats is not None:
            numbers = floats.reshape(count, width)
            return numbers if self._apply_native_rules(numbers) else None
        numbers = np.empty((count, width))
        for at, column in enumerate(self._numbers):
            values = _read_column(column, cells[at::width])
            if values is None:
                return None
            numbers[:, at] = values
        return numbers

    def _apply_native_rules(self, numbers: Floats) -> bool:
        """Changes `numbers` in place, and says whether all of them fit their columns."""
        for at, column in self._ruled:
            values = unless_infinite(native_values(column, numbers[:, at]))
            if values is None:
                return False
            numbers[:, at] = values
        return True


def _getter(keys: Sequence[Any]) -> Callable[[Any], Sequence[Any]]:
    if len(keys) > 1:
        return itemgetter(*keys)
    return lambda row: [row[key] for key in keys]


def _read_column(column: ColumnSchema, cells: list[Any]) -> Floats | list[float] | None:
    """For a column that is all numbers or all text, apart from gaps."""
    floats = to_floats(cells) if column.type == "number" else None
    if floats is not None and has_native_rules(column):
        return unless_infinite(native_values(column, floats))
    if floats is not None:
        return floats
    if column.type == "number" and len(cells) > FEW_NUMERALS:
        return None
    if not are_texts(cells):
        return None
    value_of = {}
    for text in set(cells):
        reading = spelling.read(text or "", column.markers, column.date_format)
        value = spelling.value_in(column, reading)
        if math.isinf(value) or spelling.depends_on_other_cells(column, reading):
            return None
        value_of[text] = value
    return [value_of[text] for text in cells]


def _read_labels(column: ColumnSchema, cells: list[Any]) -> Labels | None:
    first = cells[0]
    is_one_label = len(cells) == 1 and type(first) is str and column.type != "text"
    if is_one_label and len(first) < LONGEST_LABEL:
        return _single_label(first, column.markers)
    texts = encode(cells if are_texts(cells) else list(map(json_text, cells)))
    if max(map(len, texts.values), default=0) > MAX_CELL_CHARACTERS:
        return None
    return texts if column.type == "text" else Cells(text=texts).to_labels(column)


@lru_cache(maxsize=MOST_LABELS)
def _single_label(text: str, markers: tuple[str, ...]) -> Labels:
    """One-row requests repeat a few values, and making their arrays is most of the cost."""
    labels = encode([spelling.label(text, markers)])
    labels.codes.setflags(write=False)
    return labels
