"""Which rows are data points, and a note on each kind that is not."""

from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from backscope.arrays import Flags, Ints
from backscope.errors import InputError
from backscope.tables.cells import Cells
from backscope.tables.columns import Column, Interpreter
from backscope.tables.numerals import SHEET_ERRORS
from backscope.tables.summaries import summaries
from backscope.tables.units import MEASURE
from backscope.wording import counted, either, listed, plural

_SHOWN = 10  # line numbers in a note


def usable_rows(
    table: Interpreter, inputs: Mapping[str, Column], targets: Mapping[str, Column]
) -> tuple[Flags, list[str]]:
    """The rows that are data, and notes on the others.

    A row needs its targets. It may have gaps among its inputs, unless there is only one. Without
    `targets` the rows are to be predicted for, and even one with no input at all is kept.
    """
    cells, columns = table.cells, {**inputs, **targets}
    usable, notes = np.ones(len(cells.frame), np.bool_), []
    verb = "Dropped" if targets else "Made no prediction for"

    def drop(rows: Flags, why: str) -> None:
        if (rows & usable).any():
            notes.append(note_on(cells, rows & usable, verb, why))
            usable[rows] = False

    labelled = next((name for name, each in targets.items() if each.kind == "label"), "")
    categories = {text for column in table.trained.values() for text in column.categories}
    totals, namesakes = summaries(cells, columns, labelled, categories)
    drop(_comments(cells), "starting with #")
    drop(totals, "of totals or other summaries")
    drop(cells.ragged.to_numpy(), "whose cells do not line up with the columns")
    drop(_headers(cells, columns), "with the names of the columns again")
    strays = {
        name: _flags(len(usable), column.strays)
        for name, column in columns.items()
        if len(column.strays)
    }
    needed = columns if len(inputs) == 1 else targets
    empty = {
        name: column.values.is_null().to_numpy() & ~strays.get(name, np.False_)
        for name, column in needed.items()
        if column.values.has_nulls()
    }
    if lacking := [name for name, rows in empty.items() if (rows & usable).any()]:
        drop(np.logical_or.reduce(list(empty.values())), f"with no value for {either(lacking, 8)}")
    valued = [name for name, column in columns.items() if column.kind != "label"]
    if len(strays) == len(valued) > 0 and len(columns) > 1:
        _check_one_table(cells, np.logical_and.reduce([usable, *strays.values()]), valued)
    if sum(rows[0] for rows in strays.values()) > 1 and _has_no_value_first(columns, categories):
        drop(np.arange(len(usable)) == 0, "with only words, such as units, under the header")
    for name in sorted(strays, key=lambda name: name not in needed):
        if not (rows := strays[name] & usable).any():
            continue
        kind, example = columns[name].kind, str(cells[name][int(rows.argmax())]).strip()[:40]
        if name not in needed:
            why = f"where {name} is not a {kind} ({example!r}) as having a gap there"
            notes.append(note_on(cells, rows, "Took", why))
        elif rows.sum() > max(2, usable.sum() / 10):  # too many to be slips
            raise InputError(
                f"Column {name!r} mixes {kind}s with text such as {example!r} "
                f"({_lines(cells, np.flatnonzero(rows))}); name such cells with the option "
                "missing, or set the option classes if the column holds labels."
            )
        else:
            drop(rows, f"where {name} is not a {kind} ({example!r})")
    if targets and all(column.values.has_nulls() for column in inputs.values()):
        nothing = [column.values.is_null().to_numpy() for column in inputs.values()]
        drop(np.logical_and.reduce(nothing), "with no input at all")
    if (namesakes & usable).any():
        why = "called Total as data, since the numbers there are no sums"
        notes.append(note_on(cells, namesakes & usable, "Kept", why))
    if not usable.any():
        raise InputError(f"No row is left to use. {' '.join(notes)}")
    return usable, notes


def check_strays(table: Interpreter, name: str, column: Column) -> None:
    """In new rows, a number with another unit than in training is no gap, but a difference."""
    if name not in table.trained or not len(column.strays):
        return
    words = table.cells[name].gather(column.strays).cast(pl.String).str.strip_chars()
    if len(odd := words.filter(words.str.contains(MEASURE) | words.str.contains(r"\p{Sc}"))):
        unit = table.trained[name].notation.unit
        raise InputError(
            f"{name} was {f'in {unit}' if unit else 'a bare number'} in training, but here it has "
            f"{odd[0][:40]!r}; write it as the training file did."
        )


def note_on(cells: Cells, rows: Flags, verb: str, why: str) -> str:
    places = np.flatnonzero(rows)
    return f"{verb} {counted(len(places), 'row')} {why}: {_lines(cells, places)}."


def _has_no_value_first(columns: Mapping[str, Column], categories: Collection[str]) -> bool:
    """Whether the first row has no number or date, nor a category that is known from elsewhere."""

    def is_a_value(column: Column) -> bool:
        first = column.values[0]
        if first is None or column.kind != "label":
            return first is not None
        return first in categories or (column.values == first).sum() > 1

    return not any(map(is_a_value, columns.values()))


def _headers(cells: Cells, columns: Mapping[str, Column]) -> Flags:
    """Where the header stands again, as it does in files that were joined."""
    places = None
    for name, column in sorted(columns.items(), key=lambda each: each[1].kind == "label"):
        if cells[name].dtype != pl.String:
            return np.zeros(len(cells.frame), np.bool_)
        if places is None:
            is_text = column.kind == "label"
            places = (column.values == name).arg_true() if is_text else column.strays
        places = places.filter(cells[name].gather(places).str.strip_chars() == name)
    return _flags(len(cells.frame), places)  # type: ignore[arg-type]


def _check_one_table(cells: Cells, words: Flags, names: list[str]) -> None:
    """A row of other names, after an empty line and above more rows, starts another table."""
    for place in np.flatnonzero(words[:-1])[:100].tolist():
        apart = place and cells.lines[place] > cells.lines[place - 1] + 1
        if apart and not words[place + 1] and cells[names[0]][place].strip() != names[0]:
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
    return f"line{plural(len(lines))} {listed(spans, _SHOWN + 1)}"


def _comments(cells: Cells) -> Flags:
    """Rows that were commented out, unless # is how the first column's cells usually start."""
    first = cells.frame.to_series(0)
    if first.dtype != pl.String or not cells.delimited:
        return np.zeros(len(first), np.bool_)
    places = first.str.starts_with("#").arg_true()
    places = places.filter(~first.gather(places).str.to_lowercase().is_in(SHEET_ERRORS))
    return _flags(len(first), places if 2 * len(places) < len(first) else places.clear())
