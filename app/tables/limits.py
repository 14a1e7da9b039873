"""The sizes past which a table is refused."""

from app.errors import TooLarge

MEGABYTE = 2**20
MAX_COLUMNS = 10_000
MAX_CELL_CHARACTERS = 100_000
MAX_LINE_LENGTH = 16 * MEGABYTE
MAX_JSON_BYTES = 256 * MEGABYTE
"""A JSON file is read whole, unlike JSON Lines."""
MAX_UNPACKED_BYTES = 512 * MEGABYTE
"""A workbook is read whole too."""
MAX_SHEET_CELLS = 20_000_000
"""Counted from A1 to the last filled row and column, since a sheet is held as a full rectangle."""
MAX_PARQUET_CELLS = 2_000_000_000
"""A small file can unpack to any size."""
MAX_CELLS_PER_KEY = 100
"""JSON rows with different keys make a table far larger than the file, mostly of gaps."""
MAX_SPARSE_CELLS = 10 * 2**20
"""A table up to this size may be as sparse as it likes."""


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise TooLarge(
            "too_many_columns",
            f"The table has {columns:,} columns and the limit is {MAX_COLUMNS:,}; send fewer.",
        )


def check_density(cells: int, keyed_cells: int) -> None:
    if cells > MAX_SPARSE_CELLS and cells > MAX_CELLS_PER_KEY * keyed_cells:
        raise TooLarge("too_sparse", "Over 99% of the cells have no key; give rows the same keys.")


def cell_too_long(row: int) -> TooLarge:
    return TooLarge(
        "cell_too_long",
        f"A cell in row {row} is longer than the limit of {MAX_CELL_CHARACTERS:,} characters; "
        "shorten it, or close a quote that was left open.",
    )
