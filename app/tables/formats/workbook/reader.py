"""A workbook as a sheet. The library gives a column one type, so cells are loaded as several."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import fastexcel
import numpy as np
import polars as pl

from app.engine.data.table import ColumnSchema
from app.errors import InvalidInput
from app.tables.formats.frames import encode
from app.tables.formats.workbook.choice import Worksheet, choose_sheet, load_sheet
from app.tables.formats.workbook.size import check_size
from app.tables.layout.grid import sample_rows
from app.tables.layout.header import find_layout
from app.tables.options import ReadOptions
from app.tables.sheet import Chunk, Expected, Sheet, brief_reason, rows_per_block
from app.tables.values.cells import Cells

PRINTED_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]*[1-9])?$"
"""How the library prints a cell that is a number. Any other spelling was typed as text."""
COMMA_STYLE = r"^-?[0-9. ]+,[0-9]+$|^[0-9]+(\.[0-9]{3}){2}$"
"""Text such as 2,5 or 1.234.567, which suggests that a point separates thousands."""
DAY_OF_BARE_TIMES = "1899-12-31 "
"""A time of day is stored as a moment on the day before the calendar starts."""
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


def read(source: Path, options: ReadOptions, wanted: Sequence[ColumnSchema]) -> Sheet:
    try:
        check_size(source)
        book = fastexcel.read_excel(source.read_bytes())
        worksheet, notices = choose_sheet(book, options.sheet)
        numbers = _numbers(book, worksheet, options, wanted)
    except DAMAGE as error:
        raise InvalidInput(
            "broken_file",
            f"The file cannot be read as an Excel workbook ({brief_reason(error)}); save it again "
            "with no password, or unpack it if it is an archive.",
        ) from None
    text = worksheet.text
    grid = text.head(sample_rows(options)).fill_null("").rows()
    layout = find_layout(grid, options, wanted)
    size = rows_per_block(text.width)

    def chunk_from(start: int) -> Chunk:
        return _chunk(text.slice(start, size), numbers.slice(start, size), start + 1)

    def read_all(_expected: Expected) -> Iterator[Chunk]:
        return map(chunk_from, range(layout.start, text.height, size))

    is_whole = text.height <= layout.start + size
    return Sheet(
        header=layout.header or [""] * text.width,
        head=chunk_from(layout.start),
        read_all=None if is_whole else read_all,
        notices=[*notices, *layout.notices],
    )


def _numbers(
    book: fastexcel.ExcelReader,
    worksheet: Worksheet,
    options: ReadOptions,
    wanted: Sequence[ColumnSchema],
) -> pl.DataFrame:
    """The cells that are numbers, at full precision, which their text does not have.

    The library also reads booleans and text like 2E3 or 1.234 as floats. Those are left to the
    rules for text. Only a number reads as a boolean too, so a third pass finds the 1.234 that is
    text, where the sheet or the model suggests that a point separates thousands.
    """
    name, text = worksheet
    floats = load_sheet(book, name, "float").to_polars()
    is_number = text.select(pl.all().str.contains(PRINTED_NUMBER)).get_columns()
    is_comma_style = text.select(pl.all().str.contains(COMMA_STYLE))
    marks = [options.decimal, *(column.decimal for column in wanted)]
    if "," in marks or any(column.any() for column in is_comma_style):
        booleans = load_sheet(book, name, "boolean").to_polars()
        is_number = [
            mask & flags.is_not_null() for mask, flags in zip(is_number, booleans, strict=True)
        ]
    return pl.select(
        pl.when(mask).then(values).alias(values.name)
        for mask, values in zip(is_number, floats, strict=True)
    )


def _chunk(text: pl.DataFrame, numbers: pl.DataFrame, first_row: int) -> Chunk:
    columns = list(map(_cells, text.get_columns(), numbers.get_columns()))
    return Chunk(columns, np.arange(text.height) + first_row).without_blank_rows()


def _cells(text: pl.Series, numbers: pl.Series) -> Cells:
    if numbers.count() == text.count():
        return Cells(numbers.to_numpy())
    rest = pl.select(pl.when(numbers.is_null()).then(text)).to_series()
    labels = encode(rest.str.strip_prefix(DAY_OF_BARE_TIMES))
    if numbers.count() == 0:
        return Cells(text=labels)
    return Cells(numbers.to_numpy(), labels)
