"""Copying the rows of one matrix into the columns of another."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic

from backscope.compiler.emitting import Index, View, counting
from backscope.compiler.lanes import pick
from backscope.compiler.matrix import arguments


def emit_transposing(source: View, into: View, row: Callable[[Index], Index] = lambda j: j) -> None:
    """Column j of `into` becomes row `row(j)` of `source`, in the precision and lanes of `into`."""
    builder = into.builder
    if into.number.width > 1:
        return _one_by_one(source, into, row)
    with builder.if_else(into.rows.at_most(into.columns).compared(">=", 4)) as (large, small):
        with large:
            _four_by_four(source.widened(4), into.widened(4), row)
        with small:
            _one_by_one(source, into, row)


def _one_by_one(source: View, into: View, row: Callable[[Index], Index]) -> None:
    with counting(0, into.rows) as i, counting(0, into.columns) as j:
        into[i, j] = into.fitted(source[row(j), i], source.number)


def _four_by_four(source: View, into: View, row: Callable[[Index], Index]) -> None:
    """The last block of each side overlaps the one before it."""
    with counting(0, into.rows, 4) as down, counting(0, into.columns, 4) as across:
        i, j = down.at_most(into.rows - 4), across.at_most(into.columns - 4)
        fours = [into.fitted(source[row(j + n), i], source.number) for n in range(4)]
        for lanes in ((0, 4, 1, 5), (2, 6, 3, 7)), ((0, 1, 4, 5), (2, 3, 6, 7)):
            pairs = fours[:2], fours[2:]
            fours = [pick(into.builder, *pair, chosen) for chosen in lanes for pair in pairs]
        for n, place in enumerate((0, 2, 1, 3)):
            into[i + place, j] = fours[n]


def _take_rows(context: Any, table: Any, first: Any, into: Any) -> Any:
    def lower(context: Any, *call: Any) -> Any:
        table, first, into = arguments(context, *call)
        emit_transposing(table, into, lambda j: first + j)
        return context.get_dummy_value()

    return types.none(table, first, into), lower


def _pick_rows(context: Any, table: Any, places: Any, first: Any, into: Any) -> Any:
    def lower(context: Any, builder: Any, *call: Any) -> Any:
        table, places, first, into = arguments(context, builder, *call)
        emit_transposing(table, into, lambda j: Index(builder, places[0, first + j]))
        return context.get_dummy_value()

    return types.none(table, places, first, into), lower


take_rows = intrinsic(_take_rows)  # (table, first, into): into[:, j] = table[first + j]
pick_rows = intrinsic(_pick_rows)  # (table, places, first, into): table[places[0, first + j]]
