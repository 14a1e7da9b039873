"""Excel workbooks, xlsx and xls."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

import fastexcel
import numpy as np
import polars as pl

from app.engine.data.table import ColumnSchema
from app.errors import InvalidInput, Notice, TooLarge
from app.tables.formats.frames import encode
from app.tables.layout.grid import SAMPLE_ROWS
from app.tables.layout.header import find_layout
from app.tables.limits import MAX_SHEET_CELLS, MAX_UNPACKED_BYTES, MEGABYTE, check_width
from app.tables.options import ReadOptions
from app.tables.sheet import Chunk, Expected, Sheet, empty_table, rows_per_block
from app.tables.values.cells import Cells

FILLED_CELL = r"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]+[0-9]+)["'][^>/]*>"""
PRINTED_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]*[1-9])?$"
"""How the library prints a cell that is a number. Any other spelling was typed as text."""
DAMAGE = (
    fastexcel.FastExcelError,
    pl.exceptions.PanicException,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


def read_workbook(source: Path, options: ReadOptions, wanted: Sequence[ColumnSchema]) -> Sheet:
    try:
        _check_size(source)
        book = fastexcel.read_excel(source.read_bytes())
        name, text, notices = _choose_sheet(book, options.sheet)
        numbers = _numbers(book, name, text, options)
    except DAMAGE as error:
        reason = str(error).partition("\n")[0][:200]
        raise InvalidInput(
            "broken_file",
            f"The file cannot be read as an Excel workbook ({reason}); save it again with no "
            "password, or unpack it if it is an archive.",
        ) from None
    sheet = _table(text, numbers, options, wanted)
    return replace(sheet, notices=[*notices, *sheet.notices])


def _table(
    text: pl.DataFrame, numbers: pl.DataFrame, options: ReadOptions, wanted: Sequence[ColumnSchema]
) -> Sheet:
    grid = text.head(SAMPLE_ROWS + (options.header_row or 0)).fill_null("").rows()
    layout = find_layout(grid, options, wanted)
    size = rows_per_block(text.width)

    def chunk(start: int) -> Chunk:
        part = text.slice(start, size)
        columns = list(map(_cells, part.get_columns(), numbers.slice(start, size).get_columns()))
        return Chunk(columns, np.arange(part.height) + start + 1).without_blank_rows()

    def read_all(_expected: Expected) -> Iterator[Chunk]:
        return map(chunk, range(layout.start, text.height, size))

    header = layout.header or [""] * text.width
    is_whole = text.height <= layout.start + size
    return Sheet(header, chunk(layout.start), None if is_whole else read_all, None, layout.notices)


def _cells(text: pl.Series, numbers: pl.Series) -> Cells:
    if numbers.null_count() == text.null_count():
        return Cells(numbers.to_numpy())
    rest = pl.select(pl.when(numbers.is_null()).then(text)).to_series()
    # A time of day is stored as a moment on the day before the calendar starts.
    labels = encode(rest.str.strip_prefix("1899-12-31 "))
    return Cells(numbers.to_numpy() if numbers.null_count() < len(numbers) else None, labels)


def _load(book: fastexcel.ExcelReader, name: str, kind: fastexcel.DType) -> pl.DataFrame:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()


def _numbers(
    book: fastexcel.ExcelReader, name: str, text: pl.DataFrame, options: ReadOptions
) -> pl.DataFrame:
    """The cells that are numbers, at full precision, which their text does not have.

    The library also reads booleans and text like 2E3 or 1.234 as floats. Those are left to the
    rules for text. Only a number reads as a boolean too, so a third pass finds the 1.234 that is
    text, where the sheet gives reason to think that a point separates thousands.
    """
    floats = _load(book, name, "float")
    keep = text.select(pl.all().str.contains(PRINTED_NUMBER))
    has_commas = text.select(pl.all().str.contains(r"^-?[0-9. ]+,[0-9]+$|^[0-9]+(\.[0-9]{3}){2}$"))
    if options.decimal == "," or any(column.any() for column in has_commas):
        flags = _load(book, name, "boolean")
        keep = pl.DataFrame([a & b.is_not_null() for a, b in zip(keep, flags, strict=True)])
    pairs = zip(keep, floats, strict=True)
    return pl.select(pl.when(mask).then(values).alias(values.name) for mask, values in pairs)


def _choose_sheet(
    book: fastexcel.ExcelReader, given: str | None
) -> tuple[str, pl.DataFrame, list[Notice]]:
    """Left to choose, the first visible sheet that holds a table and not just notes."""
    names = book.sheet_names if given is None else [_named_sheet(book.sheet_names, given)]
    filled = []
    for name in names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        check_width(sheet.width)
        if sheet.width and (given is not None or sheet.visible == "visible"):
            filled.append((name, sheet.to_polars()))
            if _holds_table(filled[-1][1]):
                filled = filled[-1:]
                break
    if not filled:
        raise empty_table()
    name, text = max(filled, key=lambda pair: pair[1].height * pair[1].width)
    others = ", ".join(repr(other) for other in names[:20] if other != name)
    message = f"Sheet {name!r} was read; send sheet to read one of {others}."
    return name, text, [Notice(code="sheet_chosen", message=message)] if others else []


def _holds_table(text: pl.DataFrame) -> bool:
    numeric = text.head(200).select(pl.all().cast(pl.Float64, strict=False).count()).row(0)
    return text.width > 1 and max(numeric) >= 5


def _named_sheet(names: list[str], given: str) -> str:
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    known = by_number | {name.strip().casefold(): name for name in names}
    if (name := known.get(given.strip().casefold())) is None:
        choices = ", ".join(map(repr, names[:20]))
        raise InvalidInput("unknown_sheet", f"There is no sheet {given!r}; choose from {choices}.")
    return name


def _check_size(source: Path) -> None:
    """A sheet is held as a full rectangle, so one far-off cell costs as much as a huge table."""
    unpacked = source.stat().st_size
    cells = 0
    if zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            for name in archive.namelist() if unpacked <= MAX_UNPACKED_BYTES else ():
                if not re.search(r"\.(rels|png|jpe?g|bin)$|sharedStrings", name):
                    with archive.open(name) as member:
                        cells = max(cells, _extent(member))
    if unpacked > MAX_UNPACKED_BYTES or cells > MAX_SHEET_CELLS:
        raise TooLarge(
            "workbook_too_large",
            f"A workbook may unpack to {MAX_UNPACKED_BYTES // MEGABYTE} MB, and a sheet may span "
            f"{MAX_SHEET_CELLS:,} cells from A1; clear far-off cells, or send CSV or Parquet.",
        )


def _extent(member: IO[bytes]) -> int:
    rows = 0
    columns = 0
    tail = ""
    while data := member.read(8 * MEGABYTE):
        xml = tail + data.decode("latin-1")
        tags = pl.Series([xml]).str.extract_all(FILLED_CELL).explode().drop_nulls()
        names = tags.str.extract(FILLED_CELL)
        tail = xml[-200:]
        numbers = names.str.extract("([0-9]+)").cast(pl.Float64)
        rows = max(rows, int(numbers.to_numpy().max(initial=0)))
        letters = names.str.strip_chars_end("0123456789").unique()
        columns = max([columns, *map(_column_number, letters)])
    return rows * columns


def _column_number(letters: str) -> int:
    return sum((int(letter, 36) - 9) * 26**place for place, letter in enumerate(letters[::-1][:8]))
