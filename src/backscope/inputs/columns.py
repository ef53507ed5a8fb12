"""The user's input columns as they are: numbers, dates or categories, with any gaps."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from backscope.arrays import Floats, Values
from backscope.inputs.values import as_dates

Kind = Literal["number", "date", "category"]


@dataclass(frozen=True)
class Notation:
    """How a file wrote a column's values. Another file is read by it where it leaves a doubt."""

    unit: str | None = ""  # such as "kg", "%" or "$"; None if it is not known
    decimal: str | None = None
    decimal_assumed: bool = False  # nothing in the file showed it, yet some value depends on it
    separator: str = ""  # of the file's cells
    date_order: str | None = None
    years: tuple[int, ...] = ()  # the first and the last
    missing: tuple[str, ...] = ()  # cells that meant "no value", beside the usual ones


@dataclass(frozen=True)
class InputColumn:
    name: str
    kind: Kind = "number"
    categories: tuple[str, ...] = ()
    notation: Notation = Notation()


class InputTable(NamedTuple):
    columns: tuple[InputColumn, ...]
    # (rows, columns). A date is days since 1970, a category its place in `categories`, a gap NaN.
    cells: Floats

    def only(self, places: list[int]) -> "InputTable":
        if places == list(range(len(self.columns))):
            return self
        return InputTable(tuple(self.columns[i] for i in places), self.cells.take(places, axis=1))

    def as_given(self) -> Values:
        """The cells as Python objects: numbers, dates and text, and None for a gap."""
        given = np.full(self.cells.shape, None, object)
        for column, cells, into in zip(self.columns, self.cells.T, given.T, strict=True):
            filled = ~np.isnan(cells)
            if column.kind == "category":
                into[filled] = np.array(column.categories, object)[cells[filled].astype(int)]
            else:
                into[filled] = as_dates(cells[filled]) if column.kind == "date" else cells[filled]
        return given[:, 0] if len(self.columns) == 1 else given
