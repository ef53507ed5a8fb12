"""Where everything lies in the engine's one flat memory. Each `_at` counts numbers from its start.

The memory begins with the state that a checkpoint keeps: the parameters, then the optimizer's
averages. A layer's parameters are a matrix w[i, j] from input i to unit j, whose last row is the
biases: the weights from an extra input that is always 1.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

PLAIN, MOMENTUM, ADAM = range(3)


class Layer(NamedTuple):
    inputs: int
    units: int
    activation: int
    wide: int  # multiplied by BLAS
    weights_at: int
    shape_at: int  # a sigmoid's gain, lowest output and span
    input_at: int  # the layer below's `out`; from here on, each is (units, samples)
    error_below_at: int  # the layer below's `delta`, or -1 in the first layer
    net_at: int
    out_at: int  # with room for the row of ones
    slope_at: int
    delta_at: int
    spare_at: int
    sloped: int  # false where the loss has already cancelled the slope
    first_row: int  # of the weights: the rows outside these are frozen, and get no pull
    last_row: int


class Plan(NamedTuple):
    batch: int
    chunk: int
    shuffle: int
    window: int  # steps over which the error is summed, for its extremes
    loss: int
    optimizer: int
    halving: int  # the rate at step n is rate / (1 + n / halving); 0 keeps it constant
    direct: int  # the pulls go straight into the weights: plain descent that needs no mask
    parameters: int
    state: int  # numbers in a checkpoint
    pull_at: int  # minus the gradient, followed by the mask of free parameters
    settings_at: int  # rate, momentum, weight decay, 1, and the window's error so far
    target_at: int
    totals_at: int  # each output's summed loss
    size: int


_LAYER = types.NamedUniTuple(types.int64, len(Layer._fields), Layer)
_PLAN = types.NamedUniTuple(types.int64, len(Plan._fields), Plan)


def _row(context: Any, builder: Any, kind: Any, table: Any, fields: Any, index: Any) -> Any:
    """Emit the tuple of `fields` that is row `index` of a table, or item `index` of a tuple."""
    if not isinstance(kind, types.Array):
        start = cgutils.alloca_once_value(builder, table)
    else:
        start = context.make_array(kind)(context, builder, table).data
    row = context.get_value_type(fields)
    return builder.load(builder.gep(builder.bitcast(start, row.as_pointer()), [index]), align=8)


def _reader(fields: Any) -> Any:
    def typer(context: Any, table: Any, index: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _row(context, builder, table, values[0], fields, values[1])

        return fields(table, types.int64), lower

    return intrinsic(typer)


layer_at, plan_at = _reader(_LAYER), _reader(_PLAN)  # in a kernel: (table, index)


def each_layer(step: Callable[..., None], backwards: bool = False) -> Any:
    """A kernel `(layers, arguments)` that calls `step(layer, *arguments)` on every layer.

    Over a table it is a loop. Over a constant tuple it is unrolled, so that each call sees its
    layer's sizes as constants.
    """

    def typer(context: Any, layers: Any, arguments: Any) -> Any:
        callee = types.Dispatcher(step)
        called = context.resolve_function_type(callee, (_LAYER, *arguments), {})

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            call, rest = (
                context.get_function(callee, called),
                cgutils.unpack_tuple(builder, values[1]),
            )
            if isinstance(layers, types.Array):
                shape = context.make_array(layers)(context, builder, values[0]).shape
                count = builder.extract_value(shape, 0)
                with cgutils.for_range(builder, count) as loop:
                    from_top = builder.sub(builder.sub(count, count.type(1)), loop.index)
                    index = from_top if backwards else loop.index
                    call(builder, [_row(context, builder, layers, values[0], _LAYER, index), *rest])
            else:
                for layer in cgutils.unpack_tuple(builder, values[0])[:: -1 if backwards else 1]:
                    call(builder, [layer, *rest])
            return context.get_dummy_value()

        return types.none(layers, arguments), lower

    return intrinsic(typer)
