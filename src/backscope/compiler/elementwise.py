"""Plain formulas, as the records of `methods` have them, as kernels over every element of matrices.

A formula is not compiled by Numba. It is called with symbols, and each operation on them emits one
instruction. That takes almost no time, however many formulas there are.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from backscope.compiler.lanes import Lanes, call_llvm, number_type, spread
from backscope.compiler.matrix import start_and_size
from backscope.methods.arithmetic import Number, Symbol, fma

Formula = Callable[..., Sequence[Number]]

# The packs that a product writes. Reading a pack that was written as smaller ones would stall.
_PACKS = (16, 4, 1)
_LOG2_E = 1 / math.log(2)
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # k * high is exact
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it leaves a biased, whole exponent in the lowest bits
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13))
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
            def emit(first: int, last: int) -> None:
                # By halving, because a switch becomes an indirect jump, which is poorly predicted.
                if first == last:
                    _emit_loops(context, builder, formulas[first], lanes, numbers, values[1:])
                    return
                middle = (first + last) // 2
                early = builder.icmp_signed("<=", values[0], values[0].type(middle))
                with builder.if_else(early) as (then, otherwise):
                    with then:
                        emit(first, middle)
                    with otherwise:
                        emit(middle + 1, last)

            lanes = reads[0].width
            emit(0, len(formulas) - 1)
            return context.get_dummy_value()

        return types.none(types.int64, reads, numbers, writes), lower

    return intrinsic(typer)


def _emit_loops(
    context: Any, builder: Any, formula: Formula, lanes: int, kinds: Any, values: Any
) -> None:
    reads, numbers, writes = (cgutils.unpack_tuple(builder, each) for each in values)
    size = start_and_size(builder, reads[0])[1]
    first, left = size.type(0), size
    for pack in _PACKS if lanes == 1 else (1,):
        writer = _Writer(context, builder, pack * lanes)
        pairs = zip(numbers, kinds, strict=True)
        shared = [writer.symbol(spread(context, builder, *each, writer.kind)) for each in pairs]
        packs, left = builder.udiv(left, size.type(pack)), builder.urem(left, size.type(pack))
        with cgutils.for_range(builder, packs) as loop:
            at = builder.add(first, builder.mul(loop.index, size.type(pack * lanes)))
            results = formula(*(writer.element(matrix, at) for matrix in reads), *shared)
            for matrix, value in zip(writes, list(map(writer.value_of, results)), strict=False):
                builder.store(value, writer.pointer(matrix, at), align=8)
        first = builder.sub(size, left)


class _Writer:
    """Emits the operations on symbols that are `width` floats wide."""

    def __init__(self, context: Any, builder: Any, width: int) -> None:
        self.builder, self.kind = builder, number_type(width)
        self.type = context.get_value_type(self.kind)

    def symbol(self, value: Any) -> Symbol:
        return Symbol(self, lambda: value)

    def pointer(self, matrix: Any, at: Any) -> Any:
        element = self.builder.gep(start_and_size(self.builder, matrix)[0], [at], inbounds=True)
        return self.builder.bitcast(element, self.type.as_pointer())

    def element(self, matrix: Any, at: Any) -> Symbol:
        """It is loaded only if the formula uses it, so a matrix that it ignores need not exist."""

        def load() -> Any:
            return self.builder.load(self.pointer(matrix, at), align=8, typ=self.type)

        return Symbol(self, functools.cache(load))

    def value_of(self, number: Number) -> Any:
        return number.value() if isinstance(number, Symbol) else self.type(float(number))

    def __call__(self, operation: str, *operands: Number) -> Number:
        if operation == "exp_parts":
            return _exp_parts(*operands)
        builder, values = self.builder, list(map(self.value_of, operands))
        if operation in _INSTRUCTIONS:
            return self.symbol(getattr(builder, _INSTRUCTIONS[operation])(*values))
        if operation == "less":
            return self.symbol(builder.fcmp_ordered("<", *values))
        if operation == "where":
            return self.symbol(builder.select(*values))
        if operation == "as_exponent":  # the float whose exponent is the operand's lowest bits
            bits = ir.IntType(64)
            bits = ir.VectorType(bits, self.kind.width) if isinstance(self.kind, Lanes) else bits
            shifted = builder.shl(builder.bitcast(values[0], bits), bits(52))
            return self.symbol(builder.bitcast(shifted, self.type))
        return self.symbol(call_llvm(builder, _INTRINSICS[operation], values))


def _exp_parts(x: Symbol) -> tuple[Number, Number]:
    """A polynomial of our own, which is fast, and gives each lane what a float would get."""
    rounded = fma(x, _LOG2_E, _ROUNDER)
    k = rounded - _ROUNDER
    r = fma(k, -_LN2_LOW, fma(k, -_LN2_HIGH, x))
    r2, t = r * r, _TAYLOR
    r4 = r2 * r2
    low = fma(fma(fma(t[4], r, t[3]), r, t[2]), r2, r)
    middle = fma(fma(t[8], r, t[7]), r2, fma(t[6], r, t[5]))
    high = fma(fma(t[12], r, t[11]), r2, fma(t[10], r, t[9]))
    return x.write("as_exponent", rounded), fma(fma(high, r4, middle), r4 * r, low)
