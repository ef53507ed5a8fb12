"""Choosing where a shape starts."""

from dataclasses import replace

import numpy as np

from backscope.arrays import Floats
from backscope.network.drawing import draw
from backscope.training.task import Task

_GRID, _MOST_PICKED = 100, 40  # more neurons than that just go to the quantiles
_TRIALS, _TRIAL_STEPS, _TRIAL_WORK = 16, 300, 10_000_000


def started(task: Task) -> Task:
    """`task` with the start that its shape's `init` and its seed give."""
    shape, rng = task.start.shape, np.random.default_rng([task.recipe.start_seed, 0])
    if shape.init != "fitted":
        return task.starting(draw(shape, task.training.x, rng, 1)[0])
    return task.starting(_fitted_hinge(task, rng) if shape.hinge else _best_of_several(task, rng))


def _best_of_several(task: Task, rng: np.random.Generator) -> Floats:
    """The random start that does best in a short trial. Only small networks need the luck."""
    shape = task.start.shape
    starts = draw(shape, task.training.x, rng, _TRIALS if shape.count <= 100 else 1)
    if len(starts) == 1 or shape.count * task.recipe.batch_size * _TRIAL_STEPS > _TRIAL_WORK:
        return np.asarray(starts[0])
    task, losses = replace(task, training=task.training.thinned(4096)), []
    for start in starts:
        machine = task.starting(start).machine()
        machine.advance([_TRIAL_STEPS])
        losses.append(task.loss(machine))
    return np.asarray(starts[np.argmin(np.nan_to_num(losses, nan=np.inf))])


def _fitted_hinge(task: Task, rng: np.random.Generator) -> Floats:
    """Origins picked from a grid to suit the data, with their least-squares weights."""
    shape, rows = task.start.shape, task.training.thinned(3_000)
    x, y, neurons, centred = rows.x[:, 0], rows.y[:, 0], shape.sizes[1], shape.output_bias
    low, span = x.min(), np.ptp(x) or 1.0
    origins = np.quantile(x, np.arange(neurons) / neurons)
    if neurons <= _MOST_PICKED:
        shares = (np.arange(_GRID) + rng.uniform()) / _GRID
        ends = [low] if centred else [low, low - span]
        edges = np.unique(x).take([1, 2, -3, -2], mode="wrap")  # a cliff at either end
        places = np.concatenate([origins, ends, edges, np.quantile(x, shares), low + span * shares])
        origins = places[_best_columns(_ramps(x, places, centred), y, neurons, rng)]
        near = origins + span / _GRID * np.linspace(-1, 1, 160 // neurons)[:, None]
        places = np.concatenate([origins, np.maximum(near.ravel(), min(ends))])
        origins = np.sort(places[_best_columns(_ramps(x, places, centred), y, neurons, rng)])
    slopes = np.linalg.lstsq(_ramps(x, origins, centred), y, rcond=1e-6)[0]
    constant = np.mean(y - _ramps(x, origins, False) @ slopes) if centred else 0.0
    return np.concatenate([np.ones(neurons), -origins, slopes, [constant]])


def _ramps(x: Floats, origins: Floats, centred: bool) -> Floats:
    ramps = np.maximum(x[:, None] - origins, 0.0)
    return ramps - ramps.mean(axis=0) if centred else ramps


def _best_columns(columns: Floats, y: Floats, count: int, rng: np.random.Generator) -> list[int]:
    """`count` columns that explain `y` well, from the first ones: swap each in turn, and shake."""
    gram, moment = columns.T @ columns, columns.T @ y
    gram[np.diag_indices_from(gram)] += 1e-8 * len(y)  # twin columns would get huge weights

    def swapped(kept: list[int]) -> tuple[float, list[int]]:
        inverse = np.linalg.inv(gram[kept][:, kept])
        solved = inverse @ gram[kept]
        unexplained = np.maximum(gram.diagonal() - (gram[kept] * solved).sum(axis=0), 1e-9)
        gains = (moment - moment[kept] @ solved) ** 2 / unexplained
        gains[kept] = -1.0
        return moment[kept] @ inverse @ moment[kept] + gains.max(), [*kept, int(gains.argmax())]

    best, chosen = -np.inf, list(range(count))
    for shake in range(max(2, 100 // count)):
        trial = rng.permutation(chosen).tolist()[min(3, shake) :]
        fresh = np.setdiff1d(np.arange(len(moment)), trial, assume_unique=True)
        trial += rng.choice(fresh, count - len(trial), replace=False).tolist()
        for _ in range(3 * count):
            explained, trial = swapped(trial[1:])
        if explained > best:
            best, chosen = explained, trial
    return chosen
