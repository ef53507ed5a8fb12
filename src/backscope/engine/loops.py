"""The loops that Python calls: training step by step, and measuring the loss over many rows."""

from typing import Any

from backscope.arrays import Ints, Values
from backscope.compiler.compiling import inlined, kernel, pasted
from backscope.compiler.matrix import Matrix, block, whole
from backscope.compiler.transposing import take_rows
from backscope.engine import formulas
from backscope.engine.backprop import count_update, forward
from backscope.engine.extremes import keep_extremes
from backscope.engine.layout import Plan, layer_at, plan_at
from backscope.engine.samples import Order, shuffle, spell_out_classes
from backscope.engine.sharing import NO_PART, Place, first_part, next_part, seat_at, stretch
from backscope.engine.softmax import find_surprises
from backscope.engine.stages import Chunk, Tables, begin_batch, learn, update_stretch, weigh
from backscope.engine.views import Memory, batch_view, layer_view, settings_view

Goal = tuple[Ints, Values, Values, int]  # stops, record, extremes and budget
STEP, TAKEN, RECORDED = range(3)  # a clock holds the steps, the batch's rows and the stops done
_PIECE = 1_024  # parameters whose pulls are added up and used while they are in the fastest cache


@pasted
def take_steps(
    plan: Plan,
    layers: Any,
    numbers: Values,
    tables: Tables,
    order: Order,
    clock: Ints,
    goal: Goal,
    place: Place,
) -> None:
    """Train up to the last of `stops`, copying the state at each one into `record`, and the
    error's extremes on the way there into `extremes`. Either may be empty.

    A large batch goes through in chunks: one a round, or in a team one for each slot. Their pulls
    are added in order, whichever thread worked them out. It returns early after `budget` rounds,
    even within a batch; the clock says where it was.
    """
    rows, (stops, record, extremes, budget), (rank, board, own, slots) = len(tables[0]), goal, place
    seat, shared = seat_at(rank, board, plan.shared), whole(numbers)
    memory, settings = (
        Memory(shared, whole(own) if plan.shared else shared),
        settings_view(plan, shared),
    )
    leads, alone, tallies = seat.rank == 0, seat.threads == 1, len(extremes) > 0
    pulls = block(shared, 0 if plan.direct else plan.pull_at, 1, plan.parameters)
    step, taken, recorded = clock[STEP], clock[TAKEN], clock[RECORDED]
    lap, first = divmod(step, -(-rows // plan.batch))
    first *= plan.batch
    window_left, phase = plan.window - step % plan.window, 0
    while True:
        if step == stops[recorded]:
            if leads and len(record):
                _copy_state(shared, whole(record[recorded]))
            recorded += 1
        if recorded == len(stops) or budget == 0:
            break
        budget, phase = budget - 1, phase + 2

        # Written so that a batch of one, as a constant, makes the sizes constants.
        batch, in_one = max(1, min(plan.batch, rows - first)), plan.batch <= plan.chunk
        chunks = 1 if alone else min(len(slots), -(-(batch - taken) // plan.chunk))
        ends = in_one or taken + chunks * plan.chunk >= batch
        if leads and plan.shuffle:
            shuffle(order, lap)
        if leads and (in_one or taken == 0):
            begin_batch(plan, layers, memory, tables, order, Chunk(step, first, 0, batch))

        part = first_part(seat, phase - 1)
        while part != NO_PART:
            for index in range(*stretch(chunks, part, seat.threads)):
                at = 0 if in_one else taken + index * plan.chunk
                chunk = Chunk(step, first, at, batch if in_one else min(plan.chunk, batch - at))
                into = block(whole(slots[index]), 0, 1, plan.parameters) if part else pulls
                add = plan.direct > 0 or (part == 0 and at > 0)
                error = learn(plan, layers, memory, tables, order, chunk, into, add, tallies)
                if part:
                    whole(slots[index])[plan.parameters, 0] = error
                elif tallies:
                    settings.tally[0, 0] = settings.tally[0, 0] + error
            part = next_part(seat, phase - 1, part)

        in_slots = range(stretch(chunks, 0, seat.threads)[1], chunks)
        if leads:
            for index in in_slots:
                error = whole(slots[index])[plan.parameters, 0]
                settings.tally[0, 0] = settings.tally[0, 0] + error
            if ends and plan.corrected:
                count_update(settings)

        part = NO_PART if plan.direct or (alone and not ends) else first_part(seat, phase)
        while part != NO_PART:
            start, stop = stretch(plan.parameters, part, seat.threads)
            for at in range(start, stop, _PIECE):
                count = min(_PIECE, stop - at)
                piece = block(pulls, at, 1, count)
                for index in in_slots:
                    more = block(whole(slots[index]), at, 1, count)
                    formulas.plus(0, (piece, more), (), (piece,))
                if ends:
                    update_stretch(plan, layers, memory, at, at + count)
            part = next_part(seat, phase, part)

        if not ends:
            taken += chunks * plan.chunk
            continue
        window_left -= 1
        if window_left == 0 and leads and tallies:
            keep_extremes(settings.tally, step, whole(extremes[recorded]))
            window_left = plan.window
        step, taken, first = step + 1, 0, first + batch
        if first == rows:
            lap, first = lap + 1, 0
    clock[STEP], clock[TAKEN], clock[RECORDED] = step, taken, recorded


@kernel
def descend(
    plan: Ints,
    layers: Ints,
    numbers: Values,
    tables: Tables,
    order: Order,
    clock: Ints,
    goal: Goal,
    place: Place,
) -> None:
    """`take_steps` for any shape."""
    take_steps(plan_at(plan, 0), layers, numbers, tables, order, clock, goal, place)


@kernel
def evaluate(
    plan_numbers: Ints, layers: Ints, numbers: Values, tables: Tables, trace: Values, totals: Values
) -> None:
    """Run every row forward, and if there are targets, add each output's loss to `totals[0]`.

    Given a `trace`, do that with each of its rows of parameters, for each row of `totals`.
    """
    plan, memory = plan_at(plan_numbers, 0), Memory(whole(numbers), whole(numbers))
    for index in range(len(totals)):
        if len(trace):
            _copy_state(whole(trace[index]), block(memory.shared, 0, plan.parameters, 1))
        _add_losses(plan, layers, memory, tables, whole(totals[index]))


@pasted
def _add_losses(plan: Plan, layers: Ints, memory: Memory, tables: Tables, totals: Matrix) -> None:
    x, y, row_weights = tables
    first_layer, last = layer_at(layers, 0), layer_at(layers, len(layers) - 1)
    for first in range(0, len(x), plan.chunk):
        samples = min(plan.chunk, len(x) - first)
        take_rows(whole(x), first, layer_view(first_layer, memory, samples).below)
        forward(layers, (memory, samples, False))
        if len(y) == 0:
            continue
        output = layer_view(last, memory, samples)
        target, weights = batch_view(plan, last, memory, samples)
        take_rows(whole(y), first, block(target, 0, y.shape[1], samples))
        if y.shape[1] < last.units:
            spell_out_classes(target)
        cost, net = output.delta, output.net
        if last.softmax and plan.for_probabilities:
            find_surprises(net, output.out, cost)
            net = cost
        which, gain = 2 * plan.loss + last.softmax, output.settings[0]
        formulas.find_costs(which, (target, output.out, net), (gain,), (cost,))
        if len(row_weights):
            take_rows(whole(row_weights), first, weights)
            weigh(cost, weights)
        for k in range(last.units):
            total = cost[k, 0]
            for s in range(1, samples):
                total = total + cost[k, s]
            totals[k, 0] = totals[k, 0] + total


@inlined
def _copy_state(memory: Matrix, kept: Matrix) -> None:
    for p in range(kept.rows):
        kept[p, 0] = memory[p, 0]
