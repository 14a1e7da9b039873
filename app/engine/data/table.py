"""A table as the engine sees it: typed columns, in blocks of rows that can be read again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from pydantic import BaseModel, ConfigDict

from app.engine.base import Floats, Integers, Mask
from app.errors import InvalidInput, Notice

ColumnType = Literal["number", "category", "date", "text"]


class ColumnSchema(BaseModel):
    """How a column's cells are read. A model keeps it, so that nothing is guessed twice."""

    model_config = ConfigDict(frozen=True)

    name: str
    type: ColumnType
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the table showed or was given one."""
    grouped: bool = False
    """Whether the other mark is known to separate thousands, which settles `1,234`."""
    unit: str | None = None
    """A unit or currency sign that may stand beside the numbers."""
    date_format: str | None = None
    """A `strptime` pattern, which also settles whether the day or the month comes first."""
    markers: tuple[str, ...] = ()
    """Values that mean "missing", beside the usual ones."""
    headerless_width: int | None = None
    """How many columns the table had, if it had no header and so named them by position."""

    @property
    def is_numeric(self) -> bool:
        """Whether its cells are held in `Block.numbers`."""
        return self.type in ("number", "date")


class ColumnProfile(ColumnSchema):
    """A column and what it holds. Dates count seconds from 1970, UTC."""

    missing: int = 0
    min: float | None = None
    max: float | None = None
    mean: float | None = None
    distinct: int | None = None
    """Different values in a category, text or date column; in a large one, a lower bound."""
    unique: bool = False
    """A date column with no gaps and one row per value."""
    role: Literal["row_number", "identifier"] | None = None
    """Set where a number column names its rows instead of measuring them."""

    def to_schema(self) -> ColumnSchema:
        return ColumnSchema(**{name: getattr(self, name) for name in ColumnSchema.model_fields})


class TableProfile(BaseModel):
    model_config = ConfigDict(frozen=True)

    rows: int
    columns: list[ColumnProfile]
    warnings: list[Notice] = []


@dataclass(frozen=True, slots=True)
class Labels:
    """A category or text column: `values[code]` for each row, and code -1 for a gap."""

    codes: Integers
    values: Sequence[str]


@dataclass(frozen=True, slots=True)
class Block:
    """Some rows of the columns asked for, each of the two sorts in the order asked."""

    numbers: Floats
    """Shape (rows, number and date columns), float64, any memory order. A gap is NaN."""
    labels: Sequence[Labels] = ()

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Integers | Mask | slice) -> "Block":
        labels = [Labels(column.codes[rows], column.values) for column in self.labels]
        return Block(take_rows(self.numbers, rows), labels)


def take_rows(matrix: Floats, rows: Integers | Mask | slice) -> Floats:
    """`matrix[rows]`, gathered along memory, which is several times faster when column-major."""
    if isinstance(rows, slice):
        return matrix[rows]
    places = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
    if matrix.flags.f_contiguous:
        return matrix.T.take(places, axis=1).T
    return matrix[places]


class Table(Protocol):
    """Picklable, and safe to read from several threads."""

    @property
    def profile(self) -> TableProfile: ...

    @property
    def block_sizes(self) -> Sequence[int]: ...

    def block(self, index: int, names: Sequence[str]) -> Block:
        """The arrays may be read-only views of the stored table."""


def join_blocks(blocks: Sequence[Block]) -> Block:
    """One block that lists only the label values that its rows use."""
    numbers = np.concatenate([block.numbers for block in blocks])
    pieces_by_column = zip(*(block.labels for block in blocks), strict=True)
    return Block(numbers, [_join_labels(pieces) for pieces in pieces_by_column])


def _join_labels(pieces: Iterable[Labels]) -> Labels:
    """Each piece has codes of its own, so the values are numbered afresh as they are met."""
    code_of: dict[str, int] = {}
    codes = []
    for piece in pieces:
        used, positions = np.unique(piece.codes, return_inverse=True)
        recoded = [
            code_of.setdefault(piece.values[code], len(code_of)) if code >= 0 else -1
            for code in used.tolist()
        ]
        codes.append(np.array(recoded, dtype=np.int32)[positions])
    return Labels(np.concatenate(codes), list(code_of))


def loosely(text: str) -> str:
    """The form in which names and category values match when they do not match exactly."""
    return text.strip().casefold()


def match_name(wanted: str, names: Sequence[str]) -> str | None:
    """The name that is meant, whatever its case and surrounding spaces. An exact match wins."""
    if wanted in names:
        return wanted
    matches = [name for name in names if loosely(name) == loosely(wanted)]
    if len(matches) > 1:
        choices = " or ".join(map(repr, matches))
        raise InvalidInput(
            "ambiguous_column", f"{wanted!r} could mean {choices}; spell it exactly."
        )
    return matches[0] if matches else None
