"""Whole numbers, loops and matrices for code that writes instructions itself.

Python runs such code once, while a kernel compiles. So a Python loop in it is unrolled, and
`counting` is a loop in the kernel.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from backscope.compiler.lanes import Lanes, spread

_int = ir.IntType(64)


@dataclass(frozen=True)
class Index:
    """A whole number that is known when the kernel runs."""

    builder: Any
    value: Any

    def of(self, other: "Index | int") -> "Index":
        return other if isinstance(other, Index) else Index(self.builder, _int(other))

    def _with(self, instruction: str, other: "Index | int") -> "Index":
        emit = getattr(self.builder, instruction)
        return Index(self.builder, emit(self.value, self.of(other).value))

    def __add__(self, other: "Index | int") -> "Index":
        return self._with("add", other)

    def __sub__(self, other: "Index | int") -> "Index":
        return self._with("sub", other)

    def __mul__(self, other: "Index | int") -> "Index":
        return self._with("mul", other)

    def __floordiv__(self, other: int) -> "Index":
        return self._with("udiv", other)

    def __mod__(self, other: int) -> "Index":
        return self._with("urem", other)

    def compared(self, sign: str, other: "Index | int") -> Any:
        return self.builder.icmp_signed(sign, self.value, self.of(other).value)

    def where(self, test: Any, otherwise: "Index | int") -> "Index":
        chosen = self.builder.select(test, self.value, self.of(otherwise).value)
        return Index(self.builder, chosen)

    def at_most(self, other: "Index | int") -> "Index":
        return self.where(self.compared("<", other), other)


@contextlib.contextmanager
def counting(first: Index | int, stop: Index, step: int = 1) -> Iterator[Index]:
    """Emit `for index in range(first, stop, step)`.

    Our loops are already as wide as they should be. LLVM may unroll one of a known length, and is
    otherwise asked to leave it alone, which spares much of the time that compiling takes.
    """
    builder, module = stop.builder, stop.builder.module
    with cgutils.for_range_slice(builder, stop.of(first).value, stop.value, _int(step)) as loop:
        yield Index(builder, loop[0])
        last_block = builder.block
    wishes = ["llvm.loop.unroll.runtime.disable"], ["llvm.loop.isvectorized", cgutils.int32_t(1)]
    operands = [module.add_metadata(wish) for wish in wishes]
    hints = ir.MDValue(module, [], str(len(module.metadata)))
    hints.operands = (hints, *operands)  # as LLVM requires, it begins with itself
    last_block.terminator.set_metadata("llvm.loop", hints)


@dataclass(frozen=True)
class View:
    """A kernel's matrix. `view[i, j]` emits a load or a store."""

    context: Any
    number: Lanes
    start: Any
    rows: Index
    columns: Index
    row_stride: Index  # strides count floats
    column_stride: Index

    @classmethod
    def of(cls, context: Any, builder: Any, kind: Any, matrix: Any) -> "View":
        start, *sizes = cgutils.unpack_tuple(builder, matrix, 5)
        return cls(context, kind.number, start, *(Index(builder, each) for each in sizes))

    @property
    def builder(self) -> Any:
        return self.rows.builder

    def as_value(self) -> Any:
        sizes = self.rows, self.columns, self.row_stride, self.column_stride
        return cgutils.make_anonymous_struct(self.builder, [self.start, *(s.value for s in sizes)])

    def address(self, i: Index | int, j: Index | int) -> Any:
        row = self.builder.gep(self.start, [(self.row_stride * i).value], inbounds=True)
        return self.builder.gep(row, [(self.column_stride * j).value], inbounds=True)

    def __getitem__(self, place: tuple[Index | int, Index | int]) -> Any:
        number = self.context.get_value_type(self.number)
        pointer = self.builder.bitcast(self.address(*place), number.as_pointer())
        return self.builder.load(pointer, align=self.number.element.bitwidth // 8, typ=number)

    def __setitem__(self, place: tuple[Index | int, Index | int], value: Any) -> None:
        pointer = self.builder.bitcast(self.address(*place), value.type.as_pointer())
        self.builder.store(value, pointer, align=self.number.element.bitwidth // 8)

    def fitted(self, value: Any, kind: Any) -> Any:
        """Emit a value of another `kind` as one of this matrix's numbers."""
        return spread(self.context, self.builder, value, kind, self.number)

    @property
    def T(self) -> "View":
        sizes = self.columns, self.rows, self.column_stride, self.row_stride
        return View(self.context, self.number, self.start, *sizes)

    def adjacent(self) -> Any:
        """Emit whether each row is one stretch of memory."""
        return self.column_stride.compared("==", self.number.width)

    def block(self, at: Index | int, rows: Index | int, columns: Index | int) -> "View":
        """A dense matrix, `at` numbers into this one."""
        width, rows, columns = map(self.rows.of, (self.number.width, rows, columns))
        start = self.builder.gep(self.start, [(width * at).value], inbounds=True)
        return View(self.context, self.number, start, rows, columns, columns * width, width)

    def part(
        self, i: Index | int, j: Index | int, rows: Index | int, columns: Index | int
    ) -> "View":
        """From this row and column on."""
        of = self.rows.of
        return replace(self, start=self.address(i, j), rows=of(rows), columns=of(columns))

    def widened(self, count: int) -> "View":
        """Each number stands for itself and those after it in its row, which must be adjacent."""
        return replace(self, number=self.number.times(count))

    def split(self, count: int, packs: Index | None = None) -> tuple["View", "View"]:
        """As many packs of `count` adjacent numbers as fit, or `packs`; and the columns left."""
        packs = self.columns // count if packs is None else packs
        wide = self.widened(count)
        wide = replace(wide, columns=packs, column_stride=self.column_stride * count)
        done = packs * count
        return wide, self.part(0, done, self.rows, self.columns - done)
