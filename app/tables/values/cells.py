"""A column's cells before they have a type, and their conversion once they have one."""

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
from app.tables.values.numbers import SHARES, plain_values, spell
from app.tables.values.spelling import Reading

EXACT_INTEGERS = 2**53


def encode(texts: Sequence[str | None]) -> Labels:
    """Each different text once, so that rules run per value and not per row."""
    values = [text for text in dict.fromkeys(texts) if text]
    code_of: dict[str | None, int] = {text: code for code, text in enumerate(values)}
    code_of[None] = code_of[""] = -1
    return Labels(np.fromiter(map(code_of.__getitem__, texts), np.int32, len(texts)), values)


def recode(codes: Integers, texts: Sequence[str | None]) -> Labels:
    """Labels for codes that now stand for `texts`, in which some may repeat or be gaps."""
    distinct = encode(texts)
    return Labels(np.append(distinct.codes, np.int32(-1))[codes], distinct.values)


def json_text(value: object) -> str | None:
    """A decoded JSON value as a file would spell it."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool):
        return spell(value)
    try:
        return orjson.dumps(value).decode()
    except TypeError:
        raise InvalidInput(
            "nested_too_deep", "A cell holds JSON nested over 250 levels deep; send flat rows."
        ) from None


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
    def of_text(cls, texts: Sequence[str]) -> "Cells":
        """Plain numbers are parsed at once, which spares them the rules for other spellings."""
        written = encode(texts)
        plain = plain_values(written.values)
        is_text = np.isnan(plain)
        if is_text.all():
            return cls(text=written)
        codes = np.append(np.where(is_text, np.cumsum(is_text) - 1, -1), -1).astype(np.int32)
        rest = Labels(codes[written.codes], list(compress(written.values, is_text.tolist())))
        native = np.array([*plain, np.nan])[written.codes]
        return cls(native, rest if rest.values else None, written=written)

    @classmethod
    def of_json(cls, values: Sequence[Any]) -> "Cells":
        types = set(map(type, values)) - {type(None)}
        if types <= {str}:
            return cls(text=encode(values))
        if types == {float} or (
            types <= {int, float}
            and max(map(abs, filter(None, values)), default=0) < EXACT_INTEGERS
        ):
            return cls(np.array(values, dtype=float))
        native = [v if type(v) is float or _is_exact_integer(v) else None for v in values]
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
        native = None if self.native is None else self.native[rows]
        text, written = (
            labels and Labels(labels.codes[rows], labels.values)
            for labels in (self.text, self.written)
        )
        return replace(self, native=native, text=text, written=written)

    def is_filled(self) -> Mask:
        parts = [] if self.native is None else [~np.isnan(self.native)]
        if self.text:
            filled = [bool(spelling.trim(text)) for text in self.text.values]
            parts.append(np.array([*filled, False])[self.text.codes])
        return parts[0] if len(parts) == 1 else parts[0] | parts[1]

    def merged(self, of_text: Sequence[float]) -> Floats:
        """The native values, with the given value for each different text."""
        if self.text is None:
            assert self.native is not None
            return self.native
        spelled: Floats = np.array([*of_text, np.nan])[self.text.codes]
        if self.native is None:
            return spelled
        return np.where(self.text.codes < 0, self.native, spelled)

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
        write = dates.iso_text if self.native_dates else spell
        return Labels(codes, [*text.values, *map(write, distinct.tolist())])

    def at(self, row: int) -> str:
        labels = self.take(slice(row, row + 1)).verbatim()
        return labels.values[labels.codes[0]] if labels.codes[0] >= 0 else ""

    def to_labels(self, column: ColumnSchema) -> Labels:
        raw = self.verbatim()
        if self.native is None and not column.markers and spelling.are_labels(raw.values):
            return raw
        return recode(raw.codes, [spelling.label(text, column.markers) for text in raw.values])

    def to_numbers(self, column: ColumnSchema, place: Callable[[int], str]) -> Floats:
        """`place` names a row in a refusal."""
        is_date = column.type == "date"
        if self.native is not None and self.native_dates != is_date:
            return Cells(text=self.verbatim()).to_numbers(column, place)
        readings = self.readings(column.markers, column.date_format)
        values = self.merged([spelling.value_in(column, reading) for reading in readings])
        misfits = np.isinf(values)
        if column.unit in SHARES and self.native is not None and self.native_unit != column.unit:
            is_fraction = (np.abs(self.native) < 1) & (self.native != 0)
            misfits |= is_fraction & ~np.isin(self.native, spelling.marked_values(column))
        if misfits.any():
            row = int(misfits.argmax())
            raise spelling.misfit(column, self.at(row), place(row))
        if marked := spelling.marked_values(column):
            return np.where(np.isin(values, marked), np.nan, values)
        return values


def _is_exact_integer(value: object) -> bool:
    return type(value) is int and abs(value) < EXACT_INTEGERS
