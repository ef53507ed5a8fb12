"""Deciding when a run ends, for one run or for every lane of a sweep at once."""

from typing import Literal, get_args

import numpy as np

from backscope.arrays import Flags, Floats, Ints
from backscope.engine.machine import Machine
from backscope.training.crossing import Lookout
from backscope.training.task import Task

Ending = Literal["out of steps", "converged", "settled", "stopped early", "diverged", "interrupted"]
ENDINGS: tuple[Ending, ...] = get_args(Ending)

_PROGRESS = 0.002  # the least relative fall in the loss that counts as progress
_PATIENCE = 2_000  # steps before a flat loss counts as settled


class StoppingRule:
    """Looks at the loss at each check, and keeps how and where each member ended.

    A run with no set length ends when its loss is negligible, or when the latter half of it made
    no progress. It then ends at its best check: by the held-out loss, if there is one.
    """

    def __init__(self, task: Task, machine: Machine, may_settle: bool = True) -> None:
        self._task, self._machine, self._may_settle = task, machine, may_settle
        members = machine.state.shape[1:]
        self.going = np.ones(members, bool)
        self.endings = np.zeros(members, np.int8)  # places in ENDINGS
        self.steps = np.full(members, machine.step)
        self.losses = np.full(members, np.inf)
        self.parameters = machine.parameters.copy()
        self._best, self._mark = np.full(members, np.inf), np.full(members, np.inf)
        self._progressed = np.full(members, machine.step)
        self._lookout = None if task.recipe.until is None else Lookout(task, machine)

    def check(self) -> bool:
        """Judge the machine's present state, and say whether any member should go on."""
        task, machine, until = self._task, self._machine, self._task.recipe.until
        loss = task.loss(machine)
        if self._lookout:
            for found in self._lookout.look_back(self.going, loss <= until):
                self._keep(*found)
                self._end(found.members, "converged")
        diverged = self.going & ~task.is_sound(loss, machine.state)
        self.losses[diverged], self.steps[diverged] = np.inf, machine.step
        self._end(diverged, "diverged")
        keep, settled = self.going, np.zeros_like(self.going)
        if task.recipe.steps is None and until is None:
            score = task.loss(machine, task.held_out) if len(task.held_out) else loss
            keep = self.going & (score < self._best)
            self._best[keep] = score[keep]
            progress = score < self._mark * (1 - _PROGRESS)
            self._mark[progress], self._progressed[progress] = score[progress], machine.step
            settled = machine.step >= np.maximum(2 * self._progressed, _PATIENCE)
            until = task.negligible_loss
        self._keep(keep, machine.step, loss, machine.parameters)
        if until is not None:
            self._end(keep & (loss <= until), "converged")
        self._end(settled & self._may_settle, "settled")
        return bool(self.going.any())

    def _keep(self, members: Flags, steps: int | Ints, losses: Floats, parameters: Floats) -> None:
        for kept, new in (self.steps, steps), (self.losses, losses), (self.parameters, parameters):
            np.copyto(kept, new, where=members)

    def _end(self, members: Flags, ending: Ending) -> None:
        self.endings[members & self.going] = ENDINGS.index(ending)
        self.going = np.asarray(self.going & ~members)
