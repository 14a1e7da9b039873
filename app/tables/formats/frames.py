"""Polars columns as cells."""

import math

import polars as pl

from app.engine.data.table import ColumnSchema, Labels
from app.tables.values import dates, spelling
from app.tables.values.cells import EXACT_INTEGERS, Cells
from app.tables.values.numbers import SHARES, SPACERS, grammar
from app.tables.values.spelling import DATES

ISO_PATTERNS = {16: "%Y-%m-%d{}%H:%M", 19: "%Y-%m-%d{}%H:%M:%S"}
TIME_AT_END = r"[T ][0-9]{1,2}:[0-9]{2}[-+:.0-9 A-Za-z]*$"


def to_cells(series: pl.Series, *, exact: bool = False) -> Cells:
    """With `exact`, integers too long for a float stay text."""
    series, kind = series.alias("cell"), series.dtype
    if kind in (pl.Date, pl.Datetime):
        seconds = _seconds(series)
        if seconds.is_between(dates.EARLIEST, dates.LATEST).all():
            return Cells(seconds.to_numpy(), native_dates=True)
        return Cells(text=encode(seconds.cast(pl.String) + " seconds from 1970, out of range"))
    if kind == pl.Duration:
        return Cells((series.dt.total_microseconds() / 1e6).to_numpy())
    if kind.is_numeric():
        numbers = series.cast(pl.Float64)
        if not (exact and kind.is_integer() and (numbers.abs() >= EXACT_INTEGERS).any()):
            return Cells(numbers.to_numpy())
    return Cells(text=encode(series.cast(pl.String)))


def encode(text: pl.Series) -> Labels:
    values = text.drop_nulls().unique(maintain_order=True)
    codes = text.cast(pl.Enum(values)).to_physical().cast(pl.Int32).fill_null(-1)
    return Labels(codes.to_numpy(), values.to_list())


def parse_in_bulk(text: pl.Series, column: ColumnSchema | None) -> Cells:
    """Parse in bulk the cells that can only mean one thing; `spelling` judges the rest."""
    text = text.alias("cell")
    if column is None or not column.is_numeric or text.null_count() == len(text):
        return Cells(text=encode(text))
    values = _moments(text, column) if column.type == "date" else _numbers(text, column)
    has_unit = column.unit and 2 * text.str.contains(column.unit, literal=True).sum() > text.count()
    unit = column.unit if has_unit else None
    if column.unit in SHARES:
        is_sure = (values.abs() >= 1) | (text.str.contains(unit, literal=True) if unit else False)
        values = pl.select(pl.when(is_sure).then(values)).to_series()
    rest = None
    if values.null_count() > text.null_count():
        rest = encode(pl.select(pl.when(values.is_null()).then(text)).to_series())
    return Cells(values.to_numpy(), rest, native_dates=column.type == "date", native_unit=unit)


def _numbers(text: pl.Series, column: ColumnSchema) -> pl.Series:
    cell = pl.col("cell").str.strip_chars(" ")
    if column.unit:
        cell = cell.str.strip_prefix(column.unit).str.strip_suffix(column.unit).str.strip_chars(" ")
    if column.decimal is None:
        value = cell.cast(pl.Int64, strict=False).cast(pl.Float64)
    elif column.grouped or column.decimal == ",":
        value = _regrouped(cell, column)
    else:
        value = cell.cast(pl.Float64, strict=False)
    is_padded = cell.str.contains("^0[0-9]+$")
    return text.to_frame().select(pl.when(~is_padded).then(value)).to_series()


def _regrouped(cell: pl.Expr, column: ColumnSchema) -> pl.Expr:
    assert column.decimal is not None
    groups = [*SPACERS, "." if column.decimal == "," else ","]
    plain = cell.str.replace_many([*groups, column.decimal], [*[""] * len(groups), "."])
    fits = cell.str.contains(f"^(?:{grammar(column.decimal)})$")
    if not column.grouped:
        fits &= ~cell.str.contains(".", literal=True)
    return pl.when(fits).then(plain.cast(pl.Float64, strict=False))


def _moments(text: pl.Series, column: ColumnSchema) -> pl.Series:
    first: str = text.drop_nulls()[0]
    if dates.is_custom(column.date_format) or ":" not in first:  # Days repeat, and so cost little.
        return pl.repeat(None, len(text), dtype=pl.Float64, eager=True)
    if len(first) in ISO_PATTERNS and not math.isnan(dates.iso_moment(first)):
        return _iso_moments(text, first)
    return _days_and_times(text, column)


def _iso_moments(text: pl.Series, first: str) -> pl.Series:
    """Those spelled just like the first, which is how machines write a long log."""
    pattern = ISO_PATTERNS[len(first)].format("T" if "T" in first else " ")
    moments = text.str.to_datetime(pattern, strict=False, time_unit="us", cache=False)
    is_alike = (text.str.len_bytes() == len(first)) & text.str.contains("^[1-9][0-9]{3}-")
    return pl.select(pl.when(is_alike).then(_seconds(moments))).to_series()


def _days_and_times(text: pl.Series, column: ColumnSchema) -> pl.Series:
    """Timestamps hardly repeat, but their days and their times of day do.

    The first cell of each day is left out. It shows whether the day or the month comes first,
    and it is the one to be refused if that day does not fit the column.
    """
    time_text = text.str.extract(TIME_AT_END, 0)
    day_text = text.str.strip_suffix(time_text)
    days = encode(day_text)
    times = encode(time_text.str.slice(1).str.to_lowercase())
    readings = map(spelling.read, days.values)
    midnights = [spelling.value_in(column, r) if r.kind in DATES else math.nan for r in readings]
    seconds = Cells(text=times).merged([*map(dates.time_of_day, times.values)])
    moments = Cells(text=days).merged(midnights) + seconds
    moments[day_text.arg_unique().to_numpy()] = math.nan
    return pl.Series(moments, nan_to_null=True)


def _seconds(moments: pl.Series) -> pl.Series:
    micro = moments.dt.epoch("us")
    return (micro // 1_000_000).cast(pl.Float64) + (micro % 1_000_000) / 1e6
