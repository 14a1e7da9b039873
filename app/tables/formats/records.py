"""JSON and JSON Lines: a table as one object for each row."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import from_json

from app.engine.data.table import ColumnSchema, loosely
from app.errors import InvalidInput, TooLarge
from app.tables.formats.text import lines_of, open_text
from app.tables.limits import MAX_JSON_BYTES, MEGABYTE, check_width
from app.tables.sheet import Chunk, Expected, Sheet, empty_table, rows_per_block
from app.tables.values.cells import Cells

Record = dict[str, Any]
MOST_CELLS_PER_VALUE = 100


def read_json(source: Path, encoding: str, wanted: Sequence[ColumnSchema]) -> Sheet:
    if _is_json_lines(source, encoding):
        return _sheet(partial(_lines, source, encoding))
    if source.stat().st_size > MAX_JSON_BYTES:
        raise TooLarge(
            "json_too_large",
            f"A JSON file may hold {MAX_JSON_BYTES // MEGABYTE} MB; send JSON Lines or CSV.",
        )
    with open_text(source, encoding) as stream:
        rows = _rows_of(_decode(stream.read(), "The file"))
    if wanted and rows and all(isinstance(row, list) for row in rows):
        rows = _named(rows, list(dict.fromkeys(column.name for column in wanted)))
    return read_records(rows)


def read_records(rows: Sequence[Any]) -> Sheet:
    return _sheet(lambda: rows)


def _is_json_lines(source: Path, encoding: str) -> bool:
    with open_text(source, encoding) as stream:
        first, _, rest = stream.read(MEGABYTE).lstrip().partition("\n")
    return first[:1] == "{" and first.rstrip()[-1] == "}" and rest.lstrip()[:1] == "{"


def _lines(source: Path, encoding: str) -> Iterator[Any]:
    with open_text(source, encoding) as stream:
        for number, line in enumerate(lines_of(stream), 1):
            if not line.isspace():
                yield _decode(line, f"Line {number}")


def _decode(text: str, subject: str) -> Any:
    try:
        # NaN is not JSON, but it is what Python writes for a gap.
        return from_json(text, allow_inf_nan=True, cache_strings="keys")
    except (ValueError, TypeError) as error:
        raise InvalidInput("invalid_json", f"{subject} is not valid JSON: {error}.") from None


def _rows_of(document: Any) -> list[Any]:
    if isinstance(document, list):
        return document
    if isinstance(document.get("rows"), list):
        if unknown := sorted(document.keys() - {"rows"}):
            raise InvalidInput("unknown_key", f'Remove {unknown[0]!r}; only "rows" is expected.')
        return _rows_of(document["rows"])
    if "rows" in document or any(isinstance(value, list | dict) for value in document.values()):
        raise InvalidInput("not_rows", 'Send JSON as [{…}, {…}] or as {"rows": [{…}, {…}]}.')
    return [document]


def _named(rows: list[list[Any]], names: list[str]) -> list[Record]:
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise InvalidInput(
                "ragged_row", f"Row {number} has {len(row)} values; give one for each of {names}."
            )
    return [dict(zip(names, row, strict=True)) for row in rows]


def _sheet(records: Callable[[], Iterable[Any]]) -> Sheet:
    keys, count = _keys(records())
    spellings = _spellings(keys, records)
    names = [first for first, *_ in spellings]
    size = rows_per_block(len(names))

    def read_all(_expected: Expected) -> Iterator[Chunk]:
        rest = iter(records())
        for start in range(0, count, size):
            batch = list(islice(rest, size))
            columns = [Cells.of_json(_column(batch, keys)) for keys in spellings]
            yield Chunk(columns, np.arange(len(batch)) + start + 1)

    return Sheet(names, next(read_all([])), read_all if count > size else None)


def _spellings(keys: list[str], records: Callable[[], Iterable[Record]]) -> list[list[str]]:
    """Each column's keys. `Area` and `area` are one column, unless some row has both."""
    alike: dict[str, list[str]] = {}
    for key in keys:
        alike.setdefault(loosely(key), []).append(key)
    apart: set[str] = set()
    for record in records() if len(alike) < len(keys) else ():
        apart.update(name for name, count in Counter(map(loosely, record)).items() if count > 1)
    groups = ([key] if loosely(key) in apart else alike.pop(loosely(key), []) for key in keys)
    return [group for group in groups if group]


def _column(batch: list[Record], keys: list[str]) -> list[Any]:
    if len(keys) > 1:
        return [next((record[key] for key in keys if key in record), None) for record in batch]
    return list(map(dict.get, batch, repeat(keys[0])))


def _keys(records: Iterable[Any]) -> tuple[list[str], int]:
    """Every key, in order of first use, and the number of rows."""
    names: dict[str, None] = {}
    count = values = 0
    for count, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InvalidInput(
                "not_rows", f'Row {count} is not an object; write each as {{"column": value, …}}.'
            )
        values += len(record)
        if not record.keys() <= names.keys():
            names = dict.fromkeys(chain(names, record))
            check_width(len(names))
    if not names:
        raise empty_table()
    if count * len(names) > max(MOST_CELLS_PER_VALUE * values, 10 * MEGABYTE):
        raise TooLarge("too_sparse", "Over 99% of the cells have no key; give rows the same keys.")
    return list(names), count
