"""A finished run, which can replay any of its steps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from backscope.arrays import Flags, Floats, Ints, sealed
from backscope.data.dataset import Data
from backscope.engine.machine import Machine
from backscope.errors import InputError, whole
from backscope.network.network import Network
from backscope.training import bursts, checkpoints
from backscope.training.recipe import Recipe
from backscope.training.stopping import Ending
from backscope.training.task import Rows, Task
from backscope.wording import Printable, Table, counted, number

_HISTORY_WORK = 30_000_000  # rows times parameters for one point of the history
_BURST_WORK = 2_000_000_000  # and for all the points in its bursts
_TRACE_NUMBERS = 4_000_000  # parameters held at once while it is measured

_REASONS: dict[Ending, str] = {
    "out of steps": "it took all its steps",
    "converged": "the loss became small enough",
    "settled": "the loss stopped falling",
    "stopped early": "a trial with held-out rows showed that going on would overfit",
    "diverged": "it diverged: the next step's numbers are too large to use",
    "interrupted": "it was interrupted",
}


@dataclass(frozen=True, eq=False)
class History:
    """The loss at rising steps, from 0 to the last. It also acts as the array of those losses."""

    steps: Ints
    losses: Floats
    held_out_losses: Floats | None

    def __len__(self) -> int:
        return len(self.losses)

    def __iter__(self) -> Iterator[float]:
        return iter(self.losses)

    def __getitem__(self, index: Any) -> Any:
        return self.losses[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.losses, dtype, copy=copy)


@dataclass(frozen=True, eq=False, repr=False)
class Run(Printable):
    """One training run. Step n takes `at(n - 1)` to `at(n)`."""

    task: Task
    checkpoints: Ints  # the steps that were kept, from 0 to the last
    states: Floats  # (checkpoints, parameters and then the optimizer's averages)
    extremes: Floats  # (checkpoints, 4): of the error on the way to each; see bursts.py
    ended: Ending
    loss: float  # of the final network over all training rows, in the user's units

    def __post_init__(self) -> None:
        sealed(self.checkpoints)
        sealed(self.states)
        sealed(self.extremes)

    @property
    def steps(self) -> int:
        return int(self.checkpoints[-1])

    @property
    def data(self) -> Data:
        return self.task.data

    @property
    def recipe(self) -> Recipe:
        return self.task.recipe

    @property
    def start(self) -> Network:
        return self.task.start

    @cached_property
    def network(self) -> Network:
        return self.start.with_parameters(self.states[-1, : self.start.shape.count])

    @cached_property
    def held_out_loss(self) -> float | None:
        rows = self.task.held_out
        return float(self.task.loss(self.machine_at(self.steps), rows)) if len(rows) else None

    @cached_property
    def accuracy(self) -> float | None:
        """For a classifier, the share of the training rows that get their own class."""
        return self._accuracy(~self.task.held)

    @cached_property
    def held_out_accuracy(self) -> float | None:
        return self._accuracy(self.task.held)

    def _accuracy(self, rows: Flags) -> float | None:
        if not self.start.classes or not rows.any():
            return None
        data, network = self.data if rows.all() else self.data.take(rows), self.network
        return float(np.mean(network.decisions(data.inputs)[0] == network.class_places(data)))

    @cached_property
    def history(self) -> History:
        """The `regular_history`, with the top of each burst in between and the lows beside it."""
        work = min(len(self.task.training) * (self.start.shape.count + 100), _HISTORY_WORK)
        regular, turns = self.regular_history, bursts.turning_steps(self, _BURST_WORK // work)
        if not turns:
            return regular
        near = np.unique(np.concatenate([steps for steps, _ in turns]))
        losses = self._losses_at(near, self.task.training, self.loss)
        exact = [
            steps[(np.argmax if top else np.argmin)(losses[near.searchsorted(steps)])]
            for steps, top in turns
        ]
        added = np.setdiff1d(exact, regular.steps)
        order = np.argsort(np.append(regular.steps, added))

        def merged(known: Any, more: Any) -> Any:
            return sealed(np.append(known, more)[order])

        held = regular.held_out_losses
        if held is not None:
            held = merged(held, self._losses_at(added, self.task.held_out, held[-1]))
        more = losses[near.searchsorted(added)]
        return History(merged(regular.steps, added), merged(regular.losses, more), held)

    @cached_property
    def regular_history(self) -> History:
        """Measured on first use. On very large data, all but the last point use a fixed sample."""
        task, steps = (
            self.task,
            sealed(checkpoints.marks(self.steps, checkpoints.density(self.task))),
        )
        last = self.held_out_loss
        held = None if last is None else self._losses_at(steps, task.held_out, last)
        return History(steps, self._losses_at(steps, task.training, self.loss), held)

    def _losses_at(self, steps: Ints, rows: Rows, last: float) -> Floats:
        task, machine, count = self.task, self.task.machine(), self.start.shape.count
        rows = rows.thinned(max(2_000, _HISTORY_WORK // (count + 100)))
        losses, at_once = np.full(len(steps), last), max(1, _TRACE_NUMBERS // count)
        for first in range(0, len(steps), at_once):
            for index, parameters in enumerate(self.trace(steps[first : first + at_once]), first):
                machine.parameters[:] = parameters
                if steps[index] < self.steps:
                    losses[index] = task.loss(machine, rows)
        return sealed(losses)

    def at(self, step: int) -> Network:
        """The network after `step` updates, recomputed from the checkpoint before it."""
        return self.start.with_parameters(self.machine_at(step).parameters)

    def machine_at(self, step: int) -> Machine:
        """The engine as it stood after `step` updates, optimizer and all."""
        step = whole("The step", step)
        if step > self.steps:
            raise InputError(f"The run has steps 0 to {self.steps:,}, so there is no {step:,}.")
        index = int(np.searchsorted(self.checkpoints, step, "right")) - 1
        machine = self.task.machine()
        machine.prepare(self.steps // 100)
        machine.restore(self.checkpoints[index], self.states[index])
        if step > machine.step:
            machine.advance([step])
        return machine

    def trace(self, steps: Sequence[int] | Ints) -> Floats:
        """The flat parameters after each of the rising `steps`, as (steps, parameters)."""
        steps = np.asarray(steps, np.int64)
        before = np.searchsorted(self.checkpoints, steps, "right") - 1
        trace = np.ascontiguousarray(self.states[before, : self.start.shape.count])
        machine = self.machine_at(0)
        for index in np.unique(before[self.checkpoints[before] != steps]).tolist():
            first, last = np.searchsorted(before, [index, index + 1])
            machine.restore(self.checkpoints[index], self.states[index])
            machine.advance(steps[first:last], trace[first:last])
        return trace

    def _repr_html_(self) -> str:
        losses = {"loss": self.loss, "held-out loss": self.held_out_loss}
        rows = [("network", str(self.start.shape)), ("steps", f"{self.steps:,}")]
        rows += [(name, number(value, 4)) for name, value in losses.items() if value is not None]
        return (
            super()._repr_html_() + Table(["run", ""], [*rows, ("ended", self.ended)])._repr_html_()
        )

    def blocks(self) -> list[str]:
        recipe, baseline = self.recipe, self.task.constant_loss
        batch = "the full batch" if self.task.batches == 1 else f"batches of {recipe.batch_size:,}"
        rate = number(recipe.learning_rate) + (", falling" if recipe.halving else "")
        share = f" (a constant answer gets {number(baseline, 4)})"
        held = self.held_out_loss
        return [
            f"A {self.start.shape} trained on {counted(len(self.task.training), 'row')} for "
            f"{counted(self.steps, 'step')} ({recipe.optimizer}, rate {rate}, {batch}). "
            f"It ended because {_REASONS[self.ended]}. Its mean {recipe.loss} loss is "
            f"{number(self.loss, 4)}{share}"
            + ("." if held is None else f", and {number(held, 4)} on the held-out rows.")
        ]


def check_run(run: object) -> None:
    if not isinstance(run, Run):
        raise InputError(f"This takes a run, from bs.train or bs.load; not a {type(run).__name__}.")
