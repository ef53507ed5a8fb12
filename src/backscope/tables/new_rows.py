"""Reading rows to predict for, by what a model learnt of its columns in training."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from backscope.arrays import Flags, Floats
from backscope.inputs.columns import InputTable
from backscope.inputs.encoding import Encoding
from backscope.tables.cells import Cells
from backscope.tables.formats import Source
from backscope.tables.interpreting import input_table, interpreter, notes_on
from backscope.tables.rows import check_strays, note_on, usable_rows


@dataclass(frozen=True, eq=False)
class NewRows:
    cells: Cells  # every row and column as it was written
    usable: Flags  # for each row of `cells`
    inputs: Floats  # (usable rows, the network's inputs)
    numbers: dict[str, pl.Series]  # the columns of `cells` that were read as bare numbers
    notes: tuple[str, ...]


def read_new_rows(source: Source, encoding: Encoding, **options: Any) -> NewRows:
    """The options are those of `read`."""
    table = interpreter(source, encoding.columns, **options)
    cells, columns = table.cells, {name: table.as_input(name) for name in table.trained}
    for name, column in columns.items():
        check_strays(table, name, column)
    usable, dropped = usable_rows(table, columns, {})
    found = input_table(table, columns, usable)
    named = (
        replace(new, name=old)
        for new, old in zip(found.columns, encoding.column_names, strict=True)
    )
    found = encoding.matched(InputTable(tuple(named), found.cells))

    def among_all(rows: Flags) -> Flags:
        flags = np.zeros(len(usable), np.bool_)
        flags[usable] = rows
        return flags

    notes = [*cells.notes, *notes_on(columns), *dropped]
    for name, (rows, phrase) in encoding.strangers(found).items():
        notes.append(note_on(cells, among_all(rows), "Found", f"where {name} has {phrase}"))
    for name, gaps in zip(encoding.column_names, np.isnan(found.cells).T, strict=True):
        if gaps.any():
            why = f"with no value for {name} from the training rows' mean"
            notes.append(note_on(cells, among_all(gaps), "Filled", why))
    numbers = {
        name: column.values
        for name, column in columns.items()
        if column.kind == "number" and not column.notation.unit
    }
    return NewRows(cells, usable, encoding.inputs(found), numbers, tuple(notes))
