"""A table with a network's predictions beside its rows, safe to open in a spreadsheet."""

from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from backscope.data.reader import Inputs
from backscope.errors import InputError, one_of
from backscope.files import PathLike, replacing
from backscope.network.network import Network

_SHEET_ROWS = 1_048_575
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"  # a spreadsheet would run a cell that starts like this
_NUMBER = r"^\s*[+-]?(\d[\d.,' ]*|[.,]\d+)([eE][+-]?\d+)?\s*%?\s*$"


def predictions(network: Network, inputs: Inputs) -> pl.DataFrame:
    """The new columns, for every row of the file. Rows with a missing input get none."""
    for name, wanted, found in zip(network.x_names, network.dates, inputs.dates, strict=True):
        if wanted != found:
            kinds = ("numbers", "dates")
            raise InputError(f"{name} held {kinds[wanted]} in training, but here {kinds[found]}.")
    values = network.predict(inputs.values).reshape(len(inputs.values), -1)
    columns = {
        f"predicted {name}": each for name, each in zip(network.y_names, values.T, strict=True)
    }
    if network.classes and network.shape.activations[-1].gives_probabilities:
        chances = network.probabilities(inputs.values).T
        columns |= {
            f"chance of {label}": each for label, each in zip(network.classes, chances, strict=True)
        }
    places = pl.Series(np.cumsum(inputs.usable) - 1).scatter(np.flatnonzero(~inputs.usable), None)
    taken = {name.casefold() for name in inputs.cells.columns}
    table = {}
    for name, column in columns.items():
        while name.casefold() in taken:
            name += "'"
        table[name] = pl.Series(column).gather(places)
    return pl.DataFrame(table)


def write_table(table: pl.DataFrame, path: PathLike) -> None:
    kind = one_of("table format", Path(path).suffix.lower(), (".csv", ".tsv", ".xlsx", ".parquet"))
    if kind == ".xlsx" and len(table) > _SHEET_ROWS:
        raise InputError(f"A sheet holds {_SHEET_ROWS:,} rows, not {len(table):,}; write .csv.")
    with replacing(path) as draft, draft.open("wb") as file:
        if kind == ".parquet":
            table.write_parquet(file)
        elif kind == ".xlsx":
            _write_sheet(table, file)
        else:
            # Without the mark, Excel takes UTF-8 for the local encoding.
            cells = table.select(pl.col(pl.String).str.contains(r"[^\x00-\x7f]").any()).rows()
            accented = any(map(any, cells)) or not "".join(table.columns).isascii()
            write_text(table, file, "\t" if kind == ".tsv" else ",", accented)


def write_text(
    table: pl.DataFrame, file: IO[bytes], separator: str = ",", mark: bool = False
) -> None:
    """Text that would be taken for a formula gets an apostrophe before it."""
    names = pl.select(_inert(pl.lit(pl.Series(table.columns)))).to_series().to_list()
    safe = table.with_columns(
        _inert(pl.nth(i)) for i, kind in enumerate(table.dtypes) if kind == pl.String
    )
    safe.columns = names
    safe.write_csv(file, separator=separator, include_bom=mark)


def _inert(text: pl.Expr) -> pl.Expr:
    live = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return pl.when(~live).then(text).otherwise("'" + text)


def _write_sheet(table: pl.DataFrame, file: IO[bytes]) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(file, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()
        for place, column in enumerate(table):
            if column.dtype == pl.String:  # numbers stay numbers, unless a digit would be lost
                plain = column.str.contains(r"^-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d+)?$").all()
                column = column.cast(pl.Float64) if plain else column
            for row, value in enumerate([column.name, *column]):
                write = sheet.write_string if isinstance(value, str) else sheet.write
                write(row, place, value)
