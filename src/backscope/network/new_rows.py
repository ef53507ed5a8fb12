"""Rows to predict for, in any of the forms that people give them, as a network's inputs."""

import warnings
from typing import Any

from backscope.arrays import Floats
from backscope.data.dataset import Data
from backscope.data.given import columns_of, plain_array, table_of
from backscope.errors import InputError
from backscope.inputs.columns import InputTable
from backscope.inputs.encoding import Encoding
from backscope.inputs.values import as_array, as_numbers, names_of
from backscope.wording import counted


def encoded_rows(x: Any, encoding: Encoding | None, inputs: int) -> Floats:
    if isinstance(x, Data):
        if encoding is None:
            return _numbers(x.inputs, inputs)
        return _encoded(encoding.matched(x.table), encoding)
    if encoding and hasattr(x, "columns") and hasattr(x, "__len__"):
        labels = list(x.columns)
        x = x[[labels[place] for place in encoding.places_among(names_of(x) or ())]]
    elif hasattr(x, "collect"):
        raise InputError("x is a lazy frame; collect it first.")
    elif isinstance(x, str) or not hasattr(x, "__len__"):
        x = [x]
    if encoding is None:
        return _numbers(x, inputs)
    width, array = len(encoding.columns), plain_array(x)
    if array is not None and encoding.plain:
        return _numbers(array, inputs)
    if not hasattr(x, "columns"):
        x = as_array("x", x)
        if x.ndim == 1 and len(x) in {width, inputs} - {1}:
            x = x[None]
        is_text = any(column.kind == "category" for column in encoding.columns)
        if array is not None and x.size == len(x) * inputs and (is_text or inputs > width):
            return _numbers(x, inputs)  # encoded already, as `Data.inputs` is
    columns = columns_of(x)
    encoding.places_among([""] * len(columns))  # which checks their number
    table, notes = table_of(columns, encoding.column_names, encoding.columns)
    for note in notes:
        warnings.warn(note, stacklevel=4)
    return _encoded(encoding.matched(table), encoding)


def _encoded(table: InputTable, encoding: Encoding) -> Floats:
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
