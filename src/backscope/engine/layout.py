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

from backscope.methods.activations import MOST_SETTINGS

# A plan's settings. Each is a number that can differ by lane, and the first four are options.
OPTIONS = ("learning_rate", "momentum", "weight_decay", "l1")
LEARNING_RATE, MOMENTUM, WEIGHT_DECAY, L1, ONE, RATE_NOW, SHARE, TALLY, BETAS = range(9)
PLAN_SETTINGS = BETAS + 2
# A layer's settings, after those of its activation.
RATE_FACTOR, DROPOUT, LAYER_SETTINGS = range(MOST_SETTINGS, MOST_SETTINGS + 3)
# A batch's loss is a plain mean; or its rows are weighted, and divided by their number or weight.
UNWEIGHTED, OVER_ROWS, OVER_WEIGHTS = range(3)


class Layer(NamedTuple):
    inputs: int
    units: int
    activation: int
    softmax: int
    sloped: int  # false where the slope is 1, or the loss has already cancelled it
    drops: int
    scales_pulls: int  # its pulls go straight into its weights, at a rate of its own
    first_row: int  # of the weights: the rows outside these are frozen, and get no pull
    last_row: int
    weights_at: int
    settings_at: int
    input_at: int  # the layer below's `out`; from here on, each is (units, samples)
    error_below_at: int  # the layer below's `delta`, or -1 in the first layer
    net_at: int
    out_at: int  # with room for the row of ones
    slope_at: int
    kept_at: int
    delta_at: int
    spare_at: int


class Plan(NamedTuple):
    batch: int
    chunk: int
    shared: int  # its steps are large enough for a team of threads
    shuffle: int
    window: int  # steps over which the error is summed, for its extremes
    loss: int
    for_probabilities: int
    weighting: int
    averaged: int  # the outputs, if the loss is their mean; otherwise 1
    drops: int
    optimizer: int
    corrected: int  # the optimizer has betas
    l1: int
    masked: int  # some parameters are frozen
    direct: int  # the pulls go straight into the weights: plain descent that needs no mask
    layer_rates: int
    spares_biases: int  # from the weight decay, so a layer's weights and biases are two groups
    groups: int  # stretches of the parameters, each updated with one rate and one decay
    scheduled: int
    schedule: int
    halving: int
    length: int
    warmup: int
    parameters: int
    state: int  # numbers in a checkpoint
    pull_at: int  # minus the gradient, followed by the mask of free parameters
    settings_at: int
    target_at: int
    row_weights_at: int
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
        called = context.resolve_function_type(
            callee, (_LAYER, *map(types.unliteral, arguments)), {}
        )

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
