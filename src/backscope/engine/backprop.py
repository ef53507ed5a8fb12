"""Backpropagation, written once: for one run or many in lanes, for any shape and batch.

    net_j   = sum_i w_ij out_i                          forward
    out_j   = f(net_j)
    delta_j = f'(net_j) * -dE/d(out_j)                  an output unit
    delta_j = f'(net_j) * sum_k w_jk delta_k            a hidden unit
    change in w_ij = rate * delta_j * out_i             summed over the batch

Delta is minus the gradient, and carries the 1 / batch that makes the sum a mean.
"""

from typing import Any

from backscope.arrays import Floats, Ints, Values
from backscope.compiler.compiling import kernel, part, pasted
from backscope.compiler.lanes import Number
from backscope.compiler.matrix import Matrix, block, whole
from backscope.compiler.products import multiply, transposed
from backscope.engine.activations import SOFTMAX, activate, through_softmax, times_slopes
from backscope.engine.extremes import add_squared_error, keep_extremes
from backscope.engine.layout import Layer, Plan, each_layer, layer_at, plan_at
from backscope.engine.losses import CROSS_ENTROPY, costs, cross_entropies, errors
from backscope.engine.optimizers import update
from backscope.engine.samples import Order, cell, gather, gather_apart, shuffle

Rows = tuple[Floats, Floats, Order]  # inputs and targets
Goal = tuple[Ints, Values, Values, int]  # stops, record, extremes and budget
STEP, TAKEN, RECORDED = range(3)  # a clock holds the steps, the batch's rows and the stops done


@part
def forward_layer(layer: Layer, memory: Matrix, samples: int) -> None:
    weights = block(memory, layer.weights_at, layer.inputs + 1, layer.units)
    below = block(memory, layer.input_at, layer.inputs + 1, samples)
    net = block(memory, layer.net_at, layer.units, samples)
    out = block(memory, layer.out_at, layer.units, samples)
    slope = block(memory, layer.slope_at, layer.units, samples)
    for s in range(samples):
        below[layer.inputs, s] = 1.0  # the input whose weight is the bias
    multiply(weights.T, below, net, below[layer.inputs, 0], False, layer.wide > 0)
    activate(layer.activation, block(memory, layer.shape_at, 3, 1), net, out, slope)


@part
def backward_layer(
    layer: Layer, memory: Matrix, samples: int, pulls_at: int, scale: Number, add: bool
) -> None:
    """Turn the layer's errors into deltas, pass them down, and work out each weight's pull."""
    delta = block(memory, layer.delta_at, layer.units, samples)
    wide, one = layer.wide > 0, memory[layer.input_at + layer.inputs * samples, 0]
    if layer.sloped and layer.activation == SOFTMAX:
        through_softmax(block(memory, layer.out_at, layer.units, samples), delta)
    elif layer.sloped:
        times_slopes(delta, block(memory, layer.slope_at, layer.units, samples))
    if layer.error_below_at >= 0:
        weights = block(memory, layer.weights_at, layer.inputs, layer.units)
        error_below = block(memory, layer.error_below_at, layer.inputs, samples)
        multiply(weights, delta, error_below, one, False, wide)
    first, rows = layer.first_row, layer.last_row - layer.first_row
    if rows > 0:
        below = block(memory, layer.input_at + first * samples, rows, samples)
        pulls = block(memory, pulls_at + layer.weights_at + first * layer.units, rows, layer.units)
        spare = block(memory, layer.spare_at, samples, layer.units)
        multiply(below, transposed(delta, spare, rows), pulls, scale, add, wide)


forward = each_layer(forward_layer)
backward = each_layer(backward_layer, backwards=True)


