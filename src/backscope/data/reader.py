"""Reading inputs and targets from a file: the one way in for every table."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from backscope import limits
from backscope.arrays import Flags, Floats, Values, sealed
from backscope.data.choosing import default_inputs, default_target
from backscope.data.columns import Column, Interpreter, with_one_spelling
from backscope.data.dataset import Data
from backscope.data.dates import ORDERS
from backscope.data.formats import Source, read_cells
from backscope.data.rows import usable_rows
from backscope.data.table import Cells
from backscope.data.values import as_numbers
from backscope.errors import InputError, one_of
from backscope.wording import listed

Columns = str | int | Iterable[str | int] | None
Markers = str | float | Iterable[str | float] | None


def read(
    source: Source,
    x: Columns = None,
    y: Columns = None,
    *,
    classes: bool | None = None,
    missing: Markers = None,
    decimal: str | None = None,
    date_order: str | None = None,
    header: int | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> Data:
    """Read a CSV, TSV, space-separated, Excel or Parquet file: a path, "-" or a binary file.

    `x` and `y` are one column or several, by name or by number from 1. Left open, the last
    column is the target and the others are the inputs. The result's `notes` say what was chosen
    and which rows were dropped.

    classes: whether the target holds labels; by default, it does if it is text.
    missing: further cells that mean "no value", such as -9.99.
    decimal: "." or ",", for numbers that could have either.
    date_order: "dmy", "mdy" or "ymd", for dates such as 03/04/2024.
    header: the line that holds the names, or 0 if none does.
    sheet: a workbook's sheet, by name or by number from 1.
    encoding: needed only if it is not UTF-8, Windows-1252 or marked at the file's start.

    >>> import io
    >>> data = read(io.BytesIO(b"Load;Sag\\n1;0,5\\n2;NA\\n3;1,75\\n"))
    >>> data.y.tolist(), data.notes
    ([0.5, 1.75], ('Dropped 1 row with no value for Sag: line 3.',))
    """
    cells = read_cells(source, header=header, sheet=sheet, encoding=encoding, decimal=decimal)
    table = _interpreter(cells, decimal, date_order, missing)
    if len(cells.names) == 1:
        raise InputError(f"The file has one column, {cells.names[0]!r}, but x and y need two.")
    x_names, y_names = _found(cells, x), _found(cells, y)
    chosen = x_names + y_names
    if twice := [name for name in dict.fromkeys(chosen) if chosen.count(name) > 1]:
        raise InputError(f"Column {twice[0]!r} is chosen twice; each can be used once.")
    open_choice = not (x_names and y_names) and len(cells.names) > 2
    y_names = y_names or [default_target(table, x_names)]
    inputs, notes = {name: table.as_input(name) for name in x_names}, list[str]()
    if not inputs:
        inputs, notes = default_inputs(table, y_names)
    if open_choice:
        notes.insert(
            0, f"Predicting {listed(y_names)} from {listed(inputs)}; x and y choose others."
        )
    targets = {name: _target(table, name, classes) for name in y_names}
    _check_values(inputs, "an input needs numbers or dates")
    if classes is False or len(targets) > 1:
        _check_values(targets, "numbers are needed")
    usable, dropped = _rows(cells, inputs | targets)
    given_y, respelt = _target_values(targets, usable, classes)
    dates = tuple(column.kind == "date" for column in inputs.values())
    options = {"classes": classes, "missing": list(table.missing) or None, "decimal": decimal}
    more = {"date_order": date_order, "header": header, "sheet": sheet, "encoding": encoding}
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    return Data(
        _side_by_side(
            _numbers(inputs, usable) if 0 < sum(dates) < len(dates) else _arrays(inputs, usable)
        ),
        given_y,
        x_names=list(inputs),
        y_names=y_names,
        classes=classes,
        dates=dates,
        notes=[*cells.notes, *notes, *dropped, *respelt],
        source={"call": "read", "source": path, "x": list(inputs), "y": y_names}
        | {name: value for name, value in {**options, **more}.items() if value is not None},
    )


@dataclass(frozen=True, eq=False)
class Inputs:
    """The rows of a file that a model can be applied to."""

    values: Floats  # (usable rows, inputs); a date is days since 1970
    dates: tuple[bool, ...]  # for each input
    usable: Flags  # for each row of `cells`
    cells: pl.DataFrame  # every row and column as it was written; null where empty
    notes: tuple[str, ...]


def read_inputs(
    cells: Cells,
    names: Sequence[str],
    *,
    missing: Markers = None,
    decimal: str | None = None,
    date_order: str | None = None,
) -> Inputs:
    """The columns of `read_cells`' table with these whole names, in this order.

    >>> import io
    >>> inputs = read_inputs(read_cells(io.BytesIO(b"id,Load\\n007,2\\n008,\\n")), ["load"])
    >>> inputs.values.tolist(), inputs.usable.tolist(), inputs.cells.rows()
    ([[2.0]], [True, False], [('007', '2'), ('008', None)])
    """
    table = _interpreter(cells, decimal, date_order, missing)
    found = [cells.find(name, loosely=False) for name in names]
    columns = {name: table.as_input(name) for name in found}
    _check_values(columns, "an input needs numbers or dates")
    usable, notes = _rows(cells, columns)
    values = np.column_stack(_numbers(columns, usable))
    dates = tuple(column.kind == "date" for column in columns.values())
    return Inputs(sealed(values), dates, sealed(usable), cells.frame, (*cells.notes, *notes))


def _interpreter(
    cells: Cells, decimal: str | None, date_order: str | None, missing: Markers
) -> Interpreter:
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', but it is {decimal!r}.")
    order = None if date_order is None else one_of("date order", str(date_order).lower(), ORDERS)
    return Interpreter(cells, decimal, order, [str(mark).strip() for mark in _several(missing)])


def _several(given: object) -> list[object]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def _found(cells: Cells, wanted: Columns) -> list[str]:
    return [cells.find(name) for name in _several(wanted)]


def _target(table: Interpreter, name: str, classes: bool | None) -> Column:
    column = table.as_input(name) if classes is False else table.column(name)
    if classes and (column.kind == "date" or len(column.strays)):
        return table.labels(name)
    if column.kind == "date":
        raise InputError(f"Column {name!r} holds dates, which can be inputs but not the target y.")
    return column


def _check_values(columns: Mapping[str, Column], need: str) -> None:
    for name, column in columns.items():
        if column.kind == "label":
            example = str(column.values.drop_nulls().first())[:40]
            raise InputError(f"Column {name!r} holds text such as {example!r}, but {need}.")


def _rows(cells: Cells, columns: Mapping[str, Column]) -> tuple[Flags, list[str]]:
    usable, notes = usable_rows(cells, columns)
    if not usable.any():
        raise InputError(f"No row is left to use. {' '.join(notes)}")
    return usable, notes


def _arrays(columns: Mapping[str, Column], usable: Flags) -> list[Values]:
    return [column.values.filter(usable).to_numpy() for column in columns.values()]


def _numbers(columns: Mapping[str, Column], usable: Flags) -> list[Values]:
    return [as_numbers("x", array)[0].ravel() for array in _arrays(columns, usable)]


def _side_by_side(arrays: Sequence[Values]) -> Values:
    return arrays[0] if len(arrays) == 1 else np.column_stack(arrays)


def _target_values(
    targets: Mapping[str, Column], usable: Flags, classes: bool | None
) -> tuple[Values, list[str]]:
    """The array for `Data`, and notes on labels that were respelt."""
    name, column = next(iter(targets.items()))
    if column.kind == "number":
        numbers = _side_by_side(_arrays(targets, usable))
        whole = classes and (numbers % 1 == 0).all() and np.abs(numbers).max() < 2**53
        return numbers.astype(np.int64) if whole else numbers, []
    labels = column.values.filter(pl.Series(usable))
    if labels.dtype == pl.Boolean:
        return labels.to_numpy(), []
    count = labels.n_unique()
    if count > limits.CLASSES or (not classes and count == len(labels) > 4):
        raise InputError(
            f"Column {name!r} holds {count:,} different texts such as {labels[0][:40]!r}, which "
            f"are neither numbers nor repeated labels (of at most {limits.CLASSES:,} classes)."
        )
    labels, notes = with_one_spelling(labels)
    distinct = labels.unique().to_list()
    return np.array(distinct)[labels.cast(pl.Enum(distinct)).to_physical().to_numpy()], notes
