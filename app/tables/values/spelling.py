"""What one cell's text can mean, and what it does mean in a given column.

Uploads and rows to predict come through here in every format, so a cell reads the same anywhere.
"""

import math
import re
import unicodedata
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from app.engine.data.table import ColumnSchema
from app.errors import InvalidInput
from app.tables.values import dates, numbers

MARKERS = frozenset(
    ("", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N")
).union(("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#NV"))
# These can be labels in their own right, so they are gaps only among numbers and dates.
_NUMBER_MARKERS = frozenset(marker.lower() for marker in MARKERS).union(
    ("none", "nil", "missing", "n.a.", "n.a", "#na", "-nan", "-", "--", "---", "–", "—", ".", "..")
)
_PADDING = " \t\r\n\0\x1a\u00a0\u2009\u202f\u3000\u200b\u200e\u200f\ufeff"
_WHOLE_WITH_POINT = re.compile(r"(-?[1-9][0-9]*|0)\.0+")
_INFINITY = re.compile(r"[-+]?inf(?:inity)?")
DIGIT = re.compile(r"[0-9]")
_LONGEST_VALUE = 400
"""Longer text is a word. The largest float, written out, has 309 digits."""
_LONGEST_QUOTE = 60
"""How much of a cell a message shows."""
NAN = math.nan


class Kind(Enum):
    GAP = auto()
    WORD = auto()
    WHOLE = auto()
    """A number that needs no decimal mark: 12."""
    PADDED = auto()
    """007."""
    POINT = auto()
    """12.5, 1,234.5 or 1,234,567."""
    COMMA = auto()
    """12,5, 1.234,5 or 1.234.567."""
    OPEN_POINT = auto()
    """1.234."""
    OPEN_COMMA = auto()
    """1,234."""
    DATE = auto()
    MONTH = auto()
    """2024-03, which among words is a code."""
    DAY_FIRST = auto()
    DAY_OR_YEAR_FIRST = auto()
    """24/01/31."""
    MONTH_FIRST = auto()
    OPEN_DATE = auto()

    __hash__ = object.__hash__  # Enum's own is written in Python, and is called for every cell.


NUMBERS = frozenset(
    (Kind.WHOLE, Kind.PADDED, Kind.POINT, Kind.COMMA, Kind.OPEN_POINT, Kind.OPEN_COMMA)
)
OPEN_NUMBERS = frozenset((Kind.OPEN_POINT, Kind.OPEN_COMMA))
FRACTIONS = NUMBERS - {Kind.WHOLE, Kind.PADDED}
DATES = frozenset(
    (
        Kind.DATE,
        Kind.MONTH,
        Kind.DAY_FIRST,
        Kind.DAY_OR_YEAR_FIRST,
        Kind.MONTH_FIRST,
        Kind.OPEN_DATE,
    )
)
SETTLED_DATES = frozenset((Kind.DATE, Kind.MONTH))
"""Those that need no order of day and month."""


class Reading(NamedTuple):
    """What a cell's text can mean. A value is NaN where the text cannot be read that way."""

    kind: Kind
    first: float = NAN
    """The value with a decimal point, or with the day first."""
    second: float = NAN
    """The value with a decimal comma, or with the month first."""
    unit: str | None = None

    @property
    def value(self) -> float:
        """One of the two, for where it matters little which."""
        return self.second if math.isnan(self.first) else self.first


GAP = Reading(Kind.GAP)
WORD = Reading(Kind.WORD)


def trim(text: str) -> str:
    text = text.strip(_PADDING)
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def normal_form(text: str) -> str:
    """Trimmed, with full-width digits, typographic spaces and minus signs made plain."""
    text = text.strip(_PADDING)
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-")


class Markers(NamedTuple):
    """A sender's own missing markers."""

    words: frozenset[str]
    values: frozenset[float]


@lru_cache(maxsize=64)
def own_markers(given: tuple[str, ...]) -> Markers:
    texts = [normal_form(marker) for marker in given]
    readings = filter(None, map(_number, filter(None, texts)))
    return Markers(
        words=frozenset(text.lower() for text in texts),
        values=frozenset(reading.value for reading in readings),
    )


def marked_values(column: ColumnSchema) -> frozenset[float]:
    """The numbers or moments that a sender's markers stand for, however a cell spells them."""
    if column.type == "date":
        return _marked_moments(column.markers, column.date_format)
    return _marked_numbers(column.markers)


@lru_cache(maxsize=64)
def _marked_numbers(markers: tuple[str, ...]) -> frozenset[float]:
    words, values = own_markers(markers)
    # As text `inf` is a word, but a format that has floats holds it as one.
    return values.union(float(word) for word in words if _INFINITY.fullmatch(word))


@lru_cache(maxsize=64)
def _marked_moments(markers: tuple[str, ...], date_format: str | None) -> frozenset[float]:
    moments = (_moment(read(text, (), date_format), date_format) for text in markers)
    return frozenset(moment for moment in moments if not math.isnan(moment))


def read(text: str, markers: Sequence[str] = (), date_format: str | None = None) -> Reading:
    """Everything that the text could be."""
    text = normal_form(text)
    lowered = text.lower()
    if lowered in _NUMBER_MARKERS:
        return GAP
    if markers and lowered in own_markers(tuple(markers)).words:
        return GAP
    if len(text) > _LONGEST_VALUE or not DIGIT.search(text):
        return WORD
    if date_format and dates.is_custom(date_format):
        moment = dates.by_pattern(text, date_format)
        if not math.isnan(moment):
            return Reading(Kind.DATE, moment, moment)
    return _number(text) or _date(text) or _measure(text) or WORD


def _number(text: str) -> Reading | None:
    point, comma = numbers.both_readings(text)
    if point == comma:
        is_padded = text[0] == "0" and len(text) > 1 and text.isdigit()
        kind = Kind.PADDED if is_padded else Kind.WHOLE
    elif math.isnan(point) and math.isnan(comma):
        return None
    elif math.isnan(comma):
        kind = Kind.POINT
    elif math.isnan(point):
        kind = Kind.COMMA
    else:
        kind = Kind.OPEN_COMMA if "," in text else Kind.OPEN_POINT
    return Reading(kind, point, comma)


def _measure(text: str) -> Reading | None:
    """A number with a unit, or in an accountant's brackets."""
    parts = numbers.split_unit(text)
    if parts is None:
        return None
    digits, unit = parts
    reading = _number(digits)
    return None if reading is None else reading._replace(unit=unit)


def _date(text: str) -> Reading | None:
    moment = dates.iso_moment(text)
    if not math.isnan(moment):
        return Reading(Kind.DATE, moment, moment)
    day_text, time = dates.split_time(text.lower())
    day = None if math.isnan(time) else _day(day_text)
    if day is None:
        return None
    return Reading(day.kind, day.first + time, day.second + time)


@lru_cache(maxsize=2048)
def _day(text: str) -> Reading | None:
    moment = dates.settled_day(text)
    if not math.isnan(moment):
        return Reading(Kind.DATE, moment, moment)
    day_first, month_first = dates.both_orders(text)
    if math.isnan(day_first) and math.isnan(month_first):
        moment = dates.whole_month(text)
        return None if math.isnan(moment) else Reading(Kind.MONTH, moment, moment)
    if dates.may_start_with_year(text):
        kind = Kind.OPEN_DATE
    elif math.isnan(month_first):
        kind = Kind.DAY_OR_YEAR_FIRST if dates.year_first_fields(text) else Kind.DAY_FIRST
    elif math.isnan(day_first):
        kind = Kind.MONTH_FIRST
    else:
        kind = Kind.DATE if day_first == month_first else Kind.OPEN_DATE
    return Reading(kind, day_first, month_first)


def value_in(column: ColumnSchema, reading: Reading) -> float:
    """The value in a number or date column: NaN for a gap, infinity if the cell does not fit."""
    if reading.kind is Kind.GAP:
        return NAN
    is_date = column.type == "date"
    value = _moment(reading, column.date_format) if is_date else _number_in(column, reading)
    if column.markers and value in marked_values(column):
        return NAN
    if is_date:
        return value if dates.EARLIEST <= value <= dates.LATEST else math.inf
    return math.inf if math.isnan(value) or _is_bare_share(column, reading, value) else value


def depends_on_other_cells(column: ColumnSchema, reading: Reading) -> bool:
    """Whether the rows that come with a cell can change its `value_in` a model's column."""
    if column.type == "date":
        is_open = reading.kind in DATES and reading.kind not in SETTLED_DATES
        return is_open and column.date_format is None
    return reading.kind in OPEN_NUMBERS or reading.unit not in (None, column.unit)


def _is_bare_share(column: ColumnSchema, reading: Reading, value: float) -> bool:
    return column.unit in numbers.SHARES and not reading.unit and numbers.may_be_fraction(value)


def _number_in(column: ColumnSchema, reading: Reading) -> float:
    kind, with_point, with_comma, unit = reading
    if kind not in NUMBERS or (unit and unit != column.unit):
        return NAN
    if kind is Kind.OPEN_POINT:
        return with_comma if column.decimal == "," and column.grouped else with_point
    if kind is Kind.OPEN_COMMA and column.decimal != ",":
        return with_point if column.grouped else NAN
    return with_comma if kind in (Kind.COMMA, Kind.OPEN_COMMA) else with_point


def _moment(reading: Reading, date_format: str | None) -> float:
    if reading.kind not in DATES:
        return NAN
    if reading.kind in SETTLED_DATES:
        return reading.first
    day_first = dates.puts_day_first(date_format)
    if day_first is None:
        if reading.kind in (Kind.OPEN_DATE, Kind.DAY_OR_YEAR_FIRST):
            return NAN
        day_first = reading.kind is Kind.DAY_FIRST
    return reading.first if day_first else reading.second


def label(text: str, markers: tuple[str, ...] = ()) -> str | None:
    """The one spelling of a category value, or None for a gap."""
    text = trim(text)
    if text in MARKERS or (markers and _is_own_marker(text, markers)):
        return None
    whole = _WHOLE_WITH_POINT.fullmatch(text) if text[-1] == "0" else None
    if whole:
        return whole[1]
    if len(text) <= len("false") and text.lower() in ("true", "false"):
        return text.lower()
    return text


def are_labels(texts: Sequence[str]) -> bool:
    """A quick test that `label` would change none of them, for columns of names and keys."""
    joined = "".join(texts).lower()
    if not (joined.isascii() and joined.isprintable()):
        return False
    if ".0" in joined or "true" in joined or "false" in joined:
        return False
    return MARKERS.isdisjoint(texts) and list(map(str.strip, texts)) == texts


def _is_own_marker(text: str, markers: tuple[str, ...]) -> bool:
    words, values = own_markers(markers)
    plain = normal_form(text)
    return plain.lower() in words or not values.isdisjoint(numbers.both_readings(plain))


def quoted(text: str) -> str:
    if len(text) > _LONGEST_QUOTE:
        text = text[: _LONGEST_QUOTE - 3] + "…"
    return repr(text)


def misfit(column: ColumnSchema, text: str, place: str) -> InvalidInput:
    """The refusal of a cell that does not fit its number or date column."""
    explain = _date_misfit if column.type == "date" else _number_misfit
    code, problem, remedy = explain(column, text.strip()[:_LONGEST_QUOTE], read(text))
    found = f"Column {column.name!r} has {quoted(text)} in {place}"
    return InvalidInput(code, f"{found}, which {problem}; {remedy}.")


def _number_misfit(column: ColumnSchema, text: str, reading: Reading) -> tuple[str, str, str]:
    is_settled = column.decimal == "," or column.grouped
    if reading.kind is Kind.OPEN_COMMA and not is_settled:
        remedy = "send decimal=. if the comma separates thousands, or decimal=, if it does not"
        return "ambiguous_number", "has two readings", remedy
    if reading.kind in NUMBERS and _is_bare_share(column, reading, reading.value):
        remedy = f"write it with {column.unit}, as the column's other values are"
        return "ambiguous_number", f"may be a fraction or {text}{column.unit}", remedy
    remedy = f"correct it, or send missing={text} if it marks a gap"
    if reading.unit in numbers.SHARES and not column.unit:
        remedy = f"write it without {reading.unit}, on the scale of the column's other values"
    elif reading.unit and column.unit and reading.unit != column.unit:
        remedy = f"write it in {column.unit}, or send missing={text} if it marks a gap"
    return "not_a_number", "is not a finite number", remedy


def _date_misfit(column: ColumnSchema, text: str, reading: Reading) -> tuple[str, str, str]:
    if reading.kind not in DATES:
        remedy = f"correct it, or send its date_format, or missing={text} if it marks a gap"
        return "not_a_date", "is not a date", remedy
    remedy = f"write year-month-day, or send date_format={dates.DAY_FIRST} or the like"
    if not column.date_format and dates.year_first_fields(text):
        remedy += ", such as date_format=%y/%m/%d if the year comes first"
    if reading.kind is Kind.OPEN_DATE or not column.date_format:
        return "ambiguous_date", "can be read in more than one order", remedy
    return "ambiguous_date", f"does not follow the column's {column.date_format}", remedy
