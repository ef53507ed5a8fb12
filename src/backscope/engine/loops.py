"""The loops that Python calls: training step by step, and measuring the loss over many rows."""

from typing import Any

from backscope.arrays import Floats, Ints, Values
from backscope.compiler.compiling import inlined, kernel, pasted
from backscope.compiler.lanes import Number
from backscope.compiler.matrix import Matrix, whole
from backscope.engine import formulas
from backscope.engine.backprop import backward, count_update, find_errors, forward, update
from backscope.engine.dropout import draw_masks
from backscope.engine.extremes import add_squared_error, keep_extremes
from backscope.engine.layout import OVER_WEIGHTS, Plan, layer_at, plan_at
from backscope.engine.samples import Order, cell, gather, shuffle
from backscope.engine.softmax import find_surprises
from backscope.engine.views import batch_view, layer_view, settings_view, totals_view, weights_view

Tables = tuple[Floats, Floats, Floats]  # inputs, targets, and the rows' weights if they have any
Goal = tuple[Ints, Values, Values, int]  # stops, record, extremes and budget
STEP, TAKEN, RECORDED = range(3)  # a clock holds the steps, the batch's rows and the stops done


@pasted
def take_steps(
    plan: Plan, layers: Any, numbers: Values, tables: Tables, order: Order, clock: Ints, goal: Goal
) -> None:
    """Train up to the last of `stops`, copying the state at each one into `record`, and the
    error's extremes on the way there into `extremes`. Either may be empty.

    A large batch goes through in chunks. It returns early after `budget` chunks, even within a
    batch; the clock says where it was.
    """
    (x, y, row_weights), (_, seeds, _) = tables, order
    stops, record, extremes, budget = goal
    memory = whole(numbers)
    first_layer, last = layer_at(layers, 0), layer_at(layers, len(layers) - 1)
    settings, one_hot = settings_view(plan, memory), last.units > 1 and y.shape[1] == 1
    step, taken, recorded = clock[STEP], clock[TAKEN], clock[RECORDED]
    lap, first = divmod(step, -(-len(x) // plan.batch))
    first *= plan.batch
    window_left, weighed_step, batch_weight = plan.window - step % plan.window, -1, settings.one
    while True:
        if step == stops[recorded]:
            if len(record):
                _copy_state(memory, whole(record[recorded]))
            recorded += 1
        if recorded == len(stops) or budget == 0:
            break
        budget -= 1

        if plan.shuffle:
            shuffle(order, lap)
        # Written so that a batch of one, as a constant, makes both of these constants.
        batch = max(1, min(plan.batch, len(x) - first))
        samples = batch if plan.batch <= plan.chunk else min(plan.chunk, batch - taken)
        output = layer_view(last, memory, samples)
        target, weights = batch_view(plan, last, memory, samples)
        if plan.weighting == OVER_WEIGHTS and weighed_step != step:
            one_weight = batch_view(plan, last, memory, 1)[1]
            weighed_step, batch_weight = step, _sum(row_weights, order, first, batch, one_weight)
        gather(x, order, first + taken, layer_view(first_layer, memory, samples).below, False)
        gather(y, order, first + taken, target, one_hot)
        if plan.drops:
            draw_masks(layers, memory, samples, seeds, step, taken)
        rate = settings.learning_rate[0, 0]
        if plan.scheduled:
            timing = step, plan.halving, plan.length, plan.warmup
            formulas.schedule_rate(
                plan.schedule, (settings.learning_rate,), timing, (settings.rate_now,)
            )
            rate = settings.rate_now[0, 0]

        forward(layers, (memory, samples, True))
        terms = batch * plan.averaged
        share = (
            1.0 / batch_weight if plan.weighting == OVER_WEIGHTS else settings.one * (1.0 / terms)
        )
        find_errors(plan, output, target, share)
        if plan.weighting:
            gather(row_weights, order, first + taken, weights, False)
            _weigh(output.delta, weights)
        if len(extremes):
            add_squared_error(output.out, target, settings.tally)
        pulls_at, scale = (0, rate) if plan.direct else (plan.pull_at, settings.one)
        add = plan.direct > 0 or (plan.batch > plan.chunk and taken > 0)
        backward(layers, (memory, samples, pulls_at, scale, add))

        taken += samples
        if taken < batch:
            continue
        if plan.corrected:
            count_update(settings)
        for group in range(0 if plan.direct else plan.groups):
            place = layer_at(layers, group // 2 if plan.spares_biases else group)
            start, count, own_rate, decay = 0, plan.parameters, rate, settings.weight_decay
            if plan.groups > 1:
                start, count = place.weights_at, (place.inputs + 1) * place.units
            if plan.spares_biases:
                count -= place.units
                if group % 2:  # the biases, which are the layer's last row
                    start, count, decay = start + count, place.units, settings.one * 0.0
            if plan.layer_rates:
                own_rate = rate * layer_view(place, memory, 1).rate_factor
            update(plan, weights_view(plan, memory, start, count), settings, own_rate, decay)
        window_left -= 1
        if window_left == 0 and len(extremes):
            keep_extremes(settings.tally, step, whole(extremes[recorded]))
            window_left = plan.window
        step, taken, first = step + 1, 0, first + batch
        if first == len(x):
            lap, first = lap + 1, 0
    clock[STEP], clock[TAKEN], clock[RECORDED] = step, taken, recorded


@kernel
def descend(
    plan: Ints, layers: Ints, numbers: Values, tables: Tables, order: Order, clock: Ints, goal: Goal
) -> None:
    """`take_steps` for any shape."""
    take_steps(plan_at(plan, 0), layers, numbers, tables, order, clock, goal)


@kernel
def evaluate(plan_numbers: Ints, layers: Ints, numbers: Values, tables: Tables) -> None:
    """Run every row forward, and add each output's loss to the totals if there are targets."""
    plan, memory, (x, y, row_weights) = plan_at(plan_numbers, 0), whole(numbers), tables
    first_layer, last = layer_at(layers, 0), layer_at(layers, len(layers) - 1)
    totals = totals_view(plan, last, memory)
    for first in range(0, len(x), plan.chunk):
        samples = min(plan.chunk, len(x) - first)
        _load(x, first, layer_view(first_layer, memory, samples).below)
        forward(layers, (memory, samples, False))
        if len(y) == 0:
            continue
        output = layer_view(last, memory, samples)
        target, weights = batch_view(plan, last, memory, samples)
        _load(y, first, target)
        cost, net = output.delta, output.net
        if last.softmax and plan.for_probabilities:
            find_surprises(net, output.out, cost)
            net = cost
        which, gain = 2 * plan.loss + last.softmax, output.settings[0]
        formulas.find_costs(which, (target, output.out, net), (gain,), (cost,))
        if len(row_weights):
            _load(row_weights, first, weights)
            _weigh(cost, weights)
        for k in range(last.units):
            total = cost[k, 0]
            for s in range(1, samples):
                total = total + cost[k, s]
            totals[k, 0] = totals[k, 0] + total


@inlined
def _copy_state(memory: Matrix, kept: Matrix) -> None:
    for p in range(kept.rows):
        kept[p, 0] = memory[p, 0]


@inlined
def _load(table: Floats, first: int, into: Matrix) -> None:
    """Fill `into` (columns, samples) with consecutive rows."""
    for i in range(into.rows):
        for s in range(into.columns):
            into[i, s] = cell(table, first + s, i, table.shape[1] < into.rows)


@inlined
def _weigh(values: Matrix, weights: Matrix) -> None:
    for k in range(values.rows):
        for s in range(values.columns):
            values[k, s] = values[k, s] * weights[0, s]


@inlined
def _sum(table: Floats, order: Order, first: int, count: int, one: Matrix) -> Number:
    """Of a column, over the rows that come next in the order. `one` is scratch."""
    gather(table, order, first, one, False)
    total = one[0, 0]
    for place in range(first + 1, first + count):
        gather(table, order, place, one, False)
        total = total + one[0, 0]
    return total
