"""What a sweep's members are measured against, where more is known than their own best."""

from dataclasses import replace

import numpy as np

from backscope.arrays import Floats
from backscope.data.dataset import Data
from backscope.data.guessing import is_truth_table
from backscope.sweeps.members import Members
from backscope.training.options import OF_THE_PROBLEM
from backscope.training.probe import Probe
from backscope.training.task import Task

PROBLEMS = "data", "until", *OF_THE_PROBLEM  # members that differ in these have goals of their own
_CHANGE_THE_OPTIMUM = "network", "frozen", "held_out", "seed"
_MOST_ROWS = 50_000
_WIDEST = 20  # beyond this, the search for the best line takes longer than most sweeps


def slack_of(task: Task) -> float:
    """What may be left above the best: 1% of a constant answer's loss, unless that is zero."""
    return 0.01 * task.constant_loss or 1e-6 * float(task.units.max())


def noiseless(data: Data) -> bool:
    """A formula without noise, or a truth table: here nothing excuses a loss above zero."""
    formula = data.source.get("call") == "sample"
    return not data.source["noise"] if formula else is_truth_table(data)


def usual_goals(members: Members, losses: Floats) -> Floats:
    """For each problem in the sweep, `until` or a little above what can be had. It broadcasts."""
    others = tuple(axis for axis, name in enumerate(members.axes) if name not in PROBLEMS)
    lowest, goals = losses.reshape(members.dimensions).min(axis=others).ravel(), []
    for index, best in zip(members.firsts(PROBLEMS), lowest, strict=True):
        task = members.family(index)
        floor = 0.0 if noiseless(members.of_family(index)["data"]) else best
        usual = min(floor, task.constant_loss / 2) + slack_of(task)
        goals.append(usual if task.recipe.until is None else task.recipe.until)
    return np.reshape(goals, members.dimensions_of(PROBLEMS))


def near_optimum(members: Members) -> Floats | None:
    """By width and sample, the loss up to which a member has reached its own network's optimum.

    The array broadcasts to the sweep's dimensions. None if the optimum is not known.
    """
    first = members.family(0)
    shape, recipe = first.start.shape, first.recipe
    if (
        not shape.hinge
        or members.axes.keys() & {*PROBLEMS, *_CHANGE_THE_OPTIMUM}
        or not recipe.loss_function.least_squares
        or (first.free != shape.trainable).any()
        or max(members.axes.get("width", shape.sizes[1:2])) > _WIDEST
        or not np.ptp(first.training.x)
    ):
        return None
    bars, seen = [], dict[int, tuple[float, float]]()
    for index in members.firsts(("width", "sample")):
        task = members.family(index)
        width = task.start.sizes[1]
        if width not in seen:
            seen[width] = _optimum_and_slack(task)
        best, slack = seen[width]
        if (
            "sample" in members.axes and best > 1e-9 * task.constant_loss
        ):  # else no sample has noise
            best = _optimum(task, width)
        bars.append(best + slack)
    return np.reshape(bars, members.dimensions_of(("width", "sample")))


def _optimum_and_slack(task: Task) -> tuple[float, float]:
    """The slack stops short of the best that a narrower network does, if that is clearly worse.

    Otherwise a run that wasted a neuron could count as having reached the optimum.
    """
    width, slack = task.start.sizes[1], slack_of(task)
    best = _optimum(task, width)
    gaps = (_optimum(task, fewer) - best for fewer in range(width - 1, 0, -1))
    return best, min(slack, 0.9 * next((gap for gap in gaps if gap > slack / 4), np.inf))


def _optimum(task: Task, neurons: int) -> float:
    """Found on a sample of very many rows, and measured on them all."""
    from backscope.brokenline.hinged import best_network

    rows, like = task.training.thinned(_MOST_ROWS), task.start
    best = best_network(replace(like, shape=like.shape.resized(neurons)), rows.x, rows.y)
    return Probe(replace(task.changed(frozen=()), start=best)).loss(best.parameters)
