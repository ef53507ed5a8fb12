"""Carrying out a task: training, keeping checkpoints, and ending at the right step."""

from collections.abc import Callable

import numpy as np

from backscope.engine.machine import Machine, new_extremes
from backscope.training import checkpoints
from backscope.training.run import Run
from backscope.training.stopping import ENDINGS, Ending, StoppingRule
from backscope.training.task import Task

Progress = Callable[[int, int], None]  # called with the work done and the most there will be

_GLANCE = 1_000  # parameters: an overflow anywhere soon reaches the last ones


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during training. `run` holds all the steps that were finished.

    >>> import backscope as bs
    >>> try:
    ...     run = bs.train(bs.hinge(2), bs.sample("x^2"), steps=100)
    ... except bs.Interrupted as interrupted:
    ...     run = interrupted.run
    """

    def __init__(self, run: Run) -> None:
        super().__init__(f"Interrupted after {run.steps:,} steps.")
        self.run = run


def run_task(
    task: Task,
    earlier: Run | None = None,
    worth: int | None = None,
    progress: Progress | None = None,
) -> Run:
    """Train from the start, or from the end of `earlier`.

    A run of no set length goes on to step `worth`, if trials have shown that to be its best.
    """
    machine = task.machine()
    if earlier:
        machine.restore(earlier.steps, earlier.states[-1])
    last, cut_short = task.recipe.steps, False
    if last is None:
        budget = checkpoints.step_budget(task)
        last = machine.step + (budget if worth is None else worth)
        cut_short = last < budget
    machine.prepare(0 if task.recipe.steps is None else last - machine.step)
    record = _Record(task, machine, last, earlier)
    rule = StoppingRule(task, machine, may_settle=worth is None)
    try:
        checks = checkpoints.check_steps(task, last)
        for check in checks[checks >= machine.step]:
            record.advance(check, progress)
            if not rule.check():
                break
    except KeyboardInterrupt:
        raise Interrupted(record.ending_at(machine.step, "interrupted")) from None
    ended = ENDINGS[int(rule.endings)]
    if ended == "out of steps" and cut_short:
        ended = "stopped early"
    return record.ending_at(int(rule.steps), ended, float(rule.losses))


class _Record:
    """The checkpoints of a run under way."""

    def __init__(self, task: Task, machine: Machine, last: int, earlier: Run | None) -> None:
        self.task, self.machine, self.last = task, machine, last
        due = checkpoints.checkpoint_steps(task, last)
        old_steps, old_states, kept = due[:1], machine.state[None], np.ones(1, bool)
        if earlier:
            old_steps, old_states = earlier.checkpoints, earlier.states
            kept = np.isin(old_steps, due) | (old_steps == machine.step)
        self.steps = np.concatenate([old_steps[kept], due[due > machine.step]])
        self.states = np.empty((len(self.steps), len(machine.state)))
        self.count = int(kept.sum())
        self.states[: self.count] = old_states[kept]
        self.extremes = new_extremes(len(self.steps))
        if earlier:
            self.extremes[: self.count] = earlier.extremes[kept]
            # A stretch that has taken in another's steps is looked at again when it is asked for.
            self.extremes[: self.count][np.diff(np.flatnonzero(kept), prepend=-1) > 1] = np.nan

    def advance(self, step: int, progress: Progress | None) -> None:
        """Train up to `step`, or until a number overflows."""
        machine, first = self.machine, self.count
        if step == machine.step:
            return
        # `step` borrows the next checkpoint's row, which is written again when its turn comes.
        stops = np.append(self.steps[first : np.searchsorted(self.steps, step)], step)
        try:
            for _ in machine.slices(stops, self.states[first:], self.extremes[first:]):
                if progress:
                    progress(machine.step, self.last)
                if not np.isfinite(machine.parameters[-_GLANCE:]).all():
                    break
        finally:
            self.count = int(np.searchsorted(self.steps, machine.step, "right"))

    def ending_at(self, step: int, ended: Ending, loss: float | None = None) -> Run:
        """The run up to `step`; or if it has diverged by then, up to its last sound step."""
        task, machine = self.task, self.machine
        if step != machine.step:
            self._go_to(step)
        if loss is None:
            loss = float(task.loss(machine))
        if step and not task.is_sound(np.asarray(loss), machine.state):
            step, ended = self._last_sound_step(step), "diverged"
            self._go_to(step)
        if ended == "diverged":
            loss = float(task.loss(machine))
        count = int(np.searchsorted(self.steps[: self.count], step))
        self.steps[count], self.states[count] = step, machine.state
        kept = slice(count + 1)
        return Run(task, self.steps[kept], self.states[kept], self.extremes[kept], ended, loss)

    def _last_sound_step(self, unsound: int) -> int:
        sound = 0
        while unsound - sound > 1:
            between = self.steps[(self.steps > sound) & (self.steps < unsound)]
            middle = int(between[len(between) // 2]) if len(between) else (sound + unsound) // 2
            self._go_to(middle)
            if self.task.is_sound(self.task.loss(self.machine), self.machine.state):
                sound = middle
            else:
                unsound = middle
        return sound

    def _go_to(self, step: int) -> None:
        index = np.searchsorted(self.steps[: self.count], step, "right") - 1
        self.machine.restore(self.steps[index], self.states[index])
        self.machine.advance([step])
