"""Copying the rows of one matrix into the columns of another."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic

from backscope.compiler.emitting import Index, View, counting
from backscope.compiler.lanes import pick
from backscope.compiler.matrix import arguments, in_a_register

# Two rounds of these, each on two pairs of rows, turn a square of four.
_SHUFFLES = ((0, 4, 1, 5), (2, 6, 3, 7)), ((0, 1, 4, 5), (2, 3, 6, 7))


def emit_transposing(source: View, into: View, row: Callable[[Index], Index] = lambda j: j) -> None:
    """Column j of `into` becomes row `row(j)` of `source`, in the precision and lanes of `into`."""
    if into.number.width > 1:
        _one_by_one(source, into, row)
        return
    done = into.rows.of(0)
    for width in dict.fromkeys((max(4, in_a_register(into.number)), 4)):
        fits = into.builder.and_(
            into.rows.compared(">=", 4), (into.columns - done).compared(">=", width)
        )
        # The last block of four overlaps the one before it.
        stop = (into.columns if width == 4 else into.columns - into.columns % width).where(
            fits, done
        )
        _in_blocks(source.widened(4), into, row, done, stop, width)
        done = stop
    _one_by_one(source, into, row, done)


def _one_by_one(
    source: View, into: View, row: Callable[[Index], Index], first: Index | int = 0
) -> None:
    with counting(first, into.columns) as j, counting(0, into.rows) as i:
        into[i, j] = into.fitted(source[row(j), i], source.number)


def _in_blocks(
    fours: View, into: View, row: Callable[[Index], Index], first: Index, stop: Index, width: int
) -> None:
    """Blocks of four rows of `into`, each `width` columns wide."""
    with counting(first, stop, width) as across:
        j = across.at_most(stop - width)
        sources = [fours.part(row(j + n), 0, 1, fours.columns) for n in range(width)]
        with counting(0, into.rows, 4) as down:
            i = down.at_most(into.rows - 4)
            columns = [into.widened(4).fitted(each[0, i], each.number) for each in sources]
            for place, values in enumerate(_as_rows(into.builder, columns)):
                into.part(i, j, 4, width)[place, 0] = values


def _as_rows(builder: Any, vectors: list[Any]) -> list[Any]:
    """Emit the four rows of a block whose columns are `vectors`."""
    width = len(vectors)
    while len(vectors) > 4:  # side by side in four registers, as squares of four
        pairs = [(vectors[n], vectors[n + 4]) for n in range(len(vectors)) if n % 8 < 4]
        vectors = [pick(builder, a, b, range(2 * a.type.count)) for a, b in pairs]
    for shuffles in _SHUFFLES:
        (a, b, c, d), vectors = vectors, []
        for square in shuffles:
            lanes = [at + n % 4 + n // 4 * width for at in range(0, width, 4) for n in square]
            vectors += [pick(builder, a, b, lanes), pick(builder, c, d, lanes)]
    return [vectors[n] for n in (0, 2, 1, 3)]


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
