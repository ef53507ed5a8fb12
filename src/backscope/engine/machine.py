"""A network loaded into the engine: plain Python around the kernels."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from backscope.arrays import Flags, Floats, Ints, Values, aligned_zeros
from backscope.engine import layout
from backscope.engine.loops import RECORDED, STEP, TAKEN, evaluate
from backscope.engine.planning import Method, Wiring, laid_out
from backscope.engine.samples import order_for
from backscope.engine.sharing import Place
from backscope.engine.specialising import kernel_for
from backscope.engine.team import Team
from backscope.methods.precisions import FLOAT64

_SLICE = 3e8  # parameters times rows between returns to Python, where Ctrl-C is heard
_ROW_COST, _STEP_COST = 100, 4  # beside that: as so many more parameters, and as so many more rows
_WORTH_A_TEAM = 2e7  # parameters times rows: for less, starting threads would take too long

Stops = Sequence[int] | Ints
Kept = tuple[Values, Values]  # a record, and extremes
Crowd = tuple[int, int] | tuple[()]  # groups, and the lanes of each; or one network by itself


class Signals(NamedTuple):
    """One layer's values, each (samples, units)."""

    net: Floats
    out: Floats  # after dropout
    slope: Floats
    delta: Floats
    kept: Floats  # dropout's factor on `out` and `delta`: 0, or 1 / (1 - dropout); without it, 1


