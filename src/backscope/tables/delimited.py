"""Splitting text into cells: at commas, semicolons, tabs, bars or runs of spaces."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from backscope import limits
from backscope.errors import InputError
from backscope.inputs.values import check_size
from backscope.tables.cells import Cells, tabled
from backscope.tables.heading import HEAD_ROWS, find_header, header_notes, is_value, is_word
from backscope.wording import counted

_WHOLE_LINE = "\x1f"  # a separator that never occurs, for files of one column
_SEPARATORS = ("\t", ";", "|", ",", " ", _WHOLE_LINE)  # the first wins a tie
_REMARK = r"#[ \t#=*-]|#$|```"  # "#3" and "#N/A" may be cells
_HEAD_BYTES = 200_000


def split(text: bytes, header: int | None, decimal: str | None) -> Cells:
    """The table in UTF-8 text whose lines end in line feeds."""
    top = _top(text)
    lines = ["" if re.match(_REMARK + r"|sep=.$", line) else line for line in top]
    if not any(map(str.strip, lines)):
        raise InputError("The file has no rows of data.")
    separator = max(_SEPARATORS, key=lambda mark: _merit(lines, mark, decimal))
    if header:
        if header > len(top):
            raise InputError(f"The header cannot be line {header:,}; give one up to {len(top):,}.")
        lines[: header - 1] = [""] * (header - 1)
        lines[header - 1] = top[header - 1].removeprefix("# ")
    rows, starts = _rows(lines, separator)
    width = _width(rows)
    rows = [[] if _is_comment(row, width) else row for row in rows]
    if header == 0:
        place, first = None, 0
    else:
        place, first = find_header(rows, header - 1 if header else None)
    names = None if place is None else rows[place]
    notes = header_notes(rows, place) if header is None else ()
    if header is None and place is None:
        names = _commented_names(top[: starts[first]], separator, width)
        notes = () if names else notes
        above = rows[first - 1] if 0 < first < len(rows) else []
        if separator == "," and len(above) > 1 and all(map(is_word, above)):
            raise _too_few_names(",".join(above), above, width)  # as with bare decimal commas
    elif place is not None and first < len(rows):
        names = _fitted(lines[starts[place]].strip(), rows[place], rows[first], separator, width)
    width = max(width, len(names or ()))
    body = text[sum(len(line.encode()) + 1 for line in top[: starts[first]]) :]
    check_size("The file", body.count(b"\n", 0, -1) + 1, width)
    grid, numbers = _grid(body, separator, width, starts[first] + 1)
    ragged = (grid.to_series(width).str.strip_chars().str.contains("^[^#]")).fill_null(False)
    if separator == " ":  # nothing shows which cell a short row lacks
        ragged |= grid.to_series(width - 1).is_null()
    return tabled(grid[:, :width], names, numbers, separator, notes, ragged)


def _top(text: bytes) -> list[str]:
    """Enough lines to judge the layout by, however many comments come first."""
    top: list[str] = []
    count = size = 0
    stream = io.BytesIO(text)
    while count < HEAD_ROWS and (size < _HEAD_BYTES or count < 8):
        if not (line := stream.readline(limits.LINE_BYTES + 1)):
            break
        if len(line) > limits.LINE_BYTES:
            raise InputError(
                f"Line {len(top) + 1:,} is over the limit of {limits.LINE_BYTES:,} bytes."
            )
        top.append(line.decode().removesuffix("\n"))
        if line.strip() and not line.startswith(b"# "):
            count, size = count + 1, size + len(line)
    return top


def _rows(lines: Sequence[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The stripped cells of each row, and the line on which each row starts (and the last ends)."""
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, starts = [], [0]
    try:
        for row in reader:
            rows.append([cell.strip() for cell in row])
            starts.append(reader.line_num)
    except csv.Error:  # an overlong cell: the rows above it are enough to judge by
        pass
    return (rows, starts) if rows else ([[]], [*starts, 0])


def _width(rows: Sequence[Sequence[str]]) -> int:
    """The usual number of cells, going by rows that hold values."""
    sizes = Counter(len(row) for row in rows if any(map(is_value, row)))
    sizes = sizes or Counter(len(row) for row in rows if row)
    return max(sizes, key=lambda size: (sizes[size], size), default=1)


