"""The matrix product, which is nearly all of the work.

It goes a tile at a time: a few rows and columns of the result, whose sums stay in registers. The
order of each sum depends on the shapes alone, never on a tile's size or a number's width. That is
why a member of a sweep, trained again by itself or on another processor, gets the same bits.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from backscope.compiler.emitting import Index, View, counting
from backscope.compiler.lanes import Lanes, call_llvm, sum_of_quarters
from backscope.compiler.matrix import arguments, in_a_register
from backscope.compiler.registers import registers
from backscope.compiler.transposing import emit_transposing

_SUMS_UNDER_WAY = 8  # registers: so many multiply-adds must be in flight to keep a processor busy
_TALL, _SHORT = 6, 4  # rows in a tile of several columns, and in one for the rows left over
_LONG_SUM = 8  # terms, from which a sum may be taken four at a time
_FEW_ROWS, _FEW_COLUMNS = 4, 3  # of a result that would not repay turning `b` round

Places = list[tuple[Index, Index]]


@dataclass(frozen=True)
class _Product:
    """c = a @ b; or if `add`, c += scale * a @ b."""

    c: View
    a: View
    b: View
    scale: Any = None
    add: Any = None

    def emit(self, spare: View | None = None) -> None:
        """The rows of `b` are stretches of memory; or its columns are, and `spare` can hold it."""
        c, a, b, builder = self.c, self.a, self.b, self.c.builder
        narrow = builder.or_(c.rows.compared("<=", _FEW_ROWS), c.columns.compared("<=", _FEW_COLUMNS))
        runs_along = builder.and_(a.adjacent(), b.T.adjacent())
        along = builder.and_(builder.and_(runs_along, narrow), a.columns.compared(">=", _LONG_SUM))
        with builder.if_else(along) as (then, otherwise):
            with then:
                self._along_sums()
            with otherwise:
                (self if c.number.width > 1 else self._with_long_rows(spare))._across_sums()

    def _with_long_rows(self, spare: View | None) -> "_Product":
        """The same product, with rows of `b` and `c` that registers can take in stretches."""
        c, a, b, builder = self.c, self.a, self.b, self.c.builder
        if spare:
            copy = spare.block(0, b.rows, b.columns)
            with builder.if_then(builder.not_(b.adjacent())):
                emit_transposing(b.T, copy)
            b = _either(b.adjacent(), b, copy)
        turned = builder.and_(c.columns.compared("==", 1), a.T.adjacent())
        c, a, b = (_either(turned, *pair) for pair in ((c.T, c), (b.T, a), (a.T, b)))
        return replace(self, c=c, a=a, b=b)

    def _across_sums(self) -> None:
        """Each sum in the textbook's order. The widest tiles go first."""
        c, b = self.c, self.b
        for pack, across, heights, for_one_row in _tilings(c.number):
            count = c.columns // (pack * across) * across
            if for_one_row:
                count = count.where(c.rows.compared("==", 1), 0)
            (c_packs, c), (b_packs, b) = c.split(pack, count), b.split(pack, count)
            with counting(0, count, across) as first:
                columns = [first + n for n in range(across)]
                for rows in _by_tiles(c.rows, heights):
                    replace(self, c=c_packs, b=b_packs)._tile(list(product(rows, columns)))

    def _tile(self, places: Places) -> None:
        c, a, b = self.c, self.a, self.b
        sums = _sums(places, a.columns, lambda i, k: c.fitted(a[i, k], a.number), b.T.__getitem__)
        self._keep(places, sums)

    def _along_sums(self) -> None:
        """Each row of `a` times each column of `b`, four terms at once."""
        (a_fours, a_rest), (b_fours, b_rest) = self.a.split(4), self.b.T.split(4)
        height = min(_SHORT, _column_height(a_fours.number))
        with counting(0, self.c.columns) as j:
            for rows in _by_tiles(self.c.rows, (height, 1)):
                places = [(i, j) for i in rows]
                fours = _sums(places, a_fours.columns, lambda *at: a_fours[at], b_fours.__getitem__)
                sums = [sum_of_quarters(j.builder, each) for each in fours]
                rest = a_rest.columns, lambda *at: a_rest[at], b_rest.__getitem__
                self._keep(places, _sums(places, *rest, sums))

    def _keep(self, places: Places, sums: list[Any]) -> None:
        c, builder = self.c, self.c.builder

        def store(values: list[Any]) -> None:
            for place, value in zip(places, values, strict=True):
                c[place] = value

        if self.add is None:
            return store(sums)
        with builder.if_else(self.add) as (then, otherwise):
            with then:  # all are read before any is written, since a row may be there twice
                scale, pairs = c.fitted(self.scale, self.a.number), zip(sums, places, strict=True)
                store([call_llvm(builder, "fmuladd", [scale, s, c[place]]) for s, place in pairs])
            with otherwise:
                store(sums)


def _sums(
    places: Places,
    terms: Index,
    left: Callable[..., Any],
    right: Callable[..., Any],
    so_far: list[Any] | None = None,
) -> list[Any]:
    """Emit, for each place (i, j), the sum over k of left(i, k) * right(j, k)."""
    builder = terms.builder

    def factors(k: Index | int) -> Iterator[list[Any]]:
        rights = {j: right((j, k)) for j in dict.fromkeys(j for _, j in places)}
        lefts: dict[Index, Any] = {}
        for i, j in places:
            if i not in lefts:  # each is loaded as late as it can be, to spare registers
                lefts[i] = left(i, k)
            yield [lefts[i], rights[j]]

    starts = so_far or [builder.fmul(*pair) for pair in factors(0)]
    totals = [cgutils.alloca_once_value(builder, each) for each in starts]
    with counting(0 if so_far else 1, terms) as k:
        for total, pair in zip(totals, factors(k), strict=True):
            builder.store(call_llvm(builder, "fmuladd", [*pair, builder.load(total)]), total)
    return list(map(builder.load, totals))


def _by_tiles(rows: Index, heights: tuple[int, ...]) -> Iterator[list[Index]]:
    """Emit a loop over the rows for each height. A `_SHORT` tile repeats the last row to fill up."""
    first = rows.of(0)
    for height in dict.fromkeys(heights):
        fills_up = height == _SHORT
        left = rows - first + (height - 2 if fills_up else 0)  # all but a single row
        stop = first + left // height * height
        with counting(first, stop, height) as i:
            yield [(i + n).at_most(rows - 1) if fills_up and n > 1 else i + n for n in range(height)]
        first = stop.at_most(rows)


def _column_height(number: Lanes) -> int:
    return max(1, _SUMS_UNDER_WAY // -(-number.bits // registers().bits))


class _Tiling(NamedTuple):
    pack: int  # adjacent numbers that are taken as one
    across: int  # packs in a tile's row
    heights: tuple[int, ...]
    for_one_row: bool = False  # only for a result that is a single row


def _tilings(number: Lanes) -> Iterator[_Tiling]:
    """From wide to narrow, each for the columns that those before it leave over."""
    pack, across = in_a_register(number) if number.width == 1 else 1, registers().how_many // 8
    if number.bits > registers().bits:
        yield _Tiling(1, 1, (_column_height(number), 1))
        return
    if number.width == 1:
        yield _Tiling(pack, 2 * across, (1,), for_one_row=True)
    while across > 1:
        yield _Tiling(pack, across, (_TALL, _SHORT, 1))
        across //= 2
    while pack:
        yield _Tiling(pack, 1, (_SUMS_UNDER_WAY, _SHORT, 1))
        pack //= 2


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
