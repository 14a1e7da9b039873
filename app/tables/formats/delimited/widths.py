"""How many fields a record should have, and what becomes of one with fewer or more."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.errors import InvalidInput
from app.tables.layout.grid import SAMPLE_ROWS, Grid, is_blank
from app.tables.sheet import Chunk
from app.tables.values.cells import Cells
from app.tables.values.spelling import quoted, trim

ONE_COLUMN = "\x1f"
"""The separator of a table of one column: a character that text does not contain."""


def usual_width(grid: Grid) -> int:
    """The commonest number of fields; of equally common ones, the largest."""
    counts = Counter(len(row) for row in grid if not is_blank(row))
    return max(counts, key=lambda width: (counts[width], width), default=0)


@dataclass(frozen=True)
class RecordFormat:
    separator: str
    width: int
    """How many columns there are."""
    named: int
    """How many fields a row must have; the columns past them have no name."""
    fields: int
    """How many fields most rows have, with any empty ones at their end."""

    @classmethod
    def of(cls, separator: str, header: Sequence[str] | None, body: Grid) -> "RecordFormat":
        usual = usual_width(body[:SAMPLE_ROWS])
        if header is None:
            return cls(separator, width=usual, named=usual, fields=usual)
        named = max(number for number, name in enumerate(header, 1) if trim(name))
        # An unnamed column at the end counts if both the header and the rows have a field for it.
        width = max(named, min(usual, len(header)))
        return cls(separator, width=width, named=named, fields=max(usual, width))

    def padded(self, fields: Sequence[str]) -> list[str]:
        """One for each column."""
        lacking = self.width - len(fields)
        return [*fields[: self.width], *[""] * lacking]

    def chunk(self, records: list[list[str]], first_row: int) -> Chunk:
        even = [
            record if len(record) == self.width else self._evened(record, row)
            for row, record in enumerate(records, first_row)
        ]
        columns = zip(*even, strict=True) if even else [()] * self.width
        cells = [Cells.of_text(column) for column in columns]
        return Chunk(cells, np.arange(len(even)) + first_row).without_blank_rows()

    def _evened(self, record: list[str], row: int) -> list[str]:
        if is_blank(record) or self._differs_only_by_blanks(record):
            return self.padded(record)
        separator = "," if self.separator == ONE_COLUMN else self.separator
        raise InvalidInput(
            "ragged_row",
            f"Row {row} ({quoted(separator.join(record))}) has {len(record)} fields where the "
            f"table has {self.width} columns; correct or remove it, quote cells that hold the "
            "separator, or send delimiter or header_row.",
        )

    def _differs_only_by_blanks(self, record: list[str]) -> bool:
        if len(record) < self.named:
            return False
        if len(record) == self.fields:
            return is_blank(record[self.width :])
        # In a row of unusual length, a cell past the named columns may have been pushed there.
        return is_blank(record[self.named :])
