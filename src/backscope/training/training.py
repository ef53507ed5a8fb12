"""`train` and `resume`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from backscope.data.dataset import Data
from backscope.errors import InputError, checks_keywords, whole
from backscope.network.network import Network
from backscope.network.shape import Shape
from backscope.training import checkpoints
from backscope.training.descent import Descent
from backscope.training.options import Options, checked, is_regularised, takes_options
from backscope.training.recording import Progress, run_task
from backscope.training.rows import folds_of
from backscope.training.run import Run, check_run
from backscope.training.starts import draw_start, lower_rate_to_hold_start
from backscope.training.task import Task, make_blank_task

_FOLDS = 5


@takes_options
def train(
    net: Shape | Network,
    data: Data,
    *,
    progress: Progress | None = None,
    **options: Unpack[Options],
) -> Run:
    """Train `net` on `data` by backpropagation. What is given is obeyed; the rest is chosen.

    net: a shape from `mlp` or `hinge`, whose start is drawn; or a network, trained as it is.
    data: from `Data`, `read` or `sample`.
    progress: called now and then with the steps done and the most that there will be.

    Ctrl-C raises `Interrupted`, whose `run` holds the steps so far.

    >>> import backscope as bs
    >>> run = bs.train(bs.hinge(2), bs.sample("abs(x - 1)"))
    >>> run.network.predict([0, 3]).round(1)
    array([1., 2.])
    """
    task = make_task(net, data, options)
    unguided = task.recipe.steps is None and task.recipe.until is None and not task.held.any()
    most = _steps_before_overfitting(task) if unguided else None
    return run_task(task, most=most, progress=progress)


def make_task(net: Shape | Network, data: Data, options: Mapping[str, Any]) -> Task:
    """The task that `train` would run."""
    options = checked(options)
    if isinstance(net, Shape) and net.init is None:
        # Whoever sets the optimizer wants to see it work, not to be started near the end.
        own_way = options.keys() & {"learning_rate", "optimizer", "momentum", "frozen"}
        # A fitted hinge start is the best line, which a regulariser could only lead away from.
        restrained = net.hinge and is_regularised(options)
        net = replace(net, init="spread" if own_way or restrained else "fitted")
    task = make_blank_task(net, data, options)
    if isinstance(net, Network):
        return task
    delicate = net.hinge and net.init == "fitted" and "learning_rate" not in options
    return lower_rate_to_hold_start(draw_start(task)) if delicate else draw_start(task)


@checks_keywords
def resume(
    run: Run,
    steps: int | None = None,
    *,
    passes: int | None = None,
    until: float | None = None,
    progress: Progress | None = None,
) -> Run:
    """Go on for more steps or passes, or until done, with the same optimizer state and order.

    run: from `train` or `load`. It is not changed.
    steps, passes: how many more. Without either, a schedule is followed to its end.
    until: a loss at which to end.
    progress: called now and then with the work done and the most that there will be.

    >>> import backscope as bs
    >>> bs.resume(bs.train(bs.hinge(2), bs.sample("x^2"), steps=100), steps=50).steps
    150
    """
    check_run(run)
    checked({"steps": steps, "passes": passes})
    if run.ended == "diverged":
        raise InputError(f"The run diverged after step {run.steps:,}; train with a lower rate.")
    if passes is not None:
        steps = whole("passes", passes) * run.task.batches
    if steps is None and run.recipe.schedule_steps:
        steps = run.recipe.schedule_steps - run.steps
        if steps <= 0:
            raise InputError(
                f"The run's {run.recipe.schedule} schedule has ended. Give steps or passes to go "
                "on with a rate that rises again, or train run.network with a new schedule."
            )
    total = None if steps is None else run.steps + whole("steps", steps)
    return run_task(run.task.changed(steps=total, until=until), run, progress=progress)


def _steps_before_overfitting(task: Task) -> int | None:
    """How long trials on most of the rows stay good on the rest, if they then turn worse."""
    rows, shape = task.training, task.start.shape
    if shape.hinge or len(rows) < 50 or len(rows) > 10 * shape.count:
        return None
    folds = folds_of(len(rows), _FOLDS, [task.recipe.seed, 2])[: 3 if len(rows) < 1_000 else 1]
    trials = [(Descent(task.on(rows[~fold])), rows[fold]) for fold in folds]
    best, good, seen_first = np.inf, 0, rows[~folds[0]].thinned(300)
    for step in checkpoints.check_steps(task, checkpoints.step_budget(task) // 4).tolist():
        loss = float(np.mean([each.advance(step - each.step).loss(out) for each, out in trials]))
        best = min(best, loss)
        if loss <= 1.03 * best + 0.003 * task.constant_loss:
            good = step
        elif step > max(4 * good, 500):
            return good or None
        if trials[0][0].loss(seen_first) < 0.003 * task.constant_loss:
            break  # there is nothing left to learn, by heart or otherwise
    return good if good < step / 2 else None
