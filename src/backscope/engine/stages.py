"""The stages of a step: beginning its batch, learning from a chunk of it, and the update."""

from typing import Any, NamedTuple

from backscope.arrays import Floats
from backscope.compiler.compiling import inlined, pasted
from backscope.compiler.lanes import Number
from backscope.compiler.matrix import Matrix, block
from backscope.engine import formulas
from backscope.engine.backprop import backward, find_errors, forward, update
from backscope.engine.dropout import draw_masks
from backscope.engine.extremes import squared_error
from backscope.engine.layout import OVER_WEIGHTS, Plan, layer_at
from backscope.engine.samples import Order, gather, spell_out_classes
from backscope.engine.views import Memory, batch_view, layer_view, settings_view, weights_view

Tables = tuple[Floats, Floats, Floats]  # inputs, targets, and the rows' weights if they have any


class Chunk(NamedTuple):
    step: int
    first: int  # the batch's place in the order of rows
    taken: int  # the batch's rows before this chunk
    samples: int


@inlined
def begin_batch(
    plan: Plan, layers: Any, memory: Memory, tables: Tables, order: Order, batch: Chunk
) -> None:
    """Set the step's rate, and each term's share of the loss."""
    settings = settings_view(plan, memory.shared)
    settings.rate_now[0, 0] = settings.learning_rate[0, 0]
    if plan.scheduled:
        timing = batch.step, plan.halving, plan.length, plan.warmup
        formulas.schedule_rate(plan.schedule, (settings.rate_now,), timing, (settings.rate_now,))
    settings.share[0, 0] = 1.0 / (batch.samples * plan.averaged)
    if plan.weighting == OVER_WEIGHTS:
        weight = batch_view(plan, layer_at(layers, len(layers) - 1), memory, 1)[1]
        total = 0.0 * settings.one
        for place in range(batch.first, batch.first + batch.samples):
            gather(tables[2], order, place, weight)
            total = total + weight[0, 0]
        settings.share[0, 0] = 1.0 / total


@pasted
def learn(
    plan: Plan,
    layers: Any,
    memory: Memory,
    tables: Tables,
    order: Order,
    chunk: Chunk,
    pulls: Matrix,
    add: bool,
    tallies: bool,
) -> Number:
    """Put its pulls into `pulls`, or `add` them. If it `tallies`, return its squared error."""
    (x, y, row_weights), samples, first = tables, chunk.samples, chunk.first + chunk.taken
    settings, last = settings_view(plan, memory.shared), layer_at(layers, len(layers) - 1)
    output = layer_view(last, memory, samples)
    target, weights = batch_view(plan, last, memory, samples)
    gather(x, order, first, layer_view(layer_at(layers, 0), memory, samples).below)
    by_class = last.units > 1 and y.shape[1] == 1
    gather(y, order, first, block(target, 0, 1 if by_class else last.units, samples))
    if by_class:
        spell_out_classes(target)
    if plan.drops:
        draw_masks(layers, memory, samples, order[1], chunk.step, chunk.taken)

    forward(layers, (memory, samples, True))
    find_errors(plan, output, target, settings.share[0, 0])
    if plan.weighting:
        gather(row_weights, order, first, weights)
        weigh(output.delta, weights)
    error = squared_error(output.out, target) if tallies else 0.0 * settings.one
    scale = settings.rate_now[0, 0] if plan.direct else settings.one
    backward(layers, (memory, samples, pulls, scale, add))
    return error


@inlined
def update_stretch(plan: Plan, layers: Any, memory: Memory, start: int, stop: int) -> None:
    """Update these parameters, each at the rate and with the decay of its group."""
    settings = settings_view(plan, memory.shared)
    for group in range(plan.groups):
        place = layer_at(layers, group // 2 if plan.spares_biases else group)
        first, last = 0, plan.parameters
        rate, decay = settings.rate_now[0, 0], settings.weight_decay
        if plan.groups > 1:
            first, last = place.weights_at, place.weights_at + (place.inputs + 1) * place.units
        if plan.spares_biases and group % 2:  # the biases, which are the layer's last row
            first, decay = last - place.units, 0.0 * decay
        elif plan.spares_biases:
            last -= place.units
        if plan.layer_rates:
            rate = rate * layer_view(place, memory, 1).rate_factor
        first, last = max(first, start), min(last, stop)
        if first < last:
            weights = weights_view(plan, memory.shared, first, last - first)
            update(plan, weights, settings, rate, decay)


@inlined
def weigh(values: Matrix, weights: Matrix) -> None:
    for k in range(values.rows):
        row = block(values, k * values.columns, 1, values.columns)
        formulas.times(0, (row, weights), (), (row,))