@pasted
def take_steps(
    plan: Plan, layers: Any, numbers: Values, rows: Rows, clock: Ints, goal: Goal
) -> None:
    """Train up to the last of `stops`, copying the state at each one into `record`, and the
    error's extremes on the way there into `extremes`. Either may be empty.

    It returns early after `budget` chunks, even within a batch; the clock says where it was.
    """
    x, y, (orders, seeds, shuffled) = rows
    stops, record, extremes, budget = goal
    memory = whole(numbers)
    first_layer, last = layer_at(layers, 0), layer_at(layers, len(layers) - 1)
    step, taken, recorded = clock[STEP], clock[TAKEN], clock[RECORDED]
    lap, first = divmod(step, -(-len(x) // plan.batch))
    first *= plan.batch
    one_hot = last.units > 1 and y.shape[1] == 1
    tally, unseen = block(memory, plan.settings_at + 4, 1, 1), plan.window - step % plan.window
    while True:
        if step == stops[recorded]:
            if len(record):
                kept = whole(record[recorded])
                for p in range(kept.rows):
                    kept[p, 0] = memory[p, 0]
            recorded += 1
        if recorded == len(stops) or budget == 0:
            break
        budget -= 1
        if plan.shuffle and lap != shuffled[0]:
            shuffle(orders, seeds, lap)
            shuffled[0] = lap
        # Written so that a batch of one, as a constant, makes both of these constants.
        batch = max(1, min(plan.batch, len(x) - first))
        samples = batch if plan.batch <= plan.chunk else min(plan.chunk, batch - taken)
        inputs = block(memory, first_layer.input_at, first_layer.inputs, samples)
        target = block(memory, plan.target_at, last.units, samples)
        if memory.column_stride == 1 or len(seeds) == 1:
            gather(x, orders, first + taken, inputs, False)
            gather(y, orders, first + taken, target, one_hot)
        else:
            gather_apart(x, orders, first + taken, inputs, False)
            gather_apart(y, orders, first + taken, target, one_hot)

        forward(layers, (memory, samples))

        one, rate = memory[plan.settings_at + 3, 0], memory[plan.settings_at, 0]
        if plan.halving:
            rate = rate * (plan.halving / (plan.halving + step))
        gain = memory[last.shape_at, 0] if plan.loss == CROSS_ENTROPY else one
        out = block(memory, last.out_at, last.units, samples)
        error = block(memory, last.delta_at, last.units, samples)
        if len(extremes):
            add_squared_error(out, target, tally)
        errors(plan.loss, out, target, gain * (1.0 / batch), error)
        pulls_at, scale = (0, rate) if plan.direct else (plan.pull_at, one)
        add = plan.direct > 0 or (plan.batch > plan.chunk and taken > 0)
        backward(layers, (memory, samples, pulls_at, scale, add))

        taken += samples
        if taken == batch:
            if not plan.direct:
                update(plan, memory, rate)
            unseen -= 1
            if unseen == 0 and len(extremes):
                keep_extremes(tally, step, whole(extremes[recorded]))
                unseen = plan.window
            step, taken, first = step + 1, 0, first + batch
            if first == len(x):
                lap, first = lap + 1, 0
    clock[STEP], clock[TAKEN], clock[RECORDED] = step, taken, recorded


@kernel
def descend(plan: Ints, layers: Ints, numbers: Values, rows: Rows, clock: Ints, goal: Any) -> None:
    """`take_steps` for any shape."""
    take_steps(plan_at(plan, 0), layers, numbers, rows, clock, goal)


@kernel
def evaluate(plan_numbers: Ints, layers: Ints, numbers: Values, x: Floats, y: Floats) -> None:
    """Run every row forward, and add each output's loss to the totals if there are targets."""
    plan, memory = plan_at(plan_numbers, 0), whole(numbers)
    first_layer, last = layer_at(layers, 0), layer_at(layers, len(layers) - 1)
    totals = block(memory, plan.totals_at, last.units, 1)
    for first in range(0, len(x), plan.chunk):
        samples = min(plan.chunk, len(x) - first)
        inputs = block(memory, first_layer.input_at, first_layer.inputs, samples)
        for i in range(inputs.rows):
            for s in range(samples):
                inputs[i, s] = x[first + s, i]
        forward(layers, (memory, samples))
        if len(y) == 0:
            continue
        target = block(memory, plan.target_at, last.units, samples)
        for k in range(last.units):
            for s in range(samples):
                target[k, s] = cell(y, first + s, k, y.shape[1] < last.units)
        out = block(memory, last.out_at, last.units, samples)
        cost = block(memory, last.delta_at, last.units, samples)
        if plan.loss == CROSS_ENTROPY:
            net = block(memory, last.net_at, last.units, samples)
            cross_entropies(last.activation, memory[last.shape_at, 0], net, out, target, cost)
        else:
            costs(plan.loss, out, target, cost)
        for k in range(last.units):
            total = cost[k, 0]
            for s in range(1, samples):
                total = total + cost[k, s]
            totals[k, 0] = totals[k, 0] + total
