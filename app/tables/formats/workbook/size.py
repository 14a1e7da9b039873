"""Refuses a workbook that would not fit in memory, before it is loaded."""

import re
import zipfile
from pathlib import Path
from typing import IO

import polars as pl

from app.errors import TooLarge
from app.tables.limits import MAX_SHEET_CELLS, MAX_UNPACKED_BYTES, MEGABYTE

FILLED_CELL = r"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]+[0-9]+)["'][^>/]*>"""
"""The opening tag of a cell that has content, and in it the cell's address."""
NOT_A_SHEET = re.compile(r"\.(rels|png|jpe?g|bin)$|sharedStrings")
SCAN_BYTES = 8 * MEGABYTE
LONGEST_TAG = 200
"""This much of each part is scanned again with the next, for a tag that was cut in two."""
MOST_LETTERS = 8
"""A column with this many is far past the limit, so more need not be read."""


def check_size(source: Path) -> None:
    """A sheet is held as a full rectangle, so one far-off cell costs as much as a huge table."""
    if not zipfile.is_zipfile(source):  # xls, which is not packed.
        if source.stat().st_size > MAX_UNPACKED_BYTES:
            raise _too_large()
        return
    with zipfile.ZipFile(source) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise _too_large()
        cells = 0
        for name in archive.namelist():
            if not NOT_A_SHEET.search(name):
                with archive.open(name) as member:
                    cells = max(cells, _spanned_cells(member))
    if cells > MAX_SHEET_CELLS:
        raise _too_large()


def _too_large() -> TooLarge:
    return TooLarge(
        "workbook_too_large",
        f"A workbook may unpack to {MAX_UNPACKED_BYTES // MEGABYTE} MB, and a sheet may span "
        f"{MAX_SHEET_CELLS:,} cells from A1; clear far-off cells, or send CSV or Parquet.",
    )


def _spanned_cells(member: IO[bytes]) -> int:
    """From A1 to the last filled row and column."""
    rows = 0
    columns = 0
    tail = ""
    while data := member.read(SCAN_BYTES):
        xml = tail + data.decode("latin-1")
        tail = xml[-LONGEST_TAG:]
        tags = pl.Series([xml]).str.extract_all(FILLED_CELL).explode().drop_nulls()
        addresses = tags.str.extract(FILLED_CELL)
        row_numbers = addresses.str.extract("([0-9]+)").cast(pl.Float64)
        rows = max(rows, int(row_numbers.to_numpy().max(initial=0)))
        for letters in addresses.str.strip_chars_end("0123456789").unique():
            columns = max(columns, _column_number(letters))
    return rows * columns


def _column_number(letters: str) -> int:
    """A is 1, Z is 26 and AA is 27."""
    number = 0
    for letter in letters[-MOST_LETTERS:].upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
