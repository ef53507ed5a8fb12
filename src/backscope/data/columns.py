"""What a column holds: numbers, dates or labels, and in which rows it has none."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import polars as pl

from backscope.data.dates import DATE, coded_dates, to_dates
from backscope.data.heading import is_word
from backscope.data.numerals import MISSING, NO_LABEL, marks_shown, to_numbers
from backscope.data.table import Cells

_NONE = pl.Series(dtype=pl.UInt32)
_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


@dataclass(frozen=True, eq=False)
class Column:
    kind: Literal["number", "date", "label"]
    values: pl.Series  # null where the row has none
    # The places of cells that are neither values nor marked as missing.
    strays: pl.Series = field(default_factory=_NONE.clone)


@dataclass(frozen=True, eq=False)
class Interpreter:
    """Reads the columns of one table under the user's options."""

    cells: Cells
    decimal: str | None
    date_order: str | None
    missing: Sequence[str]
    _known: dict[str, Column] = field(default_factory=dict)

    def column(self, name: str) -> Column:
        """A column as what most of its cells are, so that a stray word changes nothing."""
        if name not in self._known:
            self._known[name] = self._read(name)
        return self._known[name]

    def _read(self, name: str) -> Column:
        cells = self.cells.frame[name]
        if cells.dtype.is_numeric():
            return _numeric(_unrounded(self._finite(cells.cast(pl.Float64)), cells), _NONE)
        if cells.dtype == pl.Duration:
            return Column("number", cells.dt.total_microseconds() / 86_400e6)
        if cells.dtype in (pl.Date, pl.Datetime):
            dates = cells.dt.epoch("us").cast(pl.Datetime("us"))  # in UTC, whatever the zone
            return Column("date", dates)
        text = self._text(name)
        known = text.drop_nulls()
        sample = known.gather_every(len(known) // 200 + 1).to_list()
        dated = sum(map(bool, map(DATE.fullmatch, sample)))
        if dated and 2 * dated > sum(cell.lower() not in MISSING for cell in sample):
            dates = to_dates(text, self.date_order)
            strays = _strays(dates, text)
            return (
                self.labels(name) if len(strays) > dates.count() else Column("date", dates, strays)
            )
        if not re.search(r"\d", "".join(sample)) and any(map(is_word, sample)):
            return self.labels(name)
        numbers = to_numbers(text, self.decimal, self._usual_mark)
        strays = _strays(numbers, text)
        if len(strays) > numbers.count():
            return self.labels(name)
        return _numeric(_unrounded(self._finite(numbers), text), strays)

    def as_input(self, name: str) -> Column:
        """The same, with true and false, or yes and no, as 1 and 0."""
        column = self.column(name)
        if column.kind == "label":
            words = column.values.cast(pl.String).str.to_lowercase()
            if words.drop_nulls().is_in(list(_TRUTH)).all():
                return Column("number", words.replace_strict(_TRUTH, return_dtype=pl.Float64))
        return column

    def labels(self, name: str) -> Column:
        if self.cells.frame[name].dtype == pl.Boolean:
            return Column("label", self.cells.frame[name])
        text = self._text(name)
        found = text.drop_nulls().unique()
        labels = found.str.normalize("NFC").set(found.str.to_lowercase().is_in(NO_LABEL), None)
        return Column("label", text.replace(found, labels))

    def _text(self, name: str) -> pl.Series:
        cells = self.cells.frame[name]
        if cells.dtype.is_nested() or cells.dtype == pl.Binary:
            return pl.repeat(f"<{cells.dtype.base_type()}>", len(cells), eager=True).alias(name)
        text = cells.cast(pl.String).str.strip_chars()
        absent = text.is_in(["", *self.missing])
        return text.set(absent.fill_null(False), None) if absent.any() else text

    def _finite(self, numbers: pl.Series) -> pl.Series:
        absent = ~numbers.is_finite()
        if self.missing:  # -9.99 also stands for -9.990
            marks = pl.Series(self.missing).str.replace(",", ".").cast(pl.Float64, strict=False)
            absent |= numbers.is_in(marks.drop_nulls().to_list())
        return numbers.set(absent.fill_null(False), None) if absent.any() else numbers

    @cached_property
    def _marks(self) -> set[str]:
        top = self.cells.frame.head(1 + 20_000 // len(self.cells.names)).select(pl.col(pl.String))
        return marks_shown(pl.concat([column.str.strip_chars() for column in top]))

    def _usual_mark(self, commas: bool) -> str | None:
        """The decimal mark of the file's other numbers. 1.234 is in doubt only among semicolons."""
        if len(self._marks) == 1:
            return next(iter(self._marks))
        return None if commas or self.cells.separator == ";" else "."


def with_one_spelling(labels: pl.Series) -> tuple[pl.Series, list[str]]:
    """Labels with "Yes" and "yes." turned into the commoner "yes", and a note on each change.

    Case is kept where it may carry the meaning: in short labels (a, A) and in codes (AaBb).
    """
    counts = labels.drop_nulls().alias("label").value_counts()
    found = counts.sort("count", "label", descending=True)["label"].to_list()
    if not all(
        label in (label.lower(), label.upper(), label.title(), label.capitalize())
        for label in found
    ):
        return labels, []
    usual: dict[str, str] = {}
    changes = {}
    for label in found:
        key = unicodedata.normalize("NFKC", label).casefold().removesuffix(".")
        if (len(key) > 2 or key == "no") and usual.setdefault(key, label) != label:
            changes[label] = usual[key]
    notes = [f"Took the label {old!r} to be {new!r}." for old, new in changes.items()]
    return labels.replace(changes) if changes else labels, notes


def _unrounded(numbers: pl.Series, cells: pl.Series) -> pl.Series:
    """Whole numbers too long for a float, such as timestamps in nanoseconds, stay integers."""
    if cells.dtype.is_float() or not (numbers.abs() > 2**53).any():
        return numbers
    exact = cells.cast(pl.Int64, strict=False).set(numbers.is_null(), None)
    return exact if exact.null_count() == numbers.null_count() else numbers


def _numeric(numbers: pl.Series, strays: pl.Series) -> Column:
    dates = coded_dates(numbers) if numbers.name.lower() in ("date", "datum") else None
    return Column("number", numbers, strays) if dates is None else Column("date", dates, strays)


def _strays(values: pl.Series, text: pl.Series) -> pl.Series:
    if values.null_count() == text.null_count():
        return _NONE
    places = (values.is_null() & text.is_not_null()).arg_true()
    return places.filter(~text.gather(places).str.to_lowercase().is_in(MISSING))
