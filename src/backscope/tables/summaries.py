"""Rows that sum up the others, and so are not data."""

import math
import re
from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from backscope.arrays import Flags, Floats, Ints
from backscope.tables.cells import Cells
from backscope.tables.columns import Column
from backscope.tables.heading import is_value

_TOTAL = r"(?i)^\s*totals?\s*$"  # which is also a brand, and a level in many surveys
_SURELY_TOTAL = r"(?i)^\s*((grand |sub-? ?)totals?:?|totals?:)\s*$"
_SUMMARY = re.compile(
    r"(.* )?(sub)?totals?:?|totals?\b[ :]*(\(.*|of .*|for .*|\d+)?"
    r"|(sum|summe|gesamt|totale|totaal|overall|all|mean|average|avg|median|min(imum)?|max(imum)?"
    r"|count|s(t?d|td\.? ?dev)|合计|合計)[.:]?",
    re.IGNORECASE,
)
_FOOT = 12  # rows


def summaries(
    cells: Cells, columns: Mapping[str, Column], target: str, categories: Collection[str]
) -> tuple[Flags, Flags]:
    """The rows of totals, and those such as "Mean" at the foot; and rows that are called "Total"
    but are data. A cell of the `target`, or among a model's `categories`, never marks a summary.
    """
    frame = cells.frame
    flags, namesakes = np.zeros((2, len(frame)), np.bool_)
    for name in cells.names[:3]:
        if (column := cells[name]).dtype != pl.String or name == target:
            continue
        flags |= column.str.contains(_SURELY_TOTAL).fill_null(False).to_numpy()
        named = column.str.contains(_TOTAL).fill_null(False).to_numpy() & ~flags
        if not named.any() or column[int(named.argmax())].strip() in categories:
            continue
        if 2 * named.sum() < len(frame) and _are_totals(frame, column, columns, named, flags):
            flags |= named
        else:
            namesakes |= named
    for place in reversed(range(max(1, len(frame) - _FOOT), len(frame))):
        filled = [cell for cell in frame.row(place) if cell is not None and str(cell).strip()]
        lead = filled[0].strip() if filled and isinstance(filled[0], str) else ""
        is_a_name = lead in categories or namesakes[place] or _is_a_person(lead, columns, place)
        if _SUMMARY.fullmatch(lead) and not is_a_name:
            column = frame.to_series(frame.row(place).index(filled[0]))
            flags[place] |= (column == filled[0]).sum() == 1  # else a label, as "average" can be
        elif len(filled) < frame.width and place > 2:
            flags[place] |= _adds_up(columns, place)
        if not flags[place] and len(filled) > 1:
            break
    return flags, namesakes


def _is_a_person(lead: str, columns: Mapping[str, Column], place: int) -> bool:
    """Whether "Max" or "Min" heads a row that does not hold the extremes of those above it."""
    extreme = {"max": pl.Series.max, "min": pl.Series.min}.get(lead.lower())
    numbers = [each.values for each in columns.values() if each.kind == "number"]
    filled = [values for values in numbers if values[place] is not None]
    return extreme is not None and any(extreme(each[:place]) != each[place] for each in filled)


def _are_totals(
    frame: pl.DataFrame, column: pl.Series, columns: Mapping[str, Column], named: Flags, skip: Flags
) -> bool:
    """Whether the rows `named` stand among numbers, add up others, or are unlike the others."""
    others, places = ~named & ~skip, np.flatnonzero(named)
    beside = column.filter(others).drop_nulls().head(50)
    if 2 * sum(map(is_value, beside)) > len(beside):
        return True
    numbers = [
        np.nan_to_num(each.values.cast(pl.Float64).to_numpy())
        for each in columns.values()
        if each.kind == "number"
    ]
    if any(
        2 * _sums_among(values * others, values[places], places) > len(places) for values in numbers
    ):
        return True
    gaps = frame.select(pl.sum_horizontal(pl.all().is_null())).to_series().to_numpy()
    at_the_foot = places[0] >= len(frame) - _FOOT and len(places) == 1
    if (at_the_foot or len(places) > 2) and gaps[places].min() > np.median(gaps[others]):
        return True
    beyond = (np.abs(values[places[0]]) > np.abs(values[others]).max() for values in numbers)
    return bool(at_the_foot and others.any() and any(beyond))


def _sums_among(values: Floats, totals: Floats, places: Ints) -> int:
    """How many `totals` are the sum of the block above them, of that below, or of all `values`."""
    edges = np.array([-1, *places, len(values)])
    blocks = np.diff(np.append(0, values.cumsum())[np.maximum(edges, 0)])
    blocks[np.diff(edges) <= 2] = np.nan  # one row's value can recur by chance
    sums = np.array([blocks[:-1], blocks[1:], np.full(len(places), values.sum())])
    return int((np.isclose(totals, sums, rtol=0.005, atol=0).any(axis=0) & (totals != 0)).sum())


def _adds_up(columns: Mapping[str, Column], place: int) -> bool:
    """Whether a row without a name holds the sums of the rows above it."""
    sums = [
        (float(column.values[:place].sum()), column.values[place])
        for column in columns.values()
        if column.kind == "number"
    ]
    return len(sums) > 1 and all(a and b and math.isclose(a, b, rel_tol=1e-6) for a, b in sums)
