"""Tiles: the few rows and columns of a product whose sums fit in the registers together."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from numba.core import cgutils

from backscope.compiler.emitting import Index, View, counting
from backscope.compiler.lanes import Lanes, call_llvm
from backscope.compiler.matrix import in_a_register
from backscope.compiler.registers import registers

_SUMS_UNDER_WAY = 8  # registers: so many multiply-adds must be in flight to keep a processor busy
_TALL, _SHORT = 6, 4  # rows in a tile of several columns, and in one for the rows left over

Rows = list[Index | int]


class Sums:
    """A tile's sums, which are numbers like those of the matrix `like`."""

    def __init__(self, like: View, rows: Rows, columns: int) -> None:
        self.like, self.rows, self.columns, self.builder = like, rows, columns, like.builder
        self.places = list(product(rows, range(columns)))
        zero = like.context.get_value_type(like.number)(0.0)
        self._totals = [cgutils.alloca_once_value(self.builder, zero) for _ in self.places]

    def values(self) -> list[Any]:
        return list(map(self.builder.load, self._totals))

    def set(self, values: list[Any]) -> None:
        for value, total in zip(values, self._totals, strict=True):
            self.builder.store(value, total)

    def add_products(self, a: View, b: View) -> None:
        with counting(0, a.columns) as k:
            rights, totals, sums = [b[k, j] for j in range(self.columns)], iter(self.values()), []
            for i in self.rows:
                left = self.like.fitted(a[i, k], a.number)
                sums += [self.fma(left, right, next(totals)) for right in rights]
            self.set(sums)

    def fma(self, *values: Any) -> Any:
        return call_llvm(self.builder, "fmuladd", list(values))


def by_tiles(rows: Index, heights: tuple[int, ...]) -> Iterator[tuple[Index, Rows]]:
    """Emit a loop over the rows for each height. A tile is its first row, and its rows from there.

    A `_SHORT` tile is filled up by repeating the last row, unless only one is left.
    """
    first = rows.of(0)
    for height in heights:
        least = 2 if height == _SHORT else height
        stop = first + (rows - first + (height - least)) // height * height
        with counting(first, stop, height) as i:
            yield i, [n if n < least else (rows - i - 1).at_most(n) for n in range(height)]
        first = stop.at_most(rows)


def column_heights(number: Lanes) -> tuple[int, ...]:
    """For tiles of a single column of such numbers: from tall to short."""
    tallest = max(1, _SUMS_UNDER_WAY // -(-number.bits // registers().bits))
    return tuple(dict.fromkeys((tallest, min(tallest, _SHORT), 1)))


class Tiling(NamedTuple):
    pack: int  # adjacent numbers that are taken as one
    across: int  # packs in a tile's row
    heights: tuple[int, ...]
    for_one_row: bool = False  # only for a result that is a single row


def tilings_for(number: Lanes) -> Iterator[Tiling]:
    """From wide to narrow, each for the columns that those before it leave over."""
    pack, across = in_a_register(number) if number.width == 1 else 1, registers().how_many // 8
    if number.bits > registers().bits:
        yield Tiling(1, 1, column_heights(number))
        return
    yield Tiling(pack, 2 * across, (1,), for_one_row=True)
    while across > 1:
        yield Tiling(pack, across, (_TALL, _SHORT, 1))
        across //= 2
    while pack:
        yield Tiling(pack, 1, column_heights(number))
        pack //= 2
