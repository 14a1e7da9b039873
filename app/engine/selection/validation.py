"""Ways to keep rows out of a fit in order to score it. Each deals the rows into parts."""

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
_PARTS_PER_PERIOD = 3


class _Validation(Spec):
    @property
    def key_column(self) -> str | None:
        """The column whose values `deal` needs."""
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

    def deal(
        self, rows: int, keys: Floats | None, tunes: bool, rng: np.random.Generator
    ) -> PartNumbers:
        """Each row's part."""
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

    def deal(
        self, rows: int, keys: Floats | None, tunes: bool, rng: np.random.Generator
    ) -> PartNumbers:
        if keys is not None:
            return self._deal_groups(keys, tunes, rng)
        parts = self._consecutive(rows, tunes)
        return _shuffled(parts, rng) if self.shuffle else parts

    def check_groups(self, groups: int) -> None:
        if groups < self.folds:
            raise InvalidInput(
                "too_few_groups",
                f"Column {self.group!r} has {groups} groups, too few for {self.folds} folds; "
                "lower validation.folds.",
            )

    def _deal_groups(self, keys: Floats, tunes: bool, rng: np.random.Generator) -> PartNumbers:
        _, first, group_of_row, sizes = np.unique(keys, True, True, True)
        self.check_groups(len(sizes))
        parts = np.empty(len(sizes), dtype=np.int16)
        if self.shuffle:  # largest first, round the folds, which keeps them about equal
            rounds, folds = np.divmod(np.arange(len(sizes)), self.folds)
            each = self._parts_per_fold(tunes)
            parts[np.lexsort((rng.random(len(sizes)), -sizes))] = folds * each + rounds % each
        else:
            parts[np.argsort(first)] = self._consecutive(len(sizes), tunes)
        return parts[group_of_row]

    def _consecutive(self, rows: int, tunes: bool) -> PartNumbers:
        each = self._parts_per_fold(tunes)
        return _runs([size for fold in _even(rows, self.folds) for size in _even(fold, each)])

    def _parts_per_fold(self, tunes: bool) -> int:
        """Enough that every fold's training rows have an inner split of their own."""
        return -(-(INNER_FOLDS - 1) // (self.folds - 1)) if tunes else 1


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
        if rows - self._held(rows) < 2:
            raise InvalidInput(
                "too_few_rows",
                f"Holding out {self._held(rows)} of {rows} rows leaves too few to train on; "
                "lower validation.size.",
            )
        return self if self.latest is None else self.replace(latest=name_of(self.latest))

    def arrange(self, tunes: bool) -> tuple[Parts, Sequence[Fold]]:
        *train, held = range(self._training_parts(tunes) + 1)
        return (*train, held) if self.refit else tuple(train), [Fold(tuple(train), (held,))]

    def deal(
        self, rows: int, keys: Floats | None, tunes: bool, rng: np.random.Generator
    ) -> PartNumbers:
        held = self._held(rows)
        sizes = [*_even(rows - held, self._training_parts(tunes)), held]
        if keys is not None:
            return _by_time(keys, sizes)
        return _shuffled(_runs(sizes), rng) if self.shuffle else _runs(sizes)

    def _held(self, rows: int) -> int:
        # Rounded first, so that 0.1 of 30 rows is 3 and not 4.
        return (
            int(self.size) if self.size >= 1 else max(1, int(np.ceil(round(self.size * rows, 6))))
        )

    def _training_parts(self, tunes: bool) -> int:
        return INNER_FOLDS + self.in_time_order if tunes else 1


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
        bundles = _bundles(self.folds + 1, _PARTS_PER_PERIOD if tunes else 1)
        return sum(bundles, ()), on_the_past(bundles)

    def deal(
        self, rows: int, keys: Floats | None, tunes: bool, rng: np.random.Generator
    ) -> PartNumbers:
        assert keys is not None
        length = rows // (self.folds + 1)
        periods = [rows - length * self.folds, *[length] * self.folds]
        each = _PARTS_PER_PERIOD if tunes else 1
        return _by_time(keys, [size for period in periods for size in _even(period, each)])


class NoValidation(_Validation):
    """Fit on all rows and report the training error alone."""

    kind: Literal["none"] = "none"

    def arrange(self, tunes: bool) -> tuple[Parts, Sequence[Fold]]:
        return tuple(range(INNER_FOLDS if tunes else 1)), []

    def deal(
        self, rows: int, keys: Floats | None, tunes: bool, rng: np.random.Generator
    ) -> PartNumbers:
        return _shuffled(_runs(_even(rows, INNER_FOLDS)), rng) if tunes else _runs([rows])


Validation = Annotated[
    KFold | Holdout | Time | NoValidation, Field(discriminator="kind"), default_kind("kfold")
]


def unplaced_rows(column: str, count: int) -> InvalidInput:
    return InvalidInput(
        "invalid_validation",
        f"Column {column!r} is empty in {count:,} row(s), which validation cannot place; "
        "fill it in or remove those rows.",
    )


def _even(rows: int, count: int) -> list[int]:
    """Sizes that differ by one at most, the first ones longer."""
    size, longer = divmod(rows, count)
    return [size + (index < longer) for index in range(count)]


def _runs(sizes: Sequence[int]) -> PartNumbers:
    return np.repeat(np.arange(len(sizes), dtype=np.int16), sizes)


def _shuffled(parts: PartNumbers, rng: np.random.Generator) -> PartNumbers:
    rng.shuffle(parts)
    return parts


def _bundles(count: int, each: int) -> list[Parts]:
    return [tuple(range(index * each, (index + 1) * each)) for index in range(count)]


def _by_time(times: Floats, sizes: Sequence[int]) -> PartNumbers:
    """Runs in time order. Rows of one moment all join the part of the first of them."""
    ends: Integers = np.cumsum(sizes)[:-1]
    return np.searchsorted(np.sort(times)[ends - 1], times).astype(np.int16)
