"""A column's cells before they have a type, and their conversion once they have one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
import orjson

from app.engine.base import Floats, Integers, Mask
from app.engine.data.table import ColumnSchema, Labels
from app.errors import InvalidInput
from app.tables.values import dates, spelling
from app.tables.values.numbers import SHARES, may_be_fraction, plain_values, spell, with_unit
from app.tables.values.spelling import Reading

EXACT_INTEGERS = 2**53
"""From here on a float cannot tell one integer from the next."""
_TEXT_TYPES = {str, type(None)}


def encode(texts: Sequence[str | None]) -> Labels:
    """Each different text once, so that rules run per value and not per row."""
    values = [text for text in dict.fromkeys(texts) if text]
    code_of: dict[str | None, int] = {None: -1, "": -1}
    code_of.update(zip(values, range(len(values)), strict=True))
    return Labels(np.fromiter(map(code_of.__getitem__, texts), np.int32, len(texts)), values)


def recode(codes: Integers, texts: Sequence[str | None]) -> Labels:
    """Labels for codes that now stand for `texts`, in which some may repeat or be gaps."""
    distinct = encode(texts)
    return Labels(np.append(distinct.codes, np.int32(-1))[codes], distinct.values)


def are_texts(values: Sequence[Any]) -> bool:
    """Whether each is a string or None."""
    return set(map(type, values)) <= _TEXT_TYPES


def json_text(value: object) -> str | None:
    """A decoded JSON value as a file would spell it, or None for a gap."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else spell(value)
    if isinstance(value, int) and not isinstance(value, bool):
        return spell(value)
    try:
        return orjson.dumps(value).decode()
    except TypeError:
        raise InvalidInput(
            "nested_too_deep", "A cell holds JSON nested over 250 levels deep; send flat rows."
        ) from None


def has_native_rules(column: ColumnSchema) -> bool:
    """Whether `native_values` can change a number that has no unit."""
    return bool(column.markers) or column.unit in SHARES


def native_values(column: ColumnSchema, values: Floats, unit: str | None = None) -> Floats:
    """What `spelling.value_in` gives for text, for values that the format held as such."""
    for marked in spelling.marked_values(column):
        values = np.where(values == marked, np.nan, values)
    if unit is None and column.unit in SHARES:
        return np.where(may_be_fraction(values), np.inf, values)
    if unit is not None and unit != column.unit:
        return np.where(np.isnan(values), np.nan, np.inf)
    return values


