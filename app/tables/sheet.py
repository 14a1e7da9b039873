"""What every format's reader gives: column names, and untyped cells a chunk at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from app.engine.base import Integers, Mask
from app.engine.data.table import Block, ColumnSchema, Labels
from app.errors import InvalidInput, Notice
from app.tables.limits import MAX_CELL_CHARACTERS, cell_too_long, check_width
from app.tables.values.cells import Cells
from app.tables.values.spelling import trim

BLOCK_CELLS = 2**20
"""Read and stored at a time, which bounds the memory that a table of any length takes."""
LONGEST_REASON = 200


def rows_per_block(width: int) -> int:
    return max(BLOCK_CELLS // max(width, 1), 1)


def positional_name(at: int) -> str:
    """What a column with no name is called: c1, c2, …"""
    return f"c{at + 1}"


@dataclass(frozen=True, slots=True)
class Chunk:
    """Some rows before they have types. With a schema, `to_block` makes a `Block` of them."""

    columns: Sequence[Cells]
    rows: Integers
    """Each row's number in the file, from 1, as a spreadsheet would show it."""

    def __post_init__(self) -> None:
        for cells in self.columns:
            if cells.text is not None:
                self._check_lengths(cells.text)

    def _check_lengths(self, text: Labels) -> None:
        if max(map(len, text.values), default=0) > MAX_CELL_CHARACTERS:
            longest = max(text.values, key=len)
            first = np.argmax(text.codes == text.values.index(longest))
            raise cell_too_long(int(self.rows[first]))

    def __len__(self) -> int:
        return len(self.rows)

    def place(self, row: int) -> str:
        return f"row {self.rows[row]}"

    def take(self, rows: Mask | slice) -> "Chunk":
        return Chunk([cells.take(rows) for cells in self.columns], self.rows[rows])

    def filled_rows(self) -> Mask:
        """In a table of one column a blank row is a gap, and dropping it would shift the rest."""
        if len(self.columns) == 1:
            return np.ones(len(self), bool)
        filled = np.zeros(len(self), bool)
        for cells in self.columns:
            if filled.all():
                break
            filled |= cells.is_filled()
        return filled

    def without_blank_rows(self) -> "Chunk":
        filled = self.filled_rows()
        return self if filled.all() else self.take(filled)


def to_block(
    chunk: Chunk, wanted: Iterable[tuple[int, ColumnSchema]], *, verbatim_text: bool
) -> Block:
    """The columns at the given positions, each read by its schema."""
    numbers = []
    labels = []
    for position, column in wanted:
        cells = chunk.columns[position]
        if column.is_numeric:
            numbers.append(cells.to_numbers(column, chunk.place))
        elif verbatim_text and column.type == "text":
            labels.append(cells.verbatim())
        else:
            labels.append(cells.to_labels(column))
    by_column = np.array(numbers, dtype=float).reshape(len(numbers), len(chunk))
    return Block(by_column.T, labels)


Expected = Sequence[ColumnSchema | None]
"""What each column is thought to hold, so that a reader can parse its plain cells in bulk."""


@dataclass(frozen=True)
class Sheet:
    header: Sequence[str]
    """The names as written; empty where a column has none."""
    head: Chunk
    """The first rows, with nothing parsed in bulk."""
    read_all: Callable[[Expected], Iterator[Chunk]] | None = None
    """Reads every row, from the first. None if `head` is the whole table."""
    delimiter: str | None = None
    notices: list[Notice] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_width(len(self.header))

    @property
    def is_headerless(self) -> bool:
        return not any(map(trim, self.header))

    @property
    def names(self) -> list[str]:
        """A column with no name is called after its position."""
        names = [trim(name) for name in self.header]
        taken = set(names)
        for at, name in enumerate(names):
            if not name:
                made = positional_name(at)
                names[at] = f"{made} (unnamed)" if made in taken else made
        return names

    def chunks(self, expected: Expected) -> Iterator[Chunk]:
        """Every row, in chunks that are not empty."""
        chunks = _one_ahead(self.read_all(expected)) if self.read_all else [self.head]
        return (chunk for chunk in chunks if len(chunk))


def _one_ahead(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Parse the next chunk while the caller works on this one."""
    reader = ThreadPoolExecutor(1)
    try:
        coming = reader.submit(next, chunks, None)
        while True:
            chunk = coming.result()
            if chunk is None:
                return
            coming = reader.submit(next, chunks, None)
            yield chunk
    finally:
        # After a refusal the garbage collector runs this, where joining a thread can deadlock.
        reader.shutdown(wait=False)


def brief_reason(error: BaseException) -> str:
    """What a library says of a damaged file, short enough to quote in a refusal."""
    first_line = str(error).partition("\n")[0]
    return first_line[:LONGEST_REASON]


def empty_table() -> InvalidInput:
    return InvalidInput("empty_table", "The table is empty; send at least one row of data.")


def repeated_column(name: str, names: Sequence[str]) -> InvalidInput:
    first, second, *_ = (number for number, other in enumerate(names, 1) if other == name)
    return InvalidInput(
        "repeated_column",
        f"Columns {first} and {second} are both named {name!r}; rename one, or send header_row "
        "if that row is not the header.",
    )
