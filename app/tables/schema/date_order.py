"""Whether a column's dates put the day or the month first.

A day above 12 settles it. But `24/01/31` may also start with the year, so where every date could,
the order of the rows or the span of the dates must show that the day comes first.
"""

from collections.abc import Sequence

from app.tables.schema.survey import ColumnSurvey
from app.tables.values.dates import DAY_FIRST, MONTH_FIRST, Fields
from app.tables.values.spelling import Kind

FEW_DATES = 5
"""This many different dates may be in order by chance."""
WHOLE_MONTH_SPAN = 29
"""From the 1st to the 30th. Days soon span this, and years seldom do."""
MONTH_EDGES = (1, 30, 31)
"""A monthly series keeps to these days, and so has days that span less than its years."""
CONVINCING_SPAN = 7
"""The span of the first field that shows days, where the order of the rows says nothing."""
CONVINCING_SPAN_AGAINST_ORDER = 14
"""The same, where a few rows are in order only if the year comes first."""


def own_order(column: ColumnSurvey) -> str | None:
    """The `strptime` pattern that most cells show, or None if none shows either."""
    day_first = column.kinds[Kind.DAY_FIRST]
    month_first = column.kinds[Kind.MONTH_FIRST]
    if not column.short_dates or _show_day_first(list(column.short_dates)):
        day_first += column.kinds[Kind.DAY_OR_YEAR_FIRST]
    if not day_first and not month_first:
        return None
    return DAY_FIRST if day_first >= month_first else MONTH_FIRST


def needs_order(column: ColumnSurvey) -> bool:
    """Whether it has dates that cannot be read until their order is known."""
    return column.count((Kind.OPEN_DATE, Kind.DAY_OR_YEAR_FIRST)) > 0


def _show_day_first(written: list[Fields]) -> bool:
    """Whether different dates, which could all start with the year, show that they do not."""
    sorted_if_day_first = _is_sorted([fields[::-1] for fields in written])
    sorted_if_year_first = _is_sorted(written)
    order_tells = sorted_if_day_first != sorted_if_year_first
    if order_tells and len(written) > FEW_DATES:
        return sorted_if_day_first

    firsts, months, lasts = zip(*written, strict=True)
    if not _span_like_days_and_years(firsts, lasts):
        return False
    if not order_tells:
        is_one_month = len(set(months)) == 1
        return is_one_month or _span(firsts) >= CONVINCING_SPAN
    return sorted_if_day_first or _span(firsts) >= CONVINCING_SPAN_AGAINST_ORDER


def _span_like_days_and_years(days: Sequence[int], years: Sequence[int]) -> bool:
    """In most tables the days range much more widely than the years."""
    if max(years) in MONTH_EDGES:
        return False
    if _span(days) > 2 * _span(years):
        return True
    return _span(days) >= WHOLE_MONTH_SPAN and _span(years) < WHOLE_MONTH_SPAN


def _span(numbers: Sequence[int]) -> int:
    return max(numbers) - min(numbers)


def _is_sorted(dates: list[Fields]) -> bool:
    """Rising or falling."""
    return sorted(dates) in (dates, dates[::-1])
