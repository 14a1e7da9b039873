"""Which calendar cycles a column's dates go round, densely enough to tell them from the trend."""

from dataclasses import dataclass

import numpy as np

from app.engine.base import Floats
from app.engine.data.inputs import DAY, YEAR, Cycle

YEAR_DAYS = YEAR / DAY
MONTH_DAYS = YEAR_DAYS / 12

# Spans, in days from the first date to the last. Each is a little short of its name, since the
# dates of a whole year, or of two whole weeks, span less than that.
ONE_YEAR = 360
YEAR_AND_A_HALF = 540
TWO_YEARS = 700
TWO_WEEKS = 13

# A yearly cycle that has begun to repeat can be told from the trend on 18 monthly rows. Within
# a single year the two look alike, and it takes many more.
MIN_ROWS_FOR_REPEATED_YEAR = 18
MIN_ROWS_FOR_SINGLE_YEAR = 100
# The dates must fall in most months of the year; or, over two years, in one month a quarter.
MOST_MONTHS = 10
QUARTERLY_MONTHS = 4

MIN_ROWS_FOR_WEEK = 28  # four for each weekday
# Weekly or monthly dates say nothing about weekdays, so one day in this many must have rows...
MAX_DAYS_APART = 3
# ...unless there are this many different days, however long their span.
PLENTY_OF_DAYS = 200

MIN_SPAN_FOR_DAY = 2  # so that the cycle repeats
MIN_ROWS_FOR_DAY = 24
MIN_HOURS = 4  # as many as the cycle has terms


@dataclass(frozen=True)
class DateCoverage:
    rows: int
    span: float
    """Days from the first date to the last."""
    days: Floats
    """The different days, counted from 1970."""
    hours: int
    """How many different hours of the day there are."""

    def cycles(self) -> tuple[Cycle, ...]:
        supported: dict[Cycle, bool] = {
            "year": self._supports_year(),
            "week": self._supports_week(),
            "day": self._supports_day(),
        }
        return tuple(cycle for cycle, holds in supported.items() if holds)

    def _supports_year(self) -> bool:
        if self.span < ONE_YEAR:
            return False
        repeats = self.span >= YEAR_AND_A_HALF
        min_rows = MIN_ROWS_FOR_REPEATED_YEAR if repeats else MIN_ROWS_FOR_SINGLE_YEAR
        min_months = QUARTERLY_MONTHS if self.span >= TWO_YEARS else MOST_MONTHS
        month_of_day = self.days % YEAR_DAYS // MONTH_DAYS
        months = len(np.unique(month_of_day))
        return self.rows >= min_rows and months >= min_months

    def _supports_week(self) -> bool:
        if self.span < TWO_WEEKS:
            return False
        min_days = min(self.span / MAX_DAYS_APART, PLENTY_OF_DAYS)
        return self.rows >= MIN_ROWS_FOR_WEEK and len(self.days) >= min_days

    def _supports_day(self) -> bool:
        if self.span < MIN_SPAN_FOR_DAY:
            return False
        return self.rows >= MIN_ROWS_FOR_DAY and self.hours >= MIN_HOURS
