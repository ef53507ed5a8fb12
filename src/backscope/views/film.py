"""The frames of a run that a picture or animation shows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from backscope.arrays import Floats, Ints, fixed_sample
from backscope.data.dataset import Data
from backscope.network.network import Network
from backscope.training.run import Run


@dataclass(frozen=True, eq=False)
class Film:
    run: Run
    steps: Ints  # one a frame, rising
    detail: float = 1.0  # of maps, along each side

    @classmethod
    def paced(cls, run: Run, frames: int) -> "Film":
        """Single steps at first, where things move fast, and then ever longer strides."""
        frames = min(frames, max(12, 20_000_000 // run.start.shape.count))
        if run.steps < frames:
            return cls(run, np.arange(run.steps + 1))
        counts = np.arange(frames)
        rest = np.geomspace(1, run.steps - frames + 2, frames).round().astype(np.int64) - 1
        return cls(run, counts + rest)

    @cached_property
    def parameters(self) -> Floats:
        """(frames, parameters)"""
        return self.run.trace(self.steps)

    @property
    def network(self) -> Network:
        return self.run.network

    @cached_property
    def shown(self) -> Data:
        """The rows that are drawn as dots: all of them, or a fixed sample."""
        data, most = self.run.data, 1_500
        if len(data) <= most:
            return data
        return data.take(fixed_sample(len(data), most))

    def activity(self, inputs: Floats, layer: int, field: str = "out") -> Floats:
        """(frames, rows, units) of one layer, in training units."""
        machine, x = self.network.machine(), self.network.x_scaling.to_training(inputs)
        frames = []
        for parameters in self.parameters:
            machine.parameters[:] = parameters
            frames.append(machine.forward(x, [layer], field)[0])
        return np.array(frames)

    def outputs(self, inputs: Floats) -> Floats:
        """(frames, rows, outputs) in the user's units."""
        return self.network.y_scaling.to_user(self.activity(inputs, -1))

    def captions(self) -> list[str]:
        return [f"step {step:,}" for step in self.steps]
