"""A run's loss over its steps, measured on first use."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from backscope.arrays import Floats, Ints, sealed
from backscope.training import bursts, checkpoints
from backscope.training.probe import Probe
from backscope.training.rows import Rows
from backscope.training.trajectory import Trajectory

_POINT_WORK = 30_000_000  # rows times parameters for one point; beyond it, rows are sampled
_BURST_WORK = 2_000_000_000  # and for all the points in its bursts
_TRACE_NUMBERS = 4_000_000  # parameters held at once


@dataclass(frozen=True, eq=False)
class History:
    """The loss at rising steps, from 0 to the last. It also acts as the array of those losses.

    steps, losses: where it was measured, and the loss on the training rows.
    held_out_losses: the same on the held-out rows, if there are any.

    >>> import backscope as bs
    >>> run = bs.example("one-neuron")
    >>> bool(run.history[-1] == run.loss)
    True
    """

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


def at_regular_steps(run: Trajectory, loss: float, held_out_loss: float | None) -> History:
    """The last step's losses are given, since they count every row."""
    task, steps = run.task, sealed(checkpoints.marks(run.steps, checkpoints.density(run.task)))
    held = None if held_out_loss is None else _losses(run, steps, task.held_out, held_out_loss)
    return History(steps, _losses(run, steps, task.training, loss), held)


def with_bursts(run: Trajectory, regular: History) -> History:
    task = run.task
    work = min(len(task.training) * (task.start.shape.count + 100), _POINT_WORK)
    if not (turns := bursts.turning_steps(run, _BURST_WORK // work)):
        return regular
    near = np.unique(np.concatenate([steps for steps, _ in turns]))
    losses = _losses(run, near, task.training, regular.losses[-1])
    exact = [
        steps[(np.argmax if top else np.argmin)(losses[near.searchsorted(steps)])]
        for steps, top in turns
    ]
    added = np.setdiff1d(exact, regular.steps)
    order = np.argsort(np.append(regular.steps, added))

    def merged(known: Any, more: Any) -> Any:
        return sealed(np.append(known, more)[order])

    if (held := regular.held_out_losses) is not None:
        held = merged(held, _losses(run, added, task.held_out, held[-1]))
    more = losses[near.searchsorted(added)]
    return History(merged(regular.steps, added), merged(regular.losses, more), held)


def _losses(run: Trajectory, steps: Ints, rows: Rows, last: float) -> Floats:
    probe, count = Probe(run.task), run.task.start.shape.count
    rows = rows.thinned(max(2_000, _POINT_WORK // (count + 100)))
    losses, at_once = np.full(len(steps), last), max(1, _TRACE_NUMBERS // count)
    for first in range(0, len(steps), at_once):
        for index, parameters in enumerate(run.trace(steps[first : first + at_once]), first):
            if steps[index] < run.steps:
                losses[index] = probe.loss(parameters, rows)
    return sealed(losses)
