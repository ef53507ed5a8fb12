"""A network loaded into the engine: plain Python around the kernels."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from backscope.arrays import Flags, Floats, Ints, Values
from backscope.engine import activations, layout, losses
from backscope.engine.backprop import RECORDED, SHUFFLED, STEP, TAKEN, survey
from backscope.engine.layout import Layer, Plan
from backscope.engine.specialising import Kernel, kernel_for

_SLICE = 2e7  # multiplications between returns to Python, where Ctrl-C is heard


class Wiring(NamedTuple):
    """A network without its weights."""

    sizes: tuple[int, ...]
    activations: tuple[str, ...]
    shapes: tuple[tuple[float, float, float], ...]  # each layer's gain, lowest output and span


class Method(NamedTuple):
    """The settings that all lanes share."""

    batch: int
    loss: str = "squared"
    optimizer: int = layout.PLAIN
    shuffle: bool = False
    halving: int = 0
    plain: bool = False  # no weight decay, and nothing frozen but what `fixed` says
    fixed: tuple[tuple[bool, bool], ...] = ()  # for each layer: all its weights, all its biases


class Signals(NamedTuple):
    """One layer's values, each (samples, units)."""

    net: Floats
    out: Floats
    slope: Floats
    delta: Floats


class Machine:
    """The memory of one network, or of as many as there are `lanes`, and its step count.

    With lanes, every array has a last axis over the members.
    """

    def __init__(self, wiring: Wiring, method: Method, lanes: int = 1) -> None:
        self.plan, self.layers, self._tables = _laid_out(wiring, method)
        self.lanes, self._members = lanes, (lanes,) if lanes > 1 else ()
        self.memory = _aligned_zeros((self.plan.size, *self._members))
        self._numbers = self._as_numbers(self.memory)
        self.state = self.memory[: self.plan.state]
        self.parameters = self.memory[: self.plan.parameters]
        for layer, shape in zip(self.layers, wiring.shapes, strict=True):
            self.memory[layer.shape_at : layer.shape_at + 3].T[:] = shape
        self._clock = np.array([0, 0, -1, 0])
        self._work = (self.plan.parameters + 30) * max(1, lanes // 4)  # a sample

    @property
    def step(self) -> int:
        return int(self._clock[STEP])

    def configure(self, rate: Any, momentum: Any, decay: Any, free: Flags) -> None:
        """Each of the three settings is a number, or one a lane."""
        for at, value in enumerate((rate, momentum, decay, 1.0), self.plan.settings_at):
            self.memory[at] = value
        mask_at = self.plan.pull_at + self.plan.parameters
        if not self.plan.direct:
            self.memory[mask_at : mask_at + len(free)].T[:] = free

    def feed(self, x: Floats, y: Floats, seeds: Sequence[int] | Ints) -> None:
        """The training rows, and the seed of their order: one, or one a lane."""
        orders = np.empty((len(seeds), len(x)), np.int64)
        orders[:] = np.arange(len(x))
        self._rows = (_readable(x), _readable(y), orders, np.array(seeds, np.int64))
        self._clock[SHUFFLED] = -1

    def prepare(self, steps: int) -> Kernel:
        """Get the kernel that suits a job of this many steps; later calls use it too."""
        return kernel_for(self.plan, self.layers, self.lanes, steps)

    def restore(self, step: int, state: Floats | float) -> None:
        self.state[:] = state
        self._clock[STEP], self._clock[TAKEN] = step, 0

    def advance(self, stops: Sequence[int] | Ints, record: Floats | None = None) -> None:
        """Train to the last of the rising `stops`. `record[i]` gets the state's start at each."""
        for _ in self.slices(stops, record):
            pass

    def slices(
        self, stops: Sequence[int] | Ints, record: Floats | None = None, chunks: int = 0
    ) -> Iterator[int]:
        """`advance`, pausing every few hundredths of a second with the count of stops reached."""
        stops = np.array(stops, np.int64)
        if stops[0] < self.step or (stops[1:] <= stops[:-1]).any():
            raise ValueError("The stops must rise, from the present step on.")
        kept = self._as_numbers(np.empty((0, 0, *self._members)) if record is None else record)
        chunks = chunks or int(_SLICE / self._work / min(self.plan.batch, self.plan.chunk)) + 1
        descend = self.prepare(int(stops[-1]) - self.step)
        self._clock[RECORDED] = 0
        while self._clock[RECORDED] < len(stops):
            descend(*self._tables, self._numbers, self._rows, self._clock, (stops, kept, chunks))
            yield int(self._clock[RECORDED])

    def losses(self, x: Floats, y: Floats) -> Floats:
        """Each output's mean loss over the rows."""
        totals = self.memory[self.plan.totals_at :][: self.layers[-1].units]
        totals[:] = 0.0
        x, y = _readable(x), _readable(y)
        rows = (int(_SLICE / (self.plan.parameters + 30)) // self.plan.chunk + 1) * self.plan.chunk
        for first in range(0, len(x), rows):
            part = slice(first, first + rows)
            survey(*self._tables, self._numbers, x[part], y[part])
        return totals / len(x)

    def row_losses(self, x: Floats, y: Floats) -> Floats:
        """(rows, outputs): the terms that `losses` averages."""
        return self.forward(x, [-1], "delta", y)[0]  # `survey` leaves them in delta's place

    def forward(
        self, x: Floats, layers: Sequence[int], field: str = "out", y: Floats | None = None
    ) -> list[Floats]:
        """One field of `Signals` for each of `layers`, on all the rows."""
        x, y = _readable(x), _readable(x[:0] if y is None else y)
        values = [np.empty((len(x), self.layers[i].units, *self._members)) for i in layers]
        for first in range(0, len(x), self.plan.chunk):
            rows = x[first : first + self.plan.chunk]
            survey(*self._tables, self._numbers, rows, y[first : first + len(rows)])
            for index, value in zip(layers, values, strict=True):
                value[first : first + len(rows)] = self._read(index, field, len(rows))
        return values

    def watch_step(self) -> tuple[Ints, list[Signals]]:
        """Take one step, and return its rows and what each layer computed for them."""
        count = len(self._rows[0])
        first = self.step % -(-count // self.plan.batch) * self.plan.batch
        batch = min(self.plan.batch, count - first)
        chunks = []
        for taken, _ in enumerate(self.slices([self.step + 1], chunks=1)):
            samples = min(self.plan.chunk, batch - taken * self.plan.chunk)
            layers = range(len(self.layers))
            chunks.append(
                [[self._read(i, name, samples).copy() for name in Signals._fields] for i in layers]
            )
        signals = [
            Signals(*map(np.concatenate, zip(*layer, strict=True)))
            for layer in zip(*chunks, strict=True)
        ]
        return self._rows[2][0, first : first + batch].copy(), signals

    def _as_numbers(self, array: Floats) -> Values:
        """A view whose type tells a kernel how many lanes there are."""
        return array.view([("lanes", float, self._members)])[..., 0] if self._members else array

    def _read(self, index: int, field: str, samples: int) -> Floats:
        layer = self.layers[index]
        values = self.memory[getattr(layer, f"{field}_at") :][: layer.units * samples]
        return values.reshape(layer.units, samples, *self._members).swapaxes(0, 1)


@functools.lru_cache(maxsize=256)
def _laid_out(wiring: Wiring, method: Method) -> tuple[Plan, tuple[Layer, ...], tuple[Ints, Ints]]:
    sizes, names, shapes = wiring
    chunk, wide = layout.chunk_size(sizes, method.batch), layout.wide_layers(sizes, method.batch)
    parameters = layout.count_parameters(sizes)
    state = layout.state_size(parameters, method.optimizer)
    direct = method.plain and method.optimizer == layout.PLAIN and method.batch <= chunk
    take = layout.Allocator()
    take(state)
    pull_at, settings_at = take(0 if direct else 2 * parameters), take(4)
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
                weights_at=layout.count_parameters(sizes[: index + 1]),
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


def _aligned_zeros(shape: tuple[int, ...]) -> Floats:
    size = shape[0] * (shape[1] if shape[1:] else 1)
    spare = np.zeros(size + 8)
    skip = -spare.ctypes.data % 64 // 8
    return spare[skip : skip + size].reshape(shape)


def _readable(table: Floats) -> Floats:
    """One array type for every caller, so that each kernel is compiled once."""
    view = np.ascontiguousarray(table, np.float64).view()
    view.flags.writeable = False
    return view
