"""Which rows a step learns from. The order is a function of the seed and the pass."""

import threading
from typing import Any

import numpy as np

from backscope.arrays import Floats, Ints
from backscope.compiler.compiling import inlined
from backscope.compiler.matrix import Matrix

# Rows of row numbers (one, or one a lane), their seeds, and the pass that they are shuffled for.
Order = tuple[Ints, Ints, Ints]

_LONG, _last = 20_000, threading.local()
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIX_1, _MIX_2 = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


def new_order(rows: int, seeds: Ints) -> Order:
    return np.tile(np.arange(rows), (len(seeds), 1)), seeds, np.array([-1])


def order_for(rows: int, seeds: Ints, shuffled: bool) -> Order:
    """A long order is slow to make, so a thread's machines share the last one that it used."""
    if rows < _LONG:
        return new_order(rows, seeds)
    key = rows, seeds.tobytes(), shuffled
    if getattr(_last, "key", None) != key:
        _last.key, _last.order = key, new_order(rows, seeds)
    order: Order = _last.order
    return order


@inlined
def scramble(z: Any) -> Any:
    """SplitMix64's output function."""
    z = (z ^ (z >> np.uint64(30))) * _MIX_1
    z = (z ^ (z >> np.uint64(27))) * _MIX_2
    return z ^ (z >> np.uint64(31))


@inlined
def shuffle(order: Order, lap: int) -> None:
    """Make each order its seed's permutation for this pass (Fisher-Yates), if it is not already."""
    orders, seeds, shuffled_for = order
    if shuffled_for[0] == lap:
        return
    shuffled_for[0] = lap
    for member in range(len(seeds)):
        state = scramble(scramble(np.uint64(seeds[member]) + GOLDEN) + np.uint64(lap))
        for i in range(orders.shape[1]):
            state += GOLDEN
            j = ((scramble(state) >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
            orders[member, i] = orders[member, j]
            orders[member, j] = i


@inlined
def cell(table: Floats, row: int, column: int, one_hot: bool) -> float:
    """A table of class numbers stands for one with a column of 0 or 1 for each class."""
    if one_hot:
        return 1.0 if table[row, 0] == column else 0.0
    return float(table[row, column])


@inlined
def gather(table: Floats, order: Order, first: int, into: Matrix, one_hot: bool) -> None:
    """Fill `into` (columns, samples) with the next rows in the order, or in each lane's."""
    orders = order[0]
    if into.column_stride > 1 and len(orders) > 1:
        for s in range(into.columns):
            for i in range(into.rows):
                for lane in range(into.column_stride):
                    row = _row(orders, lane, first + s)
                    put_in_lane(into, i, s, lane, cell(table, row, i, one_hot))
    elif into.columns > into.rows:  # the longer loop goes inside
        for i in range(into.rows):
            for s in range(into.columns):
                into[i, s] = cell(table, _row(orders, 0, first + s), i, one_hot)
    else:
        for s in range(into.columns):
            row = _row(orders, 0, first + s)
            for i in range(into.rows):
                into[i, s] = cell(table, row, i, one_hot)


@inlined
def _row(orders: Ints, lane: int, place: int) -> Any:
    """Unsigned, so that Numba does not test for counting from the end."""
    return np.uint64(orders[lane, np.uint64(place)])


@inlined
def put_in_lane(matrix: Matrix, i: int, j: int, lane: int, value: float) -> None:
    matrix.start[i * matrix.row_stride + j * matrix.column_stride + lane] = value
