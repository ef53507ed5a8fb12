"""A view of flat memory as a matrix of numbers, each one float or several lanes wide.

Kernels use it in place of an array because it has no reference count, and its elements can be
`Lanes`. It offers `m[i, j]`, `m.rows`, `m.columns`, `m.T` and the functions below.
"""

import operator
from typing import Any

from llvmlite import ir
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

from backscope.compiler.lanes import number_type, spread

Matrix = Any
_FIELDS = ("start", "rows", "columns", "row_stride", "column_stride")  # strides count floats


class MatrixType(types.Type):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        self.width, self.number = width, number_type(width)
        super().__init__(f"Matrix({width})")


class _MatrixModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: MatrixType) -> None:
        members = [types.CPointer(types.float64)] + [types.int64] * 4
        super().__init__(manager, kind, list(zip(_FIELDS, members, strict=True)))


register_model(MatrixType)(_MatrixModel)
for _field in _FIELDS:
    make_attribute_wrapper(MatrixType, _field, _field)

_int = ir.IntType(64)


def _fields(builder: Any, matrix: Any) -> list[Any]:
    return [builder.extract_value(matrix, index) for index in range(len(_FIELDS))]


def start_and_size(builder: Any, matrix: Any) -> tuple[Any, Any]:
    """Emit where a dense matrix starts, and how many numbers it has."""
    start, rows, columns, _, _ = _fields(builder, matrix)
    return start, builder.mul(rows, columns)


def _element(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start, _, _, row_stride, column_stride = _fields(builder, values[0])
    i, j = cgutils.unpack_tuple(builder, values[1])
    offset = builder.add(builder.mul(i, row_stride), builder.mul(j, column_stride))
    number = context.get_value_type(signature.args[0].number)
    return builder.bitcast(builder.gep(start, [offset], inbounds=True), number.as_pointer())


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    number = context.get_value_type(signature.return_type)
    return builder.load(_element(context, builder, signature, values), align=8, typ=number)


def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    value = spread(context, builder, values[2], signature.args[2], signature.args[0].number)
    builder.store(value, _element(context, builder, signature, values), align=8)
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


def _transposed(context: Any, builder: Any, m: MatrixType, value: Any) -> Any:
    start, rows, columns, down, across = _fields(builder, value)
    return cgutils.make_anonymous_struct(builder, [start, columns, rows, across, down])


templates.infer_getattr(_Attributes)
lower_getattr(MatrixType, "T")(_transposed)


def _whole(context: Any, array: Any) -> Any:
    width = array.dtype.size // 8 if isinstance(array.dtype, types.Record) else 1

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        size = builder.extract_value(source.shape, 0)
        start = builder.bitcast(source.data, ir.DoubleType().as_pointer())
        fields = [start, size, _int(1), _int(width), _int(width)]
        return cgutils.make_anonymous_struct(builder, fields)

    return MatrixType(width)(array), lower


def _block(context: Any, m: MatrixType, at: Any, rows: Any, columns: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        matrix, at, rows, columns = values
        width = _int(m.width)
        start = builder.gep(_fields(builder, matrix)[0], [builder.mul(at, width)], inbounds=True)
        fields = [start, rows, columns, builder.mul(columns, width), width]
        return cgutils.make_anonymous_struct(builder, fields)

    return MatrixType(m.width)(m, types.int64, types.int64, types.int64), lower


def _split(m: MatrixType, count: int, *arguments: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start, rows, columns, down, across = _fields(builder, values[0])
        packs, left = builder.udiv(columns, _int(count)), builder.urem(columns, _int(count))
        width = _int(m.width * count)
        after = builder.gep(start, [builder.mul(packs, width)])
        parts = [start, rows, packs, down, width], [after, rows, left, down, across]
        parts = tuple(cgutils.make_anonymous_struct(builder, part) for part in parts)
        return cgutils.make_anonymous_struct(builder, parts)

    return types.Tuple([MatrixType(m.width * count), m])(m, *arguments), lower


def _adjacent(context: Any, m: MatrixType) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.icmp_signed("==", _fields(builder, values[0])[-1], _int(m.width))

    return types.boolean(m), lower


def _literal(typer: Any) -> Any:
    return intrinsic(prefer_literal=True)(typer)


whole = intrinsic(_whole)  # an array of floats, or of records of lanes, as one column of numbers
block = intrinsic(_block)  # (m, at, rows, columns): a dense matrix, `at` numbers into `m`
adjacent = intrinsic(_adjacent)  # whether each row is one stretch of memory
# Both return (packs, the columns left over), for a matrix whose columns are adjacent. A pack is
# `count` numbers for `grouped`, and `floats` wide for `packed` (which leaves lanes as they are).
grouped = _literal(lambda context, m, count: _split(m, count.literal_value, count))
packed = _literal(
    lambda context, m, floats: _split(m, floats.literal_value if m.width == 1 else 1, floats)
)
