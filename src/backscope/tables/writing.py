"""Writing a table back with more columns. The user's own stay as they were, and text stays text."""

import datetime
import decimal
import io
import math
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import polars as pl

from backscope.errors import InputError, one_of
from backscope.files import PathLike, replacing
from backscope.tables.cells import Cells, by_place
from backscope.tables.numerals import DURATION
from backscope.tables.workbook import MOMENT, as_clock

FORMATS = (".csv", ".tsv", ".xlsx", ".parquet")
_SHEET_ROWS, _SHEET_TEXT = 1_048_575, 32_767
_SHEET_DIGITS = 15  # that a spreadsheet keeps of a number
_ROWS_AT_ONCE = 100_000
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"  # a spreadsheet would run a cell that starts like this
_NUMBER = r"^\s*[+-]?(\d[\d.,:' ]*|[.,]\d+)([eE][+-]?\d+)?\s*%?\s*$"
# As a number would be shown again: not 007, 1.10 or 2310009E13.
_PLAIN_NUMBER = r"^-?(0|[1-9]\d*)(\.\d*[1-9])?$"
_SHEET_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}

Added = Mapping[str, pl.Series]


def write_table(cells: Cells, added: Added, path: PathLike, numbers: Added) -> None:
    """In the format that `path` ends with. `numbers` are columns as they were read."""
    kind = one_of("table format", Path(path).suffix.lower(), FORMATS)
    if kind == ".xlsx" and (rows := len(cells.frame)) > _SHEET_ROWS:
        raise InputError(f"A sheet holds {_SHEET_ROWS:,} rows, not {rows:,}; write .csv.")
    with replacing(path) as draft, draft.open("wb") as file:
        if kind in (".csv", ".tsv"):
            write_text(cells, added, file, "\t" if kind == ".tsv" else ",", marked=True)
            return
        # Made in memory, since both libraries turn a failed write into errors of their own.
        made = io.BytesIO()
        if kind == ".xlsx":
            _write_sheet(cells, added, numbers, made)
        else:
            typed = {name: _typed(cells, name) for name in cells.names}
            _named(typed | dict(added)).write_parquet(made)
        file.write(made.getbuffer())


def write_text(
    cells: Cells, added: Added, file: IO[bytes], separator: str = ",", marked: bool = False
) -> None:
    """Text that would be taken for a formula gets an apostrophe before it.

    If `marked`, text beyond ASCII gets the mark without which Excel would misread it.
    """
    own = [_without_midnight(cells, name) for name in cells.names]
    table = by_place(_inert(_flat(column)) for column in [*own, *added.values()])
    header = by_place(pl.Series([name]) for name in _inert(pl.Series([*cells.names, *added])))
    texts = [column for column in [*header, *table] if column.dtype == pl.String]
    if marked and any(column.str.contains(r"[^\x00-\x7f]").any() for column in texts):
        file.write("\ufeff".encode())
    for part in header, *table.iter_slices(_ROWS_AT_ONCE):
        file.write(part.write_csv(separator=separator, include_header=False).encode())


def _named(columns: Added) -> pl.DataFrame:
    return pl.DataFrame([column.alias(name) for name, column in columns.items()])


