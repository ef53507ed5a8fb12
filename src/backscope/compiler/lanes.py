"""Several float64 values that kernels treat as one number.

A kernel written with `+ - * /` and the functions here compiles for a float or for `Lanes`, and
each lane gets exactly the bits that the float would.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Number = Any  # in a kernel: a float, or Lanes


class Lanes(types.Type):  # type: ignore[misc]
    """An LLVM vector of `width` floats, or of the truth values that comparing them gives."""

    def __init__(self, width: int, element: Any = types.float64) -> None:
        self.width, self.element = width, element
        super().__init__(f"Lanes({width}, {element})")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Lanes) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


register_model(Lanes)(_LanesModel)


def number_type(width: int) -> Any:
    return types.float64 if width == 1 else Lanes(width)


def spread(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    """Emit `value` as the number type `wanted`: a plain number goes into every lane."""
    if isinstance(kind, Lanes):
        return value
    value = context.cast(builder, value, kind, types.float64)
    if not isinstance(wanted, Lanes):
        return value
    first = builder.insert_element(context.get_value_type(wanted)(None), value, cgutils.int32_t(0))
    return _pick(builder, first, [0] * wanted.width)


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(cgutils.int32_t, len(lanes))(lanes))


def _widest(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Lanes)), types.float64)


def _alike(context: Any, builder: Any, values: Any, kinds: Any) -> list[Any]:
    pairs = zip(values, kinds, strict=True)
    return [spread(context, builder, value, kind, _widest(*kinds)) for value, kind in pairs]


def _operator(symbol: Any, emit: Callable[..., Any], element: Any = types.float64) -> None:
    def typer(a: Any, b: Any) -> Any:
        widest = _widest(a, b)
        return Lanes(widest.width, element) if isinstance(widest, Lanes) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_alike(context, builder, values, signature.args))

    type_callable(symbol)(lambda context: typer)
    for operands in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(symbol, *operands)(lower)


_operator(operator.add, ir.IRBuilder.fadd)
_operator(operator.sub, ir.IRBuilder.fsub)
_operator(operator.mul, ir.IRBuilder.fmul)
_operator(operator.truediv, ir.IRBuilder.fdiv)
_operator(operator.lt, lambda builder, a, b: builder.fcmp_ordered("<", a, b), types.boolean)
_operator(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), types.boolean)


def call_llvm(builder: Any, name: str, values: list[Any]) -> Any:
    """Emit one of LLVM's own functions of floats, or of vectors of them."""
    result = values[0].type
    suffix = f"v{result.count}f64" if isinstance(result, ir.VectorType) else "f64"
    shape = ir.FunctionType(result, [result] * len(values))
    function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


def _llvm(name: str, *kinds: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return call_llvm(builder, name, _alike(context, builder, values, signature.args))

    return _widest(*kinds)(*kinds), lower


fma = intrinsic(lambda context, a, b, c: _llvm("fmuladd", a, b, c))  # a * b + c
sqrt = intrinsic(lambda context, a: _llvm("sqrt", a))
log = intrinsic(lambda context, a: _llvm("log", a))


def _where(context: Any, test: Any, yes: Any, no: Any) -> Any:
    result = number_type(getattr(test, "width", 1))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        choices = zip(values[1:], signature.args[1:], strict=True)
        return builder.select(values[0], *(spread(context, builder, *c, result) for c in choices))

    return result(test, yes, no), lower


def _fold(context: Any, kind: Lanes) -> Any:
    half = kind.width // 2

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        halves = (_pick(builder, values[0], list(range(at, at + half))) for at in (0, half))
        total = builder.fadd(*halves)
        return total if half > 1 else builder.extract_element(total, cgutils.int32_t(0))

    return number_type(half)(kind), lower


where = intrinsic(_where)  # yes if test else no, lane by lane
fold = intrinsic(_fold)  # the first half of the lanes plus the second half
