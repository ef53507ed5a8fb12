"""From cells to input columns: the steps that training files, new rows and frames share."""

import contextlib
import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from backscope.arrays import Flags
from backscope.errors import InputError, one_of
from backscope.inputs.columns import InputColumn, InputTable
from backscope.inputs.matching import folded_name
from backscope.inputs.values import as_numbers
from backscope.tables.columns import Column, Interpreter, with_one_spelling
from backscope.tables.dates import ORDERS
from backscope.tables.formats import Source, contents_of, read_cells

_MOST_RESPELLINGS = 3  # that are told for one column


def interpreter(
    source: Source,
    trained: Sequence[InputColumn] = (),
    *,
    missing: Sequence[str] = (),
    decimal: str | None = None,
    date_order: str | None = None,
    **layout: Any,
) -> Interpreter:
    """For a file, which must have the columns that a model was `trained` on, by their names."""
    contents = contents_of(source) if trained else None  # which may have to be read twice
    cells = read_cells(
        source if contents is None else io.BytesIO(contents), decimal=decimal, **layout
    )
    wanted = {folded_name(column.name) for column in trained}
    if not wanted <= set(map(folded_name, cells.names)) and "header" not in layout:
        # In a few rows, a word among the values can make one of them look like the header.
        with contextlib.suppress(InputError):
            first = read_cells(io.BytesIO(contents or b""), decimal=decimal, header=1, **layout)
            cells = first if wanted <= set(map(folded_name, first.names)) else cells
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', but it is {decimal!r}.")
    order = None if date_order is None else one_of("date order", str(date_order).lower(), ORDERS)
    known = {cells.find(column.name, loosely=False): column for column in trained}
    return Interpreter(cells, decimal, order, missing, known)


def input_table(table: Interpreter, inputs: Mapping[str, Column], usable: Flags) -> InputTable:
    columns, cells = [], np.empty((int(usable.sum()), len(inputs)))
    for (name, column), into in zip(inputs.items(), cells.T, strict=True):
        values, notation = column.values.filter(usable), column.notation
        notation = replace(
            notation,
            decimal=notation.decimal or (table.file_mark if column.kind == "number" else None),
            separator=table.cells.separator,
            missing=(*table.missing, *notation.missing),
        )
        if column.kind == "label":
            texts = values.cast(pl.String).drop_nulls().unique().sort().to_list()
            codes = values.cast(pl.String).cast(pl.Enum(texts)).to_physical()
            into[:] = codes.cast(pl.Float64).to_numpy()
            columns.append(InputColumn(name, "category", tuple(texts), notation))
        else:
            into[:] = as_numbers("x", values.to_numpy(), gaps=True)[0][:, 0]
            columns.append(InputColumn(name, column.kind, notation=notation))
    return InputTable(tuple(columns), cells)


def notes_on(columns: Mapping[str, Column]) -> list[str]:
    return [f"In column {name!r}, {note}." for name, each in columns.items() for note in each.notes]


def respelt(inputs: Mapping[str, Column]) -> tuple[dict[str, Column], list[str]]:
    """With one spelling for each category, and notes on the changes."""
    columns, notes = dict(inputs), list[str]()
    for name, column in inputs.items():
        if column.values.dtype == pl.String:
            labels, changes = with_one_spelling(column.values)
            columns[name] = replace(column, values=labels)
            notes += changes[:_MOST_RESPELLINGS]
    return columns, notes
