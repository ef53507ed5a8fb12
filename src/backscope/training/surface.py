"""The loss over the free parameters: its value, its gradient and its Hessian, in training units.

The Hessian comes from differences of the engine's own gradient.
"""

from functools import cached_property

import numpy as np

from backscope.arrays import Flags, Floats
from backscope.engine.machine import Crowd
from backscope.methods.precisions import FLOAT64
from backscope.threads import heed_interrupt
from backscope.training.probe import pulling
from backscope.training.task import Task

# A difference is taken over the first of these distances in which the gradient changes evenly.
_DISTANCES, _EVEN, _ROUNDING = (1e-5, 1e-7, 1e-9), 1e-3, 1e-15
_LARGE = 1e3  # beyond this, the distances grow with the weights, or rounding would swallow them
# A ReLU unit that is exactly at its corner counts as just left of it, as its slope does.
_OFF_THE_CORNER = 1e-7


class Surface:
    """Over all of a task's training rows, without dropout or penalties. It is for one thread.

    A `point` holds the free parameters, and for a `crowd` has its last axes too. The frozen ones
    are those of `parameters`.
    """

    def __init__(self, task: Task, parameters: Floats, crowd: Crowd = ()) -> None:
        whole = {"batch_size": len(task.training), "shuffle": False, "dropout": 0.0}
        self.task = task.in_training_units().changed(**whole, precision=FLOAT64.name)
        self._machine = pulling(self.task, crowd)
        self.place(parameters)
        self.gradients_taken = 0

    def place(self, parameters: Floats) -> None:
        self._parameters = np.array(parameters, float)
        self.point: Floats = self._parameters[self.task.free]

    def parameters_at(self, point: Floats) -> Floats:
        parameters = self._parameters.copy()
        parameters[self.task.free] = point
        return parameters

    @property
    def work(self) -> int:
        """Of one gradient: rows times parameters."""
        return len(self.task.training) * len(self._parameters)

    def loss(self, point: Floats) -> Floats:
        self._machine.parameters[:] = self.parameters_at(point)
        return self.task.loss(self._machine)

    def gradient(self, point: Floats) -> Floats:
        return self._gradient(self.parameters_at(point))

    def bending(self, point: Floats) -> "Bending":
        parameters = self.parameters_at(point)
        parameters[self._kinked_biases] -= _OFF_THE_CORNER
        return Bending(self, parameters)

    def _gradient(self, parameters: Floats) -> Floats:
        heed_interrupt()
        self.gradients_taken += 1
        self._machine.restore(0, parameters)
        self._machine.advance([1])
        return -self._machine.pulls[self.task.free]

    @cached_property
    def _kinked_biases(self) -> Flags:
        shape = self.task.start.shape
        kinked = np.zeros(shape.count, bool)
        for biases, activation in zip(shape.split(kinked)[1], shape.activations, strict=True):
            biases[:] = activation.kinked
        return kinked


class Bending:
    """The Hessian at one point. Where the loss has corners, it is that of the piece it is on."""

    def __init__(self, surface: Surface, parameters: Floats) -> None:
        self._surface, self._parameters = surface, parameters
        self._here = surface._gradient(parameters)
        self._reach = np.maximum(1.0, np.abs(parameters).max(axis=0) / _LARGE)

    def times(self, direction: Floats) -> Floats:
        """The Hessian times a vector. A corner within reach would show as a leap on one side."""
        if not (length := _length(direction)).any():
            return np.zeros_like(direction)
        unit, result = direction / length, np.zeros_like(self._here)
        unevenness, waiting = np.full(length.shape, np.inf), np.ones(length.shape, bool)
        for distance in np.multiply.outer(_DISTANCES, self._reach):
            ahead, behind = (self._change(unit, each) for each in (distance, -distance))
            gap, mean = _length(ahead - behind), (ahead + behind) / 2
            even = gap <= _EVEN * _length(mean) + _ROUNDING / distance * self._size
            gentler = np.where(_length(ahead) < _length(behind), ahead, behind)
            better = waiting & (even | ~(gap >= unevenness))
            result = np.where(better, np.where(even, mean, gentler), result)
            unevenness, waiting = np.where(better, gap, unevenness), waiting & ~even
            if not waiting.any():
                break
        return np.asarray(result * length)

    def matrix(self) -> Floats:
        """For a crowd, its axes come first."""
        rows = np.empty((len(self._here), *self._here.shape))
        for place, row in enumerate(rows):
            direction = np.zeros_like(row)
            direction[place] = 1.0
            row[:] = self.times(direction)
        rows = np.moveaxis(rows, (0, 1), (-2, -1))
        return (rows + rows.swapaxes(-1, -2)) / 2

    def _change(self, unit: Floats, distance: Floats) -> Floats:
        parameters = self._parameters.copy()
        parameters[self._surface.task.free] += distance * unit
        return (self._surface._gradient(parameters) - self._here) / distance

    @cached_property
    def _size(self) -> Floats:
        """Of the terms whose rounding the gradient has."""
        return _length(self._here) + 1.0


def _length(vectors: Floats) -> Floats:
    return np.asarray(np.linalg.norm(vectors, axis=0))
