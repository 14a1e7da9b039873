"""Polars columns as cells."""

import math

import polars as pl

from app.engine.data.table import ColumnSchema, Labels
from app.tables.values import dates, spelling
from app.tables.values.cells import EXACT_INTEGERS, Cells
from app.tables.values.numbers import SHARES, SPACERS, Mark, grammar, split_unit, thousands_mark

ISO_PATTERNS = {16: "%Y-%m-%d{}%H:%M", 19: "%Y-%m-%d{}%H:%M:%S"}
"""By the length of the text. `T` or a space goes between the day and the time."""
TIME_AT_END = r"[T ][0-9]{1,2}:[0-9]{2}[-+:.0-9 A-Za-z]*$"
MICROSECONDS = 1_000_000


def to_cells(series: pl.Series, *, exact: bool = False) -> Cells:
    """For a column that has a type. With `exact`, integers too long for a float stay text."""
    series = series.alias("cell")  # Polars takes a name such as ^a.*$ for a pattern.
    kind = series.dtype
    if kind in (pl.Date, pl.Datetime):
        seconds = _seconds(series)
        if seconds.is_between(dates.EARLIEST, dates.LATEST).all():
            return Cells(seconds.to_numpy(), native_dates=True)
        return Cells(text=encode(seconds.cast(pl.String) + " seconds from 1970, out of range"))
    if kind == pl.Duration:
        return Cells((series.dt.total_microseconds() / MICROSECONDS).to_numpy())
    if kind.is_numeric():
        numbers = series.cast(pl.Float64)
        loses_digits = exact and kind.is_integer() and (numbers.abs() >= EXACT_INTEGERS).any()
        if not loses_digits:
            return Cells(numbers.to_numpy())
    return Cells(text=encode(series.cast(pl.String)))


def encode(text: pl.Series) -> Labels:
    values = text.drop_nulls().unique(maintain_order=True)
    codes = text.cast(pl.Enum(values)).to_physical().cast(pl.Int32).fill_null(-1)
    return Labels(codes.to_numpy(), values.to_list())


def parse_in_bulk(text: pl.Series, column: ColumnSchema | None) -> Cells:
    """Parses the cells that can only mean one thing, and leaves the rest to `spelling`."""
    text = text.alias("cell")
    if column is None or not column.is_numeric or text.null_count() == len(text):
        return Cells(text=encode(text))
    values = _moments(text, column) if column.type == "date" else _numbers(text, column)
    unit = _usual_unit(text, column)
    if column.unit in SHARES:
        is_sure = values.abs() >= 1
        if unit:
            is_sure |= text.str.contains(unit, literal=True)
        values = _where(is_sure, values)
    rest = None
    if values.null_count() > text.null_count():
        rest = encode(_where(values.is_null(), text))
    return Cells(values.to_numpy(), rest, native_dates=column.type == "date", native_unit=unit)


def _where(is_kept: pl.Series, series: pl.Series) -> pl.Series:
    """The series, with null in the other rows."""
    return pl.select(pl.when(is_kept).then(series)).to_series()


def _usual_unit(text: pl.Series, column: ColumnSchema) -> str | None:
    """The column's unit, if most of these cells have it."""
    if column.unit and 2 * text.str.contains(column.unit, literal=True).sum() > text.count():
        return column.unit
    return None


def _numbers(text: pl.Series, column: ColumnSchema) -> pl.Series:
    cell = pl.col("cell").str.strip_chars(" ")
    if column.unit:
        cell = _without_unit(cell, column.unit, text.drop_nulls()[0])
    if column.decimal is None or _casts_doubt(text, column):
        value = cell.cast(pl.Int64, strict=False).cast(pl.Float64)
    elif column.grouped or column.decimal == ",":
        value = _regrouped(cell, column.decimal, column.grouped)
    else:
        value = cell.cast(pl.Float64, strict=False)
    is_padded = cell.str.contains("^0[0-9]+$")
    return text.to_frame().select(pl.when(~is_padded).then(value)).to_series()


def _casts_doubt(text: pl.Series, column: ColumnSchema) -> bool:
    """Whether an unexpected comma may show that the point of a 1.234 is no decimal mark."""
    if column.decimal != "." or column.grouped:
        return False
    return bool(text.str.contains(",", literal=True).any())


def _without_unit(cell: pl.Expr, unit: str, example: str) -> pl.Expr:
    """Strips the unit only as the example writes it, and only if `numbers` takes it so."""
    example = example.strip()
    if example.startswith(unit):
        prefix = f"{unit} " if example.startswith(f"{unit} ") else unit
        if split_unit(f"{prefix}1") == ("1", unit):
            return cell.str.strip_prefix(prefix)
    suffix = f" {unit}" if example.endswith(f" {unit}") else unit
    if split_unit(f"1{suffix}") != ("1", unit):
        suffix = f" {unit}"
    return cell.str.strip_suffix(suffix)


def _regrouped(cell: pl.Expr, decimal: Mark, grouped: bool) -> pl.Expr:
    """Numbers that may have thousands marks or a decimal comma."""
    replacements = dict.fromkeys([*SPACERS, thousands_mark(decimal)], "") | {decimal: "."}
    plain = cell.str.replace_many(replacements)
    fits = cell.str.contains(f"^(?:{grammar(decimal)})$")
    if not grouped:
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
    return _where(is_alike, _seconds(moments))


def _days_and_times(text: pl.Series, column: ColumnSchema) -> pl.Series:
    """Timestamps hardly repeat, but their days and their times of day do.

    The first cell of each day is left out. It shows whether the day or the month comes first,
    and it is the one to be refused if that day does not fit the column.
    """
    time_text = text.str.extract(TIME_AT_END, 0)
    day_text = text.str.strip_suffix(time_text)
    days = encode(day_text)
    times = encode(time_text.str.slice(1).str.to_lowercase())
    midnights = Cells(text=days).merged([_midnight(day, column) for day in days.values])
    seconds = Cells(text=times).merged([dates.time_of_day(time) for time in times.values])
    moments = midnights + seconds
    moments[day_text.arg_unique().to_numpy()] = math.nan
    return pl.Series(moments, nan_to_null=True)


def _midnight(day: str, column: ColumnSchema) -> float:
    reading = spelling.read(day)
    return spelling.value_in(column, reading) if reading.kind in spelling.DATES else math.nan


def _seconds(moments: pl.Series) -> pl.Series:
    """Whole seconds and their fraction apart, since a float cannot hold every microsecond count."""
    micro = moments.dt.epoch("us")
    return (micro // MICROSECONDS).cast(pl.Float64) + (micro % MICROSECONDS) / MICROSECONDS
