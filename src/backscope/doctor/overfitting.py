"""Whether a network does much worse on rows that it has not seen than it needs to."""

import numpy as np

from backscope.arrays import Floats, Ints
from backscope.doctor.baselines import FOLDS, Baselines, left_out, paired_z
from backscope.doctor.case import Case
from backscope.doctor.findings import Finding, percent
from backscope.training import checkpoints
from backscope.training.cost import affordable


def overfitting(case: Case, baselines: Baselines) -> Finding | None:
    """By the run's held-out rows; or without any, by training its recipe again on folds."""
    if case.run.ended == "diverged" or baselines.exact:
        return None
    seen = case.relative_error(case.network)
    if case.held is not None:
        steps = np.unique(case.run.regular_history.steps[::-4])
        networks = map(case.network.with_parameters, case.run.trace(steps))
        curve = np.array([case.relative_errors(network, case.held) for network in networks])
        return _judged(case, seen, steps, curve, "the held-out rows")
    roomy = 3 * case.task.free.sum() > len(case.data) >= 5 * FOLDS
    if not roomy or baselines.solvable or seen > 0.5:
        return None
    task = case.retask(case.task.start, scale=None)
    steps = checkpoints.marks(affordable(task, case.steps, 0.06), 2)
    curve, fitted = left_out(case, task, steps)
    rows = "rows left out of a retraining"
    if case.known_recipe:
        return _judged(case, max(seen, fitted), steps, curve, rows)
    # Another recipe only shows how much is noise. A network that fits that has learnt it by heart.
    noise = curve.mean(axis=1).min()
    if noise < (0.4 if case.classifies else 0.15) or seen > 0.3 * noise:
        return None
    return _judged(case, seen, steps, curve, rows)


def _judged(case: Case, seen: float, steps: Ints, curve: Floats, rows: str) -> Finding | None:
    """`curve` is the error on each unseen row at each of `steps`."""
    means = curve.mean(axis=1)
    best, last = int(means.argmin()), float(means[-1])
    sure = paired_z(curve[-1] - curve[best]) > 2 or last > 1.7 * means[best]
    worsened = sure and last > 1.25 * means[best] + (0.08 if case.classifies else 0.02)
    memorised = last > max(10 * seen, 0.5 if case.classifies else 0.25)
    if last < 1.5 * seen or not (worsened or memorised):
        return None
    own = case.relative_error(case.network)
    text = (
        f"The error is {percent(own)} on the training rows, but {percent(last)} on {rows}: the "
        "network has learnt its rows by heart."
    )
    if means[best] < 0.9 * last:
        text += f" At step {steps[best]:,} it was {percent(means[best])} on those."
    evidence = {"training_error": own, "unseen_error": last, "lowest_unseen_error": means[best]}
    step = int(steps[best])
    return Finding("overfitting", text, evidence | {"best_step": float(step)}, step)
