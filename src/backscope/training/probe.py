"""Losses, signals and gradients for any parameters: how the layers above ask the engine."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from backscope.arrays import Floats
from backscope.engine.machine import Crowd, Machine
from backscope.engine.planning import DESCENT
from backscope.methods.precisions import FLOAT64
from backscope.training.rows import Rows
from backscope.training.task import Task

_GRADIENT_WORK, _GRADIENT_ROWS = 2_000_000, (64, 1_000)  # rows times parameters; and the rows
_BATCHES = 6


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
        machine = pulling(self._task)
        machine.restore(step - 1, parameters)
        machine.advance([step])
        return machine.pulls

    def gradient_sizes(self, trace: Floats) -> Floats:
        """For each row of parameters, the root mean square of each layer's weights' gradients.

        They are of the loss alone, without dropout, and over a few batches of the run's size.
        """
        task, shape = self._task, self._task.start.shape
        rows = task.training.thinned(int(np.clip(_GRADIENT_WORK // shape.count, *_GRADIENT_ROWS)))
        task = task.on(rows).changed(dropout=0.0)
        machine, batches = pulling(task), min(len(rows) // task.recipe.batch_size, _BATCHES)
        squares = np.zeros((len(trace), len(shape.activations)))
        for total, parameters in zip(squares, trace, strict=True):
            for batch in range(batches):
                machine.restore(batch, parameters)
                machine.advance([batch + 1])
                with np.errstate(over="ignore"):
                    total += [np.mean(each**2) for each in shape.split(machine.pulls)[0]]
        return np.sqrt(squares / batches)

    def pulls_with_masks(self, parameters: Floats, masks: Sequence[Floats | None]) -> Floats:
        """The same for all the rows, with given factors on each hidden layer's outputs.

        A row's mask is the same as that factor on the weights that leave each unit.
        """
        task, rows, shape = self._task, self._task.training, self._task.start.shape
        machine = pulling(task.changed(batch_size=1, shuffle=False, dropout=0.0))
        total, factors = np.zeros(shape.count), np.ones(shape.count)
        outgoing = shape.split(factors)[0][1:]
        for row in range(len(rows)):
            for weights, mask in zip(outgoing, masks, strict=True):
                weights[:] = 1.0 if mask is None else mask[row]
            machine.restore(row, parameters * factors)
            machine.advance([row + 1])
            total += machine.pulls * factors * task.divisor(rows[row : row + 1])
        return total / task.divisor(rows)

    @cached_property
    def _measuring(self) -> Machine:
        return self._task.changed(precision=FLOAT64.name).machine()

    @cached_property
    def _predicting(self) -> Machine:
        return self._task.start.machine()


def pulling(task: Task, crowd: Crowd = ()) -> Machine:
    """It works out the gradient of the loss alone, and changes nothing."""
    task = task.changed(learning_rate=0.0)
    method = task.method._replace(optimizer=DESCENT, plain=False, fixed=(), l1=False)
    return task.machine(crowd, method)
