"""How one column becomes a model's inputs, as learned from training rows."""

from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from app.engine.base import Floats, Integers, Learned
from app.engine.data.table import ColumnSchema, Labels, loosely

DAY = 86_400.0
YEAR = 365.25 * DAY
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]

Cycle = Literal["year", "week", "day"]
_PERIODS = {"year": YEAR, "day": DAY}
_HARMONICS = (1, 2)


class _Measured(Learned):
    column: ColumnSchema
    mean: float
    low: float
    high: float
    gaps: bool
    """Whether training rows had gaps, so that a gap is something the model was trained for."""


class NumberInput(_Measured):
    kind: Literal["number"] = "number"

    @property
    def terms(self) -> list[str]:
        return [self.column.name]

    def show(self, value: float) -> str:
        return f"{value:.10g}"


class DateInput(_Measured):
    """A trend in days since 1970, then the terms of each cycle."""

    kind: Literal["date"] = "date"
    cycles: tuple[Cycle, ...]

    @property
    def terms(self) -> list[str]:
        name = self.column.name
        return [name, *(f"{name}:{term}" for cycle in self.cycles for term in _names(cycle))]

    def encode(self, values: Floats) -> Floats:
        gaps = np.isnan(values)
        seconds = np.where(gaps, self.mean, values)
        terms = np.column_stack([seconds / DAY, *(_seasonal(c, seconds) for c in self.cycles)])
        if self.cycles and gaps.any():
            # An unknown date is at no particular point of a cycle.
            terms[gaps, 1:] = [
                1 / 7 if cycle == "week" else 0.0 for cycle in self.cycles for _ in _names(cycle)
            ]
        return terms

    def show(self, value: float) -> str:
        return str(np.datetime64(round(value), "s")).removesuffix("T00:00:00")


def _names(cycle: Cycle) -> list[str]:
    if cycle == "week":
        return WEEKDAYS[1:]
    return [f"{wave}({k}/{cycle})" for wave in ("sin", "cos") for k in _HARMONICS]


def _seasonal(cycle: Cycle, seconds: Floats) -> Floats:
    if cycle == "week":
        weekday = (seconds // DAY + 3) % 7  # 1970 began on a Thursday
        return np.eye(7)[weekday.astype(np.intp), 1:]
    angles = np.outer(seconds % _PERIODS[cycle] / _PERIODS[cycle] * 2 * np.pi, _HARMONICS)
    # Rounded so that sin(π) is a true zero, which standardising cannot blow up.
    return np.hstack([np.sin(angles), np.cos(angles)]).round(12)


class CategoryInput(Learned):
    """One indicator for each slot but the first. Slots: the levels, the pool, the gaps."""

    kind: Literal["category"] = "category"
    column: ColumnSchema
    levels: tuple[str, ...]
    pooled: tuple[str, ...]
    """Values too rare for a level of their own; of very many, the commonest."""
    gaps: bool
    shares: tuple[float, ...]
    """Each slot's share of the training rows."""

    @property
    def terms(self) -> list[str]:
        slots = [*self.levels, *["(other)"] * bool(self.pooled), *["(missing)"] * self.gaps]
        return [f"{self.column.name}={slot}" for slot in slots[1:]]

    def encode(self, values: Labels | Floats) -> Floats:
        labels = as_labels(values)
        average = len(self.shares)
        unseen = len(self.levels) if self.pooled else average
        slots = [unseen if slot is None else slot for slot in map(self.slot_of, labels.values)]
        slots.append(average - 1 if self.gaps else average)
        slot_of_row: Integers = np.array(slots)[labels.codes]
        return self._indicators[slot_of_row]

    def slot_of(self, value: str) -> int | None:
        """None for a value that training never saw."""
        slot = self._slots.get(value)
        return self._loose_slots.get(loosely(value)) if slot is None else slot

    @cached_property
    def _slots(self) -> dict[str, int]:
        levels = {level: slot for slot, level in enumerate(self.levels)}
        return levels | dict.fromkeys(self.pooled, len(self.levels))

    @cached_property
    def _loose_slots(self) -> dict[str, int]:
        """Of levels that differ only in case, the commonest stands for other spellings."""
        pool = len(self.levels)
        ranked = sorted(self._slots.items(), key=lambda e: (e[1] != pool, self.shares[e[1]]))
        return {loosely(value): slot for value, slot in ranked}

    @cached_property
    def _indicators(self) -> Floats:
        return np.vstack([np.eye(len(self.shares)), self.shares])[:, 1:].copy()


def as_labels(values: Labels | Floats) -> Labels:
    """Number codes as labels, so that 2 and 2.0 are one value."""
    if isinstance(values, Labels):
        return values
    distinct, codes = np.unique(values, return_inverse=True)
    known = distinct[~np.isnan(distinct)] + 0.0  # adding zero turns -0.0 into 0.0
    names = [repr(value).removesuffix(".0") for value in known.tolist()]
    return Labels(np.where(codes < len(known), codes, -1), names)


Input = Annotated[NumberInput | DateInput | CategoryInput, Field(discriminator="kind")]
