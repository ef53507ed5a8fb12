"""What a column holds: numbers, dates or labels, and in which rows it has none."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Literal

import polars as pl

from backscope.errors import InputError
from backscope.inputs.columns import InputColumn, Notation
from backscope.inputs.encoding import FEW_CATEGORIES, flaw_of_categories
from backscope.inputs.matching import CLOCK
from backscope.tables.cells import Cells
from backscope.tables.dates import DATE, coded_dates, to_dates
from backscope.tables.heading import is_word
from backscope.tables.numerals import MISSING, NO_LABEL, marks_shown, to_numbers
from backscope.tables.units import SeveralUnits

_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_BOUND = r"^[<>≤≥]=?\s*(-?\d+(?:\.\d+)?)$"  # as a laboratory reports what it cannot measure
ROWS_TO_A_GROUP = 10  # with as many, a name such as "store id" stands for a category
_NONE = pl.Series(dtype=pl.UInt32)
_MOST_GAP_WORDS = 3  # different ones, such as "unknown", that may often stand among numbers


@dataclass(frozen=True, eq=False)
class Column:
    kind: Literal["number", "date", "label"]
    values: pl.Series  # null where the row has none
    # The places of cells that are neither values nor marked as missing.
    strays: pl.Series = field(default_factory=_NONE.clone)
    notation: Notation = field(default_factory=Notation)
    notes: Sequence[str] = ()  # each to follow "In column ..., "

    @property
    def mixed(self) -> bool:
        """Whether the strays are too many to be slips."""
        return len(self.strays) > max(2, (len(self.strays) + self.values.count()) / 10)

    @property
    def flaw(self) -> str:
        """Why labels are no set of categories, if they are not."""
        counts = self.values.drop_nulls().unique_counts().to_numpy().astype(int)
        return flaw_of_categories(counts, len(self.values)) if len(counts) else "empty"


@dataclass(frozen=True, eq=False)
class Interpreter:
    """Reads the columns of one table under the user's options, and as a model was `trained`."""

    cells: Cells
    decimal: str | None
    date_order: str | None
    missing: Sequence[str]
    trained: Mapping[str, InputColumn] = field(default_factory=dict)  # by the names in `cells`
    _known: dict[str, Column] = field(default_factory=dict)

    def column(self, name: str) -> Column:
        """A column as what most of its cells are, so that a stray word changes nothing."""
        if name not in self._known:
            try:
                self._known[name] = self._read(name)
            except InputError as error:
                raise type(error)(f"In column {name!r}, {error}") from error
        return self._known[name]

    def as_numbers(self, name: str) -> Column:
        """The same, with true and false, or yes and no, as 1 and 0."""
        column = self.column(name)
        if column.kind == "label":
            words = column.values.cast(pl.String).str.to_lowercase()
            if words.drop_nulls().is_in(list(_TRUTH)).all():
                return Column("number", words.replace_strict(_TRUTH, return_dtype=pl.Float64))
        return column

    def as_input(self, name: str) -> Column:
        """The same again, but a few values among which some are words, as in Studio, 1, 2 and 3+,
        are categories; and so are numbers that identify a few groups.
        """
        if name in self.trained:
            return self._as_in_training(name)
        try:
            column = self.as_numbers(name)
        except SeveralUnits:
            if self._are_few_categories(name):
                return self.labels(name)
            raise
        if column.kind == "number" and _names_groups(name, column.values):
            return self.labels(name)
        if len(column.strays) > 2 and self._are_few_categories(name):
            return self.labels(name)
        if not len((column := self._with_bounds(name, column)).strays):
            return column
        words = self._text(name).gather(column.strays).unique().sort()
        if column.mixed and len(words) > _MOST_GAP_WORDS:
            return self.labels(name)
        return replace(column, notation=replace(column.notation, missing=tuple(words[:100])))

    def _as_in_training(self, name: str) -> Column:
        if self.trained[name].kind == "category":
            return self.labels(name)
        column = self.as_numbers(name)
        if column.kind != "label":
            return self._with_bounds(name, column)
        # Words may outnumber the values in a few rows: a bound, or a "maybe" beside yes and no.
        text, meanings = self._text(name), _TRUTH | {"y": 1.0, "n": 0.0}
        values = text.str.to_lowercase().replace_strict(
            meanings, default=None, return_dtype=pl.Float64
        )
        values = values.fill_null(text.cast(pl.Float64, strict=False))
        numbers = self._with_bounds(name, Column("number", values, _strays(values, text)))
        return numbers if numbers.values.count() else column

    def _are_few_categories(self, name: str) -> bool:
        labels = self.labels(name)
        return labels.values.n_unique() <= FEW_CATEGORIES and not labels.flaw

    def _with_bounds(self, name: str, column: Column) -> Column:
        """With <1.5 as 1.5, which is far nearer to it than the mean that fills a gap."""
        if column.kind != "number" or not len(column.strays):
            return column
        words = self._text(name).gather(column.strays)
        bounds = words.str.extract(_BOUND).cast(pl.Float64)
        if not (found := bounds.is_not_null()).any():
            return column
        return replace(
            column,
            values=column.values.cast(pl.Float64).scatter(column.strays, bounds),
            strays=column.strays.filter(~found),
            notes=[*column.notes, f"took values such as {words.filter(found)[0]!r} at their bound"],
        )

    def labels(self, name: str) -> Column:
        cells = self.cells[name]
        if cells.dtype == pl.Boolean:
            return Column("label", cells)
        text = self._text(name)
        if cells.dtype.is_float():
            text = text.str.strip_suffix(".0")
        found = text.drop_nulls().unique()
        labels = found.str.normalize("NFC").set(found.str.to_lowercase().is_in(NO_LABEL), None)
        return Column("label", text.replace(found, labels))

    def _read(self, name: str) -> Column:
        cells, trained = self.cells[name], self.trained.get(name, InputColumn(name))
        if cells.dtype.is_numeric():
            return self._numeric(name, cells.cast(pl.Float64), cells, _NONE, Notation())
        if cells.dtype in (pl.Duration, pl.Time):
            days = cells.cast(pl.Duration("us")).dt.total_microseconds() / 86_400e6
            return Column("number", days, notation=Notation(CLOCK))
        if cells.dtype in (pl.Date, pl.Datetime):
            dates = cells.dt.epoch("us").cast(pl.Datetime("us"))  # in UTC, whatever the zone
            return Column("date", dates)
        text = self._text(name)
        known = text.drop_nulls()
        sample = known.gather_every(len(known) // 200 + 1).to_list()
        dated = sum(map(bool, map(DATE.fullmatch, sample)))
        if dated and 2 * dated > sum(cell.lower() not in MISSING for cell in sample):
            dates, notation, notes = to_dates(text, self.date_order, trained.notation)
            strays = _strays(dates, text)
            if len(strays) > dates.count():
                return self.labels(name)
            return Column("date", dates, strays, notation, notes)
        if not re.search(r"\d", "".join(sample)) and any(map(is_word, sample)):
            return self.labels(name)
        numbers, notation = to_numbers(
            self._spelt_beyond_doubt(name, text),
            self.decimal,
            lambda commas: self._usual_mark(commas, trained.notation),
            trained.notation.unit or "",
        )
        strays = _strays(numbers, text)
        if len(strays) > numbers.count() and not (
            numbers.n_unique() > FEW_CATEGORIES
            and text.gather(strays).n_unique() <= _MOST_GAP_WORDS
        ):
            return self.labels(name)
        return self._numeric(name, numbers, text, strays, notation)

    def _numeric(
        self, name: str, numbers: pl.Series, cells: pl.Series, strays: pl.Series, notation: Notation
    ) -> Column:
        absent = ~numbers.is_finite()
        if missing := self.missing_in(name):  # -9.99 also stands for -9.990
            marks = pl.Series(missing).str.replace(",", ".").cast(pl.Float64, strict=False)
            absent |= numbers.is_in(marks.drop_nulls().to_list())
        numbers = numbers.set(absent.fill_null(False), None) if absent.any() else numbers
        were_dates = name in self.trained and self.trained[name].kind == "date"
        if (were_dates or name.lower() in ("date", "datum")) and (
            dates := coded_dates(numbers)
        ) is not None:
            return Column("date", dates, strays)
        notes = ["took times and durations as days"] if notation.unit == CLOCK else []
        return Column("number", _unrounded(numbers, cells), strays, notation, notes)

    def missing_in(self, name: str) -> list[str]:
        """The cells that the user has said, now or in training, to mean "no value"."""
        learnt = self.trained[name].notation.missing if name in self.trained else ()
        return [*self.missing, *learnt]

    def _text(self, name: str) -> pl.Series:
        cells = self.cells[name]
        if cells.dtype.is_nested() or cells.dtype == pl.Binary:
            return pl.repeat(f"<{cells.dtype.base_type()}>", len(cells), eager=True)
        text = cells.cast(pl.String).str.strip_chars()
        absent = text.is_in(["", *self.missing_in(name)])
        return text.set(absent.fill_null(False), None) if absent.any() else text

    def _spelt_beyond_doubt(self, name: str, text: pl.Series) -> pl.Series:
        """A workbook's real numbers, so spelt that no guess at its text's mark can change them."""
        if (is_text := self.cells.text_flags(name)) is None:
            return text
        real = (~is_text & text.str.contains(r"^-?\d+\.\d")).fill_null(False)
        if self.decimal == "," or text.str.contains(r"\d,\d").any():
            plain = text.filter(real).map_elements(_without_a_mark, pl.String)
            return text.clone().scatter(real.arg_true(), plain)
        return text.str.replace(r"^(-?[1-9]\d{0,2}\.\d{3})$", "${1}0").zip_with(real, text)

    @cached_property
    def file_mark(self) -> str | None:
        """The decimal mark that the file's numbers show, if they show one."""
        names, marks = self.cells.names, set[str]()
        for name in names[:200]:
            if self.cells[name].dtype == pl.String:
                top = self.cells[name].head(1 + 20_000 // len(names)).str.strip_chars()
                marks |= marks_shown(top)
        return marks.pop() if len(marks) == 1 else None

    def _usual_mark(self, commas: bool, trained: Notation) -> Notation:
        """That of the file's other numbers, or of training. 1.234 is in doubt among semicolons."""
        semicolons = self.cells.separator == ";"
        if self.file_mark:
            return Notation(decimal=self.file_mark)
        # A spreadsheet that brings in semicolons has most likely changed the mark too.
        resaved = semicolons and trained.separator != ";" and trained.decimal == "."
        if trained.decimal and not resaved:
            return Notation(decimal=trained.decimal)
        return Notation() if commas or semicolons else Notation(decimal=".", decimal_assumed=True)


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


def _names_groups(name: str, numbers: pl.Series) -> bool:
    if not re.fullmatch(r"(?i:.+[ _.-]id)|.*[a-z](Id|ID)", name):
        return False
    return bool(
        (numbers % 1 == 0).all() and numbers.n_unique() * ROWS_TO_A_GROUP <= numbers.count()
    )


def _unrounded(numbers: pl.Series, cells: pl.Series) -> pl.Series:
    """Whole numbers too long for a float, such as timestamps in nanoseconds, stay integers."""
    if cells.dtype.is_float() or not (numbers.abs() > 2**53).any():
        return numbers
    exact = cells.cast(pl.Int64, strict=False).set(numbers.is_null(), None)
    return exact if exact.null_count() == numbers.null_count() else numbers


def _without_a_mark(number: str) -> str:
    """1.234 as 1234e-3."""
    sign, digits, exponent = Decimal(number).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"


def _strays(values: pl.Series, text: pl.Series) -> pl.Series:
    if values.null_count() == text.null_count():
        return _NONE
    places = (values.is_null() & text.is_not_null()).arg_true()
    return places.filter(~text.gather(places).str.to_lowercase().is_in(MISSING))
