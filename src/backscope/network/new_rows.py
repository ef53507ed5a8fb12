"""Rows to predict for, in any of the forms that people give them, as a network's inputs."""

import warnings
from typing import Any

from backscope.arrays import Floats
from backscope.data.dataset import Data
from backscope.data.encoding import Encoding
from backscope.data.inputs import InputTable, table_of
from backscope.data.values import as_array, as_numbers, names_of
from backscope.errors import InputError
from backscope.wording import counted


def encoded_rows(x: Any, encoding: Encoding | None, inputs: int) -> Floats:
    if isinstance(x, Data):
        return _numbers(x.inputs, inputs) if encoding is None else _encoded(x.table, encoding)
    x = x if hasattr(x, "__len__") and not isinstance(x, str) else [x]
    if encoding is None:
        return _numbers(x, inputs)
    wanted, frame = encoding.column_names, hasattr(x, "columns")
    if frame and set(wanted) <= set(names_of(x) or ()):
        by_name = {str(column): column for column in x.columns}
        x = x[[by_name[name] for name in wanted]]
    array = as_array("x", x)
    numeric = array.dtype.kind in "biuf"
    if encoding.plain and (inputs == 1 or (numeric and not frame)):  # here NaN is a mistake
        return _numbers(array, inputs)
    if array.ndim == 1 and len(array) == len(wanted) > 1:
        x = array = array[None]
    texts = frozenset(i for i, each in enumerate(encoding.columns) if each.kind == "category")
    as_wide = numeric and array.size == len(array) * inputs
    if as_wide and (inputs != len(wanted) or (texts and not frame)):  # encoded, as `Data.inputs` is
        return _numbers(array, inputs)
    return _encoded(table_of(x, texts), encoding)


def _encoded(table: InputTable, encoding: Encoding) -> Floats:
    table = encoding.matched(table)
    for name, (rows, phrase) in encoding.strangers(table).items():
        warnings.warn(f"In {counted(int(rows.sum()), 'row')}, {name} has {phrase}.", stacklevel=5)
    return encoding.inputs(table)


def _numbers(x: Any, inputs: int) -> Floats:
    array = as_array("x", x)
    one_row = array.ndim == 1 and len(array) == inputs
    numbers = as_numbers("x", array[None] if one_row else array)[0]
    if numbers.shape[1] != inputs:
        raise InputError(
            f"The network takes {counted(inputs, 'input')}, but x has "
            f"{counted(numbers.shape[1], 'column')}."
        )
    return numbers