def _merit(lines: Sequence[str], separator: str, decimal: str | None) -> float:
    """How well a separator gives rows of one length whose cells are values."""
    rows, _ = _rows([line for line in lines if line.strip()][-60:], separator)
    width = _width(rows)
    if separator == _WHOLE_LINE:
        split_up = r"[\t;|]|\d +[-+.\d]+( |$)" + (r"|," if decimal != "," else "")
        return sum(1 + is_value(row[0]) for row in rows if row and not re.search(split_up, row[0]))
    if width == 1:
        return 0
    fitting = [[cell for cell in row if cell] for row in rows if len(row) == width]
    return sum(1 + sum(map(_is_whole_value, row)) / len(row) for row in fitting if row)


def _is_whole_value(cell: str) -> bool:
    """A value that is not the leftover of a wrong split, as "1," and "5 2" are."""
    return is_value(cell) and not re.search(r",$|\t|^[-\d.,]+ +(?!\d{3}\b)[-\d]", cell)


def _is_comment(row: Sequence[str], width: int) -> bool:
    return bool(row) and row[0].startswith("#") and len(row) != width


def _commented_names(above: Sequence[str], separator: str, width: int) -> list[str] | None:
    """The names in a last comment such as NumPy's "# x y"."""
    last = next((line for line in reversed(above) if line.strip()), "")
    names = _rows([last.lstrip("# ")], separator)[0][0]
    return (
        names if last.startswith("#") and len(names) == width and all(map(is_word, names)) else None
    )


def _fitted(line: str, names: list[str], row: list[str], separator: str, width: int) -> list[str]:
    """One name for each column of values, so that none is read under another's name."""
    readings = [names]
    if line.startswith('"') and any(row[len(names) :]):
        readings.append(["", *names])  # R gives its row names no heading
    if separator == " ":
        readings += [re.split(r"\s{2,}|\t", line), re.split(r"\s+(?![\s(\[])", line)]
    for reading in readings:
        if len(reading) == width:
            return reading
    if separator != " " and not any(map(is_value, row[len(names) : width])):
        return names
    raise _too_few_names(line, names, width)


def _too_few_names(line: str, names: list[str], width: int) -> InputError:
    return InputError(
        f"The header {line[:80]!r} has {counted(len(names), 'name')} for {width} columns; put "
        "quotes around cells that contain the separator, or name every column."
    )


def _grid(body: bytes, separator: str, width: int, line: int) -> tuple[pl.DataFrame, pl.Series]:
    """The cells, with one more column that catches surplus ones, and the rows' line numbers."""
    mark = separator.encode()
    if b"#" in body or b"`" in body:
        body = re.sub(rf"\n(?:{_REMARK}).*".encode(), b"\n", b"\n" + body, flags=re.M)[1:]
    if separator == " ":
        body = _single_spaced(body)
    quoted = b'"' in body
    if quoted:
        body = body if separator == " " else body.replace(mark + b' "', mark + b'"')
        quoted = body.startswith(b'"') or mark + b'"' in body or b'\n"' in body  # not 5" alone
    try:
        grid = pl.read_csv(
            separator.join(map(str, range(width + 1))).encode() + b"\n" + body,
            separator=separator,
            quote_char='"' if quoted else None,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        raise _unpaired_quote(body, line) from error
    numbers = pl.int_range(line, line + len(grid), eager=True, dtype=pl.UInt32)
    if quoted and (extra := body.count(b"\n", 0, -1) + 1 - len(grid)) > 0:
        breaks = grid.select(pl.sum_horizontal(pl.all().str.count_matches("\n"))).to_series()
        if breaks.sum() != extra or body.count(b'"') % 2:
            raise _unpaired_quote(body, line)
        numbers += breaks.cum_sum() - breaks
    return grid, numbers


def _single_spaced(body: bytes) -> bytes:
    codes = np.frombuffer(body.replace(b"\t", b" "), np.uint8)
    keep = codes != ord(" ")
    keep[1:] |= codes[:-1] > ord(" ")  # the first space after a cell
    return bytes(codes[keep].data)


def _unpaired_quote(body: bytes, line: int) -> InputError:
    odd = (place for place, text in enumerate(io.BytesIO(body), line) if text.count(b'"') % 2)
    where = f"Line {place:,}" if (place := next(odd, None)) else "The file"
    return InputError(f'{where} has a quote (") that does not enclose a cell; remove or pair it.')
