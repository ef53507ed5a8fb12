"""Losses, signals and gradients for any parameters: how the layers above ask the engine."""

from collections.abc import Sequence
from functools import cached_property

from backscope.arrays import Floats
from backscope.engine.machine import Machine
from backscope.engine.planning import DESCENT
from backscope.training.rows import Rows
from backscope.training.task import Task


class Probe:
    """Measures networks of a task's shape on its rows. It is for one thread."""

    def __init__(self, task: Task) -> None:
        self._task = task

    def loss(self, parameters: Floats, rows: Rows | None = None) -> float:
        """In the user's units; by default, over the training rows."""
        self._measuring.parameters[:] = parameters
        return float(self._task.loss(self._measuring, rows))

    def signals(
        self, parameters: Floats, x: Floats, field: str = "out", layers: Sequence[int] | None = None
    ) -> list[Floats]:
        """Each layer's "net", "out" or "slope" as (rows, units), for inputs in training units."""
        self._predicting.parameters[:] = parameters
        every = range(len(self._task.start.sizes) - 1)
        return self._predicting.forward(x, every if layers is None else layers, field)

    def pulls(self, parameters: Floats, step: int) -> Floats:
        """Minus the gradient of the loss alone, on the batch and dropout that lead to `step`."""
        task = self._task.changed(learning_rate=0.0)
        method = task.method._replace(optimizer=DESCENT, plain=False, fixed=(), l1=False)
        machine = task.machine(method=method)
        machine.restore(step - 1, parameters)
        machine.advance([step])
        return machine.pulls.copy()

    @cached_property
    def _measuring(self) -> Machine:
        return self._task.machine()

    @cached_property
    def _predicting(self) -> Machine:
        return self._task.start.machine()
