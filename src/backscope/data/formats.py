"""Opening a table: text, a workbook or Parquet, told apart by their first bytes."""

import io
import os
import re
import sys
import zipfile
from decimal import Decimal
from pathlib import Path
from typing import IO, Literal

import polars as pl

from backscope import limits
from backscope.data.delimited import split
from backscope.data.heading import HEAD_ROWS, find_header, header_notes, is_value
from backscope.data.table import Cells, tabled
from backscope.data.values import check_size
from backscope.errors import InputError, one_of, whole

Source = str | os.PathLike[str] | IO[bytes]
_VIEWS: tuple[Literal["float", "boolean"], ...] = ("float", "boolean")


def read_cells(
    source: Source,
    *,
    header: int | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> Cells:
    """The table in a file, with its column names. The options are those of `read`.

    >>> read_cells(io.BytesIO(b"Trial 4\\n\\nx;y\\n1,5;2\\n3;4\\n")).names
    ('x', 'y')
    """
    header = None if header is None else whole("header", header)
    raw = _contents(source)
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _workbook(raw, header, sheet, decimal)
    if sheet is not None:
        raise InputError(f"There is no sheet {sheet!r}, because the file is not a workbook.")
    if raw.startswith(b"PAR1"):
        return _parquet(raw)
    raw = _as_utf8(raw, encoding)  # rebound, so that the first copy is freed
    return split(raw, header, decimal)


def _contents(source: Source) -> bytes:
    if isinstance(source, str | os.PathLike) and source != "-":
        path = Path(source).expanduser()
        try:
            _check_bytes(path.stat().st_size)
            with path.open("rb") as stream:
                return _contents(stream)
        except OSError as error:
            raise InputError(f"Cannot read {source}: {error.strerror}.") from error
    opened = sys.stdin.buffer if isinstance(source, str) else source
    if isinstance(opened, io.TextIOBase | os.PathLike) or not hasattr(opened, "read"):
        raise InputError(
            f"The source must be a path, '-' or a binary file, but it is a {type(source).__name__}."
        )
    contents = io.BytesIO()
    while block := opened.read(1 << 24):  # a pipe does not tell its size
        contents.write(block)
        _check_bytes(contents.tell())
    return contents.getvalue()


def _check_bytes(size: int) -> None:
    if size > limits.TABLE_BYTES:
        raise InputError(f"The file is larger than the limit of {limits.TABLE_BYTES:,} bytes.")


def _as_utf8(raw: bytes, encoding: str | None) -> bytes:
    from bs4 import UnicodeDammit

    if not raw.strip():
        raise InputError("The file is empty.")
    try:
        text = (
            raw.decode(encoding)
            if encoding
            else UnicodeDammit(raw, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup
        )
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"The file cannot be read with encoding {encoding!r} ({error})."
        ) from error
    text = (text or "").removeprefix("\ufeff")
    if sum(letter < "\t" for letter in text[:2000]) > 1 + len(text[:2000]) / 100:
        raise InputError(
            "The file is not text, Excel or Parquet; unpack it if it is compressed, or set the "
            "option encoding if it is text."
        )
    raw = text.encode(errors="replace").replace(b"\0", b"")
    return raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in raw else raw


def _parquet(raw: bytes) -> Cells:
    try:
        scan = pl.scan_parquet(io.BytesIO(raw))
        check_size("The file", scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        frame = scan.collect()
    except pl.exceptions.PolarsError as error:
        raise InputError("The Parquet file is damaged or cut short.") from error
    return tabled(frame, frame.columns, pl.int_range(1, len(frame) + 1, eager=True))


def _workbook(
    raw: bytes, header: int | None, sheet: str | int | None, decimal: str | None
) -> Cells:
    import fastexcel

    try:
        if raw.startswith(b"PK"):
            _check_unpacked(zipfile.ZipFile(io.BytesIO(raw)))
        book = fastexcel.read_excel(raw)
        names = book.sheet_names
        if sheet is not None:
            known = {str(i): name for i, name in enumerate(names, 1)}
            known |= {name.casefold(): name for name in names}
            names = [one_of("sheet", known.get(str(sheet).casefold(), str(sheet)), names)]
        for name in names:  # a cover sheet has no table of values
            text = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            rows = [[(cell or "").strip() for cell in row] for row in text.head(HEAD_ROWS).rows()]
            valued = sum(any(map(is_value, row)) and sum(map(bool, row)) > 1 for row in rows)
            if valued > 1 or len(names) == 1:
                break
        else:
            return _workbook(raw, header, names[0], decimal)
        check_size("The sheet", *text.shape)
        exact, typed = (  # as truth values, only cells that are not text have one
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()
            for kind in _VIEWS
        )
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise InputError(
            "The file is not a workbook, or it is damaged or has a password."
        ) from error
    if not rows or (header or 0) > len(rows):
        raise InputError(f"Sheet {name!r} has no rows of data.")
    place, first = (None, 0) if header == 0 else find_header(rows, header - 1 if header else None)
    grid = pl.DataFrame(
        [_in_full(*views, decimal) for views in zip(text, exact, typed, strict=True)]
    )
    lines = pl.int_range(first + 1, len(grid) + 1, eager=True)
    notes = header_notes(rows, place) if header is None else ()
    if len(names) > 1:
        notes = (f"Read sheet {name!r} of {len(names)}; the option sheet chooses another.", *notes)
    return tabled(grid[first:], None if place is None else rows[place], lines, notes)


def _check_unpacked(book: zipfile.ZipFile) -> None:
    """A small workbook can unpack to far more, and one distant cell makes a sheet as large."""
    _check_bytes(sum(part.file_size for part in book.filelist))
    for name in filter(lambda name: name.startswith("xl/worksheets/"), book.namelist()):
        with book.open(name) as part:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', part.read(4096))
        if corner:
            width = sum((code - 64) * 26**i for i, code in enumerate(corner[1][::-1]))
            check_size("A sheet", int(corner[2]), min(width, limits.COLUMNS))


def _in_full(text: pl.Series, exact: pl.Series, typed: pl.Series, decimal: str | None) -> pl.Series:
    """The cells with every digit of their numbers, which fastexcel's text rounds.

    A real number is spelt so that no guess at the decimal mark of the text cells can change it.
    """
    shown = text.cast(pl.Float64, strict=False)
    text = exact.cast(pl.String).zip_with((shown != exact).fill_null(False), text).alias(text.name)
    real = typed.is_not_null() & shown.is_not_null() & text.str.contains(".", literal=True)
    if decimal == "," or text.str.contains(r"\d,\d").any():
        plain = text.filter(real).map_elements(_without_a_mark, pl.String)
        return text.scatter(real.arg_true(), plain)
    return text.str.replace(r"^(-?[1-9]\d{0,2}\.\d{3})$", "${1}0").zip_with(real, text)


def _without_a_mark(number: str) -> str:
    """1.234 as 1234e-3."""
    sign, digits, exponent = Decimal(number).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"
