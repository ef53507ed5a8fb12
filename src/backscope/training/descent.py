"""Training without a record, for trials and experiments."""

from collections.abc import Sequence

import numpy as np

from backscope.arrays import Floats, Ints
from backscope.engine.machine import Signals
from backscope.network.network import Network
from backscope.threads import heed_interrupt
from backscope.training.rows import Rows
from backscope.training.task import Task

__all__ = ["Descent", "Signals"]


class Descent:
    """A task under way: from its start, or from the `state` that a run had after `step` updates."""

    def __init__(self, task: Task, step: int = 0, state: Floats | None = None) -> None:
        self.task, self.machine = task, task.machine()
        if state is not None:
            self.machine.restore(step, state)

    @property
    def step(self) -> int:
        return self.machine.step

    @property
    def network(self) -> Network:
        return self.task.start.with_parameters(self.machine.parameters)

    @property
    def averages(self) -> dict[str, Floats]:
        """What the optimizer remembers for each parameter, by name."""
        count, names = self.task.start.shape.count, self.task.recipe.update_rule.averages
        state = self.machine.state
        return {
            name: np.array(state[count * at :][:count], float) for at, name in enumerate(names, 1)
        }

    def advance(self, steps: int) -> "Descent":
        for _ in self.machine.slices([self.step + steps]):
            heed_interrupt()
        return self

    def trace(self, steps: Sequence[int] | Ints) -> Floats:
        """Go on to each of the rising `steps`, and return the parameters there."""
        trace = np.empty((len(steps), self.task.start.shape.count))
        for _ in self.machine.slices(steps, trace):
            heed_interrupt()
        return trace

    def watch_step(self) -> tuple[Ints, list[Signals]]:
        """Take one step, and return its training rows and what each layer computed for them."""
        return self.machine.watch_step()

    def set_rate(self, learning_rate: float) -> None:
        options = vars(self.task.recipe) | {"learning_rate": learning_rate}
        self.machine.configure(options, self.task.free)

    def loss(self, rows: Rows | None = None) -> float:
        """In the user's units; infinity if it has diverged."""
        return float(np.nan_to_num(self.task.loss(self.machine, rows), nan=np.inf))

    def losses(self, trace: Floats, rows: Rows) -> Floats:
        """The loss that it had with each of these parameters."""
        totals = self.machine.total_losses_of(trace, rows.x, rows.y, rows.weights)
        return np.asarray(np.nan_to_num(self.task.mean_loss(totals.T, rows), nan=np.inf))
