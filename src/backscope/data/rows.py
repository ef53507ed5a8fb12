"""Which rows are data points, and a note on each kind that is not."""

import math
import re
from collections.abc import Mapping

import numpy as np
import polars as pl

from backscope.arrays import Flags, Ints
from backscope.data.columns import Column
from backscope.data.numerals import SHEET_ERRORS
from backscope.data.table import Cells
from backscope.errors import InputError
from backscope.wording import counted, listed

_TOTAL = r"(?i)^\s*(grand |sub-? ?)?totals?:?\s*$"
_SUMMARY = re.compile(
    r"(.* )?(sub)?totals?:?|totals?\b[ :]*(\(.*|of .*|for .*|\d+)?"
    r"|(sum|summe|gesamt|totale|totaal|overall|all|mean|average|avg|median|min(imum)?|max(imum)?"
    r"|count|s(t?d|td\.? ?dev)|合计|合計)[.:]?",
    re.IGNORECASE,
)
_SHOWN = 10  # line numbers in a note


def usable_rows(cells: Cells, columns: Mapping[str, Column]) -> tuple[Flags, list[str]]:
    """The rows with a value in each of `columns`, and notes on the others."""
    usable = np.ones(len(cells.frame), np.bool_)
    notes = []

    def drop(rows: Flags, why: str) -> None:
        if (places := np.flatnonzero(rows & usable)).size:
            notes.append(f"Dropped {counted(len(places), 'row')} {why}: {_lines(cells, places)}.")
            usable[places] = False

    drop(_comments(cells), "starting with #")
    drop(_summaries(cells, columns), "of totals or other summaries")
    drop(cells.ragged.to_numpy(), "whose cells do not line up with the columns")
    strays = {
        name: _flags(len(usable), column.strays)
        for name, column in columns.items()
        if len(column.strays)
    }
    empty = {
        name: column.values.is_null().to_numpy() & ~strays.get(name, np.False_)
        for name, column in columns.items()
        if column.values.has_nulls()
    }
    if lacking := [name for name, rows in empty.items() if (rows & usable).any()]:
        either = listed(lacking).replace(" and ", " or ")
        drop(np.logical_or.reduce(list(empty.values())), f"with no value for {either}")
    if len(strays) == len(columns) > 1:
        _check_one_table(cells, np.logical_and.reduce([usable, *strays.values()]), list(columns))
    for name, rows in strays.items():
        if (places := np.flatnonzero(rows & usable)).size:
            words = cells.frame[name].gather(places).cast(pl.String).str.strip_chars()
            kind, example = columns[name].kind, words[0][:40]
            if (words != name).sum() > max(2, usable.sum() / 10):  # too many to be slips
                raise InputError(
                    f"Column {name!r} mixes {kind}s with text such as {example!r} "
                    f"({_lines(cells, places)}); name such cells with the option missing, or set "
                    "the option classes if the column holds labels."
                )
            drop(rows, f"where {name} is not a {kind} ({example!r})")
    return usable, notes


def _check_one_table(cells: Cells, words: Flags, names: list[str]) -> None:
    """A row of other names, after an empty line and above more rows, starts another table."""
    for place in np.flatnonzero(words[:-1])[:100].tolist():
        apart = place and cells.lines[place] > cells.lines[place - 1] + 1
        if apart and not words[place + 1] and cells.frame[names[0]][place].strip() != names[0]:
            raise InputError(
                f"A second table starts on line {cells.lines[place]}; give each its own file."
            )


def _flags(count: int, places: pl.Series) -> Flags:
    flags = np.zeros(count, np.bool_)
    flags[places.to_numpy()] = True
    return flags


def _lines(cells: Cells, places: Ints) -> str:
    """Such as "lines 3, 7–9 and 40 more"."""
    lines = cells.lines.gather(places).to_numpy()
    ends = np.flatnonzero(np.append(np.diff(lines) != 1, True))[:_SHOWN]
    starts = np.append(0, ends[:-1] + 1)
    spans = [
        f"{a}–{b}" if a < b else f"{a}" for a, b in zip(lines[starts], lines[ends], strict=True)
    ]
    if more := len(lines) - ends[-1] - 1:
        spans.append(f"{more:,} more")
    return f"line{'s' * (len(lines) > 1)} {listed(spans, _SHOWN + 1)}"


def _comments(cells: Cells) -> Flags:
    """Rows that were commented out, unless # is how the first column's cells usually start."""
    first = cells.frame.to_series(0)
    if first.dtype != pl.String or not cells.separator:
        return np.zeros(len(first), np.bool_)
    places = first.str.starts_with("#").arg_true()
    places = places.filter(~first.gather(places).str.to_lowercase().is_in(SHEET_ERRORS))
    return _flags(len(first), places if 2 * len(places) < len(first) else places.clear())


def _summaries(cells: Cells, columns: Mapping[str, Column]) -> Flags:
    """Rows called "Total" anywhere, and rows such as "Mean" at the foot of the table."""
    frame = cells.frame
    flags = np.zeros(len(frame), np.bool_)
    texts = [column for column in frame[:, :3] if column.dtype == pl.String]
    for column in texts:
        is_target = column.name in columns and columns[column.name].kind == "label"
        if not is_target and (totals := column.str.contains(_TOTAL)).sum() < len(frame) / 2:
            flags |= totals.fill_null(False).to_numpy()
    for place in reversed(range(max(1, len(frame) - 12), len(frame))):
        filled = [cell for cell in frame.row(place) if cell is not None and str(cell).strip()]
        lead = filled[0] if filled else None
        if isinstance(lead, str) and _SUMMARY.fullmatch(lead.strip()):
            column = frame.to_series(frame.row(place).index(lead))
            flags[place] |= (column == lead).sum() == 1  # else a label, as "average" can be
        elif len(filled) < frame.width and place > 2:
            flags[place] |= _adds_up(columns, place)
        if not flags[place] and len(filled) > 1:
            break
    return flags


def _adds_up(columns: Mapping[str, Column], place: int) -> bool:
    """Whether a row without a name holds the sums of the rows above it."""
    sums = [
        (float(column.values[:place].sum()), column.values[place])
        for column in columns.values()
        if column.kind == "number"
    ]
    return len(sums) > 1 and all(a and b and math.isclose(a, b, rel_tol=1e-6) for a, b in sums)
