"""Plain formulas, as the records of `methods` have them, as kernels over every element of matrices.

A formula is not compiled by Numba. It is called with symbols, and each operation on them emits one
instruction. That takes almost no time, however many formulas there are.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from backscope.compiler.emitting import Index, View, counting
from backscope.compiler.lanes import Lanes, call_llvm, spread, vector_of
from backscope.compiler.matrix import arguments
from backscope.compiler.registers import SMALL_PACKS, registers
from backscope.methods.arithmetic import Number, Symbol
from backscope.methods.precisions import PRECISIONS

Formula = Callable[..., Sequence[Number]]

_AT_ONCE = 4  # registers: a long formula needs several to hide the wait for each instruction
_INSTRUCTIONS = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_INTRINSICS = {"fma": "fmuladd", "magnitude": "fabs"} | {
    n: n for n in ("sqrt", "log", "sin", "cos")
}


def elementwise(*formulas: Formula) -> Any:
    """A kernel `(which, reads, numbers, writes)` that applies `formulas[which]` to each element.

    `reads` and `writes` are tuples of dense matrices of one size. The formula is given an element
    of each of the `reads`, and then the `numbers`. Its results go to the first of the `writes`.
    """

    def typer(context: Any, which: Any, reads: Any, numbers: Any, writes: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            which, reads, _, writes = arguments(context, builder, signature, values)
            given = list(zip(cgutils.unpack_tuple(builder, values[2]), numbers, strict=True))

            def emit(first: int, last: int) -> None:
                # By halving, because a switch becomes an indirect jump, which is poorly predicted.
                if first == last:
                    _emit_loops(formulas[first], reads, given, writes)
                    return
                middle = (first + last) // 2
                with builder.if_else(which.compared("<=", middle)) as (then, otherwise):
                    with then:
                        emit(first, middle)
                    with otherwise:
                        emit(middle + 1, last)

            emit(0, len(formulas) - 1)
            return context.get_dummy_value()

        return types.none(types.int64, reads, numbers, writes), lower

    return intrinsic(typer)


def _emit_loops(formula: Formula, reads: list[View], numbers: Any, writes: list[View]) -> None:
    like = writes[0]
    size, first = like.rows * like.columns, like.rows.of(0)
    widest = _AT_ONCE * (registers().bits // like.number.bits) or 1
    tails = SMALL_PACKS if like.number.width == 1 else (1,)
    for pack in dict.fromkeys((widest, *(each for each in tails if each < widest))):
        writer = _Writer(like.context, like.builder, like.number.times(pack))
        sources, sinks = ([m.block(0, 1, size).widened(pack) for m in ms] for ms in (reads, writes))
        shared, stop = [writer.shared(*each) for each in numbers], size - size % pack
        with counting(first, stop, pack) as at:
            results = formula(*(writer.element(matrix, at) for matrix in sources), *shared)
            for matrix, value in zip(sinks, list(map(writer.value_of, results)), strict=False):
                matrix[0, at] = value
        first = stop


class _Writer:
    """Emits the operations on symbols of one kind of number."""

    def __init__(self, context: Any, builder: Any, kind: Lanes) -> None:
        self.context, self.builder, self.kind = context, builder, kind
        self.type, self.precision = context.get_value_type(kind), PRECISIONS[kind.element.name]

    def symbol(self, value: Any) -> Symbol:
        return Symbol(self, lambda: value)

    def shared(self, value: Any, kind: Any) -> Symbol:
        return self.symbol(spread(self.context, self.builder, value, kind, self.kind))

    def element(self, matrix: View, at: Index) -> Symbol:
        """It is loaded only if the formula uses it, so a matrix that it ignores need not exist."""
        return Symbol(self, functools.cache(lambda: matrix[0, at]))

    def value_of(self, number: Number) -> Any:
        return number.value() if isinstance(number, Symbol) else self.type(float(number))

    def __call__(self, operation: str, *operands: Number) -> Number:
        if operation in ("exp_parts", "flushed"):
            return getattr(self.precision, operation)(*operands)
        builder, values = self.builder, list(map(self.value_of, operands))
        if operation in _INSTRUCTIONS:
            return self.symbol(getattr(builder, _INSTRUCTIONS[operation])(*values))
        if operation == "less":
            return self.symbol(builder.fcmp_ordered("<", *values))
        if operation == "where":
            return self.symbol(builder.select(*values))
        if operation == "as_exponent":  # the float whose exponent is the operand's lowest bits
            bits = vector_of(ir.IntType(self.kind.element.bitwidth), self.kind.width)
            shifted = builder.shl(builder.bitcast(values[0], bits), bits(self.precision.fraction))
            return self.symbol(builder.bitcast(shifted, self.type))
        return self.symbol(call_llvm(builder, _INTRINSICS[operation], values))
