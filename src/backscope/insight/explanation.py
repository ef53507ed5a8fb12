"""`explain`: one update, with the numbers that the engine computed for it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from backscope.arrays import Floats, Ints, Values
from backscope.engine.machine import Signals
from backscope.errors import InputError, checks_keywords, whole
from backscope.insight import arithmetic
from backscope.insight.hinge.rules import rules
from backscope.network.network import Network
from backscope.training.run import Run, check_run
from backscope.training.task import Task
from backscope.wording import Printable, Table


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Printable):
    """Arrays are in training units, and their first axis is the batch's samples.

    A delta is minus the gradient of the batch's mean loss, so it includes 1 / samples.
    """

    task: Task
    step: int
    rows: Ints  # the samples' places in the data
    inputs: Floats
    targets: Floats
    layers: list[Signals]  # net, out, slope and delta of each layer
    before: Network
    after: Network

    @property
    def rate(self) -> float:
        return self.task.recipe.rate_at(self.step)

    @property
    def residuals(self) -> Floats:
        return self.targets - self.layers[-1].out

    def feeding(self, layer: int) -> Floats:
        """The values that went into `layer`."""
        return self.layers[layer - 1].out if layer else self.inputs

    @cached_property
    def pull(self) -> Floats:
        """Minus the gradient for each flat parameter: delta times input, summed over samples."""
        pull = np.empty(self.before.shape.count)
        weights, biases = self.before.shape.split(pull)
        for layer, signals in enumerate(self.layers):
            weights[layer][:] = signals.delta.T @ self.feeding(layer)
            biases[layer][:] = signals.delta.sum(axis=0)
        return pull

    @property
    def change(self) -> Floats:
        """What the step really did to each flat parameter."""
        return self.after.parameters - self.before.parameters

    @property
    def active(self) -> Values:
        """For a hinge network: (samples, neurons)."""
        return self.layers[0].slope > 0

    @property
    def rules(self) -> Values:
        """For a hinge network: (samples, neurons), from 1 to 4, or 0 where none applies."""
        return rules(self.residuals[:, 0], self.before.weights[1][0], self.active)

    @property
    def origin_moves(self) -> Floats:
        """For a hinge network, in the user's units."""
        moves: Floats = -self.before.shape.split(self.change)[1][0]
        return moves * self.before.x_scaling.scale

    @property
    def slope_changes(self) -> Floats:
        """For a hinge network, in the user's units."""
        return self.before.slopes_of(self.change)

    def facts(self) -> dict[str, Any]:
        """Everything as plain names and arrays."""
        pulls, changes = map(self.before.shape.split, (self.pull, self.change))
        layers = [
            signals._asdict()
            | {"weights": self.before.weights[i], "biases": self.before.biases[i]}
            | {"weight_pulls": pulls[0][i], "bias_pulls": pulls[1][i]}
            | {"weight_changes": changes[0][i], "bias_changes": changes[1][i]}
            for i, signals in enumerate(self.layers)
        ]
        names = ["step", "rate", "rows", "inputs", "targets", "residuals"]
        if self.before.shape.hinge:
            names += ["active", "rules", "origin_moves", "slope_changes"]
        return {name: getattr(self, name) for name in names} | {"layers": layers}

    def blocks(self) -> list[str | Table]:
        return arithmetic.worded(self)


@checks_keywords
def explain(run: Run, step: int = 1) -> Explanation:
    """The update that takes `run.at(step - 1)` to `run.at(step)`.

    >>> import backscope as bs
    >>> bs.explain(bs.example("one-neuron"), step=1).rules.tolist()
    [[2]]
    """
    check_run(run)
    if not 1 <= whole("The step", step) <= run.steps:
        raise InputError(f"The run has {run.steps:,} steps, from 1, so there is no step {step:,}.")
    step, task = int(step), run.task
    machine = run.machine_at(step - 1)
    before = run.start.with_parameters(machine.parameters)
    taken, layers = machine.watch_step()
    rows = np.flatnonzero(~task.held)[taken] if len(task.held_out) else taken
    batch, after = task.training[taken].in_full(), before.with_parameters(machine.parameters)
    return Explanation(task, step, rows, batch.x, batch.y, layers, before, after)
