"""Choosing the inputs and the target, where the user has left either open."""

import re
from collections.abc import Sequence

import polars as pl

from backscope.data.columns import Column, Interpreter
from backscope.errors import InputError
from backscope.wording import listed

_IDENTIFIER = re.compile(
    r"(?i:(.*[ _.-])?id|index|idx|row(\W?(id|names?|number))?|no\.?|nr\.?|#|unnamed: 0|__index.*)"
    r"|.*[a-z](Id|ID)"
)


def default_target(table: Interpreter, inputs: Sequence[str]) -> str:
    """The last column that can be a target: not dates, identifiers or free text."""
    names = [name for name in table.cells.names if name not in inputs]
    if len(table.cells.names) == 2 and names:
        return names[0] if table.column(names[-1]).kind == "date" else names[-1]
    for name in reversed(names):
        column = table.column(name)
        values = column.values.drop_nulls()
        remarks = column.kind == "label" and values.n_unique() in (1, len(values))
        if column.kind != "date" and not remarks and not _flaw(name, column):
            return name
    raise InputError(
        f"No column is left that could be the target; the file has {listed(table.cells.names)}."
    )


def default_inputs(
    table: Interpreter, targets: Sequence[str]
) -> tuple[dict[str, Column], list[str]]:
    """The other columns that can be inputs, and notes on those that were left out."""
    columns = {name: table.as_input(name) for name in table.cells.names if name not in targets}
    if len(columns) == 1:
        return columns, []
    flaws = {
        name: "text" if column.kind == "label" else _flaw(name, column)
        for name, column in columns.items()
    }
    kept = [name for name in columns if not flaws[name]]
    kept = kept or [name for name in columns if flaws[name] == "row numbers or identifiers"][:1]
    if not kept:
        raise InputError(
            f"No column of numbers or dates is left for the inputs; the file has "
            f"{listed(table.cells.names)}."
        )
    left = [f"{name} ({flaws[name]})" for name in columns if name not in kept]
    return {name: columns[name] for name in kept}, [f"Left out {listed(left)}."] * bool(left)


def _flaw(name: str, column: Column) -> str:
    values = column.values.drop_nulls()
    if 2 * len(values) < len(column.values):
        return "mostly empty" if len(values) else "empty"
    if column.kind == "number" and (name == "column 1" or _IDENTIFIER.fullmatch(name)):
        counts = values[0] in (0, 1) and (values.diff() == 1).all()
        named = name.lower().endswith("id") and (values == values.round()).all()
        if counts or named or (name != "column 1" and _are_serials(values)):
            return "row numbers or identifiers"
    return ""


def _are_serials(values: pl.Series) -> bool:
    return (values == values.round()).all() and values.n_unique() == len(values)
