"""The numbers of a kernel: one float or several, in either precision.

A kernel written with `+ - * /` and the functions here compiles for `Lanes` of any width, and each
lane gets exactly the bits that it would get alone. Python's own numbers take the precision of the
`Lanes` that they meet.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Number = Any  # in a kernel: Lanes


class Lanes(types.Type):  # type: ignore[misc]
    """`width` floats, or the truth values that comparing them gives. Several are an LLVM vector."""

    def __init__(self, width: int, element: Any) -> None:
        self.width, self.element = width, element
        super().__init__(f"Lanes({width}, {element})")

    @property
    def bits(self) -> int:
        return int(self.width * self.element.bitwidth)

    def times(self, count: int) -> "Lanes":
        return Lanes(self.width * count, self.element)


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Lanes) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, vector_of(element, kind.width))


register_model(Lanes)(_LanesModel)


def vector_of(element: Any, width: int) -> Any:
    return element if width == 1 else ir.VectorType(element, width)


def spread(context: Any, builder: Any, value: Any, kind: Any, wanted: Lanes) -> Any:
    """Emit `value` as `wanted`: in its precision, and repeated to fill its lanes."""
    if not isinstance(kind, Lanes):
        value, kind = context.cast(builder, value, kind, wanted.element), Lanes(1, wanted.element)
    if kind.element != wanted.element:
        convert = builder.fpext if wanted.element == types.float64 else builder.fptrunc
        value = convert(value, context.get_value_type(Lanes(kind.width, wanted.element)))
    if kind.width == wanted.width:
        return value
    if kind.width == 1:
        value = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _lane(0))
    return pick(builder, value, value, (lane % kind.width for lane in range(wanted.width)))


def pick(builder: Any, first: Any, second: Any, lanes: Iterable[int]) -> Any:
    """Emit these lanes of two vectors that lie end to end."""
    chosen = list(lanes)
    if len(chosen) == 1:
        return builder.extract_element(first, _lane(chosen[0]))
    return builder.shuffle_vector(first, second, ir.VectorType(_lane, len(chosen))(chosen))


_lane = cgutils.int32_t


def _widest(*kinds: Any) -> Any:
    return max((k for k in kinds if isinstance(k, Lanes)), key=lambda k: k.bits, default=None)


def _alike(context: Any, builder: Any, values: Any, kinds: Any) -> list[Any]:
    pairs = zip(values, kinds, strict=True)
    return [spread(context, builder, value, kind, _widest(*kinds)) for value, kind in pairs]


def _operator(symbol: Any, emit: Callable[..., Any], element: Any = None) -> None:
    def typer(a: Any, b: Any) -> Any:
        widest = _widest(a, b)
        return widest and Lanes(widest.width, element or widest.element)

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
    if isinstance(result, ir.VectorType):
        suffix = f"v{result.count}{result.element.intrinsic_name}"
    else:
        suffix = result.intrinsic_name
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
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(values[0], *_alike(context, builder, values[1:], signature.args[1:]))

    return _widest(yes, no)(test, yes, no), lower


def sum_of_quarters(builder: Any, vector: Any) -> Any:
    """Emit the sum of a vector's four quarters: (first + third) + (second + fourth)."""
    for _ in range(2):
        half = vector.type.count // 2
        vector = builder.fadd(
            *(pick(builder, vector, vector, range(at, at + half)) for at in (0, half))
        )
    return vector


def _fold(context: Any, kind: Lanes) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return sum_of_quarters(builder, values[0])

    return Lanes(kind.width // 4, kind.element)(kind), lower


where = intrinsic(_where)  # yes if test else no, lane by lane
fold = intrinsic(_fold)  # the sum of four numbers that were `grouped`
