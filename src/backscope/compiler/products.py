"""The matrix product, which is nearly all of the work.

It goes a tile at a time. The order of each sum depends on the shapes alone, never on a tile's size
or a number's width. That is why a member of a sweep, trained again by itself, gets the same bits.
"""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from numba import types
from numba.extending import intrinsic

from backscope.compiler.emitting import Index, View, counting
from backscope.compiler.lanes import sum_of_quarters
from backscope.compiler.matrix import arguments
from backscope.compiler.registers import SMALL_PACKS
from backscope.compiler.tiles import Rows, Sums, Tiling, by_tiles, column_heights, tilings_for
from backscope.compiler.transposing import emit_transposing

_LONG_SUM = 8  # terms, from which a sum may be taken four at a time
_FEW_ROWS, _FEW_COLUMNS = 4, 3  # of a result that would not repay turning `b` round
_TINY = 150  # multiplications, for which setting up tiles would take longer than the work
_BLOCK_TERMS, _BLOCK_ROWS = 64, 48  # of a large product: so many at once stay in the cache
_UNPADDED = 64  # columns
SPARE_COLUMNS = 48  # beyond those of `b`, that the room for its copy must have


@dataclass(frozen=True)
class _Product:
    """c = a @ b; or if `add`, c += scale * a @ b."""

    c: View
    a: View
    b: View
    scale: Any = None
    add: Any = None
    goes_on: Any = None  # whether c holds the sums of earlier terms

    def emit(self, spare: View | None = None) -> None:
        """The rows of `b` are stretches of memory; or its columns are, and `spare` can hold it."""
        c, a, b, builder = self.c, self.a, self.b, self.c.builder
        few = c.rows.compared("<=", _FEW_ROWS), c.columns.compared("<=", _FEW_COLUMNS)
        along = a.adjacent(), b.T.adjacent(), a.columns.compared(">=", _LONG_SUM), builder.or_(*few)
        with builder.if_else(reduce(builder.and_, along)) as (then, otherwise):
            with then:
                self._along_sums()
            with otherwise:
                if c.number.width > 1:
                    self._across_sums(tilings_for(c.number))
                else:
                    self._with_long_rows(spare)._by_size()

    def _by_size(self) -> None:
        work = self.c.rows * self.c.columns * self.a.columns
        with self.c.builder.if_else(work.compared("<=", _TINY)) as (tiny, larger):
            with tiny:
                self._across_sums(Tiling(pack, 1, (1,)) for pack in SMALL_PACKS)
            with larger:
                self._in_blocks()

    def _with_long_rows(self, spare: View | None) -> "_Product":
        """The same product, with rows of `b` and `c` that registers can take in stretches."""
        c, a, b, builder = self.c, self.a, self.b, self.c.builder
        if spare:
            # Rows of an odd number of cache lines, or a column would crowd into one set of them.
            padded = b.columns // 32 * 32 + SPARE_COLUMNS
            stride = padded.where(b.columns.compared(">", _UNPADDED), b.columns)
            copy = replace(spare.block(0, b.rows, b.columns), row_stride=stride)
            with builder.if_then(builder.not_(b.adjacent())):
                emit_transposing(b.T, copy)
            b = _either(b.adjacent(), b, copy)
        turned = builder.and_(c.columns.compared("==", 1), a.T.adjacent())
        c, a, b = (_either(turned, *pair) for pair in ((c.T, c), (b.T, a), (a.T, b)))
        return replace(self, c=c, a=a, b=b)

    def _in_blocks(self) -> None:
        """The sums of a product that is added have only a chunk's terms, and are not cut."""
        c, a, b = self.c, self.a, self.b
        with contextlib.ExitStack() as loops:
            goes_on = None
            if self.add is None:
                k = loops.enter_context(counting(0, a.columns, _BLOCK_TERMS))
                terms, goes_on = (a.columns - k).at_most(_BLOCK_TERMS), k.compared(">", 0)
                a, b = a.part(0, k, a.rows, terms), b.part(k, 0, terms, b.columns)
            i = loops.enter_context(counting(0, c.rows, _BLOCK_ROWS))
            rows = (c.rows - i).at_most(_BLOCK_ROWS)
            c, a = c.part(i, 0, rows, c.columns), a.part(i, 0, rows, a.columns)
            replace(self, c=c, a=a, b=b, goes_on=goes_on)._across_sums(tilings_for(c.number))

    def _across_sums(self, tilings: Iterable[Tiling]) -> None:
        """Each sum in the textbook's order. The widest tiles go first."""
        c, b = self.c, self.b
        for pack, across, heights, for_one_row in tilings:
            count = c.columns // (pack * across) * across
            if for_one_row:
                count = count.where(c.rows.compared("==", 1), 0)
            (c_packs, c), (b_packs, b) = c.split(pack, count), b.split(pack, count)
            with counting(0, count, across) as j:
                for i, rows in by_tiles(c.rows, heights):
                    replace(self, c=c_packs, b=b_packs)._from(i, j)._tile(rows, across)

    def _from(self, i: Index, j: Index) -> "_Product":
        """For the tile that begins at this row and column."""
        a, b = self.a.part(i, 0, 0, self.a.columns), self.b.part(0, j, self.b.rows, 0)
        return replace(self, c=self.c.part(i, j, 0, 0), a=a, b=b)

    def _tile(self, rows: Rows, columns: int) -> None:
        sums = Sums(self.c, rows, columns)
        if self.goes_on is not None:
            with self.c.builder.if_then(self.goes_on):
                sums.set([self.c[place] for place in sums.places])
        sums.add_products(self.a, self.b)
        self._keep(sums)

    def _along_sums(self) -> None:
        """Each row of `a` times each column of `b`, four terms at once."""
        heights = column_heights(self.a.number.times(4))[-2:]
        with counting(0, self.c.columns) as j:
            for i, rows in by_tiles(self.c.rows, heights):
                tile = self._from(i, j)
                (a_fours, a_rest), (b_fours, b_rest) = tile.a.split(4), tile.b.T.split(4)
                fours, sums = Sums(a_fours, rows, 1), Sums(tile.c, rows, 1)
                fours.add_products(a_fours, b_fours.T)
                sums.set([sum_of_quarters(j.builder, each) for each in fours.values()])
                sums.add_products(a_rest, b_rest.T)
                tile._keep(sums)

    def _keep(self, sums: Sums) -> None:
        c, builder = self.c, self.c.builder
        if self.add is not None:
            with builder.if_then(self.add):
                scale, olds = c.fitted(self.scale, self.a.number), map(c.__getitem__, sums.places)
                sums.set([sums.fma(scale, *pair) for pair in zip(sums.values(), olds, strict=True)])
        for place, value in zip(sums.places, sums.values(), strict=True):
            c[place] = value


def _either(test: Any, yes: View, no: View) -> View:
    names = "rows", "columns", "row_stride", "column_stride"
    sizes = {name: getattr(yes, name).where(test, getattr(no, name)) for name in names}
    return replace(yes, start=yes.builder.select(test, yes.start, no.start), **sizes)


def _set_product(context: Any, c: Any, a: Any, b: Any) -> Any:
    def lower(context: Any, *call: Any) -> Any:
        _Product(*arguments(context, *call)).emit()
        return context.get_dummy_value()

    return types.none(c, a, b), lower


def _add_product(context: Any, c: Any, a: Any, b: Any, scale: Any, add: Any, spare: Any) -> Any:
    def lower(context: Any, *call: Any) -> Any:
        *parts, spare = arguments(context, *call)
        _Product(*parts).emit(spare)
        return context.get_dummy_value()

    return types.none(c, a, b, scale, types.boolean, spare), lower


set_product = intrinsic(_set_product)  # (c, a, b): c = a @ b
add_product = intrinsic(_add_product)  # (c, a, b, scale, add, spare): see `_Product`
