"""Rows split into numbered parts. Every fold, outer or inner, is a choice of whole parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.errors import FitFailed

INNER_FOLDS = 5
DROPPED = -1

Parts = tuple[int, ...]
PartNumbers = NDArray[np.int16]


class Fold(NamedTuple):
    train: Parts
    held: Parts


@dataclass(frozen=True)
class Partition:
    part_of_row: PartNumbers
    """DROPPED for a row that has no target."""
    sizes: Sequence[int]
    served: Parts
    """What the served model is fitted on."""
    folds: Sequence[Fold]
    in_time_order: bool = False
    is_of_table: bool = True
    """Whether it covers the whole table, and so can be made again from the seed."""
    most_folds: int = INNER_FOLDS
    """How many of the inner folds there is time for, where tuning needs only some."""

    def narrowed_to(self, part_of_row: PartNumbers, most_folds: int) -> "Partition":
        sizes = np.bincount(part_of_row, minlength=len(self.sizes)).tolist()
        return replace(
            self, part_of_row=part_of_row, sizes=sizes, is_of_table=False, most_folds=most_folds
        )

    def filled(self, parts: Parts) -> Parts:
        return tuple(part for part in parts if self.sizes[part])

    def count(self, parts: Parts) -> int:
        return sum(self.sizes[part] for part in parts)

    def inner_folds(self, parts: Parts) -> list[Fold]:
        """The split that tunes a fit on `parts`. It keeps groups whole and the past first."""
        filled = self.filled(parts)
        if len(filled) < 2:
            raise FitFailed(
                "too_few_rows",
                "There are too few rows, groups or dates to choose options by cross-validation; "
                "send more, or give every option a value.",
            )
        # In time, the first bundle is only ever learned from.
        wanted = INNER_FOLDS + 1 if self.in_time_order else INNER_FOLDS
        count = min(wanted, len(filled))
        edges = [index * len(filled) // count for index in range(count + 1)]
        bundles = [filled[start:end] for start, end in pairwise(edges)]
        return on_the_past(bundles) if self.in_time_order else each_against_the_rest(bundles)


def each_against_the_rest(bundles: Sequence[Parts]) -> list[Fold]:
    every = sorted(part for bundle in bundles for part in bundle)
    return [Fold(tuple(part for part in every if part not in held), held) for held in bundles]


def on_the_past(bundles: Sequence[Parts]) -> list[Fold]:
    return [Fold(sum(bundles[:index], ()), bundles[index]) for index in range(1, len(bundles))]
