"""The one encoding: learned in training, replayed for every prediction."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from app.engine.base import Floats, Integers, Learned, Mask
from app.engine.data.inputs import CategoryInput, DateInput, Input, NumberInput
from app.engine.data.table import Block, ColumnSchema, Labels

# Encoded rows are handled in pieces of this many numbers, however wide the encoding is.
PIECE_CELLS = 2**21


def split_columns(block: Block, columns: Sequence[ColumnSchema]) -> list[Floats | Labels]:
    """The cells of each column of a block that was read by `columns`."""
    numbers = iter(block.numbers.T)
    labels = iter(block.labels)
    return [next(numbers) if column.is_numeric else next(labels) for column in columns]


class Encoding(Learned):
    inputs: list[Input]
    """One for each feature, in order."""

    @cached_property
    def columns(self) -> list[ColumnSchema]:
        return [feature.column for feature in self.inputs]

    @cached_property
    def terms(self) -> list[str]:
        """The name of each encoded column."""
        return [term for feature in self.inputs for term in feature.terms]

    @cached_property
    def owners(self) -> Integers:
        """The index of the feature behind each encoded column."""
        return np.repeat(np.arange(len(self.inputs)), [len(f.terms) for f in self.inputs])

    @cached_property
    def continuous(self) -> Mask:
        """Which encoded columns a basis may expand: numbers and date trends, not indicators."""
        measured = np.array([not isinstance(f, CategoryInput) for f in self.inputs])
        continuous: Mask = (np.diff(self.owners, prepend=-1) > 0) & measured[self.owners]
        return continuous

    def encode(self, block: Block, *, complete: bool = False) -> Floats:
        """Shape (rows, terms). Gaps and unseen values take the training average.

        `complete` promises that the numbers have no gaps. The result may be a read-only view.
        """
        if self._only_numbers and (complete or not np.isnan(block.numbers).any()):
            return block.numbers
        encoded = np.empty((len(block), len(self.terms)), order="F")
        encoded[:, self._number_terms] = self._filled(block.numbers[:, self._number_cells])
        for feature, terms, place in self._others:
            cells = block.numbers[:, place] if feature.column.is_numeric else block.labels[place]
            encoded[:, terms] = feature.encode(cells)  # type: ignore[arg-type]
        return encoded

    def pieces(self, rows: int) -> Iterator[slice]:
        step = max(1, PIECE_CELLS // max(1, len(self.terms)))
        return (slice(start, start + step) for start in range(0, rows, step))

    def split(self, block: Block) -> Iterable[Block]:
        """The block in pieces; a small one as it is."""
        if 0 < len(block) * len(self.terms) <= PIECE_CELLS:
            return (block,)
        return map(block.take, self.pieces(len(block)))

    def _filled(self, numbers: Floats) -> Floats:
        gaps = np.isnan(numbers)
        return np.where(gaps, self._means, numbers) if gaps.any() else numbers

    @cached_property
    def _is_number(self) -> Mask:
        return np.array([isinstance(feature, NumberInput) for feature in self.inputs])

    @cached_property
    def _only_numbers(self) -> bool:
        return bool(self._is_number.all())

    @cached_property
    def _means(self) -> Floats:
        return np.array([f.mean for f in self.inputs if isinstance(f, NumberInput)])

    @cached_property
    def _number_terms(self) -> Integers:
        return np.flatnonzero(self._is_number[self.owners])

    @cached_property
    def _number_cells(self) -> Integers:
        return np.flatnonzero(self._is_number[[column.is_numeric for column in self.columns]])

    @cached_property
    def _others(self) -> list[tuple[DateInput | CategoryInput, slice, int]]:
        """Each date and category, with its encoded columns and its place in a block."""
        others = []
        start = 0
        places = {True: 0, False: 0}
        for feature in self.inputs:
            end = start + len(feature.terms)
            numeric = feature.column.is_numeric
            if not isinstance(feature, NumberInput):
                others.append((feature, slice(start, end), places[numeric]))
            start = end
            places[numeric] = places[numeric] + 1
        return others
