"""How people write numbers."""

import math
import re
from collections.abc import Sequence
from typing import Any, Literal

Mark = Literal[".", ","]

SPACERS = " '’"
"""What may separate thousands, whichever the decimal mark."""
SHARES = ("%", "‰")
"""Under these a bare 0.07 may be the fraction or the figure before the sign."""
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫฿]|(?:USD|EUR|GBP|CHF|JPY|INR|Rs\.?) )"
_SHORT_UNIT = (
    r"%|‰|°[CF]?|[kmμ]?g|[kcmμn]?m[23]?|[mc]?l|lbs?|oz|ft[23]?|sqft|mi|mph|km/h|m/s|ms|sec|min|"
    r"hrs?|yrs?|hp|cc|[kMG]Wh?|[kMG]?Hz|[hkM]?Pa|psi|bar|ppm|rpm|kcal|[kKMGT]B|kr|zł"
)
_PLAIN = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
# Up to 15 digits, which a float holds exactly, and with no leading zero, which marks a code.
_SHORT_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]{0,14})")
_SHORT_DECIMAL = re.compile(_SHORT_WHOLE.pattern + r"(?:\.[0-9]+)?")
# Any fraction but one like 1.234, whose point may separate thousands.
_SHOWS_POINT = re.compile(r"-?(?![1-9][0-9]{0,2}\.[0-9]{3}$)[0-9]{1,15}\.[0-9]{1,30}")
_WITH_UNIT = re.compile(
    rf"(?P<sign>[+-]?)(?P<prefix>{_CURRENCY})? ?(?P<digits>[+-]?[0-9.,{SPACERS}]{{0,40}}[0-9])"
    rf"(?P<suffix> ?(?:{_CURRENCY}|{_SHORT_UNIT})| [^\W\d_][\w/°.]{{0,11}})?"
)
_SPELLED_IN_FULL = 1e21
"""Whole floats below this are written without an exponent, as JavaScript writes them."""
_BARE_UNIT = re.compile(rf"{_CURRENCY}|{_SHORT_UNIT}|[A-Z]{{3}}|[(\[].*[)\]]|\w{{1,4}}/\w{{1,4}}")


def thousands_mark(decimal: Mark) -> Mark:
    return "," if decimal == "." else "."


def grammar(mark: Mark) -> str:
    """Digits in threes, or in twos and a last three as in India, then a fraction."""
    point = re.escape(mark)
    group = f"[{thousands_mark(mark)}{SPACERS}]"
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+"
    fraction = f"{point}[0-9]+"
    if mark == ".":
        fraction = f"{point}[0-9]*"  # 5. is a number, where 5, is part of a list
        whole += r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
    return rf"[+-]?(?:(?:{whole})(?:{fraction})?|{point}[0-9]+)(?:[eE][+-]?[0-9]+)?"


_POINT = re.compile(grammar("."))
_COMMA = re.compile(grammar(","))
_POINT_TO_PLAIN = str.maketrans("", "", "," + SPACERS)
_COMMA_TO_PLAIN = str.maketrans(",", ".", "." + SPACERS)


def both_readings(text: str) -> tuple[float, float]:
    """The value with a decimal point and with a decimal comma; NaN where there is none."""
    point = math.nan
    comma = math.nan
    if _PLAIN.fullmatch(text):
        point = float(text)
        if "." not in text:
            return point, point
    elif _POINT.fullmatch(text):
        point = float(text.translate(_POINT_TO_PLAIN))
    if _COMMA.fullmatch(text):
        comma = float(text.translate(_COMMA_TO_PLAIN))
    return point, comma


def plain_values(texts: Sequence[str]) -> list[float]:
    """The value of each text that is a number beyond doubt, and NaN for the others.

    Fractions count only if one of them shows that the point is a decimal mark. That one is left
    out, so that it remains as evidence.
    """
    witness = next(filter(_SHOWS_POINT.fullmatch, texts), None)
    plain = _SHORT_WHOLE if witness is None else _SHORT_DECIMAL
    is_plain = plain.fullmatch
    return [float(text) if is_plain(text) and text != witness else math.nan for text in texts]


def split_unit(text: str) -> tuple[str, str | None] | None:
    """The digits and the unit of `$12`, `12 kg`, or an accountant's negative `($12)`."""
    bracketed = text[0] == "(" and text[-1] == ")"
    match = _WITH_UNIT.fullmatch(text[1:-1] if bracketed else text)
    if match is None or (match["prefix"] and match["suffix"]):
        return None
    digits = match["sign"] + match["digits"]
    if bracketed:
        digits = "-" + digits
    unit = match["prefix"] or match["suffix"]
    return digits, unit.strip() if unit else None


def with_unit(digits: str, unit: str | None) -> str:
    """As most people write it: `$12`, `12%`, `12 kg`."""
    if unit is None:
        return digits
    if re.fullmatch(_CURRENCY, unit):
        return unit + digits
    return digits + unit if unit in SHARES else f"{digits} {unit}"


def may_be_fraction(number: Any) -> Any:
    """Whether a number, or each of an array, could under `SHARES` be 0.07 written for 7%."""
    return (abs(number) < 1) & (number != 0)


def is_unit(text: str) -> bool:
    return _BARE_UNIT.fullmatch(text) is not None


def is_currency(unit: str) -> bool:
    return re.match(_CURRENCY, unit + " ") is not None


def spell(number: float) -> str:
    """The plain label of a number: 7 and 7.0 are both `7`."""
    if isinstance(number, float) and number.is_integer() and abs(number) < _SPELLED_IN_FULL:
        return str(int(number))
    return repr(number)
