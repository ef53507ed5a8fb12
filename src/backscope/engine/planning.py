"""From a network's wiring and a way of training to the engine's layout."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from llvmlite.binding import get_host_cpu_features

from backscope.arrays import Ints
from backscope.engine import activations, losses
from backscope.engine.layout import ADAM, MOMENTUM, PLAIN, Layer, Plan

_CHUNK = 64  # samples at once: a large batch goes through in chunks that stay in the cache
_WIDE_CHUNK = 256
# A layer goes to BLAS from these sizes on. With 512-bit registers our own product leads for longer.
_WIDE_WEIGHTS = 200_000 if get_host_cpu_features().get("avx512f") else 1_024
_WIDE_BATCH = 4


class Wiring(NamedTuple):
    """A network without its weights."""

    sizes: tuple[int, ...]
    activations: tuple[str, ...]
    shapes: tuple[tuple[float, float, float], ...]  # each layer's gain, lowest output and span


class Method(NamedTuple):
    """The settings that all lanes share."""

    batch: int
    loss: str = "squared"
    optimizer: int = PLAIN
    shuffle: bool = False
    halving: int = 0
    plain: bool = False  # no weight decay, and nothing frozen but what `fixed` says
    fixed: tuple[tuple[bool, bool], ...] = ()  # for each layer: all its weights, all its biases
    window: int = 1


def count_parameters(sizes: Sequence[int]) -> int:
    return sum((inputs + 1) * units for inputs, units in itertools.pairwise(sizes))


def state_size(parameters: int, optimizer: int) -> int:
    return {PLAIN: parameters, MOMENTUM: 2 * parameters, ADAM: 3 * parameters + 2}[optimizer]


def wide_layers(sizes: Sequence[int], batch: int) -> list[bool]:
    pairs = itertools.pairwise(sizes)
    return [batch >= _WIDE_BATCH and inputs * units >= _WIDE_WEIGHTS for inputs, units in pairs]


def chunk_size(sizes: Sequence[int], batch: int) -> int:
    return _WIDE_CHUNK if any(wide_layers(sizes, batch)) else _CHUNK


def lanes_for(sizes: Sequence[int], batch: int) -> int:
    """How many members of a sweep to train at once: as many as the fastest cache holds."""
    parameters = count_parameters(sizes)
    if parameters > 1000 or any(wide_layers(sizes, batch)):
        return 1  # one such network fills the vector registers by itself
    return 32 if parameters <= 150 else 16


class Allocator:
    """Hands out consecutive stretches of memory, each starting on a cache line."""

    def __init__(self) -> None:
        self.size = 0

    def __call__(self, numbers: int) -> int:
        at = self.size
        self.size += -(-numbers // 8) * 8
        return at


@functools.lru_cache(maxsize=256)
def laid_out(wiring: Wiring, method: Method) -> tuple[Plan, tuple[Layer, ...], tuple[Ints, Ints]]:
    sizes, names, shapes = wiring
    chunk, wide = chunk_size(sizes, method.batch), wide_layers(sizes, method.batch)
    parameters = count_parameters(sizes)
    state = state_size(parameters, method.optimizer)
    direct = method.plain and method.optimizer == PLAIN and method.batch <= chunk
    take = Allocator()
    take(state)
    pull_at, settings_at = take(0 if direct else 2 * parameters), take(5)
    layers: list[Layer] = []
    fixed = method.fixed or ((False, False),) * len(names)
    spare_at = take(max(sizes[1:]) * chunk)
    input_at, error_below_at = take((sizes[0] + 1) * chunk), -1
    for index, units in enumerate(sizes[1:]):
        net_at, out_at, slope_at, delta_at = (take((units + 1) * chunk + 8) for _ in range(4))
        layers.append(
            Layer(
                inputs=sizes[index],
                units=units,
                activation=activations.code(names[index], shapes[index]),
                wide=int(wide[index]),
                weights_at=count_parameters(sizes[: index + 1]),
                shape_at=take(3),
                input_at=input_at,
                error_below_at=error_below_at,
                net_at=net_at,
                out_at=out_at,
                slope_at=slope_at,
                delta_at=delta_at,
                spare_at=spare_at,
                sloped=int(index < len(names) - 1 or method.loss != "cross-entropy"),
                first_row=sizes[index] * fixed[index][0],
                last_row=sizes[index] + 1 - fixed[index][1],
            )
        )
        input_at, error_below_at = out_at, delta_at
    plan = Plan(
        batch=method.batch,
        chunk=chunk,
        shuffle=int(method.shuffle),
        window=method.window,
        loss=losses.NAMES.index(method.loss),
        optimizer=method.optimizer,
        halving=method.halving,
        direct=int(direct),
        parameters=parameters,
        state=state,
        pull_at=pull_at,
        settings_at=settings_at,
        target_at=take(sizes[-1] * chunk),
        totals_at=take(sizes[-1]),
        size=take.size,
    )
    return plan, tuple(layers), (np.array(plan, np.int64), np.array(layers, np.int64))
