"""Opening a table: text, a workbook or Parquet, told apart by their first bytes."""

import io
import os
import sys
from pathlib import Path
from typing import IO, Any

import polars as pl

from backscope.errors import InputError, whole
from backscope.inputs.values import check_bytes, check_size
from backscope.tables.cells import Cells, tabled
from backscope.tables.delimited import split
from backscope.tables.workbook import read_workbook

Source = str | os.PathLike[str] | IO[bytes]
_TOP_BYTES = 2_000_000  # of a text file, enough to find its header in
_BINARY = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1")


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
    raw = contents_of(source)
    if raw.startswith(_BINARY[:2]):
        return read_workbook(raw, header, sheet)
    if sheet is not None:
        raise InputError(f"There is no sheet {sheet!r}, because the file is not a workbook.")
    if raw.startswith(b"PAR1"):
        return _parquet(raw)
    raw = _as_utf8(raw, encoding)  # rebound, so that the first copy is freed
    return split(raw, header, decimal)


def column_names(path: Path, **layout: Any) -> tuple[str, ...]:
    """Those of the table in a file, or none if it holds no table. Text is not read to its end."""
    try:
        with path.open("rb") as file:
            top = file.read(_TOP_BYTES)
        if top.startswith(_BINARY) or len(top) < _TOP_BYTES:
            return read_cells(path, **layout).names
        # Cut after a line's end, and on a whole character in any encoding.
        return read_cells(io.BytesIO(top[: top.rfind(b"\n") // 4 * 4]), **layout).names
    except (InputError, OSError):
        return ()


def contents_of(source: Source) -> bytes:
    if isinstance(source, str | os.PathLike) and source != "-":
        path = Path(source).expanduser()
        try:
            check_bytes(path.stat().st_size)
            with path.open("rb") as stream:
                return contents_of(stream)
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
        check_bytes(contents.tell())
    return contents.getvalue()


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
    return tabled(frame, frame.columns, pl.int_range(1, len(frame) + 1, eager=True), "parquet")
