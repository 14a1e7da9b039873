"""How people write dates. A moment is a count of seconds from 1970, in UTC if no zone is given.

Each parser gives NaN for a text that is not in its spelling. All but `iso_moment` and
`by_pattern` take lower case.
"""

import math
import re
from datetime import UTC, datetime
from functools import lru_cache

Fields = tuple[int, int, int]
"""The three numbers of a date, in the order in which they are written."""

DAY_FIRST = "%d/%m/%Y"
MONTH_FIRST = "%m/%d/%Y"
EARLIEST = -62_135_596_800
LATEST = 253_402_300_799.9999
"""The years 1 to 9999."""
CENTURY_PIVOT = 69
"""As in POSIX, two-digit years run from 1969 to 2068."""

# Spelled out, because the `calendar` module's names follow the server's locale.
_MONTH_NAMES = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES, 1)
    for spelling in (name, name[:3], name[:4])
}
_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9].*)?|[0-9]{8}T[0-9].*")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_WITH_TIME = re.compile(r"(?P<day>.{6,40}?)(?:t|,? +| at )(?P<time>\d\d?[:.]\d\d(?![0-9]).*)")
_TIME = re.compile(
    r"(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?P<zone>[+-]\d\d(?::?\d\d)?)?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_NAME = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"\d{4}|\d\d"
# 2024/01/31, 31 Jan 2024 and Jan 31, 2024.
_SETTLED = [
    re.compile(_WEEKDAY + spelling)
    for spelling in (
        r"(?P<year>\d{4})[-/.年] ?(?P<month>\d\d?|[a-z]{3})[-/.月] ?(?P<day>\d\d?)[.日]?",
        rf"{_DAY}\.?[-/ ]?{_NAME},?[-/ ]?(?P<year>{_YEAR})",
        rf"{_NAME}[-/ ]{_DAY},?[-/ ](?P<year>{_YEAR})",
    )
]
# Version numbers such as 1.2.10 are not dates, so dots with a short year need padded fields.
_OPEN = re.compile(
    rf"{_WEEKDAY}(?!\d\.\d+\.\d\d$|\d\d\.\d\.\d\d$)"
    rf"(?P<day>\d\d?)(?P<mark>[-/.]) ?(?P<month>\d\d?)(?P=mark) ?(?P<year>{_YEAR})"
)
_SHORT_FIELDS = re.compile(r"\D*(?P<year>\d\d)[/.] ?(?P<month>\d\d?)[/.] ?(?P<day>\d\d?)(?!\d)")
# 2024-03, and 03/2024 or March 2024.
_WHOLE_MONTH = [
    re.compile(spelling)
    for spelling in (
        r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
        r"(?P<month>\d\d?|[a-z]{3,9})[-/ ](?P<year>(?:19|20)\d\d)",
    )
]


def iso_moment(text: str) -> float:
    if not _ISO.fullmatch(text):
        return math.nan
    try:
        return _seconds(datetime.fromisoformat(text))
    except ValueError:
        return math.nan


def split_time(text: str) -> tuple[str, float]:
    """The day, and the seconds that its time of day and zone add to it."""
    match = _WITH_TIME.fullmatch(text)
    if match is None:
        return text, 0.0
    return match["day"], time_of_day(match["time"])


@lru_cache(maxsize=2048)  # Room for every minute of a day.
def time_of_day(text: str) -> float:
    """Seconds from midnight in UTC, which a zone may put before or after the day itself."""
    fields = _TIME.fullmatch(text)
    if fields is None:
        return math.nan
    hour = int(fields["hour"])
    minute = int(fields["minute"])
    second = float(fields["second"] or 0)
    last_hour = 12 if fields["half"] else 24
    if hour > last_hour or minute > 59 or second >= 61:  # 24:00 and a leap second are allowed.
        return math.nan
    if fields["half"] == "am":
        hour = hour % 12
    elif fields["half"] == "pm":
        hour = hour % 12 + 12
    if fields["zone"]:
        minute -= _minutes_ahead(fields["zone"])
    return 3600 * hour + 60 * minute + second


def _minutes_ahead(zone: str) -> int:
    """Of a zone such as +02, +0200 or -03:30."""
    hours = int(zone[1:3])
    minutes = int(zone[3:].lstrip(":") or 0)
    offset = 60 * hours + minutes
    return offset if zone.startswith("+") else -offset


def settled_day(text: str) -> float:
    """A spelling that has one meaning: the year first, or the month by name."""
    return _first_match(_SETTLED, text)


def both_orders(text: str) -> tuple[float, float]:
    """`01/02/2024` read day first and month first."""
    match = _OPEN.fullmatch(text)
    if match is None:
        return math.nan, math.nan
    fields = match.groupdict()
    swapped = fields | {"day": fields["month"], "month": fields["day"]}
    return _midnight(fields), _midnight(swapped)


def may_start_with_year(text: str) -> bool:
    """Whether it is like `24-01-31`, which is January 2024 to some and 2031 to others."""
    match = re.match(r"\d\d-\d\d-(\d\d)(?!\d)", text)
    return match is not None and 1 <= int(match[1]) <= 31


def year_first_fields(text: str) -> Fields | None:
    """The three numbers of `24/01/31`, if they make a date with the year first."""
    match = _SHORT_FIELDS.match(text)
    if match is None or math.isnan(_midnight(match.groupdict())):
        return None
    return int(match["year"]), int(match["month"]), int(match["day"])


def whole_month(text: str) -> float:
    """The start of `2024-03` or `March 2024`."""
    return _first_match(_WHOLE_MONTH, text)


def by_pattern(text: str, pattern: str) -> float:
    try:
        moment = datetime.strptime(text, pattern)
    except (ValueError, re.error):
        return math.nan
    # Without separators strptime also takes short fields, and so many a plain number.
    if text.isdigit() and len(moment.strftime(pattern)) != len(text):
        return math.nan
    return _seconds(moment)


@lru_cache(maxsize=64)
def puts_day_first(pattern: str | None) -> bool | None:
    """None if the pattern does not start with a day and a month in digits."""
    if pattern is None:
        return None
    if re.match(r"%d\W+%m", pattern):
        return True
    if re.match(r"%m\W+%d", pattern):
        return False
    return None


def iso_text(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)
    return moment.isoformat().removesuffix("T00:00:00")


def is_custom(pattern: str | None) -> bool:
    """Whether it says more than which of the day and the month comes first."""
    return pattern not in (None, DAY_FIRST, MONTH_FIRST)


def _first_match(spellings: list[re.Pattern[str]], text: str) -> float:
    for spelling in spellings:
        if match := spelling.fullmatch(text):
            return _midnight(match.groupdict())
    return math.nan


def _midnight(fields: dict[str, str]) -> float:
    year = int(fields["year"])
    if len(fields["year"]) == 2:
        year += 2000 if year < CENTURY_PIVOT else 1900
    try:
        month = _MONTHS.get(fields["month"]) or int(fields["month"])
        return datetime(year, month, int(fields.get("day", 1)), tzinfo=UTC).timestamp()
    except ValueError:
        return math.nan


def _seconds(moment: datetime) -> float:
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return moment.timestamp()
