"""The path that training took: its checkpoints, from which any step is replayed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from backscope.arrays import Floats, Ints, sealed
from backscope.errors import InputError, whole
from backscope.network.network import Network
from backscope.training.descent import Descent
from backscope.training.task import Task

_REPLAYS_EXPECTED = 100  # as parts of the run; they decide whether a kernel of its own will pay


@dataclass(frozen=True, eq=False, repr=False)
class Trajectory:
    task: Task
    checkpoints: Ints  # the steps that were kept, from 0 to the last
    states: Floats  # (checkpoints, parameters and then the optimizer's averages)
    extremes: Floats  # (checkpoints, 4): of the error on the way to each; see bursts.py

    def __post_init__(self) -> None:
        for array in self.checkpoints, self.states, self.extremes:
            sealed(array)

    @property
    def steps(self) -> int:
        return int(self.checkpoints[-1])

    def at(self, step: int) -> Network:
        """The network after `step` updates, recomputed from the checkpoint before it."""
        return self.descent_at(step).network

    def descent_at(self, step: int) -> Descent:
        """Training as it stood after `step` updates, optimizer and all."""
        step = whole("The step", step)
        if step > self.steps:
            raise InputError(f"The run has steps 0 to {self.steps:,}, so there is no {step:,}.")
        index = int(np.searchsorted(self.checkpoints, step, "right")) - 1
        descent = Descent(self.task, self.checkpoints[index], self.states[index])
        descent.machine.prepare(self.steps // _REPLAYS_EXPECTED)
        return descent.advance(step - descent.step) if step > descent.step else descent

    def trace(self, steps: Sequence[int] | Ints) -> Floats:
        """The flat parameters after each of the rising `steps`, as (steps, parameters)."""
        steps = np.asarray(steps, np.int64)
        before = np.searchsorted(self.checkpoints, steps, "right") - 1
        trace = np.ascontiguousarray(self.states[before, : self.task.start.shape.count])
        machine = self.descent_at(0).machine
        for index in np.unique(before[self.checkpoints[before] != steps]).tolist():
            first, last = np.searchsorted(before, [index, index + 1])
            machine.restore(self.checkpoints[index], self.states[index])
            machine.advance(steps[first:last], trace[first:last])
        return trace