class Machine:
    """The memory of one network, or of a `crowd` of them, and its step count.

    For a crowd, every array has two last axes over its members. A kernel takes one group at a
    time, and Python all at once. The precision is that of the steps and the `state`; losses and
    outputs are always measured in float64.
    """

    def __init__(self, wiring: Wiring, method: Method, crowd: Crowd = ()) -> None:
        self.plan, self.layers, self._tables = laid_out(wiring, method)
        self._wiring, self._method, self.crowd = wiring, method, crowd
        groups, lanes = crowd or (1, 1)
        stored = aligned_zeros((groups, self.plan.size, lanes), method.precision.name)
        self.memory = stored.swapaxes(0, 1) if crowd else stored[0, :, 0]
        self._numbers = list(_as_numbers(stored))
        self.state = self.memory[: self.plan.state]
        self.parameters = self.memory[: self.plan.parameters]
        self._settings = self.memory[self.plan.settings_at :][: layout.PLAN_SETTINGS]
        self._settings[layout.ONE] = 1.0
        self._settings[layout.BETAS :][: len(method.optimizer.betas)].T[:] = method.optimizer.betas
        for layer, activation in zip(self.layers, wiring.activations, strict=True):
            own = activation.settings or (activation.gain,)
            self.memory[layer.settings_at :][: len(own)].T[:] = own
        self._clock, self._awake = np.zeros(3, np.int64), list(range(groups))
        self.prepare(0)
        self._nothing = _as_numbers(np.empty((0, 0, lanes)))
        self._row_work = (self.plan.parameters + _ROW_COST) * groups * max(1, lanes // 2)

    @property
    def step(self) -> int:
        return int(self._clock[STEP])

    def configure(self, options: Mapping[str, Any], free: Flags) -> None:
        """Take the numeric options. An array has a value for each member, a tuple one a layer."""
        for at, name in enumerate(layout.OPTIONS):
            self._settings[at] = options[name]
        for name, at in ("layer_rates", layout.RATE_FACTOR), ("dropout", layout.DROPOUT):
            values = options[name] if isinstance(options[name], tuple) else repeat(options[name])
            for layer, value in zip(self.layers, values, strict=False):
                self.memory[layer.settings_at + at] = value
        mask_at = self.plan.pull_at + self.plan.parameters
        if not self.plan.direct:
            self.memory[mask_at : mask_at + len(free)].T[:] = free

    def feed(self, x: Floats, y: Floats, weights: Floats | None, seeds: int | Ints) -> None:
        """The training rows, and the seed of their order and of dropout: one, or one a member."""
        self._rows = _readable(x), _readable(y), _readable(weights)
        by_group = np.array(seeds, np.int64).reshape(-1, (1, *np.shape(seeds))[-1])
        orders = [order_for(len(x), each, bool(self.plan.shuffle)) for each in by_group]
        self._orders = orders * (len(self._numbers) // len(orders))

    def attend_to(self, members: Flags) -> None:
        """From now on, train and measure only the groups that hold one of these members."""
        self._awake = np.flatnonzero(members.reshape(len(self._numbers), -1).any(axis=1)).tolist()

    @property
    def pulls(self) -> Floats:
        """Minus the last step's gradient, unless the plan put it straight into the weights."""
        return np.array(self.memory[self.plan.pull_at :][: self.plan.parameters], float)

    def prepare(self, steps: int) -> None:
        """Take the kernel that suits a job of this many steps, compiling it if that will pay."""
        self._kernel = kernel_for(self.plan, self.layers, self._numbers[0].dtype, steps)

    def restore(self, step: int, state: Floats | float) -> None:
        self.state[:] = state
        self._clock[STEP], self._clock[TAKEN] = step, 0
        self._settings[layout.TALLY] = np.nan if step % self.plan.window else 0.0

    def advance(
        self, stops: Stops, record: Floats | None = None, extremes: Floats | None = None
    ) -> None:
        """Train to the last of the rising `stops`. `record[i]` gets the state's start at each,
        and `extremes[i]` takes in the errors on the way there. A crowd has `states_at` instead.
        """
        for _ in self.slices(stops, record, extremes):
            pass

    def slices(
        self, stops: Stops, record: Floats | None = None, extremes: Floats | None = None
    ) -> Iterator[None]:
        """`advance`, pausing every hundredth of a second or so."""
        stops = np.array(stops, np.int64)
        if stops[0] < self.step or (stops[1:] <= stops[:-1]).any():
            raise ValueError("The stops must rise, from the present step on.")
        record, extremes = (self._nothing if e is None else e for e in (record, extremes))
        self._clock[RECORDED] = 0
        plan, work = self.plan, partial(self._descend, stops, (record, extremes))
        chunks = int(_SLICE / (self._row_work * (min(plan.batch, plan.chunk) + _STEP_COST))) + 1
        is_long = (stops[-1] - self.step) * plan.batch * self._row_work >= _WORTH_A_TEAM
        with self._team.on_call() if plan.shared and is_long and not self.crowd else nullcontext():
            while self._clock[RECORDED] < len(stops):
                self._team.take_turn(work, self._clock, chunks, self._rows_done)
                yield

    def states_at(self, stops: Stops) -> Floats:
        """Train on, and return the state at each of the rising `stops`."""
        groups, lanes = self.crowd or (1, 1)
        stored = np.empty((groups, len(stops), self.plan.state, lanes))
        self.advance(stops, _as_numbers(stored) if self.crowd else stored[0, ..., 0])
        return self._by_member(stored)

    def twin(self) -> "Machine":
        """Another machine with the same members and rows, and a memory of its own."""
        twin = Machine(self._wiring, self._method, self.crowd)
        twin.memory[:], twin._clock[:] = self.memory, self._clock
        twin._rows, twin._orders, twin._kernel = self._rows, self._orders, self._kernel
        return twin

    def total_losses(self, x: Floats, y: Floats, weights: Floats | None) -> Floats:
        """Each output's loss, summed over the rows."""
        return np.asarray(self._in_float64()._totals(None, x, y, weights)[0])

    def total_losses_of(
        self, trace: Floats, x: Floats, y: Floats, weights: Floats | None
    ) -> Floats:
        """`total_losses` for each row of parameters in `trace`. Its own are left as they were."""
        self._measuring._awake, at_once = self._awake, int(_SLICE / self._row_work / len(x)) + 1
        parts = (trace[first : first + at_once] for first in range(0, len(trace), at_once))
        return np.concatenate([self._measuring._totals(part, x, y, weights) for part in parts])

    def _totals(self, trace: Floats | None, x: Floats, y: Floats, weights: Floats | None) -> Floats:
        (groups, lanes), traces = self.crowd or (1, 1), [self._nothing] * len(self._numbers)
        if trace is not None:
            stored = np.moveaxis(trace.reshape(*trace.shape[:2], groups, lanes), 2, 0)
            traces = list(_as_numbers(np.array(stored, float, order="C")))
        totals = np.zeros((groups, len(traces[0]) or 1, self.layers[-1].units, lanes))
        tables, sums = (_readable(x), _readable(y), _readable(weights)), _as_numbers(totals)
        rows = (int(_SLICE / self._row_work) // self.plan.chunk + 1) * self.plan.chunk
        for first in range(0, len(x), rows):
            x, y, weights = (table[first : first + rows] for table in tables)
            for at in self._awake:
                evaluate(*self._tables, self._numbers[at], (x, y, weights), traces[at], sums[at])
        return self._by_member(totals)

    def _by_member(self, stored: Floats) -> Floats:
        """From (groups, ..., lanes) to the crowd's axes at the end."""
        return np.moveaxis(stored, 0, -2) if self.crowd else stored[0, ..., 0]

    def forward(self, x: Floats, layers: Sequence[int], field: str = "out") -> list[Floats]:
        """One field of `Signals` for each of `layers`, on all the rows."""
        x, exact = _readable(x), self._in_float64()
        values = [np.empty((len(x), self.layers[i].units, *self.crowd)) for i in layers]
        no_totals = exact._nothing.reshape(1, 0)
        for first in range(0, len(x), self.plan.chunk):
            rows = x[first : first + self.plan.chunk]
            for at in self._awake:
                tables = rows, _NO_ROWS, _NO_ROWS
                evaluate(*exact._tables, exact._numbers[at], tables, self._nothing, no_totals)
            for index, value in zip(layers, values, strict=True):
                value[first : first + len(rows)] = exact._read(index, field, len(rows))
        return values

    def watch_step(self) -> tuple[Ints, list[Signals]]:
        """Take one step, and return its rows and what each layer computed for them."""
        batch, stops = self._batch(), np.array([self.step + 1])
        layers, chunks = range(len(self.layers)), []
        self._clock[RECORDED] = 0
        for taken in batch[:: self.plan.chunk]:
            self._descend(stops, (self._nothing,) * 2, self._team.alone, self._clock, 1)
            samples = min(self.plan.chunk, batch.stop - taken)
            chunks.append([self._signals(index, samples) for index in layers])
        signals = [
            Signals(*map(np.concatenate, zip(*layer, strict=True)))
            for layer in zip(*chunks, strict=True)
        ]
        return self._orders[0][0][0, batch.start : batch.stop].copy(), signals

    def _batch(self) -> range:
        """The next step's places in the order of rows."""
        count, size = len(self._rows[0]), self.plan.batch
        first = self.step % -(-count // size) * size
        return range(first, min(first + size, count))

    def _rows_done(self) -> int:
        laps = self.step // -(-len(self._rows[0]) // self.plan.batch)
        return laps * len(self._rows[0]) + self._batch().start + int(self._clock[TAKEN])

    def _descend(self, stops: Ints, kept: Kept, place: Place, clock: Ints, budget: int) -> None:
        record, extremes = kept
        for group in self._awake:
            goal = stops, record[group] if record.ndim > 2 else record, extremes, budget
            own = clock if group == self._awake[-1] else clock.copy()
            numbers, order = self._numbers[group], self._orders[group]
            self._kernel(*self._tables, numbers, self._rows, order, own, goal, place)

    @cached_property
    def _team(self) -> Team:
        return Team(self.plan, self._numbers[0])

    @cached_property
    def _measuring(self) -> "Machine":
        method = Method(self._method.batch, self._method.loss, plain=True)
        return Machine(self._wiring, method, self.crowd)

    def _in_float64(self) -> "Machine":
        if self._method.precision is FLOAT64:
            return self
        self._measuring.parameters[:], self._measuring._awake = self.parameters, self._awake
        return self._measuring

    def _signals(self, index: int, samples: int) -> list[Floats]:
        return [self._read(index, name, samples).astype(float) for name in Signals._fields]

    def _read(self, index: int, field: str, samples: int) -> Floats:
        layer = self.layers[index]
        if field == "kept" and not layer.drops:
            return np.ones((samples, layer.units, *self.crowd))
        values = self.memory[getattr(layer, f"{field}_at") :][: layer.units * samples]
        return values.reshape(layer.units, samples, *self.crowd).swapaxes(0, 1)


def new_extremes(stops: int) -> Floats:
    """For each stop: the lowest error and its step, and the highest and its step. None so far."""
    return np.tile([np.inf, 0.0, -np.inf, 0.0], (stops, 1))


def _as_numbers(array: Values) -> Values:
    """Without its last axis, in a view whose type tells a kernel how many lanes that has."""
    lanes = array.shape[-1]
    return (array.view([("lanes", array.dtype, (lanes,))]) if lanes > 1 else array)[..., 0]


def _readable(table: Floats | None) -> Floats:
    """One array type for every caller, so that each kernel is compiled once."""
    view = np.ascontiguousarray(np.empty((0, 1)) if table is None else table, np.float64).view()
    view.flags.writeable = False
    return view


_NO_ROWS = _readable(None)
