"""Ways to keep rows out of a fit in order to score it.

Each assigns every row to a numbered part, and makes its folds of whole parts. Where a fit `tunes`
its options, the parts are finer, so that a fold's training rows can be split again in the same way:
with groups kept whole, and the past first.
"""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from app.engine.base import Floats, Integers, Spec, default_kind
from app.engine.data.partition import (
    INNER_FOLDS,
    Fold,
    PartNumbers,
    Parts,
    each_against_the_rest,
    on_the_past,
)
from app.errors import InvalidInput

MAX_FOLDS = 1000
# When tuning, so that even the first fold, whose past is one period, has two inner folds.
_PARTS_PER_PERIOD = 3
_MIN_TRAINING_ROWS = 2
# A share of the rows is rounded to this many decimals first, so that 0.07 of 100 is 7 and not 8.
_SHARE_DECIMALS = 6


class _Validation(Spec):
    @property
    def key_column(self) -> str | None:
        """The column whose values `assign_parts` needs."""
        return None

    @property
    def in_time_order(self) -> bool:
        return False

    @property
    def refits(self) -> bool:
        """Whether the served model reuses the options that the one fold chose."""
        return False

    def resolve(self, rows: int, name_of: Callable[[str], str]) -> Self:
        """With defaults filled in and its column spelled as the table has it."""
        return self

    def arrange(self, tunes: bool) -> tuple[Parts, Sequence[Fold]]:
        """The parts that the served model is fitted on, and the folds."""
        raise NotImplementedError

    def assign_parts(
        self, rows: int, keys: Floats | None, tunes: bool, rng: np.random.Generator
    ) -> PartNumbers:
        """Each row's part. The `keys` are the rows' values of `key_column`, if there is one."""
        raise NotImplementedError


class KFold(_Validation):
    """Every row is scored once, by a model fitted on the other folds."""

    kind: Literal["kfold"] = "kfold"
    folds: int = Field(5, ge=2, le=MAX_FOLDS)
    """Lowered to the row count if that is smaller."""
    shuffle: bool = True
    """False makes folds of consecutive rows."""
    group: str | None = None
    """A column, such as a patient or a shop, whose rows stay together."""

    @property
    def key_column(self) -> str | None:
        return self.group

    def resolve(self, rows: int, name_of: Callable[[str], str]) -> Self:
        group = None if self.group is None else name_of(self.group)
        return self.replace(folds=min(self.folds, rows), group=group)

    def arrange(self, tunes: bool) -> tuple[Parts, Sequence[Fold]]:
        bundles = _bundles(self.folds, self._parts_per_fold(tunes))
        return sum(bundles, ()), each_against_the_rest(bundles)

    def assign_parts(
        self, rows: int, keys: Floats | None, tunes: bool, rng: np.random.Generator
    ) -> PartNumbers:
        if keys is not None:
            return self._assign_groups(keys, tunes, rng)
        parts = self._consecutive(rows, tunes)
        return _shuffled(parts, rng) if self.shuffle else parts

    def check_groups(self, groups: int) -> None:
        if groups < self.folds:
            raise InvalidInput(
                "too_few_groups",
                f"Column {self.group!r} has {groups} groups, too few for {self.folds} folds; "
                "lower validation.folds.",
            )

    def _assign_groups(self, keys: Floats, tunes: bool, rng: np.random.Generator) -> PartNumbers:
        _, first_rows, group_of_row, sizes = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        groups = len(sizes)
        self.check_groups(groups)
        part_of_group = np.empty(groups, dtype=np.int16)
        if self.shuffle:
            # Taking the largest groups first keeps the folds about equal. Ties fall at random.
            largest_first = np.lexsort((rng.random(groups), -sizes))
            part_of_group[largest_first] = self._round_robin(groups, tunes)
        else:
            by_first_row = np.argsort(first_rows)
            part_of_group[by_first_row] = self._consecutive(groups, tunes)
        return part_of_group[group_of_row]

    def _round_robin(self, count: int, tunes: bool) -> Integers:
        """Parts that go round the folds, and take each fold's next part in each round."""
        parts_per_fold = self._parts_per_fold(tunes)
        rounds, folds = np.divmod(np.arange(count), self.folds)
        parts: Integers = folds * parts_per_fold + rounds % parts_per_fold
        return parts

    def _consecutive(self, count: int, tunes: bool) -> PartNumbers:
        fold_sizes = _even_sizes(count, self.folds)
        return _runs(_subdivided(fold_sizes, self._parts_per_fold(tunes)))

    def _parts_per_fold(self, tunes: bool) -> int:
        """Enough that every fold's training rows have an inner split of their own."""
        if not tunes:
            return 1
        training_folds = self.folds - 1
        return math.ceil((INNER_FOLDS - 1) / training_folds)


