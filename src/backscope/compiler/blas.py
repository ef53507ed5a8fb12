"""BLAS's matrix product, callable from a kernel."""

from typing import Any

import llvmlite.binding
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

# Found by name when a kernel loads, so that no address ends up in the cache.
_SYMBOL = "backscope_dgemm"
llvmlite.binding.add_symbol(
    _SYMBOL, get_cython_function_address("scipy.linalg.cython_blas", "dgemm")
)


def _gemm(context: Any, a: Any, b: Any, c: Any, scale: Any, keep: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if c.width > 1:  # never reached: wide networks do not train in lanes
            return context.get_dummy_value()

        def pointer(value: Any) -> Any:
            if value.type == ir.IntType(64):
                value = builder.trunc(value, cgutils.int32_t)
            return cgutils.alloca_once_value(builder, value)

        def operand(value: Any) -> tuple[Any, Any, Any]:
            m = cgutils.create_struct_proxy(c)(context, builder, value)
            dense = builder.and_(
                builder.icmp_signed("==", m.column_stride, m.column_stride.type(1)),
                builder.icmp_signed(">=", m.row_stride, m.columns),
            )
            letter = builder.select(dense, cgutils.int8_t(ord("N")), cgutils.int8_t(ord("T")))
            leading = builder.select(dense, m.row_stride, m.column_stride)
            return m, pointer(letter), [m.start, pointer(leading)]

        # BLAS is column-major, so it is asked for the transpose: c' = b' a'.
        (left, left_form, a_at), (_, right_form, b_at), (out, _, c_at) = map(operand, values[:3])
        sizes = map(pointer, (out.columns, out.rows, left.columns))
        alpha, beta = map(pointer, values[3:])
        arguments = [right_form, left_form, *sizes, alpha, *b_at, *a_at, beta, *c_at]
        shape = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, shape, _SYMBOL), arguments)
        return context.get_dummy_value()

    return types.none(a, b, c, scale, types.float64), lower


gemm = intrinsic(_gemm)  # (a, b, c, scale, keep): c = scale * a @ b + keep * c
