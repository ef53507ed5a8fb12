"""Reading inputs and targets from a file: the one way in for every table."""

import io
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from backscope import limits
from backscope.arrays import Flags, Values, sealed
from backscope.data.dataset import Data
from backscope.errors import InputError, checks_keywords
from backscope.files import file_id
from backscope.forking import with_working_polars
from backscope.tables.choosing import default_inputs, default_target
from backscope.tables.columns import Column, Interpreter, with_one_spelling
from backscope.tables.formats import Source, contents_of
from backscope.tables.interpreting import input_table, interpreter, notes_on, respelt
from backscope.tables.rows import usable_rows
from backscope.wording import listed

Columns = str | int | Iterable[str | int] | None
Markers = str | float | Iterable[str | float] | None


@checks_keywords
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
    """Read a CSV, TSV, spaced, Excel or Parquet file. `source` is a path, "-" or a binary file.

    `x` and `y` are one column or several, by name or by number from 1. Left open, the last
    column is the target and the others are the inputs, without identifiers and free text. Text
    inputs are categories, and gaps among the inputs are filled. The result's `notes` say what
    was chosen, encoded and filled, and which rows were dropped.

    classes: whether the target holds labels; by default, it does if it is text.
    missing: further cells that mean "no value", such as -9.99.
    decimal: "." or ",", for numbers that could have either.
    date_order: "dmy", "mdy" or "ymd", for dates such as 03/04/2024; "my" for Jan-24.
    header: the line that holds the names, or 0 if none does.
    sheet: a workbook's sheet, by name or by number from 1.
    encoding: needed only if it is not UTF-8, Windows-1252 or marked at the file's start.

    >>> import io
    >>> data = read(io.BytesIO(b"Load;Sag\\n1;0,5\\n2;NA\\n3;1,75\\n"))
    >>> data.y.tolist(), data.notes
    ([0.5, 1.75], ('Dropped 1 row with no value for Sag: line 3.',))
    """
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    markers = [str(mark).strip() for mark in _several(missing)] or None
    options: dict[str, Any] = {"classes": classes, "missing": markers, "decimal": decimal}
    options |= {"date_order": date_order, "header": header, "sheet": sheet, "encoding": encoding}
    given = {name: value for name, value in options.items() if value is not None}
    # A stream cannot be sent to another process, but its contents can.
    file = source if path not in (None, "-") else io.BytesIO(contents_of(source))
    data = _read(file, _several(x), _several(y), **given)
    call = {"call": "read", "source": path, "x": list(data.encoding.column_names)}
    return data.replacing(source=call | {"y": list(data.y_names)} | given, file_id=file_id(path))


@with_working_polars
def _read(
    source: Source, x: list[object], y: list[object], classes: bool | None = None, **options: Any
) -> Data:
    table = interpreter(source, **options)
    cells = table.cells
    if len(cells.names) == 1:
        raise InputError(f"The file has one column, {cells.names[0]!r}, but x and y need two.")
    x_names, y_names = list(map(cells.find, x)), list(map(cells.find, y))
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
    for name, column in inputs.items():
        if column.kind == "label" and column.flaw:
            raise _holds_text(name, column, f"an input needs categories, not {column.flaw}")
    for name, column in targets.items():
        if column.kind == "label" and (classes is False or len(targets) > 1):
            raise _holds_text(name, column, "numbers are needed")
    usable, dropped = usable_rows(table, inputs, targets)
    inputs, merged = respelt(inputs)
    given_y, relabelled = _target_values(targets, usable, classes)
    notes = [*cells.notes, *notes, *merged, *notes_on(inputs | targets), *dropped, *relabelled]
    data = Data(
        input_table(table, inputs, usable), given_y, y_names=y_names, classes=classes, notes=notes
    )
    if not data.encoding.plain or len({column.kind for column in inputs.values()}) > 1:
        return data
    if all(column.values.dtype.is_float() for column in inputs.values()):
        return data
    return data.replacing(given_x=sealed(_side_by_side(_arrays(inputs, usable))))


def _several(given: object) -> list[object]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def _target(table: Interpreter, name: str, classes: bool | None) -> Column:
    column = table.as_numbers(name) if classes is False else table.column(name)
    if classes and (column.kind == "date" or len(column.strays)):
        return table.labels(name)
    if column.kind == "date":
        raise InputError(f"Column {name!r} holds dates, which can be inputs but not the target y.")
    return column


def _holds_text(name: str, column: Column, need: str) -> InputError:
    example = str(column.values.drop_nulls().first())[:40]
    return InputError(f"Column {name!r} holds text such as {example!r}, but {need}.")


def _arrays(columns: Mapping[str, Column], usable: Flags) -> list[Values]:
    return [column.values.filter(usable).to_numpy() for column in columns.values()]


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
