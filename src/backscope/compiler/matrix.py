"""A view of flat memory as a matrix of numbers, each one float or several lanes wide.

Kernels use it in place of an array because it has no reference count, and its elements are
`Lanes`. It offers `m[i, j]`, `m.rows`, `m.columns`, `m.T` and the functions below.
"""

import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_getattr,
    make_attribute_wrapper,
    models,
    register_model,
    type_callable,
)

from backscope.compiler.emitting import Index, View
from backscope.compiler.lanes import Lanes
from backscope.compiler.registers import registers

Matrix = Any
_FIELDS = ("start", "rows", "columns", "row_stride", "column_stride")  # strides count floats


class MatrixType(types.Type):  # type: ignore[misc]
    def __init__(self, number: Lanes) -> None:
        self.number = number
        super().__init__(f"Matrix({number})")


class _MatrixModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: MatrixType) -> None:
        members = [types.CPointer(kind.number.element)] + [types.int64] * 4
        super().__init__(manager, kind, list(zip(_FIELDS, members, strict=True)))


register_model(MatrixType)(_MatrixModel)
for _field in _FIELDS:
    make_attribute_wrapper(MatrixType, _field, _field)


def arguments(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """An intrinsic's arguments, with each matrix as a `View` and each integer as an `Index`."""

    def wrapped(kind: Any, value: Any) -> Any:
        if isinstance(kind, MatrixType):
            return View.of(context, builder, kind, value)
        if isinstance(kind, types.Integer):
            return Index(builder, context.cast(builder, value, kind, types.int64))
        if isinstance(kind, types.BaseTuple):
            return list(map(wrapped, kind, cgutils.unpack_tuple(builder, value)))
        return value

    return list(map(wrapped, signature.args, values))


def _load(*call: Any) -> Any:
    matrix, (i, j) = arguments(*call)
    return matrix[i, j]


def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    matrix, (i, j), _ = arguments(context, builder, signature, values)
    matrix[i, j] = matrix.fitted(values[2], signature.args[2])
    return context.get_dummy_value()


type_callable(operator.getitem)(
    lambda context: lambda m, index: m.number if isinstance(m, MatrixType) else None
)
type_callable(operator.setitem)(
    lambda context: lambda m, index, value: types.none if isinstance(m, MatrixType) else None
)
lower_builtin(operator.getitem, MatrixType, types.BaseTuple)(_load)
lower_builtin(operator.setitem, MatrixType, types.BaseTuple, types.Any)(_store)


class _Attributes(templates.AttributeTemplate):  # type: ignore[misc]
    key = MatrixType

    def resolve_T(self, m: MatrixType) -> MatrixType:
        return m


templates.infer_getattr(_Attributes)
lower_getattr(MatrixType, "T")(lambda *matrix: View.of(*matrix).T.as_value())


def _whole(context: Any, array: Any) -> Any:
    number = Lanes(1, array.dtype)
    if isinstance(array.dtype, types.Record):
        lanes = array.dtype.typeof("lanes")
        number = Lanes(lanes.nitems, lanes.dtype)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        rows, *columns = (Index(builder, n) for n in cgutils.unpack_tuple(builder, source.shape))
        start = builder.bitcast(source.data, context.get_value_type(number.element).as_pointer())
        unshaped = View(context, number, start, rows, rows, rows, rows)
        return unshaped.block(0, rows, columns[0] if columns else 1).as_value()

    return MatrixType(number)(array), lower


def _block(context: Any, m: MatrixType, at: Any, rows: Any, columns: Any) -> Any:
    return m(m, at, rows, columns), lambda *call: View.block(*arguments(*call)).as_value()


def _split(m: MatrixType, count: int) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = View.of(context, builder, m, values[0]).split(count)
        return context.make_tuple(builder, signature.return_type, [e.as_value() for e in parts])

    return types.Tuple([MatrixType(m.number.times(count)), m])(m), lower


def in_a_register(number: Lanes) -> int:
    """How many such numbers; one, if it needs several registers."""
    return max(1, registers().bits // number.bits)


# A dense array of floats, or of records of lanes, as a matrix. A flat one is a column.
whole = intrinsic(_whole)
block = intrinsic(_block)  # (m, at, rows, columns): a dense matrix, `at` numbers into `m`
# Both return (packs, the columns left over), for a matrix whose columns are adjacent. A pack is
# four numbers for `grouped`, and for `packed` as many as fill a register.
grouped = intrinsic(lambda context, m: _split(m, 4))
packed = intrinsic(lambda context, m: _split(m, in_a_register(m.number)))
