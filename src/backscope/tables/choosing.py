"""Choosing the inputs and the target, where the user has left either open."""

import re
from collections.abc import Sequence

import polars as pl

from backscope.errors import InputError
from backscope.inputs.encoding import FEW_CATEGORIES
from backscope.tables.columns import ROWS_TO_A_GROUP, Column, Interpreter
from backscope.wording import listed

_IDENTIFIER = re.compile(
    r"(?i:(.*[ _.-])?id|index|idx|row(\W?(id|names?|number))?|no\.?|nr\.?|#|unnamed: 0|__index.*)"
    r"|.*[a-z](Id|ID)|(?i:.*[ _.-](no\.?|nr\.?|number|#)|ticket|serial)"
)
_LIKE_A_VALUE = r"^\p{Sc}?\d[\d.,:/ -]*[\p{L}. ]{0,8}$"
_ROW_NUMBERS = "row numbers or identifiers"
_FEWEST_VALUES, _LEAST_SHARE = 10, 0.05  # of an input that is mostly empty


def default_target(table: Interpreter, inputs: Sequence[str]) -> str:
    """The last column that can be a target: not dates, identifiers or free text."""
    names = [name for name in table.cells.names if name not in inputs]
    if len(table.cells.names) == 2 and names:
        return names[0] if table.column(names[-1]).kind == "date" else names[-1]
    for name in reversed(names):
        column = table.column(name)
        values = column.values.drop_nulls()
        kinds = values.n_unique() if column.kind == "label" else 0
        remarks = kinds in (1, len(values)) or kinds > max(FEW_CATEGORIES, len(values) / 2)
        full = 2 * len(values) >= len(column.values)
        if column.kind != "date" and full and not remarks and not _counts_rows(name, column):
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
    flaws = {name: flaw_of_input(name, column) for name, column in columns.items()}
    kept = [name for name in columns if not flaws[name]]
    kept = kept or [name for name in columns if flaws[name] == _ROW_NUMBERS][:1]
    left = listed((f"{name} ({flaws[name]})" for name in columns if name not in kept), 20)
    if not kept:
        raise InputError(f"No column is left for the inputs, only {left}.")
    return {name: columns[name] for name in kept}, ([f"Left out {left}."] if left else [])


def flaw_of_input(name: str, column: Column) -> str:
    count, rows = column.values.count(), len(column.values)
    if 2 * count < rows and count < max(_FEWEST_VALUES, _LEAST_SHARE * rows):
        return "mostly empty" if count else "empty"
    if column.kind == "label":
        named = _IDENTIFIER.fullmatch(name) and column.values.n_unique() > max(
            FEW_CATEGORIES, count / ROWS_TO_A_GROUP
        )
        if named or not column.flaw:
            return "identifiers" if named else ""
        texts = column.values.drop_nulls().head(200).cast(pl.String)
        if texts.str.contains(_LIKE_A_VALUE).all():
            return f"values such as {texts[0]!r}, in a form that is not understood"
        return column.flaw
    return _ROW_NUMBERS if _counts_rows(name, column) else ""


def _counts_rows(name: str, column: Column) -> bool:
    if column.kind != "number" or not (name == "column 1" or _IDENTIFIER.fullmatch(name)):
        return False
    values = column.values.drop_nulls()
    counts = values[0] in (0, 1) and (values.diff() == 1).all()
    named = name.lower().endswith("id") and (values == values.round()).all()
    return bool(counts or named or (name != "column 1" and _are_serials(values)))


def _are_serials(values: pl.Series) -> bool:
    return (values == values.round()).all() and values.n_unique() == len(values)
