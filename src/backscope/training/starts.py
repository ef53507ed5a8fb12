"""Choosing where a shape starts."""

import numpy as np

from backscope.arrays import Floats
from backscope.network.initializers import draw_parameters
from backscope.training.descent import Descent, best_start
from backscope.training.options import REGULARISERS
from backscope.training.task import Task

_FITTED_ROWS, _FITTED_STEPS = 5_000, 4_000
_TRIALS, _TRIAL_STEPS, _TRIAL_ROWS, _TRIAL_WORK = 16, 300, 4_096, 10_000_000
_NEEDS_LUCK = 100  # parameters; a larger network does about as well from any start


def draw_start(task: Task) -> Task:
    """`task` with the start that its shape's `init` and its seed give."""
    shape, rng = task.start.shape, np.random.default_rng([task.recipe.start_seed, 0])
    if shape.init != "fitted":
        return task.starting(draw_parameters(shape, task.training.x, rng, 1)[0])
    return task.starting(_fitted_hinge(task, rng) if shape.hinge else _best_of_several(task, rng))


def lower_rate_to_hold_start(task: Task) -> Task:
    """`task` at a rate low enough not to throw a fitted start's steep neurons out of place."""
    trial = task.on(task.training.thinned(_FITTED_ROWS))
    trial = trial.changed(**dict.fromkeys(REGULARISERS, 0.0))  # these are meant to move it
    goal = 1.02 * Descent(trial).loss() + 1e-6 * task.constant_loss
    for rate in task.recipe.learning_rate / np.array([1, 1e2, 1e4, 1e6]):
        if Descent(trial.changed(learning_rate=rate)).advance(500).loss() <= goal:
            break
    return task.changed(learning_rate=rate)


def _best_of_several(task: Task, rng: np.random.Generator) -> Floats:
    """The random start that does best in a short trial."""
    shape = task.start.shape
    starts = draw_parameters(
        shape, task.training.x, rng, _TRIALS if shape.count <= _NEEDS_LUCK else 1
    )
    if len(starts) == 1 or shape.count * task.recipe.batch_size * _TRIAL_STEPS > _TRIAL_WORK:
        return np.asarray(starts[0])
    return best_start(task.on(task.training.thinned(_TRIAL_ROWS)), starts, _TRIAL_STEPS)


def _fitted_hinge(task: Task, rng: np.random.Generator) -> Floats:
    """The origins of the best broken line, with as small a share of its weights as will do.

    The less it is given, the more of the learning there is to watch.
    """
    from backscope.brokenline.hinged import WIDEST, best_network

    task = task.on(task.training.thinned(_FITTED_ROWS))
    rows, shape = task.training, task.start.shape
    if shape.sizes[1] > WIDEST or not np.ptp(rows.x):
        return np.asarray(draw_parameters(shape, rows.x, rng, 1)[0])
    best = best_network(task.start, rows.x, rows.y).parameters
    goal = 1.02 * Descent(task.starting(best)).loss() + 1e-4 * task.constant_loss
    learnt = (np.arange(shape.count) >= 2 * shape.sizes[1]) & shape.trainable
    steps = min(
        task.recipe.steps or _FITTED_STEPS, _FITTED_STEPS, 100_000_000 // (len(rows) * shape.count)
    )
    for share in (0.0, 0.5, 0.9):
        start = np.where(learnt, share * best + rng.normal(0, 0.01, shape.count), best)
        if Descent(task.starting(start)).advance(steps).loss() <= goal:
            return start
    return best + learnt * rng.normal(0, 1e-9, shape.count)
