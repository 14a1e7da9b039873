"""The one encoding: learned in training, replayed for every prediction."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple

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


class _Expanded(NamedTuple):
    """A feature that is not copied as one number, and so encodes itself."""

    feature: DateInput | CategoryInput
    terms: slice
    """Its encoded columns."""
    place: int
    """Among a block's numbers if its column is numeric, and otherwise among the labels."""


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
        widths = [len(feature.terms) for feature in self.inputs]
        return np.repeat(np.arange(len(self.inputs)), widths)

    @cached_property
    def continuous(self) -> Mask:
        """Which encoded columns a basis may expand: numbers and date trends, not indicators."""
        is_category = np.array([isinstance(feature, CategoryInput) for feature in self.inputs])
        is_first_of_feature = np.diff(self.owners, prepend=-1) > 0
        continuous: Mask = is_first_of_feature & ~is_category[self.owners]
        return continuous

    def encode(self, block: Block, *, complete: bool = False) -> Floats:
        """Shape (rows, terms). Gaps and unseen values take the training average.

        `complete` promises that the numbers have no gaps. The result may be a read-only view.
        """
        if self._only_numbers and (complete or not np.isnan(block.numbers).any()):
            return block.numbers
        encoded = np.empty((len(block), len(self.terms)), order="F")
        encoded[:, self._number_terms] = self._filled(block.numbers[:, self._number_places])
        for feature, terms, place in self._expanded:
            cells = block.numbers[:, place] if feature.column.is_numeric else block.labels[place]
            encoded[:, terms] = feature.encode(cells)  # type: ignore[arg-type]
        return encoded

    def pieces(self, rows: int) -> Iterator[slice]:
        """Runs of rows that encode to at most PIECE_CELLS numbers each."""
        width = max(1, len(self.terms))
        step = max(1, PIECE_CELLS // width)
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
        """Which features are plain numbers."""
        return np.array([isinstance(feature, NumberInput) for feature in self.inputs])

    @cached_property
    def _only_numbers(self) -> bool:
        return bool(self._is_number.all())

    @cached_property
    def _means(self) -> Floats:
        return np.array([f.mean for f in self.inputs if isinstance(f, NumberInput)])

    @cached_property
    def _number_terms(self) -> Integers:
        """Where the plain numbers are among the encoded columns."""
        return np.flatnonzero(self._is_number[self.owners])

    @cached_property
    def _number_places(self) -> Integers:
        """Where the plain numbers are in `Block.numbers`, which also holds dates and codes."""
        is_numeric = [column.is_numeric for column in self.columns]
        return np.flatnonzero(self._is_number[is_numeric])

    @cached_property
    def _expanded(self) -> list[_Expanded]:
        expanded = []
        number_places = count()
        label_places = count()
        start = 0
        for feature in self.inputs:
            place = next(number_places if feature.column.is_numeric else label_places)
            end = start + len(feature.terms)
            if not isinstance(feature, NumberInput):
                expanded.append(_Expanded(feature, slice(start, end), place))
            start = end
        return expanded
