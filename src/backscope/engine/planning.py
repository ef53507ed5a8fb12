"""From a network's wiring and a way of training to the engine's layout."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from backscope.arrays import Ints
from backscope.compiler.products import SPARE_COLUMNS
from backscope.compiler.registers import registers
from backscope.engine.formulas import activation_code
from backscope.engine.layout import LAYER_SETTINGS, PLAN_SETTINGS, UNWEIGHTED, Layer, Plan
from backscope.methods.activations import Activation
from backscope.methods.losses import LOSSES, Loss
from backscope.methods.optimizers import OPTIMIZERS, Optimizer, optimizer_for
from backscope.methods.precisions import FLOAT64, Precision
from backscope.methods.schedules import SCHEDULES, Schedule

DESCENT, _CONSTANT = optimizer_for("sgd"), SCHEDULES["constant"]
_CHUNK = 64  # samples at once: a large batch goes through in chunks that stay in the cache
_THREAD_WORK, _THREAD_ROWS = (
    30_000,
    16,
)  # the least for a thread in a step: parameters times rows; rows
_TINY_STEP = (
    150  # parameters times rows: so small a step needs two registers' lanes to hide its waits
)
_GROUP_BYTES, _CROWD_BYTES, _MOST_GROUPS = 600_000, 4_000_000, 16
CACHE_LINE = 16  # numbers, in float32


class Wiring(NamedTuple):
    """A network without its weights."""

    sizes: tuple[int, ...]
    activations: tuple[Activation, ...]


class Method(NamedTuple):
    """The settings that all lanes share."""

    batch: int
    loss: Loss = LOSSES["squared"]
    optimizer: Optimizer = DESCENT
    shuffle: bool = False
    window: int = 1
    plain: bool = False  # no penalty on the weights, and nothing frozen but what `fixed` says
    fixed: tuple[tuple[bool, bool], ...] = ()  # for each layer: all its weights, all its biases
    schedule: Schedule = _CONSTANT
    timing: tuple[int, int, int] = (0, 0, 0)  # the schedule's halving, length and warm-up
    drops: tuple[bool, ...] = ()  # for each hidden layer
    l1: bool = False
    layer_rates: bool = False
    weighting: int = UNWEIGHTED
    averaged: int = 1  # the outputs, if the loss is their mean
    spares_biases: bool = False  # from the weight decay
    masked: bool = False  # some parameters are frozen
    precision: Precision = FLOAT64


def count_parameters(sizes: Sequence[int]) -> int:
    return sum((inputs + 1) * units for inputs, units in itertools.pairwise(sizes))


def state_size(parameters: int, optimizer: Optimizer) -> int:
    return (1 + len(optimizer.averages)) * parameters + len(optimizer.betas)


def most_threads(parameters: int, batch: int) -> int:
    """That a step has work for."""
    chunks = -(-batch // chunk_size(parameters, batch))
    return max(1, min(chunks, parameters * batch // _THREAD_WORK))


def chunk_size(parameters: int, batch: int) -> int:
    """A batch that may be shared is cut into an even number of chunks, of about one size.

    That does not depend on the cores, because it decides the order of the sums.
    """
    if batch < 2 * _THREAD_ROWS or parameters * batch < 2 * _THREAD_WORK:
        return _CHUNK
    chunks = rounded_up(-(-batch // _CHUNK), 2)
    return rounded_up(-(-batch // chunks), 8)


def crowd_for(wiring: Wiring, method: Method) -> tuple[int, int] | tuple[()]:
    """The most members of a sweep to train together: groups, and the lanes of each.

    Nothing, if a group would not stay in the cache. One such network fills the registers by itself.
    """
    plan, bits = laid_out(wiring, method)[0], registers().bits
    bits *= 2 if plan.parameters * plan.batch <= _TINY_STEP else 1
    signals = 4 * sum(wiring.sizes[1:]) + wiring.sizes[0]
    in_use = plan.settings_at + signals * min(plan.batch, plan.chunk)
    if in_use * bits / 8 > _GROUP_BYTES:
        return ()
    groups = int(np.clip(_CROWD_BYTES / (plan.size * bits / 8), 1, _MOST_GROUPS))
    return groups, bits // 8 // np.dtype(method.precision.name).itemsize


def rounded_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit


class Allocator:
    """Hands out consecutive stretches of memory, each starting on a cache line."""

    def __init__(self) -> None:
        self.size = 0

    def __call__(self, numbers: int) -> int:
        at = self.size
        self.size += rounded_up(numbers, CACHE_LINE)
        return at


@functools.lru_cache(maxsize=256)
def laid_out(wiring: Wiring, method: Method) -> tuple[Plan, tuple[Layer, ...], tuple[Ints, Ints]]:
    (sizes, activations), (halving, length, warmup) = wiring, method.timing
    parameters = count_parameters(sizes)
    chunk = chunk_size(parameters, method.batch)
    state = state_size(parameters, method.optimizer)
    direct = method.plain and method.optimizer is DESCENT and method.batch <= chunk
    take = Allocator()
    take(state)
    pull_at, settings_at = take(0 if direct else 2 * parameters), take(PLAN_SETTINGS)
    layers: list[Layer] = []
    fixed = method.fixed or ((False, False),) * len(activations)
    spare_at = take((max(sizes[1:]) + SPARE_COLUMNS) * chunk)
    input_at, error_below_at = take((sizes[0] + 1) * chunk), -1
    for index, (units, activation) in enumerate(zip(sizes[1:], activations, strict=True)):
        net_at, out_at, slope_at, delta_at = (
            take((units + 1) * chunk + CACHE_LINE) for _ in range(4)
        )
        drops = any(method.drops[index : index + 1])
        cancelled = index == len(activations) - 1 and method.loss.for_probabilities
        layer = Layer(
            inputs=sizes[index],
            units=units,
            activation=activation_code(activation),
            softmax=activation.shares_out,
            sloped=not (activation.linear or cancelled),
            drops=drops,
            scales_pulls=direct and method.layer_rates,
            first_row=sizes[index] * fixed[index][0],
            last_row=sizes[index] + 1 - fixed[index][1],
            weights_at=count_parameters(sizes[: index + 1]),
            settings_at=take(LAYER_SETTINGS),
            input_at=input_at,
            error_below_at=error_below_at,
            net_at=net_at,
            out_at=out_at,
            slope_at=slope_at,
            kept_at=take(units * chunk if drops else 0),
            delta_at=delta_at,
            spare_at=spare_at,
        )
        layers.append(Layer(*map(int, layer)))
        input_at, error_below_at = out_at, delta_at
    by_layer = len(layers) if method.layer_rates else 1
    plan = Plan(
        batch=method.batch,
        chunk=chunk,
        shared=most_threads(parameters, method.batch) > 1,
        shuffle=method.shuffle,
        window=method.window,
        loss=list(LOSSES.values()).index(method.loss),
        for_probabilities=method.loss.for_probabilities,
        weighting=method.weighting,
        averaged=method.averaged,
        drops=any(method.drops),
        optimizer=OPTIMIZERS.index(method.optimizer),
        corrected=bool(method.optimizer.betas),
        l1=method.l1,
        masked=method.masked,
        direct=direct,
        layer_rates=method.layer_rates,
        spares_biases=method.spares_biases,
        groups=2 * len(layers) if method.spares_biases else by_layer,
        scheduled=method.schedule is not _CONSTANT or warmup > 0,
        schedule=list(SCHEDULES.values()).index(method.schedule),
        halving=halving,
        length=length,
        warmup=warmup,
        parameters=parameters,
        state=state,
        pull_at=pull_at,
        settings_at=settings_at,
        target_at=take(sizes[-1] * chunk),
        row_weights_at=take(chunk),
        size=take.size,
    )
    plan = Plan(*map(int, plan))
    return plan, tuple(layers), (np.array(plan, np.int64), np.array(layers, np.int64))
