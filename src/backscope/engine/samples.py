"""Which rows a step learns from. The order is a function of the seed and the pass."""

import threading
from typing import Any

import numpy as np

from backscope.arrays import Floats, Ints
from backscope.compiler.compiling import inlined
from backscope.compiler.matrix import Matrix, block, whole
from backscope.compiler.transposing import pick_rows
from backscope.engine import formulas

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
def gather(table: Floats, order: Order, first: int, into: Matrix) -> None:
    """Fill `into` (columns, samples) with the next rows in the order, or in each lane's."""
    orders = order[0]
    if into.column_stride == 1 or len(orders) == 1:
        pick_rows(whole(table), whole(orders), first, into)
        return
    for s in range(into.columns):
        for i in range(into.rows):
            for lane in range(into.column_stride):
                row = np.uint64(orders[lane, np.uint64(first + s)])  # unsigned: not from the end
                put_in_lane(into, i, s, lane, table[row, i])


@inlined
def spell_out_classes(target: Matrix) -> None:
    """From each sample's class number, in the first row, to a row of 0 or 1 for each class."""
    places = block(target, 0, 1, target.columns)
    for own in range(target.rows - 1, -1, -1):
        row = block(target, own * target.columns, 1, target.columns)
        formulas.is_class(0, (places,), (own,), (row,))


@inlined
def put_in_lane(matrix: Matrix, i: int, j: int, lane: int, value: float) -> None:
    matrix.start[i * matrix.row_stride + j * matrix.column_stride + lane] = value
