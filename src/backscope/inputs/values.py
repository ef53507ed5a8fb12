"""Turning the user's arrays, lists and data frames into checked matrices of numbers."""

import datetime
from typing import Any

import numpy as np

from backscope import limits
from backscope.arrays import Floats, Values
from backscope.errors import InputError

_EPOCH = np.datetime64("1970-01-01", "s")
_DAY = np.timedelta64(86_400, "s")


def names_of(values: Any) -> tuple[str, ...] | None:
    """The column names that a data frame or series carries."""
    if hasattr(values, "columns"):
        return tuple(map(str, values.columns))
    name = getattr(values, "name", None)
    return (name,) if isinstance(name, str) and name else None


def as_array(what: str, values: Any) -> Values:
    """`values` as one row a sample, within the limits. Nothing is copied needlessly."""
    try:
        array = np.asarray(values)
        if array.dtype.kind == "U" and isinstance(values, list | tuple):
            array = np.asarray(values, object)  # or a NaN among the text would become "nan"
    except ValueError as error:
        raise InputError(f"The rows of {what} differ in length.") from error
    if np.ma.is_masked(values):
        raise InputError(f"{what} has masked values; drop those rows or fill them in.")
    if array.ndim not in (1, 2):
        raise InputError(f"{what} must be a column or a table, but its shape is {array.shape}.")
    if array.size == 0:
        raise InputError(f"{what} has no {'columns' if len(array) else 'rows'}.")
    check_size(what, len(array), array.size // len(array))
    if array.dtype == object and array.ndim == 1:
        return typed(array)
    return array


def check_size(what: str, rows: int, columns: int) -> None:
    for count, most, noun in (
        (rows, limits.ROWS, "rows"),
        (columns, limits.COLUMNS, "columns"),
        (rows * columns, limits.in_force("CELLS"), "cells"),
    ):
        if count > most:
            raise InputError(f"{what} has {count:,} {noun}, and the limit is {most:,}.")


def check_bytes(size: int) -> None:
    if size > (most := limits.in_force("TABLE_BYTES")):
        raise InputError(f"The file is larger than the limit of {most:,} bytes.")


def as_numbers(what: str, array: Values, gaps: bool = False) -> tuple[Floats, tuple[bool, ...]]:
    """A new (rows, columns) matrix of finite numbers, and which columns were dates.

    A date becomes days since 1970. With `gaps`, NaN is let through.
    """
    table = array.reshape(len(array), -1)
    if table.dtype.kind in "biuf":
        numbers, dates = np.array(table, np.float64, order="C"), (False,) * table.shape[1]
    else:
        columns = [typed(column) if column.dtype == object else column for column in table.T]
        numbers = np.column_stack([_column_numbers(what, column) for column in columns])
        dates = tuple(column.dtype.kind == "M" for column in columns)
    check_finite(what, numbers.reshape(array.shape), gaps)
    return numbers, dates


def check_finite(what: str, numbers: Floats, gaps: bool = False) -> None:
    if (unusable := np.isinf(numbers) if gaps else ~np.isfinite(numbers)).any():
        place = np.argwhere(unusable)[0].tolist()
        cause = "missing (NaN)" if np.isnan(numbers[tuple(place)]) else "infinite"
        raise InputError(f"{what}{place} is {cause}; drop that row or fill it in.")


def as_dates(days: Any) -> Values:
    """Days since 1970 as dates, to the microsecond."""
    return np.asarray(np.round(np.multiply(days, 86_400e6))).astype("datetime64[us]")


def typed(column: Values) -> Values:
    """A column of Python objects as dates, numbers or, failing both, as it is."""
    if all(isinstance(value, datetime.date) for value in column):
        return np.array([_in_utc(value) for value in column], "datetime64[us]")
    if any(isinstance(value, str | bool) for value in column):
        return column
    try:
        return column.astype(np.float64)
    except (TypeError, ValueError):
        return column


def _in_utc(date: datetime.date) -> datetime.date | None:
    if date != date:  # pandas' missing date
        return None
    if isinstance(date, datetime.datetime) and date.tzinfo:
        return date.astimezone(datetime.UTC).replace(tzinfo=None)
    return date


def _column_numbers(what: str, column: Values) -> Floats:
    if column.dtype.kind == "M":
        return np.asarray((column - _EPOCH) / _DAY)
    if column.dtype.kind == "m":
        return np.asarray(column / _DAY)
    if column.dtype.kind == "c":
        raise InputError(f"{what} must hold real numbers, but it holds complex ones.")
    try:
        return column.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must hold numbers or dates ({error}).") from error
