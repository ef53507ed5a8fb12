"""When a run is recorded and when it is checked: often at first, then ever less often."""

import numpy as np

from backscope.arrays import Ints
from backscope.training.cost import step_work
from backscope.training.task import Task

_WATCHED_BATCHES, _WATCHED_WORK = 8, 100_000  # in a pass; and its rows times the parameters


def marks(last: int, density: int, unit: int = 1) -> Ints:
    """Multiples of `unit` from 0 to `last`, `density` to each doubling, and `last` itself.

    A longer run has the same marks and more, so a resumed run is the same as an unbroken one.
    """
    octaves = np.arange((last // unit // density).bit_length())
    later = np.arange(density, 2 * density) << octaves[:, None]
    steps = np.concatenate([np.arange(density), later.ravel()]) * unit
    return np.append(steps[(steps < last) & (steps >= 0)], last)


def density(task: Task) -> int:
    """Checkpoints to each doubling of the steps: fewer for large networks, to bound memory."""
    return int(np.clip(400_000 // task.state_size, 1, 16))


def checkpoint_steps(task: Task, last: int) -> Ints:
    """A large network is kept less often, so that copying it costs little beside training."""
    large = task.state_size > 2048
    return marks(
        last, density(task), 2048 // (min(task.recipe.batch_size, 2040) + 8) if large else 1
    )


def check_steps(task: Task, last: int) -> Ints:
    """Where the loss is measured to see if the run should end: after whole passes, if short."""
    if task.recipe.until is None and task.recipe.steps is not None:
        return np.array([last])
    unit = task.batches if task.batches <= 4096 else task.batches // 8
    if task.recipe.until is not None:
        return marks(last, 4 if watches_every_step(task) else 32, unit)
    return marks(last, 6, unit)[1:]  # it ends at its best check, which should not be the start


def watches_every_step(task: Task) -> bool:
    """Whether the loss can be measured after each step, for about what the step costs."""
    work = len(task.training) * task.start.shape.count
    return task.batches <= _WATCHED_BATCHES and work <= _WATCHED_WORK


def last_step(task: Task) -> int:
    return step_budget(task) if task.recipe.steps is None else int(task.recipe.steps)


def step_budget(task: Task) -> int:
    """The most steps that a run takes when the user has not said how many."""
    patience = 1 if task.recipe.until is None else 10
    most = patience * (100_000 if task.recipe.batch_size >= 8 else 1_000_000)
    return max(min(most, patience * 1_500_000_000 // step_work(task)), 500, 5 * task.batches)
