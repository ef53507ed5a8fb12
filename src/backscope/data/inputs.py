"""The user's input columns as they are: numbers, dates or categories, with any gaps."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from backscope.arrays import Floats, Values
from backscope.data.values import as_array, as_dates, as_numbers, names_of, typed
from backscope.errors import InputError

Kind = Literal["number", "date", "category"]
TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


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


def table_of(x: Any, as_text: frozenset[int] = frozenset()) -> InputTable:
    """From an array, a list or a data frame. The columns at the places `as_text` are categories
    even if they look like numbers.

    A gap in a plain array of numbers is more often a fault than a fact, so the caller decides.
    """
    array = as_array("x", x)
    table = array.reshape(len(array), -1)
    names = names_of(x) or default_names("x", table.shape[1])
    if table.dtype.kind in "biuf" and not as_text:
        cells = as_numbers("x", array, gaps=True)[0]
        return InputTable(tuple(map(InputColumn, names)), cells)
    if hasattr(x, "columns"):  # one array for the whole frame could blur its columns' types
        by_place = getattr(x, "iloc", x)
        given = [np.asarray(by_place[:, i]) for i in range(len(names))]
    else:
        given = list(table.T)
    parts = [_column(*each, i in as_text) for i, each in enumerate(zip(names, given, strict=True))]
    columns, values = zip(*parts, strict=True)
    return InputTable(columns, as_numbers("x", np.column_stack(values), gaps=True)[0])


def default_names(what: str, count: int) -> tuple[str, ...]:
    return (what,) if count == 1 else tuple(f"{what}{i + 1}" for i in range(count))


def _column(name: str, values: Values, as_text: bool) -> tuple[InputColumn, Floats]:
    cells = np.full(len(values), np.nan)
    if values.dtype.kind in "OUST" or as_text:
        values = values.astype(str if values.dtype.kind == "S" else values.dtype).astype(object)
        filled = np.array([not _is_gap(value) for value in values])
        values = values[filled] if as_text else typed(values[filled])
    else:
        filled = np.ones(len(values), bool)
    if not filled.any():
        return InputColumn(name), cells
    if values.dtype != object:
        numbers, (dates,) = as_numbers("x", values, gaps=True)
        cells[filled] = numbers[:, 0]
        return InputColumn(name, "date" if dates else "number"), cells
    places: dict[str, int] = {}
    codes = [places.setdefault(_as_text(name, value), len(places)) for value in values]
    if not as_text and (meanings := _as_numbers(list(places))):
        cells[filled] = np.take(meanings, codes)
        return InputColumn(name), cells
    cells[filled] = codes
    return InputColumn(name, "category", tuple(places)), cells


def _is_gap(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or ((value != value) is not False and str(value) in ("nan", "NaT", "<NA>"))


def _as_text(name: str, value: Any) -> str:
    if not isinstance(value, str | int | float | np.number | np.bool_):
        raise InputError(
            f"x must hold numbers, dates or text, but {name} holds a {type(value).__name__}."
        )
    return str(value).strip() if isinstance(value, str) else str(value).removesuffix(".0")


def _as_numbers(texts: list[str]) -> list[float] | None:
    try:
        return [TRUTH[text.lower()] if text.lower() in TRUTH else float(text) for text in texts]
    except ValueError:
        return None
