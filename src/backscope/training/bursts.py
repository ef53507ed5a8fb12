"""Finding the bursts of the loss that lie between a run's checkpoints.

While it trains, the engine keeps the lowest and highest squared error of each stretch between two
checkpoints, and when they were. That costs almost nothing, and tells where to look: the loss
itself is then measured at those steps.
"""

import numpy as np

from backscope.arrays import Floats, Ints
from backscope.engine.machine import new_extremes
from backscope.training.cost import step_work
from backscope.training.trajectory import Trajectory

RISE = 1.5  # a burst takes the loss to this many times its last low
_MOST_BURSTS = 100  # that are measured; the highest go first
_PARTS = 256  # of a stretch, when it is replayed to tell its bursts apart
_REPLAY_WORK = 2e9  # multiplications for that, about a quarter of a second


def unknown_extremes(checkpoints: int) -> Floats:
    """For a run that did not keep them."""
    return np.full((checkpoints, 4), np.nan)


def turning_steps(run: Trajectory, measurements: int) -> list[tuple[Ints, bool]]:
    """For the top of each burst and the lows beside it: the steps among which it lies, and
    whether it is a top. There are about as many steps as `measurements`, at most.
    """
    low, low_at, high, high_at = _told_apart(run).T
    steps, levels = np.append(low_at, high_at), np.append(low, high)
    known = np.flatnonzero(np.isfinite(levels) & (steps <= run.steps))
    order = known[np.argsort(steps[known], kind="stable")]
    steps, levels = steps[order].astype(np.int64), levels[order]
    # The error is a mean over a window of steps, and stands in for the loss: look around it.
    window = run.task.method.window
    task, recipe = run.task, run.task.recipe
    squared = recipe.loss_function.least_squares and not (recipe.dropout or recipe.class_weight)
    exact = window == 1 and task.start.sizes[-1] == 1 and squared
    near_low = np.unique(np.linspace(1 - window, 0, 3).astype(int))
    near_top = (
        near_low if exact else np.unique(np.linspace(-5 * window, 4 * window, 28).astype(int))
    )
    most = int(np.clip(measurements // (len(near_top) + 2 * len(near_low)), 5, _MOST_BURSTS))
    bursts = sorted(rises(levels, RISE), key=lambda burst: -levels[burst[1]])[:most]
    turns = {(place, place == burst[1]) for burst in bursts for place in burst}
    return [
        (np.clip(steps[place] + (near_top if top else near_low), 0, run.steps), top)
        for place, top in sorted(turns)
    ]


def all_are_found(run: Trajectory, measured: int) -> bool:
    """Whether each step was watched by itself, and the `measured` steps were few enough."""
    short = run.steps * step_work(run.task) <= _REPLAY_WORK
    return run.task.batches == 1 and short and measured < _MOST_BURSTS


def rises(levels: Floats, factor: float) -> list[tuple[int, int, int]]:
    """The places of the low before, the top and the low after, for each rise by over `factor`."""
    found, values = list[tuple[int, int, int]](), levels.tolist()
    low, top = 0, None
    for place, level in enumerate(values):
        if top is None:
            if level > factor * values[low]:
                top = place
            elif level < values[low]:
                low = place
                if found:
                    found[-1] = (*found[-1][:2], place)
        elif level > values[top]:
            top = place
        elif factor * level < values[top]:
            found.append((low, top, place))
            low, top = place, None
    return found if top is None else [*found, (low, top, len(values) - 1)]


def _told_apart(run: Trajectory) -> Floats:
    """The run's extremes, with a finer set for the stretches that may hold several bursts."""
    extremes, task = run.extremes, run.task
    unknown = np.isnan(extremes[:, 0])
    filled = np.flatnonzero(np.isfinite(extremes[:, 0]))
    rising = extremes[filled[1:], 2] > RISE * extremes[filled[:-1], 0]
    suspects = np.union1d(filled[1:][rising], filled[:-1][rising])
    suspects = suspects[np.argsort(-extremes[suspects, 2])]
    work, parts = 0.0, [extremes]
    for index in [*suspects.tolist(), *np.flatnonzero(unknown).tolist()]:
        first, last = run.checkpoints[max(index - 1, 0) : index + 1][[0, -1]].tolist()
        if last - first <= task.method.window and not (unknown[index] and last > first):
            continue
        work += (last - first) * step_work(task)
        if work <= _REPLAY_WORK or unknown[index]:
            stops = np.unique(np.linspace(first, last, _PARTS + 1).astype(np.int64))[1:]
            parts.append(new_extremes(len(stops)))
            run.descent_at(first).machine.advance(stops, extremes=parts[-1])
    return np.concatenate(parts)
