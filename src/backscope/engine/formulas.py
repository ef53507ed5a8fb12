"""The records of `methods` as kernels. A layout names each by its place in one of these lists."""

from backscope.compiler.elementwise import Formula, elementwise
from backscope.methods.activations import ACTIVATIONS, Activation
from backscope.methods.arithmetic import magnitude, sign, where
from backscope.methods.losses import LOSSES, Loss
from backscope.methods.optimizers import MOST_AVERAGES, OPTIMIZERS, Optimizer, Step
from backscope.methods.schedules import SCHEDULES, Schedule, Timing

# An activation with its usual settings has a formula of its own, in which they are constants.
_ACTIVATIONS = [(each, False) for each in ACTIVATIONS.values()]
_ACTIVATIONS += [(each, True) for each in ACTIVATIONS.values() if each.settings]


def activation_code(activation: Activation) -> int:
    usual = ACTIVATIONS[activation.name]
    return _ACTIVATIONS.index((usual, activation != usual))


def _activating(usual: Activation, adjusted: bool) -> Formula:
    if not adjusted:
        return lambda net, *_: usual(net)
    return lambda net, *settings: type(usual)(*settings[: len(usual.settings)])(net)


def _erring(loss: Loss) -> Formula:
    return lambda target, out, share: [loss.error(target, out, share)]


def _costing(loss: Loss, after_softmax: bool) -> Formula:
    if after_softmax:
        return lambda target, out, surprise, _: [loss.cost_after_softmax(target, out, surprise)]
    return lambda target, out, net, gain: [loss.cost(target, out, gain * net)]


def _updating(optimizer: Optimizer) -> Formula:
    return lambda weight, pull, free, *rest: optimizer.apply(
        weight, pull, free, rest[:MOST_AVERAGES], Step(*rest[MOST_AVERAGES:])
    )


def _scheduling(schedule: Schedule) -> Formula:
    return lambda rate, *timing: [schedule.rate(rate, Timing(*timing))]


# Each is called as (which, the matrices that it reads, numbers, the matrices that it writes).
activate = elementwise(*(_activating(*each) for each in _ACTIVATIONS))
find_errors = elementwise(*map(_erring, LOSSES.values()))
find_costs = elementwise(*(_costing(each, s) for each in LOSSES.values() for s in (False, True)))
move_weights = elementwise(*map(_updating, OPTIMIZERS))
schedule_rate = elementwise(*map(_scheduling, SCHEDULES.values()))
plus = elementwise(lambda first, second: [first + second])
fill = elementwise(lambda value: [value])
is_class = elementwise(lambda place, own: [where(magnitude(place - own) < 0.5, 1.0, 0.0)])
times = elementwise(lambda first, second: [first * second])
pull_to_zero = elementwise(lambda pull, weight, l1: [pull - l1 * sign(weight)])
keep_or_drop = elementwise(lambda draw, share: [where(draw < share, 0.0, 1.0 / (1.0 - share))])
