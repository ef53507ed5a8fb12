"""The inputs that people give in memory: arrays, lists and data frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from backscope.arrays import Values
from backscope.errors import InputError
from backscope.inputs.columns import InputColumn, InputTable
from backscope.inputs.values import as_array, check_size, typed
from backscope.wording import counted


def plain_array(x: Any) -> Values | None:
    """`x` as one array, if it holds only numbers or only dates, and has no gap that may be filled.

    NaN in a bare array, or in the only column, is more often a fault than a fact.
    """
    if hasattr(x, "columns"):
        if not all(str(kind).lower().startswith(("int", "uint", "float")) for kind in x.dtypes):
            return None
        array = as_array("x", x)
        whole = array.dtype.kind in "iu" or (array.dtype.kind == "f" and not np.isnan(array).any())
        return array if whole or array.shape[1] == 1 else None
    array = as_array("x", x)
    return None if array.dtype.kind in "OUST" or _is_categorical(x) else array


def columns_of(x: Any) -> list[Values]:
    """Each in its own type: one array for a whole frame would blur dates into numbers."""
    if hasattr(x, "columns"):
        check_size("x", len(x), len(x.columns))
        if not len(x):
            raise InputError("x has no rows.")
        return [_column(getattr(x, "iloc", x)[:, place]) for place in range(len(x.columns))]
    array = as_array("x", x)
    return (
        [_column(x)] if _is_categorical(x) else list(map(_column, array.reshape(len(array), -1).T))
    )


def table_of(
    columns: Sequence[Values], names: Sequence[str], trained: Sequence[InputColumn] = ()
) -> tuple[InputTable, list[str]]:
    """The table and any notes on it. The columns are read as the `trained` ones were, if any."""
    from backscope.tables.frames import mixed_table  # Polars is slow to import

    return mixed_table(names, columns, trained or [None] * len(columns))


def named(what: str, names: Sequence[str] | None, count: int) -> tuple[str, ...]:
    if names is None:
        return (what,) if count == 1 else tuple(f"{what}{i + 1}" for i in range(count))
    names = [names] if isinstance(names, str) else names
    if len(names) != count:
        raise InputError(f"{what} has {counted(count, 'column')} but {len(names)} names.")
    return tuple(map(str, names))


def _is_categorical(values: Any) -> bool:
    return str(getattr(values, "dtype", "")).lower().startswith(("category", "categorical", "enum"))


def _column(values: Any) -> Values:
    """A categorical column becomes NumPy's own text, which stands for categories from here on."""
    column = np.asarray(values)
    if _is_categorical(values):
        texts = ("" if each is None else str(each).removesuffix(".0") for each in column.tolist())
        return np.array(list(texts), "T")
    column = column.astype(object) if column.dtype.kind == "T" else column
    return typed(column) if column.dtype == object else column
