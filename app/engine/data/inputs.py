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
_WEEKDAY_OF_DAY_ZERO = WEEKDAYS.index("Thursday")  # 1 January 1970

Cycle = Literal["year", "week", "day"]
_PERIODS = {"year": YEAR, "day": DAY}
# The second harmonic lets a cycle be lopsided, or peak twice.
_HARMONICS = (1, 2)
# Waves are rounded so that sin(π) is a true zero, which standardising cannot blow up.
_WAVE_DECIMALS = 12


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
        seasonal = [f"{name}:{term}" for cycle in self.cycles for term in _cycle_names(cycle)]
        return [name, *seasonal]

    def encode(self, values: Floats) -> Floats:
        gaps = np.isnan(values)
        seconds = np.where(gaps, self.mean, values)
        seasonal = [_cycle_terms(cycle, seconds) for cycle in self.cycles]
        terms = np.column_stack([seconds / DAY, *seasonal])
        if self.cycles and gaps.any():
            # An unknown date is at no particular point of a cycle.
            terms[gaps, 1:] = np.concatenate([_cycle_averages(cycle) for cycle in self.cycles])
        return terms

    def show(self, value: float) -> str:
        return str(np.datetime64(round(value), "s")).removesuffix("T00:00:00")


def _cycle_names(cycle: Cycle) -> list[str]:
    if cycle == "week":
        return WEEKDAYS[1:]
    return [f"{wave}({k}/{cycle})" for wave in ("sin", "cos") for k in _HARMONICS]


def _cycle_terms(cycle: Cycle, seconds: Floats) -> Floats:
    """An indicator for each weekday but Monday; or sines, then cosines."""
    if cycle == "week":
        weekday = (seconds // DAY + _WEEKDAY_OF_DAY_ZERO) % len(WEEKDAYS)
        return np.eye(len(WEEKDAYS))[weekday.astype(np.intp), 1:]
    period = _PERIODS[cycle]
    turns = seconds % period / period
    angles = np.outer(turns * 2 * np.pi, _HARMONICS)
    return np.hstack([np.sin(angles), np.cos(angles)]).round(_WAVE_DECIMALS)


def _cycle_averages(cycle: Cycle) -> Floats:
    """Each term's mean over a whole cycle."""
    average = 1 / len(WEEKDAYS) if cycle == "week" else 0.0
    return np.full(len(_cycle_names(cycle)), average)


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
        slots = list(self.levels)
        if self.pooled:
            slots.append("(other)")
        if self.gaps:
            slots.append("(missing)")
        return [f"{self.column.name}={slot}" for slot in slots[1:]]

    def encode(self, values: Labels | Floats) -> Floats:
        """An unseen value joins the pool. What has no slot takes the training average."""
        labels = as_labels(values)
        average = len(self.shares)  # the row of `_indicators` after those of the slots
        unseen_slot = len(self.levels) if self.pooled else average
        gap_slot = len(self.shares) - 1 if self.gaps else average
        known_slots = map(self.slot_of, labels.values)
        slot_of_code = [unseen_slot if slot is None else slot for slot in known_slots]
        slot_of_code.append(gap_slot)  # where a gap's code, −1, finds it
        slot_of_row: Integers = np.array(slot_of_code)[labels.codes]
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

        def precedence(value: str) -> tuple[bool, float]:
            slot = self._slots[value]
            has_own_level = slot != pool
            return has_own_level, self.shares[slot]

        # In rising order, since a later entry replaces an earlier one.
        ranked = sorted(self._slots, key=precedence)
        return {loosely(value): self._slots[value] for value in ranked}

    @cached_property
    def _indicators(self) -> Floats:
        """The encoded row of each slot, and last their average in training."""
        rows = np.vstack([np.eye(len(self.shares)), self.shares])
        return rows[:, 1:].copy()


def as_labels(values: Labels | Floats) -> Labels:
    """Number codes as labels, so that 2 and 2.0 are one value."""
    if isinstance(values, Labels):
        return values
    distinct, codes = np.unique(values, return_inverse=True)
    known = distinct[~np.isnan(distinct)] + 0.0  # adding zero turns -0.0 into 0.0
    names = [repr(value).removesuffix(".0") for value in known.tolist()]
    is_known = codes < len(known)  # NaN sorts last
    return Labels(np.where(is_known, codes, -1), names)


Input = Annotated[NumberInput | DateInput | CategoryInput, Field(discriminator="kind")]