class Holdout(_Validation):
    """Some rows are set aside, and the model is fitted on the others."""

    kind: Literal["holdout"] = "holdout"
    size: Annotated[int, Field(ge=1)] | Annotated[float, Field(gt=0, lt=1)] = 0.2
    """A row count, or a fraction below 1."""
    shuffle: bool = True
    """False holds out the last rows."""
    latest: str | None = None
    """A date or number column: hold out the rows where it is highest."""
    refit: bool = False
    """After scoring, fit again on all rows with the options that were chosen."""

    @property
    def key_column(self) -> str | None:
        return self.latest

    @property
    def in_time_order(self) -> bool:
        return self.latest is not None

    @property
    def refits(self) -> bool:
        return self.refit

    def resolve(self, rows: int, name_of: Callable[[str], str]) -> Self:
        held = self._held_rows(rows)
        if rows - held < _MIN_TRAINING_ROWS:
            raise InvalidInput(
                "too_few_rows",
                f"Holding out {held} of {rows} rows leaves too few to train on; "
                "lower validation.size.",
            )
        return self if self.latest is None else self.replace(latest=name_of(self.latest))

    def arrange(self, tunes: bool) -> tuple[Parts, Sequence[Fold]]:
        train = tuple(range(self._training_parts(tunes)))
        held = (len(train),)
        served = train + held if self.refit else train
        return served, [Fold(train, held)]

    def assign_parts(
        self, rows: int, keys: Floats | None, tunes: bool, rng: np.random.Generator
    ) -> PartNumbers:
        held = self._held_rows(rows)
        sizes = [*_even_sizes(rows - held, self._training_parts(tunes)), held]
        if keys is not None:
            return _by_time(keys, sizes)
        parts = _runs(sizes)
        return _shuffled(parts, rng) if self.shuffle else parts

    def _held_rows(self, rows: int) -> int:
        if self.size >= 1:
            return int(self.size)
        share_of_rows = round(self.size * rows, _SHARE_DECIMALS)
        return max(1, math.ceil(share_of_rows))

    def _training_parts(self, tunes: bool) -> int:
        if not tunes:
            return 1
        # In time order, the first part has no past and so cannot be an inner fold.
        return INNER_FOLDS + 1 if self.in_time_order else INNER_FOLDS


class Time(_Validation):
    """The rows are cut into `folds` + 1 periods; each is scored by a fit on those before it."""

    kind: Literal["time"] = "time"
    column: str
    """A date or number column that orders the rows."""
    folds: int = Field(5, ge=1, le=MAX_FOLDS)

    @property
    def key_column(self) -> str | None:
        return self.column

    @property
    def in_time_order(self) -> bool:
        return True

    def resolve(self, rows: int, name_of: Callable[[str], str]) -> Self:
        return self.replace(column=name_of(self.column), folds=min(self.folds, rows - 1))

    def arrange(self, tunes: bool) -> tuple[Parts, Sequence[Fold]]:
        bundles = _bundles(self.folds + 1, self._parts_per_period(tunes))
        return sum(bundles, ()), on_the_past(bundles)

    def assign_parts(
        self, rows: int, keys: Floats | None, tunes: bool, rng: np.random.Generator
    ) -> PartNumbers:
        assert keys is not None
        scored_sizes = [rows // (self.folds + 1)] * self.folds
        first_size = rows - sum(scored_sizes)
        sizes = _subdivided([first_size, *scored_sizes], self._parts_per_period(tunes))
        return _by_time(keys, sizes)

    def _parts_per_period(self, tunes: bool) -> int:
        return _PARTS_PER_PERIOD if tunes else 1


class NoValidation(_Validation):
    """Fit on all rows and report the training error alone."""

    kind: Literal["none"] = "none"

    def arrange(self, tunes: bool) -> tuple[Parts, Sequence[Fold]]:
        parts = INNER_FOLDS if tunes else 1
        return tuple(range(parts)), []

    def assign_parts(
        self, rows: int, keys: Floats | None, tunes: bool, rng: np.random.Generator
    ) -> PartNumbers:
        if not tunes:
            return _runs([rows])
        parts = _runs(_even_sizes(rows, INNER_FOLDS))
        return _shuffled(parts, rng)


Validation = Annotated[
    KFold | Holdout | Time | NoValidation, Field(discriminator="kind"), default_kind("kfold")
]


def unplaced_rows(column: str, count: int) -> InvalidInput:
    return InvalidInput(
        "invalid_validation",
        f"Column {column!r} is empty in {count:,} row(s), which validation cannot place; "
        "fill it in or remove those rows.",
    )


def _even_sizes(rows: int, count: int) -> list[int]:
    """Sizes that differ by one at most, the first ones longer."""
    size, longer = divmod(rows, count)
    return [size + 1 if index < longer else size for index in range(count)]


def _subdivided(sizes: Sequence[int], pieces: int) -> list[int]:
    """Each size cut into this many even pieces."""
    return [piece for size in sizes for piece in _even_sizes(size, pieces)]


def _runs(sizes: Sequence[int]) -> PartNumbers:
    """Part 0 for the first rows, part 1 for the next, and so on."""
    return np.repeat(np.arange(len(sizes), dtype=np.int16), sizes)


def _shuffled(parts: PartNumbers, rng: np.random.Generator) -> PartNumbers:
    rng.shuffle(parts)
    return parts


def _bundles(count: int, each: int) -> list[Parts]:
    """The parts of `count` folds or periods, with `each` consecutive parts in one."""
    return [tuple(range(index * each, (index + 1) * each)) for index in range(count)]


def _by_time(times: Floats, sizes: Sequence[int]) -> PartNumbers:
    """Runs in time order. Rows of one moment all join the part of the first of them."""
    ends: Integers = np.cumsum(sizes)[:-1]
    last_moments = np.sort(times)[ends - 1]
    return np.searchsorted(last_moments, times).astype(np.int16)
