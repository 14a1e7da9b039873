"""Tells the formats apart by their content."""

import re
from collections.abc import Sequence
from pathlib import Path

from app.engine.data.table import ColumnSchema
from app.errors import InvalidInput
from app.tables.formats.delimited import read_delimited
from app.tables.formats.records import read_json
from app.tables.formats.text import open_text
from app.tables.options import ReadOptions
from app.tables.sheet import Sheet

PARQUET = b"PAR1\x15"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# A header may start with a bracket, as in `[kg],price`, so the next sign must be JSON's too.
JSON = re.compile(r'\s*+(?:(?://|/\*|```).*+\s++)*+(?:\{\s*(?:["\'}]|$)|\[\s*(?:[\[\]{]|$))')
MARKUP = re.compile(r"\s*<(?:\?xml|!doctype|html|table)|%PDF", re.IGNORECASE)


def open_sheet(source: Path, options: ReadOptions, wanted: Sequence[ColumnSchema] = ()) -> Sheet:
    """`wanted` holds a model's columns when the file is for predicting."""
    with source.open("rb") as file:
        signature = file.read(len(PARQUET))
    if signature == PARQUET:
        from app.tables.formats.parquet import read_parquet

        return read_parquet(source)
    if signature.startswith(WORKBOOKS):
        from app.tables.formats.workbook import read_workbook

        return read_workbook(source, options, wanted)
    with open_text(source, options.encoding) as stream:
        opening = stream.read(1024)
    if JSON.match(opening):
        return read_json(source, options.encoding, wanted)
    if MARKUP.match(opening):
        raise InvalidInput(
            "unknown_format", "HTML, XML and PDF are not read; send CSV, Parquet, Excel or JSON."
        )
    return read_delimited(source, options, wanted)
