"""How people write numbers."""

import math
import re
from collections.abc import Sequence
from typing import Literal

Mark = Literal[".", ","]

SPACERS = " '’"
SHARES = ("%", "‰")
"""Under these a bare 0.07 may be the fraction or the figure before the sign."""
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫฿]|(?:USD|EUR|GBP|CHF|JPY|INR|Rs\.?) )"
_SHORT_UNIT = (
    r"%|‰|°[CF]?|[kmμ]?g|[kcmμn]?m[23]?|[mc]?l|lbs?|oz|ft[23]?|sqft|mi|mph|km/h|m/s|ms|sec|min|"
    r"hrs?|yrs?|hp|cc|[kMG]Wh?|[kMG]?Hz|[hkM]?Pa|psi|bar|ppm|rpm|kcal|[kKMGT]B|kr|zł"
)
_PLAIN = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_SHORT_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]{0,14})")
_SHORT_DECIMAL = re.compile(_SHORT_WHOLE.pattern + r"(?:\.[0-9]+)?")
_SHOWS_POINT = re.compile(r"-?(?![1-9][0-9]{0,2}\.[0-9]{3}$)[0-9]{1,15}\.[0-9]{1,30}")
_WITH_UNIT = re.compile(
    rf"(?P<sign>[+-]?)(?P<prefix>{_CURRENCY})? ?(?P<digits>[+-]?[0-9.,{SPACERS}]{{0,40}}[0-9])"
    rf"(?P<suffix> ?(?:{_CURRENCY}|{_SHORT_UNIT})| [^\W\d_][\w/°.]{{0,11}})?"
)
_BARE_UNIT = re.compile(rf"{_CURRENCY}|{_SHORT_UNIT}|[A-Z]{{3}}|[(\[].*[)\]]|\w{{1,4}}/\w{{1,4}}")


def grammar(mark: Mark) -> str:
    """Digits in threes, or in twos and a last three as in India, then a fraction."""
    other = "," if mark == "." else "."
    group = f"[{other}{SPACERS}]"
    point = re.escape(mark)
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+"
    fraction = f"{point}[0-9]+"
    if other == ",":
        fraction = f"{point}[0-9]*"  # 5. is a number, where 5, is part of a list
        whole += r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
    return rf"[+-]?(?:(?:{whole})(?:{fraction})?|{point}[0-9]+)(?:[eE][+-]?[0-9]+)?"


_POINT = re.compile(grammar("."))
_COMMA = re.compile(grammar(","))
_POINT_TO_PLAIN = str.maketrans("", "", "," + SPACERS)
_COMMA_TO_PLAIN = str.maketrans(",", ".", "." + SPACERS)


def both_readings(text: str) -> tuple[float, float]:
    """The value with a decimal point and with a decimal comma; NaN where there is none."""
    if _PLAIN.fullmatch(text):
        point = float(text)
        if "." not in text:
            return point, point
    else:
        point = float(text.translate(_POINT_TO_PLAIN)) if _POINT.fullmatch(text) else math.nan
    return point, float(text.translate(_COMMA_TO_PLAIN)) if _COMMA.fullmatch(text) else math.nan


def plain_values(texts: Sequence[str]) -> list[float]:
    """The value of each text that is a number beyond doubt, and NaN for the others.

    Fractions count only if one of them shows that the point is a decimal mark. That one is left
    out, so that it remains as evidence.
    """
    witness = next(filter(_SHOWS_POINT.fullmatch, texts), None)
    is_plain = (_SHORT_WHOLE if witness is None else _SHORT_DECIMAL).fullmatch
    return [float(text) if is_plain(text) and text != witness else math.nan for text in texts]


def split_unit(text: str) -> tuple[str, str | None] | None:
    """The digits and the unit of `$12`, `12 kg`, or an accountant's negative `($12)`."""
    bracketed = text[0] == "(" and text[-1] == ")"
    match = _WITH_UNIT.fullmatch(text[1:-1] if bracketed else text)
    if match is None or (match["prefix"] and match["suffix"]):
        return None
    unit = match["prefix"] or match["suffix"]
    return "-" * bracketed + match["sign"] + match["digits"], unit and unit.strip()


def is_unit(text: str) -> bool:
    return _BARE_UNIT.fullmatch(text) is not None


def is_currency(unit: str) -> bool:
    return re.match(_CURRENCY, unit + " ") is not None


def spell(number: float) -> str:
    """The plain label of a number: 7 and 7.0 are both `7`."""
    if isinstance(number, float) and number.is_integer() and abs(number) < 1e21:
        return str(int(number))
    return repr(number)
