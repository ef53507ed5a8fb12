"""Whole numbers in an array that several threads use at once. Each function takes (array, index).

What a thread wrote before it changed one is seen by any thread that reads the new value.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(
        context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]]
    )


def _read(context: Any, array: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load_atomic(_address(context, builder, *call), "acquire", 8)

    return types.int64(array, types.int64), lower


def _write(context: Any, array: Any, index: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store_atomic(values[2], _address(context, builder, signature, values), "release", 8)
        return context.get_dummy_value()

    return types.none(array, types.int64, types.int64), lower


def _raise_to(context: Any, array: Any, index: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.icmp_signed(
            "<", builder.atomic_rmw("max", address, values[2], "acq_rel"), values[2]
        )

    return types.boolean(array, types.int64, types.int64), lower


def _pause(context: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if context.codegen().magic_tuple()[0].startswith("x86"):
            shape = ir.FunctionType(ir.VoidType(), [])
            builder.call(
                cgutils.get_or_insert_function(builder.module, shape, "llvm.x86.sse2.pause"), []
            )
        return context.get_dummy_value()

    return types.none(), lower


read = intrinsic(_read)
write = intrinsic(_write)  # and the value
raise_to = intrinsic(_raise_to)  # and the value; it returns whether the number was lower
pause = intrinsic(_pause)  # in a loop that waits: it leaves the core to its other thread