@dataclass(slots=True)
class Cells:
    """Each row is in `native`, in `text`, or in neither if it is empty."""

    native: Floats | None = None
    """The values that the format itself holds as numbers; NaN in the other rows."""
    text: Labels | None = None
    native_dates: bool = False
    """Whether `native` holds moments."""
    written: Labels | None = None
    """Every row's text, where `native` was parsed from it."""
    native_unit: str | None = None
    """The unit that stood beside most of the numbers in `native`."""
    _readings: dict[object, list[Reading]] = field(default_factory=dict)

    @classmethod
    def of_text(cls, texts: Sequence[str | None]) -> "Cells":
        """Plain numbers are parsed at once, which spares them the rules for other spellings."""
        written = encode(texts)
        plain = plain_values(written.values)
        is_text = np.isnan(plain)
        if is_text.all():
            return cls(text=written)
        native = np.array([*plain, np.nan])[written.codes]
        if not is_text.any():
            return cls(native, written=written)
        new_codes = np.where(is_text, np.cumsum(is_text) - 1, -1)
        codes = np.append(new_codes, -1).astype(np.int32)[written.codes]
        rest = Labels(codes, list(compress(written.values, is_text.tolist())))
        return cls(native, rest, written=written)

    @classmethod
    def of_json(cls, values: Sequence[Any]) -> "Cells":
        types = set(map(type, values)) - {type(None)}
        if types <= {str}:
            return cls(text=encode(values))
        if types == {float} or (types <= {int, float} and _are_exact(values)):
            return cls(np.array(values, dtype=float))
        native = [value if _is_native(value) else None for value in values]
        rest = [json_text(v) if n is None else None for v, n in zip(values, native, strict=True)]
        return cls(np.array(native, dtype=float), encode(rest))

    def readings(self, markers: Sequence[str], date_format: str | None) -> list[Reading]:
        """One for each value of `text`."""
        key = (tuple(markers), date_format if dates.is_custom(date_format) else None)
        if key not in self._readings:
            values = self.text.values if self.text else ()
            self._readings[key] = [spelling.read(text, *key) for text in values]
        return self._readings[key]

    def take(self, rows: Integers | Mask | slice) -> "Cells":
        return replace(
            self,
            native=None if self.native is None else self.native[rows],
            text=_take_labels(self.text, rows),
            written=_take_labels(self.written, rows),
        )

    def is_filled(self) -> Mask:
        if self.text is None:
            assert self.native is not None
            return ~np.isnan(self.native)
        is_visible = [bool(spelling.trim(text)) for text in self.text.values]
        filled: Mask = np.array([*is_visible, False])[self.text.codes]
        return filled if self.native is None else filled | ~np.isnan(self.native)

    def merged(self, of_text: Sequence[float]) -> Floats:
        """The native values, with the given value for each different text."""
        return _merge(self.native, self.text, of_text)

    def verbatim(self) -> Labels:
        """Every row as text."""
        if self.written:
            return self.written
        if self.native is None:
            assert self.text is not None
            return self.text
        text = self.text or Labels(np.full(len(self.native), -1, np.int32), [])
        filled = ~np.isnan(self.native)
        distinct, positions = np.unique(self.native[filled], return_inverse=True)
        codes = text.codes.copy()
        codes[filled] = positions + len(text.values)
        return Labels(codes, [*text.values, *map(self._spell_native, distinct.tolist())])

    def _spell_native(self, value: float) -> str:
        return dates.iso_text(value) if self.native_dates else spell(value)

    def at(self, row: int) -> str:
        labels = self.take(slice(row, row + 1)).verbatim()
        return labels.values[labels.codes[0]] if labels.codes[0] >= 0 else ""

    def to_labels(self, column: ColumnSchema) -> Labels:
        raw = self.verbatim()
        if self.native is None and not column.markers and spelling.are_labels(raw.values):
            return raw
        return recode(raw.codes, [spelling.label(text, column.markers) for text in raw.values])

    def to_numbers(self, column: ColumnSchema, place: Callable[[int], str]) -> Floats:
        """The values in a number or date column. `place` names a row in a refusal."""
        if self._needs_text(column):
            return Cells(text=self.verbatim()).to_numbers(column, place)
        native = self.native
        if native is not None:
            native = native_values(column, native, self.native_unit)
        readings = self.readings(column.markers, column.date_format)
        values = _merge(native, self.text, [spelling.value_in(column, r) for r in readings])
        misfits = np.isinf(values)
        if misfits.any():
            row = int(misfits.argmax())
            raise spelling.misfit(column, self._as_written(row), place(row))
        return values

    def _needs_text(self, column: ColumnSchema) -> bool:
        """Whether `native` holds something other than what the column would make of the text."""
        if self.native is None:
            return False
        if self.native_dates != (column.type == "date"):
            return True
        # `of_text` took 1.234 for a fraction.
        return self.written is not None and column.decimal == "," and column.grouped

    def _as_written(self, row: int) -> str:
        is_native = self.native is not None and not np.isnan(self.native[row])
        return with_unit(self.at(row), self.native_unit if is_native else None)


def _merge(native: Floats | None, text: Labels | None, of_text: Sequence[float]) -> Floats:
    if text is None:
        assert native is not None
        return native
    spelled: Floats = np.array([*of_text, np.nan])[text.codes]
    return spelled if native is None else np.where(text.codes < 0, native, spelled)


def _take_labels(labels: Labels | None, rows: Integers | Mask | slice) -> Labels | None:
    return None if labels is None else Labels(labels.codes[rows], labels.values)


def _are_exact(numbers: Sequence[float | None]) -> bool:
    # Starting from 0, so that a NaN never becomes the largest.
    return max([0, *map(abs, filter(None, numbers))]) < EXACT_INTEGERS


def _is_native(value: object) -> bool:
    return type(value) is float or (type(value) is int and abs(value) < EXACT_INTEGERS)
