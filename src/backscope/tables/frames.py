"""Data frames, and arrays and lists with text: read by the same rules as a file's columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from backscope.arrays import Values
from backscope.forking import with_working_polars
from backscope.inputs.columns import InputColumn, InputTable
from backscope.inputs.values import as_numbers
from backscope.tables.cells import Cells, by_place
from backscope.tables.choosing import flaw_of_input
from backscope.tables.columns import Column, Interpreter
from backscope.tables.interpreting import input_table, notes_on, respelt
from backscope.tables.rows import check_strays
from backscope.wording import listed


@with_working_polars
def mixed_table(
    names: Sequence[str], given: Sequence[Values], trained: Sequence[InputColumn | None]
) -> tuple[InputTable, list[str]]:
    """The columns that can be inputs, and notes on them. Those that were `trained` all stay."""
    parts, notes, left_out = list[InputTable](), list[str](), list[str]()
    for name, values, known in zip(names, given, trained, strict=True):
        as_text = values.dtype.kind == "T" if known is None else known.kind == "category"
        if values.dtype.kind in "biufMm" and not as_text:
            cells, (dates,) = as_numbers(name, values, gaps=True)
            parts.append(InputTable((InputColumn(name, "date" if dates else "number"),), cells))
            if known is None and np.isnan(cells).all():
                left_out.append(f"{parts.pop().columns[0].name} (empty)")
            continue
        table = _interpreter(name, values, known)
        column = table.labels(name) if as_text else table.as_input(name)
        if known is None and (flaw := flaw_of_input(name, column)):
            left_out.append(f"{name} ({flaw})")
            continue
        check_strays(table, name, column)
        columns, merged = ({name: column}, []) if known else respelt({name: column})
        parts.append(input_table(table, columns, np.ones(len(values), bool)))
        notes += [*merged, *notes_on(columns), *_on_strays(table, name, column)]
    notes = ([f"Left out {listed(left_out, 20)}."] if left_out else []) + notes
    cells = np.hstack([np.empty((len(given[0]), 0)), *(part.cells for part in parts)])
    return InputTable(tuple(part.columns[0] for part in parts), cells), notes


def _interpreter(name: str, values: Values, known: InputColumn | None) -> Interpreter:
    text = by_place([pl.Series(list(map(_as_text, values.tolist())), dtype=pl.String)])
    lines, ragged = pl.int_range(len(text), eager=True), pl.repeat(False, len(text), eager=True)
    cells = Cells((name,), text, lines, ragged, "frame")
    return Interpreter(cells, None, None, (), {name: known} if known else {})


def _as_text(value: Any) -> str | None:
    if value is None or (not isinstance(value, str) and str(value) in ("nan", "NaT", "<NA>")):
        return None
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return value.decode() if isinstance(value, bytes) else str(value)


def _on_strays(table: Interpreter, name: str, column: Column) -> list[str]:
    words = table.cells[name].gather(column.strays).unique().sort()
    return (
        [f"In column {name!r}, took {listed(map(repr, words), 4)} for gaps."] if len(words) else []
    )
