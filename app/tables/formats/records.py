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
from app.tables.limits import MAX_JSON_BYTES, MEGABYTE, check_density, check_width
from app.tables.options import ReadOptions
from app.tables.sheet import Chunk, Expected, Sheet, empty_table, rows_per_block
from app.tables.values.cells import Cells

Record = dict[str, Any]
Records = Callable[[], Iterable[Any]]
"""Gives the rows from the first each time, since a large file is passed over and not held."""


def read(source: Path, options: ReadOptions, wanted: Sequence[ColumnSchema]) -> Sheet:
    if _is_json_lines(source, options.encoding):
        return _sheet(partial(_decoded_lines, source, options.encoding))
    if source.stat().st_size > MAX_JSON_BYTES:
        raise TooLarge(
            "json_too_large",
            f"A JSON file may hold {MAX_JSON_BYTES // MEGABYTE} MB; send JSON Lines or CSV.",
        )
    with open_text(source, options.encoding) as stream:
        rows = _rows_of(_decode(stream.read(), "The file"))
    if wanted and all(isinstance(row, list) for row in rows):
        rows = _named_by(wanted, rows)
    return read_records(rows)


def read_records(rows: Sequence[Any]) -> Sheet:
    """Rows that are already decoded, such as those in a request's body."""
    return _sheet(lambda: rows)


def _is_json_lines(source: Path, encoding: str) -> bool:
    """Whether the first line is a whole object, and another follows it."""
    with open_text(source, encoding) as stream:
        opening = stream.read(MEGABYTE).lstrip()
    first, _, rest = opening.partition("\n")
    is_object = first.startswith("{") and first.rstrip().endswith("}")
    return is_object and rest.lstrip().startswith("{")


def _decoded_lines(source: Path, encoding: str) -> Iterator[Any]:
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
    """A document is a list of rows, an object with such a list as `rows`, or one flat row."""
    if isinstance(document, list):
        return document
    rows = document.get("rows")
    if isinstance(rows, list):
        if unknown := sorted(document.keys() - {"rows"}):
            raise InvalidInput("unknown_key", f'Remove {unknown[0]!r}; only "rows" is expected.')
        return rows
    is_nested = any(isinstance(value, list | dict) for value in document.values())
    if is_nested or "rows" in document:
        raise InvalidInput("not_rows", 'Send JSON as [{…}, {…}] or as {"rows": [{…}, {…}]}.')
    return [document]


def _named_by(wanted: Sequence[ColumnSchema], rows: list[list[Any]]) -> list[Record]:
    """A row that is a list holds a model's columns in order."""
    names = list(dict.fromkeys(column.name for column in wanted))
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise InvalidInput(
                "ragged_row", f"Row {number} has {len(row)} values; give one for each of {names}."
            )
    return [dict(zip(names, row, strict=True)) for row in rows]


def _sheet(records: Records) -> Sheet:
    all_keys, row_count = _scan_keys(records())
    keys_by_column = _group_keys(all_keys, records)
    names = [keys[0] for keys in keys_by_column]
    size = rows_per_block(len(names))

    def read_all(_expected: Expected) -> Iterator[Chunk]:
        rest = iter(records())
        for start in range(0, row_count, size):
            rows = list(islice(rest, size))
            columns = [Cells.of_json(_column(rows, keys)) for keys in keys_by_column]
            yield Chunk(columns, np.arange(len(rows)) + start + 1)

    head = next(read_all([]))
    return Sheet(names, head, read_all if row_count > size else None)


def _scan_keys(records: Iterable[Any]) -> tuple[list[str], int]:
    """Every key, in order of first use, and the number of rows."""
    keys: dict[str, None] = {}
    row_count = 0
    keyed_cells = 0
    for row_count, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InvalidInput(
                "not_rows",
                f'Row {row_count} is not an object; write each as {{"column": value, …}}.',
            )
        keyed_cells += len(record)
        if not record.keys() <= keys.keys():
            keys = dict.fromkeys(chain(keys, record))
            check_width(len(keys))
    if not keys:
        raise empty_table()
    check_density(row_count * len(keys), keyed_cells)
    return list(keys), row_count


def _group_keys(keys: list[str], records: Records) -> list[list[str]]:
    """Each column's keys. `Area` and `area` are one column, unless some row has both."""
    if len(set(map(loosely, keys))) == len(keys):
        return [[key] for key in keys]
    in_one_row: set[str] = set()
    for record in records():
        counts = Counter(map(loosely, record))
        in_one_row.update(loose for loose, count in counts.items() if count > 1)
    groups: dict[str, list[str]] = {}
    for key in keys:
        identity = key if loosely(key) in in_one_row else loosely(key)
        groups.setdefault(identity, []).append(key)
    return list(groups.values())


def _column(rows: list[Record], keys: list[str]) -> list[Any]:
    if len(keys) == 1:
        return list(map(dict.get, rows, repeat(keys[0])))
    return [_first_present(row, keys) for row in rows]


def _first_present(row: Record, keys: list[str]) -> Any:
    return next((row[key] for key in keys if key in row), None)
