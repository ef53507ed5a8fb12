"""Choosing where a shape starts."""

from dataclasses import replace

import numpy as np

from backscope.arrays import Floats
from backscope.network.initializers import draw_parameters
from backscope.training.task import Task

_FITTED_ROWS, _FITTED_STEPS = 5_000, 4_000
_TRIALS, _TRIAL_STEPS, _TRIAL_WORK = 16, 300, 10_000_000


def draw_start(task: Task) -> Task:
    """`task` with the start that its shape's `init` and its seed give."""
    shape, rng = task.start.shape, np.random.default_rng([task.recipe.start_seed, 0])
    if shape.init != "fitted":
        return task.starting(draw_parameters(shape, task.training.x, rng, 1)[0])
    return task.starting(_fitted_hinge(task, rng) if shape.hinge else _best_of_several(task, rng))


def lower_rate_to_hold_start(task: Task) -> Task:
    """`task` at a rate low enough not to throw a fitted start's steep neurons out of place."""
    trial = replace(task, training=task.training.thinned(_FITTED_ROWS))
    goal = 1.02 * _loss_after(trial, 0) + 1e-6 * task.constant_loss
    for rate in task.recipe.learning_rate / np.array([1, 1e2, 1e4, 1e6]):
        if _loss_after(trial.changed(learning_rate=rate), 500) <= goal:
            break
    return task.changed(learning_rate=rate)


def _best_of_several(task: Task, rng: np.random.Generator) -> Floats:
    """The random start that does best in a short trial. Only small networks need the luck."""
    shape = task.start.shape
    starts = draw_parameters(shape, task.training.x, rng, _TRIALS if shape.count <= 100 else 1)
    if len(starts) == 1 or shape.count * task.recipe.batch_size * _TRIAL_STEPS > _TRIAL_WORK:
        return np.asarray(starts[0])
    task = replace(task, training=task.training.thinned(4096))
    return np.asarray(
        min(starts, key=lambda start: _loss_after(task.starting(start), _TRIAL_STEPS))
    )


def _fitted_hinge(task: Task, rng: np.random.Generator) -> Floats:
    """The origins of the best broken line, with as small a share of its weights as will do.

    The less it is given, the more of the learning there is to watch.
    """
    from backscope.brokenline.hinged import WIDEST, best_network

    task = replace(task, training=task.training.thinned(_FITTED_ROWS))
    rows, shape = task.training, task.start.shape
    if shape.sizes[1] > WIDEST or not np.ptp(rows.x):
        return np.asarray(draw_parameters(shape, rows.x, rng, 1)[0])
    best = best_network(task.start, rows.x, rows.y).parameters
    goal = 1.02 * task.loss(task.starting(best).machine()) + 1e-4 * task.constant_loss
    learnt = (np.arange(shape.count) >= 2 * shape.sizes[1]) & shape.trainable
    steps = min(
        task.recipe.steps or _FITTED_STEPS, _FITTED_STEPS, 100_000_000 // (len(rows) * shape.count)
    )
    for share in (0.0, 0.5, 0.9):
        start = np.where(learnt, share * best + rng.normal(0, 0.01, shape.count), best)
        if _loss_after(task.starting(start), steps) <= goal:
            return start
    return best + learnt * rng.normal(0, 1e-9, shape.count)


def _loss_after(task: Task, steps: int) -> float:
    machine = task.changed(batch_size=min(task.recipe.batch_size, len(task.training))).machine()
    machine.advance([steps])
    return float(np.nan_to_num(task.loss(machine), nan=np.inf))