def _flat(column: pl.Series) -> pl.Series:
    """As a text file can hold it."""
    if column.dtype == pl.Duration:
        return as_clock(column)
    if column.dtype in (pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        return pl.Series(
            [None if each is None else str(each) for each in column.to_list()], dtype=pl.String
        )
    return column


def _inert(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    live = column.str.contains(_FORMULA) & ~column.str.contains(_NUMBER)
    return ("'" + column).zip_with(live.fill_null(False), column) if live.any() else column


def _without_midnight(cells: Cells, name: str) -> pl.Series:
    """A workbook's dates come with a time, even if none of them has one."""
    column = cells[name]
    if cells.is_text is None or not (moments := column.filter(column.str.contains(MOMENT))).len():
        return column
    whole_days = moments.str.ends_with(" 00:00:00").all()
    return column.str.strip_suffix(" 00:00:00") if whole_days else column


def _values(cells: Cells, name: str) -> list[Any]:
    """A workbook's column as it was: text, numbers, truth values, dates and durations."""
    values: list[Any] = _without_midnight(cells, name).to_list()
    durations = cells[name].str.extract_groups(DURATION).struct.unnest().rows()
    for row in (~cells.text_flags(name)).arg_true():  # type: ignore[operator]
        text, (sign, *parts) = values[row], durations[row]
        if text in ("true", "false"):
            values[row] = text == "true"
        elif parts[0]:
            hours, minutes, seconds = (float(sign + part) for part in parts)
            values[row] = datetime.timedelta(hours=hours, minutes=minutes, seconds=seconds)
        elif text[4:5] == text[7:8] == "-":
            kind = datetime.date if len(text) == 10 else datetime.datetime
            values[row] = kind.fromisoformat(text)
        else:
            values[row] = int(text) if text.lstrip("-").isdecimal() else float(text)
    return values


def _typed(cells: Cells, name: str) -> pl.Series:
    """For Parquet, whose columns each have one type."""
    if cells.is_text is None:
        return cells[name]
    values = _values(cells, name)
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int, float}:
        return pl.Series(values, dtype=pl.Float64)
    return pl.Series(values, strict=False) if len(kinds) == 1 else _without_midnight(cells, name)


def _for_a_sheet(cells: Cells, name: str, read: pl.Series | None) -> list[Any]:
    if cells.is_text is not None:
        return _values(cells, name)
    column = cells[name]
    if cells.delimited:  # a text file has no types, so a number is what would come back the same
        numbers = column.cast(pl.Float64, strict=False)
        short = column.str.count_matches(r"\d") <= _SHEET_DIGITS
        if (column.str.contains(_PLAIN_NUMBER) & short).all():
            return numbers.to_list()
        if read is not None:  # but not yes and no, codes with a leading zero, or long ones
            same = (column.str.contains(r"^\s*[-+]?([1-9]|0([.,]|$))") & short).fill_null(False)
            cells_and_values = zip(column, read, same, strict=True)
            return [
                value if use and value is not None else text
                for text, value, use in cells_and_values
            ]
    return (column if column.dtype == pl.Duration else _flat(column)).to_list()


def _write_sheet(cells: Cells, added: Added, numbers: Added, file: IO[bytes]) -> None:
    import xlsxwriter

    columns = {name: _for_a_sheet(cells, name, numbers.get(name)) for name in cells.names}
    columns |= {name: column.to_list() for name, column in added.items()}
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        formats = {kind: book.add_format({"num_format": f}) for kind, f in _SHEET_FORMATS.items()}
        for place, (name, values) in enumerate(columns.items()):
            for row, value in enumerate([name, *values]):
                if not isinstance(value, str) and not _needs_text(value):
                    sheet.write(row, place, value, formats.get(type(value)))
                elif len(text := str(value)) <= _SHEET_TEXT:
                    sheet.write_string(row, place, text)
                else:
                    raise InputError(
                        f"A sheet's cell holds {_SHEET_TEXT:,} characters, but {name} has "
                        f"{len(text):,} in row {row:,}; write .csv."
                    )
            if any(type(value) in formats for value in values[:100]):
                sheet.set_column(place, place, 19)  # or a date would show as ###


def _needs_text(value: Any) -> bool:
    """Whether a sheet would change the value: it has no NaN, long numbers, zones or early dates."""
    if isinstance(value, float):
        return not math.isfinite(value)
    if isinstance(value, int):
        return len(str(abs(value))) > _SHEET_DIGITS
    if isinstance(value, decimal.Decimal):
        return len(value.as_tuple().digits) > _SHEET_DIGITS
    if isinstance(value, datetime.date):
        return bool(value.year < 1901) or getattr(value, "tzinfo", None) is not None
    return False
