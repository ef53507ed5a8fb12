"""A file's table as named columns of cells, before any is taken for a number."""

import numbers
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from backscope.errors import InputError, unknown
from backscope.inputs.matching import folded_name
from backscope.wording import listed


@dataclass(frozen=True, eq=False)
class Cells:
    """The rows below the header, without the empty ones.

    The frames' own columns go by their places: Polars would take a name like ^a$ for a pattern.
    """

    names: tuple[str, ...]
    frame: pl.DataFrame  # text as it was written, or Parquet's own types; null where empty
    lines: pl.Series  # of each row in the file, from 1
    ragged: pl.Series  # rows whose cells do not line up with the columns
    separator: str  # of a text file; or else the format, "workbook" or "parquet"
    notes: tuple[str, ...] = ()
    is_text: pl.DataFrame | None = None  # which of a workbook's cells hold text, and not a value

    def __getitem__(self, name: str) -> pl.Series:
        return self.frame.to_series(self._places[name])

    def text_flags(self, name: str) -> pl.Series | None:
        return None if self.is_text is None else self.is_text.to_series(self._places[name])

    @property
    def delimited(self) -> bool:
        return len(self.separator) == 1

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}

    def find(self, wanted: object, loosely: bool = True) -> str:
        """The column with this name or, `loosely`, with this number or these words in its name."""
        names = self.names
        if isinstance(wanted, numbers.Integral):
            if not 1 <= int(wanted) <= len(names):
                raise InputError(
                    f"There is no column {wanted}; they are numbered from 1 to {len(names)}: "
                    f"{listed(names, 40)}."
                )
            return names[int(wanted) - 1]
        text = str(wanted)
        if text in names:
            return text
        found = [name for name in names if folded_name(name) == folded_name(text)]
        if not found and loosely:
            if re.fullmatch(r"\s*\d{1,9}\s*", text):
                return self.find(int(text))
            found = [name for name in names if text.strip() and _words(text) in _words(name)]
        if len(found) > 1:
            raise InputError(
                f"{text!r} fits the columns {listed(map(repr, found))}; give the whole name or "
                "the column's number."
            )
        if not found:
            raise unknown("column", text, names)
        return found[0]


def tabled(
    grid: pl.DataFrame,
    header: Sequence[str] | None,
    lines: pl.Series,
    separator: str,
    notes: tuple[str, ...] = (),
    ragged: pl.Series | None = None,
    is_text: pl.DataFrame | None = None,
) -> Cells:
    """Name the columns of `grid`, and leave out its empty rows and its nameless empty columns."""
    given = [" ".join(name.split()) for name in header or ()]
    given += [""] * (grid.width - len(given))
    kept = {
        place: name or f"column {place + 1}"
        for place, name in enumerate(given)
        if name or grid.to_series(place).null_count() < grid.height
    }
    # Empty columns between others stay, so that the numbers are those that the user counts.
    names = [kept.get(place, f"column {place + 1}") for place in range(max(kept, default=-1) + 1)]
    uses = Counter(names)
    names = [name if uses[name] == 1 else f"{name} ({i + 1})" for i, name in enumerate(names)]
    frame = by_place(grid.get_columns()[: len(names)])
    if frame.is_empty() or not (filled := _filled(frame)).any():
        raise InputError("The file has no rows of data.")
    ragged = pl.repeat(False, len(frame), eager=True) if ragged is None else ragged
    is_text = None if is_text is None else is_text.filter(filled)
    kept_rows = frame.filter(filled), lines.filter(filled), ragged.filter(filled)
    return Cells(tuple(names), *kept_rows, separator, notes, is_text)


def by_place(columns: Iterable[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame([column.alias(str(place)) for place, column in enumerate(columns)])


def _filled(frame: pl.DataFrame) -> pl.Series:
    """Which rows hold more than spaces. Each column looks only at the rows still in doubt."""
    empty = pl.int_range(len(frame), eager=True)
    for column in frame:
        cells = column if len(empty) == len(frame) else column.gather(empty)
        blank = cells.str.strip_chars() == "" if cells.dtype == pl.String else cells.is_null()
        empty = empty.filter(blank.fill_null(True))
        if empty.is_empty():
            break
    return pl.repeat(True, len(frame), eager=True).scatter(empty, False)


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", name))
    return f" {' '.join(re.findall(r'[^_ -/:-@[-^]+', spaced.casefold()))} "
